//! The episode logs of Stable-Baselines and OpenAI baselines: a `#` line of JSON, then CSV; or, long ago, JSON lines.

use memchr::{memchr, memmem};

use super::csv::{self, Dialect};
use super::lines::{Layout, Syntax};
use super::{LONE_CR, check_encoding, has_lone_cr, json, number, strip_bom};
use crate::base::error::{Error, Position, Result, excerpt};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::record::{ColumnId, Kind, Names, Record, Row};
use crate::source::Window;

/// An episode's return, its length, and the seconds from `t_start` to its end.
pub const COLUMNS: [(&str, Kind); 3] = [("r", Kind::Float), ("l", Kind::Int), ("t", Kind::Float)];

const PLAIN_HEADER: &[u8] = b"r,l,t";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub t_start: Option<f64>,
}

pub fn is_required(name: &str) -> bool {
    COLUMNS.iter().any(|(own, _)| *own == name)
}

/// Whether `text` starts with the `#` line, even as a spreadsheet quotes it.
pub(super) fn is_header(text: &[u8]) -> bool {
    is_comment(text) && t_start(first_line(text)).is_some()
}

fn is_comment(text: &[u8]) -> bool {
    matches!(strip_bom(text), [b'#', ..] | [b'"', b'#', ..])
}

pub(super) fn is_json_header(line: &[u8]) -> bool {
    t_start(line).is_some() && memmem::find(line, b"\"r\"").is_none()
}

fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr(b'\n', text).map_or(text.len(), |index| index + 1)]
}

/// Found by its key alone, since a spreadsheet leaves the JSON around it in pieces.
fn t_start(line: &[u8]) -> Option<f64> {
    const KEY: &[u8] = b"t_start\"";
    let key = line.windows(KEY.len() + 1).position(|bytes| bytes[0] == b'"' && bytes[1..] == *KEY)?;
    let rest = &line[key + 1 + KEY.len()..];
    number::scan::<true>(rest, rest.iter().position(|byte| !b"\": ".contains(byte))?)?.0.as_float()
}

