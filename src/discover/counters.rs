//! Which columns the logs of one run are joined on. Their first rows decide, so that a tail and a whole read agree.

use std::sync::Arc;

use super::sample::{HEAD, Sample};
use crate::base::error::Result;
use crate::base::words;
use crate::log::{Component, Composite, Heading, Join, Layout, Log, Merging, STEP, TrackedFs};

/// The counters of one log, each with whether it keeps rising. An episode's length does not, nor a batch in an epoch.
pub struct Counted(Vec<(Arc<str>, bool)>);

impl Counted {
    /// A `heading` gives the columns of `sample` the names that they have in the run.
    pub fn of(sample: &Sample, heading: Option<&Heading>) -> Self {
        let name = |index: usize| {
            heading.and_then(|own| own.names.get(index)).map_or(&*sample.columns[index].name, String::as_str)
        };
        let skipped = usize::from(heading.is_some_and(|own| own.skips_first));
        let counters = sample
            .columns
            .iter()
            .enumerate()
            .filter(|&(index, own)| own.is_numeric() && words::counter(name(index)).is_some());
        Self(
            counters
                .map(|(index, own)| (name(index).into(), keeps_rising(own.numbers.iter().skip(skipped).flatten())))
                .collect(),
        )
    }

    /// Looks into `log` if its format does not tell. `None` if it has no rows yet, or cannot be read.
    pub fn of_log(log: &Log, fs: &TrackedFs) -> Result<Option<Self>> {
        let rising = |names: &[Arc<str>]| Some(Self(names.iter().map(|name| (name.clone(), true)).collect()));
        Ok(match (&log.layout, log.format.merging) {
            (Layout::Composite(composite), _) => rising(&composite.counters),
            (_, Merging::ByStep | Merging::ByTime(_)) => rising(&[STEP.into()]),
            _ => match Sample::of(log.path(), HEAD, fs) {
                Err(error) if error.ends_call() => return Err(error),
                sample => sample.ok().filter(|sample| sample.rows > 0).map(|sample| Self::of(&sample, None)),
            },
        })
    }

    fn rises(&self, name: &str) -> Option<bool> {
        self.0.iter().find(|(own, _)| **own == *name).map(|&(_, rises)| rises)
    }
}

/// Whether `numbers` fall at most once, as they do when a run is resumed, and not for most of the time.
fn keeps_rising<'a>(numbers: impl Iterator<Item = &'a f64>) -> bool {
    let numbers: Vec<_> = numbers.collect();
    let falls = numbers.windows(2).filter(|pair| pair[1] < pair[0]).count();
    falls == 0 || (falls == 1 && numbers.len() > 2)
}

/// One log of `components`, whose logs with rows have the counters in `counted`.
pub fn compose(components: Vec<Component>, join: Join, counted: &[Counted]) -> Log {
    let names = counted.iter().take(1).flat_map(|first| &first.0).map(|(name, _)| &**name);
    let mut common: Vec<_> = names.filter(|name| counted.iter().all(|own| own.rises(name).is_some())).collect();
    let is_steady = |name: &&str| counted.iter().all(|own| own.rises(name) == Some(true));
    if join == Join::SideBySide && common.iter().any(is_steady) {
        common.retain(is_steady);
    }
    // Rows that count different things cannot be paired, not even by their positions.
    let is_at_odds = join == Join::SideBySide && common.is_empty() && counted.iter().any(|own| !own.0.is_empty());
    let counters = words::outer_counters(common.into_iter());
    Composite { components, join: if is_at_odds { Join::InTurn } else { join }, counters }.into()
}
