//! New points that wait to be joined by step, packed so that a long backlog costs little more than its frame.
//!
//! No step is whole until every file has been read, so all of them wait. They do so in parcels, each sorted by step,
//! which are merged on the way out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pivot::{Pivot, Step};
use crate::record::{Cell, ColumnId, Kind, Names, Span, Value};

/// How many steps are gathered before they are packed.
pub const PARCEL_STEPS: usize = 4096;

/// Steps with only their new points.
#[derive(Default)]
pub struct Arrivals {
    /// In the order in which they were read.
    parcels: Vec<Parcel>,
    /// The lowest step of each parcel that has one left, and the parcel's index.
    lowest: BinaryHeap<Reverse<(i64, usize)>>,
}

/// Some steps of one file, from the highest to the lowest.
#[derive(Default)]
struct Parcel {
    file: usize,
    /// Those of the step and of the time.
    columns: [ColumnId; 2],
    /// Each step, with its number of points and of those that were [replaced](Step::replaced).
    steps: Vec<(i64, u32, u32)>,
    /// A point is a number from a binary file, and so has no text.
    points: Vec<(ColumnId, Kind, u64)>,
}

impl Arrivals {
    /// Packs the steps of `pivot`, whose points all come from the `file`th file.
    pub fn push(&mut self, file: usize, pivot: Pivot) {
        let Some(columns) = pivot.steps.values().next().map(Step::columns) else { return };
        let mut steps = Vec::with_capacity(pivot.steps.len());
        let mut points = Vec::with_capacity(pivot.steps.values().map(|step| step.points().len()).sum());
        for (number, step) in pivot.steps.into_iter().rev() {
            steps.push((number, step.points().len() as u32, step.replaced as u32));
            points.extend(step.points().map(|(_, Cell { column, value })| (column, value.kind, value.bits)));
        }
        self.add(Parcel { file, columns, steps, points });
    }

    /// Takes the steps of `later`, which were read after its own.
    pub fn append(&mut self, later: Self) {
        later.parcels.into_iter().for_each(|parcel| self.add(parcel));
    }

    /// Gives up the lowest step, with its points from every parcel.
    pub fn pop(&mut self, names: &Names) -> Option<(i64, Step)> {
        let &Reverse((number, first)) = self.lowest.peek()?;
        let mut step = Step::new(self.parcels[first].columns, number);
        while let Some(&Reverse((_, index))) = self.lowest.peek().filter(|Reverse((own, _))| *own == number) {
            self.lowest.pop();
            let parcel = &mut self.parcels[index];
            parcel.move_lowest_to(&mut step, names);
            match parcel.steps.last() {
                Some(&(next, ..)) => self.lowest.push(Reverse((next, index))),
                None => *parcel = Parcel::default(),
            }
        }
        Some((number, step))
    }

    fn add(&mut self, parcel: Parcel) {
        self.lowest.extend(parcel.steps.last().map(|&(number, ..)| Reverse((number, self.parcels.len()))));
        self.parcels.push(parcel);
    }
}

impl Parcel {
    fn move_lowest_to(&mut self, step: &mut Step, names: &Names) {
        let Some((_, points, replaced)) = self.steps.pop() else { return };
        let cell =
            |(column, kind, bits)| (self.file, Cell { column, value: Value { kind, bits, text: Span::default() } });
        let cells = self.points.drain(self.points.len() - points as usize..).map(cell);
        step.replaced += replaced as usize + step.absorb(cells, names);
    }
}
