//! Finding spikes and slowdowns in one series, of which only a few thousand points are ever held.
//!
//! Whether a point is one depends on the [`BEHIND`] points before it and the [`AHEAD`] points after it, and on nothing
//! else. So the pieces of a file can be searched apart, and their seams afterwards, with the same result.

use super::median;

/// How many points before a point tell what is usual.
const BEHIND: usize = 128;
/// How many points after it are searched for its end.
const AHEAD: usize = 256;
/// The fewest points that tell what is usual, and the number that make the recent level.
const RECENT: usize = 16;
/// So many points are gathered before they are judged.
const BATCH: usize = 4096;

/// By how many times its noise a value must leave its level to be a spike.
pub const SPIKE: f64 = 14.0;
/// A lesser jump is named only if it comes with a spike of another metric.
const JUMP: f64 = 6.0;
/// A value that is this close to the level again has recovered.
const RECOVERED: f64 = 4.0;

/// A slowdown is measured in blocks of rows, which evens out times that are rounded to a second.
const BLOCK: usize = 8;
/// How many slow blocks in a row make a slowdown, and the seconds that they must take together.
const SUSTAINED: (usize, f64) = (4, 10.0);

/// What is looked for in a series.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Watch {
    Rises,
    Falls,
    Both,
    /// Its values are the times of its steps.
    Pace,
}

/// A point that stands out.
#[derive(Clone, Copy, Debug)]
pub struct Finding {
    pub step: f64,
    /// The value, or the seconds that a step took.
    pub value: f64,
    /// What that was before.
    pub usual: f64,
    /// How far apart those are: in units of the noise, or as a ratio of times.
    pub size: f64,
    /// The steps between which another finding belongs to the same event.
    pub near: (f64, f64),
    /// The first step at which it was as usual again.
    pub recovered: Option<f64>,
}

/// Finite values, each with its step.
#[derive(Clone, Default)]
struct Points {
    steps: Vec<f64>,
    values: Vec<f64>,
}

/// The search of one series, or of its share of one piece of a file.
#[derive(Clone)]
pub struct Series {
    watch: Watch,
    points: Points,
    /// The first of `points` that is yet to be judged.
    next: usize,
    /// The first points of a piece, once `points` has dropped them. The piece before it has to judge those.
    head: Option<Points>,
    is_piece: bool,
    found: Vec<Finding>,
}

impl Series {
    /// If it `is_piece`, other points may come before its own.
    pub fn new(watch: Watch, is_piece: bool) -> Self {
        let next = if is_piece { BEHIND } else { RECENT };
        Self { watch, points: Points::default(), next, head: None, is_piece, found: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, step: f64, value: f64) {
        // A progress bar repeats the last validation all through an epoch, which would make its noise zero.
        if self.points.values.last() == Some(&value) && self.watch != Watch::Pace {
            return;
        }
        self.points.steps.push(step);
        self.points.values.push(value);
        if self.points.values.len() >= BATCH {
            self.advance();
        }
    }

    /// Judges the points that have [`AHEAD`] others after them, and drops those that are no longer needed.
    #[inline(never)]
    fn advance(&mut self) {
        let Points { steps, values } = &self.points;
        if self.is_piece && self.head.is_none() {
            self.head = Some(Points { steps: steps[..BEHIND + AHEAD].into(), values: values[..BEHIND + AHEAD].into() });
        }
        self.judge_until(self.points.values.len() - AHEAD);
        let spent = self.next.saturating_sub(BEHIND);
        self.points.steps.drain(..spent);
        self.points.values.drain(..spent);
        self.next -= spent;
    }

    /// Appends the series of the next piece.
    pub fn absorb(&mut self, later: Self) {
        let first = later.head.as_ref().unwrap_or(&later.points);
        first.steps.iter().zip(&first.values).for_each(|(&step, &value)| self.push(step, value));
        if later.head.is_some() {
            self.judge_until(self.points.values.len() - AHEAD);
            self.found.extend(later.found);
            (self.points, self.next) = (later.points, later.next);
        }
    }

    /// All that was found, in order.
    pub fn finish(mut self) -> Vec<Finding> {
        self.judge_until(self.points.values.len());
        if self.watch == Watch::Pace {
            // Each row of a slow stretch starts one, until the slow pace has become the usual one.
            self.found.dedup_by(|later, first| (first.near.0..=first.near.1).contains(&later.step));
        }
        self.found
    }

    fn judge_until(&mut self, end: usize) {
        let points = &self.points;
        let judged = self.next..end;
        match self.watch {
            Watch::Pace => self.found.extend(judged.filter_map(|at| points.slowdown(at))),
            watch => self.found.extend(judged.filter_map(|at| points.jump(at, points.direction(at, watch)?))),
        }
        self.next = self.next.max(end);
    }
}

impl Points {
    /// 1 or -1, if the value `at` lies further above or below the last eight than those lie apart.
    ///
    /// That spares nearly all points the medians, and lets neither a trend nor the rest of a spike pass for one.
    #[inline(always)]
    fn direction(&self, at: usize, watch: Watch) -> Option<f64> {
        let (last, value) = (self.values[..at].last_chunk::<8>()?, self.values[at]);
        let lowest = last.iter().fold(last[0], |low, &own| if own < low { own } else { low });
        let highest = last.iter().fold(last[0], |high, &own| if own > high { own } else { high });
        match watch {
            Watch::Rises | Watch::Both if value - highest > highest - lowest => Some(1.0),
            Watch::Falls | Watch::Both if lowest - value > highest - lowest => Some(-1.0),
            _ => None,
        }
    }

