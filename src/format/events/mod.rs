//! TensorBoard event files: the scalars of a run's files, merged into one row per step.

mod event;
mod frames;
mod wire;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Decoder, Loaded};
use crate::base::error::{Error, Place, Position, Result, excerpt};
use crate::base::notes::OnBadLines;
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::record::{ColumnId, Kind, Names, Span, Value};
use crate::source::Window;
use event::Event;
use frames::Frame;
use wire::Malformed;

pub fn starts_like_events(head: &[u8]) -> bool {
    frames::payload_len(head).is_some()
}

#[derive(Clone, Copy)]
struct Point {
    step: i64,
    file: u32,
    column: ColumnId,
    value: f64,
    wall_time: f64,
}

/// What one stretch of one file holds, once its own restarts have been applied.
#[derive(Default)]
pub struct Stretch {
    points: Vec<Point>,
    /// The lowest step that a restart has voided from.
    restart: Option<i64>,
    hparams: Option<String>,
    /// Where the next stretch starts.
    pub end: u64,
}

impl Stretch {
    pub fn steps(&self) -> impl Iterator<Item = i64> {
        self.points.iter().map(|point| point.step)
    }
}

pub struct Events {
    /// The latest hyperparameters, as JSON.
    pub hparams: Option<String>,
    path: Arc<Path>,
    step: ColumnId,
    wall_time: ColumnId,
    tags: HashMap<Vec<u8>, ColumnId>,
    is_scalar: HashMap<Vec<u8>, bool>,
    /// By step, then by file, then as written: so the last point of a step and column is the one that counts.
    points: Vec<Point>,
    /// Where each step starts in `points`.
    rows: Vec<usize>,
    /// For each file, the lowest step that its restarts void in the files before it.
    restarts: Vec<i64>,
}

impl Events {
    pub fn new(path: Arc<Path>, names: &mut Names) -> Self {
        let (step, wall_time) = (names.intern("step"), names.intern("wall_time"));
        let (tags, is_scalar) = Default::default();
        Self {
            hparams: None,
            path,
            step,
            wall_time,
            tags,
            is_scalar,
            points: Vec::new(),
            rows: Vec::new(),
            restarts: Vec::new(),
        }
    }

    /// The columns that every run has.
    pub fn columns(&self) -> [(ColumnId, Kind); 2] {
        [(self.step, Kind::Int), (self.wall_time, Kind::Float)]
    }

    /// Reads a file from `start` on. Nothing changes until the stretch is [applied](Self::apply).
    pub fn read(
        &mut self,
        window: &mut Window,
        call: &Call,
        start: u64,
        names: &mut Names,
        notes: &mut Notes,
    ) -> Result<Stretch> {
        let (source, policy) = (window.source, call.options.on_bad_lines);
        let mut stretch = Stretch::default();
        let (mut is_empty, mut highest, mut damages) = (true, i64::MIN, Vec::new());
        stretch.end = frames::scan(window, start, |at, frame| {
            match frame {
                Frame::Payload(payload) => {
                    is_empty = false;
                    if self.take(payload, &mut stretch, &mut highest, names).is_err() {
                        damages.push((at, "a record is not an event"));
                    }
                }
                Frame::Damage(cause) => damages.push((at, cause)),
            }
            Ok(())
        })?;
        if start == 0 && is_empty && !damages.is_empty() && !starts_like_events(window.after(0, 64)?) {
            let cause = format!("not a TensorBoard event file: it starts with {}", excerpt(window.after(0, 64)?));
            return Err(Error::log(source.path(), cause));
        }
        for (at, cause) in damages {
            notes.bad_line(policy, || (source.place(Position::Byte(at)), cause.into()))?;
        }
        if stretch.end < source.len() && !source.is_live() && policy != OnBadLines::Skip {
            let place = source.place(Position::Byte(stretch.end));
            notes.add(Topic::LastLine, || (place, "the last record is unfinished; left out".into()));
        }
        Ok(stretch)
    }

