//! Looking around a run, in a way that a follower can watch.

use std::path::Path;

use super::Folder;
use crate::base::error::Result;
use crate::call::Call;
use crate::source::Stamp;

/// The access to files of whoever decides what a run consists of.
///
/// Its witness hears of every path just before it is looked at, found or not. A decision stands for as long as none of
/// those paths changes, so a follower needs no list of its own that could drift.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub call: &'a Call<'a>,
    witness: Option<&'a dyn Fn(&Path)>,
}

impl<'a> Look<'a> {
    /// Makes a look that nobody watches.
    pub fn new(call: &'a Call<'a>) -> Self {
        Self { call, witness: None }
    }

    pub fn witnessed(call: &'a Call<'a>, witness: &'a dyn Fn(&Path)) -> Self {
        Self { call, witness: Some(witness) }
    }

    /// Whether the look is a follower's.
    pub fn is_watched(&self) -> bool {
        self.witness.is_some()
    }

    /// Tells the witness that `path` is about to be read.
    pub fn announce(&self, path: &Path) {
        self.witness.inspect(|witness| witness(path));
    }

    pub fn list(&self, folder: &Path) -> Result<Folder> {
        self.announce(folder);
        Folder::list(folder, &self.call.options.store)
    }

    pub fn stamp(&self, path: &Path) -> Result<Stamp> {
        self.announce(path);
        self.call.options.store.stamp(path)
    }
}
