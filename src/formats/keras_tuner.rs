//! Keras Tuner's `trial_<id>/trial.json`: a trial's hyperparameters, its metrics and its state, written anew each time.

use std::path::Path;

use jiter::Jiter;
use memchr::memmem;

use crate::base::error::{Error, Position, Result, excerpt};
use crate::log::{
    Access, Claim, Direction, Extent, Folder, Format, Identity, Log, Merging, Objective, Out, PointColumns, Sniff,
    Stage, State, TrackedFs, Tracker, Whole, metric_column,
};
use crate::record::{Span, Value};
use crate::source::{Source, Window};
use crate::syntax::csv::as_number;
use crate::syntax::json::{self, Fault};
use crate::syntax::text::{check_encoding, strip_bom};

pub static FORMAT: Format = Format {
    sniff,
    takes_over: |name, head, _| if name == TRIAL { sniff(head) } else { Sniff::No },
    claim,
    merging: Merging::ByStep,
    tracker: Some(&KerasTuner),
    ..Format::new("keras_tuner", Access::Whole(load))
};

const TRIAL: &str = "trial.json";
/// The state of the search, beside the trials' folders.
const ORACLE: &str = "oracle.json";
/// The column of the best value of the tuner's objective.
const SCORE: &str = "score";

/// Home-made code uses the same name, so the file has to show what it is, or to lie beside the tuner's [`ORACLE`].
fn claim(folder: &Folder, fs: &TrackedFs) -> Vec<Claim> {
    let io = fs.call.io();
    let verdict = |path: &Path| Window::new(&Source::open(path, io)?, io).after(0, 256).map(sniff);
    let path = folder.find(TRIAL).inspect(|path| fs.announce(path));
    let has_oracle = || fs.stamp(&folder.path.with_file_name(ORACLE)).is_ok();
    let trial = path.filter(|path| verdict(path).is_ok_and(|verdict| verdict != Sniff::No) || has_oracle());
    Vec::from_iter(trial.map(|path| Claim { name: None, log: Log::of_file(&FORMAT, path) }))
}

