//! A sum without rounding, so that a mean does not depend on the order of its values or on how threads shared them.

/// The bits between one digit of a [`Sum`] and the next.
const DIGIT_BITS: usize = 32;
/// The place of the bit that is worth 1, counted from the lowest bit that a float can have.
const PLACE_OF_ONE: usize = 1074;
/// One for each place that a float can start at, and three for what is carried out of the highest.
const MOST_DIGITS: usize = 2048 / DIGIT_BITS + 3;

/// A fixed-point number that covers every float. It holds only the digits that its values have touched.
///
/// One addition brings at most 95 bits to a digit, so billions of them fit before anything has to be carried.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    lowest: usize,
    digits: Vec<i128>,
}

impl Sum {
    /// Adds a finite `value`, so many `times`.
    #[inline]
    pub fn add_float(&mut self, value: f64, times: u64) {
        let (mantissa, place) = split(value);
        self.add(mantissa, place, times);
    }

    /// Adds finite floats, given as their bits. None is further from zero than `largest`.
    #[inline]
    pub fn add_floats(&mut self, words: &[u64], largest: f64) {
        /// So many parts of [`PART_BITS`] add up without rounding.
        const BLOCK: usize = 64;
        const PART_BITS: usize = 45;
        // Adding a much larger number, and taking it away again, rounds a float to a multiple of that number's last
        // place. Two such parts are all of nearly every value, and the processor sums several of them at once.
        let top = split(largest).1 + f64::MANTISSA_DIGITS as usize;
        let rounder = |place: usize| f64::from_bits((place as u64 + 1) << 52 | 1 << 51);
        let places = (2 * PART_BITS..2046).contains(&top).then(|| [top - PART_BITS, top - 2 * PART_BITS]);
        for block in words.chunks(BLOCK) {
            let exact = places.and_then(|places| sum_in_parts(block, places.map(rounder)));
            match exact {
                Some(parts) => parts.into_iter().for_each(|part| self.add_float(part, 1)),
                None => block.iter().for_each(|&bits| self.add_float(f64::from_bits(bits), 1)),
            }
        }
    }

    /// Adds the sum of fewer than 2^31 integers.
    pub fn add_total(&mut self, total: i128) {
        const LOW_BITS: usize = 62;
        self.add((total & ((1 << LOW_BITS) - 1)) as i64, PLACE_OF_ONE, 1);
        self.add((total >> LOW_BITS) as i64, PLACE_OF_ONE + LOW_BITS, 1);
    }

    #[inline]
    pub fn add_int(&mut self, value: i64, times: u64) {
        self.add(value, PLACE_OF_ONE, times);
    }

