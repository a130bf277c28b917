//! The fast path: a record that is the last one with other values in a few places.
//!
//! A shape is a valid line with holes. Everything between two holes (keys, punctuation, and every value that has never
//! changed, such as a whole `config`) is checked by one comparison of bytes and never parsed again.

use std::ops::Range;

use memchr::memchr;

use super::flatten::Leaf;
use super::scan::{self, is_same};
use crate::record::{ColumnId, Record, Sink};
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
        Self { line: Vec::new(), holes: Vec::new(), closing: 0, repeats, repeated: Vec::new(), hits: 0 }
    }

    /// `line` must end in a line end, and must be the next row that the sink gets.
    pub fn learn(&mut self, line: &[u8], leaves: &[Leaf], decoder: &mut Decoder) {
        self.line.extend_from_slice(line);
        for leaf in leaves {
            decoder.keys.observe(leaf.key, &line[leaf.range.clone()]);
            let key = decoder.keys.get(leaf.key);
            let column = decoder.names.get(leaf.column).converted.then_some(leaf.column);
            if key.varies || (column.is_some() && !self.repeats) {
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
        } else if self.hits > 0 {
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
}

impl Hole {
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

/// Where `fixed` ends, if it stands at `at`.
#[inline(always)]
fn expect(text: &[u8], at: usize, fixed: &[u8]) -> Option<usize> {
    is_same(text.get(at..at + fixed.len())?, fixed).then_some(at + fixed.len())
}
