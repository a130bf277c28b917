//! Numbers in prose. A date, a time, a version or an address starts like one, so what follows decides.

use crate::record::{Kind, Span, Value};

/// Units that may stand right after a number, and are dropped. `5k` and `5M` are not read, since those are no units.
const UNITS: [&str; 12] = ["%", "s", "ms", "us", "sec", "min", "dB", "KB", "MB", "GB", "MiB", "GiB"];
/// How tensors and NumPy's numbers print themselves.
const WRAPPERS: [&str; 6] = ["tensor(", "Array(", "array(", "np.float", "np.int", "tf.Tensor("];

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
        if text.starts_with(char::is_alphabetic) && WRAPPERS.iter().any(|wrapper| text.starts_with(wrapper)) {
            let inside = &text[text.bytes().take(12).position(|byte| byte == b'(')? + 1..];
            let (value, after) = bare(inside)?;
            let after = after.strip_prefix('.').unwrap_or(after);
            let rest = &after[closing(&after.as_bytes()[..after.len().min(128)], b'(', b')')? + 1..];
            return after.starts_with([',', ')']).then_some(Self { value, total: None, rest });
        }
        let (value, after) = bare(text)?;
        let (total, after) = match after.strip_prefix('/').and_then(|total| bare(total.trim_start())) {
            Some((total, after)) if (value.kind, total.kind) == (Kind::Int, Kind::Int) => {
                (Some(total.bits as i64), after)
            }
            _ => (None, after),
        };
        let mut rests = std::iter::once(after).chain(UNITS.iter().filter_map(|unit| after.strip_prefix(unit)));
        rests.find(|rest| is_end(rest)).map(|rest| Self { value, total, rest })
    }

    pub fn is_integer(&self) -> bool {
        self.value.kind == Kind::Int
    }
}

/// The value of `text`, if all of it is one number.
pub fn whole(text: &str) -> Option<Value> {
    bare(text).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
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
        [b'.', next, ..] => matches!(next, b' ' | b'.' | b'\t'),
        [next, ..] => b" \t,:.;|()[]{}'\"!".contains(next) || !next.is_ascii(),
        [] => true,
    }
}

/// Reads a number as Python formats it, with zeros in front or commas between its thousands too.
fn bare(text: &str) -> Option<(Value, &str)> {
    let bytes = text.as_bytes();
    let digits_end = |start: usize| start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let first = usize::from(matches!(bytes.first()?, b'-' | b'+'));
    let mut end = digits_end(first);
    if (1..=3).contains(&(end - first)) && bytes[first] != b'0' {
        while bytes.get(end) == Some(&b',') && digits_end(end + 1) == end + 4 {
            end += 4;
        }
    }
    let whole_end = end;
    if bytes.get(end) == Some(&b'.') && digits_end(end + 1) > end + 1 {
        end = digits_end(end + 1);
    }
    if end == first {
        end += bytes[first..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    } else if let Some(b'e' | b'E') = bytes.get(end) {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'-' | b'+')));
        // More digits than that are the rest of a hash.
        if (1..=3).contains(&(digits_end(exponent) - exponent)) {
            end = digits_end(exponent);
        }
    }
    let (number, rest) = text.split_at(end);
    let number = if number.contains(',') { &number.replace(',', "") } else { number };
    let value = match end == whole_end {
        true => Value::int(number.parse().ok()?, Span::default()),
        false => Value::float(number.parse().ok()?, Span::default()),
    };
    Some((value, rest))
}
