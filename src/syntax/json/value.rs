//! Single values out of small documents, for formats that keep their facts in JSON.

use jiter::Jiter;

use super::members;
use crate::record::{Record, Value};
use crate::syntax::csv::as_number;

/// The entry `key` of the object `json`, as it is written.
pub fn member<'a>(json: &'a [u8], key: &str) -> Option<&'a [u8]> {
    members(json)?.into_iter().find(|(own, _)| own == key).map(|(_, json)| json)
}

/// The content of a string, or any other value as it is written. `None` for null.
pub fn text(json: &[u8]) -> Option<String> {
    match json {
        b"null" => None,
        [b'"', ..] => Jiter::new(json).next_str().ok().map(Into::into),
        _ => Some(String::from_utf8_lossy(json).into()),
    }
}

/// A valid JSON value as a cell of `record`. A list or an object is text.
pub fn scalar(json: &[u8], record: &mut Record) -> Value {
    let mut keep = |text: &[u8]| record.keep(|out| out.extend(text));
    match as_number(json) {
        Some(number) => Value { text: keep(json), ..number },
        None if matches!(json, b"true" | b"false") => Value::boolean(json == b"true", keep(json)),
        None => text(json).map_or(Value::NULL, |text| Value::text(keep(text.as_bytes()))),
    }
}

/// The items of the JSON list `json`, each as it is written.
pub fn items(json: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut parser, mut items) = (Jiter::new(json).with_allow_inf_nan(), Vec::new());
    let mut next = parser.next_array().ok()?;
    while let Some(peek) = next {
        let start = parser.current_index();
        parser.known_skip(peek).ok()?;
        items.push(&json[start..parser.current_index()]);
        next = parser.array_step().ok()?;
    }
    Some(items)
}
