//! Joining a tracker's points by step. Nothing is dropped: a metric that repeats a step gets a further row.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Joined;
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::engine::document::Document;
use crate::engine::reader::readable;
use crate::engine::{self, Scanner};
use crate::log::{Access, Ending, Extent, Log, STEP, WALL_TIME};
use crate::record::{Appetite, ColumnId, Kind, Names, Record, Row, Sink, Span, Value};
use crate::source::{Source, Window, with_retries};
use crate::syntax::Decoder;

/// How long a document that ends too early is taken to be in the middle of being written.
const PATIENCE: Duration = Duration::from_secs(2);

/// The rows of a log that is joined [by metric](crate::log::Join::ByMetric).
pub struct Metrics {
    path: Arc<Path>,
    /// As they were read, until they are sorted by row.
    points: Vec<Point>,
    /// Where each row starts in `points`, and then where the last one ends.
    starts: Vec<usize>,
    /// The values that are no numbers, with their text and their items in `store`.
    others: Vec<Value>,
    store: Record,
    step: ColumnId,
    wall_time: ColumnId,
    columns: Vec<(ColumnId, Kind)>,
    is_mid_write: bool,
}

#[derive(Clone, Copy)]
struct Point {
    step: Step,
    /// NaN if it was not recorded.
    time: f64,
    /// Those of a number, or else an index into [`Metrics::others`].
    bits: u64,
    column: ColumnId,
    kind: Kind,
}

/// A step in two parts, so that both a large integer and half an epoch are exact.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Step {
    whole: i64,
    fraction: f64,
}

impl Step {
    /// That of a point without one, which comes after all others.
    const NONE: Self = Self { whole: i64::MAX, fraction: 1.0 };

    fn of(value: Value) -> Self {
        match value.as_float().filter(|step| step.is_finite()) {
            _ if value.kind == Kind::Int => Self { whole: value.bits as i64, fraction: 0.0 },
            Some(step) => Self { whole: step as i64, fraction: step.fract() },
            None => Self::NONE,
        }
    }

    fn value(self) -> Value {
        match self {
            Self::NONE => Value::NULL,
            Self { whole, fraction: 0.0 } => Value::int(whole, Span::default()),
            Self { whole, fraction } => Value::float(whole as f64 + fraction, Span::default()),
        }
    }
}

impl Metrics {
    fn new(path: Arc<Path>, decoder: &mut Decoder) -> Self {
        let [step, wall_time] = [STEP, WALL_TIME].map(|name| decoder.names.intern(name));
        let (points, starts, others, store, columns) = Default::default();
        Self { path, points, starts, others, store, step, wall_time, columns, is_mid_write: false }
    }

    /// Joins the points that `fill` hands to a sink.
    pub fn of(
        path: Arc<Path>,
        decoder: &mut Decoder,
        fill: impl FnOnce(&mut Decoder, &mut dyn Sink) -> Result<()>,
    ) -> Result<Self> {
        let mut metrics = Self::new(path, decoder);
        fill(decoder, &mut metrics)?;
        metrics.arrange();
        Ok(metrics)
    }

    /// Reads every file of `log` whole, since its highest step may be anywhere.
    pub fn load(log: &Log, ending: Ending, call: &Call, decoder: &mut Decoder, notes: &mut Notes) -> Result<Self> {
        let mut metrics = Self::new(log.path().into(), decoder);
        let results = log.members.iter().map(|member| {
            let before = metrics.points.len();
            with_retries(&member.path, call.io(), notes, |source, notes| {
                metrics.points.truncate(before);
                metrics.add(log.format.access, source, ending, call, decoder, notes)
            })
            .inspect_err(|_| metrics.points.truncate(before))
        });
        readable(results.collect(), call, notes)?;
        metrics.arrange();
        Ok(metrics)
    }

