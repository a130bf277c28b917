//! JSON lines. [`Flattener`] reads any record; [`Shape`] reads, much faster, one that looks like the last;
//! [`Ragged`] reads runs of records that do not.

mod assemble;
mod first_line_template;
mod flatten;
mod keys;
mod list;
mod ragged;
mod scan;
mod shape;
mod steady;
mod value;

pub use assemble::Assembler;
pub use flatten::{Fault, Flattener};
pub use keys::{KeyId, Keys, Root};
pub use list::items_from;
pub use steady::ends_steadily;
pub use value::{items, member, scalar, text};

use super::Decoder;
use super::lines::{Beyond, Line, Parser};
use super::text::{LONE_CR, check_encoding, first_line, strip_bom};
use crate::base::error::{Error, Result, excerpt};
use crate::base::limits;
use crate::record::{Bulk, Sink};
use crate::source::Window;
use ragged::Ragged;
use shape::Shape;

/// Why a document is refused as JSON lines.
pub const ONE_DOCUMENT: &str =
    "this is one JSON document, not a log with one JSON object a line; format=\"json\" reads its lists";

/// The parser of a file with one JSON object to a line.
pub struct Lines {
    flattener: Flattener,
    shape: Shape,
    ragged: Ragged,
    predicts: bool,
    /// How many shapes in a row have not paid for their learning.
    failures: u32,
    /// How many records to let pass before learning another shape.
    pause: u32,
}

impl Lines {
    /// With `repeats`, cells that have not changed are left out of the record and reported through [`Bulk::repeat`].
    pub fn new(root: Root, repeats: bool, decoder: &mut Decoder) -> Self {
        decoder.keys.forget_values();
        let predicts = decoder.names.options().tuning.fast_paths;
        let (shape, ragged) = (Shape::new(repeats), Ragged::new(root, predicts));
        Self { flattener: Flattener::new(root), shape, ragged, predicts, failures: 0, pause: 0 }
    }

    /// Reads the value in the first `len` bytes of `text`, which is an item of a list and may span lines.
    #[inline]
    pub fn parse_item(&mut self, text: &[u8], len: usize, decoder: &mut Decoder, sink: &mut dyn Sink) -> Line {
        match self.shape.parse(text, &mut decoder.record) {
            Some(own) if own == len => Line::Row,
            _ => self.parse_any(&text[..len], true, decoder, sink),
        }
    }

    /// Reads any `line`, and learns its shape if it `is_model` for what follows.
    #[inline(never)]
    fn parse_any(&mut self, line: &[u8], is_model: bool, decoder: &mut Decoder, sink: &mut dyn Sink) -> Line {
        if let Some(hits) = self.shape.retire(sink) {
            // Learning costs about as much as parsing, so a log without a steady shape gets rare attempts.
            let least_hits = if self.ragged.is_worth_trying() { 4 } else { 1 };
            self.failures = if hits < least_hits { self.failures + 1 } else { self.failures / 2 };
            self.pause = (1 << self.failures.saturating_sub(4).min(6)) - 1;
        }
        match self.flattener.parse(line, decoder) {
            Ok(None) if self.pause > 0 => {
                self.pause -= 1;
                Line::Row
            }
            Ok(None) => {
                if self.predicts && is_model {
                    self.shape.learn(line, self.flattener.leaves(), decoder);
                }
                Line::Row
            }
            Ok(Some(clash)) => Line::RowWithClash(clash),
            Err(_) if strip_bom(line).trim_ascii().is_empty() => Line::Blank,
            Err(fault) if fault.is_past_limit() => Line::PastLimit(fault.describe(line)),
            Err(fault) => Line::Bad(fault.describe(line)),
        }
    }
}

impl Parser for Lines {
    #[inline(always)]
    fn parse(&mut self, text: &[u8], beyond: Beyond, decoder: &mut Decoder, sink: &mut dyn Sink) -> (Line, usize) {
        if let Some(len) = self.shape.parse(text, &mut decoder.record) {
            return (Line::Row, len);
        }
        let line = first_line(text);
        let has_more = line.len() < text.len() || (beyond == Beyond::More && line.ends_with(b"\n"));
        (self.parse_any(line, has_more, decoder, sink), line.len())
    }

