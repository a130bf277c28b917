//! Running the core from Python: the GIL, Ctrl-C, panics, errors and the warning.

use std::cell::Cell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::Notes;
use crate::base::parallel::Cancellation;
use crate::call::{Call, Options};
use crate::run::Reading;
use crate::source::pace;
use crate::table::Frame;

pyo3::import_exception!(runtail._errors, LogError);

/// How much a call may read without letting go of the GIL: about a millisecond's worth. Getting it back from a busy
/// thread takes five.
const BRIEF_BYTES: usize = 1 << 20;

thread_local! {
    /// Whether this thread is running a signal handler in the middle of a call.
    static IS_INTERRUPTED: Cell<bool> = const { Cell::new(false) };
    /// What a signal handler or a progress callback has raised during this thread's call, to be raised at its end.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs pending signal handlers from within [`Caller::detached`], and returns whether the call may go on.
pub fn handle_signals() -> bool {
    call_back(run_signal_handlers)
}

/// Runs pending signal handlers in the middle of a call, and fails with what they raise.
pub fn run_signal_handlers(py: Python) -> PyResult<()> {
    let was_interrupted = IS_INTERRUPTED.replace(true);
    let handled = py.check_signals();
    IS_INTERRUPTED.set(was_interrupted);
    handled
}

/// A signal handler must not wait for a reader, because the thread that is using it may be its own.
pub fn refuse_to_wait_in_handler() -> PyResult<()> {
    match IS_INTERRUPTED.get() {
        true => Err(PyRuntimeError::new_err("a signal handler cannot use a reader that is in the middle of a read")),
        false => Ok(()),
    }
}

/// Keeps what Python has raised in the middle of this thread's call, such as `KeyboardInterrupt`, for its end.
pub fn interrupt(error: PyErr) {
    INTERRUPTION.set(Some(error));
}

/// Runs Python from within [`Caller::detached`], which raises what it raised, and returns whether it went well.
pub fn call_back(callback: impl FnOnce(Python) -> PyResult<()>) -> bool {
    Python::try_attach(|py| callback(py).map_err(|error| INTERRUPTION.set(Some(error))).is_ok()).unwrap_or(false)
}

/// Waits without the GIL, which the holder may need.
pub fn lock<'a, T>(py: Python, mutex: &'a Mutex<T>) -> PyResult<MutexGuard<'a, T>> {
    if let Ok(guard) = mutex.try_lock() {
        return Ok(guard);
    }
    refuse_to_wait_in_handler()?;
    Ok(mutex.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
}

/// A result, and the warning that goes with it.
pub struct Told<T> {
    pub value: T,
    pub warning: Option<String>,
}

impl<T> Told<T> {
    pub fn new(value: T, notes: &Notes, call: &Call) -> Self {
        Self { value, warning: notes.describe(call) }
    }

    /// Warning runs Python code, so no lock may be held.
    pub fn deliver(self, py: Python) -> PyResult<T> {
        if let Some(warning) = self.warning {
            py.import("runtail._errors")?.call_method1("warn", (warning,))?;
        }
        Ok(self.value)
    }
}

impl Told<Frame> {
    pub fn reading(reading: Reading, call: &Call) -> Self {
        Self::new(reading.frame, &reading.notes, call)
    }
}

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    py: Python<'a>,
    options: &'a Arc<Options>,
    last: Option<usize>,
    /// Told how many runs are done, and how many there are.
    pub progress: Option<&'a Py<PyAny>>,
}

impl<'a> Caller<'a> {
    pub fn new(py: Python<'a>, options: &'a Arc<Options>, last: Option<usize>) -> Self {
        Self { py, options, last, progress: None }
    }

    /// Runs `work` with the GIL held and, if it turns out to be long, again without.
    pub fn briefly<T: Send>(self, mut work: impl FnMut(&Call) -> Result<T> + Send) -> PyResult<T> {
        match self.try_briefly(&mut work)? {
            Some(result) => result.map_err(|error| self.raise(&error)),
            None => self.detached(work),
        }
    }

    /// Runs `work` with the GIL held, and runs no Python code. `None` means that it has to be run without.
    pub fn try_briefly<T>(self, work: impl FnOnce(&Call) -> Result<T>) -> PyResult<Option<Result<T>>> {
        if self.options.store.is_remote() || pace::may_be_slow() {
            return Ok(None);
        }
        let cancellation = &Cancellation::brief(BRIEF_BYTES);
        let result = guarded(|| {
            cancellation.unless_ended(work(&Call { options: self.options, last: self.last, cancellation }))
        })?;
        Ok(Some(result).filter(|result| !result.as_ref().is_err_and(Error::is_stopped)))
    }

    /// Runs `work` without the GIL, which it takes back now and then to run signal handlers.
    pub fn detached<T: Send>(self, work: impl FnOnce(&Call) -> Result<T> + Send) -> PyResult<T> {
        let Self { options, last, progress, .. } = self;
        let poll = |done: usize, runs: usize| {
            let report = |progress: &Py<PyAny>| call_back(|py| progress.call1(py, (done, runs)).map(drop));
            let may_go_on = handle_signals() && progress.is_none_or(report);
            if !may_go_on {
                options.store.set_abandoned(true);
            }
            may_go_on
        };
        let earlier_outages = options.store.outages();
        let outage = || options.store.outage_after(earlier_outages);
        let result = self.py.detach(|| {
            let cancellation = Cancellation::polling(&poll, &outage);
            guarded(move || cancellation.unless_ended(work(&Call { options, last, cancellation: &cancellation })))
        });
        match INTERRUPTION.take().inspect(|_| options.store.set_abandoned(false)) {
            Some(interruption) => Err(interruption),
            None => result?.map_err(|error| self.raise(&error)),
        }
    }

    /// Makes the exception that stands for `error`. This may let go of the GIL.
    pub fn raise(self, error: &Error) -> PyErr {
        let Self { py, options, last, .. } = self;
        match error.kind() {
            ErrorKind::Io(path, error) => os_error(py, path, error),
            _ => LogError::new_err(
                py.detach(|| error.describe(&Call { options, last, cancellation: &Cancellation::default() })),
            ),
        }
    }
}

/// pyo3 would raise a panic as a `BaseException`, past any `except Exception` around a training step.
fn guarded<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        PyRuntimeError::new_err(format!("a bug in runtail: {}", message.unwrap_or("a thread panicked")))
    })
}

fn os_error(py: Python, path: &Path, error: &io::Error) -> PyErr {
    let cause = error.to_string();
    match (error.raw_os_error(), error.get_ref().and_then(|inner| inner.downcast_ref::<super::bucket::Failure>())) {
        // With an errno, Python picks the subclass and fills in `filename`.
        (Some(errno), _) if cfg!(unix) => {
            let cause = cause.split(" (os error").next().unwrap_or_default().to_owned();
            PyOSError::new_err((errno, cause, path.as_os_str().to_owned()))
        }
        (_, Some(failure)) => failure.at(py, path),
        _ => io::Error::new(error.kind(), format!("{}: {cause}", path.display())).into(),
    }
}
