//! The rows in which a tracker's format reports its points: a step, a time, and the values logged then.

use super::{STEP, WALL_TIME};
use crate::record::{ColumnId, Kind, Names, Record, Span, Value};

/// The columns that every point has.
#[derive(Clone, Copy)]
pub struct PointColumns {
    step: ColumnId,
    wall_time: ColumnId,
}

impl PointColumns {
    pub fn new(names: &mut Names) -> Self {
        Self { step: names.intern(STEP), wall_time: names.intern(WALL_TIME) }
    }

    /// The columns that a series has even without points.
    pub fn declared(self) -> Vec<(ColumnId, Kind)> {
        vec![(self.step, Kind::Int)]
    }

    /// Empties `record`, and begins it with a step and a time in seconds since 1970.
    /// The values that were logged then are to be pushed after them, each to its [`metric_column`].
    #[inline]
    pub fn start(self, record: &mut Record, step: Value, time: Option<f64>) {
        record.clear();
        record.push(self.step, step);
        time.inspect(|&time| record.push(self.wall_time, Value::float(time, Span::default())));
    }
}

/// The column of a metric. One that is called like a column of every point moves under `metric`.
pub fn metric_column(name: &str, names: &mut Names) -> ColumnId {
    match name {
        STEP | WALL_TIME => names.intern(&format!("metric{}{name}", names.options().key_sep)),
        _ => names.intern(name),
    }
}
