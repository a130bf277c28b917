//! Sweeps: read at once, or found now and read later in batches.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arguments;
use super::call::{Caller, Told, lock};
use super::health::{Ended, Judged, Memory, Reported, ended, judged, reported};
use crate::base::error;
use crate::base::notes::{Notes, Topic};
use crate::call::{Call, Options};
use crate::discover::{Address, Found, Run, unless_unreadable};
use crate::engine::Portion;
use crate::health::{self, Checkup, Consoles};
use crate::log::{Direction, Objective, TrackedFs};
use crate::record::Kind;
use crate::sweep::{self, Statistic, Survey};
use crate::table::Frame;

/// The `last` rows of every run under `root`, or all of them.
#[pyfunction]
pub fn read_sweep(
    py: Python,
    root: PathBuf,
    last: &Bound<PyAny>,
    progress: Option<Py<PyAny>>,
    options: &Bound<PyDict>,
) -> PyResult<Frame> {
    let options = arguments::options(&root, options)?;
    let (last, portion) = arguments::last(last, &options)?;
    with_sweep(py, &root, last, progress, &options, |sweep, call| Ok(Told::reading(sweep.read(&portion, call)?, call)))
}

/// Finds the runs under `root` and has `read` go through them, with `progress` told how far it is.
pub fn with_sweep<T: Send>(
    py: Python,
    root: &Path,
    last: Option<usize>,
    progress: Option<Py<PyAny>>,
    options: &Arc<Options>,
    read: impl FnOnce(sweep::Sweep, &Call) -> error::Result<Told<T>> + Send,
) -> PyResult<T> {
    let mut caller = Caller::new(py, options, last);
    caller.progress = progress.as_ref();
    let (runs, told) = caller.detached(|call| {
        let sweep = sweep::Sweep::find(root, call)?;
        Ok((sweep.runs.len(), read(sweep, call)?))
    })?;
    if let Some(progress) = progress {
        progress.call1(py, (runs, runs))?;
    }
    told.deliver(py)
}

