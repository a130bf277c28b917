//! A few rows held column by column, so that a column is visited once for many values.
//!
//! Putting one value into a sparse column means measuring and filling the gap before it, by branches that no processor
//! can predict. In a tile every value has its place ready, and a column takes all of its rows and gaps by one copy.

use std::ops::Range;

use super::{Bulk, Cell, ColumnId, Kind, Span, Value, spelled};

/// Up to [`Tile::ROWS`] rows of scalars.
#[derive(Clone, Default)]
pub struct Tile {
    /// The number of finished rows, and so the index of the one being filled.
    pub rows: usize,
    lanes: Vec<Lane>,
    /// Where each column is in `lanes`. An entry left from earlier rows points past the end, or at another column.
    indexes: Vec<u32>,
}

/// One column of a [`Tile`].
#[derive(Clone)]
pub struct Lane {
    pub column: ColumnId,
    /// The kind of every value that is not null.
    pub kind: Kind,
    /// A bit for each row that names the column, if only to say null.
    named: u64,
    /// A bit for each row that has a value.
    pub present: u64,
    /// The bits of each row's value, or zero. For text, they say where it is.
    pub words: [u64; Tile::ROWS],
}

impl Tile {
    pub const ROWS: usize = u64::BITS as usize;
    /// More would no longer fit in a cache.
    const MOST_LANES: usize = 512;

    pub fn clear(&mut self) {
        self.rows = 0;
        self.lanes.clear();
    }

    /// The columns that have a value in some row.
    pub fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| lane.present != 0)
    }

    /// The lane of `column`, if it has been opened.
    #[inline(always)]
    pub fn find(&mut self, column: ColumnId) -> Option<&mut Lane> {
        self.lanes.get_mut(*self.indexes.get(column as usize)? as usize).filter(|lane| lane.column == column)
    }

    /// Adds a lane for a column that has none. `None` if there is no room.
    pub fn open(&mut self, column: ColumnId, kind: Kind) -> Option<&mut Lane> {
        if self.lanes.len() == Self::MOST_LANES {
            return None;
        }
        self.indexes.resize(self.indexes.len().max(column as usize + 1), u32::MAX);
        self.indexes[column as usize] = self.lanes.len() as u32;
        self.lanes.push(Lane { column, kind, named: 0, present: 0, words: [0; Self::ROWS] });
        self.lanes.last_mut()
    }

    /// Starts anew with a lane for each cell of `like`, in order. Returns whether `sink` takes them all as numbers.
    pub fn open_like(&mut self, like: &[Cell], sink: &dyn Bulk) -> bool {
        self.clear();
        let mut open = |Cell { column, value }: &Cell| {
            let fits = matches!(value.kind, Kind::Int | Kind::Float) && sink.tile_kind(*column) == Some(value.kind);
            fits && self.open(*column, value.kind).is_some()
        };
        !like.is_empty() && like.iter().all(&mut open)
    }

    /// The lane of `column`, if it has a value in some row.
    pub fn lane(&self, column: ColumnId) -> Option<&Lane> {
        self.lanes().find(|lane| lane.column == column)
    }

    /// Fills it anew with rows that each name every lane, until it is full or `fill` gives `None`.
    ///
    /// `fill` is told the row, and gives each lane its word there or makes it [blank](Lane::blank).
    #[inline(always)]
    pub fn fill_rows(&mut self, mut fill: impl FnMut(&mut [Lane], usize) -> Option<()>) {
        self.lanes.iter_mut().for_each(|lane| lane.present = u64::MAX);
        self.rows = (0..Self::ROWS).take_while(|&row| fill(&mut self.lanes, row).is_some()).count();
        let filled = u64::MAX.unbounded_shr((Self::ROWS - self.rows) as u32);
        self.lanes.iter_mut().for_each(|lane| (lane.named, lane.present) = (filled, lane.present & filled));
    }

    /// Takes back the values of the row being filled, which must be the last.
    pub fn drop_unfinished(&mut self) {
        for lane in &mut self.lanes {
            lane.named &= !(1 << self.rows);
            lane.blank(self.rows);
        }
    }
}

impl Lane {
    /// Gives `row` these bits, or null. Returns `None` if the row has named this column before.
    #[inline(always)]
    pub fn set(&mut self, row: usize, bits: Option<u64>) -> Option<()> {
        let bit = 1 << (row % Tile::ROWS);
        if self.named & bit != 0 {
            return None;
        }
        self.named |= bit;
        if let Some(bits) = bits {
            self.present |= bit;
            self.words[row % Tile::ROWS] = bits;
        }
        Some(())
    }

    /// Makes `row` null.
    pub fn blank(&mut self, row: usize) {
        self.present &= !(1 << row);
        self.words[row] = 0;
    }

    /// What [`Self::set`] takes for `value`, if it fits the lane. It is spelled at `range`, quotes included, of the text
    /// `source` that the rows come from, which is shorter than 4 GiB.
    #[inline(always)]
    pub fn bits_of(&self, value: Value, source: &[u8], range: Range<usize>) -> Option<Option<u64>> {
        match (value.kind, self.kind) {
            (Kind::Float, Kind::Float) | (Kind::Int, Kind::Int) | (Kind::Bool, Kind::Bool) => Some(Some(value.bits)),
            // A sink that sums needs a larger one as it is.
            (Kind::Int, Kind::Float) if (value.bits as i64).unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
                Some(value.as_float().map(f64::to_bits))
            }
            // What such text means depends on its column's name, which only the general path knows.
            (Kind::Text, Kind::Text) if spelled::may_mean_more(&source[range.start + 1..range.end - 1]) => None,
            (Kind::Text, Kind::Text) => Some(Some((range.start as u64 + 1) << 32 | (range.end as u64 - 1))),
            (Kind::Null, _) => Some(None),
            _ => None,
        }
    }

    /// The bits of the values that are not null, in order. They are copied to `room` if there are gaps between them.
    #[inline]
    pub fn present_words<'a>(&'a self, room: &'a mut Vec<u64>) -> &'a [u64] {
        if self.present & self.present.wrapping_add(1) == 0 {
            return &self.words[..self.present.trailing_ones() as usize];
        }
        let masks = std::iter::successors(Some(self.present), |mask| Some(mask & mask.wrapping_sub(1)));
        room.clear();
        room.extend(masks.take_while(|&mask| mask != 0).map(|mask| self.words[mask.trailing_zeros() as usize]));
        room
    }

    /// The value that some of its `bits` stand for, with the text that the rows came from as its line.
    pub fn value(&self, bits: u64) -> Value {
        match self.kind {
            Kind::Text => Value::text(Span::in_line((bits >> 32) as usize..bits as u32 as usize)),
            kind => Value { kind, bits, text: Span::default() },
        }
    }

    /// The number in `row`, if it has one.
    #[inline]
    pub fn number(&self, row: usize) -> Option<f64> {
        Value { kind: self.kind, bits: self.words[row], ..Value::NULL }
            .as_float()
            .filter(|_| self.present >> row & 1 == 1)
    }

    /// The value of `row` in a lane of text, given the text that the rows came from.
    pub fn text<'a>(&self, row: usize, source: &'a [u8]) -> Option<&'a [u8]> {
        let bits = self.words[row];
        (self.present >> row & 1 == 1).then(|| &source[(bits >> 32) as usize..bits as u32 as usize])
    }
}
