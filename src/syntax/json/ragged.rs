//! The fast path for a log without a steady shape: lines of scalars go straight into a [`Tile`], and never become records.
//!
//! It takes only lines that bring no news: each value fits a column that the sink already has. Any other line is left
//! whole to the general path, which knows every rule.

use super::keys::{KeyId, Root};
use super::scan;
use crate::base::error::Result;
use crate::base::limits;
use crate::record::{Bulk, Tile};
use crate::syntax::tries::Tries;
use crate::syntax::{Decoder, number};

/// Reads runs of lines whose keys differ.
pub struct Ragged {
    root: Root,
    tries: Tries,
}

impl Ragged {
    /// After so many rows a run ends, since the log may have settled into a shape.
    const LONGEST_RUN: usize = 32 * Tile::ROWS;

    pub fn new(root: Root, is_allowed: bool) -> Self {
        // The first lines each bring new columns.
        Self { root, tries: Tries::new(64, is_allowed) }
    }

    pub fn is_worth_trying(&self) -> bool {
        self.tries.are_left()
    }

    /// Hands `sink` the lines that `text` starts with, as far as it can, and returns their number and their length.
    #[inline(never)]
    pub fn run(
        &mut self,
        text: &[u8],
        tile: &mut Tile,
        decoder: &mut Decoder,
        sink: &mut dyn Bulk,
    ) -> Result<(usize, usize)> {
        let (mut rows, mut len) = (0, 0);
        loop {
            tile.clear();
            decoder.record.clear();
            let filled = Filler { text: &text[len..], tile, decoder, sink }.lines(self.root);
            sink.push_tile(tile, &text[len..][..filled])?;
            (rows, len) = (rows + tile.rows, len + filled);
            if tile.rows < Tile::ROWS || rows == Self::LONGEST_RUN {
                self.tries.spend(rows);
                return Ok((rows, len));
            }
        }
    }
}

/// Fills one tile. Each method takes where its part of the text starts, and returns where it ends.
struct Filler<'a> {
    text: &'a [u8],
    tile: &'a mut Tile,
    decoder: &'a mut Decoder,
    sink: &'a dyn Bulk,
}

impl Filler<'_> {
    fn lines(&mut self, root: Root) -> usize {
        let mut at = 0;
        while self.tile.rows < Tile::ROWS {
            let Some(end) = self.line(at, root) else {
                self.tile.drop_unfinished();
                break;
            };
            (at, self.tile.rows) = (end, self.tile.rows + 1);
        }
        at
    }

    #[inline(always)]
    fn line(&mut self, start: usize, root: Root) -> Option<usize> {
        self.text.get(start).filter(|&&byte| byte == b'{')?;
        let end = self.object(start, root as KeyId, 1)?;
        match self.text[end..] {
            [b'\n', ..] => Some(end + 1),
            [b'\r', b'\n', ..] => Some(end + 2),
            _ => None,
        }
    }

    /// An object that is spaced as `json.dumps` does it, or not at all.
    fn object(&mut self, brace: usize, parent: KeyId, depth: usize) -> Option<usize> {
        let (text, mut at) = (self.text, brace + 1);
        if depth > limits::NESTING || *text.get(at)? == b'}' {
            return (depth <= limits::NESTING).then_some(at + 1);
        }
        loop {
            let quote = scan::plain_end(text, at).filter(|_| text[at] == b'"')?;
            let start = after(b':', text, quote + 1)?;
            let key = self.decoder.keys.child(parent, &text[at + 1..quote])?;
            let end = match *text.get(start)? {
                b'{' => self.object(start, key, depth + 1)?,
                _ => self.leaf(start, key)?,
            };
            match after(b',', text, end) {
                Some(next) => at = next,
                None => return (*text.get(end)? == b'}').then_some(end + 1),
            }
        }
    }

    #[inline(always)]
    fn leaf(&mut self, start: usize, key: KeyId) -> Option<usize> {
        let row = self.tile.rows;
        if let Some(lane) = self.tile.find(self.decoder.keys.column(key, &mut self.decoder.names))
            && let Some((value, end)) = number::usual::<true>(self.text, start)
            && value.kind == lane.kind
        {
            return lane.set(row, Some(value.bits)).map(|()| end);
        }
        self.any_leaf(start, key)
    }

    #[inline(never)]
    fn any_leaf(&mut self, start: usize, key: KeyId) -> Option<usize> {
        let (text, Decoder { keys, names, record, .. }) = (self.text, &mut *self.decoder);
        let (null_is_nan, column) = (keys.get(key).null_is_nan, keys.column(key, names));
        if !names.needs(column) {
            return Some(scan::scalar::<false>(text, start, false, record)?.1);
        }
        let (value, end) = scan::scalar::<true>(text, start, null_is_nan, record)?;
        let row = self.tile.rows;
        let lane = match self.tile.find(column) {
            Some(lane) => lane,
            None => self.tile.open(column, self.sink.tile_kind(column)?)?,
        };
        lane.set(row, lane.bits_of(value, text, start..end)?).map(|()| end)
    }
}

/// What follows `mark` and perhaps one space, if they stand at `at`.
#[inline(always)]
fn after(mark: u8, text: &[u8], at: usize) -> Option<usize> {
    match *text.get(at..at + 2)? {
        [first, b' '] if first == mark => Some(at + 2),
        [first, _] if first == mark => Some(at + 1),
        _ => None,
    }
}
