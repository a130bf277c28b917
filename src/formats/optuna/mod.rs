//! Optuna's studies, in a SQLite file or in a journal. Each trial is a run.

mod database;
mod distribution;
mod journal;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Error, Position, Result};
use crate::call::Call;
use crate::log::{
    Access, Archive, Archived, Direction, Fetch, Format, History, Identity, Journal, Objective, Out, STEP, Stage,
    State, Want, key_part,
};
use crate::record::{Span, Value};
use crate::syntax::json::{self, Flattener, Root, items};

pub static FORMAT: Format = Format {
    sniff: journal::sniff,
    archive: Some(&ARCHIVE),
    ..Format::new("optuna", Access::Whole(|window| Err(refusal(window.source.path()))))
};

static ARCHIVE: Archive = Archive {
    title: "Optuna",
    signs: &["studies", "trials", "trial_params"],
    list: database::list,
    journal: Some(Journal { sniff: journal::sniff, replay: journal::replay }),
    spool: None,
    has_points: false,
};

/// The error for a file that is asked for as one run's log, in this format or although it is in this format.
pub(super) fn refusal(path: &Path) -> Error {
    Error::log(path, "Optuna keeps many runs in a database or a journal; give its path to read_sweep or follow_sweep")
}

/// The column of the values that a trial reports on its way.
const INTERMEDIATE: &str = "intermediate_value";

/// The system attribute that holds a sampler's list of constraints, and what their columns are named under.
const CONSTRAINTS: &str = "constraints";

/// The column of one among `count` objectives.
fn value_column(index: usize, count: usize) -> String {
    if count == 1 { "value".into() } else { format!("value_{index}") }
}

/// A step, and the intermediate value that was reported for it.
type Report = (i64, f64);

/// Has the reports of a trial.
trait Reports: Send + Sync {
    /// A number that rises with each new report.
    fn mark(&self) -> u64;

    /// The `last` of them, or all, in the order of their steps. `marks` keeps those that were made between two marks.
    fn fetch(&self, last: Option<usize>, marks: Option<Range<u64>>, call: &Call) -> Result<Vec<Report>>;
}

/// One trial as either store records it.
#[derive(Clone, Default)]
struct Trial {
    id: i64,
    study: Arc<str>,
    number: i64,
    state: String,
    /// Each value is JSON, here and in the next two.
    parameters: Vec<(String, String)>,
    attributes: Vec<(String, String)>,
    constraints: Vec<(String, String)>,
    /// One for each objective.
    values: Vec<f64>,
    /// The study's, one for each objective. `None` is a direction that was never set.
    directions: Vec<Option<Direction>>,
    /// As [`State::began`].
    began: Option<i64>,
    ended: Option<i64>,
}

impl Trial {
    fn stage(&self) -> Stage {
        match &*self.state {
            "RUNNING" => Stage::Running,
            "COMPLETE" => Stage::Finished,
            "PRUNED" => Stage::RuledOut,
            "FAIL" => Stage::Failed,
            _ => Stage::Unknown,
        }
    }

    /// Whether Optuna refuses any further change to it.
    fn has_ended(&self) -> bool {
        matches!(self.stage(), Stage::Finished | Stage::RuledOut | Stage::Failed)
    }

    /// Keeps the attribute if it holds constraints: a sampler's list of them, or one that the trial has set by name.
    fn set_system_attribute(&mut self, key: &str, json: &[u8]) {
        let mut add = |name, json| set(&mut self.constraints, name, String::from_utf8_lossy(json).into());
        match key.split_once(':') {
            Some((CONSTRAINTS, name)) => add(name.into(), json),
            None if key == CONSTRAINTS => {
                items(json).into_iter().flatten().enumerate().for_each(|(index, json)| add(index.to_string(), json));
            }
            _ => {}
        }
    }

    /// Optuna chooses its best trial among those whose constraints are all at most zero.
    fn state(&self) -> State {
        let is_met = |json: &str| json.parse().is_ok_and(|value: f64| value <= 0.0);
        let state =
            match self.constraints.iter().find(|(_, json)| !is_met(json)).filter(|_| self.stage() == Stage::Finished) {
                Some((name, _)) => {
                    State::new(Stage::RuledOut, format!("{}, but it breaks the constraint {name:?}", self.state))
                }
                None => State::new(self.stage(), &self.state),
            };
        State { began: self.began, reported: self.ended, ..state }
    }

