//! TFRecord framing, read backward.
//!
//! Nothing trails a record to say how long it was, so its start is found by trying each offset for a sound header
//! whose length leads to the next record. That chain also keeps out an event file stored inside a payload, because the
//! outer record's checksum stands between its last record and the next true one.

use std::ops::Range;

use super::frames::{FOOTER, HEADER, LARGE, claimed_len, record_len};
use crate::base::error::Result;
use crate::source::Window;

/// A record that was found from behind.
pub struct Found<'a> {
    pub at: u64,
    /// With its framing.
    pub len: u64,
    /// All of its bytes if it is small and lies within the span; else its start.
    pub bytes: &'a [u8],
}

/// Goes through the records of a span from the last to the first, until their chain breaks.
pub struct Rewind<'a, 'b> {
    window: &'a mut Window<'b>,
    floor: u64,
    /// The start of the record found last, or the end of the span.
    at: u64,
    /// Whether `at` is known to be a boundary.
    is_anchored: bool,
    /// The bytes of the file from `held_from` on.
    held: Vec<u8>,
    held_from: u64,
}

impl<'a, 'b> Rewind<'a, 'b> {
    /// `span` starts at a boundary, and may end anywhere.
    pub fn new(window: &'a mut Window<'b>, span: Range<u64>) -> Result<Self> {
        let held = window.after(span.end, HEADER)?.to_vec();
        let is_anchored = record_len(&held).is_some();
        Ok(Self { window, floor: span.start, at: span.end, is_anchored, held, held_from: span.end })
    }

    /// Whether every record of the span has been found.
    pub fn is_done(&self) -> bool {
        self.at == self.floor
    }

    /// The record before the last one found. `None` at the start of the span, and where damage breaks the chain.
    pub fn previous(&mut self) -> Result<Option<Found<'_>>> {
        let mut end = self.at;
        loop {
            let unsearched = (end - self.held_from) as usize;
            if let Some((index, len)) = self.search(unsearched) {
                (self.at, self.is_anchored) = (self.held_from + index as u64, true);
                let bytes = &self.held[index..];
                return Ok(Some(Found { at: self.at, len, bytes: &bytes[..bytes.len().min(len as usize)] }));
            } else if self.held_from == self.floor {
                return Ok(None);
            }
            end = self.held_from;
            self.read_earlier()?;
        }
    }

    /// The last of the first `count` bytes held at which the previous record starts, and its length.
    #[inline]
    fn search(&self, count: usize) -> Option<(usize, u64)> {
        let distance = self.at - self.held_from;
        // The lowest byte of a header's length rules out nearly every offset by itself.
        let lowest = |index: usize| (distance - index as u64).wrapping_sub((HEADER + FOOTER) as u64) as u8;
        let may_lead_here = |&(index, &byte): &(usize, &u8)| byte == lowest(index) || !self.is_anchored;
        self.held[..count].iter().enumerate().rev().filter(may_lead_here).find_map(|(index, _)| {
            let (bytes, reach) = (&self.held[index..], distance - index as u64);
            let len = claimed_len(bytes)?;
            let leads_here = len == reach || (!self.is_anchored && self.may_be_last(bytes, len, reach));
            (leads_here && record_len(bytes).is_some()).then_some((index, len))
        })
    }

    /// Whether the end of the span, `reach` bytes on, cuts this record or the header of a small one after it.
    #[cold]
    fn may_be_last(&self, bytes: &[u8], len: u64, reach: u64) -> bool {
        let Some(gap) = reach.checked_sub(len) else { return true };
        let is_small = |header: &[u8]| header.iter().take(8).skip(2).all(|&byte| byte == 0);
        gap < HEADER as u64 && bytes.get(len as usize..).is_some_and(is_small)
    }

    /// Reads further back, twice as much each time, and keeps enough of the old bytes to hold a small record.
    fn read_earlier(&mut self) -> Result<()> {
        let size = self.held.len().max(8 << 10).min(self.window.io.tuning.block);
        let start = self.held_from.saturating_sub(size as u64).max(self.floor);
        let kept = &self.held[..self.held.len().min(LARGE.max(size))];
        (self.held, self.held_from) = ([self.window.get(start..self.held_from)?, kept].concat(), start);
        Ok(())
    }
}
