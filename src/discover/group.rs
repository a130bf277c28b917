//! What only a view of the whole sweep can tell: which of the runs that the walk has found belong to others.

use std::path::{Path, is_separator};

use foldhash::{HashMap, HashSet};

use super::sample::{Column, Sample};
use super::{
    Found, Recall, Run, annexes, attempts, bare, content, copies, launches, learners, namesakes, parameters, probe,
    stand_in,
};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{TrackedFs, stem};

/// Leaves one of `runs` for each training. Those without a log are folders that may have one of last resort.
pub fn settle(runs: &mut Vec<Run>, recall: Recall, call: &Call) -> Result<()> {
    if call.options.log.is_some() {
        return attempts::join(runs, call);
    }
    drop_tables_about_runs(runs, call)?;
    attempts::join(runs, call)?;
    if call.options.merge_subfolders {
        copies::join_by_place(runs, call)?;
        learners::join_by_time(runs, call)?;
        launches::join(runs, call)?;
    }
    if bare::add_last_resorts(runs, recall, call)? {
        drop_tables_about_runs(runs, call)?;
    }
    drop_settings_above_runs(runs);
    drop_templates(runs);
    drop_rowless_evaluations(runs, call)?;
    if call.options.merge_subfolders {
        copies::join_by_values(runs, call)?;
        namesakes::join(runs, call)?;
        annexes::join(runs, call)?;
    }
    Ok(())
}

/// Drops the runs at the indexes in `dropped`.
pub(super) fn retain_unless(runs: &mut Vec<Run>, dropped: &HashSet<usize>) {
    if !dropped.is_empty() {
        let mut indexes = 0..;
        runs.retain(|_| indexes.next().is_some_and(|index| !dropped.contains(&index)));
    }
}

/// The folders that have a run with a log somewhere below them.
pub(super) fn above_runs<'a>(runs: impl IntoIterator<Item = &'a Run>) -> HashSet<&'a Path> {
    let mut above = HashSet::default();
    for run in runs.into_iter().filter(|run| run.log.is_some()) {
        // Most runs have the same folders above them.
        _ = run.folder.path.ancestors().skip(1).all(|folder| above.insert(folder));
    }
    above
}

/// For each of `homes`, the indexes of those of `runs` that lie in or below it.
pub(super) fn runs_within<'a>(
    homes: impl Iterator<Item = &'a Path>,
    runs: impl Iterator<Item = (usize, &'a Run)>,
) -> HashMap<&'a Path, Vec<usize>> {
    let mut within: HashMap<_, _> = homes.map(|home| (home, Vec::new())).collect();
    if !within.is_empty() {
        for (index, run) in runs {
            run.folder.path.ancestors().for_each(|home| _ = within.get_mut(home).map(|found| found.push(index)));
        }
    }
    within
}

