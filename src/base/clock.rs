//! The one source of time, so that a test can move it by hand instead of sleeping.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// The system's clock by default. Clones of a manual clock move together.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<Arc<Manual>>);

#[derive(Debug)]
struct Manual {
    time: SystemTime,
    instant: Instant,
    nanos_passed: AtomicU64,
}

impl Manual {
    fn passed(&self) -> Duration {
        Duration::from_nanos(self.nanos_passed.load(Relaxed))
    }
}

impl Clock {
    /// Makes a clock that shows the present time, and stands still until someone [sleeps](Self::sleep) on it.
    pub fn manual() -> Self {
        Self(Some(Arc::new(Manual { time: SystemTime::now(), instant: Instant::now(), nanos_passed: 0.into() })))
    }

    /// The time by a clock that never goes back, for measuring waits.
    pub fn instant(&self) -> Instant {
        self.0.as_ref().map_or_else(Instant::now, |manual| manual.instant + manual.passed())
    }

    /// How long ago a file's `time` was. That is zero for a time in the future, which a file server's clock can give.
    pub fn since(&self, time: SystemTime) -> Duration {
        self.now().duration_since(time).unwrap_or_default()
    }

    /// The time of day, which files are stamped with.
    pub fn now(&self) -> SystemTime {
        self.0.as_ref().map_or_else(SystemTime::now, |manual| manual.time + manual.passed())
    }

    /// Lets `pause` pass. A manual clock jumps ahead and returns at once.
    pub fn sleep(&self, pause: Duration) {
        match &self.0 {
            Some(manual) => _ = manual.nanos_passed.fetch_add(pause.as_nanos() as u64, Relaxed),
            None => thread::sleep(pause),
        }
    }
}
