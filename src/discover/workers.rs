//! Files that are named like those of one job's workers, and are not: an evaluation's, or those of other trainings.

use std::path::PathBuf;

use super::{Found, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::formats;
use crate::log::{File, Log, TrackedFs};

/// The workers of one job mostly begin within so many seconds of each other, which settles it without a look at their ends.
const AT_ONCE: f64 = 5.0;
/// Those that are slow to start still begin within so many seconds.
const AT_LAST: f64 = 60.0;

/// Whether `file` is that of an evaluation environment. That is no training worker, so its episodes are another log.
pub fn is_evaluation(file: &File) -> bool {
    let worker = || formats::of_name(&file.plain).and_then(|format| format.worker);
    words::may_be_held_out(file.plain.as_bytes())
        && worker().is_some_and(|name_of| words::is_held_out(&name_of(file.name.as_ref())))
}

/// The files of `log`, if each is a training of its own, as `ppo.monitor.csv` and `sac.monitor.csv` mostly are.
///
/// Each has then begun after the last episode of the one before, or long after its start and under another name.
/// Workers that are only numbered cost no look.
pub fn apart(log: &Log, fs: &TrackedFs) -> Result<Option<Vec<PathBuf>>> {
    let letters = |index: usize| log.members[index].worker.as_deref().unwrap_or_default().matches(char::is_alphabetic);
    let is_named = log.members.len() > 1 && (0..log.members.len()).any(|index| letters(index).next().is_some());
    let Some(timeline) = log.timeline().filter(|_| is_named) else { return Ok(None) };
    let mut starts: Vec<(f64, usize)> = Vec::new();
    for (index, file) in log.members.iter().enumerate() {
        let start = probe::first_rows(&file.path, fs)?.and_then(|sample| sample.origin);
        let is_alone = |start: &f64| starts.first().is_none_or(|(first, _)| (start - first).abs() > AT_ONCE);
        let Some(start) = start.filter(is_alone) else { return Ok(None) };
        starts.push((start, index));
    }
    starts.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (&(start, earlier), &(next_start, later)) in starts.iter().zip(&starts[1..]) {
        let pause = next_start - start;
        if pause <= AT_LAST || letters(earlier).eq(letters(later)) {
            let file = Found::Log(Log::of_file(log.format, log.members[earlier].path.clone()));
            if probe::last_number(&file, timeline.column, fs)?.is_none_or(|length| length >= pause) {
                return Ok(None);
            }
        }
    }
    Ok(Some(log.members.iter().map(|file| file.path.clone()).collect()))
}
