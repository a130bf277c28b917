//! What formats hand to tables: one record at a time, as typed cells in a reused buffer.
//!
//! A record is checked whole before a [`Sink`] sees it, so a bad line leaves nothing behind.

pub mod hidden_nan;
mod names;
mod sink;
pub mod spelled;
mod tile;

use std::ops::Range;

pub use crate::base::kind::Kind;
pub use names::{ColumnId, HIDDEN, Names, Rename, Scope, TRIAL_ID, Verdict, WORKER};
pub use sink::{Bulk, Marker, Restart, Sink};
use spelled::Decimal;
pub use tile::{Lane, Tile};

/// Where a value's own text is: in the record's line or, if it had to be unescaped, in its scratch space.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    start: u32,
    len: u32,
}

impl Span {
    const IN_SCRATCH: u32 = 1 << 31;

    /// Refers to `range` of the record's line. The limits keep lines and documents below 2 GiB, so it always fits.
    #[inline]
    pub fn in_line(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: (range.end - range.start) as u32 }
    }
}

/// One value of any kind, which may refer to the text and the items of its [`Row`].
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub kind: Kind,
    /// The bits of a boolean, an integer or a float; for a list, the range of its items; for text, its file's
    /// [`Decimal`].
    pub bits: u64,
    /// How the log spells it, in valid UTF-8. It is empty for a number from a binary file, and for a null
    /// unless that is [missing](Self::missing).
    pub text: Span,
}

impl Value {
    /// A value that was logged as null, or an empty cell.
    pub const NULL: Self = Self { kind: Kind::Null, bits: 0, text: Span { start: 0, len: 0 } };

    #[inline]
    pub fn boolean(value: bool, text: Span) -> Self {
        Self { kind: Kind::Bool, bits: value.into(), text }
    }

    #[inline]
    pub fn int(value: i64, text: Span) -> Self {
        Self { kind: Kind::Int, bits: value as u64, text }
    }

    #[inline]
    pub fn float(value: f64, text: Span) -> Self {
        Self { kind: Kind::Float, bits: value.to_bits(), text }
    }

    /// A string, which is nothing but its text.
    #[inline]
    pub fn text(text: Span) -> Self {
        Self { kind: Kind::Text, bits: 0, text }
    }

    /// The text of a table's cell, whose commas and points mean what `decimal` says.
    pub fn cell(text: Span, decimal: Decimal) -> Self {
        Self { bits: decimal as u64, ..Self::text(text) }
    }

    /// A word such as `N/A`, which is null among numbers and text among text.
    pub fn missing(text: Span) -> Self {
        Self { kind: Kind::Null, bits: 1, text }
    }

    #[inline]
    pub fn is_missing(self) -> bool {
        self.kind == Kind::Null && self.bits == 1
    }

    /// A list whose items are this range of [`Record::items`].
    pub fn list(kind: Kind, items: Range<usize>, text: Span) -> Self {
        Self { kind, bits: (items.start as u64) << 32 | items.end as u64, text }
    }

    /// The value as a float, if it is a number of any kind.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        match self.kind {
            Kind::Float | Kind::BigInt => Some(f64::from_bits(self.bits)),
            Kind::Int => Some(self.bits as i64 as f64),
            _ => None,
        }
    }

    /// The value as a scalar of `kind`, if it fits. Everything fits text, and null fits everything.
    #[inline]
    pub fn fit(self, kind: Kind) -> Option<Self> {
        const INT_RANGE: Range<f64> = i64::MIN as f64..i64::MAX as f64;
        match kind {
            _ if self.kind == kind || self.kind == Kind::Null => Some(self),
            Kind::Text => Some(self),
            Kind::Float => self.as_float().map(|float| Self::float(float, self.text)),
            Kind::Int if self.kind == Kind::Float => {
                let whole = self.as_float().filter(|float| float.fract() == 0.0 && INT_RANGE.contains(float));
                whole.map(|float| Self::int(float as i64, self.text))
            }
            _ => None,
        }
    }
}

/// A value, and the column that it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub column: ColumnId,
    pub value: Value,
}

/// The cells of one row, at most one for each column.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub cells: Vec<Cell>,
    /// The items of all its lists.
    pub items: Vec<Value>,
    scratch: Vec<u8>,
}

