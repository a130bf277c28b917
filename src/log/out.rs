//! Where a format reports what it finds. The rules for bad, unfinished and clashing records live here and nowhere else.

use std::path::Path;
use std::sync::Arc;

use super::resume::{Filter, Replaced, Signs};
use crate::base::error::{Place, Position, Result};
use crate::base::notes::{Notes, OnBadLines, Topic};
use crate::record::{Bulk, ColumnId, Marker, Names, Restart, Row, Sink, Tile, Verdict};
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
    /// The number of the record being reported, in a document. There it takes the place of an offset.
    pub record_number: Option<u64>,
    path: &'a Arc<Path>,
    notes: &'a mut Notes,
    policy: OnBadLines,
    admits_all: bool,
    skip: usize,
    /// The faults before this offset have been reported by an earlier scan.
    reported_to: u64,
    /// Whether the sink wants to know where rows start, more than where a message should point.
    locates: bool,
    filter: Option<Filter<'a>>,
    /// Where the last row with an offset of its own starts. It is kept up only for `filter`.
    offset: u64,
    signs: Signs,
    /// How many good rows `having` has left out.
    passed: usize,
    /// Whether no row of the file comes before this scan.
    is_first: bool,
    /// The column whose fall is worth a closer look, if there is one.
    step: Option<ColumnId>,
}

impl<'a> Out<'a> {
    /// Prepares for a scan of the file at `path`, with the options that `decoder` holds.
    pub fn new(path: &'a Arc<Path>, decoder: &'a mut Decoder, sink: &'a mut dyn Sink, notes: &'a mut Notes) -> Self {
        Self {
            policy: decoder.names.options().on_bad_lines,
            admits_all: decoder.names.admits_all(),
            decoder,
            sink,
            ending: Ending::Final,
            kept: 0,
            record_number: None,
            path,
            notes,
            skip: 0,
            reported_to: 0,
            locates: false,
            filter: None,
            offset: 0,
            signs: Signs::default(),
            passed: 0,
            is_first: false,
            step: None,
        }
    }

    /// Prepares for a scan of the same span whose rows go to `sink`, on their way to becoming this one's.
    ///
    /// Its faults are judged as this one's are. They reach it through [`Self::take_notes`].
    pub(super) fn upstream(
        &self,
    ) -> impl for<'b> FnOnce(&'b Arc<Path>, &'b mut Decoder, &'b mut dyn Sink, &'b mut Notes) -> Out<'b> + use<> {
        let Self { policy, ending, reported_to, .. } = *self;
        move |path, decoder, sink, notes| Out { policy, ending, reported_to, ..Out::new(path, decoder, sink, notes) }
    }

    pub(super) fn take_notes(&mut self, notes: Notes) {
        self.notes.append(notes);
    }

    /// Hands on every good row, for a sink from which they are going to be read again.
    pub fn unfiltered(self) -> Self {
        Self { admits_all: true, ..self }
    }

    /// Leaves out what resumes have `replaced`, in a scan from `offset`. The decoder must need every column.
    pub fn without(mut self, replaced: &'a Replaced, offset: u64) -> Self {
        self.filter = Some(Filter::new(replaced, &mut self.decoder.names));
        Self { offset, ..self }
    }

    /// Looks out for the [`Signs`] of a resume. A fall in the column `step` is one, if that is given.
    pub fn watching(self, step: Option<ColumnId>, is_first: bool) -> Self {
        Self { step, is_first, ..self }
    }

    /// What the scan has seen so far.
    pub fn signs(&self) -> Signs {
        Signs { records: self.kept + self.passed, ..self.signs }
    }

    /// For a scan that only finds out where rows are. It passes over bad records, whatever the options say.
    pub fn locating(self) -> Self {
        Self { policy: OnBadLines::Skip, locates: true, ..self }
    }

    /// Withholds the first `skip` rows and the faults among them, and any fault before `reported_to`.
    pub fn resuming(self, skip: usize, reported_to: u64) -> Self {
        Self { skip, reported_to, ..self }
    }

    /// Whether a format may leave out cells that have not changed, and report them through [`Bulk::repeat`].
    pub fn takes_changes(&mut self) -> bool {
        !self.decoder.names.scope.needs_all && self.bulk().is_some_and(|(_, sink)| sink.takes_repeats())
    }

    /// The decoder, and the sink's way to take many rows, if nothing here has to see each of them.
    #[inline]
    pub(super) fn bulk(&mut self) -> Option<(&mut Decoder, &mut dyn Bulk)> {
        let is_plain = self.admits_all && self.filter.is_none() && self.step.is_none();
        Some((self.decoder, self.sink.bulk().filter(|_| is_plain)?))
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
        let position = self.record_number.filter(|_| self.locates).map_or(position, Position::Byte);
        if let Some(step) = self.step.and_then(|column| Row { record, line }.get(column)?.as_float()) {
            self.signs.extend(Signs { steps: Some((step, step)), ..Signs::default() });
        }
        if let Some(filter) = &self.filter {
            self.offset = self.record_number.or(position.offset()).unwrap_or(self.offset);
            if !filter.keeps(record, line, self.offset, names) {
                return Ok(Verdict::Pass);
            }
        }
        let verdict = if self.admits_all { Verdict::Keep } else { names.admit(record, line) };
        match verdict {
            _ if self.kept < self.skip => {}
            Verdict::Keep => self.sink.push(Row { record, line }, position, names)?,
            Verdict::Pass => {
                self.passed += 1;
                self.sink.pass(Row { record, line });
            }
            Verdict::Bad(_) => {}
        }
        self.kept += usize::from(matches!(verdict, Verdict::Keep));
        Ok(verdict)
    }

    /// Opens `tile` for more rows of numbers like the one just reported, if they may come by [`Self::tile`].
    ///
    /// Returns the step from which they have to come as rows again, since a resume may have replaced them.
    pub fn open_tile(&mut self, tile: &mut Tile) -> Option<f64> {
        let sink = self.sink.bulk().filter(|_| self.admits_all && self.kept > self.skip)?;
        let limit = || self.filter.as_ref().map_or(f64::INFINITY, |filter| filter.lowest_step(self.offset));
        tile.open_like(&self.decoder.record.cells, sink).then(limit)
    }

    /// Reports the rows of a tile that [`Self::open_tile`] has opened. They came from `bytes`.
    pub fn tile(&mut self, tile: &Tile, bytes: &[u8]) -> Result<()> {
        self.kept += tile.rows;
        self.sink.bulk().expect("a tile opens only for a sink that takes it").push_tile(tile, bytes)
    }

    /// Reports that a new process began to write at `offset`.
    pub fn restart(&mut self, offset: u64, marker: Option<Marker>) {
        self.signs.has_restart |= !self.is_first || self.kept + self.passed > 0;
        self.signs.has_marker |= marker.is_some();
        self.sink.restart(Restart { offset, marker });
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
