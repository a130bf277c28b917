//! Rows of points held compactly, until it is known which are void and in what order they go.

use foldhash::HashMap;

use super::voids::{History, Written};
use crate::base::error::{Position, Result};
use crate::record::{Appetite, ColumnId, Kind, Marker, Names, Row, Sink, Span, Value};

/// The rows whose values are kept, and freed, together.
const BLOCK_ROWS: usize = 4096;

/// The step and the time of a row for a sink that takes [`Appetite::Points`], which follows a row at `previous`.
pub fn written(row: Row, position: Position, previous: u64) -> Written {
    let [step, time] = [0, 1].map(|index| row.record.cells[index].value);
    Written {
        step: step.bits as i64,
        time: time.as_float().unwrap_or(0.0),
        offset: position.offset().unwrap_or(previous),
    }
}

/// The rows of one piece of one file. Their values must be numbers, and each costs eight bytes if it is needed at all.
#[derive(Default)]
pub struct Points {
    pub file: usize,
    pub rows: Vec<PointRow>,
    pub layouts: Vec<Layout>,
    /// Where each sequence of columns is in `layouts`.
    known: HashMap<Vec<(ColumnId, Kind)>, u32>,
    blocks: Vec<Block>,
    first_time: Option<f64>,
    markers: Vec<Marker>,
}

/// One row, whose values are in its block from `start` on.
pub struct PointRow {
    pub written: Written,
    layout: u32,
    start: u32,
}

/// The columns of some rows, in their order.
pub struct Layout {
    pub slots: Vec<Slot>,
    first_step: i64,
    highest_step: i64,
}

/// One column of a [`Layout`].
pub struct Slot {
    pub column: ColumnId,
    kind: Kind,
    is_converted: bool,
    /// The step from which a later attempt voids it.
    pub void_from: Option<i64>,
}

#[derive(Default)]
struct Block {
    values: Vec<u64>,
    released_rows: usize,
}

impl Points {
    /// Takes ids from `names` in place of those from `own`, a clone of it that has gone its own way on another thread.
    pub fn rename(&mut self, own: &Names, names: &mut Names) {
        for slot in self.layouts.iter_mut().flat_map(|layout| &mut layout.slots) {
            slot.column = names.intern_verbatim(&own.get(slot.column).text);
        }
    }

    /// Tells `history` of these rows, which follow those that it knows.
    pub fn add_to(&self, history: &mut History) {
        let last_time = self.rows.last().map(|row| row.written.time);
        self.first_time.into_iter().chain(last_time).for_each(|time| history.add_time(time));
        for layout in &self.layouts {
            layout.slots.iter().for_each(|slot| history.add_steps(slot.column, layout.first_step, layout.highest_step));
        }
        self.markers.iter().for_each(|&marker| history.add_marker(marker));
    }

    /// The points of a row, each with its value if that is needed.
    #[inline]
    pub fn of_row(&self, index: usize) -> impl Iterator<Item = (&Slot, Option<Value>)> {
        let row = &self.rows[index];
        let mut values = self.blocks[index / BLOCK_ROWS].values[row.start as usize..].iter();
        self.layouts[row.layout as usize].slots.iter().map(move |slot| {
            let bits = if slot.is_converted { values.next() } else { None };
            (slot, bits.map(|&bits| Value { kind: slot.kind, bits, text: Span::default() }))
        })
    }

    /// Says that a row is not going to be asked for again, so that the frame can grow as these shrink.
    pub fn release(&mut self, index: usize) {
        let block = &mut self.blocks[index / BLOCK_ROWS];
        block.released_rows += 1;
        if block.released_rows == BLOCK_ROWS {
            block.values = Vec::new();
        }
    }

    fn layout_of(&mut self, row: Row, step: i64, names: &Names) -> u32 {
        let columns = || row.record.cells[2..].iter().map(|cell| (cell.column, cell.value.kind));
        let fits = |&layout: &u32| {
            self.layouts[layout as usize].slots.iter().map(|slot| (slot.column, slot.kind)).eq(columns())
        };
        self.rows.last().map(|last| last.layout).filter(fits).unwrap_or_else(|| {
            *self.known.entry(columns().collect()).or_insert_with(|| {
                let slot =
                    |(column, kind)| Slot { column, kind, is_converted: names.get(column).converted, void_from: None };
                self.layouts.push(Layout {
                    slots: columns().map(slot).collect(),
                    first_step: step,
                    highest_step: step,
                });
                self.layouts.len() as u32 - 1
            })
        })
    }
}

impl Sink for Points {
    fn appetite(&self) -> Appetite {
        Appetite::Points
    }

    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        let written = written(row, position, self.rows.last().map_or(0, |last| last.written.offset));
        let index = self.layout_of(row, written.step, names);
        let layout = &mut self.layouts[index as usize];
        layout.highest_step = layout.highest_step.max(written.step);
        if self.rows.len().is_multiple_of(BLOCK_ROWS) {
            let like_the_last = self.blocks.last().map_or(0, |block| block.values.len());
            self.blocks.push(Block { values: Vec::with_capacity(like_the_last), released_rows: 0 });
        }
        let values = &mut self.blocks[self.rows.len() / BLOCK_ROWS].values;
        self.rows.push(PointRow { written, layout: index, start: values.len() as u32 });
        let cells = row.record.cells[2..].iter().zip(&layout.slots);
        values.extend(cells.filter(|(_, slot)| slot.is_converted).map(|(cell, _)| cell.value.bits));
        Ok(())
    }

    fn begin(&mut self, time: f64) {
        self.first_time = Some(time);
    }

    fn void(&mut self, marker: Marker) -> Result<()> {
        self.markers.push(marker);
        Ok(())
    }
}
