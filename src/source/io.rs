//! All that reading bytes needs from its caller.

use std::time::Duration;

use super::{Store, pace};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::parallel::Cancellation;

/// Where the bytes of one call come from, and how they are fetched.
#[derive(Clone, Copy)]
pub struct Io<'a> {
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub tuning: &'a Tuning,
    pub cancellation: &'a Cancellation<'a>,
    /// Whether only the end of each log is wanted, so that a read is short however long its file is.
    pub is_tail: bool,
    /// Whether threads are going to share all of one file, so that the content of a compressed one is worth keeping.
    pub is_shared: bool,
}

impl Io<'_> {
    /// Announces a call to the file system. If that may be slow, a call that must be brief is stopped instead.
    pub fn expect_call(&self) -> Result<()> {
        if pace::may_be_slow() { self.cancellation.expect_wait() } else { Ok(()) }
    }

    /// Waits for a writer. A call that must be brief is stopped instead.
    pub fn sleep(&self, pause: Duration) -> Result<()> {
        self.cancellation.expect_wait()?;
        self.clock.sleep(pause);
        Ok(())
    }
}

/// Sizes and switches that change the speed and never the result, which the tests hold by varying them.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Bytes parsed at a time: small enough to still be in the cache after the read.
    pub block: usize,
    /// The least work, in bytes, that is worth a thread.
    pub piece: u64,
    /// Bytes of log behind one batch of a scan.
    pub batch: u64,
    pub fast_paths: bool,
}

impl Tuning {
    /// In a bucket each block, and each cut between pieces, is a request.
    pub fn remote() -> Self {
        Self { block: 4 << 20, piece: 4 << 20, ..Self::default() }
    }
}

impl Default for Tuning {
    fn default() -> Self {
        Self { block: 256 << 10, piece: 256 << 10, batch: 64 << 20, fast_paths: true }
    }
}
