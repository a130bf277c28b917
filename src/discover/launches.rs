//! Event files that a tracked job has opened as it began, as PyMARL does in `tb_logs/` beside `sacred/`.
//!
//! Values alone cannot pair the two, since trainings of one seed start alike and short ones have too few.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::copies::{Originals, absorb};
use super::learners::{is_events, opened_at, within};
use super::sample::Column;
use super::{Found, Run, parameters, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{STEP, TrackedFs, plain_name};

/// How many seconds after its launch a job opens its event file, whose name has only whole seconds.
const AT_ONCE: Range<f64> = -1.0..3.0;
/// The same, for a job that imports TensorFlow first.
const LATE: Range<f64> = 3.0..20.0;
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
    let mut events: Vec<_> = events.collect();
    if events.is_empty() {
        return Ok(());
    }
    let (mut launches, mut originals) = (launches(runs, call)?, Originals::new());
    for delay in [AT_ONCE, LATE] {
        let found = call.map_small(&events, |&(index, log, opened)| {
            let near = within(on_host_of(log, &launches), opened - delay.end..opened - delay.start);
            let is_likely = delay == AT_ONCE && near.len() == 1;
            Ok(original(log, near, is_likely, runs, &TrackedFs::new(call))?.map(|original| (original, index)))
        })?;
        let mut copies: HashMap<_, Vec<_>> = HashMap::default();
        found.into_iter().flatten().for_each(|(original, copy)| copies.entry(original).or_default().push(copy));
        // Two folders that both pass for the copy of one run leave a doubt.
        originals.extend(copies.iter().filter(|(_, own)| own.len() == 1).map(|(&original, own)| (own[0], original)));

        let matched: HashSet<_> = copies.values().flatten().collect();
        events.retain(|(index, ..)| !matched.contains(index));
        launches.values_mut().for_each(|own| own.retain(|(_, index)| !copies.contains_key(index)));
    }
    absorb(runs, &originals);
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

/// The one of the `near` runs that `events` repeat. If their time makes that likely, one first value is proof enough.
fn original(
    events: &Found,
    near: &[(f64, usize)],
    is_likely: bool,
    runs: &[Run],
    fs: &TrackedFs,
) -> Result<Option<usize>> {
    if !(1..=MOST_RIVALS).contains(&near.len()) {
        return Ok(None);
    }
    let Some(end) = probe::last_number(events, STEP, fs)? else {
        return Ok((near.len() == 1).then_some(near[0].1));
    };
    let Some(own) = probe::start_of(events, fs)? else { return Ok(None) };
    let mut alike = Vec::new();
    for (index, log) in near.iter().filter_map(|&(_, index)| Some((index, runs[index].log.as_ref()?))) {
        let Some(theirs) = probe::start_of(log, fs)? else { continue };
        // A console has only the digits that were printed, and counts under a name of its own.
        let rounding = if log.is_console() { 1e-4 } else { 0.0 };
        let agrees = |column: &Column| {
            let pairs = column.numbers.iter().flatten().zip(theirs.column(&column.name)?.numbers.iter().flatten());
            let compared = pairs.take(if is_likely { 1 } else { usize::MAX });
            compared.map(|(&a, &b)| (a as f32 - b as f32).abs() <= rounding).reduce(|all, next| all && next)
        };
        let mut verdicts = own.columns.iter().filter(|own| words::is_metric(&own.name)).filter_map(agrees);
        // Trainings that were launched together share a learning rate, and often a first score of zero.
        if verdicts.clone().any(|agrees| agrees) && (is_likely || verdicts.all(|agrees| agrees)) {
            alike.push((index, log));
        }
    }
    let [(index, log)] = alike[..] else { return Ok(None) };
    // A tracker saves only now and then, and so mostly lags a little. Far behind, it must not replace the events.
    Ok((log.is_console() || probe::last_number(log, STEP, fs)? >= Some(end / 2.0)).then_some(index))
}
