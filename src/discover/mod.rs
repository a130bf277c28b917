//! What makes a run. One training is one run: all its attempts, its logs, its parameters and its console output.
//!
//! A plan is made in three steps. [`content`] and [`sample`] *classify* a file as a history or something else.
//! [`layout`], [`parts`], [`attempts`], [`copies`] and [`group`] *group* histories into runs. [`rank`] says which of a
//! run's logs is the main one, and [`logs`] which come after it. [`conventions`] has what is known about particular writers.

mod annexes;
pub mod archives;
mod attempts;
mod bare;
mod choose;
mod content;
mod conventions;
mod copies;
mod counters;
mod explain;
mod group;
mod identify;
mod last_resort;
mod launches;
mod layout;
mod learners;
mod logs;
mod namesakes;
pub mod parameters;
mod parts;
mod probe;
mod rank;
mod roots;
mod sample;
mod stand_in;
mod stores;
mod tracked;
mod trainer;
mod walk;
mod workers;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use choose::{Choice, Choose, Recall, Stage, runs_in, sole_run};
pub use explain::{Hint, passed_over};
pub use identify::Found;
pub use last_resort::{consoles, has_job_output};
pub use logs::{OtherLog, Role};
pub use parts::owners;
pub use probe::{first_number, has_a_row, last_value, unless_unreadable};
pub use roots::{Missing, find_runs, find_runs_again, find_with_deleted};
pub use tracked::side_log_name;
pub use walk::unescaped;

use crate::log::{Archived, Folder};

/// The plan of one run, which every reader, follower and listing goes by.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its path from the root, joined by `/`, or `.`. This is for people: bytes that are not UTF-8 are escaped.
    pub name: String,
    pub folder: Arc<Folder>,
    /// Its name within the folder, if it is not the folder itself.
    pub claim: Option<OsString>,
    /// Its main log, with all of its attempts. `None` if it has only parameters so far.
    pub log: Option<Found>,
    /// The logs of the same training that lie elsewhere, such as a tracker's, each with the folder of its run.
    /// [`Self::other_logs`] has them all.
    pub copies: Vec<(Arc<Folder>, Found)>,
}

/// All that it takes to find a run again, in another call or on another machine.
#[derive(Clone, Debug)]
pub struct Address {
    /// The path from the root, exactly as the system spells it.
    pub folder: PathBuf,
    /// See [`Run::claim`].
    pub claim: Option<OsString>,
}

impl Run {
    pub fn new(name: String, folder: Arc<Folder>, claim: Option<OsString>, log: Option<Found>) -> Self {
        Self { name, folder, claim, log, copies: Vec::new() }
    }

    /// Whether both were made from the very same listings, and so have the same files.
    pub fn is_same(&self, other: &Self) -> bool {
        (Arc::ptr_eq(&self.folder, &other.folder) || self.archived().is_some())
            && self.log == other.log
            && self.copied_logs().eq(other.copied_logs())
    }

    fn copied_logs(&self) -> impl Iterator<Item = &Found> {
        self.copies.iter().map(|(_, log)| log)
    }

    /// What its archive says of it, if it lies in one. All that it consists of is then in there.
    pub fn archived(&self) -> Option<&Arc<Archived>> {
        if let Some(Found::Log(log)) = &self.log { log.archived() } else { None }
    }

    /// The path by which `read` opens it.
    pub fn path(&self) -> PathBuf {
        self.claim.as_ref().map_or_else(|| self.folder.path.clone(), |own| self.folder.path_of(own))
    }

    /// `root` must be the one that it was found under.
    pub fn address(&self, root: &Path) -> Address {
        let folder = self.folder.path.strip_prefix(root).unwrap_or(&self.folder.path);
        Address { folder: folder.into(), claim: self.claim.clone() }
    }
}

impl Address {
    /// The [`Run::name`] of the run here.
    pub fn name(&self) -> String {
        self.folder.iter().chain(self.claim.as_deref()).fold(".".into(), |above, own| walk::name_below(&above, own))
    }
}
