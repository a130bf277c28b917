//! UTF-16 with a byte order mark, which PowerShell's `>` and Excel's "Unicode Text" write, as UTF-8.

use super::{Backing, Io, Source};
use crate::base::error::Result;

/// In a bucket, a look at the start of a larger object would cost every tail one more request.
const LARGEST_OBJECT: u64 = 128 << 10;

/// `source` itself, or its text in UTF-8 if it starts with the mark of UTF-16. Such a file is held in memory.
pub fn decoded(source: Source, io: Io) -> Result<Source> {
    let mut head = [0; 4];
    if source.len < 4 || (matches!(source.backing, Backing::Object(_)) && source.len > LARGEST_OBJECT) {
        return Ok(source);
    }
    source.fill(0, &mut head, io.watch)?;
    let unit = match head {
        // UTF-32, or the length of a binary record.
        [_, _, 0, 0] => return Ok(source),
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return Ok(source),
    };
    let units: Vec<_> = source.read_all(io.watch)?[2..].as_chunks().0.iter().copied().map(unit).collect();
    Ok(source.with_content(String::from_utf16_lossy(&units).into_bytes()))
}
