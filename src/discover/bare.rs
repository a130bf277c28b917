//! Giving the bare folders of a sweep, which have no log, one of [last resort](super::last_resort) that no other run owns.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::conventions::{self, Convention};
use super::group::{above_runs, retain_unless, runs_within, whose_log};
use super::last_resort::{self, Mentions};
use super::walk::{name_below, sort};
use super::{Found, Recall, Run, Stage, annexes, parameters, parts, probe, stand_in};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{TrackedFs, plain_name, stem};

/// Gives each run without a log its console or its final scores, unless those are another run's. Drops it if it has nothing.
///
/// Returns whether consoles were added near runs without a history, which may now prove to be only about those.
pub fn add_last_resorts(runs: &mut Vec<Run>, recall: Recall, call: &Call) -> Result<bool> {
    let bare: Vec<_> = (0..runs.len())
        .filter(|&index| runs[index].log.is_none() && last_resort::is_possible(&runs[index].folder))
        .collect();
    if bare.is_empty() {
        return Ok(false);
    }
    let rowless = rowless_below(runs, &bare, call)?;
    let historyless = historyless_around(runs, &bare, call)?;
    let mut added = unowned_last_resorts(runs, &bare, &rowless, &historyless, recall, call)?;
    let has_uncovered = !historyless.is_empty() && added.iter().any(is_console);
    drop_printed_scores(&mut added, runs, call)?;
    drop_shortcuts(&mut added, runs);
    drop_nested(&mut added, call)?;
    let filled: HashSet<_> = added.iter().map(|run| &*run.folder.path).collect();
    let is_spent =
        |&index: &usize| filled.contains(&*runs[index].folder.path) || !parameters::make_a_run(&runs[index].folder);
    let is_replaced = |&index: &usize| runs[index].folder.path.ancestors().any(|above| filled.contains(above));
    let spent = bare.into_iter().filter(is_spent).chain(rowless.into_iter().filter(is_replaced)).collect();
    retain_unless(runs, &spent);
    runs.extend(added);
    sort(runs);
    Ok(has_uncovered)
}

fn is_console(run: &Run) -> bool {
    run.log.as_ref().is_some_and(Found::is_console)
}

/// The runs without a history that lie above one of the `bare` ones, or in an [annex](annexes) of one.
fn historyless_around(runs: &[Run], bare: &[usize], call: &Call) -> Result<HashSet<usize>> {
    let folders = || bare.iter().map(|&index| &runs[index].folder).filter(|folder| last_resort::has_console(folder));
    let homes: HashSet<_> = folders().map(|folder| &*folder.path).collect();
    let above: HashSet<_> = homes.iter().flat_map(|home| home.ancestors().skip(1)).collect();
    let is_near = |run: &Run| {
        (above.contains(&*run.folder.path) && !parameters::has_file(&run.folder))
            || annexes::homes(run).any(|home| homes.contains(home))
    };
    let near: Vec<_> = (0..runs.len()).filter(|&index| runs[index].claim.is_none() && is_near(&runs[index])).collect();
    whose_log(stand_in::is_no_history, &near, runs, call)
}

