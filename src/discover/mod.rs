//! What makes a run: which folders are runs, which files are a run's log, and where its parameters are.

pub mod archives;
mod choose;
mod content;
mod counters;
mod explain;
mod identify;
mod layout;
mod others;
pub mod parameters;
mod parent_runs;
mod parts;
mod roots;
mod sample;
mod stores;
mod tracked;
mod walk;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use choose::{Choice, Choose, Recall, choose, sole_log};
pub use explain::{Hint, passed_over};
pub use identify::Found;
pub use others::{has_a_row, may_hide_a_history, note_hidden_history, stand_in};
pub use parent_runs::link_parts;
pub use roots::{Missing, find_runs, find_runs_again, find_with_deleted};
pub use walk::unescaped;

use crate::log::{Archived, Folder};

/// One run of a sweep.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its path from the root, joined by `/`, or `.`. This is for people: bytes that are not UTF-8 are escaped.
    pub name: String,
    pub folder: Arc<Folder>,
    /// Its name within the folder, if it is not the folder itself.
    pub claim: Option<OsString>,
    /// `None` if it has only parameters so far.
    pub log: Option<Found>,
    /// The folder that it is a part of, whose parameters it takes if it has none. [`link_parts`] sets this.
    pub whole: Option<Arc<Run>>,
    /// Whether it could be a part of a folder above it. With a parameter file it stands for itself.
    pub may_be_a_part: bool,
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
        let run = Self { name, folder, claim, log, whole: None, may_be_a_part: false };
        Self { may_be_a_part: run.archived().is_none() && !parameters::has_file(&run.folder), ..run }
    }

    /// Whether both were made from the very same listings, and so have the same files.
    pub fn is_same(&self, other: &Self) -> bool {
        let has_same_whole = match (&self.whole, &other.whole) {
            (Some(own), Some(other)) => own.is_same(other),
            (own, other) => own.is_none() && other.is_none(),
        };
        (Arc::ptr_eq(&self.folder, &other.folder) || self.archived().is_some())
            && self.log == other.log
            && has_same_whole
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
