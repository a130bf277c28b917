//! Console output in pieces, each of which ends at a line end or at a carriage return, and as a terminal would show them.

use std::ops::Range;

use memchr::{memchr2, memrchr2};

use crate::base::error::{Error, Position, Result};
use crate::base::limits;
use crate::source::Window;

const ESCAPE: char = '\x1b';

/// What a piece ends in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    Line,
    /// A lone carriage return, after which the next piece is drawn over this one.
    Return,
    /// The end of the file.
    #[default]
    Unwritten,
}

/// One version of one line.
#[derive(Default)]
pub struct Piece {
    /// Where it stands in the file, with what it ends in.
    pub bytes: Range<u64>,
    /// Without colour codes and other control characters.
    pub text: String,
    pub end: End,
}

impl Piece {
    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    /// Becomes the piece `raw`, which starts at `start`.
    pub fn set(&mut self, start: u64, raw: &[u8]) {
        self.bytes = start..start + raw.len() as u64;
        self.end = match raw.last() {
            Some(b'\n') => End::Line,
            Some(b'\r') => End::Return,
            _ => End::Unwritten,
        };
        self.text.clear();
        let raw = raw.trim_ascii_end();
        // Without an early exit, this compiles to vector instructions.
        if raw.iter().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(byte)) {
            return self.text.push_str(str::from_utf8(raw).unwrap_or_default());
        }
        let text = String::from_utf8_lossy(raw);
        let mut rest = text.trim_start_matches('\u{feff}');
        while let Some(index) = rest.bytes().position(|byte| byte.is_ascii_control() && byte != b'\t') {
            self.text.push_str(&rest[..index]);
            rest = rest[index..].strip_prefix(ESCAPE).map_or(&rest[index + 1..], after_escape);
        }
        self.text.push_str(rest);
    }
}

/// The length of the piece that `bytes` start with, if they show its end. A last carriage return may be half of a CRLF.
fn piece_len(bytes: &[u8]) -> Option<usize> {
    let index = memchr2(b'\n', b'\r', bytes)?;
    match bytes[index..] {
        [b'\r', b'\n', ..] => Some(index + 2),
        [b'\r'] => None,
        _ => Some(index + 1),
    }
}

/// Whether `bytes` start with a whole piece that differs from `piece` only in the values of its digits.
#[inline]
fn starts_alike(bytes: &[u8], piece: &[u8]) -> bool {
    const WIDTH: usize = 16;
    let agree = |a: &[u8; WIDTH], b: &[u8; WIDTH]| {
        a.iter().zip(b).fold(true, |all, (a, b)| all & ((a == b) | (a.is_ascii_digit() & b.is_ascii_digit())))
    };
    let Some((own, [next, ..])) = bytes.split_at_checked(piece.len()) else { return false };
    *next != b'\n'
        && own.last_chunk().zip(piece.last_chunk()).is_some_and(|(a, b)| agree(a, b))
        && own.as_chunks().0.iter().zip(piece.as_chunks().0).all(|(a, b)| agree(a, b))
}

/// What follows the escape sequence whose first character came just before `text`.
fn after_escape(text: &str) -> &str {
    let after = |rest: &'_ str, is_last: fn(char) -> bool| rest.split_once(is_last).map_or(0, |(_, after)| after.len());
    let left = match text.as_bytes().first() {
        Some(b'[') => after(&text[1..], |char| ('@'..='~').contains(&char)),
        // A title or a link, which a bell or another escape ends.
        Some(b']') => text.find(['\x07', ESCAPE]).map_or(0, |index| text.len() - index),
        _ => after(text, |char| !(' '..='/').contains(&char)),
    };
    &text[text.len() - left..]
}

/// The pieces of a file, in either direction.
pub struct Screen<'a, 'w> {
    pub window: &'a mut Window<'w>,
    /// The bytes that the window was last asked for, which it still holds.
    held: Range<u64>,
    /// The last piece that was [skipped](Self::skip).
    idle: Vec<u8>,
}

impl<'a, 'w> Screen<'a, 'w> {
    /// The size of the first read. Most tails need no second one.
    const FIRST: usize = 8 << 10;

    pub fn new(window: &'a mut Window<'w>) -> Self {
        Self { window, held: 0..0, idle: Vec::new() }
    }

