//! Many runs: finding them under a root, and reading them into one frame.

mod cursor;
mod scan;
mod walk;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use scan::{Scan, Survey};
pub use walk::{is_entered, walk};

use crate::base::error::{Error, Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::parallel;
use crate::call::Call;
use crate::record::OwnedRow;
use crate::run::{Folder, Log, Part, Reader, Reading, WHOLE, parameters, settle};
use crate::source::Stamp;
use crate::table::{Schema, TextColumns};

#[derive(Clone, Debug)]
pub struct Run {
    /// The path from the root with `/`, or `.`.
    pub name: String,
    pub folder: Arc<Folder>,
    /// `None` if the folder has only parameters so far.
    pub log: Option<Log>,
}

pub struct Sweep {
    pub root: PathBuf,
    /// In natural order.
    pub runs: Vec<Run>,
    /// About the folders that could not be looked into.
    pub notes: Notes,
}

/// A run, or the rows in some bytes of its log.
type Job<'a> = (&'a Run, Range<u64>);

impl Sweep {
    pub fn empty(root: &Path) -> Self {
        Self { root: root.into(), runs: Vec::new(), notes: Notes::default() }
    }

    /// Fails if there is no run.
    pub fn find(root: &Path, call: &Call) -> Result<Self> {
        let mut sweep = walk(root, call, |path| Folder::list(path, &call.options.store).map(Arc::new))?;
        if sweep.runs.is_empty() {
            let cause = match &call.options.log {
                Some(pattern) => {
                    format!("no folder here holds a params.json, or a file that matches log={:?}", pattern.text())
                }
                None => "no folder here holds a params.json, or a log with a usual name; log= can give another".into(),
            };
            return Err(sweep.notes.take_as_error(Topic::Unreadable).unwrap_or_else(|| Error::log(root, cause)));
        }
        if let Some(pattern) = &call.options.log
            && sweep.runs.iter().all(|run| run.log.is_none())
        {
            let cause = format!("no run has a log that matches log={:?}", pattern.text());
            sweep.notes.add(Topic::NoLog, || (Place::file(root), cause));
        }
        Ok(sweep)
    }

    /// The runs of these names, without a walk.
    pub fn of(root: &Path, names: &[String], call: &Call) -> Result<Self> {
        let mut sweep = Self::empty(root);
        let found = parallel::map(names.iter().collect(), call.options.lanes(), call.watch, |name| {
            let folder = Folder::list(&sweep.path_of(name), &call.options.store);
            Ok(folder.and_then(|folder| {
                Ok(Run { name: name.clone(), log: folder.log(call.options)?, folder: folder.into() })
            }))
        })?;
        for run in found {
            match run {
                Ok(run) => sweep.runs.push(run),
                Err(error) => sweep.notes.unreadable(call.options.on_bad_lines, error)?,
            }
        }
        Ok(sweep)
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        let mut path = self.root.clone();
        path.extend(name.split('/').filter(|&part| part != "."));
        path
    }

    pub fn read(self, call: &Call) -> Result<Reading> {
        call.watch.expect_runs(self.runs.len());
        let jobs: Vec<_> = self.runs.iter().map(|run| (run, WHOLE)).collect();
        let (part, schema) = self.read_jobs(&jobs, &TextColumns::default(), call)?;
        Reading::new(Part { notes: self.notes, ..Part::default() }.followed_by(part), &schema, true, &self.root, call)
    }

    /// For each run, the stamps of those files of its log that are still there.
    pub fn stamps(&self, call: &Call) -> Result<Vec<Vec<Stamp>>> {
        let stamps = |run: &Run| {
            run.log.iter().flat_map(Log::files).filter_map(|path| call.options.store.stamp(path).ok()).collect()
        };
        call.map_small(&self.runs, |run| Ok(stamps(run)))
    }

    fn read_jobs(&self, jobs: &[Job], as_text: &TextColumns, call: &Call) -> Result<(Part, Schema)> {
        /// How many tails are worth a thread.
        const TAILS: usize = 32;
        let is_scanned = |(run, _): &Job| matches!(run.log, Some(Log::Events(_)));
        let is_light = call.last.is_some() && !call.options.store.is_remote() && !jobs.iter().any(is_scanned);
        let (lanes, cores) = (call.options.lanes(), call.options.cores());
        let batches = parallel::batches(jobs, lanes, if is_light { TAILS } else { 1 });
        let threads_each = (cores / batches.len().max(1)).max(1);
        settle(&batches, lanes, call.watch, as_text, |batch, as_text| {
            self.read_batch(batch, &as_text, threads_each, call)
        })
    }

    fn read_batch(&self, jobs: &[Job], as_text: &TextColumns, threads: usize, call: &Call) -> Result<Part> {
        let mut reader = Reader::new(&self.root, as_text.clone(), call).in_sweep(threads);
        for (run, bytes) in jobs {
            run.read(&mut reader, &self.root, bytes.clone())?;
            call.watch.run_done();
            if reader.has_dropped_rows && jobs.len() > 1 {
                // They may have widened the columns of other runs, which a table for each run rules out.
                let add = |part: Part, job| Ok(part.followed_by(self.read_batch(job, as_text, threads, call)?));
                return jobs.chunks(1).try_fold(Part::default(), add);
            }
        }
        reader.finish()
    }
}

impl Run {
    /// Adds the run's rows, with its name and its parameters. What cannot be read is noted.
    pub fn read(&self, reader: &mut Reader, root: &Path, bytes: Range<u64>) -> Result<()> {
        let (call, policy) = (reader.call, reader.call.options.on_bad_lines);
        let before_run = reader.table.mark();
        let label = OwnedRow::label(reader.decoder.names.run(), &self.name);
        reader.add_defaults(label)?;

        // Event files hold the parameters too, and are read only once.
        let events = if let Some(Log::Events(files)) = &self.log { Some(reader.load_events(files)) } else { None };
        if call.options.needs_parameters() {
            let loaded = events.as_ref().and_then(|events| events.as_ref().ok());
            match parameters::read(&self.folder, root, loaded, &mut reader.decoder, call, &mut reader.done.notes) {
                Ok(rows) => rows.into_iter().try_for_each(|row| reader.add_defaults(row))?,
                Err(error) => reader.done.notes.unreadable(policy, error)?,
            }
        }

        let before_log = reader.table.mark();
        let rows = match (events, &self.log) {
            (Some(events), _) => events.and_then(|events| reader.events(&events)),
            (None, Some(log)) => reader.log(log, bytes.clone()),
            (None, None) => Ok(0),
        };
        let rows = rows.or_else(|error| {
            reader.has_dropped_rows |= reader.table.rows() > before_log.rows;
            reader.table.rewind(before_log);
            // One run that is too large costs only itself. Runs that are too large together end the call.
            if error.is_too_large() && self.fits_alone(root, bytes, call) {
                return Err(Error::log(root, error.place_and_cause().1));
            }
            reader.done.notes.unreadable(policy, error).map(|()| 0)
        })?;
        match (rows, call.last) {
            (0, Some(1)) => reader.table.push_empty_row(),
            (0, _) => reader.table.rewind(before_run),
            _ => {}
        }
        reader.end_defaults()
    }

    fn fits_alone(&self, root: &Path, bytes: Range<u64>, call: &Call) -> bool {
        let mut reader = Reader::new(root, TextColumns::default(), call).in_sweep(1);
        self.log.iter().all(|log| reader.log(log, bytes.clone()).is_ok())
    }
}
