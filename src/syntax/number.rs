//! Numbers in JSON's grammar, which is also how Python prints them, read eight digits at a time.
//!
//! General parsers want a number's end found first, and its type. This finds both, and the value, in one pass.

use crate::record::{Span, Value};

/// Any this many digits fit a `u64`.
const EXACT_DIGITS: usize = 19;

pub const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

pub const FLOAT_POWERS: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// The number at `start`, rounded as Python's `float` does, and where it ends.
///
/// `None` sends the caller to its general path: it is no number, or an integer too long to be sure of.
/// Without `CONVERT` only the end means anything.
#[inline(always)]
pub fn scan<const CONVERT: bool>(text: &[u8], start: usize) -> Option<(Value, usize)> {
    usual::<CONVERT>(text, start).or_else(|| any::<CONVERT>(text, start))
}

/// The twin of [`any`] for up to seven digits before the point, and no exponent but one like `e-05`.
/// Its window needs no bounds checks.
///
/// A hot loop calls it by itself, since a result that may also come from a call is passed through memory.
#[inline(always)]
pub fn usual<const CONVERT: bool>(text: &[u8], start: usize) -> Option<(Value, usize)> {
    let window: &[u8; 34] = text.get(start..)?.first_chunk()?;
    let is_negative = window[0] == b'-';
    let first = usize::from(is_negative);
    let whole = Digits::at(window, first);
    if !(1..8).contains(&whole.count) || (window[first] == b'0') & (whole.count > 1) {
        return None;
    }
    let point = first + whole.count;
    let (mut mantissa, mut end) = (whole.after(0), point);
    if window[point] == b'.' {
        let head = Digits::at(window, point + 1);
        end = point + 1 + head.count;
        if head.count == 8 {
            mantissa = mantissa * POWERS_OF_TEN[8] + eight_digits(head.offsets);
            // A printed float has 15 to 17 digits at random, so a branch on their number would often be mispredicted.
            let (middle, mut last) = (Digits::at(window, point + 9), Digits::at(window, point + 17));
            last.count *= usize::from(middle.count == 8);
            let more = middle.count + last.count;
            // A number that is only checked needs no mantissa, and the compiler then drops all of that arithmetic.
            if last.count == 8 || (CONVERT && mantissa >= POWERS_OF_TEN[EXACT_DIGITS - more]) {
                return None;
            }
            (mantissa, end) = (if CONVERT { last.after(middle.after(mantissa)) } else { 0 }, end + more);
        } else if head.count == 0 {
            return None;
        } else {
            mantissa = head.after(mantissa);
        }
    }
    let mut places = end.saturating_sub(point + 1);
    if matches!(window[end], b'e' | b'E') {
        let [b'-', tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..b'0' | b':'..] = *window[end + 1..].first_chunk()? else {
            return None;
        };
        (places, end) = (places + usize::from((tens - b'0') * 10 + (ones - b'0')), end + 4);
    }
    let span = Span::in_line(start..start + end);
    let value = match () {
        _ if !CONVERT => Value::NULL,
        _ if end == point => Value::int(if is_negative { -(mantissa as i64) } else { mantissa as i64 }, span),
        _ => Value::float(signed(round(mantissa, -(places as i64))?, is_negative), span),
    };
    Some((value, start + end))
}

#[inline(never)]
fn any<const CONVERT: bool>(text: &[u8], start: usize) -> Option<(Value, usize)> {
    let is_negative = text.get(start) == Some(&b'-');
    let first = start + usize::from(is_negative);
    let (mut mantissa, point) = digits(text, first, 0);
    let mut count = point - first;
    if count == 0 || (count > 1 && text[first] == b'0') {
        return None;
    }
    let (mut end, mut exponent) = (point, 0);
    if text.get(point) == Some(&b'.') {
        (mantissa, end) = digits(text, point + 1, mantissa);
        let places = end - point - 1;
        if places == 0 {
            return None;
        }
        count += places;
        exponent = -(places as i64);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let (power, after) = power(text, end + 1)?;
        (exponent, end) = (exponent + power, after);
    }
    let span = Span::in_line(start..end);
    if end == point {
        let magnitude = i64::try_from(mantissa).ok().filter(|_| count <= EXACT_DIGITS)?;
        return Some((Value::int(if is_negative { -magnitude } else { magnitude }, span), end));
    }
    if !CONVERT {
        return Some((Value::NULL, end));
    }
    let magnitude = if count <= EXACT_DIGITS { round(mantissa, exponent) } else { None };
    let magnitude = magnitude.or_else(|| round_long(&text[first..end], count, mantissa, exponent))?;
    Some((Value::float(signed(magnitude, is_negative), span), end))
}

