//! What the text of a cell means: Python's spellings, and those of a spreadsheet that saved the file again.

use crate::record::spelled::{self, Decimal, may_group_thousands};
use crate::record::{Kind, Span, Value};
use crate::syntax::number;

/// Whether a cell holds no value: it is empty, or has a word for that.
pub fn is_null(text: &[u8]) -> bool {
    text.is_empty() || spelled::is_missing(text)
}

/// The value of a cell that holds `text` and lies at `span`: null, a boolean, a number, or else that text.
pub fn infer(text: &[u8], span: Span, decimal: Decimal) -> Value {
    let value = match text {
        b"" | b"None" => return Value::NULL,
        _ if spelled::is_missing(text) => return Value::missing(span),
        b"True" | b"TRUE" | b"true" => Some(Value::boolean(true, span)),
        b"False" | b"FALSE" | b"false" => Some(Value::boolean(false, span)),
        _ if matches!(decimal, Decimal::Point | Decimal::Unproven) => as_number(text),
        _ if decimal == Decimal::Comma && may_group_thousands(text, b'.') => None,
        _ if decimal == Decimal::Either && may_group_thousands(text, b',') => None,
        _ => as_number(text).or_else(|| as_comma_number(text)),
    };
    Value { text: span, ..value.unwrap_or(Value::cell(span, decimal)) }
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

/// Reads all of `text` as an integer that may have zeros in front.
pub fn as_padded(text: &[u8], span: Span) -> Option<Value> {
    Some(Value::int(str::from_utf8(text).ok()?.parse().ok()?, span))
}

/// Reads all of `text` as a number with a decimal comma, which must stand between two digits.
pub fn as_comma_number(text: &[u8]) -> Option<Value> {
    let comma = text.iter().position(|&byte| byte == b',')?;
    if !text[..comma].last()?.is_ascii_digit() || !text.get(comma + 1)?.is_ascii_digit() {
        return None;
    }
    as_number(&[&text[..comma], b".", &text[comma + 1..]].concat())
}

fn without_sign(text: &[u8]) -> &[u8] {
    if let [b'-' | b'+', rest @ ..] = text { rest } else { text }
}
