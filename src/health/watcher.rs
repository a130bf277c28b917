//! The sink that hands each watched column of a log to its [`Series`], and notes where it stopped being finite.

use std::path::Path;
use std::sync::Arc;

use super::series::{Series, Watch};
use crate::base::error::{Position, Result};
use crate::base::words;
use crate::engine::Gather;
use crate::record::hidden_nan::{self, NORM_BESIDE_LOSS};
use crate::record::{Bulk, ColumnId, Kind, Names, Row, Sink, Tile};

/// Which columns of a log are of interest.
pub struct Plan<'a> {
    /// Without one, a row's number is its step.
    pub step: Option<&'a str>,
    pub clock: Option<&'a str>,
    pub is_watched: &'a (dyn Fn(&str) -> bool + Sync),
}

/// One watched column.
pub struct Metric {
    pub name: Arc<str>,
    pub series: Series,
    /// How many of its values were finite, and how many were not.
    pub counts: (usize, usize),
    /// If its last values are not finite: the step and the value of the first of those, and their number.
    pub broken: Option<(f64, f64, usize)>,
}

/// What a column is to a [`Watcher`].
#[derive(Clone, Copy)]
enum Role {
    Step,
    /// Its place among the metrics, and the place of a loss in [`NORM_BESIDE_LOSS`].
    Metric(usize, Option<usize>),
    Other,
}

pub struct Watcher<'a> {
    plan: &'a Plan<'a>,
    /// The clock is one of them.
    pub metrics: Vec<Metric>,
    /// By id: the role, and the kind of the last number.
    columns: Vec<Option<(Role, Kind)>>,
    step: Option<ColumnId>,
    norms: [Option<ColumnId>; NORM_BESIDE_LOSS.len()],
    rows: usize,
    is_piece: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let (metrics, columns, step, norms) = Default::default();
        Self { plan, metrics, columns, step, norms, rows: 0, is_piece: false }
    }

    fn metric(&mut self, name: &Arc<str>) -> usize {
        self.metrics.iter().position(|metric| metric.name == *name).unwrap_or_else(|| {
            let watch = match () {
                _ if self.plan.clock == Some(name) => Watch::Pace,
                _ if words::is_cost(name) || words::is_loss(name) || words::is_gradient_norm(name) => Watch::Rises,
                _ if words::is_gain(name) => Watch::Falls,
                _ => Watch::Both,
            };
            let series = Series::new(watch, self.is_piece);
            self.metrics.push(Metric { name: name.clone(), series, counts: (0, 0), broken: None });
            self.metrics.len() - 1
        })
    }

    #[inline(never)]
    fn meet(&mut self, id: ColumnId, names: &Names) {
        let name = names.get(id);
        let role = match () {
            _ if self.plan.step == Some(&name.text) => Role::Step,
            _ if name.is_parameter => Role::Other,
            _ if self.plan.clock == Some(&name.text) || (self.plan.is_watched)(&name.text) => {
                Role::Metric(self.metric(&name.text), hidden_nan::loss_index(&name.text))
            }
            _ => Role::Other,
        };
        self.step = if matches!(role, Role::Step) { Some(id) } else { self.step };
        hidden_nan::norm_index(&name.text).inspect(|&pair| self.norms[pair] = Some(id));
        self.columns.resize(self.columns.len().max(id as usize + 1), None);
        self.columns[id as usize] = Some((role, Kind::Null));
    }

    fn role(&self, id: ColumnId) -> Option<Role> {
        Some((*self.columns.get(id as usize)?)?.0)
    }
}

impl Metric {
    #[inline(always)]
    fn push(&mut self, step: f64, value: f64) {
        if value.is_finite() {
            (self.counts.0, self.broken) = (self.counts.0 + 1, None);
            self.series.push(step, value);
        } else {
            self.counts.1 += 1;
            self.broken.get_or_insert((step, value, 0)).2 += 1;
        }
    }

    fn absorb(&mut self, later: Self) {
        self.broken = match (self.broken, later.broken) {
            (Some((step, value, count)), more) if later.counts.0 == 0 => {
                Some((step, value, count + more.map_or(0, |own| own.2)))
            }
            (_, broken) => broken,
        };
        self.counts = (self.counts.0 + later.counts.0, self.counts.1 + later.counts.1);
        self.series.absorb(later.series);
    }
}

impl Sink for Watcher<'_> {
    fn push(&mut self, row: Row, _: Position, names: &Names) -> Result<()> {
        for cell in &row.record.cells {
            if self.role(cell.column).is_none() {
                self.meet(cell.column, names);
            }
            if let Some((_, kind)) =
                self.columns[cell.column as usize].as_mut().filter(|_| cell.value.kind != Kind::Null)
            {
                *kind = cell.value.kind;
            }
        }
        self.rows += 1;
        let step = match self.plan.step {
            Some(_) => self.step.and_then(|id| row.get(id)?.as_float()),
            None => Some(self.rows as f64 - 1.0),
        };
        // A row without a step has no place on a curve.
        let Some(step) = step else { return Ok(()) };
        for cell in &row.record.cells {
            let Some(Role::Metric(index, pair)) = self.role(cell.column) else { continue };
            let value = hidden_nan::revealed(cell.value, || row.get(self.norms[pair?]?));
            value.as_float().inspect(|&value| self.metrics[index].push(step, value));
        }
        Ok(())
    }

    fn bulk(&mut self) -> Option<&mut dyn Bulk> {
        self.plan.step.is_some().then_some(self)
    }
}

impl Bulk for Watcher<'_> {
    fn tile_kind(&self, id: ColumnId) -> Option<Kind> {
        Some((*self.columns.get(id as usize)?)?.1).filter(|kind| matches!(kind, Kind::Null | Kind::Int | Kind::Float))
    }

    fn push_tile(&mut self, tile: &Tile, _: &[u8]) -> Result<()> {
        let Some(steps) = self.step.and_then(|id| tile.lane(id)) else { return Ok(()) };
        for lane in tile.lanes() {
            let Some(Role::Metric(index, pair)) = self.role(lane.column) else { continue };
            let norms = pair.and_then(|pair| tile.lane(self.norms[pair]?));
            for row in (0..tile.rows).filter(|row| (lane.present & steps.present) >> row & 1 == 1) {
                let norm = || norms.filter(|own| own.present >> row & 1 == 1).map(|own| own.value(own.words[row]));
                let value = hidden_nan::revealed(lane.value(lane.words[row]), norm);
                steps.number(row).zip(value.as_float()).inspect(|&(step, value)| self.metrics[index].push(step, value));
            }
        }
        Ok(())
    }

    fn repeat(&mut self, _: &[ColumnId]) {}

    fn takes_repeats(&self) -> bool {
        false
    }
}

impl Gather for Watcher<'_> {
    fn begin(&mut self, _: &Arc<Path>, _: &[(ColumnId, Kind)], _: &Names) -> Result<()> {
        *self = Self::new(self.plan);
        Ok(())
    }

    fn fork(&self, _: &Names) -> Option<Result<Self>> {
        self.plan.step.map(|_| Ok(Self { is_piece: true, ..Self::new(self.plan) }))
    }

    fn absorb(&mut self, later: Self, _: &Names, _: &mut Names) {
        for metric in later.metrics {
            let index = self.metric(&metric.name);
            self.metrics[index].absorb(metric);
        }
    }
}
