//! Python's own `sqlite3` as the driver of databases.

use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use pyo3::exceptions::{PyException, PyImportError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyCFunction, PyDict};

use super::{call, fork};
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
            let arguments = arguments.iter().copied().into_py_dict(py)?;
            // Only a cursor that has been read to its end has let go of its lock.
            let rows = self.0.bind(py).call_method1("execute", (sql, arguments))?.call_method0("fetchall")?;
            let bytes = |value: &Bound<PyAny>| value.cast::<PyBytes>().map_or(Vec::new(), |own| own.as_bytes().into());
            Ok(rows.extract::<Vec<Vec<Bound<PyAny>>>>()?.iter().flatten().map(bytes).collect())
        })
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        _ = attached(|py| self.0.call_method0(py, "close").map(drop));
    }
}

/// Every use of SQLite goes through here. It holds mutexes of its own without the GIL, so a fork has to wait.
fn attached<T>(work: impl FnOnce(Python) -> PyResult<T>) -> Result<T, Fault> {
    let run = |py: Python| fork::delaying_forks(py, || work(py)).map_err(|error| fault(py, error));
    Python::try_attach(run).unwrap_or(Err(Fault::Stopped))
}

/// The message of a failure of SQLite. Any other exception is a signal handler's, and is passed on.
fn message(py: Python, error: PyErr) -> PyResult<String> {
    // A handler may raise anything, even `sqlite3.Error`. But the module is written in C, so its own errors have no
    // traceback, unless a tracing library has wrapped it.
    let is_from_wrapper = || {
        let sqlite3 = fork::import(py, "sqlite3")?;
        let is_wrapped = !sqlite3.getattr("connect")?.is_instance_of::<PyCFunction>();
        PyResult::Ok(is_wrapped && error.is_instance(py, &sqlite3.getattr("Error")?))
    };
    let is_from_c = error.is_instance_of::<PyException>(py) && error.traceback(py).is_none();
    let is_sqlite_missing = error.is_instance_of::<PyImportError>(py);
    if is_from_c || is_sqlite_missing || is_from_wrapper()? {
        // `str` runs pending handlers too, and `to_string` would drop what they raise.
        Ok(error.value(py).str()?.to_string_lossy().into_owned())
    } else {
        Err(error)
    }
}

/// What `error` means to the core. The exception of a signal handler is kept for the caller.
fn fault(py: Python, error: PyErr) -> Fault {
    let Ok(cause) = message(py, error).map_err(call::interrupt) else { return Fault::Stopped };
    // Python 3.10 gives no error codes, but SQLite's messages are as fixed as those.
    match &*cause {
        "database is locked" | "locking protocol" | "database schema has changed" => Fault::Busy,
        "unable to open database file" | "attempt to write a readonly database" | "disk I/O error" => {
            Fault::NeedsWriting(cause)
        }
        "file is not a database" => Fault::NotADatabase,
        "database disk image is malformed" => Fault::Damaged,
        _ if cause.starts_with("malformed database schema") => Fault::Damaged,
        _ => Fault::Other(cause),
    }
}

/// The `file:` URI of `path`, in which no byte of a name can be taken for syntax.
fn uri(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    format!("file:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
}
