//! The one number, or the one text, in a `TensorProto`.

use half::{bf16, f16};

use crate::syntax::protobuf::{self, Field, Malformed};

/// A scalar's value.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub value: f64,
    /// Where it stands in its message, if it is a plain float of four or eight bytes; else empty.
    pub bytes: &'a [u8],
}

impl<'a> Number<'a> {
    /// Reads a little-endian float of either width.
    #[inline(always)]
    pub fn float(bytes: &'a [u8]) -> Option<Self> {
        let single = || bytes.try_into().ok().map(|bytes| f32::from_le_bytes(bytes).into());
        single().or_else(|| bytes.try_into().ok().map(f64::from_le_bytes)).map(|value| Self { value, bytes })
    }
}

/// How the bits of an element are meant.
#[derive(Clone, Copy)]
enum Element {
    Float,
    Half,
    BrainFloat,
    Signed,
    Unsigned,
}

/// The meaning and the bytes of an element of one of TensorFlow's data types, if that is a real number.
fn element(dtype: u64) -> Option<(Element, usize)> {
    use Element::*;
    Some(match dtype {
        1 => (Float, 4),
        2 => (Float, 8),
        19 => (Half, 2),
        14 => (BrainFloat, 2),
        6 => (Signed, 1),
        5 => (Signed, 2),
        3 => (Signed, 4),
        9 => (Signed, 8),
        // A boolean is type 10.
        4 | 10 => (Unsigned, 1),
        17 => (Unsigned, 2),
        22 => (Unsigned, 4),
        23 => (Unsigned, 8),
        _ => return None,
    })
}

/// The value of a tensor that holds exactly one number, of any type.
pub fn sole_number(tensor: &[u8]) -> Result<Option<Number<'_>>, Malformed> {
    let (mut dtype, mut is_single, mut content, mut listed) = (0, true, &[][..], None);
    protobuf::fields(tensor, |number, field| {
        match (number, field) {
            (1, Field::Varint(own)) => dtype = own,
            (2, Field::Bytes(shape)) => protobuf::fields(shape, |number, dimension| {
                is_single &= !matches!((number, dimension), (2, Field::Bytes(size)) if !size.starts_with(&[8, 1]));
                Ok(())
            })?,
            // `tensor_content`, `float_val` and `double_val` all hold little-endian values in a row.
            (4..=6, Field::Bytes(bytes)) => content = bytes,
            (5, Field::Fixed32(bytes)) => content = bytes,
            (6, Field::Fixed64(bytes)) => content = bytes,
            // Every other type is listed as integers, and a 16-bit float as its bits.
            (7 | 10 | 11 | 13 | 16 | 17, Field::Bytes(mut packed)) => listed = Some(protobuf::varint(&mut packed)?),
            (7 | 10 | 11 | 13 | 16 | 17, Field::Varint(bits)) => listed = Some(bits),
            _ => {}
        }
        Ok(())
    })?;
    let Some((element, width)) = element(dtype).filter(|_| is_single) else { return Ok(None) };
    let is_in_content = content.len() == width;
    let bits = is_in_content.then(|| content.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))).or(listed);
    let Some(bits) = bits else { return Ok(None) };
    let value = match element {
        Element::Float => return Ok(Number::float(content).filter(|_| is_in_content)),
        Element::Half => f16::from_bits(bits as u16).to_f64(),
        Element::BrainFloat => bf16::from_bits(bits as u16).to_f64(),
        Element::Signed => ((bits << (64 - 8 * width)) as i64 >> (64 - 8 * width)) as f64,
        Element::Unsigned => bits as f64,
    };
    Ok(Some(Number { value, bytes: &[] }))
}

/// The last string of a tensor of strings, if it is UTF-8.
pub fn text(tensor: &[u8]) -> Option<&str> {
    str::from_utf8(protobuf::bytes(tensor, 8).ok()?).ok()
}
