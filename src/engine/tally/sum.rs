//! A sum without rounding, so that a mean does not depend on the order of its values or on how threads shared them.

/// The bits between one digit of a [`Sum`] and the next.
const DIGIT_BITS: usize = 32;
/// The place of the bit that is worth 1, counted from the lowest bit that a float can have.
const PLACE_OF_ONE: usize = 1074;

/// A fixed-point number that covers every float. It holds only the digits that its values have touched.
///
/// A value adds at most 85 bits to one digit, so trillions of them fit before anything has to be carried.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    lowest: usize,
    digits: Vec<i128>,
}

impl Sum {
    /// Adds a finite `value`, so many `times`.
    #[inline]
    pub fn add_float(&mut self, value: f64, times: u64) {
        let (exponent, fraction) =
            ((value.to_bits() >> 52 & 0x7FF) as usize, (value.to_bits() & ((1 << 52) - 1)) as i64);
        let mantissa = fraction | i64::from(exponent > 0) << 52;
        self.add(if value < 0.0 { -mantissa } else { mantissa }, exponent.saturating_sub(1), times);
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
        let Some((sign, mut digits)) = [1, -1].into_iter().find_map(|sign| Some((sign, self.carried(sign)?))) else {
            unreachable!("a number or its negative is at least zero");
        };
        if digits.is_empty() {
            return 0.0;
        }
        // Long division, until the quotient has more bits than a float keeps.
        let (mut quotient, mut remainder, mut index) = (0_u128, 0_u128, (self.lowest + digits.len()) as i32);
        while quotient >> 64 == 0 {
            remainder = remainder << DIGIT_BITS | u128::from(digits.pop().unwrap_or(0));
            (quotient, remainder) =
                (quotient << DIGIT_BITS | (remainder / u128::from(count)), remainder % u128::from(count));
            index -= 1;
        }
        // A last bit for all that is left keeps a near tie from being rounded as an exact one.
        let is_inexact = remainder != 0 || digits.iter().any(|&digit| digit != 0);
        let exponent = index * DIGIT_BITS as i32 - PLACE_OF_ONE as i32;
        // In two steps, since the power itself may be out of range.
        let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
        sign as f64 * (quotient | u128::from(is_inexact)) as f64 * power(exponent / 2) * power(exponent - exponent / 2)
    }

    /// The proper digits of `sign` times the sum, up to the highest that is not zero. `None` if that is negative.
    fn carried(&self, sign: i128) -> Option<Vec<u32>> {
        let (mut digits, mut carry) = (Vec::with_capacity(self.digits.len() + 3), 0);
        for digit in self.digits.iter().chain(&[0; 3]) {
            carry += sign * digit;
            digits.push(carry as u32);
            carry >>= DIGIT_BITS;
        }
        while digits.pop_if(|digit| *digit == 0).is_some() {}
        (carry >= 0).then_some(digits)
    }
}
