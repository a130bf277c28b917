//! Results that are named after a training elsewhere, as `results/resnet_metrics.json` is after `logs/resnet.log`.
//!
//! Final scores share no values with their history, so only that name joins them.

use foldhash::{HashMap, HashSet};

use super::copies::{Originals, absorb};
use super::{Run, learners, parameters, stand_in};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{TrackedFs, stem};

/// Makes final scores, or the evaluations of an `EvalCallback`, a log of the only history that has their name.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    if !runs.iter().any(may_be_result) {
        return Ok(());
    }
    let mut namesakes: HashMap<_, Vec<_>> = HashMap::default();
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| run.log.as_ref().is_some_and(|log| !log.is_tracked()))
    {
        names(run).into_iter().for_each(|name| namesakes.entry(name).or_default().push(index));
    }
    let groups: Vec<_> = namesakes.into_iter().filter(|(_, group)| group.len() > 1).collect();
    let found = call.map_small(&groups, |(name, group)| pairs(name, group, runs, &TrackedFs::new(call)))?;
    absorb(runs, &found.into_iter().flatten().collect::<Originals>());
    Ok(())
}

/// Each result in a `group` of runs that are called `name`, with the only history among them.
fn pairs(name: &[String], group: &[usize], runs: &[Run], fs: &TrackedFs) -> Result<Vec<(usize, usize)>> {
    let (mut results, mut histories) = (Vec::new(), Vec::new());
    for &index in group {
        match runs[index].log.as_ref().filter(|_| may_be_result(&runs[index])) {
            Some(log) if log.is_evaluations() || stand_in::is_scores(log, fs)? => results.push((index, log)),
            _ => histories.push(index),
        }
    }
    let [history] = histories[..] else { return Ok(Vec::new()) };
    // Beside `resnet/`, the scores in `resnet_final/` are those of a training of their own.
    let is_elsewhere = |run: &Run| run.path().parent() != runs[history].path().parent();
    results.retain(|&(index, log)| {
        full_name(&runs[index]).as_deref() == Some(name) && (log.is_evaluations() || is_elsewhere(&runs[index]))
    });
    Ok(results.into_iter().map(|(index, _)| (index, history)).collect())
}

/// Goes by names alone. A folder with parameters of its own is a training.
fn may_be_result(run: &Run) -> bool {
    run.log.as_ref().is_some_and(|log| log.is_evaluations() || log.may_be_scores())
        && !parameters::has_file(&run.folder)
}

/// What a result may call the history of `run`: by its folder or by its file. Stable-Baselines numbers an event folder.
fn names(run: &Run) -> HashSet<Vec<String>> {
    let is_events = run.log.as_ref().is_some_and(learners::is_events);
    let numbered = run.name.rsplit_once('_').filter(|(_, number)| is_events && number.parse::<u8>().is_ok());
    let by_folder = run.claim.is_none().then_some(&*run.name).into_iter().chain(numbered.map(|(name, _)| name));
    by_folder.filter_map(|name| telling_words(&[name])).chain(full_name(run)).collect()
}

/// The telling words of the path to the run's log.
fn full_name(run: &Run) -> Option<Vec<String>> {
    let folder = if run.claim.is_some() { run.name.rsplit_once('/').unwrap_or_default().0 } else { &run.name };
    telling_words(&[folder, &stem(run.log.as_ref()?.path())])
}

/// The words of `names` that say whose a file is, if those are more than numbers. `unet++` is not `unet`.
fn telling_words(names: &[&str]) -> Option<Vec<String>> {
    let words = names
        .iter()
        .flat_map(|name| name.split(['/', '_', '.', ' ']))
        .filter(|word| !word.is_empty() && !words::is_place(word));
    Some(words.map(str::to_lowercase).collect())
        .filter(|words: &Vec<String>| words.iter().any(|word| word.contains(char::is_alphabetic)))
}
