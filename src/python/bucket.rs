//! An object store's client, written in Python, as a source of bytes.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, io};

use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyPermissionError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::source::{Bucket, Client, Object, Store};

pyo3::import_exception!(runtail._storage.errors, CredentialsError);

/// A bucket if `path` is a URL.
pub fn store(py: Python, path: &Path, storage_options: Option<Bound<PyAny>>) -> PyResult<Store> {
    // One letter would be a Windows drive.
    let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let Some(url) = path.to_str().filter(|url| url.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)))
    else {
        return Ok(Store::Local);
    };
    let (base, client) = py.import("runtail._storage")?.call_method1("connect", (url, storage_options))?.extract()?;
    Ok(Store::Bucket(Arc::new(Bucket::new(base, Box::new(PythonClient(client))))))
}

struct PythonClient(Py<PyAny>);

/// A key, a size, a time in seconds and an ETag.
type Listed = (String, u64, f64, Option<String>);

fn object((key, len, modified, etag): Listed) -> Object {
    Object { key, len, modified: UNIX_EPOCH + Duration::try_from_secs_f64(modified).unwrap_or_default(), etag }
}

impl PythonClient {
    fn request<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> io::Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        Python::attach(|py| {
            let answer =
                self.0.bind(py).call_method1(method, arguments).and_then(|answer| answer.extract().map_err(Into::into));
            answer.map_err(|error| {
                let kind = match () {
                    _ if error.is_instance_of::<PyFileNotFoundError>(py) => io::ErrorKind::NotFound,
                    _ if error.is_instance_of::<CredentialsError>(py) => io::ErrorKind::ConnectionAborted,
                    _ if error.is_instance_of::<PyPermissionError>(py) => io::ErrorKind::PermissionDenied,
                    _ => io::ErrorKind::ConnectionAborted,
                };
                io::Error::new(kind, Failure { cause: error.value(py).to_string(), error })
            })
        })
    }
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
