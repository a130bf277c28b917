//! Reducing a log as it is read: a sink that keeps a few figures for each column, and one row, in place of a table.

mod figures;
mod read;
mod score;
mod sum;

use std::path::Path;
use std::sync::Arc;

pub use figures::{Figures, Makeup, Point};
pub use score::Scope;

use super::join::merge::Key;
use super::join::timeline::Moment;
use crate::base::error::{Place, Position, Result, excerpt};
use crate::log::Member;
use crate::record::hidden_nan::{self, NORM_BESIDE_LOSS};
use crate::record::{Bulk, Cell, ColumnId, Kind, Names, Record, Row, Sink, Span, Tile, Value, WORKER};
use score::Score;

/// What a tally is for, which decides the columns that it counts and those that it shows.
pub enum Goal {
    /// The figures of every selected metric, and the parameters of the last row.
    Figures { has_means: bool, is_only_last: bool },
    /// The figures of every selected metric but their means.
    Ends,
    /// The last number of each of these metrics, and the parameters of the last row.
    LastOf(Vec<Arc<str>>),
    /// The score by a metric, which must be selected, and the other selected cells of the scored row.
    Score { metric: Arc<str>, scope: Scope, shows_metric: bool },
}

impl Goal {
    /// Whether only each column's last value counts, so that a store which knows where those are may skip other rows.
    fn needs_only_latest(&self) -> bool {
        matches!(self, Self::LastOf(_) | Self::Figures { is_only_last: true, .. })
    }

    /// How many rows from the end may be enough. `None` if it takes them all.
    pub fn last(&self) -> Option<usize> {
        match *self {
            Self::LastOf(_) => Some(1),
            Self::Score { scope: Scope::Last(count), .. } => Some(count),
            _ => None,
        }
    }
}

/// Where a row stands among those of a log of several files. In a log of one, all stamps are alike.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    file: usize,
    moment: Moment,
}

/// The place of a [`Stamp`] in the order of a merge: its key, and its file.
type Rank = (Key, usize);

/// What is kept of one run's rows. It serves one run after another, with the ids of one [`Names`].
pub struct Tally<'a> {
    goal: &'a Goal,
    sums: bool,
    /// By id. Only those in `met` hold anything of this run, so a run costs nothing for the columns of others.
    columns: Vec<Column>,
    /// In first-seen order.
    met: Vec<ColumnId>,
    rows: u64,
    /// How many of those came from other tallies.
    absorbed_rows: u64,
    now: Stamp,
    score: Option<Score>,
    metric: Option<ColumnId>,
    /// The columns of the gradient norms in [`NORM_BESIDE_LOSS`], once they are met.
    norms: [Option<ColumnId>; NORM_BESIDE_LOSS.len()],
    /// The number of the row that the score has chosen.
    scored_row: u64,
    /// The shown cells of the last row, once the tally is [closed](Self::close).
    last_row: Option<(Stamp, Record)>,
    /// Whether to keep the last row that `having` left out, so that a run without the metric still shows its columns.
    shows_passed: bool,
    /// Room for one column's share of several rows.
    run: Vec<u64>,
    /// The file being read, for messages.
    origin: Arc<Path>,
    /// How often the run was resumed, if all of its log was read.
    pub resumes: usize,
}

#[derive(Default)]
struct Column {
    role: Option<Role>,
    is_met: bool,
    /// The number of the last row that had a cell for it, counted from one.
    row: u64,
    /// Whether that cell was a number, and so is the last of the figures.
    had_number: bool,
    /// The kind of the last cell that was not null.
    kind: Kind,
    /// The last cell, if the column is shown.
    cell: Record,
    figures: Figures,
}

#[derive(Clone, Copy, Default)]
struct Role {
    is_counted: bool,
    is_shown: bool,
    unwraps: bool,
    /// Its place in [`NORM_BESIDE_LOSS`], if it is a loss that may hide a NaN.
    loss: Option<usize>,
}

