//! Finding the header and the dialect in the head of a file, whether a program wrote it or a person saved it.

use std::borrow::Cow;

use foldhash::HashSet;
use memchr::{memchr, memrchr};

use super::Dialect;
use super::cell;
use super::prose::{is_rule, is_spaced_row};
use super::split::{self, SPACES, Split};
use crate::base::error::{Error, Position, Result, excerpt};
use crate::base::limits;
use crate::base::notes::{Notes, Topic};
use crate::call::Options;
use crate::record::spelled::{Decimal, may_group_thousands};
use crate::source::Window;
use crate::syntax::text::{LONE_CR, check_encoding, has_lone_cr, strip_bom};

/// The delimiters that a header is tried with, in the order in which they win a tie.
pub const DELIMITERS: [u8; 4] = *b"\t;,|";
/// How much of a file is looked at first.
pub const HEAD: usize = 4096;
/// How many lines may be a title.
const TITLE_LINES: usize = 8;
/// How many rows decide the decimal mark.
const SAMPLE_LINES: usize = 64;

/// The name for a column that has none. Its `index` counts from zero, and the name from one.
pub fn unnamed(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// Finds the dialect, and the offset at which the rows start. A file with nothing in it yet has no names.
pub fn read_header(
    window: &mut Window,
    options: &Options,
    has_header: bool,
    notes: &mut Notes,
) -> Result<(Dialect, u64)> {
    let source = window.source;
    let mut size = HEAD;
    loop {
        let is_whole = size as u64 >= source.len();
        let head = window.after(0, size)?;
        check_encoding(head, source.path())?;
        let head = if is_whole { head } else { &head[..memrchr(b'\n', head).map_or(0, |index| index + 1)] };
        let head = Head::new(head, options.delimiter);
        if options.columns.is_none() && head.lines.iter().any(HeadLine::is_far_too_wide) {
            return Err(Error::log(source.path(), limits::too_many_columns()));
        }
        if is_whole || head.lines.len() > 2 || (size >= limits::RECORD_BYTES && !head.lines.is_empty()) {
            let mut note = |at, cause| notes.add(Topic::Header, || (source.place(Position::Line(at)), cause));
            let dialect =
                if has_header { head.dialect(&mut note) } else { head.headless(options.skips_first_row, &mut note) };
            return dialect.map_err(|(at, cause)| Error::at(source.place(Position::Line(at)), cause));
        } else if size >= limits::RECORD_BYTES {
            return Err(Error::log(source.path(), limits::record_too_long()));
        }
        size *= 4;
    }
}

#[derive(Clone, Copy)]
struct HeadLine<'a> {
    start: u64,
    /// Where the next line starts.
    end: u64,
    /// The line without its line end.
    text: &'a [u8],
}

type Cells<'a> = Vec<Cow<'a, [u8]>>;

impl<'a> HeadLine<'a> {
    /// Tells without building any cell. A line that is only a little too wide is left to the table's exact check.
    fn is_far_too_wide(&self) -> bool {
        const MOST: usize = 4 * limits::COLUMNS;
        if self.text.len() <= MOST {
            return false;
        }
        let unquoted = self.text.split(|&byte| byte == b'"').step_by(2).flatten();
        let mut delimiters = unquoted.filter(|byte| DELIMITERS.contains(byte)).peekable();
        let mut words = self.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let is_spaced = delimiters.peek().is_none() && !self.text.contains(&b'"');
        if is_spaced { words.nth(MOST).is_some() } else { delimiters.nth(MOST).is_some() }
    }

    /// Splits the line. It has no cells if its quotes do not close.
    fn cells(&self, delimiter: u8) -> Cells<'a> {
        let (cells, is_whole) = self.leading_cells(delimiter);
        if is_whole { cells } else { Vec::new() }
    }

    /// Its parts between two spaces or more, which is how names such as `Train Loss` are lined up.
    fn phrases(&self) -> Cells<'a> {
        let phrases = str::from_utf8(self.text).unwrap_or_default().split("  ").map(str::trim);
        phrases.filter(|phrase| !phrase.is_empty()).map(|phrase| phrase.as_bytes().into()).collect()
    }

    /// The cells before any that does not close, and whether that is all of them.
    fn leading_cells(&self, delimiter: u8) -> (Cells<'a>, bool) {
        let mut cells = Vec::new();
        let is_whole = matches!(split::cells_within(self.text, delimiter, 0, usize::MAX, &mut cells), Split::Whole(_));
        let text = |cell: split::RawCell| match &self.text[cell.range] {
            text if cell.has_doubled_quotes => {
                let mut unescaped = Vec::new();
                split::unescape(text, &mut unescaped);
                Cow::Owned(unescaped)
            }
            text => Cow::Borrowed(text),
        };
        (cells.into_iter().map(text).collect(), is_whole)
    }
}

