//! What is remembered of one column's numbers, in a space that does not grow with them.

use std::sync::Arc;

use super::sum::{LANES, Sum, in_lanes};
use super::{Rank, Stamp};
use crate::base::error::Place;
use crate::record::{Kind, Span, Value};

/// One number, and when it was logged. A boolean counts as the integer 0 or 1.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub value: Value,
    pub stamp: Stamp,
}

impl Point {
    pub fn float(self) -> f64 {
        self.value.as_float().unwrap_or(f64::NAN)
    }

    pub(super) fn shift(&mut self, amount: f64) {
        self.value = shifted(self.value, amount);
    }
}

/// A number with `amount` added, and still of its own kind.
pub(super) fn shifted(value: Value, amount: f64) -> Value {
    match value.kind {
        Kind::Float => Value::float(f64::from_bits(value.bits) + amount, Span::default()),
        Kind::Int => Value::int((value.bits as i64).wrapping_add(amount.round() as i64), Span::default()),
        _ => value,
    }
}

/// Which kinds of values a column has had.
#[derive(Clone, Debug, Default)]
pub struct Makeup {
    pub has_booleans: bool,
    pub has_ints: bool,
    pub has_floats: bool,
    /// The first value that is neither null nor a number, and where it was. It may be a boolean.
    pub offender: Option<Arc<(Place, String)>>,
}

impl Makeup {
    pub fn has_numbers(&self) -> bool {
        self.has_ints || self.has_floats
    }

    /// Whether it has had nothing but nulls.
    pub fn is_blank(&self) -> bool {
        !self.has_numbers() && self.offender.is_none()
    }

    pub fn absorb(&mut self, later: &Self) {
        self.has_booleans |= later.has_booleans;
        self.has_ints |= later.has_ints;
        self.has_floats |= later.has_floats;
        if self.offender.is_none() {
            self.offender.clone_from(&later.offender);
        }
    }
}

/// The figures of one column of one run.
#[derive(Clone, Debug)]
pub struct Figures {
    pub makeup: Makeup,
    /// NaN and the infinities count.
    pub count: u64,
    pub first: Option<Point>,
    pub last: Option<Point>,
    not_finite: u64,
    /// The least and the greatest. They are the wrong way round until there is a value.
    ints: (i64, i64),
    floats: (f64, f64),
    /// Of the finite numbers.
    sum: Sum,
}

impl Default for Figures {
    fn default() -> Self {
        let (makeup, count, first, last, not_finite, sum) = Default::default();
        let (ints, floats) = ((i64::MAX, i64::MIN), (f64::INFINITY, f64::NEG_INFINITY));
        Self { makeup, count, first, last, not_finite, ints, floats, sum }
    }
}

impl Figures {
    /// Takes an integer or a float, so many `times`. Without `sums` there is no mean to be had later.
    #[inline(always)]
    pub(super) fn add(&mut self, point: Point, times: u64, sums: bool) {
        if self.count == 0 {
            self.first = Some(point);
        }
        (self.count, self.last) = (self.count + times, Some(point));
        if point.value.kind == Kind::Int {
            let int = point.value.bits as i64;
            self.ints = (self.ints.0.min(int), self.ints.1.max(int));
            if sums {
                self.sum.add_int(int, times);
            }
        } else {
            let float = f64::from_bits(point.value.bits);
            self.floats = widened(self.floats, (float, float));
            if !float.is_finite() {
                self.not_finite += times;
            } else if sums {
                self.sum.add_float(float, times);
            }
        }
    }

    /// As [`Self::add`] for each of many numbers of one `kind`, given as their bits.
    pub(super) fn add_run(&mut self, kind: Kind, words: &[u64], stamp: Stamp, sums: bool) {
        let point = |bits| Point { value: Value { kind, bits, text: Span::default() }, stamp };
        let (Some(&first), Some(&last)) = (words.first(), words.last()) else { return };
        if kind == Kind::Int {
            let ints = words.iter().map(|&bits| bits as i64);
            self.ints = ints.clone().fold(self.ints, |(low, high), int| (low.min(int), high.max(int)));
            self.sum.add_total(if sums { ints.map(i128::from).sum() } else { 0 });
        } else {
            let Some((low, high)) = finite_range(words) else {
                return words.iter().for_each(|&bits| self.add(point(bits), 1, sums));
            };
            self.floats = widened(self.floats, (low, high));
            if sums {
                self.sum.add_floats(words, high.max(-low));
            }
        }
        self.first.get_or_insert(point(first));
        (self.count, self.last) = (self.count + words.len() as u64, Some(point(last)));
    }

