//! Which rows of a column are null. Valid rows, the common case, cost nothing to record.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

/// A bit for each row, which is set if the row is null. Rows past the last word are valid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nulls(Vec<u64>);

impl Nulls {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.0.get(row / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    /// Marks `rows` as null. They must come after every null so far.
    #[inline(always)]
    pub fn add(&mut self, rows: Range<usize>) {
        if rows.is_empty() {
            return;
        }
        let (first, last) = (rows.start / 64, (rows.end - 1) / 64);
        if self.0.len() <= first {
            self.0.resize(first + 1, 0);
        }
        self.0[first] |= u64::MAX << (rows.start % 64);
        if last > first {
            self.0.resize(last + 1, u64::MAX);
        }
        self.0[last] &= u64::MAX >> (63 - (rows.end - 1) % 64);
    }

    /// Adds the rows from `first` on whose bits are set in `mask`.
    pub fn add_mask(&mut self, first: usize, mask: u64) {
        let wide = u128::from(mask) << (first % 64);
        for (index, word) in [(first / 64, wide as u64), (first / 64 + 1, (wide >> 64) as u64)] {
            if word != 0 {
                self.0.resize(self.0.len().max(index + 1), 0);
                self.0[index] |= word;
            }
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len.div_ceil(64));
        if let Some(word) = self.0.get_mut(len / 64) {
            *word &= (1 << (len % 64)) - 1;
        }
    }

    /// Gives Arrow's mask for `len` rows, in which a set bit means valid. A column without nulls needs none.
    pub fn into_arrow(mut self, len: usize) -> Option<NullBuffer> {
        if self.is_empty() {
            return None;
        }
        self.0.resize(len.div_ceil(64), 0);
        self.0.iter_mut().for_each(|word| *word = (!*word).to_le());
        Some(NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(self.0), 0, len)))
    }
}
