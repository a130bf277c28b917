//! Telling a table from console output and prose, which have commas and bars in them too.

use super::DELIMITERS;
use super::cell::{as_comma_number, as_number};
use crate::syntax::text::{first_content, has_lone_cr};

/// So many lines may be a title, and a header.
const PREAMBLE: usize = 9;

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = head.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty() && line[0] != b'#')
}

fn cells(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| DELIMITERS.contains(byte)).map(<[u8]>::trim_ascii)
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn is_name(cell: &[u8]) -> bool {
    cell.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_/.-\"".contains(byte))
}

fn is_number(cell: &[u8]) -> bool {
    let cell = cell.strip_prefix(b"\"").and_then(|cell| cell.strip_suffix(b"\"")).unwrap_or(cell);
    as_number(cell).or_else(|| as_comma_number(cell)).is_some()
}

/// The `loss` of `loss 0.5`, `loss: 0.5` and `loss=0.5`.
fn label(cell: &[u8]) -> Option<&[u8]> {
    let end = cell.iter().rposition(|byte| b" :=".contains(byte))?;
    let is_value = str::from_utf8(&cell[end + 1..]).is_ok_and(|text| text.parse::<f64>().is_ok());
    (is_value && cell[..end].iter().any(u8::is_ascii_alphabetic)).then(|| cell[..end].trim_ascii())
}

/// Whether the first two lines of `head` both put the same name before a number, so that the first is no header.
pub fn is_labelled(head: &[u8]) -> bool {
    let mut lines = lines(head);
    let (Some(first), Some(second)) = (lines.next(), lines.next()) else { return false };
    cells(first).zip(cells(second)).any(|(above, below)| label(above).is_some_and(|name| label(below) == Some(name)))
}

/// Whether a line only sets a header off from the rows, as `-----  ----` and `|---|---|` do.
pub fn is_rule(line: &[u8]) -> bool {
    line.iter().all(|byte| b"-=+|: \r\n".contains(byte))
        && line.windows(3).any(|three| three == b"---" || three == b"===")
}

/// Whether a line whose cells are lined up with spaces is mostly numbers.
pub fn is_spaced_row(line: &[u8]) -> bool {
    let numbers = words(line).filter(|cell| as_number(cell).is_some()).count();
    numbers > 0 && numbers * 2 >= words(line).count()
}

/// Whether `line` could be a row of a table that has numbers.
fn has_a_number(line: &[u8]) -> bool {
    cells(line).any(is_number) || is_spaced_row(line)
}

/// Whether the cells of `line` are names rather than times, settings and sentences.
fn could_be_header(line: &[u8]) -> bool {
    let is_short = |cell: &[u8]| cell.iter().filter(|&&byte| byte == b' ').count() < 3;
    !line.iter().any(|byte| b":=\r".contains(byte)) && cells(line).all(is_short)
}

/// Whether `head` is a table rather than console output, of which `is_printed` knows the lines with named numbers.
///
/// One line never decides that. A table has a header with rows as wide below it, or rows that are mostly numbers.
pub fn is_table(head: &[u8], is_printed: impl Fn(&[u8]) -> bool) -> bool {
    let all: Vec<_> = lines(head).filter(|line| !is_rule(line)).collect();
    let has_delimiters = |line: &[u8]| cells(line).count() > 1;
    let heads = |index: usize| {
        let (header, below) = (all[index], &all[index + 1..]);
        let width = |line| if has_delimiters(header) { cells(line).count() } else { words(line).count() };
        let is_row = |row| if has_delimiters(header) { has_a_number(row) } else { is_spaced_row(row) };
        let rows = below.iter().filter(|&&row| width(row) == width(header) && is_row(row)).count();
        let has_names =
            if has_delimiters(header) { could_be_header(header) } else { words(header).all(could_be_header) };
        width(header) > 1 && has_names && !is_printed(header) && !has_a_number(header) && rows > below.len() / 2
    };
    if (0..all.len().min(PREAMBLE)).any(heads) {
        return true;
    }
    let is_numbers = |line: &[u8]| {
        let own: Vec<_> = if has_delimiters(line) { cells(line).collect() } else { words(line).collect() };
        !line.contains(&b'=')
            && 3 * own.iter().filter(|cell| cell.is_empty() || is_number(cell)).count() >= 2 * own.len()
    };
    let (printed, others): (Vec<&[u8]>, Vec<_>) = all.iter().partition(|line| is_printed(line));
    match others.iter().filter(|line| is_numbers(line)).count() {
        // A progress bar is drawn again and again without a line end.
        _ if has_lone_cr(head.rsplit(|&byte| byte == b'\n').next().unwrap_or(head)) && !all.is_empty() => false,
        0 if all.len() < 2 => first_content(head).is_some_and(|first| cells(first).all(is_name)),
        0 => printed.is_empty() && others.iter().all(|line| has_a_number(line) && !line.contains(&b'=')),
        rows => rows > printed.len() && rows + PREAMBLE > all.len() / 2 && (rows > 1 || all.len() <= 2),
    }
}

/// Whether the whole lines of `head` are no table: it has rows of numbers, or at least a header of bare names.
pub fn is_prose(head: &[u8]) -> bool {
    let Some(first) = lines(head).next() else { return false };
    let rows = lines(head).count() - 1;
    let numeric = lines(head).filter(|line| has_a_number(line)).count();
    match () {
        _ if is_labelled(head) => true,
        _ if cells(first).count() > 1 && cells(first).all(is_name) => false,
        _ if rows == 0 => cells(first).filter_map(label).count() > 1,
        _ => numeric == 0 || numeric + PREAMBLE < rows / 2,
    }
}
