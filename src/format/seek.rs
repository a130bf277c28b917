//! Finding record boundaries without reading from the start: for a tail, and for splitting a file among threads.

use std::ops::Range;

use memchr::{memchr_iter, memrchr_iter};

use super::lines::{Scanner, Syntax};
use super::{Decoder, csv};
use crate::base::error::{Error, Position, Result};
use crate::base::limits;
use crate::base::notes::Notes;
use crate::base::notes::OnBadLines;
use crate::record::{Names, Row, Sink};
use crate::source::Window;

impl Scanner<'_> {
    /// Calls `read` on the span that holds the last `n` rows. It must return how many rows it found, and forget
    /// those of an earlier call.
    ///
    /// The first call bets that the last `n` lines are `n` rows. Only if they are not is each line looked at.
    pub fn tail(
        &mut self,
        n: usize,
        decoder: &mut Decoder,
        mut read: impl FnMut(&mut Self, Range<u64>, &mut Decoder) -> Result<usize>,
    ) -> Result<()> {
        let body = self.body();
        let line = line_start_before(&mut self.window, body.clone(), n)?;
        // No row before the last `n` may reach `read`: it could be bad, or widen a column.
        let start = if self.boundary_before(line, 0)? == line { line } else { self.find_row(n, decoder)? };
        let rows = read(self, start..body.end, decoder);
        if n == 0 || !rows.as_ref().is_ok_and(|&rows| rows == n) {
            self.check_start()?;
        }
        let rows = rows?;
        if rows < n && start > body.start {
            let start = self.find_row(n, decoder)?;
            read(self, start..body.end, decoder)?;
        }
        Ok(())
    }

    /// Cuts `span` at record boundaries into at most `count` pieces of similar size.
    pub fn split(&mut self, span: Range<u64>, count: u64) -> Result<Vec<Range<u64>>> {
        let mut cuts = vec![span.start];
        for index in 1..count {
            let cut = self.boundary_before(span.start + (span.end - span.start) / count * index, 1)?;
            if cuts.last().is_some_and(|&last| last < cut) {
                cuts.push(cut);
            }
        }
        cuts.push(span.end);
        Ok(cuts.windows(2).map(|ends| ends[0]..ends[1]).collect())
    }

    /// The records that go with `bytes`, such that ranges that meet get spans that meet.
    pub fn span_at(&mut self, bytes: Range<u64>) -> Result<Range<u64>> {
        let len = self.window.source.len();
        let end = if bytes.end == u64::MAX { len } else { self.boundary_before(bytes.end.min(len), 1)? };
        Ok(self.boundary_before(bytes.start.min(len), 1)?..end)
    }

    /// A record boundary at least `lines` lines before `end`, or the start of the body.
    pub fn boundary_before(&mut self, end: u64, lines: usize) -> Result<u64> {
        let floor = self.body().start;
        let start = line_start_before(&mut self.window, floor..end.max(floor), lines)?;
        match &self.layout.syntax {
            Syntax::Csv(dialect) if dialect.spans_lines => csv::record_start(&mut self.window, dialect, floor..start),
            _ => Ok(start),
        }
    }

    /// Where the `n`th row from the end starts, or the body if it has fewer.
    fn find_row(&mut self, n: usize, decoder: &mut Decoder) -> Result<u64> {
        const MOST_LINES: usize = 1 << 16;
        let Range { start: floor, mut end } = self.body();
        let (mut missing, mut lines) = (n, n.saturating_add(8));
        while end > floor {
            let start = self.boundary_before(end, lines.min(MOST_LINES))?;
            let mut starts = Starts::default();
            // This may overshoot, into lines that are none of the caller's business.
            let policy = std::mem::replace(&mut self.on_bad_lines, OnBadLines::Skip);
            let scanned = self.scan(start..end, decoder, &mut starts, &mut Notes::default());
            self.on_bad_lines = policy;
            match scanned?.rows.checked_sub(missing) {
                Some(index) => return Ok(starts.0[index]),
                None => (missing, end, lines) = (missing - starts.0.len(), start, lines.saturating_mul(2)),
            }
        }
        Ok(floor)
    }
}

#[derive(Default)]
struct Starts(Vec<u64>);

impl Sink for Starts {
    const TAKES_REPEATS: bool = true;

    fn push(&mut self, _: Row, position: Position, _: &Names) -> Result<()> {
        if let Position::Line(start) = position {
            self.0.push(start);
        }
        Ok(())
    }
}

/// The length of a file without a last line that has no line end.
pub fn whole_lines(window: &mut Window) -> Result<u64> {
    let len = window.source.len();
    if window.get(len.saturating_sub(1)..len)? == b"\n" { Ok(len) } else { line_start_before(window, 0..len, 1) }
}

/// Where the last `lines` lines of `span` start. The last one counts whether or not it has a line end.
pub(super) fn line_start_before(window: &mut Window, span: Range<u64>, lines: usize) -> Result<u64> {
    const TYPICAL_LINE: usize = 40;
    if lines == 0 {
        return Ok(span.end);
    }
    let block = window.io.tuning.block;
    let mut size = lines.saturating_mul(TYPICAL_LINE).max(2048).min(block);
    let (mut end, mut missing, mut without_line_end) = (span.end, lines, 0);
    while end > span.start {
        let start = end.saturating_sub(size as u64).max(span.start);
        let text = window.get(start..end)?;
        // The span's last byte belongs to its last line, even if it is a line end.
        let text = &text[..text.len() - usize::from(end == span.end)];
        let count = memchr_iter(b'\n', text).count();
        if count >= missing {
            let surplus = count - missing;
            let from_front = surplus < missing;
            let index = if from_front {
                memchr_iter(b'\n', text).nth(surplus)
            } else {
                memrchr_iter(b'\n', text).nth(missing - 1)
            };
            return index.map(|index| start + index as u64 + 1).ok_or_else(|| window.source.raced());
        }
        without_line_end = if count == 0 { without_line_end + text.len() } else { 0 };
        if without_line_end > limits::RECORD_BYTES {
            return Err(Error::at(window.source.place(Position::Byte(start)), limits::record_too_long()));
        }
        missing -= count;
        // Aim a little past where the lines so far suggest that the rest will be.
        let typical = text.len() / count.max(1);
        size = typical.saturating_mul(missing + missing / 8 + 1).clamp(size.min(block), block);
        end = start;
    }
    Ok(span.start)
}