    /// Takes the figures of other rows. `order` sorts stamps, and on a tie those of `later` come last.
    pub(super) fn absorb(&mut self, later: &Self, order: impl Fn(Stamp) -> Rank) {
        self.makeup.absorb(&later.makeup);
        self.count += later.count;
        self.not_finite += later.not_finite;
        self.first = self.first.into_iter().chain(later.first).min_by_key(|point| order(point.stamp));
        self.last = self.last.into_iter().chain(later.last).max_by_key(|point| order(point.stamp));
        self.ints = (self.ints.0.min(later.ints.0), self.ints.1.max(later.ints.1));
        self.floats = widened(self.floats, later.floats);
        self.sum.absorb(&later.sum);
    }

    pub(super) fn clear(&mut self) {
        self.sum.clear();
        *self = Self { sum: std::mem::take(&mut self.sum), ..Self::default() };
    }

    pub(super) fn points(&mut self) -> impl Iterator<Item = &mut Point> {
        self.first.iter_mut().chain(&mut self.last)
    }

    /// Adds `amount` to every number so far. They must be all integers, or all floats.
    pub(super) fn shift(&mut self, amount: f64) {
        self.points().for_each(|point| point.shift(amount));
        self.floats = (self.floats.0 + amount, self.floats.1 + amount);
        if self.ints.0 <= self.ints.1 {
            self.ints = [self.ints.0, self.ints.1].map(|int| int.wrapping_add(amount.round() as i64)).into();
        }
        self.sum.add_float(if self.makeup.has_floats { amount } else { amount.round() }, self.count - self.not_finite);
    }

    /// The least and the greatest number that is not NaN.
    pub fn range(&self) -> Option<[Value; 2]> {
        let (low, high) = self.ints;
        if !self.makeup.has_floats {
            return (low <= high).then(|| [low, high].map(|int| Value::int(int, Span::default())));
        }
        let (low, high) = if low <= high { widened(self.floats, (low as f64, high as f64)) } else { self.floats };
        (low <= high).then(|| [low, high].map(|float| Value::float(float, Span::default())))
    }

    /// The mean of the numbers that are not NaN.
    pub fn mean(&self) -> Option<f64> {
        let infinities = <[f64; 2]>::from(self.floats).into_iter().filter(|end| end.is_infinite());
        let infinity = infinities.reduce(|low, high| low + high).filter(|_| self.floats.0 <= self.floats.1);
        infinity.or_else(|| self.finite_mean())
    }

    pub fn finite_mean(&self) -> Option<f64> {
        self.was_finite().then(|| self.sum.mean(self.count - self.not_finite))
    }

    /// Whether any of the numbers is finite.
    pub fn was_finite(&self) -> bool {
        self.count > self.not_finite
    }
}

/// Passes over NaN and, unlike `f64::min`, surely keeps the earlier of 0.0 and -0.0.
#[inline(always)]
fn widened((low, high): (f64, f64), later: (f64, f64)) -> (f64, f64) {
    (if later.0 < low { later.0 } else { low }, if later.1 > high { later.1 } else { high })
}

/// The least and the greatest of some floats, given as their bits. `None` if any is not finite, or is -0.0.
#[inline(always)]
fn finite_range(words: &[u64]) -> Option<(f64, f64)> {
    let first = f64::from_bits(*words.first()?);
    let (mut lows, mut highs, mut oddities) = ([first; LANES], [first; LANES], [0; LANES]);
    in_lanes(words, first, |lane, float| {
        (lows[lane], highs[lane]) = widened((lows[lane], highs[lane]), (float, float));
        // Adding zero changes only -0.0, and times zero only what is not finite gives no zero.
        oddities[lane] |= ((float + 0.0).to_bits() ^ float.to_bits()) | (float * 0.0).abs().to_bits();
    });
    lows.into_iter().zip(highs).reduce(widened).filter(|_| oddities == [0; LANES])
}