struct Head<'a> {
    len: u64,
    /// The lines from the first that is neither blank nor a comment, without the blank ones.
    lines: Vec<HeadLine<'a>>,
    last_comment: Option<HeadLine<'a>>,
    delimiter: Option<u8>,
}

impl<'a> Head<'a> {
    fn new(bytes: &'a [u8], delimiter: Option<u8>) -> Self {
        let mut head = Self { len: bytes.len() as u64, lines: Vec::new(), last_comment: None, delimiter };
        let mut rest = strip_bom(bytes);
        while !rest.is_empty() && head.lines.len() < SAMPLE_LINES {
            let start = (bytes.len() - rest.len()) as u64;
            let (text, after) =
                memchr(b'\n', rest).map_or((rest, &[][..]), |index| (&rest[..index], &rest[index + 1..]));
            rest = after;
            let text = &text[..text.len() - split::trailing_returns(text)];
            let line = HeadLine { start, end: (bytes.len() - rest.len()) as u64, text };
            match text {
                _ if text.iter().all(|byte| DELIMITERS.contains(byte) || b" \"".contains(byte)) => {}
                _ if is_rule(text) && head.lines.len() <= 1 => {
                    head.lines.iter_mut().for_each(|above| above.end = line.end)
                }
                [b'#', ..] | [b'"', b'#', ..] if head.lines.is_empty() => head.last_comment = Some(line),
                [b's', b'e', b'p', b'=', named] if head.lines.is_empty() && DELIMITERS.contains(named) => {
                    head.delimiter = delimiter.or(Some(*named));
                }
                _ => head.lines.push(line),
            }
        }
        head
    }

    fn dialect(mut self, note: &mut impl FnMut(u64, String)) -> Result<(Dialect, u64), (u64, String)> {
        let Some(&first) = self.lines.first() else { return Ok((Dialect::with_names(Vec::new()), self.len)) };
        self.lines.drain(..self.title_lines());
        if has_lone_cr(self.lines[0].text) {
            return Err((self.lines[0].start, LONE_CR.into()));
        }
        let (mut delimiter, mut cells) = self.split(0);
        let mut header = self.lines[0].text;
        if self.is_data(0, &cells, delimiter) {
            // NumPy's `savetxt` writes the header as a comment.
            let comment = self.last_comment.filter(|line| line.text[0] == b'#' && !line.text.contains(&b'{'));
            let missing = || {
                (
                    first.start,
                    format!(
                        "the header is missing: the first line is data, {}; pass has_header=False",
                        excerpt(first.text)
                    ),
                )
            };
            let comment = comment.ok_or_else(missing)?;
            self.lines.insert(0, HeadLine { text: &comment.text[1..], ..comment });
            let width = cells.len();
            ((delimiter, cells), header) = (self.split(0), comment.text);
            if cells.len() != width || self.is_data(0, &cells, delimiter) {
                return Err(missing());
            }
        }
        let line = self.lines[0];
        let refuse = |cause: &str| Err((line.start, format!("{cause}: {}", excerpt(line.text))));
        if line.text.contains(&0) {
            return refuse("not a text file");
        } else if str::from_utf8(line.text).is_err() {
            return refuse("the header is not UTF-8; save the file as UTF-8");
        } else if line.text.starts_with(b"{\"") {
            return refuse("this is JSON, not CSV; pass format=\"jsonl\"");
        } else if cells.is_empty() && line.start + line.text.len() as u64 == self.len {
            return Ok((Dialect::with_names(Vec::new()), self.len));
        } else if cells.is_empty() {
            return refuse("the header has a quote that is not closed");
        }
        let names = distinct_names(&cells, &mut |cause| note(line.start, cause));
        let delimiter = self.delimiter_of_rows(delimiter, names.len());
        let decimal = self.decimal(delimiter, note);
        Ok((Dialect { delimiter, decimal, names, header: header.to_vec(), spans_lines: delimiter != SPACES }, line.end))
    }

