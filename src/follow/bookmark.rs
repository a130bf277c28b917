//! How far a file has been read, with enough of its bytes to notice that it is no longer the same file.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::log::{Layout, Log, Merging, Stream};
use crate::source::Window;

/// How much of the rows is kept at each end.
const KEPT: usize = 1024;
const MOST_KEPT: u64 = 64 << 10;

/// The `head` of a bookmark that holds fingerprints, and of one that holds a database's mark. No log starts so.
const PRINTS: &[u8] = b"\0prints";
const MARK: &[u8] = b"\0mark";

/// A place in a file. Pickled followers hold these, so the meaning of each field is fixed.
///
/// The comments are on the usual kind. [`Meaning`] has the others.
#[derive(Clone, Debug, Default)]
pub struct Bookmark {
    /// Where the next record starts.
    pub cursor: u64,
    /// The start of the file: its header, and the first rows.
    pub head: Arc<[u8]>,
    /// The last records before the cursor.
    pub before: Vec<u8>,
    /// Where the rows start.
    pub body: u64,
}

/// What kind of place a bookmark is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// An offset in a file. State versions 1 and 2 also had a document's count of records, with the last in `before`.
    Offset,
    /// A count of rows, with the [fingerprint](super::fingerprint) of each in `before`. `body` is 1 if they are the rows
    /// of a join. In state version 2 they always were, `head` was empty, and the fingerprints had names in them.
    Prints { has_names: bool },
    /// A [mark](crate::log::History::mark) in a database.
    Mark,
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

    /// Makes the bookmark after the rows of `log` that have these fingerprints.
    pub fn of_prints(prints: &[u64], log: &Log) -> Self {
        Self { head: PRINTS.into(), body: (log.members.len() > 1).into(), ..Self::default() }.with_prints(prints)
    }

    /// A bookmark of the same kind, after the rows that have these fingerprints.
    pub fn with_prints(&self, prints: &[u64]) -> Self {
        let before = prints.iter().flat_map(|print| print.to_le_bytes()).collect();
        Self { cursor: prints.len() as u64, before, head: self.head.clone(), body: self.body }
    }

    pub fn prints(&self) -> Vec<u64> {
        self.before.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
    }

    pub fn of_mark(mark: u64) -> Self {
        Self { cursor: mark, head: MARK.into(), ..Self::default() }
    }

    /// What it means as a bookmark in `log`.
    pub fn meaning(&self, log: &Log) -> Meaning {
        let was_joined = log.layout != Layout::Files || log.format.merging == Merging::ByStep;
        let has_prints = self.cursor > 0 && self.body == 0 && self.before.len() as u64 == 8 * self.cursor;
        match &*self.head {
            PRINTS => Meaning::Prints { has_names: false },
            MARK => Meaning::Mark,
            [] if was_joined && has_prints => Meaning::Prints { has_names: true },
            _ => Meaning::Offset,
        }
    }

    /// Whether it stands for all of the rows of `log` rather than for those of one file.
    pub fn is_of_whole(&self, log: &Log) -> bool {
        matches!(self.meaning(log), Meaning::Prints { has_names } if has_names || self.body == 1 || log.components().is_empty())
    }

    /// The offset up to which its file has been read, if it is one.
    pub fn offset(&self) -> Option<u64> {
        (![PRINTS, MARK].contains(&&*self.head)).then_some(self.cursor)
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
