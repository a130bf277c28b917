//! Cutting the logs of a sweep into batches.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::{Job, Sweep};
use crate::base::error::{Error, Result};
use crate::call::Call;
use crate::discover::Found;
use crate::engine::{Parsed, Portion, Reader};
use crate::log::resume::Replaced;
use crate::log::{Access, Log};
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
    /// What resumes have replaced in the log that is being cut.
    replaced: Arc<Replaced>,
}

impl Cursor {
    pub fn new(sweep: &Sweep, call: &Call) -> Result<Self> {
        let sizes = sweep.stamps(call)?.iter().map(|stamps| stamps.iter().map(|stamp| stamp.len).sum()).collect();
        Ok(Self { sizes, run: 0, offset: 0, seam: Vec::new(), replaced: Arc::default() })
    }

    pub fn is_done(&self) -> bool {
        self.run == self.sizes.len()
    }

    /// Reads whole runs with about `budget` bytes of log, or that much of one large log.
    pub fn read(&mut self, sweep: &Sweep, budget: u64, as_text: &TextColumns, call: &Call) -> Result<Parsed> {
        let jobs = self.next(sweep, budget, call)?;
        let read = || sweep.read_jobs(&jobs, as_text, call).map(|(part, _)| part);
        let Some((run, Portion::Bytes(bytes, _))) = jobs.first() else { return read() };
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

    fn next<'a>(&mut self, sweep: &'a Sweep, budget: u64, call: &Call) -> Result<Vec<Job<'a>>> {
        let (mut jobs, mut spent) = (Vec::new(), 0);
        while let Some(run) = sweep.runs.get(self.run) {
            let rest = self.sizes[self.run] - self.offset;
            spent += rest.max(LEAST_RUN_BYTES);
            if spent > budget && !jobs.is_empty() {
                break;
            } else if rest > budget
                && self.sizes[self.run] > call.options.tuning.batch
                && let Some(log) = run.log.as_ref().and_then(|log| divisible(log, call))
            {
                if self.offset == 0 {
                    // The read of the first part says what is wrong with the file.
                    let replaced = Reader::new(log.path(), TextColumns::default(), call).replaced(&log);
                    self.replaced = call.cancellation.unless_ended(Ok(replaced.unwrap_or_default()))?.into();
                }
                self.offset += budget;
                return Ok(vec![(run, Portion::Bytes(self.offset - budget..self.offset, self.replaced.clone()))]);
            }
            jobs.push((
                run,
                if self.offset == 0 {
                    Portion::Rows
                } else {
                    Portion::Bytes(self.offset..u64::MAX, self.replaced.clone())
                },
            ));
            (self.run, self.offset) = (self.run + 1, 0);
        }
        Ok(jobs)
    }
}

/// The log, if it is one plain file of lines. Only there do parts that are read apart add up to the whole.
fn divisible(found: &Found, call: &Call) -> Option<Log> {
    let log = matches!(found.members(), [only] if !is_compressed(&only.path)).then(|| found.identify(call).ok())??;
    (matches!(log.format.access, Access::Lines(_)) && log.is_as_scanned(call.options.order)).then(|| log.into_owned())
}

/// The bytes before a cut, which any rewrite moves; none at either end of a file. `None` if the file is too short.
fn seam(path: &Path, offset: u64, call: &Call) -> Result<Option<Vec<u8>>> {
    let len = if offset == u64::MAX { 0 } else { offset.min(1024) };
    match Source::open(path, call.io())
        .and_then(|source| source.read(if len == 0 { 0 } else { offset - len }, len as usize, call.cancellation))
    {
        Err(error) if error.is_raced() => Ok(None),
        bytes => bytes.map(Some),
    }
}
