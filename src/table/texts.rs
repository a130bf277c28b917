//! Strings in Arrow's view layout, which is Polars' own.

use arrow_array::StringViewArray;
use arrow_array::builder::make_view;
use arrow_buffer::{Buffer, NullBuffer};

/// A string up to this long lives in its view.
const INLINE: usize = 12;
/// A view holds a 32-bit offset.
const HEAP_BYTES: usize = 1 << 30;

/// The strings of one column, all of them valid UTF-8.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    /// A view for each row. Rows with the same string may share one, and zero is the empty string.
    pub views: Vec<u128>,
    heaps: Vec<Vec<u8>>,
}

impl Texts {
    /// Adds a string. Formats report bytes that are not UTF-8; any that one lets through become U+FFFD here.
    pub fn push(&mut self, text: &[u8]) {
        // Logs repeat themselves: ids, hosts, whole configurations.
        if let Some(&last) = self.views.last()
            && text.len() > INLINE
            && last as u32 as usize == text.len()
            && self.in_heap(last) == text
        {
            return self.views.push(last);
        }
        if text.is_ascii() { self.push_valid(text) } else { self.push_valid(String::from_utf8_lossy(text).as_bytes()) }
    }

    fn push_valid(&mut self, text: &[u8]) {
        if text.len() <= INLINE {
            return self.views.push(make_view(text, 0, 0));
        }
        if self.heaps.last().is_none_or(|heap| heap.len() > HEAP_BYTES) {
            self.heaps.push(Vec::new());
        }
        let index = self.heaps.len() - 1;
        self.views.push(make_view(text, index as u32, self.heaps[index].len() as u32));
        self.heaps[index].extend_from_slice(text);
    }

    /// Adds the string in `row` of `other`.
    pub fn push_from(&mut self, other: &Self, row: usize) {
        match other.views[row] {
            view if view as u32 as usize <= INLINE => self.views.push(view),
            view => self.push(other.in_heap(view)),
        }
    }

    /// Whether every string lives in its view.
    pub fn are_inline(&self) -> bool {
        self.heaps.is_empty()
    }

    /// Shows `read` the string in `row`.
    pub fn with<T>(&self, row: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        let (view, bytes) = (self.views[row], self.views[row].to_le_bytes());
        read(bytes[4..].get(..view as u32 as usize).unwrap_or_else(|| self.in_heap(view)))
    }

    /// Replaces the string in `row` by what `change` makes of it, if anything.
    pub fn rewrite(&mut self, row: usize, change: impl Fn(&str) -> Option<String>) {
        if let Some(changed) = self.with(row, |text| str::from_utf8(text).ok().and_then(change)) {
            self.push(changed.as_bytes());
            self.views.swap_remove(row);
        }
    }

    fn in_heap(&self, view: u128) -> &[u8] {
        &self.heaps[(view >> 64) as u32 as usize][(view >> 96) as usize..][..view as u32 as usize]
    }

    /// Hands the strings to Arrow without copying them.
    pub fn into_arrow(self, nulls: Option<NullBuffer>) -> StringViewArray {
        let heaps = self.heaps.into_iter().map(Buffer::from_vec).collect();
        // SAFETY: `push` made every view, for text that it had checked to be UTF-8.
        unsafe { StringViewArray::new_unchecked(self.views.into(), heaps, nulls) }
    }
}

#[cfg(test)]
mod tests {
    use super::Texts;

    #[test]
    fn bytes_that_are_not_utf8_never_reach_arrow() {
        let mut texts = Texts::default();
        [&b"caf\xE9"[..], b"too long to be inlined \xFF", "é".as_bytes()].iter().for_each(|text| texts.push(text));
        let array = texts.into_arrow(None);
        assert!(array.iter().flatten().eq(["caf\u{FFFD}", "too long to be inlined \u{FFFD}", "é"]));
    }
}
