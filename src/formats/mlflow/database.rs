//! MLflow's SQLite file. Its schema changes with most releases, so it is judged by the columns that it has.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use foldhash::HashMap;

use super::{NAME_TAG, OWN_TAGS, PARENT_TAG};
use crate::base::error::{Position, Result};
use crate::call::Call;
use crate::log::{
    Archive, Archived, Catalog, Fetch, History, Identity, Out, PointColumns, Request, Want, key_part, metric_column,
    stored_step,
};
use crate::record::{ColumnId, Span, Value};
use crate::source::sql::Column::{Int, Name, Real, Text};
use crate::source::sql::{Argument, Database, Datum, Select};
use crate::syntax::literal;

pub static ARCHIVE: Archive = Archive {
    title: "MLflow",
    signs: &["experiments", "runs", "metrics", "params", "tags"],
    list,
    journal: None,
    spool: None,
    has_points: true,
};

/// A database, and what its version has.
struct Store {
    database: Arc<Database>,
    /// The expressions for a point's step and for whether it is NaN, which the first versions lack.
    step: &'static str,
    is_nan: &'static str,
    has_latest: bool,
    /// Whether a metric's last steps can be found without a look at the others.
    has_step_index: bool,
    /// Whether a run's last point can be found without a look at other runs'.
    has_run_index: bool,
}

/// What the tables say about one run.
#[derive(Default)]
struct Facts {
    tagged_name: Option<String>,
    parameters: Vec<(String, String)>,
    tags: Vec<(String, String)>,
    has_new_points: bool,
}

fn list(database: &Arc<Database>, Request { call, only, previous }: Request) -> Result<Catalog> {
    let (io, store) = (call.io(), Arc::new(Store::new(database, call)?));
    let (filter, arguments) = (if only.is_some() { "run_uuid = :run" } else { "1" }, only.map(|run| ("run", run)));
    let arguments = arguments.as_slice();

    // A run's state is read first, so that one that is finished is listed with all that it has.
    let mut runs = Vec::new();
    let (id, is_deleted) = (Name("run_uuid"), Int("lifecycle_stage = 'deleted'"));
    let last_write = store.last_write();
    let columns = [id, Name("experiment_id"), Name("name"), Name("status"), is_deleted, Int(&last_write)];
    database.select(Select { table: "runs", columns, filter, arguments }, io, |[texts @ .., is_deleted, time]| {
        runs.push((texts.map(|text| text.text().into_owned()), is_deleted.int() == Some(1), time.int()));
        Ok(())
    })?;
    let mark = database.int("(SELECT max(rowid) FROM metrics)", &[], io)?.unwrap_or(0);
    let previous = previous.filter(|previous| previous.mark <= mark);
    let mut facts: HashMap<_, _> = runs.iter().map(|([id, ..], ..)| (id.as_bytes(), Facts::default())).collect();
    store.gather(&mut facts, filter, arguments, previous.map(|previous| previous.mark), call)?;

    let revisions: HashMap<_, _> =
        previous.iter().flat_map(|old| &old.runs).map(|run| (&run.key, run.revision)).collect();
    let archived = |([id, experiment, name, status], is_deleted, time): &([String; 4], bool, Option<i64>)| {
        let (facts, key) = (&facts[id.as_bytes()], format!("{}/{}", key_part(experiment), key_part(id)));
        let time = time.and_then(|time| u64::try_from(time).ok()).filter(|&time| time > 0);
        // Before MLflow 2 a run's name was only a tag.
        let name = Some(name.clone()).filter(|name| !name.is_empty()).or_else(|| facts.tagged_name.clone());
        Arc::new(Archived {
            identity: Identity { id: Some(id.clone()), name, tags: facts.tags.clone() },
            parameters: literal::object(facts.parameters.iter().map(|(name, text)| (name, text))),
            state: Some(super::state(status.clone())),
            objectives: Vec::new(),
            is_deleted: *is_deleted,
            written: time.and_then(|time| UNIX_EPOCH.checked_add(Duration::from_millis(time))),
            revision: revisions.get(&key).copied().filter(|_| !facts.has_new_points).unwrap_or(mark as u64),
            history: Box::new(Points { store: store.clone(), run: id.clone(), mark: mark as u64 }),
            key,
        })
    };
    Ok(Catalog { runs: runs.iter().map(archived).collect(), mark, ..Catalog::default() })
}

