//! TFRecord framing, read forward: a length, its checksum, the payload, its checksum.

use std::ops::{ControlFlow, Range};

use super::{checksum, event};
use crate::base::error::Result;
use crate::base::limits;
use crate::source::Window;

/// The bytes before a payload.
pub const HEADER: usize = 12;
pub const FOOTER: usize = 4;
/// A record longer than this is stepped over, unread and unchecked, if its start shows that it holds nothing wanted.
pub const LARGE: usize = 16 << 10;

/// The length that the record at the start of `bytes` claims to have, framing included, without a look at the checksum.
#[inline(always)]
pub fn claimed_len(bytes: &[u8]) -> Option<u64> {
    let len = u64::from_le_bytes(*bytes.first_chunk()?);
    // The upper bytes are zero in any real file, which rules out most noise.
    (len >> 40 == 0).then(|| len + (HEADER + FOOTER) as u64)
}

/// The length of the record, framing included, if `bytes` start with a sound header.
#[inline(always)]
pub fn record_len(bytes: &[u8]) -> Option<u64> {
    let (len, sum) = bytes.first_chunk::<HEADER>()?.split_at(8);
    claimed_len(len).filter(|_| checksum::matches(len, sum))
}

/// The payload of a whole `record`, unchecked.
#[inline(always)]
pub fn payload(record: &[u8]) -> &[u8] {
    &record[HEADER..record.len() - FOOTER]
}

/// Whether the payload of a whole `record` passes its checksum.
#[inline(always)]
pub fn is_sound(record: &[u8]) -> bool {
    checksum::matches(payload(record), &record[record.len() - FOOTER..])
}

/// Asks for the memory some way past the start of `bytes`. The processor's own guess stops at the end of each page.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is a hint, which reads nothing and cannot fault at any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(2048).cast());
    }
}

/// Whoever a [`scan`] shows the records to.
pub trait Visitor {
    /// Takes the sound record at `at`, and says whether the scan goes on.
    fn record(&mut self, at: u64, record: &[u8]) -> Result<ControlFlow<()>>;

    /// Hears of the first of some bytes that are passed over, and why.
    fn damage(&mut self, _at: u64, _cause: &'static str) -> Result<()> {
        Ok(())
    }

    /// Takes as many whole records from the start of `bytes` as it can tell to be sound by itself, and returns their
    /// length. The first is at `at`.
    fn take_ahead(&mut self, _at: u64, _bytes: &[u8]) -> Result<usize> {
        Ok(0)
    }

    /// Whether a large record with this tag must be read, although it holds no scalar.
    fn wants_bulk(&self, _tag: &[u8]) -> bool {
        false
    }
}

/// Shows `visitor` the records that start in `span`, and returns where the next one starts.
///
/// A sound header whose record runs past the end of the file ends the scan: the record is unfinished, and whatever
/// looks like a record inside it is only its payload. After damage, every byte is tried as the start of a record. The
/// damaged one's own length cannot be trusted, since its writer may have died in the middle of it.
pub fn scan(window: &mut Window, span: Range<u64>, visitor: &mut impl Visitor) -> Result<u64> {
    let (file_len, block) = (window.source.len(), window.io.tuning.block.max(HEADER));
    let mut walk = Walk { start: span.start, at: span.start, is_lost: false, unfinished: None, wasted: 0 };
    // Reads start small and double, since a search may end early, and a large payload may come next. In a bucket that
    // would only cost requests.
    let least = if window.io.store.is_remote() { block } else { block.min(LARGE) };
    let mut size = least;
    'reads: while walk.at < span.end && walk.at + HEADER as u64 <= file_len {
        let mut bytes = window.after(walk.at, size)?;
        size = block.min(size * 2);
        while walk.at < span.end && bytes.len() >= HEADER {
            let start = walk.at;
            match record_len(bytes) {
                None => walk.lose("a record's length fails its checksum", visitor)?,
                Some(len) if start + len > file_len && !walk.is_lost => return Ok(start),
                Some(len) if start + len > file_len => {
                    (walk.at, walk.unfinished) = (start + 1, walk.unfinished.or(Some(start)))
                }
                Some(len) if len > LARGE as u64 && walk.has_wasted_too_much() => walk.lose(FAILS, visitor)?,
                Some(len) if len > LARGE as u64 => {
                    if walk.large(window, len, least, visitor)?.is_break() {
                        break 'reads;
                    }
                    size = least;
                    continue 'reads;
                }
                Some(len) if len > bytes.len() as u64 => {
                    size = size.max(len as usize);
                    continue 'reads;
                }
                Some(len) => {
                    if walk.take(&bytes[..len as usize], visitor)?.is_break() {
                        break 'reads;
                    }
                    if !walk.is_lost && walk.at < span.end {
                        let ahead = &bytes[len as usize..bytes.len().min((span.end - start) as usize)];
                        walk.at += visitor.take_ahead(walk.at, ahead)? as u64;
                    }
                }
            }
            bytes = &bytes[(walk.at - start) as usize..];
        }
    }
    Ok(walk.unfinished.unwrap_or(walk.at))
}

