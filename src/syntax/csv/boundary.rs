//! Whether a line starts a record, decided by a bounded look around it.
//!
//! A line starts a record unless a record that begins on an earlier line reaches over it. Counting quotes cannot
//! tell, since one stray quote flips the count. So this asks each earlier line that could be to blame.

use std::ops::Range;

use memchr::{memchr, memrchr};

use super::Dialect;
use super::split::{self, QUOTE_REACH, Split};
use crate::base::error::Result;
use crate::base::limits;
use crate::source::Window;
use crate::syntax::lines::{Beyond, line_start_before};

const REACH: u64 = QUOTE_REACH as u64 + 2;

/// The last line start in `span`, its end included, that a reader coming from `span.start` would surely stop at.
pub fn record_start(window: &mut Window, dialect: &Dialect, span: Range<u64>) -> Result<u64> {
    let mut start = span.end;
    while let Some(earlier) = record_over(window, dialect, span.start..start)? {
        start = earlier;
    }
    Ok(start)
}

/// The start of a line in `span` that, if it begins a record, takes that record past the span's end.
fn record_over(window: &mut Window, dialect: &Dialect, span: Range<u64>) -> Result<Option<u64>> {
    if span.is_empty() || span.end == window.source.len() || !may_be_inside_quotes(window, span.end)? {
        return Ok(None);
    }
    // The cell that is open at the end of `span` cannot have opened before `horizon`.
    let (mut horizon, mut end) = (span.end.saturating_sub(REACH).max(span.start), span.end);
    while let Some(quote) = last_quote(window, horizon..end)? {
        let line = line_start_before(window, span.start..quote + 1, 1)?;
        if record_end(window, dialect, line)? > span.end {
            return Ok(Some(line));
        }
        // Otherwise a record from further up would have to pass through this line.
        match enter_quoted(window.get(line..end)?, dialect.delimiter) {
            Passage::Ends => break,
            Passage::Stays => {}
            Passage::Reopens => horizon = line.saturating_sub(REACH).max(span.start),
        }
        end = line;
    }
    Ok(None)
}

/// Whether `at` could lie in a quoted cell. Such a cell closes within its reach, unless the file ends first.
fn may_be_inside_quotes(window: &mut Window, at: u64) -> Result<bool> {
    let is_near_end = window.source.len() - at <= REACH;
    let ahead = window.after(at, REACH as usize)?;
    Ok(memchr(b'"', ahead).is_some() || (is_near_end && !ahead.ends_with(b"\n")))
}

fn last_quote(window: &mut Window, mut span: Range<u64>) -> Result<Option<u64>> {
    let mut size = 1024;
    while !span.is_empty() {
        let start = span.end.saturating_sub(size).max(span.start);
        if let Some(index) = memrchr(b'"', window.get(start..span.end)?) {
            return Ok(Some(start + index as u64));
        }
        (span.end, size) = (start, size * 8);
    }
    Ok(None)
}

/// Where the record that begins at `start` ends; `start` itself if its first line is malformed.
fn record_end(window: &mut Window, dialect: &Dialect, start: u64) -> Result<u64> {
    let len = window.source.len();
    let mut size = window.io.tuning.block.min(4096);
    while size <= limits::RECORD_BYTES {
        let text = window.after(start, size)?;
        let (text, beyond) = match text {
            _ if start + (size as u64) < len => {
                (&text[..memrchr(b'\n', text).map_or(0, |index| index + 1)], Beyond::More)
            }
            [.., b'\n'] => (text, Beyond::Boundary),
            _ => (text, Beyond::Unwritten),
        };
        match split::record(text, dialect, beyond, &mut Vec::new()) {
            Split::Whole(0) | Split::Open if beyond == Beyond::More => size *= 2,
            Split::Whole(record) => return Ok(start + record as u64),
            Split::Open => return Ok(len),
            Split::Malformed(_) => break,
        }
    }
    Ok(start)
}

enum Passage {
    /// The record ends with the line, or is malformed.
    Ends,
    /// The cell stays open.
    Stays,
    /// The cell closes, and another is open at the line's end.
    Reopens,
}

/// What becomes of a record that reaches the first line of `text` inside a quoted cell.
fn enter_quoted(text: &[u8], delimiter: u8) -> Passage {
    let line = &text[..memchr(b'\n', text).unwrap_or(text.len())];
    let (Some(close), _) = split::closing_quote(line, 0) else { return Passage::Stays };
    match line[split::skip_padding(line, close + 1, delimiter)..].split_first() {
        Some((&byte, rest)) if byte == delimiter => match split::cells(rest, delimiter, 0, &mut Vec::new()) {
            Split::Open => Passage::Reopens,
            _ => Passage::Ends,
        },
        _ => Passage::Ends,
    }
}
