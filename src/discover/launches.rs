//! Event files that a tracked job has opened as it began, as PyMARL does in `tb_logs/` beside `sacred/`.
//!
//! Values alone cannot pair the two, since trainings of one seed start alike and short ones have too few.

use std::ops::Range;

use super::copies::absorb;
use super::learners::{begun_together, is_events, opened_at};
use super::sample::Column;
use super::{Found, Run, parameters, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{STEP, TrackedFs, plain_name};

/// How many seconds after its launch a job opens its event file, whose name has only whole seconds.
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
    let events: Vec<_> = runs.iter().zip(0..).filter_map(|(run, index)| Some((opened(run)?, index))).collect();
    if events.is_empty() {
        return Ok(());
    }
    let launches = call.map_small(&tracked, |&index| {
        let launch =
            runs[index].tracker().map(|(tracker, _)| tracker.launch(&runs[index].folder, &TrackedFs::new(call)));
        Ok(probe::unless_unreadable(launch.transpose())?.flatten().flatten())
    })?;
    let starts = launches.iter().zip(0..).filter_map(|(own, place)| Some((own.as_ref()?.0, place))).collect();
    let on_one_host = |(place, folder): (usize, usize)| {
        let host = launches[place].as_ref()?.1.to_ascii_lowercase();
        let name = plain_name(runs[folder].log.as_ref()?.path());
        format!("{name}.").contains(&format!(".{host}.")).then_some((folder, tracked[place]))
    };
    let pairs: Vec<_> = begun_together(starts, events, DELAY).into_iter().filter_map(on_one_host).collect();
    let originals = call.map_small(&pairs, |&(events, tracked)| {
        let Some((copy, original)) = runs[events].log.as_ref().zip(runs[tracked].log.as_ref()) else { return Ok(None) };
        Ok(adds_little_history(copy, original, &TrackedFs::new(call))?.then_some((events, tracked)))
    })?;
    absorb(runs, &originals.into_iter().flatten().collect());
    Ok(())
}

/// Whether `events` have no row, or have a metric that starts as in `original`, which is printed or goes at least
/// half as far. A tracker saves only now and then, and so mostly lags a little.
fn adds_little_history(events: &Found, original: &Found, fs: &TrackedFs) -> Result<bool> {
    let Some(end) = probe::last_number(events, STEP, fs)? else { return Ok(true) };
    let Some((own, theirs)) = probe::start_of(events, fs)?.zip(probe::start_of(original, fs)?) else {
        return Ok(false);
    };
    // A console has only the digits that were printed, and counts under a name of its own.
    let rounding = if original.is_console() { 1e-4 } else { 0.0 };
    let agrees = |column: &Column| {
        let firsts = column.first().zip(theirs.column(&column.name).and_then(Column::first));
        words::is_metric(&column.name) && firsts.is_some_and(|(a, b)| (a as f32 - b as f32).abs() <= rounding)
    };
    Ok(own.columns.iter().any(agrees)
        && (original.is_console() || probe::last_number(original, STEP, fs)? >= Some(end / 2.0)))
}