    /// Reads the piece that starts at `start`. Returns `false` at the end of the file.
    pub fn read(&mut self, start: u64, piece: &mut Piece) -> Result<bool> {
        if start >= self.window.source.len() {
            return Ok(false);
        }
        let (bytes, len) = self.from(start)?;
        piece.set(start, &bytes[..len]);
        Ok(true)
    }

    /// Where the first piece in `span` starts that is not `idle`. The file's last piece never is, as it may grow.
    ///
    /// `is_idle` must treat all digits alike. Then it is spared the pieces that differ from an idle one only in digits.
    pub fn skip(&mut self, span: Range<u64>, is_idle: impl Fn(&[u8]) -> bool) -> Result<u64> {
        let (mut start, file_end) = (span.start, self.window.source.len());
        let compares = self.window.io.tuning.fast_paths;
        while start < span.end.min(file_end) {
            self.from(start)?;
            let mut bytes = self.window.get_again(start..self.held.end)?;
            loop {
                let repeat = starts_alike(bytes, &self.idle).then_some(self.idle.len());
                let Some(len) = repeat.or_else(|| piece_len(bytes)) else { break };
                if start >= span.end || start + len as u64 == file_end || (repeat.is_none() && !is_idle(&bytes[..len]))
                {
                    return Ok(start);
                } else if repeat.is_none() && compares {
                    bytes[..len].clone_into(&mut self.idle);
                }
                (start, bytes) = (start + len as u64, &bytes[len..]);
            }
            if self.held.end == file_end {
                break;
            }
        }
        Ok(start)
    }

    /// The bytes that are held from `start` on, and the length of the whole piece that they start with.
    fn from(&mut self, start: u64) -> Result<(&[u8], usize)> {
        let file_end = self.window.source.len();
        loop {
            if self.held.contains(&start) {
                let rest = self.window.get_again(start..self.held.end)?;
                if let Some(len) = piece_len(rest).or((self.held.end == file_end).then_some(rest.len())) {
                    return Ok((self.window.get_again(start..self.held.end)?, len));
                }
            }
            let seen = if self.held.contains(&start) { self.held.end - start } else { 0 };
            self.hold(start..file_end.min(start + self.next_size(seen, start)?))?;
        }
    }

    /// Where the piece starts that holds the byte before `end`, which must not be zero.
    pub fn start_before(&mut self, end: u64) -> Result<u64> {
        loop {
            let is_held = self.held.start < end && end <= self.held.end;
            if is_held {
                let before = self.window.get_again(self.held.start..end)?;
                let before = before.strip_suffix(b"\r\n").unwrap_or(&before[..before.len() - 1]);
                match memrchr2(b'\n', b'\r', before) {
                    Some(index) => return Ok(self.held.start + index as u64 + 1),
                    None if self.held.start == 0 => return Ok(0),
                    None => {}
                }
            }
            let seen = if is_held { end - self.held.start } else { 0 };
            self.hold(end.saturating_sub(self.next_size(seen, end)?)..end)?;
        }
    }

    /// The first answer that `judge` has for a piece that starts in `span`, from the last one back.
    pub fn look_back<T>(&mut self, span: Range<u64>, mut judge: impl FnMut(&Piece) -> Option<T>) -> Result<Option<T>> {
        let (mut piece, mut end) = (Piece::default(), span.end);
        while end > span.start {
            let start = self.start_before(end)?;
            piece.set(start, self.window.get_again(start..end)?);
            if let Some(answer) = judge(&piece).filter(|_| start >= span.start) {
                return Ok(Some(answer));
            }
            end = start;
        }
        Ok(None)
    }

    /// Reads grow up to a block, and past that only for a piece of which `seen` bytes have shown no end.
    fn next_size(&self, seen: u64, near: u64) -> Result<u64> {
        if seen > limits::RECORD_BYTES as u64 {
            return Err(Error::at(self.window.source.place(Position::Byte(near)), limits::record_too_long()));
        }
        let usual =
            (4 * (self.held.end - self.held.start)).max(Self::FIRST as u64).min(self.window.io.tuning.block as u64);
        Ok(usual.max(2 * seen + 2))
    }

    fn hold(&mut self, range: Range<u64>) -> Result<()> {
        self.held = self.window.get(range.clone()).map(|_| range)?;
        Ok(())
    }
}
