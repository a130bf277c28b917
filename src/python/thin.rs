//! [`thin::thin`] on NumPy's arrays.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::thin;

/// The indexes of the points that draw `lines` over `view` on so many `pixels`.
#[pyfunction]
pub fn thinned<'py>(
    py: Python<'py>,
    xs: PyReadonlyArray1<f64>,
    lines: Vec<PyReadonlyArray1<f64>>,
    view: (f64, f64),
    pixels: usize,
) -> PyResult<Bound<'py, PyArray1<usize>>> {
    let (xs, lines) = (xs.as_slice()?, lines.iter().map(|ys| ys.as_slice()).collect::<Result<Vec<_>, _>>()?);
    if lines.iter().any(|ys| ys.len() != xs.len()) {
        return Err(PyValueError::new_err("each line must have a value for each x"));
    }
    Ok(PyArray1::from_vec(py, thin::thin(xs, &lines, view.0..=view.1, pixels)))
}
