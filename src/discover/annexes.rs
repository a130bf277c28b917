//! Subfolders such as `results/` and `best_model/`, in which a training leaves final scores or predictions.
//!
//! Their files may have a log's usual name, and so the walk takes them for runs.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::copies::{Originals, absorb};
use super::{Run, parameters, parts, stand_in};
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
        && run.log.as_ref().is_some_and(|log| stand_in::may_be_no_history(log, &run.folder))
        && is_annex(&run.folder.path)
        && !parameters::has_file(&run.folder);
    let annexes = run.folder.path.ancestors().take_while(move |folder| may_be_one && is_annex(folder));
    annexes.filter_map(Path::parent)
}

/// Makes the scores in an annex a log of the run above it, or of the only run beside it. Drops its predictions.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let named: Vec<_> = (0..runs.len()).filter(|&index| homes(&runs[index]).next().is_some()).collect();
    if named.is_empty() {
        return Ok(());
    }
    let verdicts = call.map_small(&named, |&index| {
        runs[index].log.as_ref().map_or(Ok(false), |log| stand_in::is_no_history(log, &TrackedFs::new(call)))
    })?;
    let annexes: HashSet<_> = named.into_iter().zip(verdicts).filter(|(_, is_one)| *is_one).map(|own| own.0).collect();
    let mut below: HashMap<_, _> =
        annexes.iter().flat_map(|&index| homes(&runs[index])).map(|home| (home, Vec::new())).collect();
    for (index, run) in runs.iter().enumerate().filter(|(index, _)| !annexes.contains(index)) {
        run.folder.path.ancestors().for_each(|above| _ = below.get_mut(above).map(|found| found.push(index)));
    }
    let (mut originals, mut dropped) = (Originals::new(), HashSet::default());
    for &index in &annexes {
        let (run, Some(log)) = (&runs[index], &runs[index].log) else { continue };
        let Some(home) = homes(run).find(|home| !below[home].is_empty()) else { continue };
        // Beside `baseline/`, a `final_model/` or a `test/` may be another training.
        let holds_scores = words::has_any(&plain_name(&run.folder.path), &["results", "metrics", "scores"]);
        let is_at_home = |other: &Run| parts::owners(&other.folder.path).any(|folder| folder == home);
        let is_owner = |other: &Run| other.log.is_some() && (holds_scores || is_at_home(other));
        let mut way = run.folder.path.ancestors().take_while(|&folder| folder != home);
        let is_evaluation = way.any(|folder| matches!(&*plain_name(folder), "eval" | "evaluation"))
            && below[home].iter().any(|&other| runs[other].log.as_ref().is_some_and(|log| !log.may_be_scores()));
        match below[home][..] {
            _ if !stand_in::is_scores(log, &TrackedFs::new(call))? => _ = dropped.insert(run.folder.path.clone()),
            [only] if is_owner(&runs[only]) => _ = originals.insert(index, only),
            // Beside trainings, the scores in `eval/` are about one of them.
            _ if is_evaluation => _ = dropped.insert(run.folder.path.clone()),
            _ => {}
        }
    }
    absorb(runs, &originals);
    runs.retain(|run| !dropped.contains(&run.folder.path));
    Ok(())
}
