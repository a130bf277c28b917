//! One call into the core: what was asked, and how its errors and notes are put into words.

mod describe;
mod options;

use std::sync::Arc;

pub use options::{Options, Order};

use crate::base::error::Result;
use crate::base::parallel::{self, Watch};
use crate::source::Io;

/// What was asked, and who may interrupt it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub options: &'a Arc<Options>,
    /// How many rows from the end of each run; `None` is all of them.
    pub last: Option<usize>,
    pub watch: &'a Watch<'a>,
}

impl<'a> Call<'a> {
    /// The part of the call that reading bytes needs.
    pub fn io(&self) -> Io<'a> {
        let Options { store, clock, tuning, .. } = &**self.options;
        Io { store, clock, tuning, watch: self.watch, is_tail: self.last.is_some() }
    }

    /// Maps `items` in order with a job of a few system calls, on threads only if there are many.
    pub fn map_small<I: Sync, T: Send>(&self, items: &[I], job: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
        const WORTH_A_THREAD: usize = 64;
        let threads = if items.len() <= WORTH_A_THREAD { 1 } else { self.options.cores() };
        let batches = parallel::batches(items, threads, WORTH_A_THREAD / 4);
        let batch = |items: &[I]| items.iter().map(&job).collect::<Result<Vec<_>>>();
        Ok(parallel::map(batches, threads, self.watch, batch)?.into_iter().flatten().collect())
    }
}
