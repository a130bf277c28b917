//! Whether two samples are of one training.

use foldhash::HashSet;

use super::{Column, Sample};
use crate::base::words;

/// How many values in a row hardly two trainings have in common.
const TELLING_VALUES: usize = 5;

impl Sample {
    pub fn has_columns_of(&self, other: &Self) -> bool {
        self.columns.iter().map(|own| &own.name).eq(other.columns.iter().map(|own| &own.name))
    }

    /// The values of its first few metrics that could tell one training from another. A schedule could not.
    fn series(&self) -> impl Iterator<Item = Vec<f64>> {
        const METRICS: usize = 64;
        let is_metric =
            |column: &&Column| words::is_metric(&column.name) && !words::has_any(&column.name, &["lr", "rate"]);
        let values = |column: &Column| column.numbers.iter().flatten().copied().collect::<Vec<_>>();
        self.columns.iter().filter(is_metric).filter(|column| column.varies()).map(values).take(METRICS)
    }

    /// Whether one of its metrics starts with the same values as one of `other`, perhaps rounded. One of the two may
    /// have a value from before training in front.
    pub fn has_values_of(&self, other: &Self) -> bool {
        let equal = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-3 * a.abs());
        let follows = |a: &[f64], b: &[f64]| a.len().min(b.len()) > TELLING_VALUES && equal(&a[1..], b);
        let agree = |a: &[f64], b: &[f64]| equal(a, b) || follows(a, b) || follows(b, a);
        let theirs: Vec<_> = other.series().collect();
        self.series().any(|ours| theirs.iter().any(|theirs| agree(&ours, theirs)))
    }

    /// The rounded first values of each metric, where there are enough that hardly another training has the same.
    pub fn fingerprints(&self) -> HashSet<Vec<String>> {
        // An event file keeps only so much of a value, which may round the other way.
        let spell = |value: &f64| format!("{:.2e}", *value as f32);
        let starts = self.series().flat_map(|values| {
            let skips = 0..=usize::from(values.len() > TELLING_VALUES);
            skips.map(move |skip| values[skip..].iter().take(TELLING_VALUES).map(spell).collect())
        });
        starts.filter(|start: &Vec<_>| HashSet::from_iter(start).len() == start.len()).collect()
    }
}
