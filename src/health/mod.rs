//! How each run is doing: how far it is, why it died, and where it spiked.
//!
//! [`course`] and [`consoles`] gather facts from the ends of a run's files, and [`status`] judges them.
//! [`incidents`] goes through all of its rows.

mod budget;
mod consoles;
mod course;
mod ends;
mod incidents;
mod series;
mod status;
mod watcher;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

pub use consoles::{Consoles, console_ends};
pub use ends::CLOCKS;
pub use incidents::{Incident, incidents};
pub use status::{Status, Verdict, verdicts};

use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::call::Call;
use crate::discover::{Found, Run};
use crate::follow::Remembered;
use crate::log::{State, TrackedFs};
use crate::sweep::Sweep;

/// One look at the runs of a sweep.
#[derive(Clone, Copy)]
pub struct Checkup<'a> {
    pub sweep: &'a Sweep,
    pub consoles: &'a Consoles,
    /// The seconds of silence after which a run may count as stalled.
    pub stalled_after: f64,
    /// `None` unless there will be another look.
    pub memory: Option<&'a Memory>,
}

/// What earlier looks have found, so that a live table reads only the runs that have changed.
#[derive(Default)]
pub struct Memory {
    states: Cache<Option<State>>,
    courses: Cache<course::Course>,
    endings: Cache<consoles::LastWords>,
    incidents: Cache<incidents::Findings>,
}

/// By a run's name: its log, the other files that were to be looked at, and what was found.
struct Cache<T>(Mutex<HashMap<String, Entry<T>>>);
type Entry<T> = (Option<Found>, Vec<PathBuf>, Arc<Remembered<T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl Checkup<'_> {
    /// Runs `find`, unless it has run before for `run`, and all that it looked at is as it was.
    fn recall<T: Clone>(
        &self,
        cache: fn(&Memory) -> &Cache<T>,
        run: &Run,
        call: &Call,
        find: impl FnOnce(&TrackedFs) -> Result<T>,
    ) -> Result<T> {
        self.recall_among(cache, run, &[], call, find)
    }

    /// As [`Self::recall`], for a `find` that is given other `files`.
    fn recall_among<T: Clone>(
        &self,
        cache: fn(&Memory) -> &Cache<T>,
        run: &Run,
        files: &[PathBuf],
        call: &Call,
        find: impl FnOnce(&TrackedFs) -> Result<T>,
    ) -> Result<T> {
        let Some(cache) = self.memory.map(cache) else { return find(&TrackedFs::new(call)) };
        let mut entries = lock(&cache.0);
        if !entries.get(&run.name).is_some_and(|(log, known, _)| *log == run.log && known == files) {
            entries.insert(run.name.clone(), (run.log.clone(), files.into(), Arc::default()));
        }
        let known = entries[&run.name].2.clone();
        drop(entries);
        known.get(call, find)
    }
}

/// Tells `fs` that what is being found depends on the files of `log`. An archived run that changes is another log.
fn announce(log: &Found, fs: &TrackedFs) {
    if log.known().is_none_or(|log| log.archived().is_none()) {
        log.members().iter().for_each(|member| fs.announce(&member.path));
    }
}

/// The value in the middle of `values`, which it reorders.
fn median(values: &mut [f64]) -> Option<f64> {
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1)
}
