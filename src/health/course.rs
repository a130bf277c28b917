//! How far a run has come and how fast it goes, by the end of its log and by its budget.

use std::path::Path;

use super::announce;
use super::budget::{Budget, Unit};
use super::ends::{Ends, timed_part};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::discover::{Found, Run, first_number, parameters, unless_unreadable};
use crate::engine::Reader;
use crate::formats::trainer_state;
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
    /// No other row seems to be due, which only silence can confirm.
    LastRow,
    Reached,
}

impl Course {
    /// `reader` must select every column. A run that `may_stall` gets its pace even if it has no budget.
    pub fn of(run: &Run, root: &Path, may_stall: bool, reader: &mut Reader, fs: &TrackedFs) -> Result<Self> {
        let Some(found) = &run.log else { return Ok(Self::default()) };
        announce(found, fs);
        let Some(log) = unless_unreadable(found.identify(reader.call))? else { return Ok(Self::default()) };
        // For most of the trials in a sweep, one row of one file is enough.
        let is_simple = log.members.len() == 1 && found.path().ends_with("result.json");
        let mut ends = Ends::read(&log, if is_simple { 1 } else { RECENT }, reader)?;
        let has_counters = !ends.counters().is_empty();
        let mut budgets = Vec::new();
        if !ends.parameters.is_empty() {
            budgets = Budget::all_in(ends.parameters.iter(), &reader.decoder.names);
        } else if has_counters || is_simple {
            let rows = parameters::read(run, root, fs, &mut reader.decoder, &mut Notes::default());
            let rows = unless_unreadable(rows)?.unwrap_or_default();
            budgets = Budget::all_in(rows.iter().flat_map(|row| &row.record.cells), &reader.decoder.names);
            // A Trainer that was given epochs has worked out its steps.
            let steps = (log.format == &trainer_state::FORMAT).then(|| trainer_state::max_steps(log.path(), fs));
            let steps = steps.map(unless_unreadable).transpose()?.flatten().flatten().filter(|&steps| steps > 0);
            budgets
                .splice(..0, steps.map(|steps| Budget { name: "max_steps", unit: Unit::Steps, total: steps as f64 }));
        }
        if is_simple && (!has_counters || !budgets.is_empty() || may_stall) {
            ends = Ends::read(&log, RECENT, reader)?;
        }
        let step = ends.counters().first().and_then(|&name| Some((name.to_owned(), ends.last(name)?)));
        let mut course = Self { step, clock: ends.clock(), ..Self::default() };
        for budget in budgets {
            course.progress = Progress::of(budget, (found, &log), &ends, reader, fs)?;
            if course.progress.is_some() {
                break;
            }
        }
        course.mark = ends.mark(is_simple || course.progress.is_none_or(|progress| progress.reach != Reach::Short));
        if course.progress.is_some() || may_stall {
            let timed = timed_part(&log).map(|part| Ends::read(part, RECENT, reader)).transpose()?;
            course.add_pace(run, timed.as_ref().unwrap_or(&ends), fs);
        }
        Ok(course)
    }

    fn add_pace(&mut self, run: &Run, ends: &Ends, fs: &TrackedFs) {
        let counter = self.progress.map_or(ends.counters().first().copied(), |own| own.budget.counter(ends));
        // Without a clock, the time that the run has taken so far is all that there is to go by.
        let by_files = || {
            let log = run.log.as_ref().filter(|log| log.members().len() == 1)?;
            let start = fs.stamp(&parameters::saved_at_start(&run.folder)?).ok()?.modified;
            let taken = fs.stamp(log.path()).ok()?.modified.duration_since(start).ok()?.as_secs_f64();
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
        let (mut is_certain, mut is_inside) = (ends.values(counter).is_sorted(), false);
        // An epoch that has a row for each batch is not done just because it has begun.
        if budget.unit == Unit::Epochs && is_whole {
            let longer = (done >= budget.total).then(|| Ends::read(log, TWO_EPOCHS, reader)).transpose()?;
            let (last, before) = rows_of_last_epochs(longer.as_ref().unwrap_or(ends), counter);
            is_certain &= before.is_some_and(|before| last >= before);
            // The rows of two epochs differ by one where the interval of logging does not divide them.
            if let Some(before) = before.filter(|&before| last + 1 < before) {
                (done, is_inside) = (done - 1.0 + last as f64 / before as f64, true);
            } else if before.is_none() && last > 2 {
                (done, is_inside) = (done - 0.5, true);
            }
        }
        let reach = match () {
            _ if done >= budget.total && is_certain => Reach::Reached,
            _ if done + gap > budget.total && !is_inside => Reach::LastRow,
            _ => Reach::Short,
        };
        Ok(Some(Self { budget, done, reach, pace: None }))
    }

    /// From 0 to 1.
    pub fn share(&self) -> f64 {
        (self.done / self.budget.total).clamp(0.0, 1.0)
    }
}

/// How many rows among `ends` are of the last epoch, and how many of the one before it.
fn rows_of_last_epochs(ends: &Ends, counter: &str) -> (usize, Option<usize>) {
    let epochs: Vec<_> = ends.values(counter).collect();
    let mut lens = epochs.chunk_by(|a, b| a == b).rev().map(<[f64]>::len);
    (lens.next().unwrap_or_default(), lens.next())
}