/// The runs below each of the `bare` ones, where those are one training's event folders and none has a row.
fn rowless_below(runs: &[Run], bare: &[usize], call: &Call) -> Result<HashSet<usize>> {
    /// A training has one for each split.
    const FEW: usize = 3;
    let logged = runs.iter().enumerate().filter(|(_, run)| run.log.is_some());
    let within = runs_within(bare.iter().map(|&index| &*runs[index].folder.path), logged);
    let logs_below = |(home, found): (&Path, Vec<usize>)| {
        let below = found.into_iter().filter(|&index| runs[index].folder.path != home);
        below.filter_map(|index| Some((index, runs[index].log.as_ref()?))).collect()
    };
    let is_one_training = |logs: &Vec<(usize, &Found)>| {
        let folders = || logs.iter().map(|&(index, _)| &runs[index].folder);
        (1..=FEW).contains(&logs.len())
            && (logs.len() == 1 || folders().all(|folder| words::has_split(&plain_name(&folder.path))))
            && !folders().any(|folder| parameters::has_file(folder))
    };
    let groups: Vec<_> = within.into_iter().map(logs_below).filter(is_one_training).collect();
    let found = call.map_small(&groups, |logs| {
        for (_, log) in logs {
            if !stand_in::is_rowless(log, &TrackedFs::new(call))? {
                return Ok(Vec::new());
            }
        }
        Ok(logs.iter().map(|&(index, _)| index).collect())
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// The runs that the `bare` ones among `runs` make, of the consoles and final scores that belong to no run with a log.
///
/// The `historyless` runs own scores, and no console.
fn unowned_last_resorts(
    runs: &[Run],
    bare: &[usize],
    rowless: &HashSet<usize>,
    historyless: &HashSet<usize>,
    recall: Recall,
    call: &Call,
) -> Result<Vec<Run>> {
    let logged = || runs.iter().enumerate().filter(|(index, run)| run.log.is_some() && !rowless.contains(index));
    let histories = || logged().filter(|(index, _)| !historyless.contains(index));
    let (above, mentions) = (above_runs(histories().map(|(_, run)| run)), Mentions::of(histories()));
    let above_lesser = above_runs(rowless.union(historyless).map(|&index| &runs[index]));
    let homes: HashSet<_> = logged().map(|(_, run)| &*run.folder.path).collect();
    let owners: HashSet<_> = histories().map(|(_, run)| &*run.folder.path).collect();
    let found = call.map_small(bare, |&index| {
        let Run { name, folder, .. } = &runs[index];
        if above.contains(&*folder.path) || parts::owners(&folder.path).any(|owner| owners.contains(owner)) {
            return Ok(Vec::new());
        }
        let (found, _) = recall(folder, Stage::LastResort, &|fs| Ok((last_resort::runs(folder, fs)?, Vec::new())))?;
        let is_in_a_run = folder.path.ancestors().any(|above| homes.contains(above));
        let holds_weights = matches!(&*plain_name(&folder.path), "best_model" | "final_model");
        // Beside trainings, the scores in `eval/` are about one of them.
        let is_split_beside_runs = folder.path.file_name().and_then(OsStr::to_str).is_some_and(words::is_split)
            && folder.path.parent().is_some_and(|parent| above.contains(parent));
        let mut unowned = Vec::new();
        for (claim, log) in found {
            let is_printed_scores =
                is_in_a_run && holds_weights && last_resort::is_printed_scores(&log, &TrackedFs::new(call))?;
            let is_owned = if log.is_console() && !is_printed_scores {
                (!homes.is_empty() && mentions.in_console(log.path(), call)?.is_some())
                    || (is_split_beside_runs && prints_evaluation_episodes(&log, call)?)
            } else {
                is_in_a_run || above_lesser.contains(&*folder.path) || is_split_beside_runs
            };
            if !is_owned {
                let name = claim.as_ref().map_or_else(|| name.clone(), |file| name_below(name, file));
                unowned.push(Run::new(name, folder.clone(), claim, Some(log)));
            }
        }
        Ok(unowned)
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// Whether `console` is named after an evaluation, and counts episodes without a loss.
fn prints_evaluation_episodes(console: &Found, call: &Call) -> Result<bool> {
    Ok(words::is_held_out(&stem(console.path()))
        && probe::start_of(console, &TrackedFs::new(call))?.is_some_and(|own| own.has_only_episodes()))
}

/// Where a sweep has other runs, drops the `added` ones that are only scores in a text: those mostly sum up a training
/// that lies elsewhere. A parameter file shows a folder to be a run all the same.
fn drop_printed_scores(added: &mut Vec<Run>, runs: &[Run], call: &Call) -> Result<()> {
    let is_printed = |run: &Run| {
        run.log.as_ref().map_or(Ok(false), |log| last_resort::is_printed_scores(log, &TrackedFs::new(call)))
    };
    let verdicts = call.map_small(added, is_printed)?;
    if verdicts.contains(&false) || runs.iter().any(|run| run.log.is_some()) {
        let is_summary = |&index: &usize| verdicts[index] && !parameters::has_file(&added[index].folder);
        retain_unless(added, &(0..verdicts.len()).filter(is_summary).collect());
    }
    Ok(())
}

/// Drops those of the `added` runs that lie in a [shortcut](Convention::Shortcut) to another of them, or of `runs`.
fn drop_shortcuts(added: &mut Vec<Run>, runs: &[Run]) {
    fn shortcut(run: &Run) -> Option<&Path> {
        run.folder.path.ancestors().take(2).find(|path| conventions::says(&plain_name(path), Convention::Shortcut))
    }
    if added.iter().any(|run| shortcut(run).is_some()) {
        let others = runs.iter().chain(&*added).filter(|run| run.log.is_some() && shortcut(run).is_none());
        let above: HashSet<_> = others.flat_map(|run| run.folder.path.ancestors()).map(Path::to_owned).collect();
        added.retain(|run| !shortcut(run).and_then(Path::parent).is_some_and(|parent| above.contains(parent)));
    }
}

/// Where runs of last resort lie below one another, drops those that are only about another.
///
/// A console above other consoles is a training of its own if its values are. One object of scores below a console is
/// that training's result, whereas several are the runs of a job that printed them all.
fn drop_nested(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let above = above_runs(&*runs);
    if !runs.iter().any(|run| above.contains(&*run.folder.path)) {
        return Ok(());
    }
    let prints = call.map_small(runs, |run| match run.log.as_ref().filter(|log| log.is_console()) {
        Some(log) => Print::of(log, &TrackedFs::new(call)),
        None => Ok(Print::default()),
    })?;
    let (mut scores_below, mut consoles_below) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, Below>::default());
    for (index, run) in runs.iter().enumerate() {
        for folder in run.folder.path.ancestors().skip(1) {
            if is_console(run) {
                consoles_below.entry(folder).or_default().add(&prints[index]);
            } else {
                scores_below.entry(folder).or_default().push(index);
            }
        }
    }
    let mut dropped = HashSet::default();
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| above.contains(&*run.folder.path)) {
        let (folder, own) = (&*run.folder.path, &prints[index]);
        let scores = scores_below.get(folder).map_or(&[][..], Vec::as_slice);
        if parameters::make_a_run(&run.folder) {
            continue;
        } else if !is_console(run)
            || scores.len() > 1
            || consoles_below.get(folder).is_some_and(|below| below.may_be_repeated_by(own))
        {
            dropped.insert(index);
        } else {
            dropped.extend(scores);
        }
    }
    retain_unless(runs, &dropped);
    Ok(())
}

/// What tells the training in one console from that in another.
#[derive(Default)]
struct Print {
    starts: HashSet<Vec<String>>,
    /// The name of its first metric, and the bits of that metric's last value.
    end: Option<(Arc<str>, u64)>,
}

impl Print {
    fn of(log: &Found, fs: &TrackedFs) -> Result<Self> {
        let Some(sample) = probe::start_of(log, fs)? else { return Ok(Self::default()) };
        let metric = sample.columns.iter().find(|column| words::is_objective(&column.name) && column.has_fractions());
        let last = metric.map(|metric| probe::last_number(log, &metric.name, fs)).transpose()?.flatten();
        let end = metric.zip(last).map(|(metric, last)| (metric.name.clone(), last.to_bits()));
        Ok(Self { starts: sample.fingerprints(), end })
    }
}

/// The [`Print`]s of the consoles below one folder.
#[derive(Default)]
struct Below<'a> {
    starts: HashSet<&'a Vec<String>>,
    ends: HashMap<&'a str, HashSet<u64>>,
}

impl<'a> Below<'a> {
    fn add(&mut self, print: &'a Print) {
        self.starts.extend(&print.starts);
        print.end.iter().for_each(|(name, last)| _ = self.ends.entry(name).or_default().insert(*last));
    }

    /// Trainings of one seed start alike too, but a job's console also ends as one of those that it has printed.
    fn may_be_repeated_by(&self, above: &Print) -> bool {
        let ends_apart =
            |(name, last): &(Arc<str>, u64)| self.ends.get(&**name).is_some_and(|ends| !ends.contains(last));
        (above.starts.is_empty() || above.starts.iter().any(|start| self.starts.contains(start)))
            && !above.end.as_ref().is_some_and(ends_apart)
    }
}