    /// A script may write its names with commas, and then as many numbers with tabs or spaces.
    fn delimiter_of_rows(&self, of_header: u8, width: usize) -> u8 {
        let has_commas = self.lines.iter().skip(1).take(2).any(|row| row.text.contains(&b','));
        let may_differ = self.delimiter.is_none() && of_header == b',' && width > 1 && !has_commas;
        let Some(row) = self.lines.get(1).filter(|_| may_differ) else {
            return of_header;
        };
        let fits = |cells: Cells| cells.len() == width && cells.iter().all(|cell| is_value(cell.trim_ascii()));
        [b'\t', SPACES].into_iter().find(|&own| fits(row.cells(own))).unwrap_or(of_header)
    }

    /// The dialect of a table whose first line is a row, or a header of numbers if it `skips_first`.
    fn headless(
        mut self,
        skips_first: bool,
        note: &mut impl FnMut(u64, String),
    ) -> Result<(Dialect, u64), (u64, String)> {
        let Some(&first) = self.lines.first() else { return Ok((Dialect::with_names(Vec::new()), self.len)) };
        let (delimiter, cells) = self.split(0);
        if has_lone_cr(first.text) {
            return Err((first.start, LONE_CR.into()));
        } else if cells.is_empty() || first.text.contains(&0) || first.text.starts_with(b"{") {
            return Err((first.start, format!("not a row of a table: {}", excerpt(first.text))));
        }
        // The decimal mark is judged by the lines below a header.
        self.lines.insert(0, first);
        let (names, decimal) = ((0..cells.len()).map(unnamed).collect(), self.decimal(delimiter, note));
        Ok((
            Dialect { delimiter, decimal, names, header: Vec::new(), spans_lines: delimiter != SPACES },
            if skips_first { first.end } else { first.start },
        ))
    }

    /// Splits line `index` at the delimiter that the next line agrees with, else at the one that gives most cells.
    fn split(&self, index: usize) -> (u8, Cells<'a>) {
        let line = &self.lines[index];
        let mut present = DELIMITERS.into_iter().filter(|delimiter| line.text.contains(delimiter));
        let score = |&delimiter: &u8| {
            let count = line.cells(delimiter).len();
            (count > 1 && self.lines.get(index + 1).is_some_and(|next| next.cells(delimiter).len() == count), count)
        };
        let found = || if present.clone().count() > 1 { present.rev().max_by_key(score) } else { present.next() };
        let is_spaced = |cells: &Cells| {
            let row = self.lines.get(index + 1).unwrap_or(line);
            let width = cells.len();
            // Above a table with a delimiter, lines with spaces are its title.
            let is_delimited = |line: &HeadLine| line.text.iter().any(|byte| DELIMITERS.contains(byte));
            width > 1
                && row.cells(SPACES).len() == width
                && is_spaced_row(row.text)
                && !self.lines.iter().take(TITLE_LINES + 1).any(is_delimited)
        };
        if let Some(delimiter) = self.delimiter.or_else(found) {
            return (delimiter, line.cells(delimiter));
        }
        let spaced = [line.cells(SPACES), line.phrases()].into_iter().find(is_spaced);
        spaced.map_or_else(|| (b',', line.cells(b',')), |cells| (SPACES, cells))
    }

    /// A title is lines that are narrower than a line of words below them, which heads lines of its own width.
    fn title_lines(&self) -> usize {
        let filled = |cells: &Cells| cells.iter().filter(|cell| !cell.is_empty()).count();
        let mut widest_above = 0;
        for index in 0..self.lines.len().min(TITLE_LINES + 1) {
            let (delimiter, cells) = self.split(index);
            // An open quote or a leading number means that the rows have begun.
            if cells.first().is_none_or(|cell| is_value(cell)) {
                break;
            }
            let next = self.lines.get(index + 1).map(|next| next.cells(delimiter));
            let heads_next = next.as_ref().map_or(widest_above == 1, |next| next.len() == cells.len());
            let is_words = !cells.iter().any(|cell| is_value(cell));
            // A table's own first column may be unnamed; a title's is not.
            let is_wide = filled(&cells) > widest_above.max(1) || cells.first().is_some_and(|cell| cell.is_empty());
            // Rows of words that are wider than their header must not turn the header into a title.
            let heads_values = next.is_some_and(|next| next.iter().any(|cell| is_value(cell)));
            if is_wide && heads_next && is_words && (heads_values || widest_above <= 1) {
                return index;
            } else if is_wide && !is_words {
                break;
            }
            widest_above = widest_above.max(filled(&cells));
        }
        0
    }