    fn archived(self, reports: impl Reports + 'static) -> Archived {
        let (stage, mut hasher) = (self.stage(), DefaultHasher::new());
        // A pruned trial has a value too, but that is only its last report.
        let outcome = (stage == Stage::Finished).then(|| self.outcome());
        let progress = (!self.has_ended()).then(|| reports.mark());
        (progress, &outcome).hash(&mut hasher);
        Archived {
            objectives: self.objectives(),
            key: format!("{}/{}", key_part(&self.study), self.number),
            identity: Identity::new(Some(self.id.to_string()), Some(format!("{}/{}", self.study, self.number))),
            state: Some(self.state()),
            parameters: json::object(self.parameters),
            is_deleted: false,
            written: None,
            revision: hasher.finish(),
            history: Box::new(TrialRows { reports, outcome }),
        }
    }

    /// Only a study with a single objective takes reports, and its pruners judge them in the same direction.
    fn objectives(&self) -> Vec<Objective> {
        let count = self.directions.len();
        let values = self.directions.iter().enumerate().map(|(index, &own)| (value_column(index, count), own));
        let reports = (count == 1).then(|| (INTERMEDIATE.into(), self.directions[0]));
        let objective = |(column, direction): (_, Option<_>)| Some(Objective { column, direction: direction? });
        values.chain(reports).filter_map(objective).collect()
    }

    /// What the last row of a completed trial adds, as a JSON object.
    fn outcome(&self) -> Vec<u8> {
        let name = |index| value_column(index, self.values.len());
        let values = self.values.iter().enumerate().map(|(index, &value)| (name(index), json::float(value).into()));
        let groups = [(CONSTRAINTS, &self.constraints), ("user_attrs", &self.attributes)];
        let groups = groups.into_iter().filter(|(_, entries)| !entries.is_empty());
        json::object(values.chain(groups.map(|(name, entries)| (name.into(), json::object(entries.clone())))))
    }
}

/// Adds an entry, or replaces the one of that name.
fn set(entries: &mut Vec<(String, String)>, name: String, json: String) {
    match entries.iter_mut().find(|(known, _)| *known == name) {
        Some((_, value)) => *value = json,
        None => entries.push((name, json)),
    }
}

/// The history of one trial.
struct TrialRows<R> {
    reports: R,
    outcome: Option<Vec<u8>>,
}

impl<R: Reports> History for TrialRows<R> {
    /// Twice the mark of the reports, plus one if the trial has its outcome.
    fn mark(&self) -> Option<u64> {
        Some(2 * self.reports.mark() + u64::from(self.outcome.is_some()))
    }

    fn emit(&self, want: Want, end: Option<u64>, call: &Call, out: &mut Out) -> Result<Fetch> {
        let last = match want {
            // Only a dtype override could refuse the last rows and admit earlier ones.
            _ if !call.options.dtype_overrides.is_empty() => None,
            Want::All | Want::After(_) => None,
            Want::Last(rows) => Some(rows),
            Want::Latest(_) => Some(1),
        };
        let after = if let Want::After(mark) = want { mark } else { 0 };
        let mut reports = self.reports.fetch(last, end.map(|end| after / 2..end / 2), call)?;
        let has_outcome = |mark: u64| mark % 2 == 1;
        let outcome = self.outcome.as_deref().filter(|_| !has_outcome(after) && end.is_none_or(has_outcome));
        // The outcome belongs to the row of the highest step, which may have been reported before the mark.
        if outcome.is_some() && after > 0 {
            reports.extend(self.reports.fetch(Some(1), end.map(|end| 0..end / 2), call)?);
            reports.dedup_by_key(|&mut (step, _)| step);
        }
        let [step, intermediate] = [STEP, INTERMEDIATE].map(|name| out.decoder.names.intern(name));
        let rows = reports.len().max(usize::from(outcome.is_some()));
        for row in 0..rows {
            let outcome = outcome.filter(|_| row + 1 == rows);
            out.decoder.record.clear();
            match outcome.map(|json| (json, Flattener::new(Root::Log).parse(json, out.decoder))) {
                Some((_, Ok(Some(clash)))) => out.clash(Position::File, clash),
                Some((json, Err(fault))) => {
                    out.bad(Position::File, format!("a trial's user_attrs: {}", fault.describe(json)))?;
                    out.decoder.record.clear();
                }
                _ => {}
            }
            if let Some(&(at, value)) = reports.get(row) {
                let record = &mut out.decoder.record;
                record.push(step, Value::int(at, Span::default()));
                record.push(intermediate, Value::float(value, Span::default()));
                record.cells.rotate_right(2);
            }
            out.row(outcome.unwrap_or_default(), Position::File)?;
        }
        Ok(Fetch::Enough)
    }
}
