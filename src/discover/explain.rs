//! Saying why files were not taken for a log.

use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::content::{self, MISSES, may_be_log};
use super::walk::is_entered;
use super::{Found, archives, choose, parameters, stores};
use crate::base::error::Result;
use crate::log::{Folder, Format, Log, TrackedFs};

/// Each file in `folder` that could have been a log and is not `is_taken`, with the reason.
///
/// Files that were not looked at are counted in a last entry, whose path is the folder's.
pub fn passed_over(
    folder: &Folder,
    is_taken: impl Fn(&Path) -> bool,
    fs: &TrackedFs,
) -> Result<Vec<(PathBuf, String)>> {
    let usual: Vec<_> = choose::usual_logs(folder, fs).collect();
    let kept = usual.first().map_or_else(Vec::new, |own| kept_by_tracker(folder, own, fs));
    let usual: Vec<_> = usual.iter().chain(&kept).flat_map(Found::members).map(|member| member.path.clone()).collect();
    let named: HashSet<_> = usual.iter().collect();
    let is_free = |path: PathBuf| !is_taken(&path) && !named.contains(&path);
    let examined = content::examine(folder, |file| may_be_log(file) && is_free(folder.path_of(file.name)), fs)?;
    let others =
        usual.iter().filter(|path| !is_taken(path)).cloned().chain(examined.logs.into_iter().map(|log| log.path));
    let mut reasons: Vec<_> = others.map(|path| (path, "another log; log= can name it".into())).collect();
    let template = parameters::template(folder).filter(|path| !is_taken(path));
    reasons.extend(template.map(|path| (path, "the template of a search, in which nothing has started".into())));
    reasons.extend(stores::unread(folder));
    reasons.extend(examined.passed_over);
    reasons.extend(archives::passed_over(folder, &is_taken, fs)?);
    if examined.unseen > 0 {
        let reason =
            format!("{} more files were not looked at, after {MISSES} in a row that are no logs", examined.unseen);
        reasons.push((folder.path.clone(), reason));
    }
    Ok(reasons)
}

/// The logs in those subfolders that the tracker of a folder's `own` log keeps, and that a sweep does not enter.
fn kept_by_tracker(folder: &Folder, own: &Found, fs: &TrackedFs) -> Vec<Found> {
    let Found::Log(Log { format: Format { tracker: Some(tracker), .. }, .. }) = own else { return Vec::new() };
    let kept = folder.paths(folder.subfolders().filter(|name| tracker.keeps(name)));
    let runs = kept.iter().flat_map(|path| choose::own_runs(&fs.list(path)?, fs));
    runs.flatten().map(|(_, found)| found).collect()
}

/// What lies in and under a folder that has no log. It is shown as the end of the message that says so.
#[derive(Default)]
pub struct Hint {
    runs: Vec<PathBuf>,
    passed_over: Vec<(PathBuf, String)>,
}

impl Hint {
    const SHOWN: usize = 3;
    /// How many folders are looked into, the nearest first.
    const FOLDERS: usize = 16;

    pub fn of(top: &Folder, fs: &TrackedFs) -> Result<Self> {
        let entered = |folder: &Folder| folder.paths(folder.subfolders().filter(|name| is_entered(name)));
        let relative = |path: &Path| path.strip_prefix(&top.path).unwrap_or(path).to_owned();
        let (mut hint, mut queue) = (Self::default(), VecDeque::from(entered(top)));
        let in_folder = |folder: &Folder| {
            let template = parameters::template(folder);
            passed_over(folder, |path| Some(path) == template.as_deref(), fs)
        };
        hint.passed_over = in_folder(top)?;
        for _ in 0..Self::FOLDERS {
            let Some(path) = queue.pop_front() else { break };
            match fs.list(&path).and_then(|folder| Ok((choose::runs_in(&folder, fs)?, folder))) {
                Err(error) if error.ends_call() => return Err(error),
                Err(_) => {}
                Ok((runs, folder)) if runs.is_empty() => {
                    hint.passed_over.extend(in_folder(&folder)?);
                    queue.extend(entered(&folder));
                }
                Ok(_) => hint.runs.push(relative(&path)),
            }
        }
        hint.passed_over.iter_mut().for_each(|(path, _)| *path = relative(path));
        Ok(hint)
    }

    /// Whether nothing there could have been a log.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.passed_over.is_empty()
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let spell = |(path, reason): &(PathBuf, String)| format!("{path:?} ({reason})");
        let shown: Vec<_> = self.passed_over.iter().take(Self::SHOWN).map(spell).collect();
        if !shown.is_empty() {
            let more = if self.passed_over.len() > Self::SHOWN { " and more, which list_runs shows" } else { "" };
            write!(formatter, "; passed over {}{more}", shown.join(", "))?;
        }
        if let runs @ [_, ..] = &self.runs[..self.runs.len().min(Self::SHOWN)] {
            write!(formatter, "; there are runs below it, such as {runs:?}")?;
        }
        write!(formatter, "; name the file, or pass log=")
    }
}
