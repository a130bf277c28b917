//! Points that stand out of their series, and would otherwise keep it from being joined with the others.
//!
//! Say `loss` and `acc` are logged at the steps 1 to 100, and `loss` once more without a step, which a tracker records
//! as step 0. A merge from the end would give all of `acc` before it got past that point, and no row would have both
//! metrics. So such a *stray* is placed right after the point before it, here after step 100.
//!
//! A stray's step is below that of the point before it, and the series does not go on from there. Either its next
//! point is above both, or it has none and no series that is still rising was written later or ends at the same step.
//! Only series with times have strays.

use super::merge::{Key, NO_KEY};

/// For each series, its stray rows in order, and the key by which each is merged.
pub struct Strays(Vec<Vec<(usize, Key)>>);

impl Strays {
    /// `lens` has the length of each series. `key` and `time` are given a series and one of its rows.
    pub fn find(lens: &[usize], key: impl Fn(usize, usize) -> Key, time: impl Fn(usize, usize) -> Option<f64>) -> Self {
        let falls = |before: Key, at: Key| at < before && before != NO_KEY;
        let (mut found, mut fallen_ends, mut rising_ends) = (Vec::new(), Vec::new(), Vec::new());
        for (series, &len) in lens.iter().enumerate() {
            let Some(end_time) = len.checked_sub(1).and_then(|last| time(series, last)) else { continue };
            let (mut before, mut at) = (NO_KEY, key(series, 0));
            for row in 1..len {
                let next = key(series, row);
                if falls(before, at) && before < next {
                    found.push(Stray { series, row: row - 1, before, key: at });
                }
                (before, at) = (at, next);
            }
            match falls(before, at) {
                true => fallen_ends.push((Stray { series, row: len - 1, before, key: at }, end_time)),
                false => rising_ends.push((at, end_time)),
            }
        }
        for (stray, time) in fallen_ends {
            if rising_ends.iter().all(|&(end, end_time)| end != stray.key && end_time <= time) {
                found.push(stray);
            }
        }

        // Strays that follow the same step share a row only if their own steps are equal too.
        let mut keys: Vec<_> = found.iter().map(|stray| stray.key).collect();
        keys.sort_unstable();
        let mut strays = vec![Vec::new(); lens.len()];
        for Stray { series, row, before, key } in found {
            strays[series].push((row, before + keys.partition_point(|&other| other <= key) as Key));
        }
        Self(strays)
    }

    /// The key by which a row is merged, if it is a stray.
    #[inline]
    pub fn key(&self, series: usize, row: usize) -> Option<Key> {
        let strays = &self.0[series];
        strays.binary_search_by_key(&row, |&(row, _)| row).ok().map(|index| strays[index].1)
    }
}

struct Stray {
    series: usize,
    row: usize,
    /// The key of the row before it.
    before: Key,
    key: Key,
}
