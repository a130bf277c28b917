//! Text with a record to a line: what a parser of it provides, and finding the starts of lines from behind.

use std::ops::Range;

use memchr::{memchr_iter, memrchr_iter};

use super::Decoder;
use crate::base::error::{Error, Position, Result};
use crate::base::limits;
use crate::record::{Bulk, ColumnId, Sink};
use crate::source::Window;

/// What follows the bytes that a parser is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Beyond {
    /// More of the log, which the parser may ask for.
    More,
    /// A sure record boundary.
    Boundary,
    /// Nothing yet: the writer may be in the middle of a record.
    Unwritten,
}

/// What a line turned out to be.
pub enum Line {
    /// A row, which is now in the decoder's record.
    Row,
    /// A row in which two keys stand for this column.
    RowWithClash(ColumnId),
    /// Nothing to read, and nothing wrong.
    Blank,
    /// A sign that the writer started again.
    Restart,
    /// No record, for this reason.
    Bad(String),
    /// A record that goes on past the bytes given.
    Open,
    /// A record past one of the stated limits, which ends the read.
    PastLimit(String),
}

/// Turns lines into records, one after another.
pub trait Parser {
    /// Whether its writer ends every row, so that a last line without a line end is surely unfinished.
    const ENDS_EVERY_ROW: bool = false;

    /// The last cell of a row without a line end, unless it is plainly whole or no number.
    fn open_cell<'t>(&self, _line: &'t [u8]) -> Option<&'t [u8]> {
        None
    }

    /// Parses the record that `text` starts with, and returns its length with its line end.
    /// Only at the end of the file can `text` end in anything but a line end.
    fn parse(&mut self, text: &[u8], beyond: Beyond, decoder: &mut Decoder, sink: &mut dyn Sink) -> (Line, usize);

    /// After a row that was kept: hands `sink` the next rows in bulk, if it can, and returns their number and their length.
    fn parse_alike(&mut self, _text: &[u8], _decoder: &mut Decoder, _sink: &mut dyn Bulk) -> Result<(usize, usize)> {
        Ok((0, 0))
    }

    /// Gives `sink` whatever it is still owed after the last line.
    fn finish(&mut self, _sink: &mut dyn Sink) {}
}

/// The length of a file without a last line that has no line end.
pub fn whole_lines(window: &mut Window) -> Result<u64> {
    let len = window.source.len();
    if window.get(len.saturating_sub(1)..len)? == b"\n" { Ok(len) } else { line_start_before(window, 0..len, 1) }
}

/// Where the last `lines` lines of `span` start. The last one counts whether or not it has a line end.
pub fn line_start_before(window: &mut Window, span: Range<u64>, lines: usize) -> Result<u64> {
    const TYPICAL_LINE: usize = 40;
    /// So many line ends are found sooner than all are counted.
    const FEW: usize = 32;
    if lines == 0 {
        return Ok(span.end);
    }
    let block = window.io.tuning.block;
    let mut size = lines.saturating_mul(TYPICAL_LINE).max(window.held_before(span.end).clamp(2048, 4096)).min(block);
    let (mut end, mut missing, mut without_line_end) = (span.end, lines, 0);
    while end > span.start {
        let start = end.saturating_sub(size as u64).max(span.start);
        let text = window.get(start..end)?;
        // The span's last byte belongs to its last line, even if it is a line end.
        let text = &text[..text.len() - usize::from(end == span.end)];
        if missing <= FEW
            && let Some(index) = memrchr_iter(b'\n', text).nth(missing - 1)
        {
            return Ok(start + index as u64 + 1);
        }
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
