//! Runs as one row each, held as they were parsed until the types of the whole sweep are known.
//!
//! A column that is a number in one run and text in another makes tables be built twice. From outlines that costs no
//! second read.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Position, Result};
use crate::call::Call;
use crate::engine::{Parsed, settle};
use crate::record::{Names, OwnedRow, Record, Row, Sink};
use crate::table::{Schema, Table, TextColumns};

/// The outlines of consecutive runs, and the names that their ids stand for.
pub struct Outlines {
    pub names: Names,
    pub runs: Vec<Outline>,
}

/// One run.
pub struct Outline {
    /// See [`defaults`](super::defaults).
    pub defaults: Vec<Arc<OwnedRow>>,
    /// The cells of the row that stands for the run, which need no line.
    pub row: Record,
}

impl Outline {
    pub fn new(defaults: Vec<OwnedRow>) -> Self {
        Self { defaults: defaults.into_iter().map(Arc::new).collect(), row: Record::default() }
    }

    /// Adds the run's row to `table`.
    pub fn push_to(&self, table: &mut Table, names: &Names) -> Result<()> {
        self.defaults.iter().try_for_each(|row| table.add_defaults(row.clone(), names))?;
        table.push(Row { record: &self.row, line: &[] }, Position::File, names)?;
        table.end_defaults()
    }
}

/// A row for each run of each of `batches`, in order.
pub fn tables(batches: &[&Outlines], root: &Path, call: &Call) -> Result<(Parsed, Schema)> {
    settle(
        batches,
        call.options.cores(),
        call.cancellation,
        &TextColumns::default(),
        |Outlines { names, runs }, as_text| {
            let mut table = Table::new(root.into(), as_text);
            runs.iter().try_for_each(|run| run.push_to(&mut table, names))?;
            table.finish()?;
            Ok(Parsed { tables: vec![table], seen: names.seen(), ..Parsed::default() })
        },
    )
}
