//! Where a format reports what it finds. The rules for bad, unfinished and clashing records live here and nowhere else.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Place, Position, Result};
use crate::base::notes::{Notes, OnBadLines, Topic};
use crate::record::{Appetite, ColumnId, Names, Row, Sink, Verdict};
use crate::source::{Source, Window};
use crate::syntax::Decoder;
use crate::syntax::cut::{self, LastNumber};

/// What the reader makes of a record that the file ends in the middle of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// This is the only read, so the record is used if it can be, and else reported.
    #[default]
    Final,
    /// A later scan will come back to it, so it is left without a word.
    HeldBack,
    /// As [`Ending::HeldBack`], and a quote that is open may yet close, whatever follows it.
    Patient,
}

/// The receiving end of one scan of one file.
pub struct Out<'a> {
    /// Holds the record that a format fills before it reports a row.
    pub decoder: &'a mut Decoder,
    /// Takes the rows that the options admit.
    pub sink: &'a mut dyn Sink,
    /// What to make of a record that the file ends in.
    pub ending: Ending,
    /// How many rows the options have admitted, skipped ones included.
    pub kept: usize,
    path: &'a Arc<Path>,
    notes: &'a mut Notes,
    policy: OnBadLines,
    admits_all: bool,
    skip: usize,
    /// The faults before this offset have been reported by an earlier scan.
    reported_to: u64,
}

impl<'a> Out<'a> {
    /// Prepares for a scan of the file at `path`, with the options that `decoder` holds.
    pub fn new(path: &'a Arc<Path>, decoder: &'a mut Decoder, sink: &'a mut dyn Sink, notes: &'a mut Notes) -> Self {
        let policy = decoder.names.options().on_bad_lines;
        let admits_all = decoder.names.admits_all() || sink.appetite() == Appetite::Points;
        Self { decoder, sink, ending: Ending::Final, kept: 0, path, notes, policy, admits_all, skip: 0, reported_to: 0 }
    }

    /// Passes over bad records, whatever the options say.
    pub fn quiet(self) -> Self {
        Self { policy: OnBadLines::Skip, ..self }
    }

    /// Withholds the first `skip` rows and the faults among them, and any fault before `reported_to`.
    pub fn resuming(self, skip: usize, reported_to: u64) -> Self {
        Self { skip, reported_to, ..self }
    }

    /// Whether a format has to put this column's values in the record.
    pub fn needs(&self, column: ColumnId) -> bool {
        self.decoder.names.get(column).converted || self.sink.appetite() == Appetite::Points
    }

    /// Whether a format may leave out cells that have not changed, and report them through [`Sink::repeat`].
    pub fn takes_changes(&self) -> bool {
        self.admits_all && self.sink.appetite() == Appetite::Changes
    }

    /// Reports the decoder's record as a row. Its text is in `line`, which is empty for a binary record.
    #[inline]
    pub fn row(&mut self, line: &[u8], position: Position) -> Result<()> {
        match self.offer(line, position)? {
            Verdict::Bad(cause) => self.bad(position, cause),
            _ => Ok(()),
        }
    }

    /// As [`Self::row`], but leaves a row that the options find bad to the caller.
    #[inline(always)]
    pub(super) fn offer(&mut self, line: &[u8], position: Position) -> Result<Verdict> {
        let Decoder { names, record, .. } = &mut *self.decoder;
        names.interpret_text(record, line);
        let verdict = if self.admits_all { Verdict::Keep } else { names.admit(record, line) };
        match verdict {
            _ if self.kept < self.skip => {}
            Verdict::Keep => self.sink.push(Row { record, line }, position, names)?,
            Verdict::Pass => self.sink.pass(Row { record, line }),
            Verdict::Bad(_) => {}
        }
        self.kept += usize::from(matches!(verdict, Verdict::Keep));
        Ok(verdict)
    }

    /// Whether more rows of numbers like the one just reported may come by [`Self::numbers`].
    pub fn takes_numbers(&self) -> bool {
        let like = &self.decoder.record.cells;
        self.admits_all && self.kept > self.skip && !like.is_empty() && self.sink.takes_numbers(like)
    }

    /// Reports such rows as the bits of their numbers, one row after another. They came from `bytes` of log.
    pub fn numbers(&mut self, words: &[u64], bytes: usize) {
        let like = &self.decoder.record.cells;
        self.kept += words.len() / like.len();
        self.sink.push_numbers(like, words, bytes);
    }

    /// Lets the sink make room, given that the rows so far came from `done` bytes and that `left` more follow.
    pub fn expect_like(&mut self, done: u64, left: u64) {
        self.sink.expect((left.div_ceil(done) as usize).saturating_mul(self.kept), left);
    }

    /// Reports a record that cannot be read. This fails if the options make that an error.
    pub fn bad(&mut self, position: Position, cause: impl Into<String>) -> Result<()> {
        if self.kept < self.skip || position.offset().is_some_and(|offset| offset < self.reported_to) {
            return Ok(());
        }
        self.notes.bad_line(self.policy, || (Place { path: self.path.clone(), position }, cause.into()))
    }

    /// Reports that the next row had two values for `column`, of which its record holds the later.
    pub fn clash(&mut self, position: Position, column: ColumnId) {
        note_clash(self.notes, Place { path: self.path.clone(), position }, column, &self.decoder.names);
    }

    /// Reports that `source` ends in the middle of a `record`. That is news only once its writer has gone quiet.
    pub fn unfinished(&mut self, source: &Source, position: Position, record: &str) {
        if self.ending == Ending::Final && !source.is_live() {
            self.doubt(position, &format!("the last {record} is unfinished; left out"));
        }
    }

    /// Whether the last line, which starts at `start` and has no line end, is to be left out. If so, that is reported.
    ///
    /// `end` is as for [`cut::judge`].
    #[cold]
    pub fn is_cut(&mut self, end: &[u8], start: u64, window: &mut Window) -> Result<bool> {
        let (verdict, position) = (cut::judge(end, start, window)?, Position::Line(start));
        match verdict {
            LastNumber::Whole => {}
            LastNumber::Short => self.doubt(position, "the last line has no line end, so its last number may be cut"),
            LastNumber::Cut(cause) => self.doubt(position, &format!("the last line may be cut, as {cause}; left out")),
        }
        Ok(matches!(verdict, LastNumber::Cut(_)))
    }

    /// Reports a doubt about the end of the file, which is never an error.
    pub fn doubt(&mut self, position: Position, cause: &str) {
        if self.policy != OnBadLines::Skip {
            self.notes.add(Topic::LastLine, || (Place { path: self.path.clone(), position }, cause.into()));
        }
    }
}

/// Notes that two keys of the record or the parameter file at `place` stand for `column`.
pub fn note_clash(notes: &mut Notes, place: Place, column: ColumnId, names: &Names) {
    let name = &names.get(column).text;
    notes.add(Topic::SameName, || {
        (place, format!("two keys flatten to {name:?}, and the later wins; try another key_sep"))
    });
}
