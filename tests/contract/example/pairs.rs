//! The format that docs/adding-a-format.md shows.

use std::ops::Range;
use std::sync::Arc;

use runtail::base::error::Result;
use runtail::log::{Access, Format, Out, Scanned, Stream, lines};
use runtail::record::Sink;
use runtail::source::Window;
use runtail::syntax::lines::{Beyond, Line, Parser};
use runtail::syntax::text::first_line;
use runtail::syntax::{Decoder, number};

pub static FORMAT: Format =
    Format { file_names: &["*.pairs"], ..Format::new("pairs", Access::Lines(|_, _, _| Ok(Arc::new(Pairs)))) };

/// Lines such as `step=3 loss=0.25`. They have no header, so there is nothing to remember about a file.
#[derive(PartialEq)]
struct Pairs;

impl Stream for Pairs {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        lines::scan(Pairs, window, span, out)
    }
}

impl Parser for Pairs {
    fn open_cell<'t>(&self, line: &'t [u8]) -> Option<&'t [u8]> {
        Some(line)
    }

    fn parse(&mut self, text: &[u8], _: Beyond, decoder: &mut Decoder, _: &mut dyn Sink) -> (Line, usize) {
        let line = first_line(text);
        (pairs(line.trim_ascii_end(), decoder).unwrap_or_else(|| Line::Bad("not name=number".into())), line.len())
    }
}

fn pairs(line: &[u8], Decoder { names, record, slots, .. }: &mut Decoder) -> Option<Line> {
    let (mut outcome, mut at) = (if line.is_empty() { Line::Blank } else { Line::Row }, 0);
    record.clear();
    for pair in str::from_utf8(line).ok()?.split_terminator(' ') {
        let (name, _) = pair.split_once('=')?;
        let (value, _) = number::scan::<true>(line, at + name.len() + 1).filter(|&(_, end)| end == at + pair.len())?;
        let column = names.intern(name);
        if slots.set(record, column, value).is_some() {
            outcome = Line::RowWithClash(column);
        }
        at += pair.len() + 1;
    }
    Some(outcome)
}
