//! Splitting a record into cells.
//!
//! A quoted cell may span lines if it closes within [`QUOTE_REACH`], a delimiter or a line end follows, and its record
//! has the header's number of cells. Otherwise its first line is bad and the next one starts a record, so that a stray
//! quote spoils one line.

use std::ops::Range;

use memchr::{memchr, memchr2};

use super::Dialect;
use crate::base::limits;
use crate::syntax::lines::Beyond;
use crate::syntax::text::first_line;

/// How far a quoted cell may run over lines. This bound lets a reader in mid-file prove where a record starts.
pub const QUOTE_REACH: usize = 64 << 10;

/// As a delimiter, this stands for any stretch of white space. Such a table has no quotes.
pub const SPACES: u8 = b' ';

const UNCLOSED: &str = "a quote is not closed, or text follows the closing one";
const FAR_TOO_WIDE: &str = "it has more cells than the header, and than the limit on columns";

/// Where one cell's text lies in its record, before it is given a meaning.
#[derive(Clone, Debug)]
pub struct RawCell {
    /// The text without its quotes and its padding.
    pub range: Range<usize>,
    /// Whether the text still needs [`unescape`].
    pub has_doubled_quotes: bool,
}

impl RawCell {
    /// The unquoted cell at `range` of `text`, less the spaces and tabs around it.
    #[inline]
    pub fn trimmed(text: &[u8], range: Range<usize>) -> Self {
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t');
        let start = range.start + text[range.clone()].iter().take_while(is_padding).count();
        let end = range.end - text[start..range.end].iter().rev().take_while(is_padding).count();
        Self { range: start..end, has_doubled_quotes: false }
    }
}

/// How an attempt to split a record ended.
pub enum Split {
    /// A record of this length, with its line end.
    Whole(usize),
    /// The text ends inside a quoted cell that may yet close.
    Open,
    /// The first line is bad.
    Malformed(&'static str),
}

/// Splits the record that `text` starts with. Only one that spans lines is sure to have the right number of cells.
pub fn record(text: &[u8], dialect: &Dialect, beyond: Beyond, cells: &mut Vec<RawCell>) -> Split {
    let first_line = || memchr(b'\n', text).map_or(text.len(), |index| index + 1);
    let text = if dialect.spans_lines { text } else { &text[..first_line()] };
    let split = match self::cells(text, dialect.delimiter, dialect.names.len(), cells) {
        // The file ends in a record that spans lines and still lacks cells.
        Split::Whole(len)
            if !text[..len].ends_with(b"\n")
                && cells.len() < dialect.names.len()
                && !dialect.takes(cells.len())
                && len > first_line() =>
        {
            Split::Open
        }
        split => split,
    };
    match split {
        Split::Whole(len) if !dialect.takes(cells.len()) && len > first_line() => Split::Malformed(UNCLOSED),
        Split::Open if !dialect.spans_lines || beyond == Beyond::Boundary => Split::Malformed(UNCLOSED),
        // At the end of the file, a row after the quote says that it was stray. Otherwise the writer is still at it.
        Split::Open if beyond == Beyond::Unwritten && holds_a_row(&text[first_line()..], dialect, cells) => {
            Split::Malformed(UNCLOSED)
        }
        split => split,
    }
}

fn holds_a_row(text: &[u8], dialect: &Dialect, cells: &mut Vec<RawCell>) -> bool {
    text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")).any(|line| {
        matches!(self::cells(line, dialect.delimiter, 0, cells), Split::Whole(_)) && dialect.takes(cells.len())
    })
}

/// Splits without regard to a header, except that no cell after the first `most` may span lines.
///
/// A line that is wider than that by the limit on columns is given up before it fills the memory.
pub fn cells(text: &[u8], delimiter: u8, most: usize, cells: &mut Vec<RawCell>) -> Split {
    cells_within(text, delimiter, most, most.saturating_add(limits::COLUMNS), cells)
}

