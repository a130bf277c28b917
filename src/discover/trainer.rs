//! Hugging Face's Trainer: its newest state, carried on past that checkpoint from its event files.
//!
//! The state is saved only with a checkpoint, so in a live or a dead run it lags behind. Each process also writes
//! event files, to `runs/<time>_<host>` or to a `logging_dir` such as `logs`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::choose::by_name;
use super::probe::{self, unless_unreadable};
use super::sample::{Column, Sample};
use super::{Found, attempts, parts};
use crate::base::error::Result;
use crate::formats::{self, trainer_state};
use crate::log::{Component, Composite, Folder, Join, Log, STEP, TrackedFs, WALL_TIME, file_name, plain_name};
use crate::record::HIDDEN;

pub const RUNS: &str = "runs";
/// How the start of a tag becomes that of the state's key.
const KEYS: &[(&str, &str)] = &[("train/", ""), ("eval/", "eval_"), ("test/", "test_"), (WALL_TIME, HIDDEN)];

/// The event files of one attempt, or of all attempts of a training.
struct Events {
    folders: Vec<PathBuf>,
    log: Log,
    first_step: Option<f64>,
    /// The step and the value of its first loss.
    first_loss: Option<(f64, f64)>,
    /// Whether its first step is as far from zero as its next ones are from each other, and was reached before.
    /// It then only logs less often than the training before it.
    is_from_zero: bool,
    steps_per_epoch: Option<f64>,
    /// Whether its first rows reach the end of the training, as those of a short trial do.
    has_ended: bool,
}

impl Events {
    /// Whether `attempt`, which came next, is a new training rather than a resume of this one.
    fn is_replaced_by(&self, attempt: &Self) -> bool {
        let Some((old, new)) = self.first_step.zip(attempt.first_step) else { return false };
        // The epochs of a pre-empted job change their length too, if it comes back on other machines.
        let paces = self.steps_per_epoch.zip(attempt.steps_per_epoch).filter(|_| self.has_ended);
        new <= old || attempt.is_from_zero || paces.is_some_and(|(old, new)| (new / old - 1.0).abs() > 0.1)
    }
}

/// If `folder` is a Trainer's output, makes its `main` log the whole history. Returns the subfolders that this takes in.
pub fn carry_on(main: &mut Option<Found>, folder: &Folder, fs: &TrackedFs) -> Result<Vec<PathBuf>> {
    let own_state = main.as_ref().and_then(Found::known).filter(|log| log.format == &trainer_state::FORMAT).cloned();
    // Another main log, such as a home-made table, stays. The event folders are still no runs then.
    let keeps_main = main.is_some() && own_state.is_none();
    if (own_state.is_none() && !folder.has_subfolder(RUNS)) || (keeps_main && !trainer_state::is_output(folder)) {
        return Ok(Vec::new());
    }
    let state = if keeps_main { trainer_state::newest(folder, fs) } else { own_state };
    let attempts = attempts_in(folder, state.as_ref(), fs)?;
    if state.is_none() && attempts.iter().all(|attempt| attempt.first_step.is_none()) {
        return Ok(Vec::new());
    }
    // A start that died before its first row is no training, whichever it was meant to be.
    let aborted = attempts.iter().filter(|attempt| attempt.first_step.is_none());
    let mut taken: Vec<_> = aborted.flat_map(|attempt| attempt.folders.clone()).collect();
    let saved = state.as_ref().map(|state| saved_step(state.path(), fs)).transpose()?.flatten();
    let Some(Events { folders, log, .. }) = training_of(state.as_ref(), saved, group(attempts), fs)? else {
        return Ok(taken);
    };
    taken.extend(folders);
    if !keeps_main && (state.is_none() || saved.is_some()) {
        let events = Component { renames: KEYS, after: saved, ..log.into() };
        let components = state.map(Component::from).into_iter().chain([events]).collect();
        *main = Some(Found::Log(Composite { components, join: Join::InTurn, counters: vec![STEP.into()] }.into()));
    }
    Ok(taken)
}

