//! How far a run has come and how fast it goes, by the end of its log and by its budget.

use std::path::Path;

use super::announce;
use super::budget::{Budget, Unit};
use super::ends::{Ends, timed_part};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::discover::{Found, Run, first_number, parameters, unless_unreadable};
use crate::engine::Reader;
use crate::log::{Log, TrackedFs};

/// How many rows tell a run's pace.
const RECENT: usize = 128;
/// How many rows are searched for the start of the last epoch but one.
const TWO_EPOCHS: usize = 1 << 16;

/// What the end of a run's log says.
#[derive(Clone, Default)]
pub struct Course {
    /// The column that best counts its progress, and that column's last value.
    pub step: Option<(String, f64)>,
    /// The column that says when a row was written.
    pub clock: Option<&'static str>,
    /// The writer's record of its end, in words.
    pub mark: Option<&'static str>,
    pub progress: Option<Progress>,
    /// The usual seconds between its rows. It is found only for a run that could be stalled.
    pub gap: Option<f64>,
}

/// How much of its budget a run has used.
#[derive(Clone, Copy)]
pub struct Progress {
    pub budget: Budget,
    pub done: f64,
    pub reach: Reach,
    /// The seconds for each unit of the budget.
    pub pace: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Short,
    /// The budget ends before another row would be due.
    LastRow,
    Reached,
}

/// How much there is to find out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    LastRow,
    Budget,
    /// Also the pace of a run that has no budget.
    Pace,
}

impl Course {
    /// `reader` must select every column.
    pub fn of(run: &Run, root: &Path, depth: Depth, reader: &mut Reader, fs: &TrackedFs) -> Result<Self> {
        let Some(found) = &run.log else { return Ok(Self::default()) };
        announce(found, fs);
        let Some(log) = unless_unreadable(found.identify(reader.call))? else { return Ok(Self::default()) };
        // For most of the trials in a sweep, one row of one file is enough.
        let is_simple = log.members.len() == 1 && found.path().ends_with("result.json");
        let mut ends = Ends::read(&log, if is_simple { 1 } else { RECENT }, reader)?;
        let has_counters = !ends.counters().is_empty();
        let mut budgets = Vec::new();
        if depth != Depth::LastRow && (has_counters || is_simple) {
            let rows = parameters::read(run, root, fs, &mut reader.decoder, &mut Notes::default());
            budgets = Budget::all_in(&unless_unreadable(rows)?.unwrap_or_default(), &reader.decoder.names);
        }
        if is_simple && (!has_counters || !budgets.is_empty() || depth == Depth::Pace) {
            ends = Ends::read(&log, RECENT, reader)?;
        }
        let step = ends.counters().first().and_then(|&name| Some((name.to_owned(), ends.last(name)?)));
        let mut course = Self { step, clock: ends.clock(), mark: ends.mark(), ..Self::default() };
        for budget in budgets {
            course.progress = Progress::of(budget, (found, &log), &ends, reader, fs)?;
            if course.progress.is_some() {
                break;
            }
        }
        if course.progress.is_some() || depth == Depth::Pace {
            let timed = timed_part(&log).map(|part| Ends::read(part, RECENT, reader)).transpose()?;
            course.add_pace(run, timed.as_ref().unwrap_or(&ends), fs);
        }
        Ok(course)
    }

    fn add_pace(&mut self, run: &Run, ends: &Ends, fs: &TrackedFs) {
        let counter = self.progress.map_or(ends.counters().first().copied(), |own| own.budget.counter(ends));
        // Without a clock, the time that the run has taken so far is all that there is to go by.
        let by_files = || {
            let start = fs.stamp(&parameters::saved_at_start(&run.folder)?).ok()?.modified;
            let taken = fs.stamp(run.log.as_ref()?.path()).ok()?.modified.duration_since(start).ok()?.as_secs_f64();
            let pace = taken / self.progress.map(|own| own.done).filter(|&done| done > 0.0)?;
            (taken >= 1.0).then_some((pace * ends.gap(counter?)?, Some(pace)))
        };
        if let Some((gap, pace)) = ends.pace(counter).or_else(by_files) {
            self.gap = Some(gap);
            self.progress.iter_mut().for_each(|progress| progress.pace = pace);
        }
    }
}

impl Progress {
    /// `None` if the log does not count in the unit of `budget`, or has gone so far past it that it is none.
    fn of(
        budget: Budget,
        (found, log): (&Found, &Log),
        ends: &Ends,
        reader: &mut Reader,
        fs: &TrackedFs,
    ) -> Result<Option<Self>> {
        let Some((counter, last)) = budget.counter(ends).and_then(|name| Some((name, ends.last(name)?))) else {
            return Ok(None);
        };
        let is_whole = ends.values(counter).all(|value| value.fract() == 0.0);
        let starts_at_zero = is_whole && first_number(found, counter, fs)? == Some(0.0);
        let (mut done, gap) = (last + f64::from(starts_at_zero), ends.gap(counter).unwrap_or(1.0));
        if done > 1.05 * budget.total + 2.0 * gap {
            return Ok(None);
        }
        // An epoch that has a row for each batch is not done just because it has begun.
        if budget.unit == Unit::Epochs && is_whole {
            let longer = (done >= budget.total).then(|| Ends::read(log, TWO_EPOCHS, reader)).transpose()?;
            done -= 1.0 - share_of_epoch(longer.as_ref().unwrap_or(ends), counter);
        }
        let reach = match () {
            _ if done >= budget.total => Reach::Reached,
            _ if done + gap > budget.total && !(budget.unit == Unit::Epochs && done.fract() != 0.0 && is_whole) => {
                Reach::LastRow
            }
            _ => Reach::Short,
        };
        Ok(Some(Self { budget, done, reach, pace: None }))
    }

    /// From 0 to 1.
    pub fn share(&self) -> f64 {
        (self.done / self.budget.total).clamp(0.0, 1.0)
    }
}

/// How much of the last epoch among `ends` has been logged, going by the rows of the one before. Half if that cannot tell.
fn share_of_epoch(ends: &Ends, counter: &str) -> f64 {
    let epochs: Vec<_> = ends.values(counter).collect();
    let mut lens = epochs.chunk_by(|a, b| a == b).rev().map(<[f64]>::len);
    match (lens.next().unwrap_or_default(), lens.next()) {
        // The rows of two epochs differ by one where the interval of logging does not divide them.
        (last, Some(before)) if last + 1 >= before => 1.0,
        (last, Some(before)) => last as f64 / before as f64,
        (..=2, None) => 1.0,
        _ => 0.5,
    }
}
