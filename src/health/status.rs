//! Judging a run by its writer's record, its last words, its budget and its silence, in that order.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::Checkup;
use super::consoles::{ErrorFile, LastWords, TOGETHER};
use super::course::{Course, Progress, Reach};
use crate::base::duration::spell;
use crate::base::error::Result;
use crate::base::notes::{Notes, OnBadLines, Topic};
use crate::call::{Call, Options};
use crate::discover::Run;
use crate::engine::Reader;
use crate::log::{Stage, State, TrackedFs};
use crate::table::TextColumns;

/// A run is stalled only once it has been silent for so many times its usual gap between rows.
const SILENT_GAPS: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Stalled,
    Failed,
    Finished,
    Unknown,
}

/// How a run is doing.
pub struct Verdict {
    pub status: Status,
    pub evidence: String,
    /// Why it failed, in a word or two, if that is known.
    pub cause: Option<String>,
    /// When it was last known to be alive.
    pub written: Option<SystemTime>,
    pub step: Option<f64>,
    /// The share of its budget that it has used.
    pub progress: Option<f64>,
    /// The seconds until it has used all of it.
    pub eta: Option<f64>,
    /// Whether its tracker has [ruled it out](Stage::RuledOut).
    pub is_ruled_out: bool,
    pub(super) course: Course,
}

/// Judges each run of the sweep.
pub fn verdicts(checkup: Checkup, call: &Call) -> Result<(Vec<Verdict>, Notes)> {
    let options = Options {
        columns: None,
        having: None,
        metrics: Vec::new(),
        on_bad_lines: OnBadLines::Skip,
        skims_parameters: true,
        ..(**call.options).clone()
    };
    let call = &Call { options: &Arc::new(options), last: Some(1), ..*call };
    let sweep = checkup.sweep;
    let (states, notes) = states(checkup, call)?;
    let (lags, stamps, consoles) = (lags(&sweep.runs, &states), sweep.stamps(call)?, checkup.consoles.of(sweep, call)?);
    let batches = call.in_batches(&Vec::from_iter(0..sweep.runs.len()), |indexes| {
        let mut reader = Reader::new(&sweep.root, TextColumns::default(), call).in_sweep(1);
        let judge = |&index: &usize| {
            let (run, state) = (&sweep.runs[index], states[index].as_ref());
            let may_stall = state.is_some_and(|state| state.stage == Stage::Running);
            let course = |fs: &TrackedFs| Course::of(run, &sweep.root, may_stall, &mut reader, fs);
            let course = checkup.recall(|memory| &memory.courses, run, call, course)?;
            let written = stamps[index].iter().map(|stamp| stamp.modified).max();
            let has_rows = stamps[index].iter().any(|stamp| stamp.len > 0);
            let written = state.and_then(|state| state.alive).or(written);
            Case { checkup, run, state, lag: lags[index], consoles: &consoles[index], written, has_rows, call }
                .judge(course)
        };
        indexes.iter().map(judge).collect::<Result<Vec<_>>>()
    })?;
    Ok((batches.into_iter().flatten().collect(), notes))
}

/// What is recorded of each run, with words that name the recorder.
fn states(checkup: Checkup, call: &Call) -> Result<(Vec<Option<State>>, Notes)> {
    let runs = &checkup.sweep.runs;
    let found =
        call.map_small(runs, |run| Ok(checkup.recall(|memory| &memory.states, run, call, |fs| run.state(fs))))?;
    let (mut states, mut notes, mut noted) = (Vec::new(), Notes::default(), HashSet::default());
    for (run, state) in runs.iter().zip(found) {
        states.push(match state {
            Ok(state) => state.map(|state| State { word: format!("{} says {}", run.recorder(), state.word), ..state }),
            Err(error) if error.ends_call() => return Err(error),
            Err(error) if run.tracker().is_some() => {
                Some(State::new(Stage::Unknown, format!("its state could not be read: {error}")))
            }
            // All the trials of an experiment meet the same fault.
            Err(error) => {
                if noted.insert(error.to_string()) {
                    notes.add(Topic::Header, || error.place_and_cause());
                }
                None
            }
        });
    }
    Ok((states, notes))
}

