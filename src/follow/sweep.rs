//! Following a sweep: a table for each run, read again only when one of its files has changed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::choices::Choices;
use super::filter_cache::FilterCache;
use super::network::Reopening;
use super::seen::{Dependencies, Seen};
use crate::base::error::Result;
use crate::base::notes::{Notes, Topic};
use crate::base::parallel::Cancellation;
use crate::base::parallel::{self, lock};
use crate::call::{Call, Options};
use crate::discover::{Found, Missing, Recall, Run, find_runs_again, has_job_output};
use crate::engine::{Parsed, Portion, Reader};
use crate::log::Folder;
use crate::record::Names;
use crate::run::Reading;
use crate::sweep::{Sweep, read_run, worth_a_search};
use crate::table::{Outlines, Packed, Schema, TextColumns, add_text_columns};

/// The last rows of every run under a root, kept up to date.
pub struct SweepFollower {
    root: PathBuf,
    last: Option<usize>,
    portion: Portion,
    options: Arc<Options>,
    folders: HashMap<OsString, (Seen, Arc<Folder>)>,
    choices: Choices,
    reopening: Reopening,
    runs: Vec<Arc<Followed>>,
    as_text: TextColumns,
    filter_cache: FilterCache,
    outlines: Outlines,
    /// Built on demand, and kept until a run changes.
    reading: Option<Reading>,
    updates: usize,
}

struct Followed {
    run: Run,
    /// Every file that the last read of the run looked at.
    files: Dependencies,
    /// `None` until the run has been read as these files now are.
    part: Option<Arc<Part>>,
    /// Whether its last row has proved not to have all of its latest values.
    searches: bool,
}

/// What was read of one run.
struct Part {
    tables: Box<[Packed]>,
    /// It has no tables.
    rest: Parsed,
    /// The number of the update that read it.
    version: usize,
}

impl SweepFollower {
    /// Reads nothing until the first update.
    pub fn new(root: &Path, last: Option<usize>, portion: Portion, options: &Options) -> Self {
        let options = Arc::new(Options { memory_map: Some(false), ..options.clone() });
        let (folders, choices, reopening, runs, as_text, filter_cache, outlines) = Default::default();
        Self {
            root: root.into(),
            last,
            portion,
            options,
            folders,
            choices,
            reopening,
            runs,
            as_text,
            filter_cache,
            outlines,
            reading: None,
            updates: 0,
        }
    }

    /// Makes a follower that stands where this one does. It shares the rows, and leaves out all that is only a cache.
    pub fn twin(&self) -> Self {
        Self {
            runs: self.runs.clone(),
            as_text: self.as_text.clone(),
            filter_cache: self.filter_cache.clone(),
            updates: self.updates,
            ..Self::new(&self.root, self.last, self.portion.clone(), &self.options)
        }
    }

    /// Returns how many runs changed, appeared or vanished, and the notes on those. After an error nothing has.
    pub fn update(&mut self, cancellation: &Cancellation) -> Result<(usize, Notes)> {
        self.updates += 1;
        self.options.store.refresh();
        let options = &self.options.clone();
        let call = &Call { options, last: self.last, cancellation };
        let files = self.runs.iter().flat_map(|followed| followed.files.paths());
        self.reopening.catch_up(&self.root, call, || self.folders.keys().map(Path::new).chain(files).collect())?;
        let (mut runs, mut notes) = self.walk(call)?;
        let doubts = self.filter_cache.apply(&mut runs, &self.root, call)?;
        let known: HashMap<&str, &Arc<Followed>> = self.runs.iter().map(|old| (&*old.run.name, old)).collect();
        let mut runs = call.map_small(&runs, |run| Ok(self.recheck(run, known.get(&*run.name).copied(), call)))?;
        let mut as_text = self.as_text.clone();
        self.read(&mut runs, |followed| followed.part.is_none(), &as_text, call)?;
        self.search(&mut runs, &as_text, call)?;

        let mut changed = known.len();
        for followed in &runs {
            let old = known.get(&*followed.run.name);
            changed -= usize::from(old.is_some());
            if !old.is_some_and(|old| Arc::ptr_eq(old, followed) || old.is_like(followed)) {
                changed += 1;
                followed.part.iter().for_each(|part| notes.append(part.rest.notes.clone()));
            }
        }
        cancellation.check()?;
        if changed > 0 {
            self.settle(&mut runs, &mut as_text, call)?;
            self.reading = None;
        }
        (self.runs, self.as_text) = (runs, as_text);
        let mut notes = if changed > 0 { notes } else { Notes::default() };
        notes.append(doubts);
        Ok((changed, notes))
    }

