//! Handing frames to Python as plain values, for a caller that prints a few rows and has no time to import Polars.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

/// A list of values for each column, as Polars would give them. There is at least one chunk.
pub fn by_column<'py>(py: Python<'py>, chunks: &[RecordBatch]) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    for (index, field) in chunks[0].schema_ref().fields().iter().enumerate() {
        columns.set_item(field.name(), list(py, chunks.iter().map(|chunk| &**chunk.column(index)))?)?;
    }
    Ok(columns)
}

fn list<'py, 'a>(py: Python<'py>, arrays: impl IntoIterator<Item = &'a dyn Array>) -> PyResult<Bound<'py, PyList>> {
    let values = PyList::empty(py);
    for array in arrays {
        (0..array.len()).try_for_each(|row| values.append(cell(py, array, row)?))?;
    }
    Ok(values)
}

fn cell<'py>(py: Python<'py>, array: &dyn Array, row: usize) -> PyResult<Bound<'py, PyAny>> {
    match array.data_type() {
        _ if array.is_null(row) => Ok(py.None().into_bound(py)),
        DataType::Boolean => array.as_boolean().value(row).into_bound_py_any(py),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into_bound_py_any(py),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into_bound_py_any(py),
        DataType::Utf8View => array.as_string_view().value(row).into_bound_py_any(py),
        DataType::LargeList(_) => list(py, [&*array.as_list::<i64>().value(row)]).map(Bound::into_any),
        other => unreachable!("no column of a table becomes {other}"),
    }
}
