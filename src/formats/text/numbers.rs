//! Numbers in prose. A date, a time, a version or an address starts like one, so what follows decides.

use crate::record::spelled::{self, Decimal, leading_number};
use crate::record::{Kind, Value};

/// Units that may stand right after a number, and are dropped. `5k` and `5M` are not read, since those are no units.
const UNITS: [&str; 12] = ["%", "s", "ms", "us", "sec", "min", "dB", "KB", "MB", "GB", "MiB", "GiB"];
const ORDINALS: [&str; 4] = ["st", "nd", "rd", "th"];

/// A number, and what follows it.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub value: Value,
    /// The 10 of `3/10`.
    pub total: Option<i64>,
    pub rest: &'a str,
}

impl<'a> Number<'a> {
    /// The number that `text` starts with, unless that is only the start of something else.
    pub fn at(text: &'a str) -> Option<Self> {
        /// The most bytes in a wrapper, with its device and its gradient function.
        const LONGEST: usize = 160;
        if text.starts_with(char::is_alphabetic) && spelled::is_wrapped(text.as_bytes()) {
            let inside = text.find('(')? + 1;
            let end = inside + closing(&text.as_bytes()[inside..text.len().min(LONGEST)], b'(', b')')? + 1;
            let value = spelled::number(&text.as_bytes()[..end], Decimal::Point)?;
            return Some(Self { value, total: None, rest: &text[end..] });
        }
        let (value, after) = leading_number(text)?;
        let (total, after) = match after.strip_prefix('/').and_then(|total| leading_number(total.trim_start())) {
            Some((total, after)) if (value.kind, total.kind) == (Kind::Int, Kind::Int) => {
                (Some(total.bits as i64), after)
            }
            _ => (None, after),
        };
        let mut rests =
            std::iter::once(after).chain(UNITS.iter().chain(&ORDINALS).filter_map(|unit| after.strip_prefix(unit)));
        rests.find(|rest| is_end(rest)).map(|rest| Self { value, total, rest })
    }

    pub fn is_integer(&self) -> bool {
        self.value.kind == Kind::Int
    }
}

/// The value of `text`, if all of it is one number.
pub fn whole(text: &str) -> Option<Value> {
    leading_number(text).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
}

/// Whether a word is a unit, or a rate such as `img/s`.
pub fn is_unit(word: &str) -> bool {
    UNITS.contains(&word)
        || matches!(word, "secs" | "seconds" | "minutes")
        || word.ends_with("/s")
        || word.starts_with("s/")
}

/// Where the bracket closes that was opened just before `text`.
pub fn closing(text: &[u8], open: u8, close: u8) -> Option<usize> {
    let mut depth = 1;
    text.iter().position(|&byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })
}

/// Whether a number can end where `rest` starts.
fn is_end(rest: &str) -> bool {
    match rest.as_bytes() {
        [b',' | b':', next, ..] => !next.is_ascii_digit(),
        // The rule that frames a heading, as in `--- Epoch 3---`.
        [mark @ (b'-' | b'=' | b'*' | b'#'), next, ..] if mark == next => true,
        // A share that is worked out, as in `1/4=0.25`.
        [b'=', b'0'..=b'9', ..] => true,
        // A spread, as in `0.5+/-0.1`.
        [b'+', b'/' | b'-', ..] => true,
        // NumPy prints a whole float as `[3.]`.
        [b'.', next, ..] => matches!(next, b' ' | b'.' | b'\t' | b']'),
        [next, ..] => b" \t,:.;|()[]{}'\"!".contains(next) || !next.is_ascii(),
        [] => true,
    }
}
