//! A run's other logs, in their order, and which log a metric is taken from.
//!
//! Finding them takes looks into files, so that is left until someone needs more than the main log.

use std::ffi::OsStr;
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::content::{self, may_be_log};
use super::conventions::{self, Convention};
use super::{Found, Run, choose, last_resort, layout, learners, parts, probe, rank, stand_in, tracked};
use crate::base::error::Result;
use crate::call::Call;
use crate::log::{File, Folder, Log, Purpose, TrackedFs, file_name, plain_name};
use crate::record::{Names, OwnedRow};
use crate::source::{Entry, EntryKind};

/// One of a run's logs besides the main one.
pub struct OtherLog {
    pub log: Found,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It may have metrics that no log before it has.
    More,
    /// It holds the main log's metrics, perhaps under other names.
    Copy,
    /// It holds readings of the machine, which count only when they are asked for by name.
    System,
    Console,
}

impl Run {
    /// Its logs after the main one: by name, by content, those of its parts, its copies, its scores, its console,
    /// and those that its tracker keeps.
    pub fn other_logs(&self, fs: &TrackedFs) -> Result<Vec<OtherLog>> {
        let options = fs.call.options;
        let Some(main) = self.log.as_ref().filter(|_| options.log.is_none() && self.archived().is_none()) else {
            return Ok(Vec::new());
        };
        let folder = &*self.own_files(fs.call)?;
        let mut logs: Vec<_> = choose::usual_logs(folder, fs).collect();
        let named: HashSet<_> = logs.iter().chain([main]).flat_map(Found::members).map(|file| &file.path).collect();
        let is_new = |file: &File| may_be_log(file) && !named.contains(&folder.path_of(file.name));
        let examined = content::examine(folder, is_new, fs)?.logs;
        match layout::composite(&examined).filter(|_| self.claim.is_none()) {
            Some(log) => logs.push(Found::Log(log)),
            None => logs.extend(examined.iter().map(|log| Found::file(log.path.clone(), options))),
        }
        if self.claim.is_none() && options.merge_subfolders && self.tracker().is_none() {
            logs.extend(in_parts(folder, main, fs)?);
            logs.extend(learners::events_of(self, fs)?);
        }

        let main_name = plain_name(main.path());
        let role = |log: &Found| {
            let is_copy = |known| matches!(known, Convention::CopyOf(name) if name == main_name);
            if conventions::of(&plain_name(log.path())).any(is_copy) { Role::Copy } else { Role::More }
        };
        let mut others: Vec<_> = logs.into_iter().map(|log| OtherLog { role: role(&log), log }).collect();
        for (home, log) in &self.copies {
            others.extend(of_copy(home, log, fs)?);
        }
        let scores = last_resort::scores_beside(main, folder, fs)?;
        others.extend(scores.into_iter().map(|log| OtherLog { log, role: Role::More }));
        let consoles = last_resort::console_histories(folder, fs)?;
        others.extend(consoles.iter().map(|log| OtherLog { log: log.found(), role: Role::Console }));

        let mut met: HashSet<_> = main.members().iter().map(|file| file.path.clone()).collect();
        others.retain(|OtherLog { log, .. }| {
            let is_new = !met.contains(log.path());
            met.extend(log.members().iter().filter(|_| is_new).map(|file| file.path.clone()));
            is_new
        });
        // These lie in the main log's own file, which the check above would take for a repeat.
        for (side, log) in main.known().map_or_else(Vec::new, |main| tracked::side_logs(&self.folder, main)) {
            let role = match side.purpose {
                Purpose::Results => Role::More,
                Purpose::System => Role::System,
                Purpose::Console => Role::Console,
            };
            others.push(OtherLog { log: Found::Log(log), role });
        }
        Ok(others)
    }

    /// The final scores that lie beside its history under a log's usual name, as rows of defaults.
    pub fn final_scores(&self, fs: &TrackedFs, names: &mut Names) -> Result<Vec<OwnedRow>> {
        const NAMES: [&str; 4] = ["results.csv", "metrics.csv", "result.json", "metrics.json"];
        let Some(main) = self.log.as_ref().filter(|log| self.claim.is_none() && !log.is_tracked()) else {
            return Ok(Vec::new());
        };
        let files =
            self.folder.files().filter(|file| NAMES.contains(&&*file.plain) && file.name != file_name(main.path()));
        let mut rows = Vec::new();
        for path in self.folder.paths(files.map(|file| file.name)).into_iter().filter(|path| !main.holds(path)) {
            let named = Found::file(path, fs.call.options);
            let document = named.as_document(fs.call).map(|format| Log::of_file(format, named.path().into()));
            rows.extend(probe::only_row(&document.map_or(named, Found::Log), fs, names)?);
        }
        Ok(rows)
    }

