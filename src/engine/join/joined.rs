//! The joins that hold all of a log's rows at once, after which any of them can be had.

use std::path::Path;
use std::sync::Arc;

use super::archived;
use super::metrics::Metrics;
use super::woven::Woven;
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::engine::Reader;
use crate::log::{Ending, Join, Log, Out, Want};
use crate::record::{ColumnId, Kind, Sink, Verdict};
use crate::syntax::Decoder;
use crate::table::TextColumns;

/// The rows that such a join has made.
pub trait Joined {
    fn rows(&self) -> usize;

    /// The columns that the log has even without rows.
    fn columns(&self) -> Vec<(ColumnId, Kind)>;

    /// Leaves a row in the decoder's record.
    fn decode(&self, row: usize, decoder: &mut Decoder);

    /// The file that a message about a row names.
    fn path(&self, row: usize) -> &Arc<Path>;

    /// Whether rows are missing only because a file is being written anew.
    fn is_mid_write(&self) -> bool {
        false
    }

    /// Hands `sink` a row, unless the options leave it out.
    fn emit(&self, row: usize, decoder: &mut Decoder, sink: &mut dyn Sink, notes: &mut Notes) -> Result<()> {
        self.decode(row, decoder);
        Out::new(self.path(row), decoder, sink, notes).row(&[], Position::File)
    }

    /// The first of the last `n` rows that the options admit.
    fn start_of_last(&self, n: usize, decoder: &mut Decoder) -> usize {
        let is_kept = |&row: &usize| {
            self.decode(row, decoder);
            matches!(decoder.names.admit(&mut decoder.record, &[]), Verdict::Keep)
        };
        (0..self.rows()).rev().filter(is_kept).take(n).last().unwrap_or(self.rows())
    }
}

/// Reads all of a log that is woven, archived, or else joined by metric.
pub fn load(
    log: &Log,
    as_text: &TextColumns,
    ending: Ending,
    call: &Call,
    decoder: &mut Decoder,
    notes: &mut Notes,
) -> Result<Box<dyn Joined>> {
    if let Some(run) = &log.archived {
        return archived::load(log, run, Want::All, call, decoder, notes);
    }
    Ok(match log.join {
        Join::Woven(weave) => Box::new(Woven::load(log, weave, as_text, ending, call, &mut decoder.names, notes)?),
        _ => Box::new(Metrics::load(log, ending, call, decoder, notes)?),
    })
}

impl Reader<'_> {
    pub(in crate::engine) fn joined(&mut self, log: &Log) -> Result<usize> {
        let (call, decoder, notes) = (self.call, &mut self.decoder, &mut self.done.notes);
        let joined = match (&log.archived, call.last) {
            (Some(run), Some(rows)) => archived::load(log, run, Want::Last(rows.max(1)), call, decoder, notes)?,
            (Some(run), None) if call.options.needs_only_latest => {
                archived::load(log, run, Want::Latest, call, decoder, notes)?
            }
            _ => load(log, self.table.as_text(), self.ending, call, decoder, notes)?,
        };
        let (before, first) = (self.table.rows(), call.last.map_or(0, |n| joined.start_of_last(n, decoder)));
        self.table.set_origin(&log.path().into());
        self.table.declare(&joined.columns(), &decoder.names)?;
        for row in first..joined.rows() {
            call.watch.spend(0)?;
            joined.emit(row, decoder, &mut self.table, notes)?;
        }
        Ok(self.table.rows() - before)
    }
}
