//! The followers, which threads may share and forked children may go on with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};

use super::arguments::{self, count};
use super::call::{Caller, Told};
use super::shared::{Held, Shared};
use super::sweep::Sweep;
use crate::base::error;
use crate::call::{Call, Options};
use crate::follow::{self, Bookmark, Progress, Stats};
use crate::table::Frame;

/// How many bytes can be parsed in the time that handing over a row takes.
const ROW_BYTES: usize = 128;

/// A [`Progress`] as plain values.
type State = (Vec<(PathBuf, u64, u64, Vec<u8>, Vec<u8>)>, usize, (usize, usize));

#[pyclass(frozen, subclass, module = "runtail._core")]
pub struct Follower {
    options: Arc<Options>,
    path: Arc<Path>,
    window: usize,
    inner: Shared<follow::Follower>,
}

#[pymethods]
impl Follower {
    #[new]
    #[pyo3(signature = (path, window, options, state = None))]
    fn new(py: Python, path: PathBuf, window: i64, options: &Bound<PyDict>, state: Option<State>) -> PyResult<Self> {
        let (window, options) = (count("window", window)?, arguments::options(&path, options)?);
        let progress = state.map(|(files, rewrites, (buffered_rows, new_rows))| {
            let bookmarks = files
                .into_iter()
                .map(|(path, body, cursor, head, before)| (path, Bookmark { body, cursor, head: head.into(), before }));
            Progress { bookmarks: bookmarks.collect(), rewrites, buffered_rows, new_rows }
        });
        let inner = Shared::new(start(py, &path, window, &options, progress.as_ref())?.deliver(py)?);
        Ok(Self { options, path: path.into(), window, inner })
    }

    /// Reads what is new, and returns the number of new rows.
    fn update(&self, py: Python) -> PyResult<usize> {
        self.run(py, |follower, call| Ok(Told::new(follower.update(call.cancellation)?, &follower.take_notes(), call)))
    }

    /// The mean of a column's numbers in the window; NaN if it has none.
    fn mean(&self, py: Python, column: &str) -> PyResult<f64> {
        Ok(self.holding(py, column)?.mean(column))
    }

    /// How often the log was found rewritten, and the window reloaded.
    #[getter]
    fn rewrites(&self, py: Python) -> PyResult<usize> {
        Ok(self.inner.hold(py)?.rewrites())
    }

    fn _poll(&self, py: Python) -> PyResult<Frame> {
        // In two steps, so that a warning that is raised as an error costs no rows.
        self.run(py, |follower, call| Ok(Told::new(follower.fetch(call.cancellation)?, &follower.take_notes(), call)))?;
        self.run(py, |follower, call| {
            call.cancellation.spend(follower.owed() * ROW_BYTES)?;
            Ok(Told::reading(follower.take_rows()?, call))
        })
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
        let Progress { bookmarks, rewrites, buffered_rows, new_rows } = self.inner.hold(py)?.progress();
        let plain = |(path, Bookmark { body, cursor, head, before })| (path, body, cursor, head.to_vec(), before);
        Ok((bookmarks.into_iter().map(plain).collect(), rewrites, (buffered_rows, new_rows)))
    }
}

fn start(
    py: Python,
    path: &Path,
    window: usize,
    options: &Arc<Options>,
    progress: Option<&Progress>,
) -> PyResult<Told<follow::Follower>> {
    Caller::new(py, options, Some(window)).briefly(|call| {
        let mut follower = follow::Follower::new(path, window, options, progress, call.cancellation)?;
        let notes = follower.take_notes();
        Ok(Told::new(follower, &notes, call))
    })
}

impl Follower {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl Fn(&mut follow::Follower, &Call) -> error::Result<Told<T>> + Sync,
    ) -> PyResult<T> {
        let (caller, mut held) = (Caller::new(py, &self.options, Some(self.window)), self.inner.hold(py)?);
        if let Some(result) = caller.try_briefly(|call| work(&mut held, call))? {
            drop(held);
            return result.map_err(|error| caller.raise(&error))?.deliver(py);
        }
        let (path, window, options, progress) = (self.path.clone(), self.window, self.options.clone(), held.progress());
        let revive = move |py: Python| start(py, &path, window, &options, Some(&progress))?.deliver(py);
        held.lend(revive, |follower| caller.detached(|call| work(follower, call)))?.deliver(py)
    }

    fn holding(&self, py: Python, column: &str) -> PyResult<Held<'_, follow::Follower>> {
        match self.options.selects(column) {
            true => self.inner.hold(py),
            false => Err(PyValueError::new_err(format!("{column:?} is not among this follower's columns="))),
        }
    }
}

#[pyclass(frozen, subclass, module = "runtail._core")]
pub struct SweepFollower {
    options: Arc<Options>,
    last: Option<usize>,
    inner: Shared<follow::SweepFollower>,
}

#[pymethods]
impl SweepFollower {
    #[new]
    fn new(py: Python, root: PathBuf, last: &Bound<PyAny>, options: &Bound<PyDict>) -> PyResult<Self> {
        let options = arguments::options(&root, options)?;
        let (last, portion) = arguments::last(last, &options)?;
        let follower =
            Self { inner: Shared::new(follow::SweepFollower::new(&root, last, portion, &options)), options, last };
        follower.update(py).map(|_| follower)
    }

    /// Reads the runs that changed, and returns how many changed, appeared or vanished.
    fn update(&self, py: Python) -> PyResult<usize> {
        self.run(py, |follower, call| {
            follower.update(call.cancellation).map(|(runs, notes)| Told::new(runs, &notes, call))
        })
    }

    fn _frame(&self, py: Python) -> PyResult<Frame> {
        self.run(py, |follower, call| Ok(Told::reading(follower.frame(call.cancellation)?, call)))
    }

    fn _sweep(&self, py: Python) -> PyResult<(Sweep, Vec<usize>)> {
        let (sweep, versions) = self.inner.hold(py)?.sweep();
        Ok((Sweep::of(sweep, self.options.clone()), versions))
    }
}

impl SweepFollower {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut follow::SweepFollower, &Call) -> error::Result<Told<T>> + Send,
    ) -> PyResult<T> {
        let (caller, held) = (Caller::new(py, &self.options, self.last), self.inner.hold(py)?);
        let before = held.twin();
        held.lend(move |_| Ok(before.twin()), |follower| caller.detached(|call| work(follower, call)))?.deliver(py)
    }
}
