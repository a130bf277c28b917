//! What makes a run: which folders are runs, which files are a run's log, and where its parameters are.

mod choose;
mod identify;
pub mod parameters;
mod walk;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use choose::{choose, sole_log};
pub use identify::Found;
pub use walk::{unescaped, walk};

use crate::log::Folder;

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