    #[inline(always)]
    fn parse_alike(&mut self, text: &[u8], decoder: &mut Decoder, sink: &mut dyn Bulk) -> Result<(usize, usize)> {
        if self.shape.is_worth_a_run() {
            return self.shape.run(text, &mut decoder.tile, &mut decoder.record, sink);
        }
        // During a pause there is no shape, and so the sink is owed nothing.
        if self.pause == 0 || !self.ragged.is_worth_trying() {
            return Ok((0, 0));
        }
        let mut tile = std::mem::take(&mut decoder.tile);
        let run = self.ragged.run(text, &mut tile, decoder, sink);
        decoder.tile = tile;
        let (rows, len) = run?;
        self.pause = self.pause.saturating_sub(rows as u32);
        Ok((rows, len))
    }

    fn finish(&mut self, sink: &mut dyn Sink) {
        self.shape.retire(sink);
    }
}

/// Refuses a file whose start shows that it is not JSON lines. A damaged first line alone does not.
pub fn check_start(window: &mut Window) -> Result<()> {
    let (path, len) = (window.source.path(), window.source.len());
    let mut size = 4096;
    loop {
        let head = window.after(0, size)?;
        check_encoding(head, path)?;
        let mut rest = strip_bom(head);
        let lines = std::iter::from_fn(|| rest.split_off(..first_line(rest).len()).filter(|line| !line.is_empty()));
        let mut lines = lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let cause = match lines.next() {
            Some(first) if first.contains(&b'\r') && first.windows(3).any(|own| own == b"}\r{") => LONE_CR.into(),
            Some(first @ (b"{" | [b'[', b'{', ..] | b"[")) if first.len() as u64 + 1 < len => ONE_DOCUMENT.into(),
            None | Some([b'{' | 0, ..]) => return Ok(()),
            Some(_) if lines.any(|line| line.starts_with(b"{")) => return Ok(()),
            Some(_) if (size as u64) < len && size < limits::RECORD_BYTES / 64 => {
                size *= 16;
                continue;
            }
            Some(first) => format!("not a log with one JSON object a line: it starts with {}", excerpt(first)),
        };
        return Err(Error::log(path, cause));
    }
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    let mut json = String::from('"');
    for char in text.chars() {
        match char {
            '"' | '\\' => json.extend(['\\', char]),
            ..' ' => json.push_str(&format!("\\u{:04x}", char as u32)),
            _ => json.push(char),
        }
    }
    json + "\""
}

/// `value` as Python's JSON spells it.
pub fn float(value: f64) -> String {
    format!("{value:?}").replace("inf", "Infinity")
}

/// Whether `json` is one valid value.
pub fn is_value(json: &[u8]) -> bool {
    let mut parser = jiter::Jiter::new(json).with_allow_inf_nan();
    str::from_utf8(json).is_ok() && parser.next_skip().and_then(|()| parser.finish()).is_ok()
}

/// The entries of the object `json`, each value as it is written. `None` if it is no valid object.
pub fn members(json: &[u8]) -> Option<Vec<(String, &[u8])>> {
    let (mut parser, mut members) = (jiter::Jiter::new(json).with_allow_inf_nan(), Vec::new());
    let mut key = parser.next_object().ok()?.map(String::from);
    while let Some(name) = key {
        let start = parser.current_index();
        parser.next_skip().ok()?;
        members.push((name, json[start..parser.current_index()].trim_ascii()));
        key = parser.next_key().ok()?.map(String::from);
    }
    parser.finish().ok().map(|()| members)
}

/// An object of these names, and values that are JSON already.
pub fn object(members: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Vec<u8> {
    let entries: Vec<_> = members
        .into_iter()
        .map(|(name, json)| [quote(name.as_ref()).as_bytes(), b": ", json.as_ref()].concat())
        .collect();
    [&b"{"[..], &entries.join(&b", "[..]), b"}"].concat()
}

/// The last of the `members` of each name, as a later assignment replaces an earlier one.
pub fn last_of_each<T>(members: Vec<(String, T)>) -> impl Iterator<Item = (String, T)> {
    let mut names = foldhash::HashSet::default();
    let kept: Vec<_> = members.into_iter().rev().filter(|(name, _)| names.insert(name.clone())).collect();
    kept.into_iter().rev()
}

/// Puts `json` on one line. A line end can stand in it only as white space.
pub fn line(mut json: Vec<u8>) -> Vec<u8> {
    json.retain(|&byte| byte != b'\n');
    json.push(b'\n');
    json
}
