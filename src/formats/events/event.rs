//! What one event says: the plain decoder. The field numbers are those of TensorBoard's `Event` and `Summary` messages.

use super::tensor::{self, Number};
use crate::syntax::protobuf::{self, Field, Malformed};

/// The key of the field that nearly every event starts with.
pub const TIME_KEY: u8 = 0x09;
const STEP_KEY: u8 = 0x10;
const SUMMARY: u64 = 5;
const SESSION_LOG: u64 = 7;

/// An event, less its values.
#[derive(Default)]
pub struct Event {
    pub wall_time: f64,
    pub step: i64,
    /// Whether it voids what was logged before it from its step on.
    pub is_marker: bool,
}

/// A value that is one number.
pub struct Scalar<'a> {
    pub tag: &'a str,
    pub number: Number<'a>,
    /// False for a tensor that names no plugin, which is a scalar only if the first value of its tag is.
    pub is_sure: bool,
}

impl Event {
    /// Decodes `payload`, and adds its scalars to `scalars` in their order.
    pub fn parse<'a>(payload: &'a [u8], scalars: &mut Vec<Scalar<'a>>) -> Result<Self, Malformed> {
        let mut event = Self::default();
        protobuf::fields(payload, |number, field| {
            match (number, field) {
                (1, Field::Fixed64(bytes)) => event.wall_time = f64::from_le_bytes(*bytes),
                (2, Field::Varint(step)) => event.step = step as i64,
                (SESSION_LOG, Field::Bytes(session_log)) => protobuf::fields(session_log, |number, field| {
                    const START: u64 = 1;
                    event.is_marker |= matches!((number, field), (1, Field::Varint(START)));
                    Ok(())
                })?,
                _ => {}
            }
            Ok(())
        })?;
        values(payload, |value| value.scalar().map(|scalar| scalars.extend(scalar)))?;
        Ok(event)
    }
}

/// Calls `visit` with each value of the event's summary.
pub fn values<'a>(
    payload: &'a [u8],
    mut visit: impl FnMut(SummaryValue<'a>) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    protobuf::fields(protobuf::bytes(payload, SUMMARY)?, |number, field| match (number, field) {
        (1, Field::Bytes(value)) => visit(SummaryValue::parse(value)?),
        _ => Ok(()),
    })
}

/// One tagged value of a summary, with its parts still encoded.
#[derive(Default)]
pub struct SummaryValue<'a> {
    pub tag: &'a [u8],
    simple: Option<&'a [u8; 4]>,
    pub tensor: Option<&'a [u8]>,
    /// The `PluginData` message of its metadata; empty if it has none.
    pub plugin: &'a [u8],
}

impl<'a> SummaryValue<'a> {
    fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut value = Self::default();
        protobuf::fields(message, |number, field| {
            match (number, field) {
                (1, Field::Bytes(tag)) => value.tag = tag,
                (2, Field::Fixed32(bytes)) => value.simple = Some(bytes),
                (8, Field::Bytes(tensor)) => value.tensor = Some(tensor),
                (9, Field::Bytes(metadata)) => value.plugin = protobuf::bytes(metadata, 1)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(value)
    }

    /// The name of the plugin that it is meant for; empty if it does not say.
    pub fn plugin_name(&self) -> Result<&'a [u8], Malformed> {
        protobuf::bytes(self.plugin, 1)
    }

    fn scalar(&self) -> Result<Option<Scalar<'a>>, Malformed> {
        let (number, is_sure) = match self.tensor {
            None => (self.simple.and_then(|bytes| Number::float(bytes)), true),
            Some(tensor) => match self.plugin_name()? {
                plugin @ (b"" | b"scalars") => (tensor::sole_number(tensor)?, !plugin.is_empty()),
                _ => (None, true),
            },
        };
        let Some(number) = number else { return Ok(None) };
        Ok(Some(Scalar { tag: str::from_utf8(self.tag).map_err(|_| Malformed)?, number, is_sure }))
    }
}

/// The step that every writer starts an event with, after its time, and what follows. Either is left out when it is zero.
///
/// `payload` may be cut after them.
#[inline(always)]
pub fn step_and_rest(payload: &[u8]) -> Option<(i64, &[u8])> {
    let mut rest = match payload {
        [TIME_KEY, rest @ ..] => rest.get(size_of::<f64>()..)?,
        _ => payload,
    };
    let [STEP_KEY, after @ ..] = rest else { return Some((0, rest)) };
    rest = after;
    protobuf::varint(&mut rest).ok().map(|step| (step as i64, rest))
}

/// The tag and the other fields of the one value of an event that has no more, as nearly all do. This decodes nothing.
#[inline(always)]
pub fn sole_value(payload: &[u8]) -> Option<(&[u8], &[u8])> {
    start_of_sole_value(payload, payload.len() as u64)
}

/// Whether `rest`, an event after its step, is just one short tag and four bytes of value. One comparison tells.
#[inline(always)]
pub fn is_plain_scalar(rest: &[u8]) -> bool {
    /// Three nested fields, each with its key and its length: the summary, the value and the tag.
    const KEYS: u64 = u64::from_le_bytes([0x2A, 9, 0x0A, 7, 0x0A, 0, 0, 0]);
    let (Some(head), Some(tag_len @ ..119)) = (rest.first_chunk(), rest.len().checked_sub(11)) else { return false };
    u64::from_le_bytes(*head) << 16 == (KEYS + tag_len as u64 * 0x0100_0100_0100) << 16
}

/// As [`sole_value`], given only the `head` of a payload of `len` bytes.
#[inline(always)]
fn start_of_sole_value(head: &[u8], len: u64) -> Option<(&[u8], &[u8])> {
    let unseen = len.checked_sub(head.len() as u64)?;
    let (_, mut rest) = step_and_rest(head)?;
    for expected in [SUMMARY, 1] {
        protobuf::opening(&mut rest).filter(|&field| field == (expected, rest.len() as u64 + unseen))?;
    }
    let (_, tag_len) = protobuf::opening(&mut rest).filter(|&(number, _)| number == 1)?;
    rest.split_at_checked(usize::try_from(tag_len).ok()?)
}

/// The tag of a payload of `len` bytes, if `head` shows that it is one large thing that is no scalar.
///
/// That is an image, a histogram, a sound or a large tensor; or else a graph, whose tag is given as empty.
pub fn bulk_tag(head: &[u8], len: u64) -> Option<&[u8]> {
    let head = &head[..head.len().min(len as usize)];
    if let Some((tag, mut rest)) = start_of_sole_value(head, len) {
        let (number, size) = protobuf::opening(&mut rest)?;
        return (matches!(number, 3..=6 | 8) && size > len / 2).then_some(tag);
    }
    let (_, mut rest) = step_and_rest(head)?;
    let (number, size) = protobuf::opening(&mut rest)?;
    let is_all = size == rest.len() as u64 + len - head.len() as u64;
    (is_all && !matches!(number, SUMMARY | SESSION_LOG)).then_some(&[])
}
