//! Folders that a tracker lays out in its own way. Read file by file they would be misread, so they are known first.

use super::content::{self, MISSES, may_be_log};
use super::counters::{self, Counted};
use super::{Found, layout};
use crate::base::error::Result;
use crate::log::{Component, Folder, Join, TrackedFs};

/// Where TorchRL's `CSVLogger` keeps a file for each metric. A `/` in a metric's name makes a subfolder.
pub const SCALARS: &str = "scalars";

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
