//! Putting a row's cells in the order of their names. W&B shuffles the items of each row, and chance would else decide
//! the order of the columns.

use crate::record::{Cell, ColumnId, Names, Value};

const UNRANKED: u32 = u32::MAX;

/// Sorts without comparing, which on shuffled cells would mispredict a branch for each: a cell goes to the place of its
/// column, and the places that were taken are read off in order.
#[derive(Default)]
pub struct Alphabet {
    /// A cell for each column met so far, by name.
    places: Vec<Cell>,
    /// Where each column id is in `places`.
    ranks: Vec<u32>,
    /// A bit for each place. All are clear between rows.
    taken: Vec<u64>,
}

impl Alphabet {
    /// No two of `cells` may have the same column.
    #[inline(always)]
    pub fn sort(&mut self, cells: &mut Vec<Cell>, names: &Names) {
        if !cells.iter().all(|cell| self.knows(cell.column)) {
            self.learn(cells, names);
        }
        for cell in cells.drain(..) {
            let rank = self.ranks[cell.column as usize] as usize;
            self.places[rank] = cell;
            self.taken[rank / 64] |= 1 << (rank % 64);
        }
        for (word, places) in self.taken.iter_mut().zip(self.places.chunks(64)) {
            while *word != 0 {
                cells.push(places[word.trailing_zeros() as usize]);
                *word &= *word - 1;
            }
        }
    }

    #[inline(always)]
    fn knows(&self, column: ColumnId) -> bool {
        self.ranks.get(column as usize).is_some_and(|&rank| rank != UNRANKED)
    }

    #[cold]
    fn learn(&mut self, cells: &[Cell], names: &Names) {
        let name = |cell: &Cell| &names.get(cell.column).text;
        for cell in cells {
            if !self.knows(cell.column) {
                let rank = self.places.partition_point(|own| name(own) < name(cell));
                self.places.insert(rank, Cell { value: Value::NULL, ..*cell });
                self.ranks.resize(self.ranks.len().max(cell.column as usize + 1), UNRANKED);
            }
        }
        self.places.iter().zip(0..).for_each(|(cell, rank)| self.ranks[cell.column as usize] = rank);
        self.taken.resize(self.places.len().div_ceil(64), 0);
    }
}
