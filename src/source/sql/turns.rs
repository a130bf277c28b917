//! Leaving gaps for a database's writer.
//!
//! The threads of a process share one lock on the file, so queries that kept overlapping would never let go of it. A
//! writer that waits needs only an instant without any: from then on, it is the readers who wait.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

/// For how long queries may join those that are under way.
const OVERLAP: Duration = Duration::from_millis(50);
/// For how long a query waits for the others to end. A fork may have left one that never will.
const PATIENCE: Duration = Duration::from_secs(1);

/// The queries that are under way in one database.
pub struct Turns {
    count: AtomicUsize,
    /// When there last were none, in microseconds since `origin`.
    gap: AtomicU64,
    origin: Instant,
}

/// One query, which counts until this is dropped.
pub struct Turn<'a>(&'a Turns);

impl Turns {
    pub fn new() -> Self {
        Self { count: AtomicUsize::new(0), gap: AtomicU64::new(0), origin: Instant::now() }
    }

    /// Waits until another query may start.
    pub fn take(&self) -> Turn<'_> {
        let start = Instant::now();
        let is_gap_due = || self.origin.elapsed() > Duration::from_micros(self.gap.load(SeqCst)) + OVERLAP;
        while self.count.load(SeqCst) > 0 && is_gap_due() && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_micros(100));
        }
        if self.count.fetch_add(1, SeqCst) == 0 {
            self.gap.store(self.origin.elapsed().as_micros() as u64, SeqCst);
        }
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, SeqCst);
    }
}