impl<'a> Tally<'a> {
    pub fn new(goal: &'a Goal, names: &Names, origin: Arc<Path>) -> Self {
        let (sums, score, shows_passed) = match goal {
            Goal::Figures { has_means, .. } => (*has_means, None, false),
            Goal::Ends | Goal::LastOf(_) => (false, None, false),
            Goal::Score { metric, scope, .. } => {
                (*scope == Scope::Mean, Some(Score::new(*scope)), names.options().having.as_deref() == Some(metric))
            }
        };
        let (columns, met, rows, now, metric, norms, scored_row, last_row, run) = Default::default();
        Self {
            goal,
            sums,
            columns,
            met,
            rows,
            absorbed_rows: 0,
            now,
            score,
            metric,
            norms,
            scored_row,
            last_row,
            shows_passed,
            run,
            origin,
            resumes: 0,
        }
    }

    /// An empty tally for the same goal and file.
    pub fn blank(&self, names: &Names) -> Self {
        Self::new(self.goal, names, self.origin.clone())
    }

    /// Forgets every row.
    pub fn clear(&mut self) {
        for id in self.met.drain(..) {
            let column = &mut self.columns[id as usize];
            (column.is_met, column.row, column.kind) = (false, 0, Kind::Null);
            column.figures.clear();
        }
        self.score.iter_mut().for_each(Score::clear);
        (self.rows, self.absorbed_rows, self.scored_row, self.now, self.last_row, self.resumes) = Default::default();
    }

    pub fn rows(&self) -> usize {
        self.rows as usize
    }

    pub fn goal(&self) -> &Goal {
        self.goal
    }

    /// Whether some row had a value in the column `name`.
    pub fn has(&self, name: &str, names: &Names) -> bool {
        let column = names.find(name).and_then(|id| self.columns.get(id as usize));
        column.is_some_and(|column| column.is_met && !column.figures.makeup.is_blank())
    }

    /// Takes from the tally of another log of the same run those `wanted` metrics that this one lacks.
    pub fn adopt(&mut self, mut other: Self, wanted: impl Fn(&str) -> bool, names: &Names) {
        for id in std::mem::take(&mut other.met) {
            let (name, theirs) = (&names.get(id).text, &mut other.columns[id as usize]);
            if theirs.role().is_counted && wanted(name) && !self.has(name, names) {
                std::mem::swap(&mut self.column(id, names).figures, &mut theirs.figures);
            }
        }
    }

    /// The counted columns that the run has, in first-seen order.
    pub fn figures(&self) -> impl Iterator<Item = (ColumnId, &Figures)> {
        let columns = self.met.iter().map(|&id| (id, &self.columns[id as usize]));
        columns.filter(|(_, column)| column.role().is_counted).map(|(id, column)| (id, &column.figures))
    }

    /// The run's score, if that is the goal and it has a finite one.
    pub fn score(&self) -> Option<f64> {
        self.score.as_ref()?.value(&self.columns[self.metric? as usize].figures)
    }

    /// Whether the scored metric ended as NaN or infinite, or such a number spoilt its score.
    pub fn has_diverged(&self) -> bool {
        let last = self.metric.and_then(|id| self.columns[id as usize].figures.last);
        last.is_some_and(|last| !last.float().is_finite() || self.score().is_none())
    }

    /// The shown cells of the row that stands for the run: the scored one, or else the last.
    pub fn row(&self) -> Option<&Record> {
        let scored = self.score.as_ref().filter(|score| score.has_row()).map(|score| &score.row);
        scored.or(self.last_row.as_ref().map(|(_, record)| record))
    }

    /// Scores a run that has rows, none of them with the metric, by the value that `defaults` would give each row.
    pub fn fall_back_on(&mut self, defaults: Row, names: &Names) -> Result<()> {
        if let Goal::Score { metric, .. } = self.goal
            && self.figures().all(|(_, figures)| figures.makeup.is_blank())
            && let Some(column) = names.find(metric).filter(|_| self.rows > 0)
            && let Some(value) = defaults.get(column)
        {
            let mut record = self.row().cloned().unwrap_or_default();
            record.cells.retain(|cell| cell.column != column);
            record.push_copy(Cell { column, value }, defaults);
            self.push(Row { record: &record, line: &[] }, Position::File, names)?;
        }
        Ok(())
    }

