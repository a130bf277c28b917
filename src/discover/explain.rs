//! Saying why files were not taken for a log.

use std::path::{Path, PathBuf};

use super::content::{self, MISSES, may_be_log};
use super::{Found, choose};
use crate::base::error::Result;
use crate::log::{Folder, Format, Log, Look};

/// Each file in `folder` that could have been a log and is not `is_taken`, with the reason.
///
/// Files that were not looked at are counted in a last entry, whose path is the folder's.
pub fn passed_over(folder: &Folder, is_taken: impl Fn(&Path) -> bool, look: &Look) -> Result<Vec<(PathBuf, String)>> {
    let usual: Vec<_> = choose::usual(folder, look).flatten().flatten().map(|(_, found)| found).collect();
    let kept = usual.first().map_or_else(Vec::new, |own| kept_by_tracker(folder, own, look));
    let usual: Vec<_> = usual.iter().chain(&kept).flat_map(Found::members).map(|member| member.path.clone()).collect();
    let is_free = |path: PathBuf| !is_taken(&path) && !usual.contains(&path);
    let examined = content::examine(folder, |file| may_be_log(file) && is_free(folder.path_of(file.name)), look)?;
    let others =
        usual.iter().filter(|path| !is_taken(path)).cloned().chain(examined.logs.into_iter().map(|log| log.path));
    let mut reasons: Vec<_> = others.map(|path| (path, "another log; log= can name it".into())).collect();
    reasons.extend(examined.passed_over);
    if examined.unseen > 0 {
        let reason = format!("{} more files were not looked at, after {MISSES} that are no logs", examined.unseen);
        reasons.push((folder.path.clone(), reason));
    }
    Ok(reasons)
}

/// The logs in those subfolders that the tracker of a folder's `own` log keeps, and that a sweep does not enter.
fn kept_by_tracker(folder: &Folder, own: &Found, look: &Look) -> Vec<Found> {
    let Found::Log(Log { format: Format { tracker: Some(tracker), .. }, .. }) = own else { return Vec::new() };
    let kept = folder.paths(folder.subfolders().filter(|name| tracker.keeps(name)));
    let runs = kept.iter().flat_map(|path| choose::own_runs(&look.list(path)?, look));
    runs.flatten().map(|(_, found)| found).collect()
}

/// The end of the message about a `folder` that has no log: the first few of its files, and why they are none.
pub fn hint(folder: &Folder, look: &Look) -> Result<String> {
    const SHOWN: usize = 3;
    let reasons = passed_over(folder, |_| false, look)?;
    let spell = |(path, reason): &(PathBuf, String)| format!("{:?} ({reason})", path.file_name().unwrap_or_default());
    let shown: Vec<_> = reasons.iter().take(SHOWN).map(spell).collect();
    Ok(match reasons.len() {
        0 => "; log= can name a file".into(),
        1..=SHOWN => format!("; passed over {}; log= can name a file", shown.join(", ")),
        _ => format!("; passed over {} and more, which list_runs shows; log= can name a file", shown.join(", ")),
    })
}
