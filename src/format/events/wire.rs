//! Just enough of the protobuf wire format to walk an event's fields in place. A generated decoder would copy images.

#[derive(Debug)]
pub struct Malformed;

#[derive(Clone, Copy)]
pub enum Field<'a> {
    Varint(u64),
    Fixed64([u8; 8]),
    Bytes(&'a [u8]),
    Fixed32([u8; 4]),
}

/// Calls `visit` with the number and the value of each field of `message`.
#[inline]
pub fn fields<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(u64, Field<'a>) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    while !message.is_empty() {
        let key = varint(&mut message)?;
        let field = match key & 7 {
            0 => Field::Varint(varint(&mut message)?),
            1 => Field::Fixed64(fixed(&mut message)?),
            2 => {
                let len = usize::try_from(varint(&mut message)?).map_err(|_| Malformed)?;
                Field::Bytes(message.split_off(..len).ok_or(Malformed)?)
            }
            5 => Field::Fixed32(fixed(&mut message)?),
            _ => return Err(Malformed),
        };
        visit(key >> 3, field)?;
    }
    Ok(())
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

#[inline]
pub fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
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
fn fixed<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Malformed> {
    let (value, rest) = bytes.split_first_chunk().ok_or(Malformed)?;
    *bytes = rest;
    Ok(*value)
}
