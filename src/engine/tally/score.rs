//! A run's score by one metric, and the row that goes with it.

use std::collections::VecDeque;

use super::figures::{Figures, Point};
use super::{Rank, Stamp};
use crate::record::Record;

/// What makes a score of a metric's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The mean of so many from the end, which is no score if one of them is not finite.
    Last(usize),
    /// This and the others pass over what is not finite.
    Highest,
    Lowest,
    Mean,
}

#[derive(Clone)]
pub struct Score {
    scope: Scope,
    /// The numbers that [`Scope::Last`] takes.
    recent: VecDeque<Point>,
    /// The number whose row stands for the run: the first of the best, or else the last that counts.
    chosen: Option<Point>,
    /// The shown cells of that row.
    pub row: Record,
}

impl Score {
    pub fn new(scope: Scope) -> Self {
        Self { scope, recent: VecDeque::new(), chosen: None, row: Record::default() }
    }

    /// Takes the next number, so many `times`. If it is chosen, this returns true and [`Self::row`] is to be filled.
    #[inline]
    pub fn add(&mut self, point: Point, times: u64) -> bool {
        if let Scope::Last(count) = self.scope {
            self.recent.extend(std::iter::repeat_n(point, count.min(times as usize)));
            self.recent.drain(..self.recent.len().saturating_sub(count));
        }
        let is_chosen = self.prefers(point, true);
        if is_chosen {
            self.chosen = Some(point);
            self.row.clear();
        }
        is_chosen
    }

    /// Whether `point` beats the one that is chosen, given which of them came later.
    #[inline]
    fn prefers(&self, point: Point, is_later: bool) -> bool {
        let (new, old) = (point.float(), self.chosen.map(Point::float));
        match self.scope {
            Scope::Last(_) => is_later,
            _ if !new.is_finite() => false,
            Scope::Mean => is_later,
            _ if old == Some(new) => !is_later,
            Scope::Highest => old.is_none_or(|old| new > old),
            Scope::Lowest => old.is_none_or(|old| new < old),
        }
    }

    /// As [`Figures::absorb`].
    pub fn absorb(&mut self, later: Self, order: impl Fn(Stamp) -> Rank) {
        let is_later = |point: Point| self.chosen.is_none_or(|chosen| order(point.stamp) >= order(chosen.stamp));
        if later.chosen.is_some_and(|point| self.prefers(point, is_later(point))) {
            (self.chosen, self.row) = (later.chosen, later.row);
        }
        if let Scope::Last(count) = self.scope {
            self.recent.extend(later.recent);
            self.recent.make_contiguous().sort_by_key(|point| order(point.stamp));
            self.recent.drain(..self.recent.len().saturating_sub(count));
        }
    }

    pub fn clear(&mut self) {
        self.recent.clear();
        self.chosen = None;
    }

    pub fn points(&mut self) -> impl Iterator<Item = &mut Point> {
        self.recent.iter_mut().chain(&mut self.chosen)
    }

    pub fn has_row(&self) -> bool {
        self.chosen.is_some()
    }

    /// Whether no earlier row could change it.
    pub fn is_complete(&self) -> bool {
        self.scope == Scope::Last(self.recent.len())
    }

    /// The score, if there is a finite one. `metric` are the figures of the same numbers.
    pub fn value(&self, metric: &Figures) -> Option<f64> {
        match self.scope {
            Scope::Highest | Scope::Lowest => self.chosen.map(Point::float),
            Scope::Mean => metric.finite_mean(),
            Scope::Last(_) => {
                let mut recent = Figures::default();
                self.recent.iter().for_each(|&point| recent.add(point, 1, true));
                recent.finite_mean().filter(|_| self.recent.iter().all(|point| point.float().is_finite()))
            }
        }
    }
}