    /// Whether rows before those taken could change nothing.
    fn is_complete(&self, names: &Names) -> bool {
        let column = |name: &Arc<str>| self.columns.get(names.find(name)? as usize);
        match self.goal {
            Goal::LastOf(metrics) => {
                metrics.iter().all(|name| column(name).is_some_and(|column| column.figures.count > 0))
            }
            _ => self.score.as_ref().is_some_and(Score::is_complete),
        }
    }

    #[inline(always)]
    fn column(&mut self, id: ColumnId, names: &Names) -> &mut Column {
        if !self.columns.get(id as usize).is_some_and(|column| column.is_met) {
            self.meet(id, names);
        }
        &mut self.columns[id as usize]
    }

    #[inline(never)]
    fn meet(&mut self, id: ColumnId, names: &Names) {
        self.columns.resize_with(self.columns.len().max(id as usize + 1), Column::default);
        let (column, name) = (&mut self.columns[id as usize], names.get(id));
        if let Some(index) = hidden_nan::norm_index(&name.text) {
            self.norms[index] = Some(id);
        }
        let loss = || hidden_nan::loss_index(&name.text);
        column.role.get_or_insert_with(|| match self.goal {
            Goal::Score { metric, shows_metric, .. } if name.text == *metric => {
                self.metric = Some(id);
                Role { is_counted: true, is_shown: *shows_metric, unwraps: true, loss: loss() }
            }
            Goal::Score { .. } => Role { is_shown: name.selected, ..Role::default() },
            _ => Role {
                is_counted: name.selected && !name.is_parameter && name.dtype_override != Some(Kind::Text),
                is_shown: name.selected && name.is_parameter && !matches!(self.goal, Goal::Ends),
                unwraps: name.may_hold_wrapped_numbers(),
                loss: loss(),
            },
        });
        column.is_met = true;
        self.met.push(id);
    }

    /// The metric's number in the last row.
    #[inline]
    fn metric_now(&self) -> Option<Point> {
        let column = &self.columns[self.metric? as usize];
        column.figures.last.filter(|_| column.row == self.rows && column.had_number)
    }

    /// The shown cells of the last row. Those that a format has left out are there only after [`Sink::repeat`].
    fn cells_now(&self) -> Record {
        let mut record = Record::default();
        let columns = self.met.iter().map(|&id| &self.columns[id as usize]);
        columns.filter(|column| column.row == self.rows).for_each(|column| column.show(&mut record));
        record
    }

    /// Ends the rows that it was given itself, which come after any that it has absorbed.
    fn close(&mut self) {
        if self.rows > self.absorbed_rows {
            self.last_row = Some((self.now, self.cells_now()));
        }
    }

    /// The stamps of all that it keeps.
    fn stamps(&mut self) -> impl Iterator<Item = &mut Stamp> {
        let figures = self.columns.iter_mut().filter(|column| column.is_met).flat_map(|column| column.figures.points());
        let points = figures.chain(self.score.iter_mut().flat_map(Score::points));
        points.map(|point| &mut point.stamp).chain(self.last_row.iter_mut().map(|(stamp, _)| stamp))
    }

    /// The rows that a closed tally keeps.
    fn records(&mut self) -> impl Iterator<Item = &mut Record> {
        self.last_row.iter_mut().map(|(_, record)| record).chain(self.score.iter_mut().map(|score| &mut score.row))
    }

    /// Gives the rows of a closed tally the worker of the file that they came from, if they show more than parameters.
    fn label(&mut self, member: &Member, names: &mut Names) {
        let Some(worker) = member.worker.as_ref().filter(|_| self.score.is_some()) else { return };
        for record in self.records() {
            let text = record.keep(|out| out.extend(worker.as_bytes()));
            record.push(names.intern_verbatim(WORKER), Value::text(text));
        }
    }

    /// Adds `amount` to every number in one column of a closed tally.
    fn shift(&mut self, id: ColumnId, amount: f64) {
        self.columns.get_mut(id as usize).into_iter().for_each(|column| column.figures.shift(amount));
        if self.metric == Some(id) {
            self.score.iter_mut().flat_map(Score::points).for_each(|point| point.shift(amount));
        }
        let cells = self.records().flat_map(|record| &mut record.cells).filter(|cell| cell.column == id);
        cells.for_each(|cell| cell.value = figures::shifted(cell.value, amount));
    }