/// For each run, the seconds for which others of its store have reported and it has not.
///
/// A file's time cannot tell that: Tune copies every log at each sync, and the trials of a study share one file.
/// Where only a trial's start is recorded, it lags once it has taken ten times as long as any that has ended.
fn lags<'a>(runs: &'a [Run], states: &[Option<State>]) -> Vec<f64> {
    let store = |run: &'a Run| -> Option<&'a Path> {
        if run.archived().is_some() { Some(run.log.as_ref()?.path()) } else { run.folder.path.parent() }
    };
    let mut stores = HashMap::<_, (Option<i64>, Option<i64>)>::default();
    for (run, state) in runs.iter().zip(states).filter_map(|(run, state)| Some((run, state.as_ref()?))) {
        let (latest, longest) = stores.entry(store(run)).or_default();
        *latest = state.began.max(state.reported).max(*latest);
        *longest = state.reported.zip(state.began).map(|(end, start)| end - start).max(*longest);
    }
    let lag = |run: &'a Run, state: &State| {
        let (latest, longest) = *stores.get(&store(run))?;
        let has_heartbeat = run.archived().is_some_and(|own| own.written.is_some());
        let lag = latest? - state.reported.or(state.began).filter(|_| !has_heartbeat)?;
        (state.reported.is_some() || lag as f64 > SILENT_GAPS * longest? as f64).then_some(lag as f64)
    };
    runs.iter()
        .zip(states)
        .map(|(run, state)| state.as_ref().and_then(|state| lag(run, state)).unwrap_or(0.0))
        .collect()
}

/// What is known of one run besides its rows.
struct Case<'a> {
    checkup: Checkup<'a>,
    run: &'a Run,
    state: Option<&'a State>,
    lag: f64,
    consoles: &'a [PathBuf],
    written: Option<SystemTime>,
    has_rows: bool,
    call: &'a Call<'a>,
}

/// A failure in words, and its cause in a word or two.
type Failure = (String, Option<String>);

