//! Just enough of the protobuf wire format to walk a message's fields in place. A generated decoder would copy images.

/// The bytes are no protobuf message, or not the one expected.
#[derive(Debug)]
pub struct Malformed;

/// The value of one field, by its wire type.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    Varint(u64),
    Fixed64(&'a [u8; 8]),
    Bytes(&'a [u8]),
    Fixed32(&'a [u8; 4]),
}

/// Calls `visit` with the number and the value of each field of `message`.
#[inline]
pub fn fields<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(u64, Field<'a>) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    while !message.is_empty() {
        let (number, field) = field(&mut message)?;
        visit(number, field)?;
    }
    Ok(())
}

/// Takes one field off the front of `message`, and returns its number and its value.
#[inline(always)]
pub fn field<'a>(message: &mut &'a [u8]) -> Result<(u64, Field<'a>), Malformed> {
    let key = varint(message)?;
    let field = match key & 7 {
        0 => Field::Varint(varint(message)?),
        1 => Field::Fixed64(fixed(message)?),
        2 => {
            let len = usize::try_from(varint(message)?).map_err(|_| Malformed)?;
            Field::Bytes(message.split_off(..len).ok_or(Malformed)?)
        }
        5 => Field::Fixed32(fixed(message)?),
        _ => return Err(Malformed),
    };
    Ok((key >> 3, field))
}

/// Takes only the start of a length-delimited field off `message`, and returns its number and its length.
#[inline]
pub fn opening(message: &mut &[u8]) -> Option<(u64, u64)> {
    let key = varint(message).ok().filter(|key| key & 7 == 2)?;
    Some((key >> 3, varint(message).ok()?))
}

/// The last length-delimited field `number` of `message`; empty if there is none.
pub fn bytes(message: &[u8], number: u64) -> Result<&[u8], Malformed> {
    let mut found = &[][..];
    fields(message, |own, field| {
        if let (true, Field::Bytes(bytes)) = (own == number, field) {
            found = bytes;
        }
        Ok(())
    })?;
    Ok(found)
}

/// The last integer field `number` of `message`; zero if there is none, as a writer leaves a zero out.
pub fn integer(message: &[u8], number: u64) -> Result<i64, Malformed> {
    let mut found = 0;
    fields(message, |at, field| {
        if let (true, Field::Varint(value)) = (at == number, field) {
            found = value as i64;
        }
        Ok(())
    })?;
    Ok(found)
}

/// A `google.protobuf.Timestamp` in seconds since 1970.
pub fn seconds(timestamp: &[u8]) -> Result<f64, Malformed> {
    Ok(integer(timestamp, 1)? as f64 + integer(timestamp, 2)? as f64 / 1e9)
}

/// Takes one variable-length integer off the front of `bytes`.
#[inline]
pub fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    if let [byte @ ..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Ok((*byte).into());
    }
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(Malformed)?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Malformed)
}

#[inline]
fn fixed<'a, const N: usize>(bytes: &mut &'a [u8]) -> Result<&'a [u8; N], Malformed> {
    let (value, rest) = bytes.split_first_chunk().ok_or(Malformed)?;
    *bytes = rest;
    Ok(value)
}
