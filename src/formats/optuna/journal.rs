//! Optuna's journal: a JSON line for each change that a worker asked for, also for those that were refused.
//!
//! No line says which id a new study or trial got. Ids are counted, so the replay must refuse just what Optuna does.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::distribution::{Distribution, Distributions, items};
use super::{ARCHIVE, Report, Reports, Trial};
use crate::base::error::{Position, Result, excerpt};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::log::{Catalog, Direction, Sniff};
use crate::source::Source;
use crate::syntax::json;
use crate::syntax::text::strip_bom;

const STATES: [&str; 5] = ["RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING"];
/// The highest code of an operation that is known.
const LAST_CODE: usize = 10;

pub fn sniff(head: &[u8]) -> Sniff {
    let rest = strip_bom(head).strip_prefix(br#"{"op_code":"#);
    let is_journal =
        rest.is_some_and(|rest| memchr::memmem::find(&rest[..rest.len().min(24)], b"\"worker_id\"").is_some());
    if is_journal { Sniff::Yes } else { Sniff::No }
}

pub fn replay(source: &Source, call: &Call, notes: &mut Notes) -> Result<Catalog> {
    let (text, mut replay, mut offset) = (source.read_all(call.cancellation)?, Replay::default(), 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        call.cancellation.spend(0)?;
        let change = json::members(strip_bom(line)).map(Change);
        let code = change.as_ref().and_then(|change| change.number::<usize>("op_code"));
        if let Some(code) = code.filter(|&code| code > LAST_CODE) {
            return Err(ARCHIVE.unknown_version(source.path(), &format!("it has an operation with the code {code}")));
        }
        let is_applied = change.zip(code).and_then(|(change, code)| replay.apply(code, &change)).is_some();
        // A last line without its end is still being written.
        if !is_applied && line.ends_with(b"\n") && !line.trim_ascii().is_empty() {
            let cause = "; if it began a trial, later trials are mixed up";
            let cause = || format!("not a change that Optuna writes: {}{cause}", excerpt(line.trim_ascii()));
            call.bad(notes, || (source.place(Position::Line(offset)), cause()))?;
        }
        offset += line.len() as u64;
    }
    if let Some(damage) = source.damage() {
        call.bad(notes, || (source.place(Position::File), damage.into()))?;
    }
    let Replay { studies, trials, .. } = replay;
    let archived =
        |Replayed { trial, reports, changes, .. }| Arc::new(trial.archived(changes, Vec::from_iter(reports)));
    let runs = trials.into_iter().filter(|own| !studies[own.study].is_deleted).map(archived).collect();
    Ok(Catalog { runs, ..Catalog::default() })
}

impl Reports for Vec<Report> {
    fn fetch(&self, last: Option<usize>, _: &Call) -> Result<Vec<Report>> {
        Ok(self[last.map_or(0, |last| self.len().saturating_sub(last))..].into())
    }
}

/// The entries of one line.
struct Change<'a>(Vec<(String, &'a [u8])>);

impl<'a> Change<'a> {
    /// `None` if it is missing or null.
    fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.0.iter().find(|(own, _)| own == key).map(|&(_, json)| json).filter(|&json| json != b"null")
    }

    fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        number(self.get(key)?)
    }

    /// The entries of an object, which has none if it is missing.
    fn entries(&self, key: &str) -> Option<Vec<(String, &'a [u8])>> {
        self.get(key).map_or(Some(Vec::new()), json::members)
    }

    /// The directions of a new study, by Optuna's numbers for them.
    fn directions(&self) -> Vec<Option<Direction>> {
        let direction = |json| match number(json)? {
            1 => Some(Direction::Minimize),
            2 => Some(Direction::Maximize),
            _ => None,
        };
        self.get("directions").and_then(items).into_iter().flatten().map(direction).collect()
    }

    /// The values of the objectives, which are none if the line has none.
    fn values(&self) -> Option<Vec<f64>> {
        let values = self.get("values").map_or_else(|| Some(Vec::from_iter(self.get("value"))), items)?;
        values.into_iter().map(number).collect()
    }
}

/// Rust reads `NaN` and `Infinity` as Python writes them.
fn number<T: std::str::FromStr>(json: &[u8]) -> Option<T> {
    str::from_utf8(json).ok()?.parse().ok()
}

