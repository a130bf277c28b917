//! Telling from a `stat` alone that a file has not changed.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::base::error::Result;
use crate::call::Call;
use crate::source::{Source, Stamp, Store};

/// The coarsest timestamps there are, and the time a file that has shrunk gets to grow back.
const TWO_SECONDS: Duration = Duration::from_secs(2);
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
    /// `None` if the path is surely as it was. Otherwise the caller reads it, and then keeps the result.
    pub fn look(path: &Path, previous: Option<Self>, store: &Store) -> Result<Option<Self>> {
        let stamp = match store.stamp(path) {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => None,
            stamp => Some(stamp?),
        };
        let since = match previous.filter(|previous| previous.stamp == stamp) {
            Some(Self { doubted_since: None, .. }) => return Ok(None),
            Some(Self { doubted_since: Some(since), .. }) => since,
            None => Instant::now(),
        };
        let is_doubtful = |stamp: Stamp| {
            let is_coarse = stamp.changed.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
            let age = SystemTime::now().duration_since(stamp.changed).unwrap_or_default();
            age < TWO_SECONDS && since.elapsed() < if is_coarse { TWO_SECONDS } else { FINE_TICK }
        };
        Ok(Some(Self { stamp, doubted_since: (!store.is_remote() && stamp.is_some_and(is_doubtful)).then_some(since) }))
    }
}

pub enum Outcome {
    CaughtUp,
    /// Read, but not to the end.
    Behind,
    /// The file looks as if a write is under way. Not allowed once patience has run out.
    Wait,
}

/// A file that is opened only when it may have changed, and never kept open.
pub struct Watched {
    pub path: Arc<Path>,
    seen: Option<Seen>,
    /// Since when a write has been awaited, and the stamp then.
    waiting: Option<(Instant, Option<Stamp>)>,
    pub is_failing: bool,
}

impl Watched {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), seen: None, waiting: None, is_failing: false }
    }

    /// Calls `read` unless the file is as it was, and tells it whether it may [wait](Outcome::Wait).
    /// A missing file reads as an empty one. If `read` fails, it is called again at the next check.
    pub fn check(&mut self, call: &Call, mut read: impl FnMut(Source, bool) -> Result<Outcome>) -> Result<()> {
        const TRIES: usize = 3;
        for _ in 0..TRIES {
            let Some(seen) = Seen::look(&self.path, self.seen, &call.options.store)? else { break };
            let source = match Source::open(&self.path, call.io()) {
                Err(error) if error.is_io(io::ErrorKind::NotFound) => Ok(Source::missing(self.path.clone(), call.io())),
                source => source,
            };
            // A file that was written since, and is no longer for it, is being copied anew.
            let is_another = |(then, now): (Stamp, Stamp)| then != now && now.len <= then.len;
            self.waiting.take_if(|(_, then)| then.zip(seen.stamp).is_some_and(is_another));
            let has_waited = self.waiting.is_some_and(|(since, _)| since.elapsed() >= TWO_SECONDS);
            let is_patient =
                !has_waited && seen.stamp.is_none_or(|stamp| call.options.clock.since(stamp.modified) < TWO_SECONDS);
            match source.and_then(|source| read(source, is_patient)) {
                Ok(Outcome::CaughtUp) => (self.seen, self.waiting) = (Some(seen), None),
                Ok(Outcome::Behind) => (self.seen, self.waiting) = (None, None),
                Ok(Outcome::Wait) => _ = self.waiting.get_or_insert_with(|| (Instant::now(), seen.stamp)),
                Err(error) if error.is_raced() => continue,
                Err(error) => return Err(error),
            }
            self.is_failing = false;
            break;
        }
        Ok(())
    }
}