const FAILS: &str = "a record fails its checksum";

/// The progress of a scan.
struct Walk {
    start: u64,
    at: u64,
    /// Whether damage was met, and no sound record since.
    is_lost: bool,
    /// The first header since the damage whose record may yet be finished.
    unfinished: Option<u64>,
    /// The bytes of large records that were read only to fail their checksum.
    wasted: u64,
}

impl Walk {
    #[inline(always)]
    fn pass(&mut self, len: u64) {
        (self.at, self.is_lost, self.unfinished) = (self.at + len, false, None);
    }

    #[cold]
    fn lose(&mut self, cause: &'static str, visitor: &mut impl Visitor) -> Result<()> {
        if !std::mem::replace(&mut self.is_lost, true) {
            visitor.damage(self.at, cause)?;
        }
        self.at += 1;
        Ok(())
    }

    /// Checking every false header against megabytes of payload would take time quadratic in the damage.
    fn has_wasted_too_much(&self) -> bool {
        self.is_lost && self.wasted > limits::RECORD_BYTES as u64 + 4 * (self.at - self.start)
    }

    fn take(&mut self, record: &[u8], visitor: &mut impl Visitor) -> Result<ControlFlow<()>> {
        if !is_sound(record) {
            self.wasted += record.len() as u64;
            return self.lose(FAILS, visitor).map(ControlFlow::Continue);
        }
        let flow = visitor.record(self.at, record)?;
        self.pass(record.len() as u64);
        Ok(flow)
    }

    /// Leaves the `ahead` bytes that follow a record that it steps over in the window.
    #[inline(never)]
    fn large(
        &mut self,
        window: &mut Window,
        len: u64,
        ahead: usize,
        visitor: &mut impl Visitor,
    ) -> Result<ControlFlow<()>> {
        let is_wanted = bulk_tag(window.after(self.at, 1024)?, len).is_none_or(|tag| visitor.wants_bulk(tag));
        if !is_wanted && ends_at(window, self.at + len, ahead)? {
            self.pass(len);
        } else if len > limits::RECORD_BYTES as u64 {
            visitor.damage(self.at, "a record is longer than the limit of 64 MiB")?;
            self.pass(len);
        } else {
            return self.take(window.get(self.at..self.at + len)?, visitor);
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// The tag of a large record of `len` bytes that starts with `head`, if that shows it to hold no scalar.
pub fn bulk_tag(head: &[u8], len: u64) -> Option<&[u8]> {
    event::bulk_tag(&head[HEADER..], len - (HEADER + FOOTER) as u64)
}

/// Whether a large record really ends at `end`. One that was torn ends amid the records that were written after it.
fn ends_at(window: &mut Window, end: u64, ahead: usize) -> Result<bool> {
    const BEHIND: usize = 512;
    let bytes = window.after(end - BEHIND as u64, BEHIND + ahead)?;
    let is_end_of =
        |at: usize| claimed_len(&bytes[at..]) == Some((BEHIND - at) as u64) && record_len(&bytes[at..]).is_some();
    let next = &bytes[BEHIND..];
    Ok((next.len() < HEADER || record_len(next).is_some()) && !(0..BEHIND).any(is_end_of))
}

/// Whether the file has a sound record anywhere.
pub fn holds_a_record(window: &mut Window) -> Result<bool> {
    struct Found(bool);
    impl Visitor for Found {
        fn record(&mut self, _: u64, _: &[u8]) -> Result<ControlFlow<()>> {
            self.0 = true;
            Ok(ControlFlow::Break(()))
        }
    }
    let mut found = Found(false);
    scan(window, 0..window.source.len(), &mut found).map(|_| found.0)
}