impl Record {
    /// Empties it for the next row, and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.cells.clear();
        self.items.clear();
        self.scratch.clear();
    }

    /// Adds a cell for a column that has none yet. [`Slots`] is for columns that may have one.
    #[inline]
    pub fn push(&mut self, column: ColumnId, value: Value) {
        self.cells.push(Cell { column, value });
    }

    /// Adds a cell of `row`, with a copy of all that it refers to.
    pub fn push_copy(&mut self, Cell { column, value }: Cell, row: Row) {
        let own = self.copy(value, row);
        self.push(column, own);
    }

    /// Makes a value of another `row` one of this record, with its text and its items, without giving it a cell.
    pub fn copy(&mut self, value: Value, row: Row) -> Value {
        let with_text =
            |record: &mut Self, value| Value { text: record.keep(|out| out.extend(row.text(value))), ..value };
        let own = with_text(self, value);
        if !value.kind.is_list() {
            return own;
        }
        let start = self.items.len();
        for &item in row.items(value) {
            let item = with_text(self, item);
            self.items.push(item);
        }
        Value::list(value.kind, start..self.items.len(), own.text)
    }

    /// Stores the text that `text` writes, such as a string without its escapes, and returns where it is.
    pub fn keep(&mut self, text: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.scratch.len();
        text(&mut self.scratch);
        Span { start: start as u32 | Span::IN_SCRATCH, len: (self.scratch.len() - start) as u32 }
    }
}

/// Remembers where each column's cell is, so that setting a column a second time needs no search of the record.
#[derive(Clone, Default)]
pub struct Slots(Vec<u32>);

impl Slots {
    /// Gives `column` this value, and returns the one that it replaces.
    #[inline(always)]
    pub fn set(&mut self, record: &mut Record, column: ColumnId, value: Value) -> Option<Value> {
        if self.0.len() <= column as usize {
            self.0.resize(column as usize + 64, 0);
        }
        // A slot left from an earlier record points past the end, or at another column.
        let slot = &mut self.0[column as usize];
        match record.cells.get_mut(*slot as usize).filter(|cell| cell.column == column) {
            Some(cell) => Some(std::mem::replace(&mut cell.value, value)),
            None => {
                *slot = record.cells.len() as u32;
                record.push(column, value);
                None
            }
        }
    }

    /// The value of a column that was [set](Self::set) in this record.
    pub fn get(&self, record: &Record, column: ColumnId) -> Value {
        record.cells[self.0[column as usize] as usize].value
    }
}

/// A record with the line that it was parsed from.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub record: &'a Record,
    pub line: &'a [u8],
}

impl<'a> Row<'a> {
    /// The value of `column`, if the row has a cell for it. This searches the cells one by one.
    #[inline]
    pub fn get(self, column: ColumnId) -> Option<Value> {
        self.record.cells.iter().find(|cell| cell.column == column).map(|cell| cell.value)
    }

    /// How the log spells one of this row's values.
    #[inline]
    pub fn text(self, value: Value) -> &'a [u8] {
        let Span { start, len } = value.text;
        let home = if start & Span::IN_SCRATCH == 0 { self.line } else { &self.record.scratch };
        &home[(start & !Span::IN_SCRATCH) as usize..][..len as usize]
    }

    /// The number in one of this row's texts, such as `tensor(0.5)` or `0.5`. It keeps its spelling.
    pub fn unwrapped(self, value: Value) -> Option<Value> {
        let text = (value.kind == Kind::Text).then(|| self.text(value))?;
        let decimal = [Decimal::Point, Decimal::Comma, Decimal::Either, Decimal::Unproven][value.bits as usize];
        spelled::number(text, decimal).map(|number| Value { text: value.text, ..number })
    }

    /// The items of one of this row's lists.
    pub fn items(self, list: Value) -> &'a [Value] {
        &self.record.items[(list.bits >> 32) as usize..list.bits as u32 as usize]
    }

    pub fn to_owned(self) -> OwnedRow {
        OwnedRow { record: self.record.clone(), line: self.line.to_vec() }
    }
}

/// A [`Row`] that outlives the buffers it was parsed in.
#[derive(Clone, Debug, Default)]
pub struct OwnedRow {
    pub record: Record,
    pub line: Vec<u8>,
}

impl OwnedRow {
    /// A row of one text cell.
    pub fn label(column: ColumnId, text: &str) -> Self {
        let mut row = Self { record: Record::default(), line: text.into() };
        row.record.push(column, Value::text(Span::in_line(0..text.len())));
        row
    }

    pub fn as_row(&self) -> Row<'_> {
        Row { record: &self.record, line: &self.line }
    }
}
