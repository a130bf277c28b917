//! trackio's SQLite file, of which there is one for each project.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use crate::base::error::{Position, Result};
use crate::call::Call;
use crate::log::{Archive, Archived, Catalog, Fetch, History, Identity, Out, Request, Want, key_part, stored_step};
use crate::source::sql::Column::{Int, Name, Text};
use crate::source::sql::{Database, Select};
use crate::syntax::time;

pub static ARCHIVE: Archive = Archive {
    title: "trackio",
    signs: &["metrics.run_name", "metrics.metrics"],
    list,
    journal: None,
    spool: Some(super::inbox::SPOOL),
    has_points: false,
};

/// What the tables say about one run.
#[derive(Default)]
struct Facts {
    name: String,
    config: Option<Vec<u8>>,
    /// The highest id among its rows, and their latest time.
    last: Option<(i64, String)>,
}

fn list(database: &Arc<Database>, Request { call, only, .. }: Request) -> Result<Catalog> {
    // Early versions know a run only by its name.
    let id_in = |columns: &[String]| if columns.iter().any(|name| name == "run_id") { "run_id" } else { "run_name" };
    let id = id_in(&ARCHIVE.columns(database, "metrics", &["step", "timestamp"], call)?);
    let (filter, arguments) = (&only.map_or("1".into(), |_| format!("{id} = :run")), only.map(|run| ("run", run)));
    let (arguments, mut runs) = (arguments.as_slice(), BTreeMap::<String, Facts>::new());

    if !database.columns("configs", call.io())?.is_empty() {
        ARCHIVE.columns(database, "configs", &[id, "run_name", "config"], call)?;
        let columns = [Name(id), Name("run_name"), Text("config")];
        database.select(Select { table: "configs", columns, filter, arguments }, call.io(), |[id, name, config]| {
            let facts = Facts { name: name.text().into(), config: Some(super::parameters(config.bytes())), last: None };
            runs.insert(id.text().into(), facts);
            Ok(())
        })?;
    }
    let filter = &format!("rowid IN (SELECT max(rowid) FROM metrics WHERE {filter} GROUP BY {id})");
    let latest = &format!("(SELECT max(timestamp) FROM metrics AS calls WHERE calls.{id} = metrics.{id})");
    let columns = [Name(id), Name("run_name"), Int("rowid"), Name(latest)];
    database.select(Select { table: "metrics", columns, filter, arguments }, call.io(), |[id, name, row, time]| {
        let facts = runs.entry(id.text().into()).or_default();
        (facts.name, facts.last) = (name.text().into(), row.int().map(|row| (row, time.text().into())));
        Ok(())
    })?;

    let archived = |(run, Facts { name, config, last }): (String, Facts)| {
        let age = last.as_ref().and_then(|(_, time)| Duration::try_from_secs_f64(time::seconds(time)?).ok());
        let mark = last.map_or(0, |(row, _)| row as u64);
        Arc::new(Archived {
            key: key_part(&run),
            identity: Identity::new(Some(run.clone()), Some(name)),
            parameters: config.unwrap_or_default(),
            state: None,
            objectives: Vec::new(),
            is_deleted: false,
            written: age.and_then(|age| UNIX_EPOCH.checked_add(age)),
            revision: mark,
            history: Box::new(Calls { database: database.clone(), id, run, mark }),
        })
    };
    Ok(Catalog { runs: runs.into_iter().map(archived).collect(), ..Catalog::default() })
}

/// The history of one run.
struct Calls {
    database: Arc<Database>,
    /// The column that tells runs apart, and this run's value in it.
    id: &'static str,
    run: String,
    /// The number of its last row in the table.
    mark: u64,
}

impl History for Calls {
    fn mark(&self) -> Option<u64> {
        Some(self.mark)
    }

    fn emit(&self, want: Want, end: Option<u64>, call: &Call, out: &mut Out) -> Result<Fetch> {
        let up_to = end.map(|end| format!("AND +rowid <= {end}")).unwrap_or_default();
        let (own, mut rows) = (format!("{} = :run {up_to}", self.id), 0);
        let last = want.last_rows().and_then(|last| i64::try_from(last).ok());
        let filter = &match (want, last) {
            (Want::After(mark), _) => format!("+{own} AND rowid > {mark}"),
            (_, Some(last)) => {
                format!(
                    "rowid IN (SELECT rowid FROM metrics WHERE {own} ORDER BY timestamp DESC, rowid DESC LIMIT {last})"
                )
            }
            (_, None) => own,
        };
        let columns = [Int("step"), Name("timestamp"), Text("metrics")];
        // trackio imports its inbox in the order of random names, so row ids do not tell what was logged first.
        self.database.select_by(
            "timestamp",
            Select { table: "metrics", columns, filter, arguments: &[("run", &self.run)] },
            call.io(),
            |[step, time, json]| {
                rows += 1;
                super::emit(stored_step(step), &time.text(), json.bytes(), Position::File, out)
            },
        )?;
        Ok(if last.is_none_or(|last| rows < last) { Fetch::Enough } else { Fetch::End })
    }
}
