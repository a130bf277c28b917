//! A file that has to be loaded in one piece, after which any of its rows can be had.

use std::ops::Range;

use super::Out;
use crate::base::error::Result;

/// A loaded document. A later version of it that starts with the same records continues it.
pub trait Whole: Send + Sync {
    /// How many records it has, bad ones included.
    fn records(&self) -> usize;

    /// Reports one record to `out`.
    fn emit(&self, index: usize, out: &mut Out) -> Result<()>;

    /// Reports neighbouring records, for a document that gains by knowing the one before.
    fn emit_all(&self, indexes: Range<usize>, out: &mut Out) -> Result<()> {
        indexes.into_iter().try_for_each(|index| {
            out.record_number = Some(index as u64);
            self.emit(index, out)
        })
    }

    /// The bytes of one record, by which a bookmark of state version 1 or 2 knows it again.
    fn bytes(&self, index: usize) -> &[u8];

    /// How much of the document its writer had saved when it was loaded.
    fn extent(&self) -> Extent;

    /// Whether it has a list for each column, or numbers its rows, so that a row's position is its step.
    fn is_counted(&self) -> bool {
        false
    }

    /// The names of its lists that look like a history too, but do not fit its rows.
    fn left_out(&self) -> &[String] {
        &[]
    }
}

/// How much of a document has been written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The file is empty so far.
    Nothing,
    /// It ends too early. The records before the cut are whole.
    Cut,
    All,
}