pub(super) fn layout(window: &mut Window, call: &Call, notes: &mut Notes) -> Result<Layout> {
    let source = window.source;
    let (len, has_delimiter) = (source.len(), call.options.delimiter.is_some());
    let head = window.after(0, csv::HEAD)?;
    check_encoding(head, source.path())?;
    let mut note =
        |at: usize, cause: &str| notes.add(Topic::Header, || (source.place(Position::Line(at as u64)), cause.into()));
    let layout =
        |syntax, start: usize, t_start| Ok(Layout { syntax, start: start as u64, monitor: Some(Header { t_start }) });
    let plain = |extras: usize| {
        let extras = (0..extras).map(|index| format!("column_{}", index + 4));
        Syntax::Csv(Dialect::with_names(COLUMNS.iter().map(|(name, _)| name.to_string()).chain(extras).collect()))
    };

    let text = strip_bom(head).trim_ascii_start();
    let (offset, first) = (head.len() - text.len(), first_line(text));
    let t_start = t_start(first).filter(|_| is_comment(first) || first.starts_with(b"{"));
    let header_len = if t_start.is_some() && is_comment(first) { first.len() } else { 0 };
    let (second_start, second) = (offset + header_len, first_line(&text[header_len..]));
    if has_lone_cr(first) || has_lone_cr(second) {
        return Err(Error::log(source.path(), LONE_CR));
    }
    let is_unfinished = !second.ends_with(b"\n") && head.len() as u64 == len;
    let cells = second.trim_ascii().split(|&byte| byte == b',');
    let is_number = |cell: &[u8]| str::from_utf8(cell).is_ok_and(|text| text.parse::<f64>().is_ok());

    if first.starts_with(b"{") {
        if t_start.is_none() && !is_unfinished {
            note(offset, "the header is missing, so t_start is unknown");
        }
        let start = if is_json_header(first) && !is_unfinished { offset + first.len() } else { 0 };
        return layout(Syntax::Json(json::Root::Log), start, t_start);
    }
    if is_unfinished && (PLAIN_HEADER.starts_with(second.trim_ascii()) || second.starts_with(b"#")) {
        return layout(plain(0), head.len(), t_start);
    }
    if let Some(rest) = second.strip_prefix(PLAIN_HEADER).filter(|_| t_start.is_some() && !has_delimiter) {
        if rest.trim_ascii().is_empty() {
            return layout(plain(0), second_start + second.len(), t_start);
        } else if matches!(rest[0], b'-' | b'0'..=b'9') {
            note(second_start, "the first row is glued to the header; read as if a line end parted them");
            return layout(plain(0), second_start + PLAIN_HEADER.len(), t_start);
        }
    }
    if cells.clone().take(3).all(is_number) && (is_unfinished || cells.clone().count() >= 3) {
        let unknown = if t_start.is_none() { ", and t_start is unknown" } else { "" };
        note(second_start, &format!("the header is missing, so the columns are taken to be r, l and t{unknown}"));
        let extras = csv::count_cells(&head[second_start..]).saturating_sub(3);
        return layout(plain(extras), second_start, t_start);
    }

    let found_instead = excerpt(second);
    // Someone may have put a title or a comment above the `#` line.
    let t_start = t_start
        .or_else(|| text.split(|&byte| byte == b'\n').take(16).find(|line| is_header(line)).and_then(self::t_start));
    let found = csv::read_header(window, call.options.delimiter, notes);
    let is_monitor = |dialect: &Dialect| COLUMNS.iter().all(|(name, _)| dialect.names.iter().any(|own| own == name));
    match found {
        Ok((mut dialect, start)) if is_monitor(&dialect) => {
            if t_start.is_none() {
                notes.add(Topic::Header, || {
                    (source.place(Position::File), "the # line is missing, so t_start is unknown".into())
                });
            }
            dialect.spans_lines = dialect.names.len() > COLUMNS.len();
            layout(Syntax::Csv(dialect), start as usize, t_start)
        }
        Ok((dialect, start)) if dialect.names.is_empty() => layout(plain(0), start as usize, t_start),
        Err(error) if t_start.is_some() || error.is_raced() || error.ends_call() => Err(error),
        _ => {
            let cause = format!("not a monitor log: it has no columns r, l and t, and starts with {found_instead}");
            Err(Error::log(
                source.path(),
                cause + "; if it is some other table, pass format=\"csv\", or pick another file with log=",
            ))
        }
    }
}

/// The ids of [`COLUMNS`].
pub(super) struct Columns([ColumnId; 3]);

impl Columns {
    pub fn new(names: &mut Names) -> Self {
        Self(COLUMNS.map(|(name, _)| names.intern_needed(name)))
    }

    /// Gives `r`, `l` and `t` their types, or says why the record is no episode.
    #[inline(always)]
    pub fn check(&self, record: &mut Record, line: &[u8]) -> Result<(), String> {
        if let [r, l, t, ..] = &record.cells[..]
            && [r.column, l.column, t.column] == self.0
            && [r.value.kind, l.value.kind, t.value.kind] == [Kind::Float, Kind::Int, Kind::Float]
            && f64::from_bits(t.value.bits).is_finite()
        {
            return Ok(());
        }
        self.convert(record, line)
    }

    #[inline(never)]
    fn convert(&self, record: &mut Record, line: &[u8]) -> Result<(), String> {
        for (id, (name, kind)) in self.0.into_iter().zip(COLUMNS) {
            let index = record.cells.iter().position(|cell| cell.column == id && cell.value.kind != Kind::Null);
            let index = index.ok_or_else(|| format!("{name} is missing"))?;
            let value = record.cells[index].value;
            // A return may be NaN, which must stay visible. A time that is NaN has no place in the order.
            let fitted = value.fit(kind).filter(|value| name != "t" || value.as_float().is_some_and(f64::is_finite));
            record.cells[index].value = fitted.ok_or_else(|| {
                let whole = if kind == Kind::Int { "whole " } else { "" };
                format!("{name} is not a {whole}number: {}", excerpt(Row { record, line }.text(value)))
            })?;
        }
        Ok(())
    }
}