/// A trial starts with its id and then its search space, whatever an editor has done to the spaces between.
fn sniff(head: &[u8]) -> Sniff {
    let head: Vec<_> = strip_bom(head).iter().take(256).copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let has_space = memmem::find(&head, br#","hyperparameters":{"space":"#).is_some();
    if head.starts_with(br#"{"trial_id":"#) && has_space { Sniff::Yes } else { Sniff::No }
}

fn load(window: &mut Window) -> Result<Box<dyn Whole>> {
    let source = window.source;
    let text = source.read_all(window.io.cancellation)?;
    check_encoding(&text, source.path())?;
    let mut trial = Trial::default();
    let extent = match trial.read(strip_bom(&text)) {
        Ok(()) => Extent::All,
        Err(_) if source.may_be_mid_write() => return Err(source.raced()),
        Err(_) if strip_bom(&text).trim_ascii().is_empty() => Extent::Nothing,
        Err(fault) if fault.is_early_end() => Extent::Cut,
        Err(fault) => return Err(Error::log(source.path(), fault.describe_in(&text))),
    };
    Ok(Box::new(Points { trial, extent }))
}

#[derive(Default)]
struct Trial {
    id: Option<String>,
    /// A JSON object.
    parameters: Option<Vec<u8>>,
    status: Option<String>,
    /// Each with its direction. The [`SCORE`] is the last of them, if the trial has one.
    metrics: Vec<(String, Option<Direction>)>,
    /// Each as the place of its metric, and its JSON.
    observations: Vec<(usize, Vec<u8>)>,
    /// The place of the metric that the score was taken from.
    objective: Option<usize>,
}

impl Trial {
    fn of(log: &Log, fs: &TrackedFs) -> Result<Self> {
        fs.parse(log.path(), |text| {
            let mut trial = Self::default();
            trial.read(strip_bom(&text)).map_err(|fault| Error::log(log.path(), fault.describe_in(&text)))?;
            Ok(trial)
        })
    }

    /// Takes in a document. What precedes a fault is kept.
    fn read(&mut self, text: &[u8]) -> Result<(), Fault> {
        let parser = &mut Jiter::new(text).with_allow_inf_nan();
        let (mut score, mut best_step) = (None, None);
        entries(parser, |key, parser| {
            match &*key {
                "metrics" => {
                    entries(parser, |_, parser| entries(parser, |name, parser| self.metric(name, parser, text)))?
                }
                "trial_id" => self.id = json::text(value(parser, text)?),
                "hyperparameters" => self.parameters = json::member(value(parser, text)?, "values").map(Into::into),
                "status" => self.status = json::text(value(parser, text)?),
                "score" => score = Some(value(parser, text)?),
                "best_step" => best_step = Some(value(parser, text)?),
                _ => parser.next_skip()?,
            }
            Ok(())
        })?;
        if let Some((score, step)) = score.zip(best_step) {
            self.add_score(json::object([("value", [b"[", score, b"]"].concat()), ("step", step.into())]));
        }
        Ok(parser.finish()?)
    }

    fn metric(&mut self, name: String, parser: &mut Jiter, text: &[u8]) -> Result<(), Fault> {
        let place = self.metrics.len();
        self.metrics.push((name, None));
        entries(parser, |key, parser| {
            if key == "observations" {
                let mut next = parser.next_array()?;
                while next.is_some() {
                    self.observations.push((place, value(parser, text)?.into()));
                    next = parser.array_step()?;
                }
                return Ok(());
            }
            match (&*key, value(parser, text)?) {
                ("direction", br#""min""#) => self.metrics[place].1 = Some(Direction::Minimize),
                ("direction", br#""max""#) => self.metrics[place].1 = Some(Direction::Maximize),
                _ => {}
            }
            Ok(())
        })
    }

    /// Adds the score as an observation at the best step. No file names the objective, but only it has that point.
    fn add_score(&mut self, observation: Vec<u8>) {
        let plain = |json: &[u8]| point(json).and_then(|(step, value)| Some((step.as_float()?, value)));
        let Some(score) = plain(&observation) else { return };
        self.objective = self.observations.iter().find(|(_, json)| plain(json) == Some(score)).map(|&(place, _)| place);
        if self.metrics.iter().all(|(name, _)| name != SCORE) {
            self.observations.push((self.metrics.len(), observation));
            self.metrics.push((SCORE.into(), None));
        }
    }
}

/// Calls `visit` with each key of the object that `parser` is at. `visit` has to take the key's value.
fn entries<'a>(
    parser: &mut Jiter<'a>,
    mut visit: impl FnMut(String, &mut Jiter<'a>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut next = parser.next_object()?.map(String::from);
    while let Some(key) = next {
        visit(key, parser)?;
        next = parser.next_key()?.map(String::from);
    }
    Ok(())
}

/// Takes the next value as it is written in `text`, which is what `parser` reads.
fn value<'a>(parser: &mut Jiter, text: &'a [u8]) -> Result<&'a [u8], Fault> {
    let start = parser.current_index();
    parser.next_skip()?;
    Ok(text[start..parser.current_index()].trim_ascii())
}

/// The step and the value of `{"value": […], "step": …}`. As in Keras Tuner, the value is the mean of the executions.
fn point(observation: &[u8]) -> Option<(Value, f64)> {
    let step = as_number(json::member(observation, "step")?)?;
    let values = json::items(json::member(observation, "value")?)?;
    let sum = values.iter().map(|json| as_number(json)?.as_float()).sum::<Option<f64>>()?;
    Some((Value { text: Span::default(), ..step }, sum / values.len() as f64))
}

/// A trial as a document whose records are its observations.
struct Points {
    trial: Trial,
    extent: Extent,
}

impl Whole for Points {
    fn records(&self) -> usize {
        self.trial.observations.len()
    }

    fn emit(&self, index: usize, out: &mut Out) -> Result<()> {
        let (metric, json) = &self.trial.observations[index];
        let (name, _) = &self.trial.metrics[*metric];
        let Some((step, value)) = point(json) else {
            return out.bad(Position::File, format!("not a step and values of {name:?}: {}", excerpt(json)));
        };
        let (record, names) = (&mut out.decoder.record, &mut out.decoder.names);
        PointColumns::new(names).start(record, step, None);
        record.push(metric_column(name, names), Value::float(value, Span::default()));
        out.row(&[], Position::File)
    }

    fn bytes(&self, index: usize) -> &[u8] {
        &self.trial.observations[index].1
    }

    fn extent(&self) -> Extent {
        self.extent
    }
}

struct KerasTuner;

impl Tracker for KerasTuner {
    fn title(&self) -> &'static str {
        "Keras Tuner"
    }

    fn identity(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Identity> {
        Ok(Identity::new(Trial::of(log, fs)?.id, None))
    }

    fn parameters(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Option<Vec<u8>>> {
        Ok(Trial::of(log, fs)?.parameters)
    }

    fn state(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Option<State>> {
        let stage = |word: &str| match word {
            "RUNNING" => Stage::Running,
            "COMPLETED" => Stage::Finished,
            "FAILED" | "INVALID" => Stage::Failed,
            _ => Stage::Unknown,
        };
        Ok(Trial::of(log, fs)?.status.map(|word| State::new(stage(&word), word)))
    }

    /// The directions of the other metrics are only Keras Tuner's guesses.
    fn objectives(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Vec<Objective>> {
        let trial = match Trial::of(log, fs) {
            Err(error) if error.ends_call() => return Err(error),
            // The reader of rows reports a trial that cannot be read.
            trial => trial.unwrap_or_default(),
        };
        let Some((name, Some(direction))) = trial.objective.map(|place| &trial.metrics[place]) else {
            return Ok(Vec::new());
        };
        Ok([name, SCORE].map(|column| Objective { column: column.into(), direction: *direction }).into())
    }
}