impl Case<'_> {
    fn judge(&self, course: Course) -> Result<Verdict> {
        let (stage, said) = (self.state.map(|state| state.stage), self.state.map(|state| state.word.clone()));
        let (mut cause, mut silence) = (None, 0.0);
        let (status, evidence) = match (stage, said, course.mark) {
            (Some(Stage::Finished | Stage::RuledOut), Some(said), _) => (Status::Finished, said),
            (Some(Stage::Unknown), Some(said), _) => (Status::Unknown, said),
            (None, _, Some(mark)) => (Status::Finished, mark.into()),
            (_, said, _) => {
                let find = |fs: &TrackedFs| LastWords::of(self.run, self.consoles, fs);
                let words =
                    self.checkup.recall_among(|memory| &memory.endings, self.run, self.consoles, self.call, find)?;
                let alive = self.written.map(|written| words.busy.map_or(written, |busy| busy.max(written)));
                silence = alive.map_or(0.0, |time| self.call.options.clock.since(time).as_secs_f64());
                match (self.failure(&words, &course, silence)?, said) {
                    (Some((evidence, own)), _) => {
                        cause = own;
                        (Status::Failed, evidence)
                    }
                    (None, Some(said)) if stage == Some(Stage::Failed) => (Status::Failed, said),
                    (None, said) => self.by_silence(said, &course, &words, silence),
                }
            }
        };
        let is_used_up = |progress: &Progress| status == Status::Finished && progress.reach != Reach::Short;
        let time_left = |progress: Progress| {
            Some((progress.budget.total - progress.done) * progress.pace? - silence.min(course.gap?))
        };
        Ok(Verdict {
            status,
            evidence,
            cause,
            written: self.written,
            step: course.step.as_ref().map(|&(_, step)| step),
            progress: course.progress.map(|progress| if is_used_up(&progress) { 1.0 } else { progress.share() }),
            eta: course.progress.filter(|_| status == Status::Running).and_then(time_left).map(|left| left.max(0.0)),
            is_ruled_out: stage == Some(Stage::RuledOut),
            course,
        })
    }

    /// The failure that Tune's error file or the end of the console shows.
    fn failure(&self, words: &LastWords, course: &Course, silence: f64) -> Result<Option<Failure>> {
        let (fs, failed) = (&TrackedFs::new(self.call), self.state.filter(|state| state.stage == Stage::Failed));
        // A trial that was retried keeps its file. File times are coarse, and a crash can follow a write within one tick.
        let describe = |file: &ErrorFile| match (failed, self.state) {
            (Some(state), _) => Some(state.word.clone()),
            (None, Some(_)) => None,
            _ if !self.has_rows => Some(format!("{} and no rows", file.name)),
            _ => (Some(file.modified) >= self.written).then(|| format!("{} is newer than the log", file.name)),
        };
        if let Some(file) =
            ErrorFile::of(self.run, self.checkup.memory.is_some(), fs).filter(|_| self.run.archived().is_none())
            && let Some(start) = describe(&file)
        {
            return Ok(Some(match file.last_line(fs)? {
                Ok(line) if line.is_empty() => (start, None),
                Ok(line) => (format!("{start}: {}", shortened(&line)), line.split(':').next().map(shortened)),
                Err(why) => (format!("{start}, though {why}"), None),
            }));
        }
        let Some((death, path, printed)) = &words.death else { return Ok(None) };
        let has_gone_on = self.written.is_some_and(|written| written > *printed + TOGETHER);
        let is_used_up = course.progress.is_some_and(|progress| progress.reach != Reach::Short);
        let may_go_on = death.is_doubtful && failed.is_none() && (is_used_up || silence <= self.patience(course));
        let start = failed.map_or(String::new(), |state| format!("{}; ", state.word));
        let evidence = start + &self.quoted(&death.line, path);
        Ok((!has_gone_on && !may_go_on).then(|| (evidence, Some(death.cause.clone()))))
    }

    /// A `line` of the file at `path`, after that file's name.
    fn quoted(&self, line: &str, path: &Path) -> String {
        let file = path.strip_prefix(&self.checkup.sweep.root).ok().filter(|own| own.file_name().is_some());
        format!("{}: {}", file.unwrap_or(path).display(), shortened(line))
    }

    /// The seconds for which the run may be silent.
    fn patience(&self, course: &Course) -> f64 {
        self.checkup.stalled_after.max(SILENT_GAPS * course.gap.unwrap_or_default())
    }

    /// The status of a run that has neither ended nor died by any record. `said` is that it is running.
    fn by_silence(&self, said: Option<String>, course: &Course, words: &LastWords, silence: f64) -> (Status, String) {
        let patience = self.patience(course);
        if let Some((line, path)) = words.farewell.as_ref().filter(|_| silence > self.checkup.stalled_after) {
            return (Status::Finished, self.quoted(line, path));
        }
        let budget = |own: Progress| format!("its budget, {}={}", own.budget.name, own.budget.total);
        match (said, course.progress) {
            (None, Some(own)) if own.reach == Reach::Reached => {
                (Status::Finished, format!("it has reached {}", budget(own)))
            }
            (_, Some(own)) if own.reach != Reach::Short && silence > patience => {
                (Status::Finished, format!("it has logged the last row of {}", budget(own)))
            }
            (Some(said), _) if silence > patience => {
                (Status::Stalled, format!("{said}, but nothing was written for {}", spell(silence)))
            }
            (Some(said), _) if self.lag > patience => {
                (Status::Stalled, format!("{said}, but it was silent for {} while others reported", spell(self.lag)))
            }
            (Some(said), _) => (Status::Running, said),
            _ if self.written.is_none() => (Status::Unknown, "no log yet".into()),
            _ if silence <= self.checkup.stalled_after => (Status::Running, "a recent write".into()),
            _ if silence <= patience => {
                (Status::Running, format!("its rows come about every {}", spell(course.gap.unwrap_or_default())))
            }
            (None, Some(own)) => {
                (Status::Stalled, format!("nothing was written for {}, short of {}", spell(silence), budget(own)))
            }
            (None, None) => (Status::Unknown, "no recent write, and no record of an end".into()),
        }
    }
}

/// A line of a log, less its middle if it is long.
fn shortened(line: &str) -> String {
    const HALF: usize = 100;
    match (line.char_indices().nth(HALF), line.char_indices().nth_back(HALF - 2)) {
        (Some((head, _)), Some((tail, _))) if head < tail => format!("{}…{}", &line[..head], &line[tail..]),
        _ => line.into(),
    }
}
