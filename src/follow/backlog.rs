//! New rows that wait to be handed over, packed so that a long backlog costs less than the frame that it becomes.
//!
//! They cannot wait in a table: a later row may turn a column into text, which needs each value as it was spelt. Nor
//! can they be read again, since the file may be gone by then.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::feed::Kept;
use crate::base::error::{Place, Position};
use crate::engine::join::timeline::Moment;
use crate::record::{Kind, OwnedRow, Row, Span, Value};

/// Large enough to compress well, and small enough that a merge can have one of each of many files unpacked.
const BLOCK_BYTES: usize = 64 << 10;

/// A row's origin in its block, its offset and whether that is a line's, its moment, and its number of cells.
type RowHead = (usize, Option<(bool, u64)>, (u32, u64), usize);
/// A value's kind, its text, and its bits. A list has the number of its items there, and those follow.
type ValueHead<'a> = (u8, &'a [u8], u64);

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
            Position::File => None,
            Position::Line(offset) => Some((true, offset)),
            Position::Byte(offset) => Some((false, offset)),
        };
        let row = kept.row.as_row();
        self.write::<RowHead>((origin, position, kept.moment.to_bits(), row.record.cells.len()));
        for cell in &row.record.cells {
            self.write(cell.column);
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
        let items = if value.kind.is_list() { row.items(value) } else { &[] };
        self.write::<ValueHead>((
            value.kind as u8,
            row.text(value),
            if value.kind.is_list() { items.len() as u64 } else { value.bits },
        ));
        items.iter().for_each(|&item| self.value(item, row));
    }

    fn write<T: Serialize>(&mut self, item: T) {
        self.bytes = postcard::to_extend(&item, std::mem::take(&mut self.bytes)).expect("a vector has room");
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
        let (origin, position, (session, time), cells): RowHead = self.read();
        let position = match position {
            None => Position::File,
            Some((true, offset)) => Position::Line(offset),
            Some((false, offset)) => Position::Byte(offset),
        };
        let mut row = OwnedRow::default();
        row.record.cells.reserve_exact(cells);
        row.line.reserve(cells * 12);
        for _ in 0..cells {
            let (column, value) = (self.read(), self.value(&mut row));
            row.record.push(column, value);
        }
        let (path, offset) = origins[origin].clone();
        Kept { row: row.into(), place: Place { path, position }, moment: Moment::from_bits(session, time), offset }
    }

    fn value(&mut self, row: &mut OwnedRow) -> Value {
        let (kind, text, number): ValueHead = self.read();
        let (kind, start) = (Kind::ALL[kind as usize], row.line.len());
        row.line.extend_from_slice(text);
        let text = Span::in_line(start..row.line.len());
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

    fn read<T: Deserialize<'a>>(&mut self) -> T {
        let item;
        (item, self.0) = postcard::take_from_bytes(self.0).expect("these bytes were written here");
        item
    }
}
