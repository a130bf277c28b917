//! Console output, such as `slurm-123.out`: whatever a job has printed, with named numbers here and there.

mod line;
mod numbers;
mod pairs;
mod rows;
mod screen;
mod shapes;

use std::ops::Range;
use std::sync::Arc;

use regex_lite::Regex;

use crate::base::error::{Error, Position, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Options;
use crate::log::{Access, Format, Out, Scanned, Sniff, Stream};
use crate::record::{ColumnId, Kind, Names};
use crate::source::Window;
use crate::syntax::csv::prose;
use crate::syntax::text::{check_encoding, first_content};
use pairs::Pairs;
use screen::{Piece, Screen};
use shapes::Bar;

pub static FORMAT: Format = Format { takes_over, ..Format::new("text", Access::Records(open)) };

/// Takes a `.log` or `.out` file that is nothing else, or that only starts a little like a table or like JSON.
fn takes_over(name: &str, head: &[u8], other: Option<&Format>) -> Sniff {
    let Some(first) = first_content(head).filter(|_| name.ends_with(".log") || name.ends_with(".out")) else {
        return Sniff::No;
    };
    let lines = || head.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#"));
    let is_printed = |line: &&[u8]| line.starts_with(b"| ") || has_a_row(line, None);
    let is_console = match other.map(|other| other.name) {
        None => true,
        Some("jsonl") => first.starts_with(b"{'"),
        Some("csv") => {
            let printed = lines().filter(is_printed).count();
            match lines().filter(|line| prose::has_a_number(line) && !is_printed(line)).count() {
                0 if printed == 0 => !prose::could_be_header(first),
                rows => printed >= rows,
            }
        }
        Some(_) => false,
    };
    let is_ended = |line: &&[u8]| line.ends_with(b"\n") || line.contains(&b'\r');
    match is_console {
        true if lines().filter(is_ended).any(|line| is_printed(&line)) => Sniff::Yes,
        // So far it could be the title of a table.
        true => Sniff::SoFar,
        false => Sniff::No,
    }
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
    if (1..=SEARCHED).contains(&source.len())
        && !source.is_live()
        && let Some(cause) = doubt(window.get(0..source.len())?, pattern.as_ref())
    {
        notes.add(Topic::Header, || (source.place(Position::File), cause.into()));
    }
    Ok(Arc::new(Console(pattern)))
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

/// A file of console output, and the pattern to read it by.
struct Console(Option<Regex>);

impl PartialEq for Console {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Regex::as_str) == other.0.as_ref().map(Regex::as_str)
    }
}

impl Stream for Console {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        rows::scan(self.0.as_ref(), window, span, out)
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let groups = self.0.iter().flat_map(Regex::capture_names).flatten();
        groups.map(|name| (names.intern(name), Kind::Null)).collect()
    }

    /// Every piece starts at a boundary.
    fn boundary_before(&self, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        let (mut screen, mut start) = (Screen::new(window), span.end);
        for _ in 0..rows {
            if start <= span.start {
                break;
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
