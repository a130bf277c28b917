//! The runs of a sweep, which may have several roots.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::tracked::drop_copied_shortcuts;
use super::walk::{name_below, sort, walk};
use super::{Recall, Run, group};
use crate::base::error::{Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::log::{Folder, TrackedFs};

/// What a root that is not there means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    IsAnError,
    /// It has no runs yet.
    MayAppear,
}

/// Finds the runs under `root` in natural order, or those under the [roots](crate::call::Options::roots) below it.
pub fn find_runs(
    root: &Path,
    missing: Missing,
    call: &Call,
    list: impl Fn(&Path) -> Result<Arc<Folder>> + Sync,
) -> Result<(Vec<Run>, Notes)> {
    find_runs_again(root, missing, call, &|_, _, choose| choose(&TrackedFs::new(call)), list)
}

/// As [`find_runs`], for a caller that may `recall` what an earlier walk saw in a folder's files.
pub fn find_runs_again(
    root: &Path,
    missing: Missing,
    call: &Call,
    recall: Recall,
    list: impl Fn(&Path) -> Result<Arc<Folder>> + Sync,
) -> Result<(Vec<Run>, Notes)> {
    let (mut runs, notes) = find_with_deleted(root, missing, call, recall, list)?;
    if runs.iter().any(|run| run.tracker().is_some()) {
        let mut deletions = call.map_small(&runs, |run| Ok(run.deletion(&TrackedFs::new(call))))?.into_iter();
        runs.retain(|_| deletions.next().flatten().is_none());
    }
    Ok((runs, notes))
}

/// As [`find_runs_again`], but with those that have been deleted in their tracker.
pub fn find_with_deleted(
    root: &Path,
    missing: Missing,
    call: &Call,
    recall: Recall,
    list: impl Fn(&Path) -> Result<Arc<Folder>> + Sync,
) -> Result<(Vec<Run>, Notes)> {
    let walk = |top: &Path| match walk(top, missing, call, recall, &list) {
        Err(error) if missing == Missing::MayAppear && error.is_io(io::ErrorKind::NotFound) => Ok(Default::default()),
        found => found,
    };
    let (mut runs, notes) = match &call.options.roots[..] {
        [] => walk(root)?,
        roots => {
            let (mut runs, mut notes) = (Vec::new(), Notes::default());
            for relative in roots {
                let top = relative.iter().filter(|&part| part != ".").fold(root.to_owned(), |top, part| top.join(part));
                let (own, own_notes) = walk(&top)?;
                if own.is_empty() && missing == Missing::IsAnError {
                    notes.add(Topic::NoLog, || (Place::file(&top), "this root holds no run".into()));
                }
                let prefix = relative.iter().fold(".".into(), |above: String, own| name_below(&above, own));
                runs.extend(own.into_iter().map(|run| Run { name: joined(&prefix, run.name), ..run }));
                notes.append(own_notes);
            }
            sort(&mut runs);
            // One root may lie under another.
            runs.dedup_by(|a, b| a.name == b.name);
            (runs, notes)
        }
    };
    if runs.iter().any(|run| run.tracker().is_some()) {
        drop_copied_shortcuts(&mut runs);
    }
    group::settle(&mut runs, recall, call)?;
    Ok((runs, notes))
}

fn joined(prefix: &str, name: String) -> String {
    match (prefix, &*name) {
        (".", _) => name,
        (_, ".") => prefix.into(),
        _ => format!("{prefix}/{name}"),
    }
}
