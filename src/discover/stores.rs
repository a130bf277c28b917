//! Folders that a tracker lays out in its own way, which file by file would be misread, and stores that cannot be read.

use std::path::PathBuf;

use super::content::{self, MISSES, may_be_log};
use super::counters::{self, Counted};
use super::{Found, conventions, layout};
use crate::base::error::Result;
use crate::base::pattern::Pattern;
use crate::log::{Component, Folder, Join, TrackedFs};

/// Where TorchRL's `CSVLogger` keeps a file for each metric. A `/` in a metric's name makes a subfolder.
pub const SCALARS: &str = "scalars";

/// The folders in which trackers keep what runtail cannot read, each with what to call it.
const UNREAD_FOLDERS: [(&str, &str); 3] =
    [(".aim", "Aim's store"), (".cometml-runs", "Comet's offline archives"), (".neptune", "Neptune's store")];
/// Likewise the endings of tables.
const UNREAD_FILES: [(&str, &str); 3] =
    [(".parquet", "a Parquet file"), (".feather", "a Feather file"), (".xlsx", "a workbook")];

/// The stores in `folder` that runtail knows of and cannot read, each with a reason that names it.
///
/// A data set may have thousands of such files, so the first of a kind stands for all.
pub fn unread(folder: &Folder) -> Vec<(PathBuf, String)> {
    let store = |&(name, what): &(&str, &str)| {
        let path = folder.has_subfolder(name).then(|| folder.path.join(name));
        let path = path.or_else(|| folder.path.ends_with(name).then(|| folder.path.clone()))?;
        Some((path, format!("{what}, which runtail cannot read")))
    };
    let table = |&(ending, what): &(&str, &str)| {
        let paths = folder.paths(folder.files().filter(|file| file.plain.ends_with(ending)).map(|file| file.name));
        let (first, others) = paths.split_first()?;
        let others = if others.is_empty() { String::new() } else { format!(", like {} more here", others.len()) };
        Some((first.clone(), format!("{what}{others}, which Polars reads and runtail does not")))
    };
    let records = folder.files().find(|file| Pattern::matches_ends(conventions::VISUALDL, &file.plain));
    let records =
        records.map(|file| (folder.path_of(file.name), "VisualDL's records, which runtail cannot read".into()));
    UNREAD_FOLDERS.iter().filter_map(store).chain(UNREAD_FILES.iter().filter_map(table)).chain(records).collect()
}

/// The log in a [`SCALARS`] subfolder, if there is one.
pub fn scalars(folder: &Folder, fs: &TrackedFs) -> Result<Option<Found>> {
    /// How many folders deep a metric may lie.
    const DEPTH: usize = 4;
    let top = folder.has_subfolder(SCALARS).then(|| (folder.path.join(SCALARS), Vec::new()));
    let (mut folders, mut components, mut misses) = (Vec::from_iter(top), Vec::new(), 0);
    let mut counted = Vec::new();
    while let Some((path, prefix)) = folders.pop() {
        let Ok(folder) = fs.list(&path) else { continue };
        for path in folder.paths(folder.files().filter(may_be_log).map(|file| file.name)) {
            match content::judge(path, true, fs)? {
                Ok(log) if layout::is_stepped_metric(&log) => {
                    components.push(Component { prefix: prefix.clone(), ..log.component() });
                    counted.push(Counted::of(&log.sample, log.heading.as_ref()));
                }
                Ok(_) => return Ok(None),
                Err(_) if misses + 1 == MISSES => return Ok(None),
                Err(_) => misses += 1,
            }
        }
        for path in folder.paths(folder.subfolders().filter(|_| prefix.len() < DEPTH)).into_iter().rev() {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            folders.push((path, [&prefix[..], &[name]].concat()));
        }
    }
    Ok((!components.is_empty()).then(|| Found::Log(counters::compose(components, Join::SideBySide, &counted))))
}
