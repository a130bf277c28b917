//! Remembering what the files in each folder were taken for, so that an idle sweep looks into none of them again.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::seen::Dependencies;
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::call::{Call, Options};
use crate::discover::{Choice, Choose, Found, Stage, has_a_row};
use crate::log::{Folder, Member};
use crate::source::FINISHED_AFTER;

/// A file that has not looked like a log for so long is not just being saved.
const LONGEST_SAVE: Duration = Duration::from_secs(60);

/// The choices of the last walk, and those of the one that is under way.
#[derive(Default)]
pub struct Choices {
    last: HashMap<(PathBuf, Stage), Arc<Made>>,
    next: Mutex<HashMap<(PathBuf, Stage), Arc<Made>>>,
}

struct Made {
    folder: Arc<Folder>,
    files: Dependencies,
    choice: Choice,
    /// Since when it has stood in for a newer choice, in which a file [is being saved](is_being_saved).
    kept_since: Option<Instant>,
}

impl Made {
    fn stands(&self, folder: &Arc<Folder>, call: &Call) -> bool {
        self.kept_since.is_none() && Arc::ptr_eq(&self.folder, folder) && self.files.stands(call.options)
    }
}

impl Choices {
    /// Calls `choose`, unless the listing and all that it looked at the last time are as they were.
    pub fn recall(&self, folder: &Arc<Folder>, stage: Stage, choose: Choose, call: &Call) -> Result<Choice> {
        let key = (folder.path.clone(), stage);
        let made = match self.last.get(&key) {
            Some(made) if made.stands(folder, call) => made.clone(),
            before => {
                let (choice, files) = before.map_or(&Dependencies::default(), |made| &made.files).record(call, choose);
                let (choice, now) = (choice?, call.options.clock.instant());
                let kept = before.filter(|made| {
                    made.kept_since.is_none_or(|since| now - since < LONGEST_SAVE)
                        && is_being_saved(&made.choice, &choice, folder, call)
                });
                Arc::new(Made {
                    folder: folder.clone(),
                    files,
                    choice: kept.map_or(choice, |made| made.choice.clone()),
                    kept_since: kept.map(|made| made.kept_since.unwrap_or(now)),
                })
            }
        };
        lock(&self.next).insert(key, made.clone());
        Ok(made.choice.clone())
    }

    /// Forgets the folders that the walk has not come to.
    pub fn end_walk(&mut self) {
        self.last = std::mem::take(&mut lock(&self.next));
    }
}

/// Whether the new choice only lacks runs of the `old` one whose files are still there, and have just been written.
///
/// A file that is being saved anew does not look like a log for a moment. A log in a subfolder that has rows is no such
/// file: it has become a run of its own, as `logs/a` does when `logs/b` starts.
fn is_being_saved((old, _): &Choice, (new, _): &Choice, folder: &Folder, call: &Call) -> bool {
    let Options { store, clock, .. } = &**call.options;
    let is_live =
        |file: &Member| store.stamp(&file.path).is_ok_and(|stamp| clock.since(stamp.modified) < FINISHED_AFTER);
    let is_among = |runs: &[(_, Found)], log: &Found| runs.iter().any(|(_, other)| other.holds(&log.members()[0].path));
    let has_left = |log: &Found| !folder.is_home_of(log.path()) && has_a_row(log, call).unwrap_or(false);
    new.len() < old.len()
        && new.iter().all(|(_, log)| is_among(old, log))
        && old.iter().all(|(_, log)| is_among(new, log) || (log.members().iter().all(is_live) && !has_left(log)))
}