    /// What a fresh read would have given at the last update.
    pub fn frame(&mut self, cancellation: &Cancellation) -> Result<Reading> {
        if let Some(reading) = &self.reading {
            return Ok(reading.clone());
        }
        let parts = self.runs.iter().filter_map(|followed| Some(followed.part.as_ref()?.rest.clone()));
        let packed = self.runs.iter().flat_map(|followed| followed.tables());
        let mut names = Names::new(&self.options, true);
        names.run();
        let tables = Packed::unpack_all(packed, &mut names)?;
        let schema = Schema::of(&tables);
        let part = Parsed { tables, notes: Notes::default(), ..parts.fold(Parsed::default(), Parsed::followed_by) };
        let call = &Call { options: &self.options, last: self.last, cancellation };
        Ok(self.reading.insert(Reading::new(part, &schema, true, &self.root, call)?).clone())
    }

    /// The runs as of the last update, and for each a number that changes whenever the run does.
    pub fn sweep(&self) -> (Sweep, Vec<usize>) {
        // A run that has not changed keeps an older listing, which may lack a log that has appeared since.
        let relisted = |run: &Run| {
            let folder = self.folders.get(run.folder.path.as_os_str()).map_or(&run.folder, |(_, folder)| folder);
            Run { folder: folder.clone(), ..run.clone() }
        };
        let runs = self.runs.iter().map(|followed| relisted(&followed.run)).collect();
        let folders = self.folders.values().map(|(_, folder)| folder);
        let with_output = folders.filter(|folder| has_job_output(folder)).cloned().collect();
        let versions = self.runs.iter().map(|followed| followed.part.as_ref().map_or(0, |part| part.version));
        (Sweep { root: self.root.clone(), runs, notes: Notes::default(), with_output }, versions.collect())
    }

    /// Lists only the folders that have changed.
    fn walk(&mut self, call: &Call) -> Result<(Vec<Run>, Notes)> {
        let (store, listed) = (&call.options.store, Mutex::new(Vec::new()));
        let visited = AtomicUsize::new(0);
        let recall: Recall = &|folder, stage, choose| self.choices.recall(folder, stage, choose, call);
        let sweep = find_runs_again(&self.root, Missing::MayAppear, call, recall, |path| {
            visited.fetch_add(1, Relaxed);
            let known = self.folders.get(path.as_os_str());
            match (Seen::check(path, known.map(|&(seen, _)| seen), call.options)?, known) {
                (None, Some((_, folder))) => Ok(folder.clone()),
                (seen, _) => {
                    let folder = Arc::new(Folder::list(path, store)?);
                    lock(&listed).extend(seen.map(|seen| (path.into(), (seen, folder.clone()))));
                    Ok(folder)
                }
            }
        });
        self.choices.end_walk();
        let sweep = call.cancellation.unless_ended(sweep);
        self.folders.extend(lock(&listed).drain(..));
        // Forget it all when deleted folders have come to outnumber the others.
        if self.folders.len() > 2 * visited.into_inner() {
            self.folders.clear();
        }
        sweep
    }

    /// `old`, if the run is surely as it was. Otherwise one that is yet to be read.
    fn recheck(&self, run: &Run, old: Option<&Arc<Followed>>, call: &Call) -> Arc<Followed> {
        match old {
            Some(old) if old.run.is_same(run) && !old.has_failed() && old.files.stands(call.options) => {
                // An older listing is let go of, since it may hold a whole copy of its database.
                match run.archived().zip(old.run.archived()) {
                    Some((new, known)) if !Arc::ptr_eq(new, known) => Arc::new(Followed {
                        run: run.clone(),
                        files: old.files.clone(),
                        part: old.part.clone(),
                        searches: old.searches,
                    }),
                    _ => old.clone(),
                }
            }
            _ => Arc::new(Followed {
                run: run.clone(),
                files: old.map(|old| old.files.clone()).unwrap_or_default(),
                part: None,
                searches: old.is_some_and(|old| old.searches),
            }),
        }
    }

