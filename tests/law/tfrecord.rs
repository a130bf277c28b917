//! Writing event files, from the wire format up. The contract suite and the fuzz targets share this file.

pub fn varint(number: u64) -> Vec<u8> {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}

/// A length-delimited field.
pub fn field(number: u8, body: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2], &varint(body.len() as u64)[..], body].concat()
}

pub fn framed(payload: &[u8]) -> Vec<u8> {
    let checksum = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes();
    let len = (payload.len() as u64).to_le_bytes();
    [&len[..], &checksum(&len), payload, &checksum(payload)].concat()
}

/// The record of an event. As in protobuf, a time or a step of zero is left out.
pub fn event(time: f64, step: i64, body: &[u8]) -> Vec<u8> {
    let time = if time == 0.0 { Vec::new() } else { [&[0x09], &time.to_le_bytes()[..]].concat() };
    let step = if step == 0 { Vec::new() } else { [vec![0x10], varint(step as u64)].concat() };
    framed(&[&time, &step, body].concat())
}

/// The body of an event with these values, each a tag and the fields that follow it.
pub fn summary(values: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let value = |(tag, rest): &(&str, Vec<u8>)| field(1, &[&field(1, tag.as_bytes())[..], rest].concat());
    field(5, &values.iter().flat_map(value).collect::<Vec<_>>())
}

pub fn simple_value(value: f32) -> Vec<u8> {
    [&[0x15], &value.to_le_bytes()[..]].concat()
}
