//! Where rows go: into a table, a tally or a follower's window.

use super::{ColumnId, Kind, Names, Row, Tile};
use crate::base::error::{Position, Result};

/// Takes the good rows of a log, in order.
pub trait Sink {
    /// Takes the next row. Its position has an offset only if a scan from there would start with this row.
    ///
    /// An error ends the scan.
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()>;

    /// Is shown each good row that `having` leaves out, in its place among the others.
    fn pass(&mut self, _row: Row) {}

    /// Is told where the log shows that its writer started again.
    fn restart(&mut self, _restart: Restart) {}

    /// Is told, once a scan can estimate it, that about `rows` more are coming from `bytes` of log.
    fn expect(&mut self, _rows: usize, _bytes: u64) {}

    /// The sink's way to take many rows at once. Without one, every row comes whole through [`Self::push`].
    fn bulk(&mut self) -> Option<&mut dyn Bulk> {
        None
    }
}

/// Takes rows that bring no new column and no new type, without a record for each.
pub trait Bulk {
    /// The kind in which values of `column` may come in a tile. `None` if they have to come in rows.
    fn tile_kind(&self, column: ColumnId) -> Option<Kind>;

    /// Takes the rows of `tile`, which came from `text`. They have no positions.
    fn push_tile(&mut self, tile: &Tile, text: &[u8]) -> Result<()>;

    /// Is told that the rows since the last value of each of `columns` all had that value, and left it out.
    fn repeat(&mut self, columns: &[ColumnId]);

    /// Whether a format may leave values out in that way.
    fn takes_repeats(&self) -> bool {
        true
    }
}

/// A sign in a log that a new process began to write, such as a header among the rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Restart {
    /// Where it stands in its file.
    pub offset: u64,
    pub marker: Option<Marker>,
}

/// A writer's word that what was logged before, from `step` on, no longer counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marker {
    pub step: i64,
    /// When it was written, in seconds; zero if that is not known.
    pub time: f64,
}