/// A [`sweep::Listed`] as plain values.
type Listed = (String, Option<&'static str>, Vec<String>, Vec<String>, Vec<String>, Vec<String>, Vec<String>);

/// What a sweep of `root` would read, and what it would pass over.
#[pyfunction]
pub fn list_runs(py: Python, root: PathBuf, options: &Bound<PyDict>) -> PyResult<Vec<Listed>> {
    let options = arguments::options(&root, options)?;
    let told = Caller::new(py, &options, None)
        .detached(|call| sweep::list(&root, call).map(|(rows, notes)| Told::new(rows, &notes, call)))?;
    let plain = |row: sweep::Listed| {
        (row.run, row.format, row.files, row.parameters, row.passed_over, row.other_logs, row.consoles)
    };
    Ok(told.deliver(py)?.into_iter().map(plain).collect())
}

/// An [`Address`] as plain values.
type Addressed = (OsString, Option<OsString>);

/// A [`Survey`] as plain values, with each kind by its number.
type Surveyed = (Vec<(String, usize)>, Vec<String>, bool);

/// The runs under a root, to be read later. `_core.pyi` describes its methods.
#[pyclass(frozen, module = "runtail._core")]
pub struct Sweep {
    options: Arc<Options>,
    inner: Arc<sweep::Sweep>,
    /// The warning that finding the schema gave, which a scan does not repeat.
    told: Mutex<String>,
    consoles: Consoles,
}

pub(super) fn seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

#[pymethods]
impl Sweep {
    #[new]
    #[pyo3(signature = (root, options, only = None))]
    fn new(py: Python, root: PathBuf, options: &Bound<PyDict>, only: Option<Vec<Addressed>>) -> PyResult<Self> {
        let options = arguments::options(&root, options)?;
        let sweep = Caller::new(py, &options, None).detached(|call| match only {
            Some(only) => {
                let addresses: Vec<_> =
                    only.into_iter().map(|(folder, claim)| Address { folder: folder.into(), claim }).collect();
                sweep::Sweep::of(&root, &addresses, call)
            }
            None => sweep::Sweep::find(&root, call),
        })?;
        Ok(Self::of(sweep, options))
    }

    fn names(&self) -> Vec<&str> {
        self.inner.runs.iter().map(|run| &*run.name).collect()
    }

    fn part(&self, places: Vec<usize>, options: &Bound<PyDict>) -> PyResult<Self> {
        let runs = places.into_iter().map(|place| self.run(place).cloned()).collect::<PyResult<_>>()?;
        let root = self.inner.root.clone();
        // The store remembers what has been listed of a bucket.
        let options = Options { store: self.options.store.clone(), ..(*arguments::options(&root, options)?).clone() };
        Ok(Self::of(sweep::Sweep { root, runs, notes: Notes::default(), with_output: Vec::new() }, options.into()))
    }

    fn read(&self, py: Python, last: Option<usize>) -> PyResult<Frame> {
        let read = |call: &Call| {
            let mut reading = (*self.inner).clone().read(&Portion::Rows, call)?;
            reading.notes.take_as_error(Topic::UnknownColumn);
            Ok(Told::reading(reading, call))
        };
        Caller::new(py, &self.options, last).detached(read)?.deliver(py)
    }

    fn last_and_count(&self, py: Python) -> PyResult<Frame> {
        let read = |call: &Call| {
            Ok(Told::reading(self.inner.summarize(&[Statistic::Last, Statistic::Count], true, call)?, call))
        };
        self.caller(py).detached(read)?.deliver(py)
    }

    fn other_files(&self, py: Python) -> PyResult<Vec<Vec<OsString>>> {
        let files = |run: &Run, call: &Call| {
            let logs = unless_unreadable(run.other_logs(&TrackedFs::new(call)))?.unwrap_or_default();
            Ok(logs.iter().flat_map(|other| other.log.members()).map(|file| file.path.clone().into()).collect())
        };
        self.caller(py).detached(|call| call.map_small(&self.inner.runs, |run| files(run, call)))
    }

    fn fingerprints(&self, py: Python, files: Vec<Vec<PathBuf>>) -> PyResult<Vec<u64>> {
        let runs: Vec<_> = self.inner.runs.iter().zip(&files).collect();
        self.caller(py).detached(|call| call.map_small(&runs, |(run, files)| Ok(run.fingerprint(files, call))))
    }

    fn console_ends(&self, py: Python, place: usize, bytes: u64) -> PyResult<Vec<(PathBuf, Vec<u8>)>> {
        let run = self.run(place)?;
        self.caller(py)
            .detached(|call| health::console_ends(run, &self.consoles.of(&self.inner, call)?[place], bytes, call))
    }

    fn runs(&self, py: Python) -> PyResult<Vec<(&str, u64, Option<f64>)>> {
        let stamps = self.caller(py).detached(|call| self.inner.stamps(call))?;
        let runs = self.inner.runs.iter().zip(stamps).map(|(run, stamps)| {
            let modified = stamps.iter().map(|stamp| stamp.modified).max();
            (&*run.name, stamps.iter().map(|stamp| stamp.len).sum(), modified.map(seconds))
        });
        Ok(runs.collect())
    }

    #[pyo3(signature = (stalled_after, memory = None))]
    fn verdicts(&self, py: Python, stalled_after: f64, memory: Option<&Memory>) -> PyResult<Vec<Judged>> {
        let checkup = self.checkup(stalled_after, memory);
        let told = self.caller(py).detached(|call| {
            health::verdicts(checkup, call).map(|(verdicts, notes)| Told::new(verdicts, &notes, call))
        })?;
        Ok(self.inner.runs.iter().zip(told.deliver(py)?).map(judged).collect())
    }

    #[pyo3(signature = (stalled_after, memory = None))]
    fn incidents(&self, py: Python, stalled_after: f64, memory: Option<&Memory>) -> PyResult<Vec<Reported>> {
        let checkup = self.checkup(stalled_after, memory);
        let told = self.caller(py).detached(|call| {
            health::incidents(checkup, call).map(|(incidents, notes)| Told::new(incidents, &notes, call))
        })?;
        let runs = self.inner.runs.iter().zip(told.deliver(py)?);
        Ok(runs.flat_map(|(run, own)| own.into_iter().map(|incident| reported(run, incident))).collect())
    }

    fn objectives(&self, py: Python) -> PyResult<Vec<Vec<(String, &'static str)>>> {
        let plain = |Objective { column, direction }| match direction {
            Direction::Minimize => (column, "min"),
            Direction::Maximize => (column, "max"),
        };
        let of_run =
            |run: &Run, call: &Call| Ok(run.objectives(&TrackedFs::new(call))?.into_iter().map(plain).collect());
        self.caller(py).detached(|call| self.inner.runs.iter().map(|run| of_run(run, call)).collect())
    }

    fn step_metrics(&self, py: Python) -> PyResult<Vec<Vec<(String, String)>>> {
        let of_run = |run: &Run, call: &Call| {
            run.tracker().map_or(Ok(Vec::new()), |(tracker, log)| tracker.step_metrics(log, &TrackedFs::new(call)))
        };
        self.caller(py).detached(|call| call.map_small(&self.inner.runs, |run| of_run(run, call)))
    }

    fn addresses(&self) -> Vec<Addressed> {
        let plain = |Address { folder, claim }| (folder.into_os_string(), claim);
        self.inner.runs.iter().map(|run: &Run| plain(run.address(&self.inner.root))).collect()
    }

    fn refresh(&self, py: Python) -> PyResult<()> {
        let store = &self.options.store;
        store.refresh();
        let roots = self.options.roots.iter().map(|relative| self.inner.path_of(relative));
        let roots = roots.chain(self.options.roots.is_empty().then(|| self.inner.root.clone()));
        self.caller(py)
            .detached(|_| roots.filter(|_| store.is_remote()).try_for_each(|root| store.list(&root).map(drop)))
    }

    fn endings(&self, py: Python) -> PyResult<Vec<Ended>> {
        let told = self
            .caller(py)
            .detached(|call| self.inner.endings(call).map(|(own, notes)| Told::new(own, &notes, call)))?;
        Ok(self.inner.runs.iter().zip(told.deliver(py)?).map(ended).collect())
    }

    fn logs(&self) -> Vec<&Path> {
        self.inner.runs.iter().flat_map(|run| &run.log).flat_map(Found::members).map(|member| &*member.path).collect()
    }

    fn survey(&self, py: Python) -> PyResult<Surveyed> {
        let told = self
            .caller(py)
            .detached(|call| self.inner.survey(call).map(|(survey, notes)| Told::new(survey, &notes, call)))?;
        let Survey { fields, seen, has_workers } = told.deliver(py)?;
        let fields = fields.iter().map(|(name, kind)| (name.to_string(), *kind as usize)).collect();
        Ok((fields, seen.iter().map(ToString::to_string).collect(), has_workers))
    }

    #[pyo3(signature = (surveys = None))]
    fn schema(&self, py: Python, surveys: Option<Vec<Surveyed>>) -> PyResult<Vec<(String, &'static str)>> {
        let survey = |(fields, seen, has_workers): Surveyed| Survey {
            fields: fields.into_iter().map(|(name, kind)| (name.into(), Kind::ALL[kind])).collect(),
            seen: seen.into_iter().map(Into::into).collect(),
            has_workers,
        };
        let told = self.caller(py).detached(|call| {
            let (surveys, mut notes) = match surveys {
                Some(surveys) => (surveys.into_iter().map(survey).collect(), self.inner.notes.clone()),
                None => self.inner.survey(call).map(|(survey, notes)| (vec![survey], notes))?,
            };
            let fields = self.inner.schema(surveys, call.options, &mut notes);
            Ok(Told::new(fields, &notes, call))
        })?;
        *lock(py, &self.told)? = told.warning.clone().unwrap_or_default();
        Ok(told.deliver(py)?.into_iter().map(|(name, kind)| (name.to_string(), kind.polars_name())).collect())
    }

    #[pyo3(signature = (fields, limit = None))]
    fn scan(&self, py: Python, fields: Vec<(String, String)>, limit: Option<usize>) -> PyResult<Scan> {
        let field = |(name, dtype): (String, String)| {
            let kind = Kind::from_polars_name(&dtype)
                .ok_or_else(|| PyValueError::new_err(format!("no log has the type {dtype}")))?;
            Ok((name.into(), kind))
        };
        let fields = fields.into_iter().map(field).collect::<PyResult<_>>()?;
        let inner = Mutex::new(sweep::Scan::new(self.inner.clone(), &self.options, fields, limit));
        Ok(Scan { options: self.options.clone(), inner, told: lock(py, &self.told)?.clone() })
    }
}

impl Sweep {
    pub(super) fn of(sweep: sweep::Sweep, options: Arc<Options>) -> Self {
        Self { options, inner: sweep.into(), told: Mutex::default(), consoles: Consoles::default() }
    }

    fn run(&self, place: usize) -> PyResult<&Run> {
        self.inner.runs.get(place).ok_or_else(|| PyIndexError::new_err("the sweep has no run at that place"))
    }

    fn caller<'a>(&'a self, py: Python<'a>) -> Caller<'a> {
        Caller::new(py, &self.options, None)
    }

    fn checkup<'a>(&'a self, stalled_after: f64, memory: Option<&'a Memory>) -> Checkup<'a> {
        Checkup { sweep: &self.inner, consoles: &self.consoles, stalled_after, memory: memory.map(|own| &own.0) }
    }
}

/// An iterator over the batches of a sweep.
#[pyclass(frozen, module = "runtail._core")]
pub struct Scan {
    options: Arc<Options>,
    inner: Mutex<sweep::Scan>,
    told: String,
}

#[pymethods]
impl Scan {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Frame>> {
        let mut guard = lock(py, &self.inner)?;
        let scan = &mut *guard;
        let mut told = Caller::new(py, &self.options, None).detached(|call| {
            let frame = scan.next(call.cancellation)?;
            let notes = if scan.is_done() { std::mem::take(&mut scan.notes) } else { Notes::default() };
            Ok(Told::new(frame, &notes, call))
        })?;
        drop(guard);
        told.warning.take_if(|warning| self.told.contains(&**warning));
        told.deliver(py)
    }
}