/// The attempts whose event files lie below `folder`, oldest first. There are none unless they are a Trainer's.
fn attempts_in(folder: &Folder, state: Option<&Log>, fs: &TrackedFs) -> Result<Vec<Events>> {
    let has_state = state.is_some();
    let logs_in = |below: &Folder| -> Result<Option<Log>> {
        let found = unless_unreadable(by_name(below, fs))?;
        Ok(if let Some([(None, Found::Log(log))]) = found.as_deref() { Some(log.clone()) } else { None })
    };
    let holds_events = |name: &&OsStr| *name == RUNS || (has_state && name.to_str().is_some_and(parts::is_container));
    let mut logs = Vec::new();
    for path in folder.paths(folder.subfolders().filter(holds_events)) {
        let Some(below) = unless_unreadable(fs.list(&path))? else { continue };
        // People rename the only event folder, which its first loss then has to vouch for.
        let is_attempt = |name: &&OsStr| attempts::is_dated(name) || (has_state && below.subfolders().nth(1).is_none());
        for own in below.paths(below.subfolders().filter(is_attempt)) {
            let Some(attempt) = unless_unreadable(fs.list(&own))? else { continue };
            let Some(log) = logs_in(&attempt)? else { continue };
            if attempts::is_dated(file_name(&own)) || state.map_or(Ok(false), |state| starts_like(&log, state, fs))? {
                // Older Trainers call `add_hparams`, which makes a subfolder.
                let added =
                    attempt.paths(attempt.subfolders().filter(|name| name.to_str().is_some_and(parts::is_time)));
                logs.push(([vec![own], added].concat(), log));
            }
        }
        if has_state && let Some(log) = logs_in(&below)? {
            logs.extend(
                log.members.iter().map(|file| (vec![path.clone()], Log::of_file(log.format, file.path.to_path_buf()))),
            );
        }
    }
    logs.sort_by(|(_, a), (_, b)| a.path().file_name().cmp(&b.path().file_name()));
    let mut attempts: Vec<Events> = Vec::new();
    for (folders, log) in logs {
        let Some(sample) = probe::first_rows(log.path(), fs)?.filter(|sample| sample.is_events()) else { continue };
        let first = |name| sample.column(name).and_then(Column::first);
        // Only the tags tell a Trainer from any other user of these folders.
        if sample.rows == 0 || first("train/epoch").is_some() || (has_state && first("train/loss").is_some()) {
            let first_step = first(STEP);
            let is_from_zero = first_step.is_some() && first_step == sample.column(STEP).and_then(Column::gap);
            let earlier = attempts.iter().rfind(|earlier| is_from_zero && earlier.first_step.is_some());
            let reached = earlier.map(|own| probe::last_number(&Found::Log(own.log.clone()), STEP, fs)).transpose()?;
            let is_from_zero = reached.is_some_and(|reached| reached >= first_step);
            attempts.push(Events {
                folders,
                log,
                first_step,
                first_loss: points(&sample, "train/loss").next(),
                is_from_zero,
                steps_per_epoch: steps_per_epoch(&sample),
                has_ended: first("train/train_runtime").is_some(),
            });
        } else if !has_state {
            return Ok(Vec::new());
        }
    }
    Ok(attempts)
}

/// Whether the first loss in `events` is that of `state`.
fn starts_like(events: &Log, state: &Log, fs: &TrackedFs) -> Result<bool> {
    let Some(own) = probe::first_rows(events.path(), fs)?.and_then(|sample| sample.column("train/loss")?.first())
    else {
        return Ok(false);
    };
    Ok(unless_unreadable(trainer_state::first_loss(state.path(), fs))?
        .flatten()
        .is_some_and(|saved| !differ(own, saved)))
}