#[inline(always)]
pub fn signed(magnitude: f64, is_negative: bool) -> f64 {
    f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63)
}

/// The value of the `count` bytes at `at`, which must be one to eight digits.
#[inline(always)]
pub fn short_digits(text: &[u8], at: usize, count: usize) -> u64 {
    eight_digits((word_at(text, at) ^ repeated(b'0')) << (64 - 8 * count))
}

/// Appends the digits from `at` on to `value`, which wraps past [`EXACT_DIGITS`].
#[inline(always)]
fn digits(text: &[u8], mut at: usize, mut value: u64) -> (u64, usize) {
    loop {
        let digits = Digits::at(text, at);
        if digits.count < 8 {
            return (digits.after(value), at + digits.count);
        }
        (value, at) = (digits.after(value), at + 8);
    }
}

/// Eight bytes as offsets from `0`, and how many of them, from the first on, are digits.
struct Digits {
    offsets: u64,
    count: usize,
}

impl Digits {
    #[inline(always)]
    fn at(text: &[u8], at: usize) -> Self {
        let offsets = word_at(text, at) ^ repeated(b'0');
        let others = (offsets.wrapping_add(repeated(0x80 - 10)) | offsets) & repeated(0x80);
        Self { offsets, count: others.trailing_zeros() as usize / 8 }
    }

    /// The digits, appended to `value`.
    #[inline(always)]
    fn after(&self, value: u64) -> u64 {
        // In two steps, because no digits would be a shift by 64.
        let half = 32 - 4 * self.count;
        value.wrapping_mul(POWERS_OF_TEN[self.count]).wrapping_add(eight_digits(self.offsets << half << half))
    }
}

/// The eight bytes from `at` on, with zeros past the end.
#[inline(always)]
pub fn word_at(text: &[u8], at: usize) -> u64 {
    #[cold]
    fn last_word(rest: &[u8]) -> u64 {
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match text.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => last_word(text.get(at..).unwrap_or_default()),
    }
}

pub const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Folds neighbouring digits into pairs, the pairs into fours, and those into one number.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

fn power(text: &[u8], at: usize) -> Option<(i64, usize)> {
    let sign = *text.get(at)?;
    let first = at + usize::from(matches!(sign, b'+' | b'-'));
    let (power, end) = digits(text, first, 0);
    (1..=4).contains(&(end - first)).then(|| (if sign == b'-' { -(power as i64) } else { power as i64 }, end))
}

#[inline(always)]
fn round(mantissa: u64, exponent: i64) -> Option<f64> {
    // Both operands are exact, so the one division rounds correctly. Longer fractions are left to the general
    // method even when they would qualify: printed floats straddle 2^53, and the branch would be a coin toss.
    if let Some(divisor) = FLOAT_POWERS.get(exponent.wrapping_neg() as usize)
        && mantissa < 1 << 53
    {
        return Some(mantissa as i64 as f64 / divisor);
    }
    divide(mantissa, exponent.wrapping_neg() as usize)
}

/// For each power of five that fits, the leading 64 bits of its reciprocal, and the number of bits that it has itself.
const FIFTHS: [(u64, u32); 28] = {
    let mut fifths = [(0, 0); 28];
    let mut index = 1;
    while index < fifths.len() {
        let power = 5u128.pow(index as u32);
        let bits = power.ilog2() + 1;
        fifths[index] = (((1 << (63 + bits)) / power) as u64, bits);
        index += 1;
    }
    fifths
};

