//! An object store's client, written in Python, as a source of bytes.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, io};

use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyPermissionError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyCFunction;

use super::{call, fork};
use crate::base::parallel::POLL_EVERY;
use crate::source::{Bucket, Client, Object, Store};

pyo3::import_exception!(runtail._errors, CredentialsError);

/// A bucket if `path` is a URL.
pub fn store(py: Python, path: &Path, storage_options: Option<Bound<PyAny>>) -> PyResult<Store> {
    // One letter would be a Windows drive.
    let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let Some(url) = path.to_str().filter(|url| url.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)))
    else {
        return Ok(Store::Local);
    };
    let storage = fork::import(py, "runtail._storage")?;
    let (base, client) = storage.call_method1("connect", (url, storage_options))?.extract()?;
    let client = PythonClient {
        client,
        answer: storage.getattr("answer")?.unbind(),
        // Unlike `threading`, this runs no Python code on the caller's thread, where a signal handler could raise.
        start_thread: py.import("_thread")?.getattr("start_new_thread")?.unbind(),
        is_abandoned: AtomicBool::new(false),
    };
    Ok(Store::Bucket(Arc::new(Bucket::new(base, Box::new(client)))))
}

/// A `runtail._storage.Client`, with the two functions that run its requests.
struct PythonClient {
    client: Py<PyAny>,
    answer: Py<PyAny>,
    start_thread: Py<PyAny>,
    is_abandoned: AtomicBool,
}

/// A key, a size, a time in seconds and an ETag.
type Listed = (String, u64, f64, Option<String>);

fn object((key, len, modified, etag): Listed) -> Object {
    Object { key, len, modified: UNIX_EPOCH + Duration::try_from_secs_f64(modified).unwrap_or_default(), etag }
}

impl PythonClient {
    /// Makes a request on a thread of its own, because the client cannot be interrupted but the wait for it can.
    fn request<T>(&self, method: &str, arguments: impl for<'py> IntoPyObject<'py>) -> io::Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py> + Send + 'static,
    {
        let (sender, receiver) = mpsc::channel();
        if !self.is_abandoned.load(Relaxed) {
            Python::attach(|py| self.start(py, method, arguments, sender).map_err(|error| failure(py, error)))?;
        }
        while !self.is_abandoned.load(Relaxed) {
            match receiver.recv_timeout(POLL_EVERY) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Timeout) if call::handle_signals() => {}
                Err(RecvTimeoutError::Timeout) => self.set_abandoned(true),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(io::Error::new(io::ErrorKind::ConnectionAborted, "the request was abandoned"))
    }

    /// The thread is Python's and not Rust's: if it outlives the interpreter, it must have no frames of ours to unwind.
    fn start<'py, T>(
        &self,
        py: Python<'py>,
        method: &str,
        arguments: impl IntoPyObject<'py>,
        sender: Sender<io::Result<T>>,
    ) -> PyResult<()>
    where
        T: for<'any> FromPyObjectOwned<'any> + Send + 'static,
    {
        let reply = PyCFunction::new_closure(py, None, None, move |outcome, _| -> PyResult<()> {
            let (value, error): (Bound<PyAny>, Option<Bound<PyAny>>) = outcome.extract()?;
            let answer =
                error.map_or_else(|| value.extract().map_err(Into::into), |error| Err(PyErr::from_value(error)));
            _ = sender.send(answer.map_err(|error| failure(outcome.py(), error)));
            Ok(())
        })?;
        let (answer, task) =
            (self.answer.bind(py), (self.client.bind(py).getattr(method)?, arguments, reply).into_pyobject(py)?);
        // A process that is out of threads, or is shutting down, still gets its answer.
        self.start_thread.bind(py).call1((answer, &task)).or_else(|_| answer.call1(task)).map(drop)
    }
}

/// Only a missing object and a private one are about that object. All else ends the call.
fn failure(py: Python, error: PyErr) -> io::Error {
    let kind = match () {
        _ if error.is_instance_of::<PyFileNotFoundError>(py) => io::ErrorKind::NotFound,
        _ if error.is_instance_of::<CredentialsError>(py) => io::ErrorKind::ConnectionAborted,
        _ if error.is_instance_of::<PyPermissionError>(py) => io::ErrorKind::PermissionDenied,
        _ => io::ErrorKind::ConnectionAborted,
    };
    io::Error::new(kind, Failure { cause: error.value(py).to_string(), error })
}

impl Client for PythonClient {
    fn list(&self, key: &str) -> io::Result<Vec<Object>> {
        Ok(self.request::<Vec<Listed>>("list", (key,))?.into_iter().map(object).collect())
    }

    fn head(&self, key: &str) -> io::Result<Option<Object>> {
        Ok(self.request::<Option<Listed>>("head", (key,))?.map(object))
    }

    fn get(&self, object: &Object, range: Range<u64>) -> io::Result<Option<Vec<u8>>> {
        let arguments = (&object.key, &object.etag, range.start, range.end);
        Ok(self.request::<Option<PyBackedBytes>>("get", arguments)?.map(|bytes| bytes.to_vec()))
    }

    fn set_abandoned(&self, is_abandoned: bool) {
        self.is_abandoned.store(is_abandoned, Relaxed);
    }
}

/// What a request raised.
#[derive(Debug)]
pub struct Failure {
    cause: String,
    error: PyErr,
}

impl Failure {
    /// The same exception, with the URL in front if it is about one.
    pub fn at(&self, py: Python, path: &Path) -> PyErr {
        match self.error.is_instance_of::<PyOSError>(py) {
            true => PyErr::from_type(self.error.get_type(py), format!("{}: {self}", path.display())),
            false => self.error.clone_ref(py),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Failure {}
