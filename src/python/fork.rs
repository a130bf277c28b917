//! Making a fork wait for work that a child could not inherit half done.
//!
//! A child has only the thread that forked. If another thread was in an import or inside SQLite, the child would wait
//! for ever on that thread's locks. The counters here change only with the GIL held, which `os.fork` holds too.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// How long new work gives way to a fork that still waits for older work, which may in turn need the new work.
const GIVE_WAY: Duration = Duration::from_secs(1);
/// How long a fork waits. An import that takes longer probably needs a lock that the forking thread holds.
const PATIENCE: Duration = Duration::from_secs(60);

/// How many delays are in force, not counting those of threads that are forking.
static DELAYS: AtomicUsize = AtomicUsize::new(0);
/// How many threads are forking, or waiting to.
static FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// How many delays this thread is inside. One import may start another.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// Whether this thread has run [`before_fork`] and has yet to fork.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

/// A context manager, inside which a fork in another thread waits. No signal handler can run in its methods.
#[pyclass(frozen, module = "runtail._core")]
pub struct DelayForks;

#[pymethods]
impl DelayForks {
    #[new]
    fn new() -> Self {
        Self
    }

    fn __enter__(&self, py: Python) {
        enter(py);
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<PyTuple>) {
        exit();
    }
}

/// Runs `work`, for which a fork in another thread waits.
pub fn delaying_forks<T>(py: Python, work: impl FnOnce() -> T) -> T {
    struct Exit;
    impl Drop for Exit {
        fn drop(&mut self) {
            exit();
        }
    }
    enter(py);
    let _exit = Exit;
    work()
}

/// Imports a module as the package's own lazy imports do.
pub fn import<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyModule>> {
    delaying_forks(py, || py.import(name))
}

fn enter(py: Python) {
    // Another library's fork hook may call runtail, and must not wait for its own fork.
    if IS_FORKING.get() {
        return;
    }
    if DEPTH.get() == 0 {
        wait_while(py, |waited| FORKS.load(SeqCst) > 0 && (DELAYS.load(SeqCst) == 0 || waited < GIVE_WAY));
    }
    DEPTH.set(DEPTH.get() + 1);
    DELAYS.fetch_add(1, SeqCst);
}

fn exit() {
    if !IS_FORKING.get() {
        DEPTH.set(DEPTH.get() - 1);
        DELAYS.fetch_sub(1, SeqCst);
    }
}

fn wait_while(py: Python, condition: impl Fn(Duration) -> bool) {
    let start = Instant::now();
    while condition(start.elapsed()) {
        py.detach(|| thread::sleep(Duration::from_millis(1)));
    }
}

/// Waits until no other thread delays forks, and keeps new delays from starting.
#[pyfunction]
pub fn before_fork(py: Python) {
    if !IS_FORKING.replace(true) {
        FORKS.fetch_add(1, SeqCst);
        DELAYS.fetch_sub(DEPTH.get(), SeqCst);
        wait_while(py, |waited| DELAYS.load(SeqCst) > 0 && waited < PATIENCE);
    }
}

/// Lets the parent's threads go on. Python also calls this for a fork that began before the hooks were registered.
#[pyfunction]
pub fn after_fork_in_parent() {
    if IS_FORKING.replace(false) {
        FORKS.fetch_sub(1, SeqCst);
        DELAYS.fetch_add(DEPTH.get(), SeqCst);
    }
}

/// Forgets the threads that the child does not have.
#[pyfunction]
pub fn after_fork_in_child() {
    IS_FORKING.set(false);
    FORKS.store(0, SeqCst);
    DELAYS.store(DEPTH.get(), SeqCst);
}
