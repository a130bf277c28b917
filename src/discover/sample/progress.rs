//! The counters of a sample, and whether they rise.

use std::cmp::Ordering;

use super::{Column, PHASES, Sample};
use crate::base::words;

impl Sample {
    /// If it starts well after the first row of `earlier`: their finest counter that shows so, and where it starts.
    pub fn late_start<'a>(&self, earlier: &'a Self) -> Option<(&'a Column, f64)> {
        earlier.counters().into_iter().rev().find_map(|counter| {
            let later = self.column(&counter.name)?;
            let start = later.first()?;
            // A run that logs more seldom starts later too, but only by its own gap.
            let gap = later.gap().into_iter().chain(counter.gap()).reduce(f64::max)?;
            (start > counter.first()? + gap / 2.0 && start > 1.5 * gap).then_some((counter, start))
        })
    }

    /// Its counters, from the coarsest on.
    pub fn counters(&self) -> Vec<&Column> {
        let is_counter = |column: &&Column| column.is_numeric() && words::counter(&column.name).is_some();
        let mut counters: Vec<_> = self.columns.iter().filter(is_counter).collect();
        counters.sort_by_key(|column| words::counter(&column.name));
        counters
    }

    /// Whether some counter rises, or all of them taken together do, as an epoch and a batch within it.
    pub fn rises(&self) -> bool {
        let counters = self.counters();
        self.rises_by(&counters) || counters.chunks(1).any(|counter| self.rises_by(counter))
    }

    /// Whether `counters` rise at least four times as often as they fall, apart from a resume.
    pub fn rises_by(&self, counters: &[&Column]) -> bool {
        let at = |row: usize| counters.iter().map(|column| *column.numbers.get(row)?).collect::<Option<Vec<_>>>();
        let rows: Vec<_> = (0..self.rows).filter_map(|row| Some((row, at(row)?))).collect();
        let phases: Vec<_> = self.labels(&PHASES).filter_map(|column| column.labels.as_ref()).collect();
        let order = |pair: &[(usize, Vec<f64>)]| match pair[0].1.partial_cmp(&pair[1].1) {
            // A script that appends to its log counts from the start again each time that it is run.
            Some(Ordering::Greater) if pair[1].1 == rows[0].1 && rows[0].1.iter().all(|&first| first <= 1.0) => None,
            Some(Ordering::Greater) if phases.iter().any(|own| own.get(pair[0].0) != own.get(pair[1].0)) => None,
            order => order,
        };
        let count = |wanted: Ordering| rows.windows(2).filter(|pair| order(pair) == Some(wanted)).count();
        // A short history may have been resumed once, and then counts a step a second time.
        let repeats = |at: usize| rows[at].1 < rows[at - 1].1 && rows[..at].iter().any(|own| own.1 == rows[at].1);
        let falls = Some(count(Ordering::Greater)).filter(|&falls| falls != 1 || !(1..rows.len()).any(repeats));
        count(Ordering::Less) >= falls.map_or(1, |falls| (4 * falls).max(1))
    }
}