    /// Reads again the runs that lack a metric which another has, and this time searches them for it.
    fn search(&self, runs: &mut [Arc<Followed>], as_text: &TextColumns, call: &Call) -> Result<()> {
        let is_unchanged =
            runs.len() == self.runs.len() && runs.iter().zip(&self.runs).all(|(new, old)| Arc::ptr_eq(new, old));
        if is_unchanged || self.portion == Portion::Rows {
            return Ok(());
        }
        let parts = runs.iter().flat_map(|followed| &followed.part);
        let are_shallow: Vec<_> = parts.flat_map(|part| &part.rest.are_shallow).copied().collect();
        let tables = runs.iter().flat_map(|followed| followed.tables()).map(Packed::unpack);
        for run in worth_a_search(tables, &are_shallow, call.options) {
            let Followed { run: own, files, .. } = &*runs[run];
            runs[run] = Arc::new(Followed { run: own.clone(), files: files.clone(), part: None, searches: true });
        }
        self.read(runs, |followed| followed.part.is_none(), as_text, call)
    }

    fn read(
        &self,
        runs: &mut [Arc<Followed>],
        due: impl Fn(&Followed) -> bool,
        as_text: &TextColumns,
        call: &Call,
    ) -> Result<()> {
        let due: Vec<_> = runs.iter_mut().filter(|followed| due(followed)).collect();
        call.probe(
            due.iter().flat_map(|followed| followed.run.log.iter().flat_map(Found::members)).map(|file| &*file.path),
        )?;
        let threads = if due.len() < 2 { 1 } else { call.options.lanes() };
        let config = call.options.config_prefix();
        parallel::map(due, threads, call.cancellation, |followed| {
            let mut reader = Reader::new(&self.root, as_text.clone(), call).in_sweep(1);
            let portion = if followed.searches { &Portion::Latest { searches: true } } else { &self.portion };
            let (read, files) =
                followed.files.record(call, |fs| read_run(&followed.run, &self.root, portion, fs, &mut reader));
            read?;
            let mut rest = reader.finish()?;
            let pack = |table| self.outlines.pack(table, |name| !name.starts_with(&config));
            let tables = std::mem::take(&mut rest.tables).into_iter().map(pack).collect();
            *followed = Arc::new(Followed {
                run: followed.run.clone(),
                files,
                part: Some(Arc::new(Part { tables, rest, version: self.updates })),
                searches: followed.searches,
            });
            Ok(())
        })?;
        Ok(())
    }

    /// Reads runs again until exactly those columns hold text that a fresh read would give as text.
    fn settle(&self, runs: &mut [Arc<Followed>], as_text: &mut TextColumns, call: &Call) -> Result<()> {
        let schema_of = |runs: &[Arc<Followed>]| {
            Schema::of(runs.iter().flat_map(|followed| followed.tables()).map(Packed::outline))
        };
        let mut schema = schema_of(runs);
        if schema.has_needless_text() {
            *as_text = TextColumns::default();
            self.read(runs, |_| true, as_text, call)?;
            schema = schema_of(runs);
        }
        while schema.has_outdated_tables() {
            add_text_columns(as_text, schema.text_columns());
            self.read(runs, |followed| followed.tables().any(|table| schema.outdates(table.outline())), as_text, call)?;
            schema = schema_of(runs);
        }
        Ok(())
    }
}

impl Followed {
    fn tables(&self) -> impl Iterator<Item = &Packed> {
        self.part.iter().flat_map(|part| &part.tables)
    }

    /// A failure can pass without any file changing.
    fn has_failed(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.rest.notes.has(Topic::Unreadable))
    }

    /// Whether the same rows were read from files of the same sizes.
    fn is_like(&self, other: &Self) -> bool {
        if self.part.as_ref().zip(other.part.as_ref()).is_some_and(|(own, other)| Arc::ptr_eq(own, other)) {
            return true;
        }
        self.files.sizes().eq(other.files.sizes())
            && self.run.archived().map(|run| (&run.state, run.written))
                == other.run.archived().map(|run| (&run.state, run.written))
            && self.tables().count() == other.tables().count()
            && self.tables().zip(other.tables()).all(|(own, other)| own.unpack().has_same_values(&other.unpack()))
    }
}
