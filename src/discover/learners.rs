//! Stable-Baselines3 writes a training's episodes to monitors, and its updates to event files in a folder such as `PPO_1`.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::copies::{Originals, absorb};
use super::sample::Sample;
use super::{Found, Run, choose, probe};
use crate::base::error::Result;
use crate::call::Call;
use crate::log::{Log, TrackedFs, plain_name};

/// How many seconds after its monitors a training opens its event file. The model is built in between.
const DELAY: Range<f64> = -2.0..120.0;

fn is_numbered(name: &OsStr) -> bool {
    name.to_str().and_then(|name| name.rsplit_once('_')).is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

/// When the event file at `path` was begun, in seconds since 1970, as its name says.
pub fn opened_at(path: &Path) -> Option<f64> {
    plain_name(path).split_once("tfevents.")?.1.split('.').next()?.parse().ok()
}

pub fn is_events(log: &Found) -> bool {
    log.known().is_some_and(|log| log.timeline().is_some() && !log.has_workers()) && !log.is_tracked()
}

fn monitors(run: &Run) -> Option<&Log> {
    run.log.as_ref()?.known().filter(|log| log.has_workers())
}

/// The `PPO_1` beside the monitors of `run`, if no `PPO_2` followed.
fn only_folder(run: &Run) -> Option<PathBuf> {
    let mut numbered = monitors(run).map(|_| run.folder.subfolders().filter(|name| is_numbered(name)))?;
    numbered.next().filter(|_| numbered.next().is_none()).map(|name| run.folder.path_of(name))
}

/// Whether `run` is the event files in the [only numbered folder](only_folder) of `above`.
pub fn is_only_one_of(run: &Run, above: &Run) -> bool {
    run.log.as_ref().is_some_and(is_events) && only_folder(above).is_some_and(|path| path == run.folder.path)
}

/// Those event files, for a folder that is read by itself. In a sweep they are among its copies.
pub fn events_of(run: &Run, fs: &TrackedFs) -> Result<Option<Found>> {
    let below = only_folder(run).map(|path| probe::unless_unreadable(fs.list(&path))).transpose()?.flatten();
    Ok(below.and_then(|below| choose::usual_logs(&below, fs).next().filter(is_events)))
}

/// Joins monitors with the numbered event folder that was begun right after them, unless others were begun then too.
pub fn join_by_time(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let opened = |run: &Run| {
        let log =
            run.log.as_ref().filter(|log| is_events(log) && run.folder.path.file_name().is_some_and(is_numbered))?;
        opened_at(log.path())
    };
    let lone: Vec<_> =
        (0..runs.len()).filter(|&index| monitors(&runs[index]).is_some() && runs[index].copies.is_empty()).collect();
    if lone.is_empty() {
        return Ok(());
    }
    let learners: Vec<_> = runs.iter().zip(0..).filter_map(|(run, index)| Some((opened(run)?, index))).collect();
    if learners.is_empty() {
        return Ok(());
    }
    let starts =
        call.map_small(&lone, |&index| Ok(first_rows(&runs[index], call)?.and_then(|sample| sample.origin)))?;
    let starts = starts.into_iter().zip(lone).filter_map(|(start, index)| Some((start?, index))).collect();

    let mut originals = Originals::new();
    for (episodes, learner) in begun_together(starts, learners, DELAY) {
        if has_own_tags(&runs[learner], call)? {
            // Monitors above several trainings were written over by each, and so their folder names none of them.
            let is_shared = runs[learner].folder.path.starts_with(&runs[episodes].folder.path);
            originals.extend([if is_shared { (episodes, learner) } else { (learner, episodes) }]);
        }
    }
    absorb(runs, &originals);
    Ok(())
}

/// Whether the event files of `run` have a tag that only Stable-Baselines3 logs. Lightning numbers its folders too.
fn has_own_tags(run: &Run, call: &Call) -> Result<bool> {
    let sample = first_rows(run, call)?;
    Ok(sample.is_some_and(|sample| ["time/fps", "rollout/ep_rew_mean"].iter().any(|tag| sample.column(tag).is_some())))
}

fn first_rows(run: &Run, call: &Call) -> Result<Option<Arc<Sample>>> {
    run.log.as_ref().map_or(Ok(None), |log| probe::first_rows(log.path(), &TrackedFs::new(call)))
}

/// Pairs each of `starts` with the one of `openings` that follows it within `delay`, unless either has a rival.
///
/// Each is a time in seconds and an index, and the pairs are of those indexes.
fn begun_together(
    mut starts: Vec<(f64, usize)>,
    mut openings: Vec<(f64, usize)>,
    delay: Range<f64>,
) -> Vec<(usize, usize)> {
    starts.sort_by(|a, b| a.0.total_cmp(&b.0));
    openings.sort_by(|a, b| a.0.total_cmp(&b.0));
    let pair = |&(start, first): &(f64, usize)| {
        let &[(opened, second)] = within(&openings, start + delay.start..start + delay.end) else { return None };
        (within(&starts, opened - delay.end..opened - delay.start).len() == 1).then_some((first, second))
    };
    starts.iter().filter_map(pair).collect()
}

/// Those of the `sorted` runs whose time lies in `span`.
pub fn within(sorted: &[(f64, usize)], span: Range<f64>) -> &[(f64, usize)] {
    let place = |time: f64| sorted.partition_point(|run| run.0 < time);
    &sorted[place(span.start)..place(span.end)]
}
