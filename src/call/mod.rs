//! One call into the core: what was asked, and how its errors and notes are put into words.

mod describe;
mod memo;
mod options;

use std::path::Path;
use std::sync::Arc;

pub use options::{Filter, Options, Order};

use crate::base::error::{Place, Result};
use crate::base::notes::Notes;
use crate::base::parallel::{self, Cancellation};
use crate::source::{Io, pace, revalidate};

/// How many calls it takes to tell a slow disk.
const PROBES: usize = 4;

/// What was asked, and who may interrupt it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub options: &'a Arc<Options>,
    /// How many rows from the end of each run; `None` is all of them.
    pub last: Option<usize>,
    pub cancellation: &'a Cancellation<'a>,
}

impl<'a> Call<'a> {
    /// The part of the call that reading bytes needs.
    pub fn io(&self) -> Io<'a> {
        let Options { store, clock, tuning, .. } = &**self.options;
        Io { store, clock, tuning, cancellation: self.cancellation, is_tail: self.last.is_some(), is_shared: false }
    }

    /// Reports a record that cannot be read, for a format that meets it outside any scan. The options may make it an error.
    pub fn bad(&self, notes: &mut Notes, describe: impl FnOnce() -> (Place, String)) -> Result<()> {
        notes.bad_line(self.options.on_bad_lines, describe)
    }

    /// Learns the pace of the disk, ahead of choosing how many of `paths` to read at once. A fast one costs one `open`.
    pub fn probe<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> Result<()> {
        let is_open_question = self.options.threads.is_none() && !self.options.store.is_remote();
        for path in paths.take(if is_open_question { PROBES } else { 0 }) {
            self.io().expect_call()?;
            revalidate(path);
            if !pace::may_be_slow() {
                break;
            }
        }
        Ok(())
    }

    /// Maps `items` in order with a job of a few system calls, on threads only if there are many or they prove slow.
    pub fn map_small<I: Sync, T: Send>(&self, items: &[I], job: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
        let batches = self.in_batches(items, |items| items.iter().map(&job).collect::<Result<Vec<_>>>())?;
        Ok(batches.into_iter().flatten().collect())
    }

    /// As [`Self::map_small`], for a job that takes consecutive items and gives one result for them all.
    pub fn in_batches<I: Sync, T: Send>(&self, items: &[I], job: impl Fn(&[I]) -> Result<T> + Sync) -> Result<Vec<T>> {
        const WORTH_A_THREAD: usize = 64;
        let (first, rest) = items.split_at(items.len().min(PROBES));
        let mut results = vec![job(first)?];
        let (threads, least) = match rest.len() {
            _ if self.options.is_on_slow_disk() => (self.options.lanes(), 1),
            ..=WORTH_A_THREAD => (1, 1),
            _ => (self.options.cores(), WORTH_A_THREAD / 4),
        };
        results.extend(parallel::map(parallel::batches(rest, threads, least), threads, self.cancellation, job)?);
        Ok(results)
    }
}
