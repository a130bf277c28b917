//! What the text of a cell means: Python's spellings, and those of a spreadsheet that saved the file again.

use crate::record::{Kind, Span, Value};
use crate::syntax::number;

/// Which marks separate a number's fraction, as the first rows of the file show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    /// The mark is a comma. A point may then group thousands, so `1.234` is not read as a number.
    Comma,
    /// The first rows do not show which. Both count, but `1,234` could be two things and stays text.
    Either,
}

/// Whether a cell is empty, or holds Python's `None` or the `NA` of Keras and R.
pub fn is_null(text: &[u8]) -> bool {
    matches!(text, b"" | b"None" | b"NA")
}

/// The value of a cell that holds `text` and lies at `span`: null, a boolean, a number, or else that text.
pub fn infer(text: &[u8], span: Span, decimal: Decimal) -> Value {
    let value = match text {
        _ if is_null(text) => return Value::NULL,
        b"True" | b"TRUE" | b"true" => Some(Value::boolean(true, span)),
        b"False" | b"FALSE" | b"false" => Some(Value::boolean(false, span)),
        _ if decimal == Decimal::Point => as_number(text),
        _ if decimal == Decimal::Comma && may_group_thousands(text, b'.') => Some(Value::ambiguous(span)),
        _ if decimal == Decimal::Either && may_group_thousands(text, b',') => None,
        _ => as_number(text).or_else(|| as_comma_number(text)),
    };
    Value { text: span, ..value.unwrap_or(Value::text(span)) }
}

/// Reads all of `text` as a number with a decimal point. Digits with a leading zero are none.
pub fn as_number(text: &[u8]) -> Option<Value> {
    if let Some((value, end)) = number::scan::<true>(text, 0)
        && end == text.len()
    {
        return Some(value);
    }
    let unsigned = without_sign(text);
    match unsigned {
        // An id or a zip code.
        [b'0', b'0'..=b'9', ..] => None,
        [b'0'..=b'9' | b'.' | b'n' | b'N' | b'i' | b'I', ..] => {
            let text = str::from_utf8(text).ok()?;
            let float = Value::float(text.parse().ok()?, Span::default());
            Some(match unsigned.iter().all(u8::is_ascii_digit) {
                true => text.parse().map_or(Value { kind: Kind::BigInt, ..float }, |int| Value::int(int, float.text)),
                false => float,
            })
        }
        _ => None,
    }
}

/// Reads all of `text` as a number with a decimal comma, which must stand between two digits.
pub fn as_comma_number(text: &[u8]) -> Option<Value> {
    let comma = text.iter().position(|&byte| byte == b',')?;
    if !text[..comma].last()?.is_ascii_digit() || !text.get(comma + 1)?.is_ascii_digit() {
        return None;
    }
    as_number(&[&text[..comma], b".", &text[comma + 1..]].concat())
}

/// Whether `text` is like `12,345`, with `mark` for the comma.
pub fn may_group_thousands(text: &[u8], mark: u8) -> bool {
    let is_digits = |digits: &[u8]| digits.iter().all(u8::is_ascii_digit);
    match without_sign(text) {
        [whole @ .., found, a, b, c] if *found == mark && matches!(whole, [b'1'..=b'9', ..]) => {
            whole.len() <= 3 && is_digits(whole) && is_digits(&[*a, *b, *c])
        }
        _ => false,
    }
}

fn without_sign(text: &[u8]) -> &[u8] {
    if let [b'-' | b'+', rest @ ..] = text { rest } else { text }
}
