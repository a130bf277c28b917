//! Points into rows: neighbouring points of one step share a row until a tag repeats.
//!
//! Writers log their tags in the same order at every step. So each record is first compared with the one that followed
//! the previous record's tag last time, and only a miss goes to the plain decoder.

use std::ops::{ControlFlow, Range};

use foldhash::HashMap;

use super::EventFile;
use super::event::{self, Event, Scalar};
use super::frames::{self, Visitor};
use super::mould::Mould;
use crate::base::error::{Position, Result};
use crate::log::{Entry, Out, STEP, Scanned, WALL_TIME};
use crate::record::{ColumnId, Marker, Span, Value};
use crate::source::{Io, Source, Window};

/// Reports the rows of the records that start in `span`.
pub fn scan(file: &EventFile, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
    let (source, io) = (window.source, window.io);
    let mut if_needed = |name| Some(out.decoder.names.intern(name)).filter(|&column| out.needs(column));
    let (step, wall_time) = (if_needed(STEP), if_needed(WALL_TIME));
    let (tags, indexes) = Default::default();
    let (row, entry) = (OpenRow::default(), (span.start, 0));
    let mut rows =
        Rows { file, source, io, span: span.clone(), out, step, wall_time, tags, indexes, previous: 0, row, entry };
    let end = frames::scan(window, span.clone(), &mut rows)?;

    let (offset, kept_there) = rows.entry;
    let (was_open, kept) = (rows.row.position.is_some(), rows.out.kept);
    rows.close()?;
    if end < span.end {
        out.unfinished(source, Position::Byte(end), "record");
    }
    let growing = was_open.then_some((Entry { offset, skip: kept - kept_there }, out.kept > kept));
    Ok(Scanned { end, growing, is_open: false })
}

struct Rows<'a, 'b> {
    file: &'a EventFile,
    source: &'a Source,
    io: Io<'a>,
    span: Range<u64>,
    out: &'a mut Out<'b>,
    /// The first two columns, if they are needed.
    step: Option<ColumnId>,
    wall_time: Option<ColumnId>,
    tags: Vec<Tag>,
    /// Where each column's tag is in `tags`. Two tags that are renamed to one column count as one.
    indexes: HashMap<ColumnId, usize>,
    /// The tag of the last point.
    previous: usize,
    row: OpenRow,
    /// The last row that started with a record: its offset, and how many rows had been kept before it.
    entry: (u64, usize),
}

/// The row whose cells are in the decoder's record.
#[derive(Default)]
struct OpenRow {
    /// `None` while no row is open.
    position: Option<Position>,
    /// Counted from one.
    number: u64,
    step: i64,
    wall_time: f64,
}

struct Tag {
    column: ColumnId,
    is_needed: bool,
    /// The number of the last row that it was in.
    row: u64,
    /// The tag that came after it last time.
    next: usize,
    mould: Mould,
}

impl Visitor for Rows<'_, '_> {
    #[inline(never)]
    fn take_ahead(&mut self, at: u64, bytes: &[u8]) -> Result<usize> {
        let (mut taken, mut encoded_step, mut step) = (0, 0, 0);
        while let Some(index) = self.tags.get(self.previous).map(|tag| tag.next)
            && let mould = &self.tags[index].mould
            && let Some(cast) = mould.cast(&bytes[taken..])
        {
            if cast.encoded_step != encoded_step {
                (encoded_step, step) = (cast.encoded_step, cast.step());
            }
            let position = Position::Byte(at + taken as u64);
            taken += mould.len;
            self.add(index, step, cast.wall_time, cast.value, position)?;
        }
        Ok(taken)
    }

    fn record(&mut self, at: u64, record: &[u8]) -> Result<ControlFlow<()>> {
        self.decode(at, record).map(ControlFlow::Continue)
    }

    fn damage(&mut self, at: u64, cause: &'static str) -> Result<()> {
        self.out.bad(Position::Byte(at), cause)
    }
}

impl Rows<'_, '_> {
    fn decode(&mut self, at: u64, record: &[u8]) -> Result<()> {
        let (payload, mut scalars) = (frames::payload(record), Vec::new());
        let Ok(Event { step, wall_time, is_marker }) = Event::parse(payload, &mut scalars) else {
            return self.damage(at, "a record is not an event");
        };
        if is_marker && self.file.obeys_markers {
            self.close()?;
            self.out.sink.void(Marker { step, time: wall_time, offset: at })?;
        }
        self.file.plugins.sift(&mut scalars, self.source, self.io)?;
        let can_be_predicted = self.io.tuning.fast_paths && event::sole_value(payload).is_some();
        let mut position = Position::Byte(at);
        for Scalar { tag, number, .. } in scalars {
            if self.tags.is_empty() {
                self.out.sink.begin(wall_time);
            }
            let index = self.index_of(tag);
            self.tags[self.previous].next = index;
            if can_be_predicted {
                self.tags[index].mould.learn(record, number);
            }
            self.add(index, step, wall_time, number.value, std::mem::replace(&mut position, Position::File))?;
        }
        Ok(())
    }

    fn index_of(&mut self, tag: &str) -> usize {
        let names = &mut self.out.decoder.names;
        let column = match tag {
            STEP | WALL_TIME => names.intern(&format!("tag{}{tag}", names.options().key_sep)),
            _ => names.intern(tag),
        };
        *self.indexes.entry(column).or_insert_with(|| {
            self.tags.push(Tag { column, is_needed: self.out.needs(column), row: 0, next: 0, mould: Mould::default() });
            self.tags.len() - 1
        })
    }

    /// Adds a point. `position` is that of a row that it would start.
    #[inline(always)]
    fn add(&mut self, index: usize, step: i64, wall_time: f64, value: f64, position: Position) -> Result<()> {
        if self.row.position.is_none() || self.row.step != step || self.tags[index].row == self.row.number {
            self.open(step, position)?;
        }
        let tag = &mut self.tags[index];
        (tag.row, self.row.wall_time, self.previous) = (self.row.number, wall_time, index);
        if tag.is_needed {
            self.out.decoder.record.push(tag.column, Value::float(value, Span::default()));
        }
        Ok(())
    }

    #[inline(never)]
    fn open(&mut self, step: i64, position: Position) -> Result<()> {
        /// After so many rows, their size tells how many more to make room for.
        const SAMPLE_ROWS: u64 = 64;
        self.close()?;
        if let Some(at) = position.offset() {
            self.entry = (at, self.out.kept);
            if self.row.number == SAMPLE_ROWS {
                self.out.expect_like(at - self.span.start, self.span.end - at);
            }
        }
        self.row = OpenRow { position: Some(position), number: self.row.number + 1, step, wall_time: 0.0 };
        let record = &mut self.out.decoder.record;
        record.clear();
        self.step.inspect(|&column| record.push(column, Value::int(step, Span::default())));
        self.wall_time.inspect(|&column| record.push(column, Value::NULL));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some(position) = self.row.position.take() else { return Ok(()) };
        if self.wall_time.is_some() {
            let cell = &mut self.out.decoder.record.cells[usize::from(self.step.is_some())];
            cell.value = Value::float(self.row.wall_time, Span::default());
        }
        self.out.row(&[], position)
    }
}
