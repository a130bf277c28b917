//! The fast path: a record that is the last one with other values in a few places.
//!
//! A shape is a valid line with holes. Everything between two holes (keys, punctuation, and every value that has never
//! changed, such as a whole `config`) is checked by one comparison of bytes and never parsed again.

use std::ops::Range;

use memchr::memchr;

use super::flatten::Leaf;
use super::scan::{self, expect};
use crate::base::error::Result;
use crate::record::{Bulk, ColumnId, Lane, Record, Sink, Tile, hidden_nan};
use crate::syntax::tries::Tries;
use crate::syntax::{Decoder, number};

pub struct Shape {
    /// Empty when there is no shape.
    line: Vec<u8>,
    holes: Vec<Hole>,
    /// Where the text after the last hole starts.
    closing: usize,
    /// Whether selected values may be part of the fixed text.
    repeats: bool,
    /// The columns of those that are.
    repeated: Vec<ColumnId>,
    hits: usize,
    /// For [`Self::run`].
    tries: Tries,
}

struct Hole {
    /// The fixed text before it, in the line.
    before: Range<usize>,
    /// `None` if the value only has to be valid.
    column: Option<ColumnId>,
    null_is_nan: bool,
}

impl Shape {
    pub fn new(repeats: bool) -> Self {
        Self {
            line: Vec::new(),
            holes: Vec::new(),
            closing: 0,
            repeats,
            repeated: Vec::new(),
            hits: 0,
            tries: Tries::new(0, false),
        }
    }

    /// `line` must end in a line end or a bracket, and must be the next row that the sink gets.
    pub fn learn(&mut self, line: &[u8], leaves: &[Leaf], decoder: &mut Decoder) {
        self.line.extend_from_slice(line);
        self.tries = Tries::new(2, true);
        for leaf in leaves {
            decoder.keys.observe(leaf.key, &line[leaf.range.clone()]);
            let key = decoder.keys.get(leaf.key);
            let column = decoder.names.needs(leaf.column).then_some(leaf.column);
            let may_repeat = || self.repeats && !hidden_nan::involves(&decoder.names.get(leaf.column).text);
            if key.varies || (column.is_some() && !may_repeat()) {
                self.holes.push(Hole { before: self.closing..leaf.range.start, column, null_is_nan: key.null_is_nan });
                self.closing = leaf.range.end;
            } else {
                self.repeated.extend(column);
            }
        }
    }

    /// Gives the sink the values that it is owed and drops the shape. Returns how often it matched, if there was one.
    pub fn retire(&mut self, sink: &mut dyn Sink) -> Option<usize> {
        if self.line.is_empty() {
            return None;
        } else if let Some(sink) = sink.bulk().filter(|_| self.hits > 0 && self.repeats) {
            sink.repeat(&self.repeated);
        }
        self.line.clear();
        self.holes.clear();
        self.repeated.clear();
        self.closing = 0;
        Some(std::mem::take(&mut self.hits))
    }

    /// Fills `record` and returns the length of the line, if `text` starts with one of this shape.
    #[inline]
    pub fn parse(&mut self, text: &[u8], record: &mut Record) -> Option<usize> {
        if self.line.is_empty() {
            return None;
        }
        record.clear();
        let mut at = 0;
        for hole in &self.holes {
            at = expect(text, at, &self.line[hole.before.clone()])?;
            at = match hole.column {
                Some(column) => match number::usual::<true>(text, at) {
                    Some((value, end)) => {
                        record.push(column, value);
                        end
                    }
                    None => hole.fill::<true>(text, at, record)?,
                },
                None => match number::usual::<false>(text, at) {
                    Some((_, end)) => end,
                    None => hole.fill::<false>(text, at, record)?,
                },
            };
        }
        let end = expect(text, at, &self.line[self.closing..])?;
        self.hits += 1;
        Some(end)
    }

    /// Whether it has matched, and may match more rows by [`Self::run`].
    pub fn is_worth_a_run(&self) -> bool {
        self.hits > 0 && self.tries.are_left()
    }

    /// Hands `sink` the lines of this shape that `text` starts with, as long as each value fits its column as it is.
    /// They never become records. Returns their number and their length.
    #[inline(never)]
    pub fn run(
        &mut self,
        text: &[u8],
        tile: &mut Tile,
        record: &mut Record,
        sink: &mut dyn Bulk,
    ) -> Result<(usize, usize)> {
        tile.clear();
        let mut columns = self.holes.iter().filter_map(|hole| hole.column);
        let mut goes_on = columns.all(|own| sink.tile_kind(own).and_then(|kind| tile.open(own, kind)).is_some());
        let (mut rows, mut len) = (0, 0);
        while goes_on {
            let (rest, mut at) = (&text[len..], 0);
            record.clear();
            tile.fill_rows(|lanes, row| self.fill_row(rest, at, lanes, row, record).map(|end| at = end));
            sink.push_tile(tile, &rest[..at])?;
            (rows, len, goes_on) = (rows + tile.rows, len + at, tile.rows == Tile::ROWS);
        }
        self.tries.spend(rows);
        self.hits += rows;
        Ok((rows, len))
    }

    /// As [`Self::parse`] for the line at `at`, given a lane for each hole that has a column.
    #[inline(always)]
    fn fill_row(
        &self,
        text: &[u8],
        mut at: usize,
        lanes: &mut [Lane],
        row: usize,
        record: &mut Record,
    ) -> Option<usize> {
        let mut lanes = lanes.iter_mut();
        for hole in &self.holes {
            at = expect(text, at, &self.line[hole.before.clone()])?;
            at = if hole.column.is_some() {
                let lane = lanes.next()?;
                match number::usual::<true>(text, at) {
                    Some((value, end)) if value.kind == lane.kind => {
                        lane.words[row] = value.bits;
                        end
                    }
                    _ => hole.fill_lane(text, at, lane, row, record)?,
                }
            } else {
                match number::usual::<false>(text, at) {
                    Some((_, end)) => end,
                    None => hole.fill::<false>(text, at, record)?,
                }
            };
        }
        expect(text, at, &self.line[self.closing..])
    }
}

impl Hole {
    /// Takes a scalar at `at` that fits `lane`, and returns where it ends.
    #[inline(never)]
    fn fill_lane(&self, text: &[u8], at: usize, lane: &mut Lane, row: usize, record: &mut Record) -> Option<usize> {
        let (value, end) = scan::scalar::<true>(text, at, self.null_is_nan, record)?;
        match lane.bits_of(value, text, at..end)? {
            Some(bits) => lane.words[row] = bits,
            None => lane.blank(row),
        }
        Some(end)
    }

    /// Takes a value of any kind at `at`, and returns where it ends.
    #[inline(never)]
    fn fill<const CONVERT: bool>(&self, text: &[u8], at: usize, record: &mut Record) -> Option<usize> {
        let (value, end) = scan::simple::<CONVERT>(text, at, self.null_is_nan, record).or_else(|| {
            // Only a list can hold white space, and so run on into the next line.
            let line = if *text.get(at)? == b'[' { &text[..at + memchr(b'\n', &text[at..])?] } else { text };
            scan::any(line, at, self.null_is_nan, record)
        })?;
        self.column.inspect(|&column| record.push(column, value));
        Some(end)
    }
}