/// As [`cells`], for a line that is given up after its `widest` cells.
pub fn cells_within(text: &[u8], delimiter: u8, most: usize, widest: usize, cells: &mut Vec<RawCell>) -> Split {
    cells.clear();
    if delimiter == SPACES {
        return spaced_cells(first_line(text), widest, cells);
    }
    let mut start = 0;
    while cells.len() <= widest {
        let first = skip_padding(text, start, delimiter);
        let end = if text.get(first) == Some(&b'"') {
            let (close, has_doubled_quotes) = closing_quote(text, first + 1);
            let content = first + 1..close.unwrap_or(text.len());
            let may_span = content.len() <= QUOTE_REACH && cells.len() < most;
            if !may_span && memchr(b'\n', &text[content.clone()]).is_some() {
                return Split::Malformed(UNCLOSED);
            }
            let Some(close) = close else { return Split::Open };
            cells.push(RawCell { has_doubled_quotes, ..RawCell::trimmed(text, content) });
            skip_padding(text, close + 1, delimiter)
        } else {
            let end = unquoted_end(text, first, delimiter);
            let returns = if text.get(end) == Some(&delimiter) { 0 } else { trailing_returns(&text[first..end]) };
            cells.push(RawCell::trimmed(text, first..end - returns));
            end
        };
        if text.get(end) == Some(&delimiter) {
            start = end + 1;
        } else if let Some(len) = after_line_end(text, end) {
            return Split::Whole(len);
        } else if text[end..].iter().all(|&byte| byte == b'\r') {
            return Split::Whole(text.len());
        } else {
            return Split::Malformed(UNCLOSED);
        }
    }
    Split::Malformed(FAR_TOO_WIDE)
}

fn spaced_cells(line: &[u8], widest: usize, cells: &mut Vec<RawCell>) -> Split {
    let mut start = 0;
    for cell in line.split(u8::is_ascii_whitespace) {
        if cells.len() > widest {
            return Split::Malformed(FAR_TOO_WIDE);
        }
        cells.extend(
            (!cell.is_empty()).then(|| RawCell { range: start..start + cell.len(), has_doubled_quotes: false }),
        );
        start += cell.len() + 1;
    }
    Split::Whole(line.len())
}

/// The quote that ends a cell whose content starts at `at`, and whether doubled ones came before it.
pub fn closing_quote(text: &[u8], mut at: usize) -> (Option<usize>, bool) {
    let mut has_doubled = false;
    while let Some(index) = memchr(b'"', &text[at..]) {
        if text.get(at + index + 1) != Some(&b'"') {
            return (Some(at + index), has_doubled);
        }
        (at, has_doubled) = (at + index + 2, true);
    }
    (None, has_doubled)
}

/// The first offset from `at` on that holds no space and no tab. A delimiter is never padding.
pub fn skip_padding(text: &[u8], at: usize, delimiter: u8) -> usize {
    at + text[at..].iter().take_while(|&&byte| matches!(byte, b' ' | b'\t') && byte != delimiter).count()
}

fn unquoted_end(text: &[u8], at: usize, delimiter: u8) -> usize {
    memchr2(delimiter, b'\n', &text[at..]).map_or(text.len(), |index| at + index)
}

/// How many carriage returns `text` ends in. Python's `csv` writes two on Windows.
pub fn trailing_returns(text: &[u8]) -> usize {
    text.iter().rev().take_while(|&&byte| byte == b'\r').count()
}

/// Where the next line starts, if a line end stands at `at`: LF, after any number of CR.
#[inline(always)]
pub fn after_line_end(text: &[u8], mut at: usize) -> Option<usize> {
    while *text.get(at)? == b'\r' {
        at += 1;
    }
    (text[at] == b'\n').then_some(at + 1)
}

/// Appends the content of a quoted cell to `out`, with each doubled quote as one.
pub fn unescape(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(index) = memchr(b'"', text) {
        out.extend_from_slice(&text[..=index]);
        text = text.get(index + 2..).unwrap_or_default();
    }
    out.extend_from_slice(text);
}
