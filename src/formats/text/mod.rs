//! Console output, such as `slurm-123.out`: whatever a job has printed, with named numbers here and there.

mod above;
mod banners;
pub mod ending;
mod header;
mod line;
mod numbers;
mod outline;
mod pairs;
mod parameters;
mod rows;
mod screen;
mod sentences;
mod shapes;
mod template;
mod tokens;

use std::ops::Range;
use std::sync::Arc;

use regex_lite::Regex;

use crate::base::error::{Error, Position, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::words;
use crate::call::Options;
use crate::log::resume::Sign;
use crate::log::{Access, Format, Out, Scanned, Sniff, Stream};
use crate::record::{ColumnId, Kind, Names};
use crate::source::Window;
use crate::syntax::csv::prose;
use crate::syntax::text::{check_encoding, first_content};
use header::Header;
use outline::Outline;
use pairs::Pairs;
use rows::Target;
use screen::{Piece, Screen};
use shapes::Bar;

pub static FORMAT: Format =
    Format { takes_over, header_parameters: Some(parameters::printed), ..Format::new("text", Access::Records(open)) };

/// Whether console output may have this [plain name](crate::log::plain_name).
pub fn is_console_name(name: &str) -> bool {
    match crate::log::split_ending(name) {
        // PBS and Grid Engine end a job's output in `.o` and its number.
        Some((_, ending)) => {
            ["log", "out", "err", "txt"].contains(&ending.trim_end_matches(|last: char| last.is_ascii_digit()))
                || ending.strip_prefix('o').is_some_and(|number| number.parse::<u64>().is_ok())
        }
        None => words::has_any(name, &["log"]),
    }
}

/// Whether the console in `window` prints a metric against a counter.
pub fn has_history(window: &mut Window) -> Result<bool> {
    let outline = Outline::of(window)?;
    Ok(!outline.counters.is_empty() && has_training(window.after(outline.start, 64 << 10)?))
}

/// Whether two of the first lines in `bytes` have a result that is not of a held-out split.
fn has_training(bytes: &[u8]) -> bool {
    const LINES: usize = 256;
    let (mut piece, mut pairs) = (Piece::default(), Pairs::default());
    let is_result = |name: &str| words::is_score(name) && !words::is_held_out(name);
    let has_result = |raw: &&[u8]| {
        piece.set(0, raw);
        pairs.clear();
        line::read(&[&piece.text], "/", &mut pairs);
        pairs.measures().any(is_result)
    };
    bytes.split(|byte| b"\r\n".contains(byte)).take(LINES).filter(has_result).nth(1).is_some()
}

/// Takes a file that no other format knows, or that only starts a little like a table or like JSON.
///
/// It needs the name of a console, or else one without an ending and a printed row.
fn takes_over(name: &str, head: &[u8], other: Option<&Format>) -> Sniff {
    let may_be_console = is_console_name(name) || !name.contains('.');
    let Some(first) = first_content(head).filter(|_| may_be_console) else { return Sniff::No };
    let lines = || head.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#"));
    let has_two_cells = |line: &[u8]| line.starts_with(b"| ") && memchr::memchr_iter(b'|', line).count() <= 3;
    let is_printed = |line: &&[u8]| has_two_cells(line) || has_a_row(line, None);
    let is_console = match other.map(|other| other.name) {
        None => true,
        Some("jsonl" | "json") => first.starts_with(b"{'") || has_prose_after_json(head),
        Some("csv") => {
            starts_with_time(first)
                || str::from_utf8(first).is_ok_and(|line| shapes::epoch_heading(line.trim()).is_some())
                || lines().any(is_logged_header)
                || !prose::is_table(head, |line| is_printed(&line))
        }
        Some(_) => false,
    };
    let is_ended = |line: &&[u8]| line.ends_with(b"\n") || line.contains(&b'\r');
    match is_console {
        true if lines().filter(is_ended).any(|line| is_printed(&line) || is_row_with_bar(line)) => Sniff::Yes,
        // So far it could be the title of a table.
        true if is_console_name(name) => Sniff::SoFar,
        _ => Sniff::No,
    }
}

/// Whether `line` starts with the time of Python's `logging`, whose comma parts no cells.
fn starts_with_time(line: &[u8]) -> bool {
    const TIME: &[u8] = b"0000-00-00 00:00:00,000 ";
    let fits = |(own, wanted): (&u8, &u8)| if *wanted == b'0' { own.is_ascii_digit() } else { own == wanted };
    line.len() > TIME.len() && line.iter().zip(TIME).all(fits)
}

/// Whether `line` has the names of a table's columns after a logger's time. Its rows have that time too, and no name for it.
fn is_logged_header(line: &[u8]) -> bool {
    matches!(line, [b'0'..=b'9', ..] | [b'[', b'0'..=b'9', ..])
        && str::from_utf8(line).is_ok_and(|line| Header::of(0, line).is_some_and(|header| header.is_counted()))
}

/// Whether `line` has a progress bar after a row of a table, which no file of a table has.
fn is_row_with_bar(line: &[u8]) -> bool {
    let is_counted = |text: &str| text.split_whitespace().next().is_some_and(|first| first.contains('/'));
    String::from_utf8_lossy(line)
        .split('\r')
        .any(|text| is_counted(text) && header::before_bar(text).0.len() < text.len())
}

/// Whether `head` starts with an object, as of a job's settings, and then is mostly no JSON.
fn has_prose_after_json(head: &[u8]) -> bool {
    let mut lines = head.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.trim_ascii().is_empty());
    let is_closed = match lines.next().map(<[u8]>::trim_ascii) {
        Some(b"{") => lines.any(|line| line == b"}"),
        first => first.is_some_and(|line| line.starts_with(b"{") && line.ends_with(b"}")),
    };
    let is_json = |line: &&[u8]| matches!(line.trim_ascii(), [b'{' | b'"' | b'}' | b'#' | 0, ..]);
    let (json, prose): (Vec<_>, Vec<_>) = lines.partition(is_json);
    is_closed && prose.len() > json.len() + 1
}

