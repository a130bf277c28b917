//! The followers, each behind a lock so that threads can share it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};

use super::arguments::{self, count};
use super::call::{Caller, Told, lock};
use crate::base::error;
use crate::call::{Call, Options};
use crate::follow::{self, Bookmark, Progress, Stats};
use crate::table::Frame;

/// A [`Progress`] as plain values.
type State = (Vec<(PathBuf, u64, u64, Vec<u8>, Vec<u8>)>, usize, (usize, usize));

#[pyclass(frozen, subclass, module = "runtail._core")]
pub struct Follower {
    options: Arc<Options>,
    window: usize,
    inner: Mutex<follow::Follower>,
}

#[pymethods]
impl Follower {
    #[new]
    #[pyo3(signature = (path, window, options, state = None))]
    fn new(py: Python, path: PathBuf, window: i64, options: &Bound<PyDict>, state: Option<State>) -> PyResult<Self> {
        let (window, options) = (count("window", window)?, arguments::options(&path, options)?);
        let progress = state.map(|(files, rewrites, owed)| {
            let bookmarks = files
                .into_iter()
                .map(|(path, body, cursor, head, before)| (path, Bookmark { body, cursor, head: head.into(), before }));
            Progress { bookmarks: bookmarks.collect(), rewrites, owed }
        });
        let told = Caller::new(py, &options, Some(window)).briefly(|call| {
            let mut follower = follow::Follower::new(&path, window, &options, progress.as_ref(), call.watch)?;
            let notes = follower.take_notes();
            Ok(Told::new(follower, &notes, call))
        })?;
        Ok(Self { options, window, inner: Mutex::new(told.deliver(py)?) })
    }

    /// Reads what is new, and returns the number of new rows.
    fn update(&self, py: Python) -> PyResult<usize> {
        self.run(py, |follower, call| Ok(Told::new(follower.update(call.watch)?, &follower.take_notes(), call)))
    }

    /// The mean of a column's numbers in the window; NaN if it has none.
    fn mean(&self, py: Python, column: &str) -> PyResult<f64> {
        Ok(self.holding(py, column)?.mean(column))
    }

    /// How often the log was found rewritten, and the window reloaded.
    #[getter]
    fn rewrites(&self, py: Python) -> PyResult<usize> {
        Ok(lock(py, &self.inner)?.rewrites())
    }

    fn _poll(&self, py: Python) -> PyResult<Frame> {
        // In two steps, so that a warning that is raised as an error costs no rows.
        self.run(py, |follower, call| Ok(Told::new(follower.fetch(call.watch)?, &follower.take_notes(), call)))?;
        self.run(py, |follower, call| Ok(Told::reading(follower.take_rows()?, call)))
    }

    fn _frame(&self, py: Python) -> PyResult<Frame> {
        self.run(py, |follower, call| Ok(Told::reading(follower.frame()?, call)))
    }

    fn _stats(&self, py: Python, column: &str) -> PyResult<(usize, f64, f64, f64, f64, f64)> {
        let Stats { count, mean, std, min, max, last } = self.holding(py, column)?.stats(column);
        Ok((count, mean, std, min, max, last))
    }

    fn _floats<'py>(&self, py: Python<'py>, column: &str) -> PyResult<Bound<'py, PyByteArray>> {
        let bytes = |number: Option<f64>| number.unwrap_or(f64::NAN).to_ne_bytes();
        let bytes: Vec<u8> = self.holding(py, column)?.numbers(column).flat_map(bytes).collect();
        Ok(PyByteArray::new(py, &bytes))
    }

    fn _state(&self, py: Python) -> PyResult<State> {
        let Progress { bookmarks, rewrites, owed } = lock(py, &self.inner)?.progress();
        let plain = |(path, Bookmark { body, cursor, head, before })| (path, body, cursor, head.to_vec(), before);
        Ok((bookmarks.into_iter().map(plain).collect(), rewrites, owed))
    }
}

impl Follower {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl Fn(&mut follow::Follower, &Call) -> error::Result<Told<T>> + Sync,
    ) -> PyResult<T> {
        let mut guard = lock(py, &self.inner)?;
        let follower = &mut *guard;
        let told = Caller::new(py, &self.options, Some(self.window)).briefly(|call| work(follower, call));
        drop(guard);
        told?.deliver(py)
    }

    fn holding(&self, py: Python, column: &str) -> PyResult<MutexGuard<'_, follow::Follower>> {
        match self.options.selects(column) {
            true => lock(py, &self.inner),
            false => Err(PyValueError::new_err(format!("{column:?} is not among this follower's columns="))),
        }
    }
}

#[pyclass(frozen, subclass, module = "runtail._core")]
pub struct SweepFollower {
    options: Arc<Options>,
    last: Option<usize>,
    inner: Mutex<follow::SweepFollower>,
}

#[pymethods]
impl SweepFollower {
    #[new]
    fn new(py: Python, root: PathBuf, last: Option<i64>, options: &Bound<PyDict>) -> PyResult<Self> {
        let (last, options) = (last.map(|last| count("last", last)).transpose()?, arguments::options(&root, options)?);
        let follower = Self { inner: Mutex::new(follow::SweepFollower::new(&root, last, &options)), options, last };
        follower.update(py).map(|_| follower)
    }

    /// Reads the runs that changed, and returns how many changed, appeared or vanished.
    fn update(&self, py: Python) -> PyResult<usize> {
        self.run(py, |follower, call| follower.update(call.watch).map(|(runs, notes)| Told::new(runs, &notes, call)))
    }

    fn _frame(&self, py: Python) -> PyResult<Frame> {
        self.run(py, |follower, call| Ok(Told::reading(follower.frame(call.watch)?, call)))
    }
}

impl SweepFollower {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut follow::SweepFollower, &Call) -> error::Result<Told<T>> + Send,
    ) -> PyResult<T> {
        let mut guard = lock(py, &self.inner)?;
        let follower = &mut *guard;
        let told = Caller::new(py, &self.options, self.last).detached(|call| work(follower, call));
        drop(guard);
        told?.deliver(py)
    }
}
