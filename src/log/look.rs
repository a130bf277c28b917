//! Looking around a run, in a way that a follower can watch.

use std::path::{Path, PathBuf};

use super::{Folder, files_below};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Call;
use crate::source::{Stamp, is_compressed, with_retries};

/// The way in which discovery lists folders and asks about files, while it decides what a run consists of.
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

    /// Makes a look that calls `witness` with each path.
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

    /// Lists `folder`, after telling the witness.
    pub fn list(&self, folder: &Path) -> Result<Folder> {
        self.announce(folder);
        Folder::list(folder, &self.call.options.store)
    }

    /// The files in the subfolder `name` of `folder`, at any depth. None if there is no such subfolder.
    pub fn files_below(&self, folder: &Folder, name: &str) -> Result<Vec<PathBuf>> {
        if folder.has_subfolder(name) {
            files_below(&folder.path.join(name), |path| self.list(path))
        } else {
            Ok(Vec::new())
        }
    }

    /// Reads a small file whole. If `parse` refuses one that may be half written, it is read again.
    pub fn parse<T>(&self, path: &Path, parse: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        self.announce(path);
        let glance = (!is_compressed(path)).then(|| self.call.options.store.glance(path)).flatten();
        glance.and_then(|bytes| parse(bytes).ok()).map(Ok).unwrap_or_else(|| {
            with_retries(path, self.call.io(), &mut Notes::default(), |source, _| {
                parse(source.read_all(self.call.watch)?).map_err(|error| source.unless_torn(error))
            })
        })
    }

    /// Asks for the size and the time of `path`, after telling the witness.
    pub fn stamp(&self, path: &Path) -> Result<Stamp> {
        self.announce(path);
        self.call.options.store.stamp(path)
    }
}
