//! Memory to read into, which goes from one file to the next on its thread. New memory costs more than a small read.

use std::cell::RefCell;

/// Returns its memory to the thread's spares when it is dropped.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

impl Buffer {
    /// How many buffers a thread keeps, and how many bytes they may have together.
    const KEPT: (usize, usize) = (64, 512 << 10);

    /// Gives `len` bytes, whose content is left over from any earlier use.
    pub fn room(&mut self, len: usize) -> &mut [u8] {
        if self.0.is_empty() {
            self.0 = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        }
        if self.0.len() < len {
            self.0 = vec![0; len];
        }
        &mut self.0[..len]
    }

    /// At least the last [room](Self::room) that was given.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        _ = SPARE.try_with(|spare| {
            let (mut spare, (most, most_bytes)) = (spare.borrow_mut(), Self::KEPT);
            let bytes = spare.iter().chain([&self.0]).map(Vec::len).sum::<usize>();
            if !self.0.is_empty() && spare.len() < most && bytes <= most_bytes {
                spare.push(std::mem::take(&mut self.0));
            }
        });
    }
}
