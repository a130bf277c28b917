//! The fast path: a record that is the last one with other values in a few places.
//!
//! A shape is a valid line with holes. Everything between two holes (keys, punctuation, and every value that has never
//! changed, such as a whole `config`) is checked by one comparison of bytes and never parsed again.

use std::ops::Range;

use jiter::Peek;
use memchr::memchr;

use super::flatten::{Cursor, Leaf};
use crate::format::Decoder;
use crate::format::number::{self, repeated, word_at};
use crate::record::{ColumnId, Kind, Record, Sink, Span, Value};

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
    pub fn retire(&mut self, sink: &mut impl Sink) -> Option<usize> {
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
                Some(column) => {
                    let (value, end) = value::<true>(text, at, hole.null_is_nan, record)?;
                    record.push(column, value);
                    end
                }
                None => value::<false>(text, at, false, record)?.1,
            };
        }
        let end = expect(text, at, &self.line[self.closing..])?;
        self.hits += 1;
        Some(end)
    }
}

/// Where `fixed` ends, if it stands at `at`.
#[inline(always)]
fn expect(text: &[u8], at: usize, fixed: &[u8]) -> Option<usize> {
    /// Compares the first and last `N` bytes, which for up to twice as many is all of them, without a call.
    #[inline(always)]
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk::<N>()) & (a.last_chunk::<N>() == b.last_chunk::<N>())
    }
    let found = text.get(at..at + fixed.len())?;
    let is_match = match fixed.len() {
        4..8 => ends_match::<4>(found, fixed),
        8..16 => ends_match::<8>(found, fixed),
        16..=32 => ends_match::<16>(found, fixed),
        _ => found == fixed,
    };
    is_match.then_some(at + fixed.len())
}

/// The value at `at`, and where it ends. Whatever follows is the caller's to check.
#[inline(always)]
fn value<const CONVERT: bool>(
    text: &[u8],
    at: usize,
    null_is_nan: bool,
    record: &mut Record,
) -> Option<(Value, usize)> {
    let simple = match *text.get(at)? {
        b'-' | b'0'..=b'9' => number::scan::<CONVERT>(text, at),
        b'"' => plain_string(text, at, null_is_nan),
        b'[' => numbers::<CONVERT>(text, at, record),
        _ => None,
    };
    simple.or_else(|| any_value(text, at, null_is_nan, record))
}

/// A string of printable ASCII without escapes.
#[inline]
fn plain_string(text: &[u8], quote: usize, null_is_nan: bool) -> Option<(Value, usize)> {
    let below = |word: u64, limit: u8| word.wrapping_sub(repeated(limit)) & !word;
    let mut end = quote + 1;
    loop {
        let word = word_at(text, end);
        let stops = (below(word ^ repeated(b'"'), 1) | below(word ^ repeated(b'\\'), 1) | below(word, b' ') | word)
            & repeated(0x80);
        end += stops.trailing_zeros() as usize / 8;
        if stops != 0 {
            break;
        }
    }
    let span = Span::in_line(quote + 1..end);
    let is_nan = null_is_nan && text.get(quote + 1..end)? == b"null";
    (*text.get(end)? == b'"')
        .then_some((if is_nan { Value::float(f64::NAN, span) } else { Value::text(span) }, end + 1))
}

/// A list of one or more numbers, as `json.dumps` spaces it or without spaces.
#[inline(never)]
fn numbers<const CONVERT: bool>(text: &[u8], bracket: usize, record: &mut Record) -> Option<(Value, usize)> {
    let first_item = record.items.len();
    let (mut at, mut has_floats) = (bracket + 1, false);
    loop {
        let (item, end) = number::scan::<CONVERT>(text, at)?;
        if CONVERT {
            has_floats |= item.kind == Kind::Float;
            record.items.push(item);
        }
        at = match text.get(end..end + 2)? {
            b", " => end + 2,
            [b',', _] => end + 1,
            [b']', _] => {
                let kind = if has_floats { Kind::FloatList } else { Kind::IntList };
                return Some((
                    Value::list(kind, first_item..record.items.len(), Span::in_line(bracket..end + 1)),
                    end + 1,
                ));
            }
            _ => return None,
        };
    }
}

/// The general path, for one value.
#[inline(never)]
fn any_value(text: &[u8], at: usize, null_is_nan: bool, record: &mut Record) -> Option<(Value, usize)> {
    // Only a list can hold white space, and so run on into the next line.
    let line = if text[at] == b'[' { &text[..at + memchr(b'\n', &text[at..])?] } else { text };
    let mut json = Cursor::new(line, at);
    let peek = json.jiter.peek().ok().filter(|&peek| peek != Peek::Object && json.index() == at)?;
    Some((json.value(peek, null_is_nan, record).ok()?, json.index()))
}