impl Store {
    fn new(database: &Arc<Database>, call: &Call) -> Result<Self> {
        let require = |table, needed: &[&str]| ARCHIVE.columns(database, table, needed, call);
        let times = ["start_time", "end_time"];
        require("runs", &[&["run_uuid", "experiment_id", "name", "status", "lifecycle_stage"][..], &times].concat())?;
        require("params", &["run_uuid", "key", "value"])?;
        require("tags", &["run_uuid", "key", "value"])?;
        let metrics = require("metrics", &["run_uuid", "key", "value", "timestamp"])?;
        let or_zero = |name| if metrics.iter().any(|own| own == name) { name } else { "0" };
        let names = database.names(call.io())?;
        let has = |name| names.iter().any(|own| own == name);
        Ok(Self {
            database: database.clone(),
            step: or_zero("step"),
            is_nan: or_zero("is_nan"),
            has_latest: has("latest_metrics"),
            has_step_index: has("index_metrics_run_uuid_key_step"),
            has_run_index: has("index_metrics_run_uuid"),
        })
    }

    /// The expression for when a row of `runs` was last heard of, in milliseconds.
    ///
    /// `latest_metrics` cannot tell: it goes by the highest step, which a resumed run may take hours to pass.
    fn last_write(&self) -> String {
        let is_worth_it = if self.has_run_index { "1" } else { "status = 'RUNNING'" };
        let last_point = "SELECT timestamp FROM metrics WHERE run_uuid = runs.run_uuid ORDER BY rowid DESC LIMIT 1";
        let times = ["start_time", "end_time", &format!("CASE WHEN {is_worth_it} THEN ({last_point}) END")];
        format!("max({})", times.map(|time| format!("ifnull(CAST({time} AS INTEGER), 0)")).join(", "))
    }

    /// Fills in the facts of the runs that `filter` picks. Points are new if they were added after the row `seen`.
    fn gather(
        &self,
        facts: &mut HashMap<&[u8], Facts>,
        filter: &str,
        arguments: &[Argument],
        seen: Option<i64>,
        call: &Call,
    ) -> Result<()> {
        let (database, io, id) = (&self.database, call.io(), Name("run_uuid"));
        let mut with = |id: &[u8], change: &dyn Fn(&mut Facts)| {
            facts.get_mut(id).into_iter().for_each(change);
            Ok(())
        };
        let columns = [id, Name("key"), Text("value")];
        database.select(Select { table: "params", columns, filter, arguments }, io, |[id, name, text]| {
            with(id.bytes(), &|own| own.parameters.push((name.text().into(), text.text().into())))
        })?;
        // MLflow's own tags can be long, and most are of no use.
        let shown =
            &format!("(substr(key, 1, 7) != '{OWN_TAGS}' OR key IN ('{NAME_TAG}', '{PARENT_TAG}')) AND {filter}");
        database.select(Select { table: "tags", columns, filter: shown, arguments }, io, |[id, key, text]| {
            with(id.bytes(), &|run| match key.text() {
                key if key == NAME_TAG => run.tagged_name = Some(text.text().into()),
                key => run.tags.push((key.into(), text.text().into())),
            })
        })?;
        let Some(seen) = seen else { return Ok(()) };
        let select = Select { table: "metrics", columns: [id], filter: &format!("rowid > {seen}"), arguments: &[] };
        database.select(select, io, |[id]| with(id.bytes(), &|own| own.has_new_points = true))
    }
}

/// The history of one run.
struct Points {
    store: Arc<Store>,
    run: String,
    /// The number of the last row that the table of all points had when the run was listed.
    mark: u64,
}

/// The names of the metrics of the run `:run`.
const METRICS: &str = "SELECT key FROM latest_metrics WHERE run_uuid = :run";

impl Points {
    /// A condition that keeps the points that are wanted and few others, and what those then are.
    fn narrowing(&self, want: Want, call: &Call) -> Result<(String, Fetch)> {
        let Store { has_latest, has_step_index, .. } = *self.store;
        // This lets the index on run, metric and step be used.
        let by_metric = if has_step_index { format!("key IN ({METRICS}) AND") } else { String::new() };
        let (step, fetch) = match want {
            Want::After(mark) => return Ok((format!("rowid > {mark}"), Fetch::Enough)),
            Want::Latest(_) if has_latest => return Ok((self.last_of_each_metric(), Fetch::Enough)),
            Want::Last(rows) if has_latest && (rows == 1 || has_step_index) => match self.first_step(rows, call)? {
                Some(step) => (step, Fetch::FromStep(step)),
                None => return Ok(("1".into(), Fetch::Enough)),
            },
            _ => return Ok(("1".into(), Fetch::Enough)),
        };
        // Whatever was logged after such a point comes too, since a lower step there may be a resume.
        let first = format!("(SELECT min(+rowid) FROM metrics WHERE run_uuid = :run AND {by_metric} step >= {step})");
        Ok((format!("rowid >= {}", self.int(&first, "", call)?.unwrap_or(0)), fetch))
    }

