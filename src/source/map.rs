//! Whether to map a file: the one risky choice in reading bytes.

use std::ops::Range;

use memmap2::MmapOptions;

use super::{Backing, Source};

/// Below this, setting up and tearing down a map costs more than copying.
const WORTH_MAPPING: u64 = 1 << 20;

impl Source {
    /// Maps the file if `memory_map` asks for it, or leaves the choice to us and a span of `len` bytes warrants it.
    /// A failed map leaves positional reads in place.
    pub fn consider_mapping(&self, len: u64, memory_map: Option<bool>) {
        let Backing::File(file) = &self.backing else { return };
        if memory_map.unwrap_or_else(|| len >= WORTH_MAPPING && !self.is_live()) {
            self.map.get_or_init(|| {
                let len = usize::try_from(self.len).ok()?;
                // SAFETY: only while nobody rewrites the file, which no reader can ensure: touching a page past a
                // truncation is SIGBUS. Hence files written in the last five minutes are mapped on request only.
                // The map is read-only, and every value is copied out of it.
                unsafe { MmapOptions::new().len(len).map(file) }.ok()
            });
        }
    }

    /// Unmaps the pages of a span that has been read, so that threads share a cost that would else come at the end.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, span: Range<u64>) {
        #[cfg(unix)]
        if let Some(Some(map)) = self.map.get() {
            let (start, len) = (span.start as usize, (span.end - span.start) as usize);
            // SAFETY: the map is shared and read-only, so a page that is touched again comes back from the file.
            _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, len) };
        }
    }
}
