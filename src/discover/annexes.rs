//! Subfolders such as `results/` and `best_model/`, in which a training leaves final scores or predictions.
//!
//! Their files may have a log's usual name, and so the walk takes them for runs.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::copies::{Originals, absorb};
use super::group::runs_within;
use super::sample::Sample;
use super::{Run, parameters, parts, probe, stand_in};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{TrackedFs, plain_name};

/// Words for what a training has put out. A folder with any other word in its name may be a training itself.
const OUTPUTS: &str = "results metrics scores predictions plots figures reports analysis evaluation eval test val \
    validation best last final model checkpoint checkpoints epoch step";

/// Whether the name of `folder` only says what is kept in it. A number may count epochs, and no models.
fn is_annex(folder: &Path) -> bool {
    let name = plain_name(folder);
    let is_snapshot = name.starts_with("epoch") || name.starts_with("step");
    let is_output = |word: &str| words::is_among(word, OUTPUTS) || (is_snapshot && word.parse::<u64>().is_ok());
    words::of(&name).next().is_some() && words::of(&name).all(is_output)
}

/// The folders that `run` may be an annex of, from the nearest on. This goes by names alone.
pub fn homes(run: &Run) -> impl Iterator<Item = &Path> {
    let may_be_one = run.claim.is_none()
        && is_annex(&run.folder.path)
        && run.log.as_ref().is_some_and(|log| stand_in::may_be_no_history(log, &run.folder))
        && !parameters::has_file(&run.folder);
    let annexes = run.folder.path.ancestors().take_while(move |folder| may_be_one && is_annex(folder));
    annexes.filter_map(Path::parent)
}

/// What the log in an annex holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    History,
    Scores,
    /// Predictions, or a document without rows.
    NoLog,
}

impl Content {
    fn of(run: &Run, fs: &TrackedFs) -> Result<Self> {
        let Some(log) = &run.log else { return Ok(Self::History) };
        if !stand_in::is_no_history(log, fs)? {
            return Ok(Self::History);
        }
        let is_scores = |own: &Sample| own.rows == 1 || own.has_metric() || !own.is_about_items();
        Ok(if probe::first_rows(log.path(), fs)?.is_some_and(|own| is_scores(&own)) {
            Self::Scores
        } else {
            Self::NoLog
        })
    }
}

/// Makes the scores in an annex a log of the run above it, or of the only run beside it. Drops its predictions.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let named: Vec<_> = (0..runs.len()).filter(|&index| homes(&runs[index]).next().is_some()).collect();
    let contents = call.map_small(&named, |&index| Content::of(&runs[index], &TrackedFs::new(call)))?;
    let annexes: HashMap<_, _> = named.into_iter().zip(contents).filter(|(_, own)| *own != Content::History).collect();
    if annexes.is_empty() {
        return Ok(());
    }
    let others = runs.iter().enumerate().filter(|(index, _)| !annexes.contains_key(index));
    let below = runs_within(annexes.keys().flat_map(|&index| homes(&runs[index])), others);
    let (mut originals, mut dropped) = (Originals::new(), HashSet::default());
    for (&index, &content) in &annexes {
        let folder = &runs[index].folder.path;
        let Some(home) = homes(&runs[index]).find(|home| !below[home].is_empty()) else { continue };
        match below[home][..] {
            [only] if content == Content::Scores && owns(&runs[only], folder, home) => {
                _ = originals.insert(index, only)
            }
            _ if content == Content::NoLog => _ = dropped.insert(folder.clone()),
            _ => {}
        }
    }
    absorb(runs, &originals);
    runs.retain(|run| !dropped.contains(&run.folder.path));
    Ok(())
}

/// Whether `run`, the only other one in and below `home`, has left the scores in `annex`.
///
/// Beside `baseline/`, a `final_model/` or a `test/` may be another training.
fn owns(run: &Run, annex: &Path, home: &Path) -> bool {
    run.log.is_some()
        && (parts::owners(&run.folder.path).any(|folder| folder == home)
            || words::has_any(&plain_name(annex), &["results", "metrics", "scores"]))
}