    /// The step from which there are at least so many `rows`, if the run has as many.
    fn first_step(&self, rows: usize, call: &Call) -> Result<Option<i64>> {
        // Each point of a metric has a row of its own, so its nth last step is enough for n rows.
        let step = match rows {
            1 => "step".into(),
            _ => format!(
                "(SELECT step FROM metrics WHERE run_uuid = :run AND key = latest.key ORDER BY step DESC LIMIT 1 OFFSET {})",
                rows.min(i64::MAX as usize) - 1
            ),
        };
        let wanted = "(key = :metric OR :metric NOT IN (SELECT key FROM latest_metrics WHERE run_uuid = :run))";
        let first = format!("(SELECT max({step}) FROM latest_metrics AS latest WHERE run_uuid = :run AND {wanted})");
        self.int(&first, call.options.having.as_deref().unwrap_or_default(), call)
    }

    /// A condition that keeps the point that each metric logged last.
    ///
    /// What MLflow calls a latest value is the one of the highest step, which after a resume is the dead attempt's. Most
    /// metrics are among the run's last few points, and only the others are looked for further back. A last
    /// point below its metric's highest step comes with the point before it, which decides its place among the rows.
    fn last_of_each_metric(&self) -> String {
        let key = if self.store.has_step_index { "key" } else { "+key" };
        format!(
            "rowid IN (WITH ends AS (SELECT key, step AS highest,
                ifnull(id, (SELECT max(+rowid) FROM metrics WHERE run_uuid = :run AND {key} = latest.key)) AS id
            FROM latest_metrics AS latest LEFT JOIN (SELECT key, max(id) AS id FROM (
                SELECT key, rowid AS id FROM metrics WHERE run_uuid = :run
                ORDER BY rowid DESC LIMIT (SELECT 2 * count(*) FROM ({METRICS}))
            ) GROUP BY key) USING (key) WHERE run_uuid = :run)
            SELECT id FROM ends UNION ALL
            SELECT (SELECT max(+rowid) FROM metrics WHERE run_uuid = :run AND {key} = ends.key AND +rowid < ends.id)
            FROM ends WHERE highest > (SELECT step FROM metrics WHERE rowid = ends.id))"
        )
    }

    /// The value of an expression in which `:run` is this run, and `:metric` is `metric`.
    fn int(&self, expression: &str, metric: &str, call: &Call) -> Result<Option<i64>> {
        self.store.database.int(expression, &[("run", &self.run), ("metric", metric)], call.io())
    }
}

impl History for Points {
    fn mark(&self) -> Option<u64> {
        Some(self.mark)
    }

    fn emit(&self, want: Want, end: Option<u64>, call: &Call, out: &mut Out) -> Result<Fetch> {
        let (narrowing, fetch) = self.narrowing(want, call)?;
        let up_to = end.map(|end| format!("AND +rowid <= {end}")).unwrap_or_default();
        let (filter, point) =
            (&format!("run_uuid = :run AND {narrowing} {up_to}"), PointColumns::new(&mut out.decoder.names));
        let Store { database, step, is_nan, .. } = &*self.store;
        let value = format!("CASE WHEN NOT {is_nan} THEN value END");
        let (columns, arguments) = ([Name("key"), Real(&value), Int(step), Int("timestamp")], &[("run", &*self.run)]);
        let mut known: HashMap<Vec<u8>, ColumnId> = HashMap::default();
        database.select(
            Select { table: "metrics", columns, filter, arguments },
            call.io(),
            |[key, value, step, time]| {
                let column = known.get(key.bytes()).copied().unwrap_or_else(|| {
                    *known.entry(key.bytes().into()).or_insert(metric_column(&key.text(), &mut out.decoder.names))
                });
                let Some(step) = stored_step(step).filter(|_| !matches!(value, Datum::NotANumber)) else {
                    let cause = format!("a point of {:?} has a step or a value that is no number", key.text());
                    return out.bad(Position::File, cause);
                };
                point.start(&mut out.decoder.record, step, time.real().map(|milliseconds| milliseconds / 1000.0));
                // MLflow stores an infinity as the largest float there is.
                let value =
                    value.real().map_or(f64::NAN, |value| if value.abs() == f64::MAX { value * 2.0 } else { value });
                out.decoder.record.push(column, Value::float(value, Span::default()));
                out.row(&[], Position::File)
            },
        )?;
        Ok(fetch)
    }
}
