//! How far a file has been read, with enough of its bytes to notice that it is no longer the same file.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::log::Stream;
use crate::source::Window;

/// How much of the rows is kept at each end.
const KEPT: usize = 1024;
const MOST_KEPT: u64 = 64 << 10;

/// A place in a file. Pickled followers hold these, so the meaning of each field is fixed.
#[derive(Clone, Debug, Default)]
pub struct Bookmark {
    /// Where the next record starts. In a document, the number of records read.
    pub cursor: u64,
    /// The start of the file: its header, and the first rows.
    pub head: Arc<[u8]>,
    /// The last records before the cursor.
    pub before: Vec<u8>,
    /// Where the rows start.
    pub body: u64,
}

/// What has become of the bytes before a bookmark.
#[derive(PartialEq, Eq)]
pub enum Continuity {
    Intact,
    /// Shorter, but it starts as before.
    Shrunk,
    Different,
}

impl Bookmark {
    /// Makes a bookmark at the first row.
    pub fn new(body: u64) -> Self {
        Self { cursor: body, body, ..Self::default() }
    }

    pub fn is_at_start(&self) -> bool {
        self.cursor == self.body
    }

    /// Compares the file with what is remembered of it.
    ///
    /// Leaves the first of the new bytes in `window`, from the same read as those it has compared.
    pub fn check(&self, window: &mut Window) -> Result<Continuity> {
        let (len, ahead) = (window.source.len(), self.before.len() + window.io.tuning.block);
        let is_near_start = self.before_range().start <= self.head.len() as u64;
        let head = window.after(0, self.head.len() + if is_near_start { ahead } else { 0 })?;
        Ok(if !self.head.starts_with(&head[..head.len().min(self.head.len())]) {
            Continuity::Different
        } else if len < self.cursor {
            Continuity::Shrunk
        } else if window.after(self.before_range().start, ahead)?.starts_with(&self.before) {
            Continuity::Intact
        } else {
            Continuity::Different
        })
    }

    /// Moves on to `cursor`. Fails as a race if the file was rewritten since it was checked.
    pub fn advanced(&self, cursor: u64, stream: &dyn Stream, window: &mut Window) -> Result<Self> {
        let bytes = window.get(self.before_range().start.max(cursor.saturating_sub(MOST_KEPT))..cursor)?;
        let start = stream.last_start_in(&bytes[..bytes.len().saturating_sub(KEPT)]);
        let before = bytes[start..].to_vec();
        if window.get(self.before_range())? != self.before {
            return Err(window.source.raced());
        }
        let head_len = cursor.min(self.body + KEPT as u64);
        let head = if self.head.len() as u64 == head_len { self.head.clone() } else { window.get(0..head_len)?.into() };
        Ok(Self { cursor, head, before, body: self.body })
    }

    fn before_range(&self) -> Range<u64> {
        self.cursor - self.before.len() as u64..self.cursor
    }
}
