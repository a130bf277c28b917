//! Runs of rows that hold nothing but numbers, which go to their columns without becoming records.

use super::split::after_line_end;
use crate::record::{Kind, Lane, Tile};
use crate::syntax::number::{self, FLOAT_POWERS, POWERS_OF_TEN, short_digits};

/// The longest line that counts as short. A monitor's, rounded to six places, has about 30 bytes.
const SHORT: usize = 48;
/// How many bytes must be readable for a short line: every position that a mask can give, and a word there.
const WINDOW: usize = 80;
/// For each count of digits, the least number without a leading zero. A smaller one is an id, not a number.
const LEAST: [u64; 8] = [0, 0, 10, 100, 1000, 10_000, 100_000, 1_000_000];

/// The parser of rows whose cells are numbers of known kinds.
pub struct Numbers {
    delimiter: u8,
    /// Short lines add to this and others take from it, so a table of long lines soon stops trying the short path.
    credit: isize,
}

impl Numbers {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, credit: 16 }
    }

    /// Fills `row` of `lanes` and returns the length of the line, if `text` starts with one of finite numbers that fit.
    #[inline(always)]
    pub fn parse(&mut self, text: &[u8], lanes: &mut [Lane], row: usize) -> Option<usize> {
        if self.credit > 0 {
            let len = text.first_chunk().and_then(|line| self.short_line(line, lanes, row));
            self.credit += if len.is_some() { 1 } else { -4 };
            if len.is_some() {
                return len;
            }
        }
        self.any_line(text, lanes, row)
    }

    /// Reads a short line of numbers like `-1234567.12345678`.
    ///
    /// One mask shows where they all end, so the processor can convert each without waiting for the one before it.
    #[inline(always)]
    fn short_line(&self, line: &[u8; WINDOW], lanes: &mut [Lane], row: usize) -> Option<usize> {
        let width = lanes.len();
        let (mut stops, mut start) = (Stops::of(line), 0);
        for (index, lane) in lanes.iter_mut().enumerate() {
            let is_negative = line[start] == b'-';
            stops.skip_if(is_negative);
            let (first, mut end) = (start + usize::from(is_negative), stops.next());
            let count = end.wrapping_sub(first);
            if !(1..8).contains(&count) {
                return None;
            }
            let whole = short_digits(line, first, count);
            if whole < LEAST[count] {
                return None;
            }
            lane.words[row % Tile::ROWS] = if line[end] == b'.' && lane.kind == Kind::Float {
                let point = std::mem::replace(&mut end, stops.next());
                let places = end.wrapping_sub(point + 1);
                if !(1..9).contains(&places) {
                    return None;
                }
                // Fifteen digits are exact as a float, so the one division rounds correctly.
                let mantissa = whole * POWERS_OF_TEN[places] + short_digits(line, point + 1, places);
                number::signed(mantissa as i64 as f64 / FLOAT_POWERS[places], is_negative).to_bits()
            } else {
                let int = if is_negative { -(whole as i64) } else { whole as i64 };
                if lane.kind == Kind::Int { int as u64 } else { (int as f64).to_bits() }
            };
            if index + 1 == width {
                return after_line_end(line, end).filter(|_| end < SHORT);
            } else if line[end] != self.delimiter {
                break;
            }
            start = end + 1;
        }
        None
    }

    #[inline(never)]
    fn any_line(&self, text: &[u8], lanes: &mut [Lane], row: usize) -> Option<usize> {
        let width = lanes.len();
        let mut start = 0;
        for (index, lane) in lanes.iter_mut().enumerate() {
            let (value, end) = number::scan::<true>(text, start)?;
            lane.words[row % Tile::ROWS] = match (value.kind, lane.kind) {
                (Kind::Float, Kind::Float) if f64::from_bits(value.bits).is_finite() => value.bits,
                (Kind::Int, Kind::Int) => value.bits,
                (Kind::Int, Kind::Float) => value.as_float()?.to_bits(),
                _ => return None,
            };
            if index + 1 == width {
                return after_line_end(text, end);
            } else if *text.get(end)? != self.delimiter {
                break;
            }
            start = end + 1;
        }
        None
    }
}

/// A bit for each byte of a line that is no digit, or lies past [`SHORT`].
struct Stops(u64);

impl Stops {
    #[inline(always)]
    fn of(line: &[u8; WINDOW]) -> Self {
        // This compiles to vector instructions, and a multiplication then packs eight flags into a byte.
        let flags: [u8; SHORT] = std::array::from_fn(|at| u8::from(!line[at].is_ascii_digit()));
        let pack = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let bytes = flags.as_chunks().0.iter().map(pack).enumerate();
        Self(bytes.fold(u64::MAX << SHORT, |mask, (index, byte)| mask | byte << (8 * index)))
    }

    #[inline(always)]
    fn next(&mut self) -> usize {
        let at = self.0.trailing_zeros() as usize;
        self.skip_if(true);
        at
    }

    /// Without a branch, since signs come at random.
    #[inline(always)]
    fn skip_if(&mut self, condition: bool) {
        self.0 &= self.0.wrapping_sub(condition.into());
    }
}

#[cfg(test)]
mod tests {
    use super::{Numbers, WINDOW};
    use crate::record::{Kind, Tile};

    #[test]
    fn a_short_line_reads_as_any_line_does() {
        const STRAYS: &[u8] = b"0-.,e+ x\r\n\xB0";
        let (mut random, mut short) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let kinds: Vec<_> = (0..random.usize(1..7)).map(|_| [Kind::Int, Kind::Float][random.usize(..2)]).collect();
            let mut number = |&kind: &Kind| {
                let (sign, has_point) =
                    (if random.bool() { "-" } else { "" }, kind == Kind::Float && random.u8(..) > 30);
                let mut digits = || (0..random.usize(1..10)).map(|_| random.digit(10)).collect::<String>();
                if has_point { format!("{sign}{}.{}", digits(), digits()) } else { format!("{sign}{}", digits()) }
            };
            let mut line = (kinds.iter().map(&mut number).collect::<Vec<_>>().join(",") + "\r\n").into_bytes();
            if random.bool() {
                line.insert(random.usize(..line.len()), STRAYS[random.usize(..STRAYS.len())]);
            }
            line.resize(line.len() + WINDOW, b'7');

            let (numbers, mut tile) = (Numbers::new(b','), Tile::default());
            kinds.iter().zip(0..).for_each(|(&kind, column)| _ = tile.open(column, kind));
            // The first row is read by the short path, and the second by the plain one.
            let mut lens = Vec::new();
            tile.fill_rows(|lanes, row| match row {
                0 => numbers.short_line(line.first_chunk().unwrap(), lanes, row).map(|len| lens.push(len)),
                1 => numbers.any_line(&line, lanes, row).map(|len| lens.push(len)),
                _ => None,
            });
            if let Some(&len) = lens.first() {
                assert_eq!(lens, [len, len], "{}", line.escape_ascii());
                assert!(tile.lanes().all(|lane| lane.words[0] == lane.words[1]), "{}", line.escape_ascii());
                short += 1;
            }
        }
        assert!(short > 10_000, "{short}");
    }
}
