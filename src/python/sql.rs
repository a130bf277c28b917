//! Python's own `sqlite3` as the driver of databases.

use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use super::call;
use crate::source::sql::{Argument, Connection, Driver, Fault};

pub struct Sqlite3;

/// A `sqlite3.Connection`.
struct Open(Py<PyAny>);

impl Driver for Sqlite3 {
    fn connect(&self, path: &Path, parameters: &str) -> Result<Box<dyn Connection>, Fault> {
        let uri = format!("{}?{parameters}", uri(path));
        attached(|py| {
            let settings = PyDict::new(py);
            settings.set_item("uri", true)?;
            // The core does the waiting, so that Ctrl-C can end it.
            settings.set_item("timeout", 0)?;
            // The thread that started the call closes it.
            settings.set_item("check_same_thread", false)?;
            let connection = py.import("sqlite3")?.call_method("connect", (uri,), Some(&settings))?;
            Ok(Box::new(Open(connection.unbind())) as _)
        })
    }
}

impl Connection for Open {
    fn row(&self, sql: &str, arguments: &[Argument]) -> Result<Vec<Vec<u8>>, Fault> {
        attached(|py| {
            let plain = |argument: &Argument| match *argument {
                Argument::Int(value) => value.into_pyobject(py).map(Bound::into_any),
                Argument::Text(text) => text.into_pyobject(py).map(Bound::into_any),
            };
            let arguments = PyTuple::new(py, arguments.iter().flat_map(plain).collect::<Vec<_>>())?;
            // Only a cursor that has been read to its end has let go of its lock.
            let rows = self.0.bind(py).call_method1("execute", (sql, arguments))?.call_method0("fetchall")?;
            let bytes = |value: &Bound<PyAny>| value.cast::<PyBytes>().map_or(Vec::new(), |own| own.as_bytes().into());
            Ok(rows.extract::<Vec<Vec<Bound<PyAny>>>>()?.iter().flatten().map(bytes).collect())
        })
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        Python::try_attach(|py| _ = self.0.call_method0(py, "close"));
    }
}

fn attached<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T, Fault> {
    Python::try_attach(|py| work(py).map_err(|error| fault(py, error))).unwrap_or(Err(Fault::Stopped))
}

/// Python 3.10 gives no error codes, but SQLite's messages are as fixed as those.
fn fault(py: Python, error: PyErr) -> Fault {
    if !error.is_instance_of::<PyException>(py) {
        call::interrupt(error);
        return Fault::Stopped;
    }
    let cause = error.value(py).to_string();
    match &*cause {
        "database is locked" | "locking protocol" | "database schema has changed" => Fault::Busy,
        "unable to open database file" | "attempt to write a readonly database" | "disk I/O error" => {
            Fault::NeedsWriting(cause)
        }
        "file is not a database" => Fault::NotADatabase,
        _ => Fault::Other(cause),
    }
}

/// The `file:` URI of `path`, in which no byte of a name can be taken for syntax.
fn uri(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    format!("file:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
}
