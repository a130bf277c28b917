//! The scan of any log with a record to a line. A format only supplies the [`Parser`].

use std::ops::Range;

use memchr::memrchr;

use super::{Ending, Out, Scanned};
use crate::base::error::{Error, Position, Result};
use crate::base::limits;
use crate::record::Verdict;
use crate::source::{Source, Window};
use crate::syntax::lines::{Beyond, Line, Parser};

/// Reports the lines in `span` to `out`, reading a block at a time.
pub fn scan<P: Parser>(mut parser: P, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
    let (source, io) = (window.source, window.io);
    let (block, holds_back) = (io.tuning.block, out.ending != Ending::Final);
    let mut scanned = Scanned { end: span.start, ..Scanned::default() };
    let mut size = block;
    'blocks: while scanned.end < span.end {
        let start = scanned.end;
        let end = span.end.min(start + size as u64);
        let mut text = window.get(start..end)?;
        let beyond = match end {
            _ if end < span.end => Beyond::More,
            _ if end == source.len() && (holds_back || !text.ends_with(b"\n")) => Beyond::Unwritten,
            _ => Beyond::Boundary,
        };
        if beyond == Beyond::More || holds_back {
            text = &text[..memrchr(b'\n', text).map_or(0, |index| index + 1)];
        }
        let expected = if out.ending == Ending::Patient { Beyond::More } else { beyond };
        while !text.is_empty() {
            let (mut outcome, mut len) = parser.parse(text, expected, out.decoder, out.sink);
            match outcome {
                Line::Open if beyond == Beyond::More => break,
                Line::Open if holds_back => {
                    scanned.is_open = true;
                    break 'blocks;
                }
                _ => {}
            }
            let (line, position) = (&text[..len], Position::Line(scanned.end));
            if !line.ends_with(b"\n") && matches!(outcome, Line::Row | Line::RowWithClash(_)) {
                if P::ENDS_EVERY_ROW {
                    out.doubt(position, "the last line has no line end, so it may be cut; left out");
                    outcome = Line::Blank;
                } else if let Some(cell) = parser.open_cell(line)
                    && out.is_cut(cell, scanned.end, &mut Window::new(source, io))?
                {
                    outcome = Line::Blank;
                }
            }
            if report(outcome, line, source, scanned.end, out)?
                && let Some((decoder, sink)) = out.bulk()
            {
                let (rows, more) = parser.parse_alike(&text[len..], decoder, sink)?;
                out.kept += rows;
                len += more;
            }
            scanned.end += len as u64;
            text = &text[len..];
        }
        if scanned.end == start && size >= limits::RECORD_BYTES {
            return Err(Error::at(source.place(Position::Line(start)), limits::record_too_long()));
        } else if beyond != Beyond::More {
            break;
        } else if start == span.start && scanned.end > start {
            out.expect_like(scanned.end - start, span.end - scanned.end);
        }
        size = if scanned.end == start { (size * 2).min(limits::RECORD_BYTES) } else { block.max(size / 2) };
    }
    parser.finish(out.sink);
    Ok(scanned)
}

/// Tells `out` what `line` turned out to be, and returns whether it was kept as a row.
#[inline(always)]
fn report(outcome: Line, line: &[u8], source: &Source, offset: u64, out: &mut Out) -> Result<bool> {
    let position = Position::Line(offset);
    if let Line::RowWithClash(column) = outcome {
        out.clash(position, column);
    }
    let verdict = match outcome {
        Line::Row | Line::RowWithClash(_) => out.offer(line, position)?,
        Line::Blank => Verdict::Pass,
        Line::Restart => {
            out.restart(offset, None);
            Verdict::Pass
        }
        Line::Open => Verdict::Bad(String::new()),
        Line::Bad(cause) => Verdict::Bad(cause),
        Line::PastLimit(cause) => return Err(Error::at(source.place(position), cause)),
    };
    match verdict {
        Verdict::Keep => return Ok(true),
        Verdict::Pass => {}
        Verdict::Bad(cause) if line.ends_with(b"\n") => out.bad(position, cause)?,
        Verdict::Bad(_) => out.unfinished(source, position, "line"),
    }
    Ok(false)
}
