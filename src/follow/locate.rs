//! Which log a followed path means, as files come and go.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::append::Append;
use super::feed::{Feed, Start};
use super::file::Opener;
use super::joined::Joined;
use super::reload::Reload;
use super::seen::{Dependencies, Seen};
use super::stored::{self, Stored};
use crate::base::error::{ErrorKind, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::{Call, Order};
use crate::discover::{self, Found, Missing, archives};
use crate::log::{Folder, Layout, Log, Member};

/// So many bytes at the start of a file settle what it is.
const SETTLED_BYTES: u64 = 4096;

/// Chooses the log again only when something that the last choice rested on has changed.
pub struct Locator {
    pub path: PathBuf,
    /// The log that is being followed.
    pub log: Option<Log>,
    /// The last look that found that same log: at the path itself, and at whatever else the choice needed.
    seen: Option<Seen>,
    others: Dependencies,
    /// Whether the caller has been told that the folder no longer means one log.
    is_in_doubt: bool,
    /// Whether the path has turned out to lead to an archive or into one, whose files are then `others`.
    is_archived: bool,
}

impl Locator {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            log: None,
            seen: None,
            others: Dependencies::default(),
            is_in_doubt: false,
            is_archived: false,
        }
    }

    /// The log that the path means now, if there is one, its format is certain, and it is not [`Self::log`].
    pub fn other_log(&mut self, call: &Call, notes: &mut Notes) -> Result<Option<Log>> {
        if self.is_archived {
            return if self.log.is_some() && self.others.stands(call.options) {
                Ok(None)
            } else {
                self.in_archive(call)
            };
        }
        if self.log.as_ref().is_some_and(|log| log.path().as_os_str() == self.path.as_os_str()) {
            return Ok(None);
        }
        let seen = Seen::check(&self.path, self.seen, call.options);
        let may_be_archived = match seen.as_ref().map(|seen| seen.map(|seen| seen.stamp)) {
            Err(error) => error.is_io(io::ErrorKind::NotADirectory),
            // A bucket, like Windows, does not tell a path through a file from one that leads nowhere.
            Ok(Some(None)) if call.options.store.is_remote() || cfg!(windows) => self.log.is_none(),
            Ok(None | Some(None)) if self.log.is_none() => archives::may_be_spooled(&self.path, call.options),
            Ok(stamp) => stamp.flatten().is_some_and(|stamp| !stamp.is_folder) && archives::is_likely(&self.path, call),
        };
        if may_be_archived && let (log, true) = (self.in_archive(call)?, self.is_archived) {
            return Ok(log);
        }
        let seen = match seen? {
            None if self.others.stands(call.options) => return Ok(None),
            seen => seen.or(self.seen),
        };
        let Some(stamp) = seen.and_then(|seen| seen.stamp) else { return Ok(None) };
        call.cancellation.spend(0)?;
        let (found, others) = self.others.record(call, |fs| match stamp.is_folder {
            true => {
                let run = discover::sole_run(Folder::list(&self.path, &call.options.store)?, fs)?;
                Ok(run.log_with_named(fs)?.or(run.log))
            }
            false => Ok(Some(Found::file(self.path.clone(), call.options))),
        });
        let found = match found {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => return Ok(None),
            // A second log that turns up beside the one being followed must not end a job.
            Err(error) if self.log.is_some() && matches!(error.kind(), ErrorKind::Log(..)) => {
                if !std::mem::replace(&mut self.is_in_doubt, true) {
                    let (place, cause) = error.place_and_cause();
                    notes.add(Topic::Rewritten, || (place, format!("{cause}; the follower keeps to the log it had")));
                }
                None
            }
            found => found.inspect(|_| self.is_in_doubt = false)?,
        };
        // A file that is being followed keeps the format that it was found to have.
        let is_followed = |found: &Found| match (found, &self.log) {
            (Found::Log(own), Some(log)) => own == log,
            (_, log) => log.as_ref().is_some_and(|log| log.members == found.members()),
        };
        // A file that is being saved anew may not look like a log just now. Its feed waits for it.
        let is_part = |found: &Found| {
            let Some(log) = self.log.as_ref().filter(|log| !log.components().is_empty()) else { return false };
            let is_in = |members: &[Member], file: &Member| members.iter().any(|own| own.path == file.path);
            let mut missing = log.members.iter().filter(|file| !is_in(found.members(), file)).peekable();
            found.members().iter().all(|file| is_in(&log.members, file))
                && missing.peek().is_some()
                && missing.all(|file| call.options.store.stamp(&file.path).is_ok())
        };
        let other = found.filter(|found| !is_followed(found) && !is_part(found));
        (self.seen, self.others) = (seen.filter(|_| other.is_none()), others);
        // Once a file of the log has shown what it is, its further rows cannot change the choice.
        if let Some(log) = &self.log {
            let files: HashSet<_> = log.members.iter().map(|member| &*member.path).collect();
            self.others.forget_long(SETTLED_BYTES, |path| files.contains(path));
        }
        other.map_or(Ok(None), |found| Ok(found.identify_for_good(call)?.map(Cow::into_owned)))
    }

    /// The run in an archive, if it is there and has changed. Any change makes it another log, which its feed adopts.
    fn in_archive(&mut self, call: &Call) -> Result<Option<Log>> {
        let (inside, files) = self.others.record(call, |fs| archives::inside(&self.path, Missing::MayAppear, fs));
        let Some(inside) = inside? else {
            self.is_archived = false;
            return Ok(None);
        };
        let log = inside.sole()?.filter(|&log| self.log.as_ref() != Some(log)).cloned();
        (self.others, self.is_archived) = (files, true);
        Ok(log)
    }
}

/// Makes a feed for those files of `log` that `start` knows where to start, if there are any.
///
/// Where the files of a log have to be read together, the others are entered at their beginning.
pub fn open(log: &Log, order: Order, start: &dyn Fn(&Path) -> Option<Start>) -> Option<Box<dyn Feed>> {
    let members: Vec<_> = log.members.iter().filter_map(|member| Some((member, start(&member.path)?))).collect();
    let (_, first) = members.first()?;
    let start_anyway = |path: &Path| start(path).or(Some(Start::Beginning));
    // Fingerprints can only be gone on from by more of them.
    let has_prints = members.iter().any(|(_, start)| start.bookmark().is_some_and(|own| own.is_of_whole(log)));
    Some(match (&log.layout, Opener::of(log.format.access)) {
        (Layout::Composite(composite), _) if !has_prints && !composite.is_by_position() => {
            let feeds = composite.components.iter().filter_map(|own| open(&own.log, order, &start_anyway));
            Box::new(Joined::new(log, composite.clone(), feeds.collect()))
        }
        (Layout::Archived(_), _) if !has_prints && stored::mark_of(log).is_some() => {
            Box::new(Stored::new(log, first.clone()))
        }
        (_, Some(opener)) if !has_prints && log.is_as_scanned(order) => Box::new(Append::new(log, opener, members)),
        _ => Box::new(Reload::new(log, log.members.iter().filter_map(|member| start_anyway(&member.path)).collect())),
    })
}
