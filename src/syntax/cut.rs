//! Whether the last line of a file, which has no line end, stops in the middle of a number.
//!
//! A half-written `0.95` reads as a sound `0.9`, so the line alone cannot tell. How the file ends often can.

use super::lines::line_start_before;
use crate::base::error::Result;
use crate::source::Window;

/// Writers flush their buffers at multiples of this.
const BUFFER: u64 = 4096;
/// A number counts as short beside those of this many rows.
const ROWS: usize = 16;
/// How many lines are searched for these rows. In console output, most lines end in no number.
const LINES: usize = 8 * ROWS;
/// And how many bytes, at most.
const BYTES: u64 = 1 << 20;

/// What the end of a file says about its last number.
pub enum LastNumber {
    Whole,
    /// It is shorter than all above it, but those are too few to go by.
    Short,
    /// It may be cut, for this reason.
    Cut(&'static str),
}

/// Judges the last line of the file in `window`, which starts at `start`.
///
/// `end` is the part of that line in which a bracket must close: a table's last cell, or all of a printed line.
pub fn judge(end: &[u8], start: u64, window: &mut Window) -> Result<LastNumber> {
    let source = window.source;
    let count = |brackets: &[u8]| end.iter().filter(|byte| brackets.contains(byte)).count();
    let cause = match last_number(end) {
        _ if count(b"([{") > count(b")]}") => "a bracket is open",
        None => return Ok(LastNumber::Whole),
        Some(number) if is_stump(number) => "it stops in the middle of a number",
        Some(_) if source.damage().is_some() => "the compressed file is cut short",
        Some(_) if source.len().is_multiple_of(BUFFER) => "the file ends where a writer's buffer does",
        Some(_) if !source.is_live() => return Ok(LastNumber::Whole),
        Some(number) => match longer_numbers_above(number.len(), start, window)? {
            0 => return Ok(LastNumber::Whole),
            ROWS => "its last number is shorter than those above it",
            _ => return Ok(LastNumber::Short),
        },
    };
    Ok(LastNumber::Cut(cause))
}

/// The text at the end of `line` that could be a number or the start of one. It is empty after a delimiter.
fn last_number(line: &[u8]) -> Option<&[u8]> {
    let start = line.iter().rposition(|byte| b",;\t| :=".contains(byte)).map_or(0, |index| index + 1);
    let word = &line[start..];
    let is_numeral = word.iter().all(|byte| b"0123456789.+-eE".contains(byte));
    (is_numeral && !matches!(word, [b'e' | b'E', ..])).then_some(word)
}

/// Whether no whole number is written so, as with `0.`, `1e-` or `-`.
fn is_stump(number: &[u8]) -> bool {
    match number {
        // A second point ends a sentence.
        [before @ .., b'.'] => !before.is_empty() && !before.contains(&b'.'),
        [.., b'e' | b'E' | b'-' | b'+'] => !number.ends_with(b"--"),
        _ => false,
    }
}

/// How many of the [`ROWS`] rows before `end` there are, if each ends in a number of more than `len` bytes. Else zero.
fn longer_numbers_above(len: usize, end: u64, window: &mut Window) -> Result<usize> {
    let start = line_start_before(window, end.saturating_sub(BYTES)..end, LINES)?;
    let lines = window.get(start..end)?.rsplit(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let lens: Vec<_> = lines.filter_map(last_number).take(ROWS).map(<[u8]>::len).collect();
    Ok(if lens.iter().all(|&above| above > len) { lens.len() } else { 0 })
}
