//! Event files that a tracked job has opened as it began, as PyMARL does in `tb_logs/` beside `sacred/`.
//!
//! Their time comes first, since trainings of one seed start alike and short ones have few values.

use std::ops::Range;

use foldhash::HashMap;

use super::copies::absorb;
use super::learners::{is_events, opened_at, within};
use super::sample::{Column, Sample};
use super::{Found, Run, parameters, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::formats;
use crate::log::{STEP, TrackedFs, plain_name};

/// How many seconds after its launch a job opens its event file, whose name has only whole seconds.
const DELAY: Range<f64> = -1.0..3.0;
/// The most launches whose values are compared with those of one event folder.
const MOST_RIVALS: usize = 16;

/// For each host in lower case, when it launched which run, in the order of time.
type Launches = HashMap<String, Vec<(f64, usize)>>;

/// Joins each tracked run with the one event folder that was begun with it on its host, and has its values.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    if runs.iter().all(|run| run.tracker().is_none()) {
        return Ok(());
    }
    let events = runs.iter().zip(0..).filter_map(|(run, index)| {
        let log = run.log.as_ref().filter(|log| is_events(log) && !parameters::has_file(&run.folder))?;
        Some((index, log, opened_at(log.path())?))
    });
    let events: Vec<_> = events.collect();
    if events.is_empty() {
        return Ok(());
    }
    let launches = launches(runs, call)?;
    let found = call.map_small(&events, |&(index, log, opened)| {
        let near = within(on_host_of(log, &launches), opened - DELAY.end..opened - DELAY.start);
        Ok(original(log, near, runs, &TrackedFs::new(call))?.map(|original| (original, index)))
    })?;
    let mut copies: HashMap<_, Vec<_>> = HashMap::default();
    found.into_iter().flatten().for_each(|(original, copy)| copies.entry(original).or_default().push(copy));
    // Two folders that both pass for the copy of one run leave a doubt.
    let pairs = copies.into_iter().filter(|(_, own)| own.len() == 1).map(|(original, own)| (own[0], original));
    absorb(runs, &pairs.collect());
    Ok(())
}

/// The launches of those of `runs` whose tracker records them.
fn launches(runs: &[Run], call: &Call) -> Result<Launches> {
    let found = call.map_small(runs, |run| {
        let launch = run.tracker().map(|(tracker, _)| tracker.launch(&run.folder, &TrackedFs::new(call)));
        Ok(probe::unless_unreadable(launch.transpose())?.flatten().flatten())
    })?;
    let mut launches = Launches::default();
    for (index, (start, host)) in found.into_iter().enumerate().filter_map(|(index, own)| Some((index, own?))) {
        launches.entry(host.to_ascii_lowercase()).or_default().push((start, index));
    }
    launches.values_mut().for_each(|own| own.sort_by(|a, b| a.0.total_cmp(&b.0)));
    Ok(launches)
}

/// The launches on the host that follows the time in the name of `events`. A domain or a process id may follow that.
fn on_host_of<'a>(events: &Found, launches: &'a Launches) -> &'a [(f64, usize)] {
    let name = plain_name(events.path());
    let after_time = name.split_once("tfevents.").and_then(|(_, rest)| rest.split_once('.')).map(|(_, rest)| rest);
    let mut hosts = std::iter::successors(after_time, |host| Some(host.rsplit_once('.')?.0));
    hosts.find_map(|host| launches.get(host)).map_or(&[], Vec::as_slice)
}

/// The one of the `near` runs that `events` repeat.
fn original(events: &Found, near: &[(f64, usize)], runs: &[Run], fs: &TrackedFs) -> Result<Option<usize>> {
    if !(1..=MOST_RIVALS).contains(&near.len()) {
        return Ok(None);
    }
    let is_alone = near.len() == 1;
    let Some(end) = probe::last_number(events, STEP, fs)? else { return Ok(is_alone.then_some(near[0].1)) };
    let Some(own) = probe::start_of(events, fs)? else { return Ok(None) };
    let mut alike = Vec::new();
    for (index, log) in near.iter().filter_map(|&(_, index)| Some((index, runs[index].log.as_ref()?))) {
        if probe::start_of(log, fs)?.is_some_and(|theirs| repeats(&own, &theirs, is_alone)) {
            alike.push((index, log));
        }
    }
    let [(index, log)] = alike[..] else { return Ok(None) };
    // A tracker saves only now and then, and so mostly lags a little. Far behind, it must not replace the events.
    // A console counts under a name of its own.
    Ok((log.is_console() || probe::last_number(log, STEP, fs)? >= Some(end / 2.0)).then_some(index))
}

/// Whether `events` have the values of `original`. If no other run was launched then, one first value will do.
fn repeats(events: &Sample, original: &Sample, is_alone: bool) -> bool {
    // A console has only the digits that were printed.
    let rounding = if original.format == formats::BY_PATTERN { 1e-4 } else { 0.0 };
    let is_equal = |&(a, b): &(f64, f64)| (a as f32 - b as f32).abs() <= rounding;
    let paired = |own: &Column| -> Option<Vec<_>> {
        let theirs = original.column(&own.name)?.numbers.iter().flatten().copied();
        Some(own.numbers.iter().flatten().copied().zip(theirs).collect())
    };
    // Other trainings share a learning rate.
    let scores = events.columns.iter().filter(|own| words::is_score(&own.name)).filter_map(paired);
    let scores: Vec<_> = scores.filter(|pairs| !pairs.is_empty()).collect();
    if is_alone {
        // A console may print some scores as moving means, and many a score starts at zero.
        let firsts = || scores.iter().map(|pairs| &pairs[0]);
        return firsts().any(|pair| is_equal(pair) && (pair.0 != 0.0 || firsts().all(is_equal)));
    }
    let varies = |pairs: &Vec<(f64, f64)>| pairs.iter().any(|pair| pair.0 != pairs[0].0);
    scores.iter().flatten().all(is_equal) && scores.iter().any(varies)
}
