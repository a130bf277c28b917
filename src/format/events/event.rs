//! What one event says: its scalars, a restart, or hyperparameters. The numbers are those of TensorBoard's messages.

use foldhash::HashMap;

use super::wire::{self, Field, Malformed};
use crate::format::json;

const HPARAMS_TAG: &[u8] = b"_hparams_/session_start_info";

#[derive(Default)]
pub struct Event<'a> {
    pub wall_time: f64,
    pub step: i64,
    /// Whether it voids what was logged from its step on.
    pub is_restart: bool,
    summary: &'a [u8],
}

impl<'a> Event<'a> {
    pub fn parse(payload: &'a [u8]) -> Result<Self, Malformed> {
        let mut event = Self::default();
        wire::fields(payload, |number, field| {
            match (number, field) {
                (1, Field::Fixed64(bytes)) => event.wall_time = f64::from_le_bytes(bytes),
                (2, Field::Varint(step)) => event.step = step as i64,
                (5, Field::Bytes(summary)) => event.summary = summary,
                (7, Field::Bytes(session_log)) => wire::fields(session_log, |number, field| {
                    event.is_restart |= matches!((number, field), (1, Field::Varint(1)));
                    Ok(())
                })?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(event)
    }

    pub fn values(&self, mut visit: impl FnMut(SummaryValue<'a>) -> Result<(), Malformed>) -> Result<(), Malformed> {
        wire::fields(self.summary, |number, field| match (number, field) {
            (1, Field::Bytes(value)) => visit(SummaryValue::parse(value)?),
            _ => Ok(()),
        })
    }
}

#[derive(Default)]
pub struct SummaryValue<'a> {
    pub tag: &'a [u8],
    simple: Option<f32>,
    tensor: Option<&'a [u8]>,
    plugin: &'a [u8],
}

impl<'a> SummaryValue<'a> {
    fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        let mut value = Self::default();
        wire::fields(message, |number, field| {
            match (number, field) {
                (1, Field::Bytes(tag)) => value.tag = tag,
                (2, Field::Fixed32(bytes)) => value.simple = Some(f32::from_le_bytes(bytes)),
                (8, Field::Bytes(tensor)) => value.tensor = Some(tensor),
                (9, Field::Bytes(metadata)) => value.plugin = wire::bytes(metadata, 1)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(value)
    }

    /// Only a tag's first value need name its plugin, so `is_scalar` remembers that for each tag.
    pub fn scalar(&self, is_scalar: &mut HashMap<Vec<u8>, bool>) -> Result<Option<f64>, Malformed> {
        let Some(tensor) = self.tensor else { return Ok(self.simple.map(f64::from)) };
        if !self.plugin.is_empty() && !is_scalar.contains_key(self.tag) {
            is_scalar.insert(self.tag.to_vec(), wire::bytes(self.plugin, 1)? == b"scalars");
        }
        if is_scalar.get(self.tag) == Some(&false) { Ok(None) } else { sole_number(tensor) }
    }

    /// The hyperparameters as a JSON object, if that is what this is.
    pub fn hparams(&self) -> Result<Option<String>, Malformed> {
        if self.tag != HPARAMS_TAG {
            return Ok(None);
        }
        let mut entries = Vec::new();
        wire::fields(wire::bytes(wire::bytes(self.plugin, 2)?, 3)?, |number, field| {
            if let (1, Field::Bytes(entry)) = (number, field) {
                entries.push(format!("{}: {}", quote(wire::bytes(entry, 1)?)?, hparam(wire::bytes(entry, 2)?)?));
            }
            Ok(())
        })?;
        // A protobuf map has no order of its own.
        entries.sort();
        Ok(Some(format!("{{{}}}", entries.join(", "))))
    }
}

fn quote(text: &[u8]) -> Result<String, Malformed> {
    str::from_utf8(text).map(json::quote).map_err(|_| Malformed)
}

fn hparam(value: &[u8]) -> Result<String, Malformed> {
    let mut text = "null".to_owned();
    wire::fields(value, |number, field| {
        match (number, field) {
            (2, Field::Fixed64(bytes)) => text = json::float(f64::from_le_bytes(bytes)),
            (3, Field::Bytes(string)) => text = quote(string)?,
            (4, Field::Varint(flag)) => text = (flag != 0).to_string(),
            _ => {}
        }
        Ok(())
    })?;
    Ok(text)
}

/// The value of a tensor that holds exactly one float or integer.
fn sole_number(tensor: &[u8]) -> Result<Option<f64>, Malformed> {
    const FLOAT: u64 = 1;
    const DOUBLE: u64 = 2;
    const INT32: u64 = 3;
    const INT64: u64 = 9;
    let (mut dtype, mut is_single, mut content, mut value) = (0, true, &[][..], None);
    wire::fields(tensor, |number, field| {
        match (number, field) {
            (1, Field::Varint(own)) => dtype = own,
            (2, Field::Bytes(shape)) => wire::fields(shape, |number, dimension| {
                is_single &= !matches!((number, dimension), (2, Field::Bytes(size)) if !size.starts_with(&[8, 1]));
                Ok(())
            })?,
            // `tensor_content`, and packed `float_val` and `double_val`, are all little-endian values in a row.
            (4..=6, Field::Bytes(bytes)) => content = bytes,
            (5, Field::Fixed32(bytes)) => value = Some(f32::from_le_bytes(bytes).into()),
            (6, Field::Fixed64(bytes)) => value = Some(f64::from_le_bytes(bytes)),
            (7 | 10, Field::Bytes(mut packed)) => value = Some(wire::varint(&mut packed)? as i64 as f64),
            (7 | 10, Field::Varint(int)) => value = Some(int as i64 as f64),
            _ => {}
        }
        Ok(())
    })?;
    let from_content = match dtype {
        FLOAT => content.try_into().ok().map(|bytes| f32::from_le_bytes(bytes).into()),
        DOUBLE => content.try_into().ok().map(f64::from_le_bytes),
        INT32 => content.try_into().ok().map(|bytes| i32::from_le_bytes(bytes).into()),
        INT64 => content.try_into().ok().map(|bytes| i64::from_le_bytes(bytes) as f64),
        _ => return Ok(None),
    };
    Ok(from_content.or(value).filter(|_| is_single))
}