    /// A number that changes when one of `files` does, or when its own folder gains a file that may be another log.
    pub fn fingerprint(&self, files: &[PathBuf], call: &Call) -> u64 {
        let stamps = files.iter().map(|path| call.options.store.stamp(path).ok().map(|own| (own.len, own.modified)));
        let entries = self.claim.is_none().then_some(self.folder.entries.len());
        FixedState::default().hash_one((entries, Vec::from_iter(stamps)))
    }

    /// The listing of its folder. Where that holds several runs, only the files that are named like it.
    pub(super) fn own_files(&self, call: &Call) -> Result<Arc<Folder>> {
        self.claim.as_ref().map_or_else(|| Ok(self.folder.clone()), |claim| files_named_like(claim, &self.folder, call))
    }

    /// The log that has the most of the [named metrics](crate::call::Options::named_metrics), if that is not the main one.
    pub fn log_with_named(&self, fs: &TrackedFs) -> Result<Option<Found>> {
        let named = fs.call.options.named_metrics();
        let Some(main) = self.log.as_ref().filter(|_| !named.is_empty()) else { return Ok(None) };
        let count = |log: &Found| -> Result<usize> {
            named.iter().try_fold(0, |count, name| Ok(count + usize::from(probe::has_column(log, name, fs)?)))
        };
        // A follower asks before it has read anything, and mostly finds all in the main log.
        if fs.is_tracked() && count(main)? == named.len() {
            return Ok(None);
        }
        // Most runs have one log, which is then spared a search for a metric that it may lack.
        let others = self.other_logs(&TrackedFs::new(fs.call))?;
        if others.is_empty() {
            return Ok(None);
        }
        let (mut most, mut best) = (count(main)?, None);
        for OtherLog { log, .. } in others {
            if most < named.len()
                && let has = count(&log)?
                && has > most
            {
                (most, best) = (has, Some(log));
            }
        }
        Ok(best)
    }
}

/// The files in `folder` that share their [key](rank::run_key) with the one called `name`.
fn files_named_like(name: &OsStr, folder: &Arc<Folder>, call: &Call) -> Result<Arc<Folder>> {
    /// A listing, and its files by their keys. Each of thousands of runs may ask, so this is made once.
    type Shares = (Arc<Folder>, HashMap<String, Vec<Entry>>);
    let (memo, key) = (&call.options.memo, folder.path.join("files by run"));
    let shares = match memo.get::<Shares>(&key).filter(|known| Arc::ptr_eq(&known.0, folder)) {
        Some(known) => known,
        None => {
            let mut by_key: HashMap<_, Vec<_>> = HashMap::default();
            for entry in folder.entries.iter().filter(|entry| entry.kind == EntryKind::File) {
                by_key.entry(rank::run_key(entry.name().as_ref())).or_default().push(entry.clone());
            }
            let shares = Arc::new((folder.clone(), by_key));
            memo.set(key, shares.clone(), call.cancellation)?;
            shares
        }
    };
    let mut own = Folder::empty(&folder.path);
    own.entries = shares.1.get(&rank::run_key(name.as_ref())).cloned().unwrap_or_default();
    Ok(own.into())
}

/// What the `log` in `folder` adds to the run that has taken it in. Final scores bring those of their other splits along.
fn of_copy(folder: &Arc<Folder>, log: &Found, fs: &TrackedFs) -> Result<Vec<OtherLog>> {
    let (mut logs, is_scores) = (vec![log.clone()], log.may_be_scores() && stand_in::is_scores(log, fs)?);
    if is_scores {
        let alike = files_named_like(file_name(log.path()), folder, fs.call)?;
        logs.extend(last_resort::scores_beside(log, &alike, fs)?);
    }
    let role = if is_scores || log.is_evaluations() { Role::More } else { Role::Copy };
    Ok(logs.into_iter().map(|log| OtherLog { log, role }).collect())
}

/// The logs in the parts of `folder`: one of all the parts of each format, and then each log with a usual name.
pub(super) fn in_parts(folder: &Folder, main: &Found, fs: &TrackedFs) -> Result<Vec<Found>> {
    let mut parts = parts::find(folder, Some(main), fs)?;
    let listings = parts.iter().filter_map(|part| probe::unless_unreadable(fs.list(&part.folder)).transpose());
    let listings = listings.collect::<Result<Vec<_>>>()?;
    let mut logs = Vec::new();
    while let Some(format) = parts.first().map(|part| part.log.format) {
        let count = if parts[0].log.has_workers() { 1 } else { usize::MAX };
        let alike: Vec<_> = parts.extract_if(.., |part| part.log.format == format).take(count).collect();
        logs.extend(parts::merge(None, &alike, fs)?);
    }
    logs.extend(listings.iter().flat_map(|part| choose::usual_logs(part, fs)));
    Ok(logs)
}
