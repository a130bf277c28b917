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
    let logged = (0..runs.len()).filter(|&index| runs[index].log.as_ref().is_some_and(|log| !log.is_tracked()));
    let (results, histories): (Vec<_>, Vec<_>) = logged.partition(|&index| may_be_result(&runs[index]));
    if results.is_empty() || histories.is_empty() {
        return Ok(());
    }
    let mut owners = HashMap::default();
    for index in histories {
        for name in names(&runs[index]) {
            owners.entry(name).or_insert(Some(index)).take_if(|first| *first != index);
        }
    }
    let owner = |index: usize| Some((index, (*owners.get(&full_name(&runs[index])?)?)?));
    let pairs: Vec<_> = results.into_iter().filter_map(owner).collect();
    let found = call.map_small(&pairs, |&(result, history)| {
        let Some(log) = &runs[result].log else { return Ok(None) };
        // Beside `resnet/`, the scores in `resnet_final/` are those of a training of their own.
        let is_elsewhere = runs[result].path().parent() != runs[history].path().parent();
        let is_own = log.is_evaluations() || (is_elsewhere && stand_in::is_scores(log, &TrackedFs::new(call))?);
        Ok(is_own.then_some((result, history)))
    })?;
    absorb(runs, &found.into_iter().flatten().collect::<Originals>());
    Ok(())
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
