//! The framing of LevelDB's log, which W&B and SwanLab use: records are cut into fragments, none of which crosses a block.
//!
//! So every block starts with a fragment and can be read alone. Both directions find fragments through [`Fragments`],
//! from the start of a block or from a fragment found that way, and so agree on every boundary even after damage.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::limits;
use crate::source::Window;

/// Blocks are counted from the file's first byte, so the first one includes the file's header.
pub const BLOCK: u64 = 32 << 10;
/// The bytes before a fragment's payload: a checksum, a length and a [`FragmentKind`].
const HEADER: usize = 7;

/// Which part of its record a fragment is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FragmentKind {
    Whole,
    First,
    Middle,
    Last,
}

/// A fragment that has passed its checksum.
struct Fragment<'a> {
    at: u64,
    part: FragmentKind,
    payload: &'a [u8],
}

/// What the header of a fragment at `at` claims, if that is possible there: its part, and its length with the header.
#[inline(always)]
fn claim(header: &[u8; HEADER], at: u64) -> Option<(FragmentKind, usize)> {
    let part = *[FragmentKind::Whole, FragmentKind::First, FragmentKind::Middle, FragmentKind::Last]
        .get(usize::from(header[6]).wrapping_sub(1))?;
    let len = HEADER + usize::from(u16::from_le_bytes([header[4], header[5]]));
    (len as u64 <= BLOCK - at % BLOCK).then_some((part, len))
}

impl<'a> Fragment<'a> {
    /// The sound fragment that `bytes`, which lie at `at`, start with.
    #[inline(always)]
    fn parse(bytes: &'a [u8], at: u64) -> Option<Self> {
        let header = bytes.first_chunk()?;
        let (part, len) = claim(header, at)?;
        let checked = bytes.get(HEADER - 1..len)?;
        header.starts_with(&crc32fast::hash(checked).to_le_bytes()).then(|| Self { at, part, payload: &checked[1..] })
    }

    fn starts_a_record(&self) -> bool {
        matches!(self.part, FragmentKind::Whole | FragmentKind::First)
    }

    /// Where the next fragment belongs. The end of a block is padding if it has no room for a header.
    fn next_at(&self) -> u64 {
        let end = self.at + (HEADER + self.payload.len()) as u64;
        let room = BLOCK - end % BLOCK;
        if room < HEADER as u64 { end + room } else { end }
    }
}

/// The sound fragments in `bytes`, which lie at `at` and end with a block or the file. After damage, every byte is
/// tried as the start of one.
struct Fragments<'a> {
    bytes: &'a [u8],
    at: u64,
}

impl<'a> Iterator for Fragments<'a> {
    type Item = Fragment<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Fragment<'a>> {
        while self.bytes.len() >= HEADER {
            let fragment = Fragment::parse(self.bytes, self.at);
            let len = fragment.as_ref().map_or(1, |fragment| HEADER + fragment.payload.len());
            (self.bytes, self.at) = (&self.bytes[len..], self.at + len as u64);
            if fragment.is_some() {
                return fragment;
            }
        }
        None
    }
}

/// Why some bytes are passed over.
pub type Damage = &'static str;

const FAILS: Damage = "a record fails its checksum";
const TORN: Damage = "a part of a record is missing";
const TOO_LONG: Damage = "a record is longer than the limit of 64 MiB";

/// Where a [`scan`] stopped, and what stands there.
pub enum Stop {
    /// At the next record, or at the end of the file.
    Clean(u64),
    /// At a record that the file ends in the middle of.
    Unfinished(u64),
    /// At damage that no record follows yet.
    Damaged(u64, Damage),
}

impl Stop {
    pub fn offset(&self) -> u64 {
        let (Self::Clean(at) | Self::Unfinished(at) | Self::Damaged(at, _)) = *self;
        at
    }
}

/// What a scan is in the middle of, and where that began.
enum Within {
    Nothing,
    Record(u64),
    Damage(u64, Damage),
}

impl Within {
    /// Damage begins at `at`, unless it spoils an open record or continues earlier damage.
    #[cold]
    fn lose(&mut self, at: u64, cause: Damage) {
        match *self {
            Self::Nothing => *self = Self::Damage(at, cause),
            Self::Record(start) => *self = Self::Damage(start, cause),
            Self::Damage(..) => {}
        }
    }
}

