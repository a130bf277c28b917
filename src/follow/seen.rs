//! Telling from a `stat` alone that a file has not changed.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::call::{Call, Options};
use crate::log::TrackedFs;
use crate::source::{FINISHED_AFTER, Source, Stamp};

/// How long a file that has shrunk, or is cut, gets to become whole again.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// The tick of the coarsest timestamps there are.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// Well above the tick of any clock that gives fractions of a second.
const FINE_TICK: Duration = Duration::from_millis(50);

/// A path's stamp, taken just before its content was read.
///
/// A second write within the same tick of the clock leaves the stamp as it was. So the stamp stands for the content
/// only once the content has been read after that tick.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    /// `None` if nothing was there.
    pub stamp: Option<Stamp>,
    /// When the stamp was first met, while it does not yet stand for the content.
    doubted_since: Option<Instant>,
}

impl Seen {
    /// Checks with one `stat` whether `path` may have changed since `previous`; `None` means that it has not.
    ///
    /// Keep the returned value only once the file has been read. Kept earlier, it would hide the change if the read failed.
    pub fn check(path: &Path, previous: Option<Self>, options: &Options) -> Result<Option<Self>> {
        let Options { store, clock, .. } = options;
        let stamp = match store.stamp(path) {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => None,
            stamp => Some(stamp?),
        };
        let since = match previous.filter(|previous| previous.stamp == stamp) {
            Some(Self { doubted_since: None, .. }) => return Ok(None),
            Some(Self { doubted_since: Some(since), .. }) => since,
            None => clock.instant(),
        };
        let is_doubtful = |stamp: Stamp| {
            let is_coarse = stamp.changed.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
            // A file's own times are a server's, whose clock may be off. They only spare an old file a second read.
            (previous.is_some() || clock.since(stamp.changed) < FINISHED_AFTER)
                && clock.instant() - since < if is_coarse { COARSE_TICK } else { FINE_TICK }
        };
        Ok(Some(Self { stamp, doubted_since: (!store.is_remote() && stamp.is_some_and(is_doubtful)).then_some(since) }))
    }
}

/// How the read of a changed file ended.
pub enum Outcome {
    CaughtUp,
    /// Read, but not to the end.
    Behind,
    /// The file looks as if a write is under way. Not allowed once patience has run out.
    Wait,
}

/// A file that is opened only when it may have changed, and never kept open.
pub struct TrackedFile {
    pub path: Arc<Path>,
    seen: Option<Seen>,
    /// Since when a write has been awaited, and the stamp then.
    waiting: Option<(Instant, Option<Stamp>)>,
    /// Whether it has been read before, so that any change is known to be recent, whatever its times say.
    is_known: bool,
    /// Whether its failure has been reported, and it has not been read since.
    pub is_failing: bool,
}

impl TrackedFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), seen: None, waiting: None, is_known: false, is_failing: false }
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// Calls `read` unless the file is as it was, and tells it whether it may [wait](Outcome::Wait).
    /// A missing file reads as an empty one. If `read` fails, it is called again at the next check.
    pub fn check(&mut self, call: &Call, mut read: impl FnMut(Source, bool) -> Result<Outcome>) -> Result<()> {
        const TRIES: usize = 3;
        let clock = &call.options.clock;
        for _ in 0..TRIES {
            call.io().expect_call()?;
            let Some(seen) = Seen::check(&self.path, self.seen, call.options)? else { break };
            let source = match Source::open(&self.path, call.io()) {
                Err(error) if error.is_io(io::ErrorKind::NotFound) => Ok(Source::missing(self.path.clone(), call.io())),
                source => source,
            };
            // A file that was written since, and is no longer for it, is being copied anew.
            let is_another = |(then, now): (Stamp, Stamp)| then != now && now.len <= then.len;
            self.waiting.take_if(|(_, then)| then.zip(seen.stamp).is_some_and(is_another));
            let has_waited = self.waiting.is_some_and(|(since, _)| clock.instant() - since >= PATIENCE);
            let read_patiently = |source: Source| {
                let is_patient = !has_waited && (self.is_known || source.is_live());
                read(source, is_patient)
            };
            match call.cancellation.unless_ended(source.and_then(read_patiently)) {
                Ok(Outcome::CaughtUp) => (self.seen, self.waiting) = (Some(seen), None),
                Ok(Outcome::Behind) => (self.seen, self.waiting) = (None, None),
                Ok(Outcome::Wait) => _ = self.waiting.get_or_insert_with(|| (clock.instant(), seen.stamp)),
                Err(error) if error.is_raced() => continue,
                Err(error) => return Err(error),
            }
            (self.is_known, self.is_failing) = (true, false);
            break;
        }
        Ok(())
    }
}

/// The paths that a decision rested on, each as it was just before. `None` is one whose `stat` failed.
#[derive(Clone, Default)]
pub struct Dependencies(Vec<(PathBuf, Option<Seen>)>);

impl Dependencies {
    /// Runs `decide`, and records every path that it looks at. `self` is the record of the time before.
    ///
    /// A decision during which the call ended is an error, so that nobody remembers it.
    pub fn record<T>(&self, call: &Call, decide: impl FnOnce(&TrackedFs) -> Result<T>) -> (Result<T>, Self) {
        let paths = RefCell::new(Vec::new());
        let observer = |path: &Path| {
            let mut paths = paths.borrow_mut();
            let before = self.0.get(paths.len()).filter(|(known, _)| known == path).and_then(|&(_, seen)| seen);
            paths.push((path.into(), Seen::check(path, before, call.options).map_or(None, |seen| seen.or(before))));
        };
        (
            call.cancellation.unless_ended(decide(&TrackedFs::tracking(call, &observer))),
            Self(paths.take().into_boxed_slice().into()),
        )
    }

    /// Whether every path is surely as it was, at the cost of one `stat` each.
    pub fn stands(&self, options: &Options) -> bool {
        self.0.iter().all(|(path, seen)| matches!(Seen::check(path, *seen, options), Ok(None)))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }

    /// The stamps of those paths that were there.
    pub fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.0.iter().filter_map(|(_, seen)| seen.as_ref()?.stamp)
    }

    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.stamps().map(|stamp| stamp.len)
    }

    /// Drops the paths that were files of at least `len` bytes, if they are `settled`.
    pub fn forget_long(&mut self, len: u64, settled: impl Fn(&Path) -> bool) {
        self.0.retain(|(path, seen)| {
            !(settled(path) && seen.and_then(|seen| seen.stamp).is_some_and(|stamp| stamp.len >= len))
        });
    }
}

/// What was decided from some files, which holds until one of them changes.
pub struct Remembered<T>(Mutex<(Dependencies, Option<T>)>);

impl<T> Default for Remembered<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Remembered<T> {
    /// Runs `decide`, unless it has succeeded before and all that it looked at is as it was.
    pub fn get(&self, call: &Call, decide: impl FnOnce(&TrackedFs) -> Result<T>) -> Result<T> {
        let (before, known) = std::mem::take(&mut *lock(&self.0));
        let (value, files) = match known.filter(|_| before.stands(call.options)) {
            Some(value) => (Ok(value), before),
            None => before.record(call, decide),
        };
        *lock(&self.0) = (files, value.as_ref().ok().cloned());
        value
    }
}
