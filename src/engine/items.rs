//! Records that are in memory, as a [`Stream`] whose offsets are their numbers. So a document or the answer of a
//! database is tailed, split among threads and searched for resumes by the same code as a file of lines.

use std::ops::Range;

use crate::base::error::{Position, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Options;
use crate::log::resume::Sign;
use crate::log::{Extent, Load, Out, Scanned, Stream, Whole};
use crate::source::Window;

/// The records of a loaded document, or of a query.
pub struct Items {
    pub whole: Box<dyn Whole>,
    pub sign: Sign,
}

impl Items {
    /// Loads the file in `window`. One that ends too early gives the records before the cut, and counts as a bad line.
    pub fn load(load: Load, window: &mut Window, options: &Options, notes: &mut Notes) -> Result<Self> {
        let (whole, source) = (load(window)?, window.source);
        if whole.extent() == Extent::Cut && source.damage().is_none() {
            let cause = "the document is cut short; read the entries that are whole";
            notes.bad_line(options.on_bad_lines, || (source.place(Position::File), cause.into()))?;
        }
        if let names @ [_, ..] = whole.left_out() {
            let cause = || format!("left out {names:?}: such a list has another length than the history");
            notes.add(Topic::Header, || (source.place(Position::File), cause()));
        }
        super::check_source(source, options, notes)?;
        Ok(Self { whole, sign: Sign::None })
    }
}

/// Only a follower compares streams, and it never holds one of these.
impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Stream for Items {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        /// So many records are reported between two checks for a cancellation, each of which reads the clock.
        const BATCH: usize = 1024;
        let end = span.end as usize;
        for first in (span.start as usize..end).step_by(BATCH) {
            window.io.cancellation.spend(0)?;
            self.whole.emit_all(first..end.min(first + BATCH), out)?;
        }
        Ok(Scanned { end: span.end, ..Scanned::default() })
    }

    fn boundary_before(&self, _: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        Ok(span.end.saturating_sub(rows as u64).max(span.start))
    }

    fn guess_tail(&self, window: &mut Window, body: Range<u64>, n: usize) -> Result<Option<u64>> {
        self.boundary_before(window, body, n).map(Some)
    }

    fn sign(&self) -> Sign {
        self.sign
    }
}
