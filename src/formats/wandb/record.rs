//! W&B's `Record` message: which kind one is, and the items that history and config are made of.

use crate::syntax::protobuf::{self, Field, Malformed};

/// What a record holds. Each is the number of the field that holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    History = 2,
    Summary = 3,
    Output = 4,
    Config = 5,
    SystemMetrics = 7,
    Metric = 12,
    RawOutput = 13,
    Run = 17,
    Exit = 18,
    Footer = 22,
}

impl Kind {
    /// `None` for the fields around a record's content, and for rare kinds that are of no interest.
    #[inline(always)]
    fn of_field(number: u64) -> Option<Self> {
        use Kind::*;
        [History, Summary, Output, Config, SystemMetrics, Metric, RawOutput, Run, Exit, Footer]
            .into_iter()
            .find(|&kind| kind as u64 == number)
    }
}

/// The kind of `record` and its content. Writers differ in which fields come before that.
#[inline(always)]
pub fn content(mut record: &[u8]) -> Result<Option<(Kind, &[u8])>, Malformed> {
    while !record.is_empty() {
        if let (number, Field::Bytes(content)) = protobuf::field(&mut record)?
            && let Some(kind) = Kind::of_field(number)
        {
            return Ok(Some((kind, content)));
        }
    }
    Ok(None)
}

/// Whether a record that starts with `head` may be a row of history. A head too short to tell says that it may.
pub fn may_be_history(mut head: &[u8]) -> bool {
    loop {
        if let Some(kind) = protobuf::opening(&mut &*head).and_then(|(number, _)| Kind::of_field(number)) {
            return kind == Kind::History;
        } else if protobuf::field(&mut head).is_err() {
            return true;
        }
    }
}

/// The value of an item: JSON text, or one of the typed values that W&B 0.32 can be asked to write.
#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Json(&'a [u8]),
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a [u8]),
}

/// Calls `enter` with each key on the way to an item's value, outermost first, and returns the value if it has one.
#[inline(always)]
pub fn item<'a>(item: &'a [u8], mut enter: impl FnMut(&'a [u8])) -> Result<Option<Datum<'a>>, Malformed> {
    let (mut plain_key, mut has_path, mut datum) = (&[][..], false, None);
    protobuf::fields(item, |number, field| {
        match (number, field) {
            (1, Field::Bytes(key)) => plain_key = key,
            (2, Field::Bytes(key)) => {
                has_path = true;
                enter(key);
            }
            (3, _) => datum = Some(Datum::Null),
            (4, Field::Varint(flag)) => datum = Some(Datum::Bool(flag != 0)),
            (5, Field::Varint(zigzag)) => datum = Some(Datum::Int((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))),
            (6, Field::Fixed64(bytes)) => datum = Some(Datum::Float(f64::from_le_bytes(*bytes))),
            (7, Field::Bytes(text)) => datum = Some(Datum::Text(text)),
            (8, Field::Bytes(json)) => datum = Some(Datum::Json(json)),
            // Where an item has both, the typed value counts: as text, the float 1.0 has become `1`.
            (16, Field::Bytes(json)) => _ = datum.get_or_insert(Datum::Json(json)),
            _ => {}
        }
        Ok(())
    })?;
    if !has_path {
        enter(plain_key);
    }
    Ok(datum)
}

/// The twin of [`item`] for the usual one: a single key and JSON text, both shorter than 128 bytes. Returns the two.
#[inline(always)]
pub fn usual_item(item: &[u8]) -> Option<(&[u8], &[u8])> {
    let [0x0A | 0x12, key_len @ ..0x80, rest @ ..] = item else { return None };
    match rest.split_at_checked(usize::from(*key_len))? {
        (key, [0x82, 0x01, len @ ..0x80, json @ ..]) if json.len() == usize::from(*len) => Some((key, json)),
        _ => None,
    }
}
