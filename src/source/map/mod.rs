//! Reading a file through a memory map: the one risky choice in reading bytes.
//!
//! A map shows the file as it is at each instant, and writers do truncate their logs. That is two hazards:
//!
//! - Touching a page past the new end, or one that a file server fails to deliver, raises `SIGBUS`, which kills the
//!   process. [`guard`] turns such a page into zeros instead.
//! - A parser may then see zeros that were never written, as it also may, with no signal, in the page where the file
//!   now ends. So whatever was read through a map is void unless the file proves unchanged afterward.
//!
//! Only [`Source::mappable`] allows a map, and it makes that check itself, so no caller can forget it.

#[cfg(unix)]
mod guard;

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

use memmap2::{Mmap, MmapOptions};

use super::{Backing, Source, local};
use crate::base::error::Result;

/// Below this, setting up and tearing down a map costs more than copying.
const WORTH_MAPPING: u64 = 1 << 20;

/// A source's map, if it may have one.
#[derive(Default)]
pub(super) struct Mapping {
    is_allowed: bool,
    /// Holds `None` once mapping has failed.
    map: OnceLock<Option<Map>>,
}

struct Map {
    // Fields drop in order, and the range must stop being guarded before it can be given to someone else.
    #[cfg(unix)]
    guard: guard::Guard,
    bytes: Mmap,
}

impl Map {
    /// `None` if the system refuses the map, or if it cannot be guarded.
    fn new(file: &File, len: u64) -> Option<Self> {
        // SAFETY: these bytes can change under a reader, which Rust does not allow for and no reader can prevent. The
        // map is read-only and keeps its length, so every access stays in bounds; the guard makes every access
        // survivable; and `Source::mappable` discards all that was made of bytes that may have changed.
        let bytes = unsafe { MmapOptions::new().len(usize::try_from(len).ok()?).map(file) }.ok()?;
        Some(Self {
            #[cfg(unix)]
            guard: guard::Guard::new(&bytes)?,
            bytes,
        })
    }

    fn has_faulted(&self) -> bool {
        #[cfg(unix)]
        return self.guard.has_faulted();
        #[cfg(not(unix))]
        false
    }
}

impl Source {
    /// Runs `read`, during which the file may be mapped. Fails as a race if it was mapped and has changed at all.
    pub(super) fn mappable<T>(mut self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.mapping.is_allowed = true;
        // A parser may rightly panic if a byte that it has checked is different at its next look.
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&self)));
        if let (Some(map), Backing::File(file)) = (self.map(), &self.backing)
            && (map.has_faulted() || local::stamp_of_open(file) != Some(self.stamp))
        {
            return Err(self.raced());
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Maps the file if `memory_map` asks for it, or leaves the choice to us and a span of `len` bytes warrants it.
    ///
    /// This is a hint. Positional reads stay in place if the map fails, and on all but the first try of
    /// [`super::with_retries`].
    pub fn consider_mapping(&self, len: u64, memory_map: Option<bool>) {
        let (Backing::File(file), true) = (&self.backing, self.mapping.is_allowed) else { return };
        // A file that changes is read twice. And on Windows, a map makes the writer's truncation fail.
        if memory_map.unwrap_or_else(|| cfg!(unix) && len >= WORTH_MAPPING && !self.is_live()) {
            self.mapping.map.get_or_init(|| Map::new(file, self.len));
        }
    }

    /// Unmaps the pages of a span that has been read, so that threads share a cost that would else come at the end.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, span: Range<u64>) {
        #[cfg(unix)]
        if let Some(map) = self.map() {
            let (start, len) = (span.start as usize, (span.end - span.start) as usize);
            // SAFETY: the map is read-only, so a page that is touched again comes back as it was.
            _ = unsafe { map.bytes.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, len) };
        }
    }

    /// All of the file, if it is mapped. Fails as a race after a bus error, since reading on would be in vain.
    pub(super) fn mapped(&self) -> Result<Option<&[u8]>> {
        match self.map() {
            Some(map) if map.has_faulted() => Err(self.raced()),
            map => Ok(map.map(|map| &map.bytes[..])),
        }
    }

    fn map(&self) -> Option<&Map> {
        self.mapping.map.get()?.as_ref()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::path::Path;

    use crate::base::clock::Clock;
    use crate::base::error::Result;
    use crate::base::notes::Notes;
    use crate::base::parallel::Cancellation;
    use crate::source::{Io, Source, Store, Tuning, Window, with_retries};

    const LEN: usize = 1 << 20;

    fn with_file(test: impl FnOnce(&Path, Io)) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), vec![b'a'; LEN]).unwrap();
        let (clock, tuning, cancellation) = (&Clock::default(), &Tuning::default(), &Cancellation::default());
        test(file.path(), Io { store: &Store::Local, clock, tuning, cancellation, is_tail: false, is_shared: false });
    }

    /// Copies the file, and calls `meddle` while the bytes are in hand if they come from a map.
    fn copy(path: &Path, io: Io, meddle: impl Fn(&[u8]) -> Vec<u8>) -> Result<Vec<u8>> {
        with_retries(path, io, &mut Notes::default(), |source, _| {
            source.consider_mapping(source.len(), Some(true));
            let mut window = Window::new(source, io);
            let bytes = window.get(0..source.len())?;
            Ok(if source.map().is_some() { meddle(bytes) } else { bytes.to_vec() })
        })
    }

    #[test]
    fn an_unchanged_file_is_read_through_its_map() {
        with_file(|path, io| assert_eq!(copy(path, io, |_| b"mapped".to_vec()).unwrap(), b"mapped"));
    }

    #[test]
    fn zeros_from_a_truncation_are_never_handed_over_even_if_the_file_is_filled_again() {
        // The first cut raises bus errors. The second lies within the last page, and raises none.
        for cut in [10, LEN - 10] {
            with_file(|path, io| {
                let meddle = |bytes: &[u8]| {
                    std::thread::sleep(std::time::Duration::from_millis(20)); // A tick of the file system's clock.
                    fs::write(path, vec![b'a'; cut]).unwrap();
                    let seen = bytes.to_vec();
                    assert_eq!(seen.last(), Some(&0));
                    fs::write(path, vec![b'a'; LEN]).unwrap();
                    seen
                };
                assert!(copy(path, io, meddle).unwrap() == vec![b'a'; LEN]);
            });
        }
    }

    #[test]
    fn a_retry_is_not_fooled_by_rewrites_that_restore_both_ends() {
        with_file(|path, io| {
            let tries = std::cell::Cell::new(0);
            let read =
                with_retries(path, io, &mut Notes::default(), |source, _| match tries.replace(tries.get() + 1) {
                    0 => Err(source.raced()),
                    1 => {
                        fs::write(path, vec![b'b'; LEN]).unwrap();
                        let seen = source.read_all(io.cancellation);
                        fs::write(path, vec![b'a'; LEN + 1]).unwrap();
                        seen
                    }
                    _ => source.read_all(io.cancellation),
                });
            assert!(read.unwrap() == vec![b'a'; LEN + 1]);
        });
    }

    #[test]
    fn a_panic_over_bytes_that_changed_is_a_race() {
        with_file(|path, io| {
            let meddle = |_: &[u8]| {
                fs::write(path, "new").unwrap();
                panic!("a parser is surprised")
            };
            assert_eq!(copy(path, io, meddle).unwrap(), b"new");
        });
    }

    #[test]
    fn a_source_that_nobody_checks_is_not_mapped() {
        with_file(|path, io| {
            let source = Source::open(path, io).unwrap();
            source.consider_mapping(source.len(), Some(true));
            assert!(source.map().is_none());
        });
    }
}