/// `mantissa` over ten to the `places`, by one multiplication as Eisel and Lemire do. `None` if that cannot tell.
///
/// The reciprocal is cut short, so the true product is greater than this one, by less than one in its upper word. That
/// rules out a tie, and can change the 54 bits that decide the rounding only if the bits below them are all ones.
#[inline(always)]
fn divide(mantissa: u64, places: usize) -> Option<f64> {
    let (&(reciprocal, power_bits), zeros) = (FIFTHS.get(places)?, 63 - mantissa.checked_ilog2()?);
    let product = ((u128::from(mantissa << zeros) * u128::from(reciprocal)) >> 64) as u64;
    if product & 0x1FF == 0x1FF || places == 0 {
        return None;
    }
    let top = (product >> 63) as u32;
    let rounded = ((product >> (top + 9)) + 1) >> 1;
    // The leading bit of `rounded` adds one to the exponent's field, or two if rounding has overflowed.
    let exponent = 1085 + top - zeros - power_bits - places as u32;
    Some(f64::from_bits((u64::from(exponent) << 52) + rounded))
}

#[inline(never)]
fn round_long(text: &[u8], count: usize, mantissa: u64, exponent: i64) -> Option<f64> {
    let leading_zeros = text.iter().filter(|&&byte| byte != b'.').take_while(|&&byte| byte == b'0').count();
    let exact = if count - leading_zeros <= EXACT_DIGITS { round(mantissa, exponent) } else { None };
    exact.or_else(|| str::from_utf8(text).ok()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::scan;
    use crate::record::{Kind, Value};

    /// At the end of the text, and far from it.
    fn scans(text: &str) -> [Option<(Value, usize)>; 2] {
        [0, 20].map(|cells| scan::<true>(format!("{text}{}", ",1".repeat(cells)).as_bytes(), 0))
    }

    #[test]
    fn agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut digits = |most: usize| (0..random.usize(1..=most)).map(|_| random.digit(10)).collect::<String>();
        for round in 0..200_000 {
            let whole = digits(if round % 2 == 0 { 2 } else { 22 }).parse::<u128>().unwrap();
            let text = match round % 5 {
                0 => format!("-{whole}.{}", digits(24)),
                1 => format!("0.0000{}", digits(21)),
                2 => format!("{whole}.{}e-{}", digits(18), digits(3)),
                3 if round % 4 == 0 => format!("{whole}e-{}", digits(3)),
                3 => format!("{whole}E+{}", digits(3)),
                _ => format!("{whole}.{}", digits(9)),
            };
            for (value, end) in scans(&text).map(Option::unwrap) {
                assert_eq!((value.bits, end), (text.parse::<f64>().unwrap().to_bits(), text.len()), "{text}");
            }
        }
    }

    #[test]
    fn a_division_is_exact_or_declined_even_halfway_between_two_floats() {
        let (mut random, mut declined) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let places = random.u32(1..28);
            // An odd number of 54 bits is halfway, and stays so when it is divided by a power of two.
            let halfway = (random.u64(1 << 53..1 << 54) | 1).checked_mul(5u64.pow(places));
            let near = halfway.into_iter().flat_map(|halfway| [halfway - 1, halfway, halfway + 1]);
            for mantissa in near.chain([random.u64(..) >> random.u32(..64)]) {
                let exact: f64 = format!("{mantissa}e-{places}").parse().unwrap();
                let found = super::divide(mantissa, places as usize);
                assert_eq!(found.unwrap_or(exact), exact, "{mantissa}e-{places}");
                declined += usize::from(found.is_none() && halfway.is_none());
            }
        }
        assert!(declined < 3000, "{declined}");
    }

    #[test]
    fn takes_integers_up_to_the_limit() {
        for int in [0, -7, 1_234_567, 12_345_678, i64::MAX, -i64::MAX] {
            for (value, _) in scans(&int.to_string()).map(Option::unwrap) {
                assert_eq!((value.kind, value.bits as i64), (Kind::Int, int));
            }
        }
    }

    #[test]
    fn leaves_everything_else_to_the_caller() {
        for text in ["", "-", "01", "1.", ".5", "+1", "1e", "1e+", "9223372036854775808", "18446744073709551617", "x"] {
            assert!(scans(text).iter().all(Option::is_none), "{text}");
        }
    }
}
