//! The rows of a run that lies in an archive.

use std::path::Path;
use std::sync::Arc;

use super::Joined;
use super::metrics::Metrics;
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::log::{Archived, Log, Out, Want};
use crate::record::{Appetite, Cell, ColumnId, Kind, Names, Record, Row, Sink, Verdict};
use crate::syntax::Decoder;

/// Fetches what is wanted of `run`, which is that of `log`. A tail that turns out too short is made up for.
pub fn load(
    log: &Log,
    run: &Archived,
    want: Want,
    call: &Call,
    decoder: &mut Decoder,
    notes: &mut Notes,
) -> Result<Box<dyn Joined>> {
    let (path, mut own_notes, mut is_all) = (Arc::from(log.path()), Notes::default(), false);
    let mut fill = |decoder: &mut Decoder, sink: &mut dyn Sink| {
        is_all = run.history.emit(want, call, &mut Out::new(&path, decoder, sink, &mut own_notes))?;
        Ok(())
    };
    let joined: Box<dyn Joined> = if log.format.archive.is_some_and(|archive| archive.has_points) {
        Box::new(Metrics::of(path.clone(), decoder, fill)?)
    } else {
        let mut rows = Rows { path: path.clone(), cells: Vec::new(), starts: vec![0], store: Record::default() };
        fill(decoder, &mut rows)?;
        Box::new(rows)
    };
    if let Want::Last(rows) = want
        && !is_all
        && !has_rows(&*joined, rows, decoder)
    {
        return load(log, run, Want::All, call, decoder, notes);
    }
    notes.append(own_notes);
    Ok(joined)
}

/// Whether the options admit at least `count` rows.
fn has_rows(joined: &dyn Joined, count: usize, decoder: &mut Decoder) -> bool {
    let is_kept = |&row: &usize| {
        joined.decode(row, decoder);
        matches!(decoder.names.admit(&mut decoder.record, &[]), Verdict::Keep)
    };
    (0..joined.rows()).rev().filter(is_kept).take(count).count() == count
}

/// Rows as they were reported, before the options have had their say.
struct Rows {
    path: Arc<Path>,
    cells: Vec<Cell>,
    /// Where each row starts in `cells`, and then where the last one ends.
    starts: Vec<usize>,
    /// Holds the text and the items of the cells.
    store: Record,
}

impl Sink for Rows {
    fn appetite(&self) -> Appetite {
        Appetite::Points
    }

    fn push(&mut self, row: Row, _: Position, _: &Names) -> Result<()> {
        let cells = row.record.cells.iter();
        self.cells.extend(cells.map(|cell| Cell { value: self.store.copy(cell.value, row), ..*cell }));
        self.starts.push(self.cells.len());
        Ok(())
    }
}

impl Joined for Rows {
    fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    fn columns(&self) -> Vec<(ColumnId, Kind)> {
        Vec::new()
    }

    fn decode(&self, row: usize, decoder: &mut Decoder) {
        decoder.record.clear();
        for &cell in &self.cells[self.starts[row]..self.starts[row + 1]] {
            decoder.record.push_copy(cell, Row { record: &self.store, line: &[] });
        }
    }

    fn path(&self, _: usize) -> &Arc<Path> {
        &self.path
    }
}
