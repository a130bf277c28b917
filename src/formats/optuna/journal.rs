//! Optuna's journal: a JSON line for each change that a worker asked for, also for those that were refused.
//!
//! No line says which id a new study or trial got. Ids are counted, so the replay must refuse just what Optuna does.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::distribution::{Distribution, Distributions};
use super::{ARCHIVE, Report, Reports, Trial, set};
use crate::base::error::{Position, Result, excerpt};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::log::{Archived, Catalog, Direction, Sniff, search_on};
use crate::source::{Source, Window};
use crate::syntax::json::{self, items};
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

/// Lists the trials. A follower replays only the lines that have been added since its last listing.
pub fn replay(source: &Source, call: &Call, notes: &mut Notes) -> Result<Catalog> {
    let window = &mut Window::new(source, call.io());
    let replay = search_on(window, call.options, |_, replay: &mut Replay, start| replay.go_on(source, start, call))?;
    notes.append(replay.notes);
    if let Some(damage) = source.damage() {
        call.bad(notes, || (source.place(Position::File), damage.into()))?;
    }
    let trials = replay.trials.iter().filter(|replayed| !replay.studies[replayed.study].is_deleted);
    Ok(Catalog { runs: trials.map(|replayed| replayed.archived()).collect(), ..Catalog::default() })
}

/// The reports of a trial in the order in which they were made, repeats of a step included.
#[derive(Clone, Default)]
struct ReportLog {
    /// Shared between listings, so that a new report copies only the last page.
    pages: Vec<Arc<Vec<Report>>>,
    len: usize,
    /// Whether some step is not above the one before it.
    is_unsorted: bool,
}

impl ReportLog {
    const PAGE: usize = 1024;

    fn get(&self, index: usize) -> Report {
        self.pages[index / Self::PAGE][index % Self::PAGE]
    }

    fn push(&mut self, report: Report) {
        self.is_unsorted |= self.len > 0 && report.0 <= self.get(self.len - 1).0;
        self.pages.resize_with(self.len / Self::PAGE + 1, Arc::default);
        Arc::make_mut(&mut self.pages[self.len / Self::PAGE]).push(report);
        self.len += 1;
    }
}

impl Reports for ReportLog {
    fn mark(&self) -> u64 {
        self.len as u64
    }

    fn fetch(&self, last: Option<usize>, marks: Option<Range<u64>>, _: &Call) -> Result<Vec<Report>> {
        let indexes = marks.map_or(0..self.len, |marks| marks.start as usize..self.len.min(marks.end as usize));
        let made = indexes.map(|index| self.get(index));
        let last = last.unwrap_or(usize::MAX);
        let mut reports: Vec<_> = if self.is_unsorted {
            // The last report for a step is the one that counts.
            let mut by_step = BTreeMap::new();
            by_step.extend(made);
            by_step.into_iter().rev().take(last).collect()
        } else {
            made.rev().take(last).collect()
        };
        reports.reverse();
        Ok(reports)
    }
}

/// The entries of one line.
struct Change<'a>(Vec<(String, &'a [u8])>);

