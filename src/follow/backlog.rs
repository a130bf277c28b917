//! New rows that wait to be handed over, packed so that a long backlog costs less than the frame that it becomes.
//!
//! They cannot wait in a table: a later row may turn a column into text, which needs each value as it was spelt. Nor
//! can they be read again, since the file may be gone by then.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::feed::Kept;
use crate::base::error::{Place, Position};
use crate::engine::join::timeline::Moment;
use crate::record::{Kind, OwnedRow, Row, Span, Value};

/// Large enough to compress well, and small enough that a merge can have one of each of many files unpacked.
const BLOCK_BYTES: usize = 64 << 10;

/// Rows from the oldest to the newest. Of each line, only the text of its cells is kept.
#[derive(Clone, Default)]
pub struct Backlog {
    blocks: Vec<Block>,
    len: usize,
}

#[derive(Clone, Default)]
struct Block {
    bytes: Vec<u8>,
    /// The length of `bytes` before they were compressed. `None` while more rows can be added.
    plain_len: Option<usize>,
    /// The paths and time offsets that its rows have, each once.
    origins: Vec<(Arc<Path>, f64)>,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, kept: &Kept) {
        if self.blocks.last().is_none_or(|block| block.plain_len.is_some()) {
            self.blocks.push(Block::default());
        }
        if let Some(block) = self.blocks.last_mut() {
            block.push(kept);
        }
        self.len += 1;
    }

    pub fn append(&mut self, later: Self) {
        self.blocks.extend(later.blocks);
        self.len += later.len;
    }

    /// Unpacks the rows, a block at a time.
    pub fn iter(&self) -> impl Iterator<Item = Kept> {
        self.blocks.iter().flat_map(|block| {
            let (bytes, mut at) = (block.plain(), 0);
            std::iter::from_fn(move || {
                let mut rest = Packed(bytes.get(at..).filter(|rest| !rest.is_empty())?);
                let kept = rest.row(&block.origins);
                at = bytes.len() - rest.0.len();
                Some(kept)
            })
        })
    }
}

impl Block {
    fn push(&mut self, kept: &Kept) {
        let is_own = |(path, offset): &(Arc<Path>, f64)| Arc::ptr_eq(path, &kept.place.path) && *offset == kept.offset;
        let origin = self.origins.iter().rposition(is_own).unwrap_or_else(|| {
            self.origins.push((kept.place.path.clone(), kept.offset));
            self.origins.len() - 1
        });
        let position = match kept.place.position {
            Position::File => 0,
            Position::Line(offset) => offset << 2 | 1,
            Position::Byte(offset) => offset << 2 | 2,
        };
        let (row, (session, time)) = (kept.row.as_row(), kept.moment.to_bits());
        for number in [origin as u64, position, session.into(), time, row.record.cells.len() as u64] {
            self.number(number);
        }
        for cell in &row.record.cells {
            self.number(cell.column.into());
            self.value(cell.value, row);
        }
        if self.bytes.len() >= BLOCK_BYTES
            && let Ok(mut compressed) = zstd::bulk::compress(&self.bytes, 1)
        {
            compressed.shrink_to_fit();
            self.plain_len = Some(std::mem::replace(&mut self.bytes, compressed).len());
        }
    }

    fn value(&mut self, value: Value, row: Row) {
        let text = row.text(value);
        self.bytes.push(value.kind as u8);
        self.number(text.len() as u64);
        self.bytes.extend_from_slice(text);
        if value.kind.is_list() {
            self.number(row.items(value).len() as u64);
            row.items(value).iter().for_each(|&item| self.value(item, row));
        } else {
            self.number(value.bits);
        }
    }

    /// Writes seven bits to a byte, with the top bit set in all but the last.
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    fn plain(&self) -> Cow<'_, [u8]> {
        let decompress = |len| zstd::bulk::decompress(&self.bytes, len).expect("these bytes were compressed here");
        self.plain_len.map_or(Cow::Borrowed(&self.bytes), |len| decompress(len).into())
    }
}

/// The rest of a block. Each method undoes the one of [`Block`] that wrote those bytes.
struct Packed<'a>(&'a [u8]);

impl<'a> Packed<'a> {
    fn row(&mut self, origins: &[(Arc<Path>, f64)]) -> Kept {
        let [origin, position, session, time, cells] = [(); 5].map(|()| self.number());
        let position = match (position & 3, position >> 2) {
            (0, _) => Position::File,
            (1, offset) => Position::Line(offset),
            (_, offset) => Position::Byte(offset),
        };
        let mut row = OwnedRow::default();
        row.record.cells.reserve_exact(cells as usize);
        row.line.reserve(cells as usize * 12);
        for _ in 0..cells {
            let (column, value) = (self.number() as u32, self.value(&mut row));
            row.record.push(column, value);
        }
        let (path, offset) = origins[origin as usize].clone();
        Kept {
            row: row.into(),
            place: Place { path, position },
            moment: Moment::from_bits(session as u32, time),
            offset,
        }
    }

    fn value(&mut self, row: &mut OwnedRow) -> Value {
        let (kind, len, start) = (Kind::ALL[self.take(1)[0] as usize], self.number() as usize, row.line.len());
        row.line.extend_from_slice(self.take(len));
        let (text, number) = (Span::in_line(start..start + len), self.number());
        if !kind.is_list() {
            return Value { kind, bits: number, text };
        }
        let first = row.record.items.len();
        for _ in 0..number {
            let item = self.value(row);
            row.record.items.push(item);
        }
        Value::list(kind, first..row.record.items.len(), text)
    }

    fn number(&mut self) -> u64 {
        let len = self.0.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
        self.take(len).iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f))
    }

    fn take(&mut self, len: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(len);
        taken
    }
}
