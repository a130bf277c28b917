//! A run's other logs, in their order, and which log a metric is taken from.
//!
//! Finding them takes looks into files, so that is left until someone needs more than the main log.

use super::content::{self, may_be_log};
use super::conventions::{self, Convention};
use super::{Found, Run, choose, last_resort, layout, parts, probe, rank, tracked};
use crate::base::error::Result;
use crate::log::{File, Purpose, TrackedFs, plain_name};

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
        let (options, folder) = (fs.call.options, &*self.folder);
        let Some(main) = self.log.as_ref().filter(|_| options.log.is_none() && self.archived().is_none()) else {
            return Ok(Vec::new());
        };
        let main_name = plain_name(&main.members()[0].path);
        let role = |log: &Found| {
            let mut known = conventions::of(&plain_name(&log.members()[0].path)).collect::<Vec<_>>().into_iter();
            if known.any(|known| matches!(known, Convention::CopyOf(name) if name == main_name)) {
                Role::Copy
            } else {
                Role::More
            }
        };
        let mut logs: Vec<_> = choose::usual(folder, fs).flatten().flatten().map(|(_, found)| found).collect();
        let is_new = |file: &File| !logs.iter().chain([main]).any(|log| log.holds(&folder.path_of(file.name)));
        let examined = content::examine(folder, |file| may_be_log(file) && is_new(file), fs)?.logs;
        match layout::composite(&examined).filter(|_| self.claim.is_none()) {
            Some(log) => logs.push(Found::Log(log)),
            None => logs.extend(examined.iter().map(|log| Found::file(log.path.clone(), options))),
        }
        if self.claim.is_none() && options.merge_subfolders && self.tracker().is_none() {
            let mut parts = parts::find(folder, Some(main), fs)?;
            let below = parts.iter().filter_map(|part| probe::unless_unreadable(fs.list(&part.folder)).transpose());
            let below = below.collect::<Result<Vec<_>>>()?;
            while let Some(format) = parts.first().map(|part| part.log.format) {
                let count = if parts[0].log.has_workers() { 1 } else { usize::MAX };
                let alike: Vec<_> = parts.extract_if(.., |part| part.log.format == format).take(count).collect();
                logs.extend(parts::merge(None, &alike, fs)?);
            }
            logs.extend(
                below.iter().flat_map(|part| choose::usual(part, fs)).flatten().flatten().map(|(_, found)| found),
            );
        }
        let mut others: Vec<_> = logs.into_iter().map(|log| OtherLog { role: role(&log), log }).collect();
        others.extend(self.copies.iter().map(|log| OtherLog { log: log.clone(), role: Role::Copy }));
        others.extend(last_resort::scores(folder, fs)?.into_iter().map(|log| OtherLog { log, role: Role::More }));
        let consoles = last_resort::console_histories(folder, fs)?;
        others.extend(consoles.iter().map(|log| OtherLog { log: log.found(), role: Role::Console }));

        // In a folder of several runs, a file belongs to the one whose name it shares.
        let key = self.claim.as_ref().map(|name| rank::run_key(name.as_ref()));
        let is_its = |log: &Found| key.as_ref().is_none_or(|key| *key == rank::run_key(&log.members()[0].path));
        let mut distinct: Vec<OtherLog> = Vec::new();
        for other in others.into_iter().filter(|other| is_its(&other.log)) {
            let first = &other.log.members()[0].path;
            if !main.holds(first) && !distinct.iter().any(|known| known.log.holds(first)) {
                distinct.push(other);
            }
        }
        for (side, log) in main.known().map_or_else(Vec::new, |main| tracked::side_logs(folder, main)) {
            let role = match side.purpose {
                Purpose::Results => Role::More,
                Purpose::System => Role::System,
                Purpose::Console => Role::Console,
            };
            distinct.push(OtherLog { log: Found::Log(log), role });
        }
        Ok(distinct)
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