    fn take(
        &mut self,
        payload: &[u8],
        stretch: &mut Stretch,
        highest: &mut i64,
        names: &mut Names,
    ) -> Result<(), Malformed> {
        let event = Event::parse(payload)?;
        let Event { step, wall_time, .. } = event;
        if event.is_restart {
            stretch.restart = Some(stretch.restart.map_or(step, |lowest| lowest.min(step)));
            if *highest >= step {
                stretch.points.retain(|point| point.step < step);
                *highest = step.saturating_sub(1);
            }
        }
        event.values(|value| {
            if let Some(number) = value.scalar(&mut self.is_scalar)? {
                let column = self.column(value.tag, names)?;
                stretch.points.push(Point { step, file: 0, column, value: number, wall_time });
                *highest = step.max(*highest);
            } else if let Some(hparams) = value.hparams()? {
                stretch.hparams = Some(hparams);
            }
            Ok(())
        })
    }

    fn column(&mut self, tag: &[u8], names: &mut Names) -> Result<ColumnId, Malformed> {
        if let Some(&column) = self.tags.get(tag) {
            return Ok(column);
        }
        let column = match str::from_utf8(tag).map_err(|_| Malformed)? {
            name @ ("step" | "wall_time") => names.intern(&format!("tag{}{name}", names.options().key_sep)),
            name => names.intern(name),
        };
        self.tags.insert(tag.to_vec(), column);
        Ok(column)
    }

    /// Adds a stretch of the `file`th file in name order. Returns whether a restart in it voided earlier points.
    pub fn apply(&mut self, file: usize, stretch: Stretch) -> bool {
        let Stretch { mut points, restart, hparams, .. } = stretch;
        self.hparams = hparams.or(self.hparams.take());
        self.restarts.resize(self.restarts.len().max(file + 1), i64::MAX);
        let voided_from = self.restarts[file + 1..].iter().copied().min().unwrap_or(i64::MAX);
        points.retain(|point| point.step < voided_from || voided_from == i64::MAX);
        points.iter_mut().for_each(|point| point.file = file as u32);

        // Only the steps from the lowest one touched need to be put in order again.
        let Some(lowest) = points.iter().map(|point| point.step).chain(restart).min() else { return false };
        let first = self.points.partition_point(|point| point.step < lowest);
        let mut touched = self.points.split_off(first);
        let before = touched.len();
        if let Some(step) = restart {
            self.restarts[file] = self.restarts[file].min(step);
            touched.retain(|point| point.step < step || point.file > file as u32);
        }
        let has_voided = touched.len() < before;
        points.splice(..0, touched);
        points.sort_by_key(|point| (point.step, point.file));
        self.rows.truncate(self.rows.partition_point(|&start| start < first));
        let starts = (0..points.len()).filter(|&index| index == 0 || points[index - 1].step != points[index].step);
        self.rows.extend(starts.map(|index| first + index));
        if self.points.is_empty() {
            self.points = points;
        } else {
            self.points.extend(points);
        }
        has_voided
    }

    /// Makes room for a file that comes `index`th in name order.
    pub fn insert_file(&mut self, index: usize) {
        if index < self.restarts.len() {
            self.restarts.insert(index, i64::MAX);
            self.points.iter_mut().for_each(|point| point.file += u32::from(point.file as usize >= index));
        }
    }

    pub fn row_of(&self, step: i64) -> Option<usize> {
        self.rows.binary_search_by_key(&step, |&start| self.points[start].step).ok()
    }
}

impl Loaded for Events {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn decode(&self, index: usize, decoder: &mut Decoder) -> Result<(&[u8], Place)> {
        let points = &self.points[self.rows[index]..self.rows.get(index + 1).copied().unwrap_or(self.points.len())];
        let Decoder { record, names, slots, .. } = decoder;
        record.clear();
        record.push(self.step, Value::int(points[0].step, Span::default()));
        record.push(self.wall_time, Value::float(points[points.len() - 1].wall_time, Span::default()));
        for point in points.iter().filter(|point| names.get(point.column).converted) {
            slots.set(record, point.column, Value::float(point.value, Span::default()));
        }
        Ok((&[], Place { path: self.path.clone(), position: Position::File }))
    }
}
