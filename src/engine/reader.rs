//! Reading logs, one after another, into the same table.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::document::Document;
use super::join::check_workers;
use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::log::{Access, Ending, Join, Log};
use crate::record::{Kind, OwnedRow, WORKER};
use crate::source::{Source, with_retries};
use crate::syntax::Decoder;
use crate::table::{Table, TextColumns};

/// Every byte of a file, however long it has become.
pub const WHOLE: Range<u64> = 0..u64::MAX;

/// More pieces than threads, so that a slow one leaves no core idle for long.
pub(super) const PIECES_PER_THREAD: usize = 4;

/// Finished tables, in order, and what was noticed while reading them.
#[derive(Clone, Default)]
pub struct Part {
    pub tables: Vec<Table>,
    pub notes: Notes,
    /// See [`Names::seen`](crate::record::Names::seen).
    pub seen: Vec<Arc<str>>,
    /// Whether some log added a `worker` column.
    pub has_workers: bool,
}

impl Part {
    /// Joins two parts, with the rows and notes of `later` last.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.tables.extend(later.tables);
        self.notes.append(later.notes);
        self.seen.extend(later.seen);
        self.has_workers |= later.has_workers;
        self
    }

    pub fn rows(&self) -> usize {
        self.tables.iter().map(Table::rows).sum()
    }
}

/// Takes the logs of one batch of runs, or of one run.
pub struct Reader<'a> {
    pub call: &'a Call<'a>,
    pub decoder: Decoder,
    /// Takes the next rows.
    pub table: Table,
    /// Everything before `table`.
    pub done: Part,
    /// Whether a log failed, or was read again, after some of its rows had gone into `table`.
    pub has_dropped_rows: bool,
    /// What to make of a record that a file ends in the middle of.
    pub(super) ending: Ending,
    /// How many threads one log may use; `None` is as many as the options allow.
    pub(super) threads: Option<usize>,
}

impl<'a> Reader<'a> {
    /// Makes a reader whose messages name `path` until it has opened a file.
    pub fn new(path: &Path, as_text: TextColumns, call: &'a Call<'a>) -> Self {
        let (decoder, table) = (Decoder::new(call.options, false), Table::new(path.into(), as_text));
        Self {
            call,
            decoder,
            table,
            done: Part::default(),
            has_dropped_rows: false,
            ending: Ending::Final,
            threads: None,
        }
    }

    /// Reserves the name `run`, and lets each log use at most `threads`.
    pub fn in_sweep(self, threads: usize) -> Self {
        Self { decoder: Decoder::new(self.call.options, true), threads: Some(threads), ..self }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads.unwrap_or_else(|| self.call.options.cores())
    }

    /// Gives the cells of `row` to every row that lacks them, until [`Self::end_defaults`].
    pub fn add_defaults(&mut self, row: OwnedRow) -> Result<()> {
        self.decoder.names.assume(row.as_row());
        self.table.add_defaults(Arc::new(row), &self.decoder.names)
    }

    /// Ends a run: its defaults fill its gaps, and apply no further.
    pub fn end_defaults(&mut self) -> Result<()> {
        self.decoder.names.forget_assumptions();
        self.table.end_defaults()
    }

    /// Reads the rows of `log` that start in about the range `bytes`, and returns their number.
    /// Only a single file of lines may be read in any range but [`WHOLE`].
    pub fn log(&mut self, log: &Log, bytes: Range<u64>) -> Result<usize> {
        self.decoder.reserve_worker(log.has_workers());
        if let Some(first) = &log.members[0].worker {
            check_workers(log, self.call.options, &mut self.done.notes)?;
            self.done.has_workers = true;
            let worker = self.decoder.names.intern_verbatim(WORKER);
            self.table.declare(&[(worker, Kind::Text)], &self.decoder.names)?;
            if log.members.len() == 1 {
                self.add_defaults(OwnedRow::label(worker, first))?;
            }
        }
        match (log.format.access, log.join) {
            (_, Join::Woven(_) | Join::ByMetric | Join::Archived) => self.joined(log),
            (Access::Whole(load), _) => self.file(log.path(), |reader, source, notes| {
                let document = Document::load(load, source, reader.call, notes)?;
                let records = document.tail(document.whole.records(), reader.call.last, &mut reader.decoder)?;
                document.emit(records, &mut reader.decoder, &mut reader.table, notes).map(|()| Part::default())
            }),
            (Access::Lines(open) | Access::Records(open), join) => match join {
                Join::ByStep | Join::Live => self.by_step(log, open),
                Join::ByTime(timeline) if log.members.len() > 1 => self.by_time(log, open, timeline),
                _ => self.file(log.path(), |reader, source, notes| reader.stream(open, source, bytes.clone(), notes)),
            },
        }
    }

    /// Runs `read` on the file at `path`, again if that raced a rewrite, and returns the number of rows.
    ///
    /// `read` adds rows to the table, and returns those that other threads have read, which follow them.
    pub(super) fn file(
        &mut self,
        path: &Path,
        mut read: impl FnMut(&mut Self, &Source, &mut Notes) -> Result<Part>,
    ) -> Result<usize> {
        let (call, mark) = (self.call, self.table.mark());
        let mut notes = Notes::default();
        let pieces = with_retries(path, call.io(), &mut notes, |source, notes| {
            self.has_dropped_rows |= self.table.rows() > mark.rows;
            self.table.rewind(mark);
            self.table.set_origin(source.path());
            read(self, source, notes)
        })?;
        let rows = self.table.rows() - mark.rows + pieces.rows();
        self.done.notes.append(notes);
        if pieces.rows() > 0 {
            self.append(pieces.tables)?;
        }
        self.done.seen.extend(pieces.seen);
        Ok(rows)
    }

    /// Puts finished tables after the rows so far.
    pub(super) fn append(&mut self, tables: Vec<Table>) -> Result<()> {
        let next = self.table.fork(self.table.as_text().clone(), &self.decoder.names)?;
        let mut table = std::mem::replace(&mut self.table, next);
        table.finish()?;
        self.done.tables.push(table);
        self.done.tables.extend(tables);
        Ok(())
    }

    /// Gives up all that has been read.
    pub fn finish(mut self) -> Result<Part> {
        self.table.finish()?;
        self.done.tables.push(self.table);
        self.done.seen.extend(self.decoder.names.seen());
        Ok(self.done)
    }
}

/// The files of a log that could be read. The others are noted, unless that leaves none.
pub(super) fn readable<T>(results: Vec<Result<T>>, call: &Call, notes: &mut Notes) -> Result<Vec<T>> {
    if results.iter().all(Result::is_err) {
        return results.into_iter().collect();
    }
    let mut note = |error: Error| notes.unreadable(call.options.on_bad_lines, error).err().map(Err);
    results.into_iter().filter_map(|result| result.map_or_else(&mut note, |value| Some(Ok(value)))).collect()
}