/// A state has its losses rounded.
fn differ(logged: f64, saved: f64) -> bool {
    (logged - saved).abs() > 1e-4 * saved.abs().max(1.0)
}

/// The steps at which `sample` has a value of `tag`, each with that value.
fn points(sample: &Sample, tag: &str) -> impl DoubleEndedIterator<Item = (f64, f64)> {
    let numbers = |name: &str| sample.column(name).map_or(&[][..], |column| &column.numbers);
    numbers(STEP).iter().zip(numbers(tag)).filter_map(|(step, value)| step.zip(*value))
}

fn steps_per_epoch(sample: &Sample) -> Option<f64> {
    /// Older Trainers round the epoch to two digits, which leaves little of a smaller one.
    const LEAST: f64 = 0.2;
    let (step, epoch) = points(sample, "train/epoch").next_back()?;
    (epoch >= LEAST).then(|| step / epoch)
}

/// Groups attempts into trainings. One that starts from the beginning is a new training.
fn group(attempts: Vec<Events>) -> Vec<Events> {
    let mut trainings: Vec<Events> = Vec::new();
    for attempt in attempts {
        match trainings.last_mut().filter(|training| !training.is_replaced_by(&attempt)) {
            Some(training) => {
                if attempt.first_step.is_some() {
                    (training.steps_per_epoch, training.has_ended) = (attempt.steps_per_epoch, attempt.has_ended);
                }
                training.folders.extend(attempt.folders);
                training.log.members.extend(attempt.log.members);
                training.first_loss = training.first_loss.or(attempt.first_loss);
                training.first_step = training.first_step.or(attempt.first_step);
            }
            None => trainings.push(attempt),
        }
    }
    trainings
}

/// The last of `trainings` that may have saved `state`, at the step `saved`.
fn training_of(
    state: Option<&Log>,
    saved: Option<f64>,
    mut trainings: Vec<Events>,
    fs: &TrackedFs,
) -> Result<Option<Events>> {
    let Some((state, saved)) = state.zip(saved) else { return Ok(trainings.pop()) };
    let first = |read: fn(&Path, &TrackedFs) -> Result<Option<f64>>| unless_unreadable(read(state.path(), fs));
    if !trainings.is_empty()
        && let Some(loss) = first(trainer_state::first_loss)?.flatten()
    {
        let differs = |own: &Events| own.first_loss.map(|(_, own)| differ(own, loss));
        if trainings.iter().any(|own| differs(own) == Some(false)) {
            trainings.retain(|own| differs(own) == Some(false));
        } else {
            // A training's first events may be gone, and its first loss is then one from after a resume.
            let step = first(trainer_state::first_step)?.flatten();
            trainings.retain(|own| own.first_loss.is_none_or(|(at, _)| ![own.first_step, Some(at)].contains(&step)));
        }
    }
    // One that has not come as far as the state is a new one, which has yet to replace that.
    while let [_, .., last] = &trainings[..]
        && probe::last_number(&Found::Log(last.log.clone()), STEP, fs)?.is_none_or(|last| last < saved / 2.0)
    {
        trainings.pop();
    }
    Ok(trainings.pop())
}

/// Whether both are states, and `log` goes no further. A training that resumed from `original` would.
pub fn is_earlier_state(log: &Found, original: &Found, fs: &TrackedFs) -> Result<bool> {
    let is_state = |log: &Found| formats::of_name(&plain_name(log.path())) == Some(&trainer_state::FORMAT);
    if !is_state(log) || !is_state(original) {
        return Ok(false);
    }
    Ok(saved_step(log.path(), fs)?.zip(saved_step(original.path(), fs)?).is_some_and(|(own, other)| own <= other))
}

fn saved_step(state: &Path, fs: &TrackedFs) -> Result<Option<f64>> {
    Ok(unless_unreadable(trainer_state::saved_step(state, fs))?.flatten().map(|step| step as f64))
}
