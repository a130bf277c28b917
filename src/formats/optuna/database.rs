//! Optuna's SQLite file, whose layout changed in 2.4 and in 3.0.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use foldhash::HashMap;

use super::distribution::Distributions;
use super::{ARCHIVE, CONSTRAINTS, Report, Reports, Trial};
use crate::base::error::{Place, Result, excerpt};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::log::{Archived, Catalog, Direction, Request};
use crate::source::sql::Column::{Int, Name, Real, Text};
use crate::source::sql::{Database, Datum, Select};

/// The number in `version_info`, which has stayed the same through all migrations so far.
const SCHEMA: i64 = 12;
/// The latest of those migrations.
const REVISION: &str = "v3.2.0.a";
/// How many trials' reports one query fetches.
const PAGE: usize = 256;

/// Where a version keeps its numbers. Each is a table, and the expression of the number in it.
struct Layout {
    objectives: (&'static str, String),
    reports: (&'static str, String),
    /// The expression for the place of a value among those of its trial.
    objective: &'static str,
}

impl Layout {
    fn of(database: &Arc<Database>, call: &Call) -> Result<Self> {
        // Since 3.0 a number that is not finite is null, and a second column says which it is.
        let number = |table: &'static str, name: &str, key| -> Result<_> {
            let (columns, kind) =
                (ARCHIVE.columns(database, table, &["trial_id", name, key], call)?, format!("{name}_type"));
            let typed = format!("CASE {kind} WHEN 'INF_POS' THEN 9e999 WHEN 'INF_NEG' THEN -9e999 ELSE {name} END");
            Ok((table, if columns.contains(&kind) { typed } else { name.into() }))
        };
        // Before 2.4 a trial had one objective, in its own row.
        Ok(match database.columns("trials", call.io())?.iter().any(|name| name == "value") {
            true => Self {
                objectives: number("trials", "value", "state")?,
                reports: number("trial_values", "value", "step")?,
                objective: "0",
            },
            false => Self {
                objectives: number("trial_values", "value", "objective")?,
                reports: number("trial_intermediate_values", "intermediate_value", "step")?,
                objective: "objective",
            },
        })
    }
}

pub fn list(database: &Arc<Database>, Request { call, only, .. }: Request) -> Result<Catalog> {
    let (io, names, mut notes) = (call.io(), database.names(call.io())?, Notes::default());
    let has = |table| names.iter().any(|own| own == table);
    if has("version_info") {
        check_version(database, has("alembic_version"), call, &mut notes)?;
    }
    let layout = Arc::new(Layout::of(database, call)?);
    // The states are read first, so that a trial that has ended is listed with all that it has.
    let mut trials = trials(database, only.and_then(|number| number.parse().ok()), call)?;
    let places: HashMap<_, _> = trials.iter().enumerate().map(|(place, trial)| (Some(trial.id), place)).collect();
    let filter = &if only.is_some() { among(trials.iter().map(|trial| trial.id)) } else { "1".into() };
    let (id, arguments, mut distributions) = (Int("trial_id"), &[], Distributions::default());

    ARCHIVE.columns(database, "trial_params", &["trial_id", "param_name", "param_value", "distribution_json"], call)?;
    let columns = [id, Name("param_name"), Real("param_value"), Text("distribution_json")];
    database.select(Select { table: "trial_params", columns, filter, arguments }, io, |[id, name, stored, kind]| {
        let Some(&place) = places.get(&id.int()) else { return Ok(()) };
        match distributions.get(kind.bytes()).and_then(|kind| kind.value(stored.real().unwrap_or(f64::NAN))) {
            Some(value) => trials[place].parameters.push((name.text().into(), value)),
            None => call.bad(&mut notes, || {
                let (name, kind) = (excerpt(name.bytes()), excerpt(kind.bytes()));
                (Place::file(database.path()), format!("the parameter {name} has no value under {kind}"))
            })?,
        }
        Ok(())
    })?;
    let (table, value) = &layout.objectives;
    let (columns, mut values) = ([id, Int(layout.objective), Real(value)], Vec::new());
    database.select(Select { table, columns, filter, arguments }, io, |[id, objective, value]| {
        values.extend(places.get(&id.int()).map(|&place| (objective.int(), place, value.real().unwrap_or(f64::NAN))));
        Ok(())
    })?;
    values.sort_by_key(|&(objective, ..)| objective);
    values.into_iter().for_each(|(_, place, value)| trials[place].values.push(value));
    let columns = [id, Name("key"), Text("value_json")];
    database.select(
        Select { table: "trial_user_attributes", columns, filter, arguments },
        io,
        |[id, name, json]| {
            let attribute = (name.text().into(), json.text().into());
            places.get(&id.int()).into_iter().for_each(|&place| trials[place].attributes.push(attribute.clone()));
            Ok(())
        },
    )?;
    if has("trial_system_attributes") {
        let filter = &format!("substr(key, 1, {}) = '{CONSTRAINTS}' AND {filter}", CONSTRAINTS.len());
        database.select(
            Select { table: "trial_system_attributes", columns, filter, arguments },
            io,
            |[id, key, json]| {
                places.get(&id.int()).inspect(|&&place| trials[place].set_system_attribute(&key.text(), json.bytes()));
                Ok(())
            },
        )?;
    }
    let mut heartbeats = HashMap::default();
    if has("trial_heartbeats") {
        let columns = [id, Int("strftime('%s', heartbeat)")];
        database.select(Select { table: "trial_heartbeats", columns, filter, arguments }, io, |[id, seconds]| {
            heartbeats.extend(id.int().zip(seconds.int().and_then(|seconds| u64::try_from(seconds).ok())));
            Ok(())
        })?;
    }

    let mark = database.int(&format!("(SELECT max(rowid) FROM {})", layout.reports.0), &[], io)?.unwrap_or(0);
    let page = |trials: &[Trial]| {
        let filter = among(trials.iter().map(|trial| trial.id));
        Arc::new(Page { database: database.clone(), layout: layout.clone(), filter, mark: mark as u64 })
    };
    let pages: Vec<_> = trials.chunks(PAGE).map(page).collect();
    let archived = |(place, trial): (usize, Trial)| {
        let written = heartbeats.get(&trial.id).map(|&seconds| UNIX_EPOCH + Duration::from_secs(seconds));
        let reports = Paged(pages[place / PAGE].clone(), trial.id);
        Arc::new(Archived { written, ..trial.archived(reports) })
    };
    Ok(Catalog { runs: trials.into_iter().enumerate().map(archived).collect(), mark, notes })
}

fn check_version(database: &Arc<Database>, has_revision: bool, call: &Call, notes: &mut Notes) -> Result<()> {
    let schema = database.int("(SELECT max(schema_version) FROM version_info)", &[], call.io())?;
    if let Some(schema) = schema.filter(|&schema| schema != SCHEMA) {
        return Err(ARCHIVE.unknown_version(database.path(), &format!("its schema is {schema}, not {SCHEMA}")));
    }
    if !has_revision {
        return Ok(());
    }
    let select = Select { table: "alembic_version", columns: [Text("version_num")], filter: "1", arguments: &[] };
    database.select(select, call.io(), |[revision]| {
        if crate::base::natural::key(&revision.text()) > crate::base::natural::key(REVISION) {
            let sign = format!("its revision {} is read as if it were {REVISION}", excerpt(revision.bytes()));
            notes.add(Topic::Header, || ARCHIVE.unknown_version(database.path(), &sign).place_and_cause());
        }
        Ok(())
    })
}

/// The trials of all studies, or those with one `number`, study by study. They have no numbers of their own yet.
fn trials(database: &Arc<Database>, number: Option<i64>, call: &Call) -> Result<Vec<Trial>> {
    ARCHIVE.columns(database, "studies", &["study_id", "study_name"], call)?;
    // Before 1.3 a trial's number was only its place in its study.
    let known = ARCHIVE.columns(database, "trials", &["trial_id", "study_id", "state"], call)?;
    let (is_numbered, has_times) = (known.contains(&"number".into()), known.contains(&"datetime_complete".into()));
    let filter = &number.filter(|_| is_numbered).map_or("1".into(), |number| format!("number = {number}"));
    let times = ["strftime('%s', datetime_start)", "strftime('%s', datetime_complete)"];
    let [began, ended] = times.map(|time| Int(if has_times { time } else { "NULL" }));
    let columns = [
        Int("trial_id"),
        Int("study_id"),
        Int(if is_numbered { "number" } else { "NULL" }),
        Name("state"),
        began,
        ended,
    ];
    let (mut rows, mut counts, mut studies) = (Vec::new(), HashMap::default(), HashMap::default());
    database.select(
        Select { table: "trials", columns, filter, arguments: &[] },
        call.io(),
        |[id, study, number, state, began, ended]| {
            let place = *counts.entry(study.int()).and_modify(|count| *count += 1).or_insert(0);
            let (id, number) = (id.int().unwrap_or(0), number.int().unwrap_or(place));
            rows.push((
                study.int(),
                Trial {
                    id,
                    number,
                    state: state.text().into(),
                    began: began.int(),
                    ended: ended.int(),
                    ..Trial::default()
                },
            ));
            Ok(())
        },
    )?;
    let select =
        Select { table: "studies", columns: [Int("study_id"), Text("study_name")], filter: "1", arguments: &[] };
    database.select(select, call.io(), |[id, name]| {
        studies.insert(id.int(), Arc::<str>::from(name.text()));
        Ok(())
    })?;
    let directions = directions(database, call)?;
    rows.sort_by_key(|(study, trial)| (*study, trial.number));
    Ok(rows
        .into_iter()
        .filter_map(|(study, trial)| {
            let directions = directions.get(&study).cloned().unwrap_or_default();
            Some(Trial { study: studies.get(&study)?.clone(), directions, ..trial })
        })
        .collect())
}

/// The direction of each objective, by the id of its study.
fn directions(database: &Arc<Database>, call: &Call) -> Result<HashMap<Option<i64>, Vec<Option<Direction>>>> {
    // Before 2.4 a study had one direction, in its own row.
    let mut rows = Vec::new();
    for (table, objective) in [("study_directions", "objective"), ("studies", "0")] {
        if !database.columns(table, call.io())?.contains(&"direction".into()) {
            continue;
        }
        let columns = [Int("study_id"), Int(objective), Text("direction")];
        database.select(
            Select { table, columns, filter: "1", arguments: &[] },
            call.io(),
            |[study, place, word]| {
                let direction = match word.bytes() {
                    b"MINIMIZE" => Some(Direction::Minimize),
                    b"MAXIMIZE" => Some(Direction::Maximize),
                    _ => None,
                };
                rows.push((study.int(), place.int(), direction));
                Ok(())
            },
        )?;
        break;
    }
    rows.sort_by_key(|&(_, place, _)| place);
    let mut directions: HashMap<_, Vec<_>> = HashMap::default();
    for (study, _, direction) in rows {
        directions.entry(study).or_default().push(direction);
    }
    Ok(directions)
}

/// The condition for the rows of these trials.
fn among(ids: impl Iterator<Item = i64>) -> String {
    format!("trial_id IN ({})", ids.map(|id| id.to_string()).collect::<Vec<_>>().join(","))
}

/// Trials whose reports are fetched together, since a query for each would cost more than its rows.
struct Page {
    database: Arc<Database>,
    layout: Arc<Layout>,
    filter: String,
    /// The number of the last row that the table of all reports had when the trials were listed.
    mark: u64,
}

/// The page that a thread has fetched last, which its call keeps for the next trial.
struct Fetched {
    page: Arc<Page>,
    last: Option<usize>,
    /// By trial, and then by step.
    reports: Vec<(i64, Report)>,
}

/// The reports of the trial with this id.
struct Paged(Arc<Page>, i64);

impl Reports for Paged {
    fn mark(&self) -> u64 {
        self.0.mark
    }