#[derive(Default)]
struct Replay {
    /// By id, the deleted ones included. So are the trials.
    studies: Vec<Study>,
    trials: Vec<Replayed>,
    distributions: Distributions,
}

#[derive(Default)]
struct Study {
    name: Arc<str>,
    directions: Vec<Option<Direction>>,
    is_deleted: bool,
    trials: i64,
    /// The first distribution of each parameter.
    distributions: HashMap<String, Arc<Distribution>>,
}

struct Replayed {
    trial: Trial,
    study: usize,
    reports: BTreeMap<i64, f64>,
    /// How many reports have been made, repeats of a step included.
    changes: usize,
}

impl Replay {
    /// `None` if the line lacks something. A change that Optuna refuses is no fault, and has no effect.
    fn apply(&mut self, code: usize, change: &Change) -> Option<()> {
        match code {
            0 => {
                let name = json::text(change.get("study_name")?)?.into();
                if !self.studies.iter().any(|study| study.name == name && !study.is_deleted) {
                    self.studies.push(Study { name, directions: change.directions(), ..Study::default() });
                }
            }
            1 => self
                .studies
                .get_mut(change.number::<usize>("study_id")?)
                .into_iter()
                .for_each(|own| own.is_deleted = true),
            4 => self.create(change)?,
            5..=8 => self.update(code, change)?,
            _ => {}
        }
        Some(())
    }

    /// A trial that was enqueued, or added from elsewhere, comes with all that it has.
    fn create(&mut self, change: &Change) -> Option<()> {
        let index = change.number::<usize>("study_id")?;
        let Some(study) = self.studies.get_mut(index).filter(|study| !study.is_deleted) else { return Some(()) };
        let (id, state) = (self.trials.len(), STATES.get(change.number("state").unwrap_or(0))?.to_string());
        let trial = Trial {
            id: id as i64,
            study: study.name.clone(),
            number: study.trials,
            state,
            directions: study.directions.clone(),
            ..Trial::default()
        };
        study.trials += 1;
        self.trials.push(Replayed { trial, study: index, reports: BTreeMap::new(), changes: 0 });

        let own = &mut self.trials[id];
        own.trial.values = change.values()?;
        for (step, value) in change.entries("intermediate_values")? {
            own.reports.insert(step.parse().ok()?, number(value)?);
        }
        for (name, json) in change.entries("user_attrs")? {
            set(&mut own.trial.attributes, name, String::from_utf8_lossy(json).into());
        }
        let kinds = Change(change.entries("distributions")?);
        for (name, stored) in change.entries("params")? {
            let kind = self.distributions.get(json::text(kinds.get(&name)?)?.as_bytes())?;
            set(&mut own.trial.parameters, name.clone(), kind.value(number(stored)?)?);
            study.distributions.entry(name).or_insert(kind);
        }
        Some(())
    }

    fn update(&mut self, code: usize, change: &Change) -> Option<()> {
        let own = self.trials.get_mut(change.number::<usize>("trial_id")?);
        let Some(own) = own.filter(|own| !own.trial.has_ended()) else { return Some(()) };
        match code {
            5 => {
                let name = json::text(change.get("param_name")?)?;
                let kind = self.distributions.get(json::text(change.get("distribution")?)?.as_bytes())?;
                if *self.studies[own.study].distributions.entry(name.clone()).or_insert_with(|| kind.clone()) == kind {
                    set(&mut own.trial.parameters, name, kind.value(change.number("param_value_internal")?)?);
                }
            }
            6 => {
                own.trial.state = STATES.get(change.number::<usize>("state")?)?.to_string();
                if change.get("values").is_some() {
                    own.trial.values = change.values()?;
                }
            }
            7 => {
                own.reports.insert(change.number("step")?, change.number("intermediate_value")?);
                own.changes += 1;
            }
            _ => {
                for (name, json) in change.entries("user_attr")? {
                    set(&mut own.trial.attributes, name, String::from_utf8_lossy(json).into());
                }
            }
        }
        Some(())
    }
}

/// Adds an entry, or replaces the one of that name.
fn set(entries: &mut Vec<(String, String)>, name: String, json: String) {
    match entries.iter_mut().find(|(own, _)| *own == name) {
        Some((_, own)) => *own = json,
        None => entries.push((name, json)),
    }
}