impl<'a> Change<'a> {
    /// `None` if it is missing or null.
    fn get(&self, key: &str) -> Option<&'a [u8]> {
        self.0.iter().find(|(known, _)| known == key).map(|&(_, json)| json).filter(|&json| json != b"null")
    }

    fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        number(self.get(key)?)
    }

    /// A time in ISO format, as seconds. Its zone is left out, since it is only compared with others of the journal.
    fn time(&self, key: &str) -> Option<i64> {
        let text = str::from_utf8(self.get(key)?.get(1..20)?).ok()?;
        Some(text.parse::<chrono::NaiveDateTime>().ok()?.and_utc().timestamp())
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

/// The state that the lines so far have led to. A clone shares the trials, until one of them changes.
#[derive(Clone, Default)]
struct Replay {
    /// By id, the deleted ones included. So are the trials.
    studies: Vec<Study>,
    trials: Vec<Arc<Replayed>>,
    distributions: Distributions,
    notes: Notes,
}

#[derive(Clone, Default)]
struct Study {
    name: Arc<str>,
    directions: Vec<Option<Direction>>,
    is_deleted: bool,
    trials: i64,
    /// The first distribution of each parameter.
    distributions: HashMap<String, Arc<Distribution>>,
}

#[derive(Clone, Default)]
struct Replayed {
    trial: Trial,
    study: usize,
    reports: ReportLog,
    /// The trial as it was last listed, unless it has changed since.
    listed: OnceLock<Arc<Archived>>,
}

impl Replayed {
    fn archived(&self) -> Arc<Archived> {
        self.listed.get_or_init(|| Arc::new(self.trial.clone().archived(self.reports.clone()))).clone()
    }
}

impl Replay {
    /// Applies the lines from `offset` on, and returns the offset at which to go on later.
    fn go_on(&mut self, source: &Source, mut offset: u64, call: &Call) -> Result<u64> {
        let text = match offset {
            0 => source.read_all(call.cancellation)?,
            _ => source.read(offset, (source.len() - offset) as usize, call.cancellation)?,
        };
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            call.cancellation.spend(0)?;
            let change = json::members(strip_bom(line)).map(Change);
            // A last line without its end is still being written.
            if change.is_none() && !line.ends_with(b"\n") {
                break;
            }
            let code = change.as_ref().and_then(|change| change.number::<usize>("op_code"));
            if let Some(code) = code.filter(|&code| code > LAST_CODE) {
                return Err(
                    ARCHIVE.unknown_version(source.path(), &format!("it has an operation with the code {code}"))
                );
            }
            let is_applied = change.zip(code).and_then(|(change, code)| self.apply(code, &change)).is_some();
            if !is_applied && !line.trim_ascii().is_empty() {
                let cause = "; if it began a trial, later trials are mixed up";
                let cause = || format!("not a change that Optuna writes: {}{cause}", excerpt(line.trim_ascii()));
                call.bad(&mut self.notes, || (source.place(Position::Line(offset)), cause()))?;
            }
            offset += line.len() as u64;
        }
        Ok(offset)
    }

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
                .for_each(|study| study.is_deleted = true),
            4 => self.create(change)?,
            5..=9 => self.update(code, change)?,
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
            began: change.time("datetime_start"),
            ended: change.time("datetime_complete"),
            ..Trial::default()
        };
        study.trials += 1;
        self.trials.push(Arc::new(Replayed { trial, study: index, ..Replayed::default() }));

        let replayed = Arc::make_mut(&mut self.trials[id]);
        replayed.trial.values = change.values()?;
        for (step, value) in change.entries("intermediate_values")? {
            replayed.reports.push((step.parse().ok()?, number(value)?));
        }
        for (name, json) in change.entries("user_attrs")? {
            set(&mut replayed.trial.attributes, name, String::from_utf8_lossy(json).into());
        }
        for (key, json) in change.entries("system_attrs")? {
            replayed.trial.set_system_attribute(&key, json);
        }
        let kinds = Change(change.entries("distributions")?);
        for (name, stored) in change.entries("params")? {
            let kind = self.distributions.get(json::text(kinds.get(&name)?)?.as_bytes())?;
            set(&mut replayed.trial.parameters, name.clone(), kind.value(number(stored)?)?);
            study.distributions.entry(name).or_insert(kind);
        }
        Some(())
    }

    fn update(&mut self, code: usize, change: &Change) -> Option<()> {
        let replayed = self.trials.get_mut(change.number::<usize>("trial_id")?);
        let Some(replayed) = replayed.filter(|replayed| !replayed.trial.has_ended()).map(Arc::make_mut) else {
            return Some(());
        };
        replayed.listed.take();
        match code {
            5 => {
                let name = json::text(change.get("param_name")?)?;
                let kind = self.distributions.get(json::text(change.get("distribution")?)?.as_bytes())?;
                if *self.studies[replayed.study].distributions.entry(name.clone()).or_insert_with(|| kind.clone())
                    == kind
                {
                    set(&mut replayed.trial.parameters, name, kind.value(change.number("param_value_internal")?)?);
                }
            }
            6 => {
                replayed.trial.state = STATES.get(change.number::<usize>("state")?)?.to_string();
                replayed.trial.began = change.time("datetime_start").or(replayed.trial.began);
                replayed.trial.ended = change.time("datetime_complete");
                if change.get("values").is_some() {
                    replayed.trial.values = change.values()?;
                }
            }
            7 => replayed.reports.push((change.number("step")?, change.number("intermediate_value")?)),
            8 => {
                for (name, json) in change.entries("user_attr")? {
                    set(&mut replayed.trial.attributes, name, String::from_utf8_lossy(json).into());
                }
            }
            _ => change
                .entries("system_attr")?
                .iter()
                .for_each(|(key, json)| replayed.trial.set_system_attribute(key, json)),
        }
        Some(())
    }
}