    /// Takes a closed tally of other rows, whose ids are those of `later_names`. `order` is as in [`Figures::absorb`].
    fn absorb_by(&mut self, mut later: Self, later_names: &Names, names: &mut Names, order: &dyn Fn(Stamp) -> Rank) {
        for &id in &later.met {
            let column = self.column(names.intern_verbatim(&later_names.get(id).text), names);
            column.figures.absorb(&later.columns[id as usize].figures, order);
        }
        for cell in later.records().flat_map(|record| &mut record.cells) {
            cell.column = names.intern_verbatim(&later_names.get(cell.column).text);
        }
        self.rows += later.rows;
        self.absorbed_rows += later.rows;
        self.last_row = self.last_row.take().into_iter().chain(later.last_row).max_by_key(|(stamp, _)| order(*stamp));
        if let (Some(score), Some(later)) = (&mut self.score, later.score) {
            score.absorb(later, order);
        }
    }
}

impl Column {
    #[inline(always)]
    fn role(&self) -> Role {
        self.role.unwrap_or_default()
    }

    /// Adds its last cell to `record`, if it is shown.
    fn show(&self, record: &mut Record) {
        self.cell.cells.iter().for_each(|&cell| record.push_copy(cell, Row { record: &self.cell, line: &[] }));
    }

    /// What a `loss` of this column counts as, given the gradient `norm` of its row.
    #[inline]
    fn revealed(&mut self, loss: Value, norm: impl FnOnce() -> Option<Value>) -> Value {
        let value = hidden_nan::revealed(loss, norm);
        self.figures.makeup.has_floats |= value.kind == Kind::Float;
        value
    }

    /// The number that `value` is or holds, as an integer or a float. Its kind is noted.
    #[inline(always)]
    fn number(&mut self, value: Value, row: Row, place: impl FnOnce() -> Place) -> Option<Value> {
        match value.kind {
            Kind::Float => self.figures.makeup.has_floats = true,
            Kind::Int => self.figures.makeup.has_ints = true,
            Kind::Null => return None,
            _ => return self.odd_number(value, row, place),
        }
        Some(value)
    }

    #[inline(never)]
    fn odd_number(&mut self, value: Value, row: Row, place: impl FnOnce() -> Place) -> Option<Value> {
        let number = match value.kind {
            Kind::BigInt => value.fit(Kind::Float),
            _ => row.unwrapped(value).filter(|_| self.role().unwraps),
        };
        let makeup = &mut self.figures.makeup;
        if let Some(Value { kind, .. }) = number {
            *if kind == Kind::Int { &mut makeup.has_ints } else { &mut makeup.has_floats } = true;
            return number;
        }
        makeup.offender.get_or_insert_with(|| Arc::new((place(), excerpt(row.text(value)))));
        let is_true = match (value.kind, row.text(value)) {
            (Kind::Bool, _) => value.bits != 0,
            // A column of booleans among other values has become text, if it comes by way of a table.
            (Kind::Text, b"true" | b"True" | b"TRUE") => true,
            (Kind::Text, b"false" | b"False" | b"FALSE") => false,
            _ => return None,
        };
        makeup.has_booleans = true;
        Some(Value::int(is_true.into(), Span::default()))
    }
}

