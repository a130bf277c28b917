//! A row for each of some steps, built point by point: the twin of the engine's join by step, for a follower.

use std::collections::{BTreeMap, BTreeSet};

use super::arrivals::{Arrivals, PARCEL_STEPS};
use crate::base::error::{Position, Result};
use crate::engine::join::voids::{Cause, History, Losses, Voids};
use crate::engine::join::written;
use crate::record::{Appetite, Cell, ColumnId, Marker, Names, Record, Row, Sink, Span, Value, Verdict};

/// The points of one step so far. The later file wins, and within a file the later point.
#[derive(Clone)]
pub struct Step {
    /// The step, the time, and then the points that are needed.
    pub record: Record,
    /// For each cell, the file that it came from.
    files: Vec<usize>,
    /// How many points have lost their place to a different value.
    pub replaced: usize,
}

impl Step {
    /// Makes a step without points. `columns` are those of the step and of the time.
    pub fn new(columns: [ColumnId; 2], step: i64) -> Self {
        let mut record = Record::default();
        record.push(columns[0], Value::int(step, Span::default()));
        record.push(columns[1], Value::NULL);
        Self { record, files: vec![0; 2], replaced: 0 }
    }

    /// The columns of the step and of the time.
    pub fn columns(&self) -> [ColumnId; 2] {
        [0, 1].map(|index| self.record.cells[index].column)
    }

    /// Its time and its points, each with its file.
    pub fn points(&self) -> impl ExactSizeIterator<Item = (usize, Cell)> {
        self.files.iter().copied().zip(self.record.cells.iter().copied()).skip(1)
    }

    /// Takes the cells of one row, each with its file, and returns how many selected values that costs.
    pub fn absorb(&mut self, cells: impl Iterator<Item = (usize, Cell)>, names: &Names) -> usize {
        // The cells of one row differ in their columns, so each need only be compared with older ones.
        let (older, mut replaced) = (self.record.cells.len(), 0);
        for (file, cell) in cells {
            match self.record.cells[..older].iter().position(|own| own.column == cell.column) {
                Some(index) => {
                    let own = &mut self.record.cells[index].value;
                    replaced +=
                        usize::from(index >= 2 && own.bits != cell.value.bits && names.get(cell.column).selected);
                    if self.files[index] <= file {
                        (*own, self.files[index]) = (cell.value, file);
                    }
                }
                None => {
                    self.record.cells.push(cell);
                    self.files.push(file);
                }
            }
        }
        replaced
    }

    /// Its row as the options have it, or why they leave it out.
    pub fn admitted(&self, names: &Names) -> (Record, Verdict) {
        let mut record = self.record.clone();
        let verdict = names.admit(&mut record, &[]);
        (record, verdict)
    }
}

/// The highest steps of a log, down to the lowest of the last `size` that the options admit.
///
/// The steps between those are held too, since any of them may yet gain the column that `having` asks for.
pub struct Pivot {
    pub steps: BTreeMap<i64, Step>,
    admitted: BTreeSet<i64>,
    size: usize,
    /// Steps below this have been let go.
    floor: i64,
}

impl Pivot {
    pub fn new(size: usize) -> Self {
        Self { steps: BTreeMap::new(), admitted: BTreeSet::new(), size, floor: i64::MIN }
    }

    /// The steps that the options admit, ascending.
    pub fn window(&self) -> impl Iterator<Item = (i64, &Step)> {
        self.admitted.iter().map(|step| (*step, &self.steps[step]))
    }

    /// Whether it would still hold `step`, if there were one.
    pub fn covers(&self, step: i64) -> bool {
        step >= self.floor
    }

    /// Sets how many admitted steps it holds from now on.
    pub fn resize(&mut self, size: usize) {
        self.size = size;
    }

    /// Takes the points of `later`, which were written after its own, and returns all that it knows of their step.
    ///
    /// The values that they replace have been handed over, and so are not counted as lost.
    pub fn absorb(&mut self, step: i64, later: Step, names: &Names) -> Step {
        let (mut whole, replaced) = (None, later.replaced);
        self.change(later.columns(), step, names, |own| {
            own.absorb(later.points(), names);
            whole = Some(Step { replaced, ..own.clone() });
        });
        whole.unwrap_or(later)
    }

    /// How many points the admitted steps have lost since the last call.
    pub fn take_replaced(&mut self) -> usize {
        let mut take = |step| self.steps.get_mut(step).map_or(0, |own| std::mem::take(&mut own.replaced));
        self.admitted.iter().map(&mut take).sum()
    }

    fn change(&mut self, columns: [ColumnId; 2], step: i64, names: &Names, change: impl FnOnce(&mut Step)) {
        if !self.covers(step) {
            return;
        }
        let own = self.steps.entry(step).or_insert_with(|| Step::new(columns, step));
        change(own);
        if names.admits_all() || matches!(own.admitted(names).1, Verdict::Keep) {
            self.admitted.insert(step);
        } else {
            self.admitted.remove(&step);
        }
        while self.admitted.len() > self.size {
            self.admitted.pop_first();
        }
        if let Some(&lowest) = self.admitted.first().filter(|_| self.admitted.len() == self.size) {
            self.floor = lowest;
            while let Some(entry) = self.steps.first_entry().filter(|entry| *entry.key() < lowest) {
                entry.remove();
            }
        }
    }
}

/// Takes the rows of one file into a pivot, less their void points. Its history hears of all of them.
pub struct Intake<'a> {
    pub file: usize,
    pub history: &'a mut History,
    pub voids: &'a Voids,
    pub pivot: &'a mut Pivot,
    /// Takes the pivot's steps whenever they have become many, if they are news.
    pub overflow: Option<&'a mut Arrivals>,
    pub losses: &'a mut Losses,
    /// Where the last row was.
    pub offset: u64,
}

impl Sink for Intake<'_> {
    fn appetite(&self) -> Appetite {
        Appetite::Points
    }

    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        let (written, (stamp, points)) = (written(row, position, self.offset), row.record.cells.split_at(2));
        let (file, step) = (self.file, written.step);
        self.offset = written.offset;
        self.history.add_time(written.time);
        points.iter().for_each(|cell| self.history.add_steps(cell.column, step, step));

        let is_selected = |cell: &&Cell| names.get(cell.column).selected;
        if let Some(cause) = self.voids.marker_over(file, written) {
            self.losses.purged +=
                if cause == Cause::RepeatedMarker { points.iter().filter(is_selected).count() } else { 0 };
            return Ok(());
        }
        let is_live = |cell: &&Cell| self.voids.attempt_from(file, cell.column).is_none_or(|from| step < from);
        self.losses.outlived += points.iter().filter(|cell| !is_live(cell)).filter(is_selected).count();
        if points.iter().any(|cell| is_live(&cell)) {
            if let Some(overflow) = &mut self.overflow
                && self.pivot.steps.len() >= PARCEL_STEPS
                && !self.pivot.steps.contains_key(&step)
            {
                overflow.push(file, std::mem::replace(self.pivot, Pivot::new(usize::MAX)));
            }
            let needed = points.iter().filter(is_live).filter(|cell| names.get(cell.column).converted);
            let cells = stamp[1..].iter().chain(needed).map(|&cell| (file, cell));
            self.pivot.change([stamp[0].column, stamp[1].column], step, names, |own| {
                own.replaced += own.absorb(cells, names)
            });
        }
        Ok(())
    }

    fn begin(&mut self, time: f64) {
        self.history.add_time(time);
    }

    fn void(&mut self, marker: Marker) -> Result<()> {
        self.history.add_marker(marker);
        Ok(())
    }
}
