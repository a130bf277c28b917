//! Reading logs, one after another, into the same table.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Log;
use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::format::events::Events;
use crate::format::trainer_state::TrainerState;
use crate::format::{Decoder, Format, Loaded};
use crate::record::{Names, OwnedRow};
use crate::source::{Source, Window, with_retries};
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
    /// See [`Names::seen`].
    pub seen: Vec<Arc<str>>,
    pub has_workers: bool,
}

impl Part {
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

pub struct Reader<'a> {
    pub call: &'a Call<'a>,
    pub decoder: Decoder,
    /// Takes the next rows.
    pub table: Table,
    /// Everything before `table`.
    pub done: Part,
    /// Whether a log failed after some of its rows had gone into `table`.
    pub has_dropped_rows: bool,
    /// How many threads one log may use; `None` is as many as the options allow.
    pub(super) threads: Option<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &Path, as_text: TextColumns, call: &'a Call<'a>) -> Self {
        let (decoder, table) = (Decoder::new(call.options, false), Table::new(path.into(), as_text));
        Self { call, decoder, table, done: Part::default(), has_dropped_rows: false, threads: None }
    }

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

    pub fn end_defaults(&mut self) -> Result<()> {
        self.decoder.names.forget_assumptions();
        self.table.end_defaults()
    }

    /// Reads the rows that start in about the range `bytes` of each file, and returns their number.
    /// Only a single file of lines may be read in several ranges.
    pub fn log(&mut self, log: &Log, bytes: Range<u64>) -> Result<usize> {
        match log {
            Log::File(path) => self.file(path, bytes),
            Log::Monitors(files) => self.monitors(files, bytes),
            Log::Events(files) => self.load_events(files).and_then(|events| self.events(&events)),
        }
    }

    pub fn file(&mut self, path: &Path, bytes: Range<u64>) -> Result<usize> {
        self.file_in(path, bytes, false)
    }

    pub(super) fn file_in(&mut self, path: &Path, bytes: Range<u64>, is_worker: bool) -> Result<usize> {
        let (call, mark) = (self.call, self.table.mark());
        let mut notes = Notes::default();
        let pieces = with_retries(path, call.io(), &mut notes, |source, notes| {
            self.table.rewind(mark);
            self.table.set_origin(source.path());
            self.source(source, bytes.clone(), is_worker, notes)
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

    /// Returns the rows that other threads have read. They follow those in the table.
    fn source(&mut self, source: &Source, bytes: Range<u64>, is_worker: bool, notes: &mut Notes) -> Result<Part> {
        let call = self.call;
        let mut window = Window::new(source, call.io());
        match Format::of(&mut window, call)? {
            Format::TensorBoard | Format::TrainerState if bytes.start > 0 => {}
            Format::TensorBoard => {
                let mut events = Events::new(source.path().clone(), &mut self.decoder.names);
                let stretch = events.read(&mut window, call, 0, &mut self.decoder.names, notes)?;
                events.apply(0, stretch);
                self.emit_events(&events, notes)?;
            }
            Format::TrainerState => {
                TrainerState::load(source, call, notes)?.emit(call.last, &mut self.decoder, &mut self.table, notes)?;
            }
            format => return self.lines(window, format, bytes, is_worker, notes),
        }
        Ok(Part::default())
    }

    pub fn load_events(&mut self, files: &[PathBuf]) -> Result<Events> {
        load_events(files, &mut self.decoder.names, self.call, &mut self.done.notes)
    }

    pub fn events(&mut self, events: &Events) -> Result<usize> {
        let (before, mut notes) = (self.table.rows(), Notes::default());
        self.emit_events(events, &mut notes)?;
        self.done.notes.append(notes);
        Ok(self.table.rows() - before)
    }

    fn emit_events(&mut self, events: &Events, notes: &mut Notes) -> Result<()> {
        self.table.declare(&events.columns(), &self.decoder.names)?;
        events.emit(self.call.last, &mut self.decoder, &mut self.table, notes)
    }

    pub fn finish(mut self) -> Result<Part> {
        self.table.finish()?;
        self.done.tables.push(self.table);
        self.done.seen.extend(self.decoder.names.seen());
        Ok(self.done)
    }
}

/// `files` must not be empty.
pub fn load_events(files: &[PathBuf], names: &mut Names, call: &Call, notes: &mut Notes) -> Result<Events> {
    let mut events = Events::new(files[0].as_path().into(), names);
    let read = |(index, path): (usize, &PathBuf)| {
        let stretch = with_retries(path, call.io(), notes, |source, notes| {
            source.consider_mapping(source.len(), call.options.memory_map);
            events.read(&mut Window::new(source, call.io()), call, 0, names, notes)
        })?;
        Ok(events.apply(index, stretch))
    };
    let results = files.iter().enumerate().map(read).collect();
    readable(results, call, notes)?;
    Ok(events)
}

/// The files of a log that could be read. The others are noted, unless that leaves none.
pub(super) fn readable<T>(results: Vec<Result<T>>, call: &Call, notes: &mut Notes) -> Result<Vec<T>> {
    if results.iter().all(Result::is_err) {
        return results.into_iter().collect();
    }
    let mut note = |error: Error| notes.unreadable(call.options.on_bad_lines, error).err().map(Err);
    results.into_iter().filter_map(|result| result.map_or_else(&mut note, |value| Some(Ok(value)))).collect()
}
