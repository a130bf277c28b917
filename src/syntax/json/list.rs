//! Finding the items of a long list without parsing them, so that threads can share the parsing.

use std::ops::Range;

use jiter::{Jiter, JiterError};
use memchr::{memchr_iter, memchr3};

/// Adds to `items` where those of the list at `start` stand in `text`, and returns where the list ends.
///
/// What is inside a flat object is not checked. After an error, `items` has those before it.
pub fn items_from(text: &[u8], start: usize, items: &mut Vec<Range<usize>>) -> Result<usize, JiterError> {
    let (mut at, mut is_first) = (start, true);
    loop {
        let placed = move |error: JiterError| JiterError { index: at + error.index, ..error };
        let mut json = Jiter::new(&text[at..]).with_allow_inf_nan();
        let next = if std::mem::take(&mut is_first) { json.next_array() } else { json.array_step() };
        let Some(peek) = next.map_err(placed)? else { return Ok(at + json.current_index()) };
        let first = at + json.current_index();
        at = match flat_object_len(&text[first..]) {
            Some(len) => first + len,
            None => at + json.known_skip(peek).map(|()| json.current_index()).map_err(placed)?,
        };
        items.push(first..at);
    }
}

/// The length of the object that `text` starts with, if it holds no other object and no escape.
#[inline]
fn flat_object_len(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"{")?;
    let end = memchr3(b'}', b'{', b'\\', inside).filter(|&end| inside[end] == b'}')?;
    // After an odd number of quotes, the brace is part of a string.
    let is_quoted = memchr_iter(b'"', &inside[..end]).count() % 2 == 1;
    (!is_quoted).then_some(end + 2)
}