    fn fetch(&self, last: Option<usize>, marks: Option<Range<u64>>, call: &Call) -> Result<Vec<Report>> {
        let Self(page, id) = self;
        if let Some(Range { start, end }) = marks {
            // A plus keeps SQLite off an index. New reports are found by their rows, and the others by their trial.
            let between = match start {
                0 => format!("trial_id = {id} AND +rowid <= {end}"),
                _ => format!("+trial_id = {id} AND rowid > {start} AND rowid <= {end}"),
            };
            let table = page.layout.reports.0;
            let limit = last.and_then(|last| i64::try_from(last).ok()).unwrap_or(-1);
            let filter =
                format!("rowid IN (SELECT rowid FROM {table} WHERE {between} ORDER BY step DESC LIMIT {limit})");
            return Ok(page.select(&filter, call)?.into_iter().map(|(_, report)| report).collect());
        }
        let kept =
            call.cancellation.take::<Fetched>().filter(|kept| Arc::ptr_eq(&kept.page, page) && kept.last == last);
        let fetched = kept.map_or_else(|| page.fetch(last, call), Ok)?;
        let from_own = &fetched.reports[fetched.reports.partition_point(|(trial, _)| trial < id)..];
        let reports = from_own.iter().take_while(|(trial, _)| trial == id).map(|&(_, report)| report).collect();
        call.cancellation.keep(fetched);
        Ok(reports)
    }
}

impl Page {
    fn fetch(self: &Arc<Self>, last: Option<usize>, call: &Call) -> Result<Fetched> {
        let (table, among) = (self.layout.reports.0, &self.filter);
        let filter = &match last.and_then(|last| i64::try_from(last).ok()) {
            None => among.clone(),
            Some(last) => format!(
                "rowid IN (SELECT report.rowid FROM (SELECT trial_id AS id FROM trials WHERE {among}) CROSS JOIN {table} AS report
                WHERE report.rowid IN (SELECT rowid FROM {table} WHERE trial_id = id ORDER BY step DESC LIMIT {last}))"
            ),
        };
        Ok(Fetched { page: self.clone(), last, reports: self.select(filter, call)? })
    }

    /// The reports that meet `filter`, each with its trial. They are sorted by trial, and then by step.
    fn select(&self, filter: &str, call: &Call) -> Result<Vec<(i64, Report)>> {
        let (table, value) = &self.layout.reports;
        let (columns, mut reports) = ([Int("trial_id"), Int("CAST(step AS INTEGER)"), Real(value)], Vec::new());
        self.database.select(Select { table, columns, filter, arguments: &[] }, call.io(), |row| {
            if let [Datum::Int(trial), Datum::Int(step), value] = row {
                reports.push((trial, (step, value.real().unwrap_or(f64::NAN))));
            }
            Ok(())
        })?;
        reports.sort_by_key(|&(trial, (step, _))| (trial, step));
        Ok(reports)
    }
}
