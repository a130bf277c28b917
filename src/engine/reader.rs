//! Reading logs, one after another, into the same table.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::driver::{Input, Take};
use super::join::check_workers;
use super::latest::Proof;
use super::tables::Tables;
use super::{Driver, Gather, Resume};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::{Call, Order};
use crate::log::Log;
use crate::log::resume::Replaced;
use crate::record::{Kind, OwnedRow, WORKER};
use crate::syntax::Decoder;
use crate::table::{Table, TextColumns};

/// Finished tables, in order, and what was noticed while reading them.
#[derive(Clone, Default)]
pub struct Parsed {
    pub tables: Vec<Table>,
    pub notes: Notes,
    /// See [`Names::seen`](crate::record::Names::seen).
    pub seen: Vec<Arc<str>>,
    /// Whether some log added a `worker` column.
    pub has_workers: bool,
    /// For each log read for its [latest values](Portion::Latest), whether a search might find more of them.
    pub are_shallow: Vec<bool>,
}

impl Parsed {
    /// Joins two, with the rows and notes of `later` last.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.tables.extend(later.tables);
        self.notes.append(later.notes);
        self.seen.extend(later.seen);
        self.has_workers |= later.has_workers;
        self.are_shallow.extend(later.are_shallow);
        self
    }
}

/// What is read of a log.
#[derive(Clone, PartialEq)]
pub enum Portion {
    /// The rows that the call asks for.
    Rows,
    /// One row with each column's latest value. Unless `searches` is set, a last row that has the same columns as
    /// the rows before it is taken as it is.
    Latest { searches: bool },
    /// The rows that start in about these bytes of a log of one file of lines, given [what is replaced](Reader::replaced).
    Bytes(Range<u64>, Arc<Replaced>),
}

impl Portion {
    /// Whether no other portion of the same log comes before it.
    pub fn is_first(&self) -> bool {
        !matches!(self, Self::Bytes(bytes, _) if bytes.start > 0)
    }
}

/// Takes the logs of one batch of runs, or of one run.
pub struct Reader<'a> {
    pub call: &'a Call<'a>,
    pub decoder: Decoder,
    /// Takes the next rows.
    pub table: Table,
    /// Everything before `table`.
    pub done: Parsed,
    /// Whether a log failed, or was read again, after some of its rows had gone into `table`.
    pub has_dropped_rows: bool,
    /// Whether the last log's latest values were taken from its last row alone.
    pub is_shallow: bool,
    /// The [named metrics](crate::call::Options::named_metrics) that no row of the last log had.
    pub lacking: Vec<String>,
    /// How many threads one log may use; `None` is as many as the options allow.
    threads: Option<usize>,
}

impl<'a> Reader<'a> {
    /// Makes a reader whose messages name `path` until it has opened a file.
    pub fn new(path: &Path, as_text: TextColumns, call: &'a Call<'a>) -> Self {
        Self {
            call,
            decoder: Decoder::new(call.options, false),
            table: Table::new(path.into(), as_text),
            done: Parsed::default(),
            has_dropped_rows: false,
            is_shallow: false,
            lacking: Vec::new(),
            threads: None,
        }
    }

    /// Reserves the name `run`, and lets each log use at most `threads`.
    pub fn in_sweep(self, threads: usize) -> Self {
        Self { decoder: Decoder::new(self.call.options, true), threads: Some(threads), ..self }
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

    /// Reads a `portion` of `log`, and returns the number of rows.
    pub fn log(&mut self, log: &Log, portion: &Portion) -> Result<usize> {
        if log.has_workers() {
            let worker = self.decoder.names.intern_verbatim(WORKER);
            self.table.declare(&[(worker, Kind::Text)], &self.decoder.names)?;
        }
        let last = self.call.last;
        let blank = self.table.blank();
        let mut out = Tables::new(std::mem::replace(&mut self.table, blank));
        let mut proof = Proof::Certain;
        let read = self.drive(log, |driver| match portion {
            Portion::Rows => driver.read(log, last, None, &mut out),
            Portion::Latest { searches } => driver.latest(log, *searches, &mut out).map(|found| proof = found),
            Portion::Bytes(bytes, replaced) => {
                out.label(log.members[0].worker.as_ref(), &mut driver.decoder.names)?;
                driver.scan(Input::first_of(log), Take::Bytes(bytes.clone()), Some(replaced), &mut out).map(drop)
            }
        });
        let (rows, options) = (out.rows(), self.call.options);
        let has = |name: &String| if options.having.as_ref() == Some(name) { rows > 0 } else { out.has_value(name) };
        self.lacking = options.named_metrics().iter().filter(|name| !has(name)).cloned().collect();
        self.table = out.table;
        self.is_shallow = proof == Proof::Steady;
        if read.is_ok() && !out.later.is_empty() {
            let next = self.table.fork(&self.decoder.names)?;
            let mut table = std::mem::replace(&mut self.table, next);
            table.finish()?;
            self.done.tables.push(table);
            self.done.tables.extend(out.later);
        }
        read.map(|()| rows)
    }

    /// Hands `sink` the `last` rows of `log`, or all of them. Returns the resumes that it has met.
    pub fn feed(&mut self, log: &Log, last: Option<usize>, sink: &mut impl Gather) -> Result<Vec<Resume>> {
        self.drive(log, |driver| driver.rows(log, last, sink).map(|()| std::mem::take(&mut driver.resumes)))
    }

    /// What resumes have replaced in a log of one file.
    pub fn replaced(&mut self, log: &Log) -> Result<Replaced> {
        let input = Input::first_of(log);
        let is_filtered = self.call.options.order != Order::Written;
        self.drive(log, |driver| {
            let may_be_resumed = is_filtered && driver.open(input, true, |_, scanner| scanner.may_hold_resume())?;
            Ok(if may_be_resumed { driver.replaced(&[input], &[0], None)?.remove(0) } else { Replaced::default() })
        })
    }

    /// Runs `read` with a driver for `log`, and keeps what that has noticed unless it fails.
    pub(super) fn drive<T>(&mut self, log: &Log, read: impl FnOnce(&mut Driver) -> Result<T>) -> Result<T> {
        self.decoder.reserve_worker(log.has_workers());
        self.done.has_workers |= log.has_workers();
        check_workers(log, self.call.options, &mut self.done.notes)?;
        let mut driver = Driver::new(self.call, &mut self.decoder, self.threads);
        let result = read(&mut driver);
        self.has_dropped_rows |= driver.has_dropped_rows;
        result.inspect(|_| self.done.notes.append(driver.notes))
    }

    /// Returns all that has been read.
    pub fn finish(mut self) -> Result<Parsed> {
        self.table.finish()?;
        self.done.tables.push(self.table);
        self.done.seen.extend(self.decoder.names.seen());
        Ok(self.done)
    }
}
