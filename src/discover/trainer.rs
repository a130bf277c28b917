//! Hugging Face's Trainer: its newest state, carried on past that checkpoint from its event files.
//!
//! The state is saved only with a checkpoint, so in a live or a dead run it lags behind. Each process also writes
//! event files, to `runs/<time>_<host>`.

use std::path::{Path, PathBuf};

use super::choose::by_name;
use super::probe::{self, unless_unreadable};
use super::{Found, attempts};
use crate::base::error::Result;
use crate::formats::trainer_state;
use crate::log::{Component, Composite, Folder, Join, Log, STEP, TrackedFs, WALL_TIME};
use crate::record::HIDDEN;

pub const RUNS: &str = "runs";
/// How the start of a tag becomes that of the state's key.
const KEYS: &[(&str, &str)] = &[("train/", ""), ("eval/", "eval_"), ("test/", "test_"), (WALL_TIME, HIDDEN)];

/// The attempts of one training.
#[derive(Default)]
struct Training {
    folders: Vec<PathBuf>,
    events: Option<Log>,
    first_step: Option<f64>,
}

/// If `folder` is a Trainer's output, makes its `main` log the whole history. Returns the subfolders that this takes in.
pub fn carry_on(main: &mut Option<Found>, folder: &Folder, fs: &TrackedFs) -> Result<Vec<PathBuf>> {
    if !folder.has_subfolder(RUNS) {
        return Ok(Vec::new());
    }
    let own_state = main.as_ref().and_then(Found::known).filter(|log| log.format == &trainer_state::FORMAT).cloned();
    // Another main log, such as a home-made table, stays. The event folders are still no runs then.
    let keeps_main = main.is_some() && own_state.is_none();
    if keeps_main && !trainer_state::is_output(folder) {
        return Ok(Vec::new());
    }
    let state = if keeps_main { trainer_state::newest(folder, fs) } else { own_state };
    let Some((history, attempts)) = history(folder, state.as_ref(), fs)? else { return Ok(Vec::new()) };
    if !keeps_main {
        *main = Some(Found::Log(history));
    }
    Ok(attempts)
}

/// The history of the Trainer whose output `folder` is, given its `state`, and the subfolders that this takes in.
/// `None` if it has no event files there.
fn history(folder: &Folder, state: Option<&Log>, fs: &TrackedFs) -> Result<Option<(Log, Vec<PathBuf>)>> {
    let Some(runs) = unless_unreadable(fs.list(&folder.path.join(RUNS)))? else { return Ok(None) };
    let mut attempts = Vec::new();
    for path in runs.paths(runs.subfolders().filter(|name| attempts::is_dated(name))) {
        let found = unless_unreadable(fs.list(&path).and_then(|attempt| by_name(&attempt, fs)))?;
        let Some([(None, Found::Log(events))]) = found.as_deref() else { continue };
        let Some(sample) = probe::first_rows(events.path(), fs)?.filter(|sample| sample.is_events()) else { continue };
        // Without a state, only the tags tell a Trainer from any other user of PyTorch's default folder.
        if state.is_none() && sample.rows > 0 && sample.column("train/epoch").is_none() {
            return Ok(None);
        }
        attempts.push((path, events.clone(), sample.column(STEP).and_then(|steps| steps.first())));
    }
    if state.is_none() && attempts.iter().all(|(.., first_step)| first_step.is_none()) {
        return Ok(None);
    }
    attempts.sort_by(|(_, a, _), (_, b, _)| a.path().file_name().cmp(&b.path().file_name()));
    let mut trainings = group(attempts);
    let saved = state.map(|state| saved_step(state.path(), fs)).transpose()?.flatten();
    // A training that has not come as far as the state is a new one, which has yet to replace that.
    if let ([.., _, Training { events: Some(events), .. }], Some(saved)) = (&trainings[..], saved)
        && probe::last_number(&Found::Log(events.clone()), STEP, fs)?.is_none_or(|last| last < saved / 2.0)
    {
        trainings.pop();
    }
    let Some(Training { folders, events: Some(events), .. }) = trainings.pop() else { return Ok(None) };
    if state.is_some() && saved.is_none() {
        return Ok(state.map(|state| (state.clone(), folders)));
    }
    let events = Component { renames: KEYS, after: saved, ..events.into() };
    let components = state.cloned().map(Component::from).into_iter().chain([events]).collect();
    Ok(Some((Composite { components, join: Join::InTurn, counters: vec![STEP.into()] }.into(), folders)))
}

/// Groups attempts, each with its folder and its first step. One that starts from the beginning is a new training.
fn group(attempts: Vec<(PathBuf, Log, Option<f64>)>) -> Vec<Training> {
    let mut trainings = vec![Training::default()];
    for (folder, events, first_step) in attempts {
        let known = trainings.last().and_then(|training| training.first_step);
        if first_step.zip(known).is_some_and(|(start, first)| start <= first) {
            trainings.push(Training::default());
        }
        let Some(training) = trainings.last_mut() else { continue };
        training.folders.push(folder);
        training.first_step = training.first_step.or(first_step);
        match &mut training.events {
            Some(earlier) => earlier.members.extend(events.members),
            none => *none = Some(events),
        }
    }
    trainings
}

fn saved_step(state: &Path, fs: &TrackedFs) -> Result<Option<f64>> {
    Ok(unless_unreadable(trainer_state::saved_step(state, fs))?.flatten().map(|step| step as f64))
}