    fn add(
        &mut self,
        access: Access,
        source: &Source,
        ending: Ending,
        call: &Call,
        decoder: &mut Decoder,
        notes: &mut Notes,
    ) -> Result<()> {
        match access {
            Access::Whole(load) => {
                let document = Document::load(load, source, call, notes)?;
                self.is_mid_write |= document.whole.extent() != Extent::All
                    && call.options.clock.since(source.stamp().modified) < PATIENCE;
                document.emit(0..document.whole.records(), decoder, self, notes)
            }
            Access::Lines(open) | Access::Records(open) => {
                let mut window = Window::new(source, call.io());
                let stream = engine::open(open, &mut window, call.options, notes)?;
                let mut scanner = Scanner { ending, ..Scanner::new(window, &*stream) };
                scanner.check_start()?;
                scanner.scan(scanner.body(), decoder, self, notes).map(drop)
            }
        }
    }

    /// Finds the columns, and sorts the points into rows. A metric's second point of a step is in that step's second row.
    fn arrange(&mut self) {
        let width = self.points.iter().map(|point| point.column as usize + 1).max().unwrap_or(0);
        let (mut is_met, mut counts, mut ranked) = (vec![false; width], vec![0_usize; width], Vec::new());
        let has_times = self.points.iter().any(|point| !point.time.is_nan());
        self.columns.push((self.step, Kind::Int));
        self.columns.extend(has_times.then_some((self.wall_time, Kind::Float)));
        let firsts = self.points.iter().filter(|point| !std::mem::replace(&mut is_met[point.column as usize], true));
        self.columns.extend(firsts.map(|point| (point.column, Kind::Null)));

        self.points.sort_by(|a, b| a.step.partial_cmp(&b.step).unwrap_or(Ordering::Equal));
        let mut end = 0;
        self.starts.push(end);
        for group in self.points.chunk_by_mut(|a, b| a.step == b.step) {
            ranked.clear();
            for point in &*group {
                counts[point.column as usize] += 1;
                ranked.push((counts[point.column as usize], *point));
            }
            ranked.sort_by_key(|&(rank, _)| rank);
            for (place, &(_, point)) in group.iter_mut().zip(&ranked) {
                (*place, counts[point.column as usize]) = (point, 0);
            }
            for row in ranked.chunk_by(|(a, _), (b, _)| a == b) {
                end += row.len();
                self.starts.push(end);
            }
        }
    }
}

impl Sink for Metrics {
    fn appetite(&self) -> Appetite {
        Appetite::Points
    }

    fn push(&mut self, row: Row, _: Position, _: &Names) -> Result<()> {
        let [step, time, cells @ ..] = &row.record.cells[..] else { return Ok(()) };
        let (step, time) = (Step::of(step.value), time.value.as_float().unwrap_or(f64::NAN));
        for cell in cells {
            let Value { kind, mut bits, .. } = cell.value;
            if !is_plain(kind) {
                bits = self.others.len() as u64;
                self.others.push(self.store.copy(cell.value, row));
            }
            self.points.push(Point { step, time, bits, column: cell.column, kind });
        }
        Ok(())
    }
}

impl Joined for Metrics {
    fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    fn columns(&self) -> Vec<(ColumnId, Kind)> {
        self.columns.clone()
    }

    fn decode(&self, row: usize, decoder: &mut Decoder) {
        let (Decoder { record, names, .. }, points) = (decoder, &self.points[self.starts[row]..self.starts[row + 1]]);
        record.clear();
        record.push(self.step, points[0].step.value());
        // A row is as old as its last point.
        let time = points.iter().map(|point| point.time).fold(f64::NAN, f64::max);
        if !time.is_nan() {
            record.push(self.wall_time, Value::float(time, Span::default()));
        }
        for &Point { bits, column, kind, .. } in points.iter().filter(|point| names.get(point.column).converted) {
            let value = match is_plain(kind) {
                true => Value { kind, bits, text: Span::default() },
                false => record.copy(self.others[bits as usize], Row { record: &self.store, line: &[] }),
            };
            record.push(column, value);
        }
    }

    fn path(&self, _: usize) -> &Arc<Path> {
        &self.path
    }

    fn is_mid_write(&self) -> bool {
        self.is_mid_write
    }
}

/// Whether a value of this kind is all in its bits.
fn is_plain(kind: Kind) -> bool {
    matches!(kind, Kind::Null | Kind::Int | Kind::Float)
}