    #[inline(never)]
    fn jump(&self, at: usize, direction: f64) -> Option<Finding> {
        /// Nine in ten differences between normal values are below so many standard deviations.
        const SPREAD: f64 = 2.326;
        /// The least noise that is assumed, as a share of the level. However smooth a curve, a spike moves it by 2%.
        const LEAST_NOISE: f64 = 0.02 / SPIKE;
        // Where the step falls, another fold or training begins.
        if !self.steps[at - RECENT..=at].is_sorted() {
            return None;
        }
        let mut room = [0.0; BEHIND];
        room[..RECENT].copy_from_slice(&self.values[at - RECENT..at]);
        let level = median(&mut room[..RECENT])?;
        let before = &self.values[at.saturating_sub(BEHIND)..at];
        let changes = &mut room[..before.len() - 1];
        changes.iter_mut().zip(before.windows(2)).for_each(|(change, pair)| *change = (pair[1] - pair[0]).abs());
        // This is as robust as a median against a few earlier spikes, and unlike that it grows with a heavy tail.
        let noise = *changes.select_nth_unstable_by(changes.len() * 9 / 10, f64::total_cmp).1 / SPREAD;
        let noise = Some(noise.max(LEAST_NOISE * level.abs())).filter(|&noise| noise > 0.0)?;
        let size = |at: usize| direction * (self.values[at] - level) / noise;
        let end = self.values.len().min(at + AHEAD);
        // A spike may take a few steps to reach its peak.
        let peak =
            (at..end.min(at + 8)).take_while(|&own| size(own) >= JUMP).max_by(|&a, &b| size(a).total_cmp(&size(b)))?;
        Some(Finding {
            step: self.steps[at],
            value: self.values[peak],
            usual: level,
            size: size(peak),
            near: (self.steps[at - 2], self.steps[(peak + 2).min(end - 1)]),
            recovered: (peak..end).find(|&own| size(own) < RECOVERED).map(|own| self.steps[own]),
        })
    }

    /// The seconds for each step, from the point `from` to the point `to`. It is not finite if the step has not risen.
    #[inline(always)]
    fn pace(&self, from: usize, to: usize) -> f64 {
        (self.values[to] - self.values[from]) / (self.steps[to] - self.steps[from]).max(0.0)
    }

    /// The slowdown of which the point `at` is the first slow one.
    #[inline(always)]
    fn slowdown(&self, at: usize) -> Option<Finding> {
        let (start, end) = (at - 1, self.values.len().min(at + AHEAD));
        let stretch = SUSTAINED.0 * BLOCK;
        // This spares nearly all points the median. The last block before a slowdown may itself have been a slow one.
        let is_slower =
            |back: usize| self.pace(start, start + stretch) >= 1.5 * self.pace(start - back, start - back + 4);
        if start + stretch >= end || !(is_slower(4) || is_slower(12)) {
            return None;
        }
        self.sustained_slowdown(start, end)
    }

    #[inline(never)]
    fn sustained_slowdown(&self, start: usize, end: usize) -> Option<Finding> {
        let earlier = (1..=start.min(BEHIND - 1) / BLOCK).map(|block| start - block * BLOCK);
        let mut paces: Vec<_> =
            earlier.map(|from| self.pace(from, from + BLOCK)).filter(|own| own.is_finite()).collect();
        let usual = median(&mut paces).filter(|&usual| usual > 0.0)?;
        let is_slow = |from: usize, to: usize| (2.0 * usual..f64::INFINITY).contains(&self.pace(from, to));
        let blocks = (start..end - BLOCK).step_by(BLOCK).take_while(|&from| is_slow(from, from + BLOCK)).count();
        let last = start + blocks * BLOCK;
        let is_sustained = blocks >= SUSTAINED.0 && self.values[last] - self.values[start] >= SUSTAINED.1;
        let value = self.pace(start, last);
        (is_sustained && is_slow(start, start + 1)).then(|| Finding {
            step: self.steps[start + 1],
            value,
            usual,
            size: value / usual,
            near: (self.steps[start], self.steps[last]),
            recovered: (last + BLOCK < end).then(|| self.steps[last]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Series, Watch};

    #[test]
    fn pieces_give_what_the_whole_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for watch in [Watch::Both, Watch::Pace] {
            let mut time = 0.0;
            let mut draw = |step: usize| {
                time += if step % 3000 < 100 { 3.0 } else { 1.0 };
                if watch == Watch::Pace { time } else { random.f64() + f64::from(random.u8(..) == 0) * 50.0 }
            };
            let values: Vec<_> = (0..40_000).map(&mut draw).collect();
            let search = |range: std::ops::Range<usize>, is_piece| {
                let mut series = Series::new(watch, is_piece);
                range.for_each(|step| series.push(step as f64, values[step]));
                series
            };
            let expected = search(0..values.len(), false).finish();
            assert!(expected.len() > 10);
            for _ in 0..20 {
                let (mut whole, mut start) = (Series::new(watch, false), 0);
                while start < values.len() {
                    let most = [50, 9000][random.usize(..2)];
                    let end = values.len().min(start + random.usize(..most));
                    whole.absorb(search(std::mem::replace(&mut start, end)..end, true));
                }
                assert_eq!(format!("{:?}", whole.finish()), format!("{expected:?}"));
            }
        }
    }
}
