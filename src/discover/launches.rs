//! Event files that a tracked job has opened as it began, as PyMARL does in `tb_logs/` beside `sacred/`.
//!
//! Their values would not do to tell: trainings of one seed start alike, and short ones have too few.

use std::ops::Range;

use super::copies::{Originals, absorb};
use super::learners::{is_events, opened_at, within};
use super::{Run, parameters, probe};
use crate::base::error::Result;
use crate::call::Call;
use crate::log::{TrackedFs, plain_name};

/// How many seconds after its launch a job opens them. Their names have only whole seconds.
const DELAY: Range<f64> = -1.0..3.0;

/// Joins each tracked run with the event folder that was begun with it on its host, unless others were begun then too.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let tracked: Vec<_> = (0..runs.len()).filter(|&index| runs[index].tracker().is_some()).collect();
    if tracked.is_empty() {
        return Ok(());
    }
    let opened = |run: &Run| {
        opened_at(run.log.as_ref().filter(|log| is_events(log) && !parameters::has_file(&run.folder))?.path())
    };
    let mut events: Vec<_> = runs.iter().zip(0..).filter_map(|(run, index)| Some((opened(run)?, index))).collect();
    if events.is_empty() {
        return Ok(());
    }
    let launches = call.map_small(&tracked, |&index| {
        let launch =
            runs[index].tracker().map(|(tracker, _)| tracker.launch(&runs[index].folder, &TrackedFs::new(call)));
        Ok(probe::unless_unreadable(launch.transpose())?.flatten().flatten())
    })?;
    let mut starts: Vec<_> =
        launches.iter().zip(0..).filter_map(|(own, place)| Some((own.as_ref()?.0, place))).collect();
    [&mut events, &mut starts].into_iter().for_each(|times| times.sort_by(|a, b| a.0.total_cmp(&b.0)));

    let pair = |&(start, place): &(f64, usize)| {
        let &[(opened, folder)] = within(&events, start + DELAY.start..start + DELAY.end) else { return None };
        let host = launches[place].as_ref()?.1.to_ascii_lowercase();
        let is_alone = within(&starts, opened - DELAY.end..opened - DELAY.start).len() == 1;
        (is_alone && plain_name(runs[folder].log.as_ref()?.path()).contains(&host)).then_some((folder, tracked[place]))
    };
    let pairs: Vec<_> = starts.iter().filter_map(pair).collect();
    let has_metrics = |index: usize| match runs[index].log.as_ref().filter(|log| !log.is_console()) {
        Some(log) => probe::unless_unreadable(probe::has_a_row(log, call)).map(|answer| answer == Some(true)),
        None => Ok(false),
    };
    let originals = call.map_small(&pairs, |&(events, tracked)| {
        Ok(if !has_metrics(tracked)? && has_metrics(events)? { (tracked, events) } else { (events, tracked) })
    })?;
    absorb(runs, &Originals::from_iter(originals));
    Ok(())
}