/// Whether `bytes` have anything in them that may give a row.
fn has_a_row(bytes: &[u8], pattern: Option<&Regex>) -> bool {
    let (mut piece, mut pairs) = (Piece::default(), Pairs::default());
    bytes.split(|byte| b"\r\n".contains(byte)).any(|raw| {
        piece.set(0, raw);
        if let Some(pattern) = pattern {
            return pattern.is_match(&piece.text);
        }
        pairs.clear();
        match Bar::find(&piece.text) {
            Some(bar) => line::read(&[bar.description, bar.statistics, bar.rest], "", &mut pairs),
            None => line::read(&[&piece.text], "", &mut pairs),
        }
        pairs.is_row() || shapes::table_cells(&piece.text).is_some()
    })
}

fn open(window: &mut Window, options: &Options, notes: &mut Notes) -> Result<Arc<dyn Stream>> {
    /// A finished file up to this size is searched for a cause of [`doubt`].
    const SEARCHED: u64 = 256 << 10;
    let (source, pattern) = (window.source, options.pattern.clone());
    let head = window.after(0, 64)?;
    check_encoding(head, source.path())?;
    // A network disk can leave zeros at the start of a log, but not among its first letters.
    if head.first().is_some_and(|&first| first != 0) && head.contains(&0) {
        return Err(Error::log(source.path(), "not a text file"));
    }
    let outline = if pattern.is_some() { Outline::default() } else { Outline::of(window)? };
    if (1..=SEARCHED).contains(&source.len())
        && outline.header.is_none()
        && !source.is_live()
        && let Some(cause) = doubt(window.get(0..source.len())?, pattern.as_ref())
    {
        notes.add(Topic::Header, || (source.place(Position::File), cause.into()));
    }
    Ok(Arc::new(Console { pattern, outline }))
}

/// Why all of a finished file may give fewer rows than its reader expects.
fn doubt(bytes: &[u8], pattern: Option<&Regex>) -> Option<&'static str> {
    // A progress bar puts its carriage return first.
    let has_old_line_ends = !bytes.contains(&b'\n') && !bytes.starts_with(b"\r") && bytes.trim_ascii().contains(&b'\r');
    match (has_a_row(bytes, pattern), pattern) {
        (false, Some(_)) => Some("no line matches pattern="),
        (false, None) => {
            Some("read as console output, in which no line has a named number; pattern= can say what to read")
        }
        (true, _) => {
            has_old_line_ends.then_some("its lines end in CR alone, so each counts as a redraw of the one before")
        }
    }
}

/// A file of console output.
struct Console {
    pattern: Option<Regex>,
    outline: Outline,
}

impl PartialEq for Console {
    fn eq(&self, other: &Self) -> bool {
        self.pattern.as_ref().map(Regex::as_str) == other.pattern.as_ref().map(Regex::as_str)
            && self.outline == other.outline
    }
}

/// The stream starts at zero even if its rows start later. A follower would take a start that moves for a rewrite.
impl Stream for Console {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        let end = rows::scan(self.pattern.as_ref(), &self.outline, window, span, Target::Out(out))?;
        Ok(Scanned { end, ..Scanned::default() })
    }

    /// A job that is requeued appends to its output, and mostly says that it resumes.
    fn sign(&self) -> Sign {
        Sign::Announced
    }

    fn counters(&self) -> Vec<Arc<str>> {
        match &self.pattern {
            Some(pattern) => words::outer_counters(pattern.capture_names().flatten()),
            None => self.outline.counters.iter().map(|counter| counter.name.clone()).collect(),
        }
    }

    fn is_settled_by(&self, _: u64) -> bool {
        self.pattern.is_some() || self.outline.is_settled
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let groups = self.pattern.iter().flat_map(Regex::capture_names).flatten();
        groups.map(|name| (names.intern(name), Kind::Null)).collect()
    }

    /// Every piece starts at a boundary.
    fn boundary_before(&self, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        let (mut screen, mut start) = (Screen::new(window), span.end);
        for _ in 0..rows {
            if start <= span.start.max(self.outline.start) {
                return Ok(span.start);
            }
            start = screen.start_before(start)?;
        }
        Ok(start.max(span.start))
    }

    /// Most lines may be no rows, and one line may be many.
    fn guess_tail(&self, _: &mut Window, _: Range<u64>, _: usize) -> Result<Option<u64>> {
        Ok(None)
    }
}