/// Those of the `indexes` whose runs have a log that passes a `look`.
pub(super) fn whose_log(
    look: fn(&Found, &TrackedFs) -> Result<bool>,
    indexes: &[usize],
    runs: &[Run],
    call: &Call,
) -> Result<HashSet<usize>> {
    let found = call.map_small(indexes, |&index| match &runs[index].log {
        Some(log) => Ok(look(log, &TrackedFs::new(call))?.then_some(index)),
        None => Ok(None),
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// A folder with only parameters is a run that has yet to log, unless they are those of the runs below it.
fn drop_settings_above_runs(runs: &mut Vec<Run>) {
    let is_doubtful = |run: &Run| run.log.is_none() && run.folder.subfolders().next().is_some();
    if runs.iter().any(is_doubtful) {
        let above = above_runs(&*runs);
        let is_above = |&index: &usize| is_doubtful(&runs[index]) && above.contains(&*runs[index].folder.path);
        let dropped = (0..runs.len()).filter(is_above).collect();
        retain_unless(runs, &dropped);
    }
}

/// Beside trainings, a folder with only the [template](parameters::template) of a search is none.
fn drop_templates(runs: &mut Vec<Run>) {
    if runs.iter().any(|run| run.log.is_some()) {
        runs.retain(|run| run.log.is_some() || parameters::template(&run.folder).is_none());
    }
}

/// Beside trainings, an event folder such as `test/baseline` that has only pictures or text is none.
fn drop_rowless_evaluations(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let evaluates = |run: &Run| {
        let above = run.name.rsplit('/').nth(1);
        above.is_some_and(words::is_held_out_split) && !parameters::has_file(&run.folder)
    };
    let doubtful: Vec<_> = (0..runs.len()).filter(|&index| evaluates(&runs[index])).collect();
    if doubtful.len() < runs.len() {
        let rowless = whose_log(stand_in::is_rowless, &doubtful, runs, call)?;
        retain_unless(runs, &rowless);
    }
    Ok(())
}

/// Drops what is about trainings and is none: scores above them or compared in `results/`, and evaluation episodes.
fn drop_tables_about_runs(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let path_of = |index: usize| Some(&*runs[index].log.as_ref().filter(|log| !log.is_tracked())?.members()[0].path);
    // Every run is asked, and going by components would cost a tenth of a sweep's walk.
    fn last_names(path: &Path) -> impl Iterator<Item = &[u8]> {
        path.as_os_str().as_encoded_bytes().rsplit(|&byte| is_separator(byte.into())).take(2)
    }
    let is_held_out = |name| words::may_be_held_out(name) && str::from_utf8(name).is_ok_and(words::is_held_out);
    let may_be_evaluation = |path| last_names(path).any(is_held_out);
    let is_in_results = |path: &Path| last_names(path).nth(1) == Some(b"results");
    let has_subfolders = |run: &Run| run.claim.is_none() && run.folder.subfolders().next().is_some();
    let above = if runs.iter().any(has_subfolders) { above_runs(&*runs) } else { HashSet::default() };
    let is_above = |index: usize| has_subfolders(&runs[index]) && above.contains(&*runs[index].folder.path);
    let doubtful: Vec<_> = (0..runs.len())
        .filter(|&index| {
            path_of(index).is_some_and(|path| is_above(index) || may_be_evaluation(path) || is_in_results(path))
        })
        .collect();
    let is_any_above = doubtful.iter().any(|&index| is_above(index));
    let logged = runs.iter().filter(|run| is_any_above && run.log.is_some());
    let folders: HashSet<_> = logged.map(|run| &*run.folder.path).collect();
    let verdicts = call.map_small(&doubtful, |&index| {
        let (Some(path), fs) = (path_of(index), &TrackedFs::new(call)) else { return Ok(false) };
        let log = runs[index].log.as_ref();
        if is_above(index) && log.is_some_and(Found::is_last_resort) {
            return Ok(true);
        }
        let is_one_table =
            log.is_some_and(|log| log.members().len() == 1 && !log.known().is_some_and(|log| log.has_workers()));
        let Some(sample) = probe::first_rows(path, fs)?.filter(|sample| is_one_table && !sample.is_events()) else {
            return Ok(false);
        };
        let is_scores = || content::may_be_final(path) && sample.is_final_scores(&stem(path), call.options);
        // With a budget such as `epochs` among its settings, a table of the runs below has a counter too.
        let lists_settings = || {
            let is_setting = |column: &Column| words::is_setting(&column.name);
            let is_budget = |counter: &Column| counter.name.ends_with('s') && !counter.numbers.is_sorted();
            content::may_be_final(path)
                && sample.rows > 2
                && sample.counters().into_iter().all(is_budget)
                && sample.columns.iter().any(is_setting)
                && !sample.columns.iter().all(Column::is_numeric)
        };
        let is_run_below = |name: &str| folders.contains(&*runs[index].folder.path.join(name));
        let is_comparison =
            is_in_results(path) && sample.rows > 1 && !sample.columns.first().is_some_and(Column::is_numeric);
        let is_status_or_predictions = || {
            content::may_be_final(path)
                && (sample.rows == 1 || sample.is_about_items())
                && sample.has_no_rounds(&stem(path), call.options)
        };
        Ok(((is_above(index) || is_comparison) && is_scores())
            || (is_above(index) && (is_status_or_predictions() || lists_settings() || sample.names_runs(is_run_below)))
            || (may_be_evaluation(path) && sample.has_only_episodes()))
    })?;
    let dropped: HashSet<_> =
        doubtful.into_iter().zip(verdicts).filter(|(_, is_dropped)| *is_dropped).map(|(index, _)| index).collect();
    // Where there is nothing but such tables, they are what the caller wants to see.
    if runs.iter().enumerate().any(|(index, run)| run.log.is_some() && !dropped.contains(&index)) {
        keep_scores_of_only_runs(runs, &dropped, call)?;
        retain_unless(runs, &dropped);
    }
    Ok(())
}

/// Makes each of the `dropped` logs that is one row of scores a log of the only run below it.
fn keep_scores_of_only_runs(runs: &mut [Run], dropped: &HashSet<usize>, call: &Call) -> Result<()> {
    let home = |index: usize| &*runs[index].folder.path;
    let scores = || dropped.iter().copied().filter(|&index| runs[index].claim.is_none());
    let kept = runs.iter().enumerate().filter(|(index, run)| run.log.is_some() && !dropped.contains(index));
    let below = runs_within(scores().map(home), kept);
    let pair = |index: usize| if let [only] = below[home(index)][..] { Some((index, only)) } else { None };
    let pairs: Vec<_> = scores().filter_map(pair).collect();
    let found = call.map_small(&pairs, |&(scores, only)| {
        let Run { folder, log: Some(log), .. } = &runs[scores] else { return Ok(None) };
        // A row that starts with a name is about some other model, as a baseline's is.
        let is_own =
            |own: &Sample| own.rows == 1 && (!own.is_table || own.columns.first().is_some_and(Column::is_numeric));
        let is_one_row = probe::first_rows(log.path(), &TrackedFs::new(call))?.is_some_and(|own| is_own(&own));
        Ok(is_one_row.then(|| (only, (folder.clone(), log.clone()))))
    })?;
    found.into_iter().flatten().for_each(|(only, scores)| runs[only].copies.push(scores));
    Ok(())
}