impl Sink for Tally<'_> {
    #[inline]
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        self.rows += 1;
        for &cell in &row.record.cells {
            self.column(cell.column, names);
            let column = &mut self.columns[cell.column as usize];
            let Role { is_counted, is_shown, loss, .. } = column.role();
            column.row = self.rows;
            if cell.value.kind != Kind::Null {
                column.kind = cell.value.kind;
            }
            if is_counted {
                let mut number = column.number(cell.value, row, || Place { path: self.origin.clone(), position });
                if let Some(index) = loss {
                    let norm = || row.get(names.find(NORM_BESIDE_LOSS[index].1)?);
                    let norm = || norm().map(|norm| row.unwrapped(norm).unwrap_or(norm));
                    number = number.map(|loss| column.revealed(loss, norm));
                }
                column.had_number = number.is_some();
                number.inspect(|&value| column.figures.add(Point { value, stamp: self.now }, 1, self.sums));
            }
            if is_shown {
                column.cell.clear();
                column.cell.push_copy(cell, row);
            }
        }
        if let Some(point) = self.metric_now()
            && let Some(score) = &mut self.score
            && score.add(point, 1)
        {
            self.scored_row = self.rows;
            let shown = row.record.cells.iter().filter(|cell| self.columns[cell.column as usize].role().is_shown);
            shown.for_each(|&cell| score.row.push_copy(cell, row));
        }
        Ok(())
    }

    fn pass(&mut self, row: Row) {
        if self.shows_passed && self.rows == 0 {
            let (stamp, record) = self.last_row.get_or_insert_default();
            *stamp = self.now;
            record.clear();
            row.record.cells.iter().for_each(|&cell| record.push_copy(cell, row));
        }
    }

    fn bulk(&mut self) -> Option<&mut dyn Bulk> {
        Some(self)
    }
}

impl Bulk for Tally<'_> {
    fn repeat(&mut self, columns: &[ColumnId]) {
        let mut metric_times = 0;
        for &id in columns {
            let Some(column) = self.columns.get_mut(id as usize).filter(|column| column.row > 0) else { continue };
            let times = self.rows - column.row;
            if let Some(point) = column.figures.last.filter(|_| column.had_number) {
                column.figures.add(point, times, self.sums);
            }
            if let Some(score) = self.score.as_mut().filter(|_| self.scored_row > column.row) {
                column.show(&mut score.row);
            }
            column.row = self.rows;
            metric_times += if self.metric == Some(id) { times } else { 0 };
        }
        if let Some(point) = self.metric_now().filter(|_| metric_times > 0)
            && let Some(mut score) = self.score.take()
        {
            if score.add(point, metric_times) {
                (self.scored_row, score.row) = (self.rows, self.cells_now());
            }
            self.score = Some(score);
        }
    }

    fn tile_kind(&self, id: ColumnId) -> Option<Kind> {
        // A score needs its rows.
        let column = self.columns.get(id as usize).filter(|_| self.score.is_none());
        let column = column.filter(|column| column.is_met && !column.role().is_shown)?;
        // The first value that is no number has to come with its place.
        let needs_no_place = column.figures.makeup.offender.is_some() || !column.role().is_counted;
        match column.kind {
            Kind::Int | Kind::Float if column.figures.makeup.has_floats => Some(Kind::Float),
            Kind::Null | Kind::Int | Kind::Float => Some(column.kind),
            _ if column.role().loss.is_some() || self.norms.contains(&Some(id)) => None,
            Kind::Bool | Kind::Text => needs_no_place.then_some(column.kind),
            _ => None,
        }
    }

    fn push_tile(&mut self, tile: &Tile, text: &[u8]) -> Result<()> {
        self.rows += tile.rows as u64;
        let row = Row { record: &Record::default(), line: text };
        for lane in tile.lanes() {
            let column = &mut self.columns[lane.column as usize];
            let norms =
                column.role().loss.and_then(|pair| tile.lanes().find(|lane| Some(lane.column) == self.norms[pair]));
            let words = lane.present_words(&mut self.run);
            match lane.kind {
                _ if !column.role().is_counted => {}
                _ if norms.is_some() => {
                    for row in (0..tile.rows).filter(|row| lane.present >> row & 1 == 1) {
                        let norm = || norms.map(|norms| norms.value(norms.words[row]));
                        let value = column.revealed(lane.value(lane.words[row]), norm);
                        column.figures.add(Point { value, stamp: self.now }, 1, self.sums);
                    }
                }
                Kind::Int | Kind::Float => column.figures.add_run(lane.kind, words, self.now, self.sums),
                _ => words.iter().for_each(|&bits| {
                    let number = column.odd_number(lane.value(bits), row, || Place::file(&self.origin));
                    number.inspect(|&value| column.figures.add(Point { value, stamp: self.now }, 1, self.sums));
                }),
            }
        }
        Ok(())
    }
}
