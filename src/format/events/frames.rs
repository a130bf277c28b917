//! TFRecord framing: a length, its checksum, the payload, its checksum.

use crate::base::error::Result;
use crate::base::limits;
use crate::source::Window;

const HEADER: usize = 12;
const FOOTER: usize = 4;

pub enum Frame<'a> {
    Payload(&'a [u8]),
    /// The first of some bytes that are passed over, and why.
    Damage(&'static str),
}

fn has_checksum(bytes: &[u8], checksum: &[u8]) -> bool {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes() == checksum
}

/// The length of the payload, if `bytes` start with a sound header.
pub fn payload_len(bytes: &[u8]) -> Option<u64> {
    let (len, checksum) = bytes.get(..HEADER)?.split_first_chunk::<8>()?;
    // The upper bytes are zero in any real file, which rules out most noise without a checksum.
    (len[5..] == [0; 3] && has_checksum(len, checksum)).then(|| u64::from_le_bytes(*len))
}

/// Visits the frames from `at` on, and returns where the first unfinished one starts.
///
/// After damage it looks for a sound header at each byte: the damaged frame's own length cannot be trusted, since its
/// writer may have died in the middle of it.
pub fn scan(window: &mut Window, mut at: u64, mut visit: impl FnMut(u64, Frame) -> Result<()>) -> Result<u64> {
    let (file_len, block) = (window.source.len(), window.io.tuning.block.max(HEADER));
    let (mut size, mut is_lost) = (block, false);
    // A frame that runs past the end is unfinished, unless a whole one turns up inside it.
    let mut unfinished = None;
    while at + HEADER as u64 <= file_len {
        let mut bytes = window.after(at, size)?;
        size = block;
        while bytes.len() >= HEADER {
            let len = payload_len(bytes).map(|len| len + (HEADER + FOOTER) as u64);
            let (damage, step) = match len {
                None => ("a record's length fails its checksum", 1),
                Some(len) if at + len > file_len => {
                    unfinished = unfinished.or((!is_lost).then_some(at));
                    is_lost = true;
                    ("", 1)
                }
                Some(len) if len > limits::RECORD_BYTES as u64 => ("a record is longer than the limit of 64 MiB", len),
                Some(len) if len > bytes.len() as u64 => {
                    size = block.max(len as usize);
                    break;
                }
                Some(len) => match bytes[HEADER..len as usize].split_at(len as usize - HEADER - FOOTER) {
                    (payload, checksum) if has_checksum(payload, checksum) => {
                        if let Some(start) = unfinished.take() {
                            visit(start, Frame::Damage("a record is cut short"))?;
                        }
                        visit(at, Frame::Payload(payload))?;
                        (is_lost, at, bytes) = (false, at + len, &bytes[len as usize..]);
                        continue;
                    }
                    _ => ("a record fails its checksum", 1),
                },
            };
            if !std::mem::replace(&mut is_lost, step == 1) {
                visit(at, Frame::Damage(damage))?;
            }
            at += step;
            bytes = bytes.get(step as usize..).unwrap_or_default();
        }
    }
    Ok(unfinished.unwrap_or(at))
}
