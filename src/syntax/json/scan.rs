//! The commonest values, read straight from the bytes. `None` always means: let the general path decide.

use jiter::Peek;

use super::flatten::Cursor;
use crate::record::{Kind, Record, Span, Value};
use crate::syntax::number::{self, repeated, word_at};

/// Where `fixed` ends, if it stands at `at`.
#[inline(always)]
pub fn expect(text: &[u8], at: usize, fixed: &[u8]) -> Option<usize> {
    is_same(text.get(at..at + fixed.len())?, fixed).then_some(at + fixed.len())
}

/// Equality without a call to `memcmp`, which costs more than comparing a key does.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    /// The first and last `N` bytes are all of up to twice as many.
    #[inline(always)]
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk::<N>()) & (a.last_chunk::<N>() == b.last_chunk::<N>())
    }
    a.len() == b.len()
        && match a.len() {
            4..8 => ends_match::<4>(a, b),
            8..=16 => ends_match::<8>(a, b),
            17..=32 => ends_match::<16>(a, b),
            _ => a == b,
        }
}

/// The value at `at`, and where it ends. Whatever follows is the caller's to check.
#[inline(always)]
pub fn simple<const CONVERT: bool>(
    text: &[u8],
    at: usize,
    null_is_nan: bool,
    record: &mut Record,
) -> Option<(Value, usize)> {
    match *text.get(at)? {
        b'-' | b'0'..=b'9' => number::scan::<CONVERT>(text, at),
        b'"' => plain_string(text, at, null_is_nan),
        b'[' => numbers::<CONVERT>(text, at, record),
        b't' => expect(text, at, b"true").map(|end| (Value::boolean(true, Span::in_line(at..end)), end)),
        b'f' => expect(text, at, b"false").map(|end| (Value::boolean(false, Span::in_line(at..end)), end)),
        b'n' => expect(text, at, b"null").map(|end| (Value::NULL, end)),
        _ => None,
    }
}

/// As [`simple`], but also for rare words such as `NaN`. A string with escapes is left out because its text is not in
/// the line, and any other list because it may span lines.
#[inline(always)]
pub fn scalar<const CONVERT: bool>(
    text: &[u8],
    at: usize,
    null_is_nan: bool,
    record: &mut Record,
) -> Option<(Value, usize)> {
    let is_word = !matches!(text.get(at)?, b'"' | b'[');
    simple::<CONVERT>(text, at, null_is_nan, record).or_else(|| is_word.then(|| any(text, at, null_is_nan, record))?)
}

/// As [`simple`], for any value but an object.
#[inline(never)]
pub fn value(text: &[u8], at: usize, null_is_nan: bool, record: &mut Record) -> Option<(Value, usize)> {
    simple::<true>(text, at, null_is_nan, record).or_else(|| any(text, at, null_is_nan, record))
}

/// The closing quote of a string of printable ASCII without escapes.
#[inline(always)]
pub fn plain_end(text: &[u8], quote: usize) -> Option<usize> {
    let below = |word: u64, limit: u8| word.wrapping_sub(repeated(limit)) & !word;
    let mut end = quote + 1;
    loop {
        let word = word_at(text, end);
        let stops = (below(word ^ repeated(b'"'), 1) | below(word ^ repeated(b'\\'), 1) | below(word, b' ') | word)
            & repeated(0x80);
        end += stops.trailing_zeros() as usize / 8;
        if stops != 0 {
            return (*text.get(end)? == b'"').then_some(end);
        }
    }
}

#[inline]
fn plain_string(text: &[u8], quote: usize, null_is_nan: bool) -> Option<(Value, usize)> {
    let end = plain_end(text, quote)?;
    let span = Span::in_line(quote + 1..end);
    let is_nan = null_is_nan && text.get(quote + 1..end)? == b"null";
    Some((if is_nan { Value::float(f64::NAN, span) } else { Value::text(span) }, end + 1))
}

/// A list of one or more numbers, as `json.dumps` spaces it or without spaces.
#[inline(never)]
fn numbers<const CONVERT: bool>(text: &[u8], bracket: usize, record: &mut Record) -> Option<(Value, usize)> {
    let first_item = record.items.len();
    let (mut at, mut has_floats) = (bracket + 1, false);
    loop {
        let (item, end) = number::scan::<CONVERT>(text, at)?;
        if CONVERT {
            has_floats |= item.kind == Kind::Float;
            record.items.push(item);
        }
        at = match text.get(end..end + 2)? {
            b", " => end + 2,
            [b',', _] => end + 1,
            [b']', _] => {
                let kind = if has_floats { Kind::FloatList } else { Kind::IntList };
                return Some((
                    Value::list(kind, first_item..record.items.len(), Span::in_line(bracket..end + 1)),
                    end + 1,
                ));
            }
            _ => return None,
        };
    }
}

/// The general path, for one value.
#[inline(never)]
pub fn any(text: &[u8], at: usize, null_is_nan: bool, record: &mut Record) -> Option<(Value, usize)> {
    let mut json = Cursor::new(text, at);
    let peek = json.jiter.peek().ok().filter(|&peek| peek != Peek::Object && json.index() == at)?;
    Some((json.value(peek, null_is_nan, record).ok()?, json.index()))
}
