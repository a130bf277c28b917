//! Finding a log again after it has been rotated, so that the rows it gained just before are not lost.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::bookmark::{Bookmark, Continuity};
use crate::base::error::{Error, Result};
use crate::call::Call;
use crate::source::{EntryKind, Source, Stamp, Window};

/// What has become of a log.
pub struct Rotated {
    pub source: Source,
    /// A rotation that is later still, and so holds rows that were never seen under the log's own name.
    pub later: Option<PathBuf>,
}

/// Looks beside `path` for the file that was read up to `bookmark`, when it had the stamp `was`.
///
/// That file has been renamed, and so has the same identity, or it has been copied to a name that starts with its own,
/// as `log.1` or `log-20260101.gz`. Content alone proves nothing: two seeds may begin with the same rows.
pub fn find(path: &Path, bookmark: &Bookmark, was: Option<Stamp>, call: &Call) -> Result<Option<Rotated>> {
    let (Some(folder), Some(own)) = (path.parent(), path.file_name()) else { return Ok(None) };
    let store = &call.options.store;
    let mut candidates = Vec::new();
    for entry in unless_unreadable(store.list(folder))?.into_iter().flatten() {
        call.io().expect_call()?;
        if entry.kind == EntryKind::File
            && entry.name != own
            && let sibling = folder.join(&entry.name)
            && let Some(stamp) = unless_unreadable(store.stamp(&sibling))?.filter(|stamp| stamp.len > 0)
            && let is_same = was.is_some_and(|was| was.identity == stamp.identity)
            && (is_same || entry.name.as_encoded_bytes().starts_with(own.as_encoded_bytes()))
        {
            candidates.push((is_same, stamp.modified, sibling));
        }
    }
    candidates.sort_by_key(|&(is_same, modified, _)| Reverse((is_same, modified)));
    for (_, modified, sibling) in &candidates {
        let Some(source) = unless_unreadable(Source::open(sibling, call.io()))? else { continue };
        if unless_unreadable(bookmark.check(&mut Window::new(&source, call.io())))? == Some(Continuity::Intact) {
            let later = candidates.iter().find(|(_, other, _)| other > modified).map(|(.., path)| path.clone());
            return Ok(Some(Rotated { source, later }));
        }
    }
    Ok(None)
}

/// A neighbour that cannot be read is no fault of the log.
pub fn unless_unreadable<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error: Error| if error.ends_call() { Err(error) } else { Ok(None) })
}
