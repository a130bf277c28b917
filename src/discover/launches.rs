//! Event files that a tracked job has opened as it began, as PyMARL does in `tb_logs/` beside `sacred/`.
//!
//! Values alone cannot pair the two, since trainings of one seed start alike and short ones have too few.

use std::ops::Range;

use foldhash::HashMap;

use super::copies::absorb;
use super::learners::{is_events, opened_at, within};
use super::sample::Column;
use super::{Found, Run, parameters, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{STEP, TrackedFs, plain_name};

/// How many seconds after its launch a job opens its event file, whose name has only whole seconds: mostly at once,
/// and else after it has imported TensorFlow.
const DELAYS: [Range<f64>; 2] = [-1.0..3.0, 3.0..20.0];
/// The values of so many launches are compared with those of one event folder.
const MOST_AT_ONCE: usize = 16;

/// Joins each tracked run with the event folder that was begun with it on its host, and has its values.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let tracked: Vec<_> = (0..runs.len()).filter(|&index| runs[index].tracker().is_some()).collect();
    if tracked.is_empty() {
        return Ok(());
    }
    let opened = |run: &Run| {
        opened_at(run.log.as_ref().filter(|log| is_events(log) && !parameters::has_file(&run.folder))?.path())
    };
    let events: Vec<_> = runs.iter().zip(0..).filter_map(|(run, index)| Some((opened(run)?, index))).collect();
    if events.is_empty() {
        return Ok(());
    }
    let launches = call.map_small(&tracked, |&index| {
        let launch =
            runs[index].tracker().map(|(tracker, _)| tracker.launch(&runs[index].folder, &TrackedFs::new(call)));
        Ok(probe::unless_unreadable(launch.transpose())?.flatten().flatten())
    })?;
    let starts = launches.iter().zip(0..).filter_map(|(own, place)| Some((own.as_ref()?.0, place)));
    let mut starts: Vec<_> = starts.collect();
    starts.sort_by(|a, b| a.0.total_cmp(&b.0));
    let found = call.map_small(&events, |&(opened, index)| {
        let (Some(log), fs) = (&runs[index].log, &TrackedFs::new(call)) else { return Ok(None) };
        let name = format!("{}.", plain_name(log.path()));
        let is_on_its_host = |place: &usize| {
            launches[*place]
                .as_ref()
                .is_some_and(|(_, host)| name.contains(&format!(".{}.", host.to_ascii_lowercase())))
        };
        for delay in DELAYS {
            let near = within(&starts, opened - delay.end..opened - delay.start).iter().rev();
            let near = near.take(MOST_AT_ONCE + 1).map(|&(_, place)| place).collect::<Vec<_>>();
            if near.len() > MOST_AT_ONCE {
                break;
            }
            let near: Vec<_> = near.into_iter().filter(is_on_its_host).map(|place| tracked[place]).collect();
            if !near.is_empty() {
                return Ok(original(log, &near, runs, fs)?.map(|original| (index, original)));
            }
        }
        Ok(None)
    })?;
    // Two folders that both pass for the copy of one run leave a doubt.
    let mut copies: HashMap<_, Vec<_>> = HashMap::default();
    found.into_iter().flatten().for_each(|(copy, original)| copies.entry(original).or_default().push(copy));
    let sole = copies.into_iter().filter(|(_, copies)| copies.len() == 1);
    absorb(runs, &sole.map(|(original, copies)| (copies[0], original)).collect());
    Ok(())
}

/// The one of the `near` runs that `events` repeat. Events without a row go by their time alone.
fn original(events: &Found, near: &[usize], runs: &[Run], fs: &TrackedFs) -> Result<Option<usize>> {
    let Some(end) = probe::last_number(events, STEP, fs)? else { return Ok(Some(near[0]).filter(|_| near.len() == 1)) };
    let Some(own) = probe::start_of(events, fs)? else { return Ok(None) };
    let mut alike = Vec::new();
    for (&index, log) in near.iter().filter_map(|index| Some((index, runs[*index].log.as_ref()?))) {
        let Some(theirs) = probe::start_of(log, fs)? else { continue };
        // A console has only the digits that were printed, and counts under a name of its own.
        let rounding = if log.is_console() { 1e-4 } else { 0.0 };
        let agrees = |column: &Column| {
            let (ours, theirs) = column.first().zip(theirs.column(&column.name)?.first())?;
            Some((ours as f32 - theirs as f32).abs() <= rounding)
        };
        let verdicts: Vec<_> =
            own.columns.iter().filter(|own| words::is_metric(&own.name)).filter_map(agrees).collect();
        // Trainings that were launched together share a learning rate, and often a first score of zero.
        if verdicts.contains(&true) && (near.len() == 1 || !verdicts.contains(&false)) {
            alike.push((index, log));
        }
    }
    let [(index, log)] = alike[..] else { return Ok(None) };
    // A tracker saves only now and then, and so mostly lags a little. Far behind, it must not replace the events.
    Ok((log.is_console() || probe::last_number(log, STEP, fs)? >= Some(end / 2.0)).then_some(index))
}
