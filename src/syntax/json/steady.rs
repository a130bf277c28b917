//! Telling, without parsing them, that the last lines of a log have the same keys.

use memchr::memchr_iter;

use crate::base::words;

/// Whether the whole lines in `text` all have the same keys, and the same of them null, none of which is a metric.
pub fn ends_steadily(text: &[u8]) -> bool {
    let mut start = 0;
    let mut lines = memchr_iter(b'\n', text).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let Some(first) = lines.next() else { return false };
    let mut keys = Vec::with_capacity(first.len() / 16);
    for (end, is_null) in key_ends(first) {
        let key = &first[first[..end - 1].iter().rposition(|&byte| byte == b'"').unwrap_or(0)..end];
        // Deeper down, a null is most often a setting.
        if is_null
            && depth(&first[..end]) == 1
            && str::from_utf8(key).is_ok_and(|key| words::is_metric(key.trim_matches('"')))
        {
            return false;
        }
        keys.push((key, is_null));
    }
    lines.all(|line| {
        let mut ends = key_ends(line);
        let is_next = |&(key, was_null): &(&[u8], bool)| {
            ends.next().is_some_and(|(end, is_null)| is_null == was_null && line[..end].ends_with(key))
        };
        keys.iter().all(is_next) && ends.next().is_none()
    })
}

/// The place after the closing quote of each key in `line`, and whether its value is null.
#[inline]
fn key_ends(line: &[u8]) -> impl Iterator<Item = (usize, bool)> {
    let colons = memchr_iter(b':', line).filter(|&at| line[..at].ends_with(b"\""));
    colons.map(|at| (at, matches!(line[at + 1..], [b'n', ..] | [b' ', b'n', ..])))
}

/// How many objects are open at the end of `text`.
fn depth(text: &[u8]) -> usize {
    memchr_iter(b'{', text).count().saturating_sub(memchr_iter(b'}', text).count())
}