/// Shows `visit` the offset and the payload of each record that starts in `span`, and each stretch of damage between.
#[inline]
pub fn scan(
    window: &mut Window,
    span: Range<u64>,
    mut visit: impl FnMut(u64, Result<&[u8], Damage>) -> Result<()>,
) -> Result<Stop> {
    let (len, stride) = (window.source.len(), window.io.tuning.block as u64);
    let (mut from, mut next, mut within, mut joined) = (span.start, span.start, Within::Nothing, Vec::new());
    while from < len && (next < span.end || !matches!(within, Within::Nothing)) {
        let to = len.min(span.end.clamp(from + 1, from + stride).next_multiple_of(BLOCK));
        for fragment in (Fragments { bytes: window.get(from..to)?, at: from }) {
            if fragment.at != next {
                within.lose(next, FAILS);
            }
            next = fragment.next_at();
            if fragment.starts_a_record() {
                match std::mem::replace(&mut within, Within::Nothing) {
                    Within::Nothing => {}
                    Within::Record(at) => visit(at, Err(TORN))?,
                    Within::Damage(at, cause) => visit(at, Err(cause))?,
                }
                if fragment.at >= span.end {
                    return Ok(Stop::Clean(fragment.at));
                }
            }
            let (at, payload) = match (fragment.part, &within) {
                (FragmentKind::Whole, _) => (fragment.at, fragment.payload),
                (FragmentKind::First, _) => {
                    fragment.payload.clone_into(&mut joined);
                    within = Within::Record(fragment.at);
                    continue;
                }
                (part, &Within::Record(at)) if joined.len() < limits::RECORD_BYTES => {
                    joined.extend_from_slice(fragment.payload);
                    if part == FragmentKind::Middle {
                        continue;
                    }
                    within = Within::Nothing;
                    (at, &joined[..])
                }
                (_, open) => {
                    let cause = if matches!(open, Within::Record(_)) { TOO_LONG } else { TORN };
                    within.lose(fragment.at, cause);
                    continue;
                }
            };
            visit(at, Ok(payload))?;
        }
        from = to;
    }
    if matches!(within, Within::Nothing) && next >= span.end.min(len) {
        return Ok(Stop::Clean(next.min(len)));
    } else if !is_cut_short(window, next.min(len))? {
        within.lose(next, FAILS);
    }
    Ok(match within {
        Within::Nothing => Stop::Unfinished(next),
        Within::Record(at) => Stop::Unfinished(at),
        Within::Damage(at, cause) => Stop::Damaged(at, cause),
    })
}

/// Whether the bytes from `at` on may be the start of a fragment whose end is still to be written.
fn is_cut_short(window: &mut Window, at: u64) -> Result<bool> {
    let left = window.source.len() - at;
    let header = window.after(at, HEADER)?.first_chunk();
    Ok(header.is_none_or(|header| claim(header, at).is_some_and(|(_, len)| len as u64 > left)))
}

/// Finds the start of the last record but `count - 1` that `counts`, among those that start in `span`. Failing that,
/// the start of the span. `counts` sees only a record's first fragment.
///
/// The look is bounded: where such records are far rarer than blocks, it settles for a later one of any kind.
pub fn start_before(window: &mut Window, span: Range<u64>, count: usize, counts: fn(&[u8]) -> bool) -> Result<u64> {
    const SPARE_BLOCKS: u64 = 32;
    let (len, most) = (window.source.len(), (window.io.tuning.block as u64).next_multiple_of(BLOCK));
    let far_enough = span.end.saturating_sub((count as u64).saturating_add(SPARE_BLOCKS).saturating_mul(BLOCK));
    // Reads start with what so many narrow rows need, and double. In a bucket that would only cost requests.
    let mut size = if window.io.store.is_remote() { most } else { most.min((count as u64).saturating_mul(1024)) };
    let (mut to, mut missing, mut starts) = (len.min(span.end.next_multiple_of(BLOCK)), count, Vec::new());
    let block_start = |at: u64| span.start.max(at - at % BLOCK);
    while to > span.start {
        let from = block_start(to.saturating_sub(size));
        let mut bytes = window.get(from..to)?;
        while to > from {
            let at = block_start(to - 1);
            let block = bytes.split_off((at - from) as usize..).unwrap_or_default();
            let mut records = Fragments { bytes: block, at }
                .filter(|fragment| fragment.starts_a_record() && fragment.at < span.end)
                .peekable();
            let first = records.peek().map(|fragment| fragment.at);
            starts.clear();
            starts.extend(records.filter(|fragment| counts(fragment.payload)).map(|fragment| fragment.at));
            let found = starts.len().checked_sub(missing).map(|index| starts[index]);
            if let Some(start) = found.or(first.filter(|_| at < far_enough)) {
                return Ok(start);
            }
            (to, missing) = (at, missing - starts.len());
        }
        size = most.min(size * 2);
    }
    Ok(span.start)
}
