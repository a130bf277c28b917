//! Cutting the logs of a sweep into batches.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use super::{Job, Sweep};
use crate::base::error::{Error, Result};
use crate::call::Call;
use crate::discover::Found;
use crate::engine::{Part, WHOLE};
use crate::log::{Access, Join};
use crate::source::{Source, is_compressed};
use crate::table::TextColumns;

/// What a run is taken to cost, however short its log.
pub const LEAST_RUN_BYTES: u64 = 4096;

/// How far a scan has got: a run, and an offset in its log.
pub struct Cursor {
    sizes: Vec<u64>,
    run: usize,
    offset: u64,
    /// The [`seam`] at `offset`.
    seam: Vec<u8>,
}

impl Cursor {
    pub fn new(sweep: &Sweep, call: &Call) -> Result<Self> {
        let sizes = sweep.stamps(call)?.iter().map(|stamps| stamps.iter().map(|stamp| stamp.len).sum()).collect();
        Ok(Self { sizes, run: 0, offset: 0, seam: Vec::new() })
    }

    pub fn is_done(&self) -> bool {
        self.run == self.sizes.len()
    }

    /// Reads whole runs with about `budget` bytes of log, or that much of one large log.
    pub fn read(&mut self, sweep: &Sweep, budget: u64, as_text: &TextColumns, call: &Call) -> Result<Part> {
        let jobs = self.next(sweep, budget, call);
        let read = || sweep.read_jobs(&jobs, as_text, call).map(|(part, _)| part);
        let Some((run, bytes)) = jobs.first().filter(|(_, bytes)| *bytes != WHOLE) else { return read() };
        let path = run.log.as_ref().map_or(&run.folder.path, |log| &log.members()[0].path);
        // Rows that are handed over cannot be taken back, so a rewrite ends the scan, unless it is just a new copy.
        for pause in [0, 100, 400, 1500] {
            call.io().sleep(Duration::from_millis(pause))?;
            let Some(end) = seam(path, bytes.end, call)? else { continue };
            let part = read()?;
            if seam(path, bytes.start, call)?.as_ref() == Some(&self.seam)
                && seam(path, bytes.end, call)?.as_ref() == Some(&end)
            {
                self.seam = end;
                return Ok(part);
            }
        }
        Err(Error::log(path, "the file was rewritten in the middle of a scan; scan it again"))
    }

    fn next<'a>(&mut self, sweep: &'a Sweep, budget: u64, call: &Call) -> Vec<Job<'a>> {
        let (mut jobs, mut spent) = (Vec::new(), 0);
        while let Some(run) = sweep.runs.get(self.run) {
            let rest = self.sizes[self.run] - self.offset;
            spent += rest.max(LEAST_RUN_BYTES);
            if spent > budget && !jobs.is_empty() {
                break;
            } else if rest > budget
                && self.sizes[self.run] > call.options.tuning.batch
                && run.log.as_ref().is_some_and(|log| can_be_cut(log, call))
            {
                self.offset += budget;
                return vec![(run, self.offset - budget..self.offset)];
            }
            jobs.push((run, Range { start: self.offset, ..WHOLE }));
            (self.run, self.offset) = (self.run + 1, 0);
        }
        jobs
    }
}

/// Only in one plain file of lines do parts that are read apart add up to the whole.
fn can_be_cut(found: &Found, call: &Call) -> bool {
    matches!(found.members(), [only] if !is_compressed(&only.path))
        && found
            .identify(call)
            .is_ok_and(|log| matches!((log.format.access, log.join), (Access::Lines(_), Join::Alone | Join::ByTime(_))))
}

/// The bytes before a cut, which any rewrite moves; none at either end of a file. `None` if the file is too short.
fn seam(path: &Path, offset: u64, call: &Call) -> Result<Option<Vec<u8>>> {
    let len = if offset == WHOLE.end { 0 } else { offset.min(1024) };
    match Source::open(path, call.io())
        .and_then(|source| source.read(if len == 0 { 0 } else { offset - len }, len as usize, call.watch))
    {
        Err(error) if error.is_raced() => Ok(None),
        bytes => bytes.map(Some),
    }
}
