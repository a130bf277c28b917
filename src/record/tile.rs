//! A few rows held column by column, for logs whose rows each have other keys.
//!
//! Putting one value into a sparse column means measuring and filling the gap before it, by branches that no processor
//! can predict. In a tile every value has its place ready, and a column takes all of its rows and gaps by one copy.

use std::ops::Range;

use super::{ColumnId, Kind};

/// Up to [`Tile::ROWS`] rows of scalars.
#[derive(Default)]
pub struct Tile {
    /// The number of finished rows, and so the index of the one being filled.
    pub rows: usize,
    lanes: Vec<Lane>,
    /// Where each column is in `lanes`. An entry left from earlier rows points past the end, or at another column.
    indexes: Vec<u32>,
}

/// One column of a [`Tile`].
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

    /// Takes back the values of the row being filled, which must be the last.
    pub fn drop_unfinished(&mut self) {
        for lane in &mut self.lanes {
            lane.present &= !(1 << self.rows);
            lane.words[self.rows] = 0;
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

    /// The bits that stand for this range of the text that the rows came from, which is shorter than 4 GiB.
    #[inline(always)]
    pub fn text_bits(range: Range<usize>) -> u64 {
        (range.start as u64) << 32 | range.end as u64
    }

    /// The value of `row` in a lane of text, given the text that the rows came from.
    pub fn text<'a>(&self, row: usize, source: &'a [u8]) -> Option<&'a [u8]> {
        let bits = self.words[row];
        (self.present >> row & 1 == 1).then(|| &source[(bits >> 32) as usize..bits as u32 as usize])
    }
}
