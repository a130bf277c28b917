//! What every parser of text checks before it starts.

use std::path::Path;

use crate::base::error::{Error, Result};

/// The byte order mark that Windows programs put before UTF-8.
pub const BOM: &[u8] = b"\xEF\xBB\xBF";

pub fn strip_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// The cause to give for a file from an old Mac.
pub const LONE_CR: &str = "lines end in a lone CR; save the file with LF or CRLF line ends";

/// Whether a carriage return stands anywhere but at the end of `line`.
pub fn has_lone_cr(line: &[u8]) -> bool {
    line.trim_ascii_end().contains(&b'\r')
}

/// Refuses, by name, files that start like something other than UTF-8 text.
pub fn check_encoding(head: &[u8], path: &Path) -> Result<()> {
    let cause = match head {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => "the text is UTF-32; save it as UTF-8",
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => {
            "the text is UTF-16, which is read only with a byte order mark, and in a bucket up to 128 KiB; save it as UTF-8"
        }
        [0x1F, 0x8B, ..] => "the file is gzip-compressed; give it a name that ends in .gz",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "the file is zstd-compressed; give it a name that ends in .zst",
        [b'P', b'K', 3, 4, ..] => "the file is a zip archive or a workbook, not a log; save it as CSV",
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            "the file is Parquet, which polars.read_parquet reads and runtail does not"
        }
        _ if head.starts_with(b"ARROW1\0") => "the file is Feather, which polars.read_ipc reads and runtail does not",
        _ if head.starts_with(b"version https://git-lfs.") => {
            "the file is a Git LFS pointer, not the log itself; `git lfs pull` fetches that"
        }
        _ => return Ok(()),
    };
    Err(Error::log(path, cause))
}

/// The first line of `text` with its line end, or all of it if it has none.
pub fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b'\n', text).map_or(text.len(), |index| index + 1)]
}

/// The first line of a file's `head` that is no `#` comment. It is empty if there is none yet, and `None` in binary data.
pub fn first_content(head: &[u8]) -> Option<&[u8]> {
    let mut lines = strip_bom(head).trim_ascii_start().split_inclusive(|&byte| byte == b'\n');
    let is_binary = head.iter().take(8).any(|&byte| byte == 0);
    (!is_binary).then(|| lines.find(|line| !line.starts_with(b"#")).unwrap_or_default())
}
