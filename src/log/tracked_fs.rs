//! The file system as discovery sees it, with every path reported to a follower.

use std::path::{Path, PathBuf};

use super::{Folder, files_below};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Call;
use crate::source::{Stamp, is_compressed, with_retries};

/// The way in which discovery lists folders and asks about files, while it decides what a run consists of.
///
/// Its observer hears of every path just before it is looked at, found or not. A decision stands for as long as none of
/// those paths changes, so a follower needs no list of its own that could drift.
#[derive(Clone, Copy)]
pub struct TrackedFs<'a> {
    pub call: &'a Call<'a>,
    observer: Option<&'a dyn Fn(&Path)>,
}

impl<'a> TrackedFs<'a> {
    /// Makes one that reports to nobody.
    pub fn new(call: &'a Call<'a>) -> Self {
        Self { call, observer: None }
    }

    /// Makes one that calls `observer` with each path.
    pub fn tracking(call: &'a Call<'a>, observer: &'a dyn Fn(&Path)) -> Self {
        Self { call, observer: Some(observer) }
    }

    /// The same, for another call.
    pub fn with(&self, call: &'a Call<'a>) -> Self {
        Self { call, ..*self }
    }

    /// Whether a follower observes it.
    pub fn is_tracked(&self) -> bool {
        self.observer.is_some()
    }

    /// Tells the observer that `path` is about to be read.
    pub fn announce(&self, path: &Path) {
        self.observer.inspect(|observer| observer(path));
    }

    /// Lists `folder`, after telling the observer.
    pub fn list(&self, folder: &Path) -> Result<Folder> {
        self.announce(folder);
        Folder::list(folder, &self.call.options.store)
    }

    /// The [named files](files_below) in the subfolder `name` of `folder`. None if there is no such subfolder.
    pub fn files_below(&self, folder: &Folder, name: &str) -> Result<Vec<(String, PathBuf)>> {
        if folder.has_subfolder(name) {
            files_below(&folder.path.join(name), self.call.io(), |path| self.list(path))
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
                parse(source.read_all(self.call.cancellation)?).map_err(|error| source.unless_torn(error))
            })
        })
    }

    /// Asks for the size and the time of `path`, after telling the observer.
    pub fn stamp(&self, path: &Path) -> Result<Stamp> {
        self.announce(path);
        self.call.options.store.stamp(path)
    }
}
