//! The rows in which a tracker's format reports its points, for a join [by metric](super::Join::ByMetric).

use super::{STEP, WALL_TIME};
use crate::record::{ColumnId, Names, Record, Value};

/// Empties `record`, and begins it with a step and a time in seconds since 1970. Either may be null.
/// The values that were logged then are to be pushed after them, each to its [`metric_column`].
#[inline]
pub fn start_point(record: &mut Record, step: Value, time: Value) {
    /// The join knows these two cells by their places.
    const UNNAMED: ColumnId = 0;
    record.clear();
    record.push(UNNAMED, step);
    record.push(UNNAMED, time);
}

/// The column of a metric. One that is called like a column of the join moves under `metric`.
pub fn metric_column(name: &str, names: &mut Names) -> ColumnId {
    match name {
        STEP | WALL_TIME => names.intern(&format!("metric{}{name}", names.options().key_sep)),
        _ => names.intern(name),
    }
}
