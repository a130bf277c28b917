//! Where rows go: into a table, a follower's window, or a join.

use super::{Cell, ColumnId, Kind, Names, Row, Tile};
use crate::base::error::{Position, Result};

/// What a [`Sink`] needs to be told of each row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Appetite {
    /// The rows that the options admit, each with all the cells that are converted.
    Rows,
    /// The same, but a format may leave out cells that have not changed, and call [`Sink::repeat`] for them.
    Changes,
    /// Every row with every cell, since the options apply only after a join. The first two cells are its step and time.
    Points,
}

/// A writer's word that what was logged before it, from `step` on, no longer counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marker {
    pub step: i64,
    /// When it was written, in seconds; zero if that is not known.
    pub time: f64,
    /// Where it stands in its file.
    pub offset: u64,
}

/// Takes the good rows of a log, in order.
pub trait Sink {
    /// What it needs to be told of each row.
    fn appetite(&self) -> Appetite {
        Appetite::Rows
    }

    /// Takes the next row. Its position has an offset only if a scan from there would start with this row.
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()>;

    /// Says that each of `columns` has had its last value in every row since.
    fn repeat(&mut self, _columns: &[ColumnId]) {}

    /// Whether more rows with the columns and kinds of `like`, the row just pushed, may come by [`Self::push_numbers`].
    fn takes_numbers(&self, _like: &[Cell]) -> bool {
        false
    }

    /// Takes rows like `like` as the bits of their numbers, one row after another. They came from `bytes` of log.
    fn push_numbers(&mut self, _like: &[Cell], _words: &[u64], _bytes: usize) {}

    /// Whether rows may come by [`Self::push_tile`], which gives them no position.
    fn takes_tiles(&self) -> bool {
        false
    }

    /// The kind in which values of `column` may come by [`Self::push_tile`]. `None` if they have to come in rows.
    fn tile_kind(&self, _column: ColumnId) -> Option<Kind> {
        None
    }

    /// Takes the rows of `tile`, which came from `text`. Only a sink that [takes tiles](Self::takes_tiles) gets any.
    fn push_tile(&mut self, _tile: &Tile, _text: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Says that about `rows` more are coming, from `bytes` of log.
    fn expect(&mut self, _rows: usize, _bytes: u64) {}

    /// Shows a good row that `having` leaves out.
    fn pass(&mut self, _row: Row) {}

    /// Says that the writer started again here, and its clock with it.
    fn restart(&mut self) {}

    /// Gives the time of a scan's first point, which its row does not show: a row has the time of its last.
    fn begin(&mut self, _time: f64) {}

    /// Takes a marker, in its place among the rows.
    fn void(&mut self, _marker: Marker) -> Result<()> {
        Ok(())
    }
}