    /// Numbers can be names, but only beside a word that stands mostly above numbers. An id can look like a
    /// number by chance, so one row below is enough only for names like `0` and `1`.
    fn is_data(&self, index: usize, cells: &Cells, delimiter: u8) -> bool {
        let values = || cells.iter().filter(|cell| is_value(cell));
        if values().next().is_none() {
            return false;
        }
        let needed = if values().all(|cell| cell.iter().all(u8::is_ascii_digit)) { 1 } else { 2 };
        let rows = self.lines[index + 1..].iter().map(|line| line.leading_cells(delimiter));
        let rows: Vec<_> = rows.filter(|(row, is_whole)| !is_whole || row.len() == cells.len()).collect();
        let heads_numbers = |(column, name): (usize, &Cow<[u8]>)| {
            let below = || rows.iter().filter_map(|(row, _)| row.get(column)).filter(|cell| !cell::is_null(cell));
            let numbers = below().filter(|cell| is_value(cell)).count();
            !cell::is_null(name) && !is_value(name) && numbers >= needed && numbers * 2 > below().count()
        };
        !cells.iter().enumerate().any(heads_numbers)
    }

    /// A comma is a decimal mark where no point is, and where it cannot be grouping thousands or making a list.
    fn decimal(&self, delimiter: u8, note: &mut impl FnMut(u64, String)) -> Decimal {
        let mark = if delimiter == b',' { b'"' } else { b',' };
        if delimiter != b';' && !self.lines[1..].iter().any(|line| memchr(mark, line.text).is_some()) {
            let has_point = |cell: &[u8]| cell.contains(&b'.') && cell::as_number(cell.trim_ascii()).is_some();
            let has_points =
                self.lines[1..].iter().any(|line| line.text.split(|&byte| byte == delimiter).any(has_point));
            return if has_points { Decimal::Point } else { Decimal::Unproven };
        }
        let cells =
            self.lines[1..].iter().flat_map(|line| line.cells(delimiter).into_iter().map(|text| (line.start, text)));
        let (commas, others): (Vec<_>, Vec<_>) = cells.partition(|(_, text)| cell::as_comma_number(text).is_some());
        let points = || others.iter().filter(|(_, text)| text.contains(&b'.') && cell::as_number(text).is_some());
        let has_points = points().any(|(_, text)| !may_group_thousands(text, b'.'));
        let is_sure = |text: &[u8]| {
            let places = text.iter().rev().take_while(|&&byte| byte != b',').count();
            // In a file that a program wrote with commas, "1024,1024" is a list.
            let is_fraction = places > 5 || (places > 3 && matches!(text, [b'0', ..] | [b'-', ..]));
            if delimiter == b',' { is_fraction } else { !may_group_thousands(text, b',') }
        };
        let mut doubt = |(at, text): &(u64, Cow<[u8]>), mark: &str| {
            note(*at, format!("{} is kept as text: its {mark} may be a decimal mark, or may not", excerpt(text)));
        };
        match commas.first() {
            Some(_) if !has_points && commas.iter().any(|(_, text)| is_sure(text)) => {
                points().take(1).for_each(|point| doubt(point, "point"));
                Decimal::Comma
            }
            _ if has_points && commas.iter().all(|(_, text)| may_group_thousands(text, b',')) => Decimal::Point,
            Some(comma) => {
                doubt(comma, "comma");
                Decimal::Unproven
            }
            None if delimiter == b';' => Decimal::Either,
            None => Decimal::Unproven,
        }
    }
}

fn is_value(text: &[u8]) -> bool {
    let is_spelled = text.iter().any(u8::is_ascii_digit) || text == b"nan";
    matches!(text, b"True" | b"False")
        || (is_spelled && cell::as_number(text).or_else(|| cell::as_comma_number(text)).is_some())
}

fn distinct_names(cells: &Cells, note: &mut impl FnMut(String)) -> Vec<String> {
    let mut names: Vec<String> = cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |index| index + 1);
    let written: HashSet<String> = names.iter().cloned().collect();
    if written.len() == names.len() && !written.contains("") {
        return names;
    }
    let mut taken = HashSet::default();
    for (index, name) in names[..named].iter_mut().enumerate() {
        if name.is_empty() || taken.contains(name) {
            let mut fresh = if name.is_empty() { unnamed(index) } else { format!("{name}_{}", index + 1) };
            while written.contains(&fresh) || taken.contains(&fresh) {
                fresh.push('_');
            }
            if !name.is_empty() {
                note(format!("the header has {name:?} twice; the later column is called {fresh:?}"));
            }
            *name = fresh;
        }
        taken.insert(name.clone());
    }
    names
}