    #[inline]
    fn add(&mut self, mantissa: i64, place: usize, times: u64) {
        if mantissa != 0 {
            *self.digit(place / DIGIT_BITS) += (i128::from(mantissa) * i128::from(times)) << (place % DIGIT_BITS);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        (other.lowest..).zip(&other.digits).for_each(|(index, digit)| *self.digit(index) += digit);
    }

    /// Returns to zero, and keeps the memory.
    pub fn clear(&mut self) {
        self.digits.clear();
    }

    #[inline]
    fn digit(&mut self, index: usize) -> &mut i128 {
        if index.wrapping_sub(self.lowest) >= self.digits.len() {
            self.reach(index);
        }
        &mut self.digits[index - self.lowest]
    }

    #[cold]
    fn reach(&mut self, index: usize) {
        if self.digits.is_empty() {
            self.lowest = index;
        }
        for _ in index..self.lowest {
            self.digits.insert(0, 0);
        }
        self.lowest = self.lowest.min(index);
        self.digits.resize(self.digits.len().max(index - self.lowest + 1), 0);
    }

    /// The float that is nearest to the sum divided by `count`, which must not be zero.
    pub fn mean(&self, count: u64) -> f64 {
        let mut room = [0; MOST_DIGITS];
        let Some((sign, len)) = [1, -1].into_iter().find_map(|sign| Some((sign, self.carry(sign, &mut room)?))) else {
            unreachable!("a number or its negative is at least zero");
        };
        let mut digits = &room[..len];
        if digits.is_empty() {
            return 0.0;
        }
        // Long division, until the quotient has more bits than a float keeps.
        let (mut quotient, mut remainder, mut index) = (0_u128, 0_u128, (self.lowest + digits.len()) as i32);
        while quotient >> 64 == 0 {
            remainder = remainder << DIGIT_BITS | u128::from(*digits.split_off_last().unwrap_or(&0));
            // Dividing a narrow number is several times as fast.
            let digit =
                u64::try_from(remainder).map_or_else(|_| remainder / u128::from(count), |small| (small / count).into());
            (quotient, remainder) = (quotient << DIGIT_BITS | digit, remainder - digit * u128::from(count));
            index -= 1;
        }
        // A last bit for all that is left keeps a near tie from being rounded as an exact one.
        let is_inexact = remainder != 0 || digits.iter().any(|&digit| digit != 0);
        let exponent = index * DIGIT_BITS as i32 - PLACE_OF_ONE as i32;
        // In two steps, since the power itself may be out of range.
        let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
        sign as f64 * (quotient | u128::from(is_inexact)) as f64 * power(exponent / 2) * power(exponent - exponent / 2)
    }

    /// Writes the proper digits of `sign` times the sum, and counts them up to the highest that is not zero.
    /// `None` if that number is negative.
    fn carry(&self, sign: i128, digits: &mut [u32; MOST_DIGITS]) -> Option<usize> {
        let (mut carry, mut len) = (0, 0);
        for (index, digit) in self.digits.iter().chain(&[0; 3]).enumerate() {
            carry += sign * digit;
            (digits[index], carry) = (carry as u32, carry >> DIGIT_BITS);
            len = if digits[index] == 0 { len } else { index + 1 };
        }
        (carry >= 0).then_some(len)
    }
}

/// How many floats are worked on side by side.
pub const LANES: usize = 4;

/// Deals floats, given as their bits, to each of [`LANES`] in turn, which compiles to vector instructions.
/// The last round is filled up with `padding`.
#[inline(always)]
pub fn in_lanes(words: &[u64], padding: f64, mut take: impl FnMut(usize, f64)) {
    let (rounds, rest) = words.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(padding.to_bits()));
    for rounds in [rounds, &[last]] {
        rounds.iter().for_each(|round| (0..LANES).for_each(|lane| take(lane, f64::from_bits(round[lane]))));
    }
}

/// The sums of the parts that each of the `rounders` leaves of the floats in turn. `None` if some bits are left over.
#[inline(always)]
fn sum_in_parts(words: &[u64], rounders: [f64; 2]) -> Option<[f64; 2]> {
    let (mut sums, mut left_over) = ([[0.0; LANES]; 2], [0.0; LANES]);
    in_lanes(words, 0.0, |lane, mut rest| {
        for (sums, rounder) in sums.iter_mut().zip(rounders) {
            let part = (rest + rounder) - rounder;
            (sums[lane], rest) = (sums[lane] + part, rest - part);
        }
        left_over[lane] += rest.abs();
    });
    (left_over == [0.0; LANES]).then(|| sums.map(|lanes| lanes.iter().sum()))
}

/// A finite float as an integer, and the place of that integer's lowest bit.
#[inline(always)]
fn split(value: f64) -> (i64, usize) {
    let (exponent, fraction) = ((value.to_bits() >> 52 & 0x7FF) as usize, (value.to_bits() & ((1 << 52) - 1)) as i64);
    let mantissa = fraction | i64::from(exponent > 0) << 52;
    (if value < 0.0 { -mantissa } else { mantissa }, exponent.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::Sum;

    #[test]
    fn a_run_of_floats_adds_as_they_do_one_by_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..6000 {
            let (spread, top) =
                (random.u64(1..60), [random.u64(..2047), random.u64(..60), random.u64(1980..2047)][round % 3]);
            let mut float = || {
                let exponent = top.saturating_sub(random.u64(..spread));
                f64::from_bits(random.u64(..) & !(0x7FF << 52) | exponent << 52)
            };
            let values: Vec<_> = (0..1 + round % 150).map(|_| float()).collect();
            let (mut run, mut each) = (Sum::default(), Sum::default());
            let words: Vec<_> = values.iter().map(|value| value.to_bits()).collect();
            run.add_floats(&words, values.iter().fold(0.0, |most, value| value.abs().max(most)));
            values.iter().for_each(|&value| each.add_float(value, 1));
            assert_eq!(run.mean(64), each.mean(64), "{values:?}");
            // What is left after all but one are taken away again shows every bit.
            values[1..].iter().for_each(|&value| run.add_float(-value, 1));
            assert_eq!(run.mean(1), values[0], "{values:?}");
        }
    }
}
