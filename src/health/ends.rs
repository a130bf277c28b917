//! The last rows of a log, of which only the counters, the clocks and the marks of an end are kept.

use std::path::Path;
use std::sync::Arc;

use super::median;
use crate::base::error::{Position, Result};
use crate::base::words;
use crate::discover::unless_unreadable;
use crate::engine::{Gather, Reader};
use crate::log::{Join, Layout, Log, WALL_TIME};
use crate::record::{Cell, ColumnId, Kind, Names, Row, Sink};

/// The columns that say in seconds when a row was written, the most trusted first.
pub const CLOCKS: [&str; 9] = [
    WALL_TIME,
    "_timestamp",
    "time_total_s",
    "timestamp",
    "time/time_elapsed",
    "elapsed_time",
    "_runtime",
    "t",
    "time",
];
/// The columns in which a writer records its end, each with what that is called.
const MARKS: [(&str, &str); 3] = [
    ("done", "its last row has done=true"),
    ("train_runtime", "Trainer has logged its final train_runtime"),
    ("train/train_runtime", "Trainer has logged its final train_runtime"),
];

/// A row, and the finite number that it has in some column.
type Point = (usize, f64);

/// Some of a log's last rows.
#[derive(Default)]
pub struct Ends {
    pub rows: usize,
    columns: Vec<(Arc<str>, Vec<Point>)>,
    /// The places in `columns` of the counters, from the best one to tell progress by.
    counters: Vec<usize>,
    /// The numbers among the parameters that the last row repeats, as Tune's rows do.
    pub parameters: Vec<Cell>,
}

impl Ends {
    /// The last `rows` of `log`, or none if it cannot be read. Whoever reads all of it reports that.
    pub fn read(log: &Log, rows: usize, reader: &mut Reader) -> Result<Self> {
        let mut ends = Self::default();
        if unless_unreadable(reader.feed(log, Some(rows), &mut ends))?.is_none() {
            return Ok(Self::default());
        }
        let names = || ends.columns.iter().map(|(name, _)| &**name);
        ends.counters =
            words::axes(names()).into_iter().filter_map(|axis| names().position(|own| own == axis)).collect();
        Ok(ends)
    }

    /// Its counters, from the best one to tell progress by.
    pub fn counters(&self) -> Vec<&str> {
        self.counters.iter().map(|&place| &*self.columns[place].0).collect()
    }

    pub fn clock(&self) -> Option<&'static str> {
        // `time` is as often that of one step.
        let runs_on = |times: &[Point]| match times {
            [(_, first), .., (_, last)] => {
                times.is_sorted_by_key(|&(_, time)| time) && (*last >= 1.5 * first || last - first >= 60.0)
            }
            _ => false,
        };
        CLOCKS
            .into_iter()
            .find(|&clock| if clock == "time" { runs_on(self.points(clock)) } else { !self.points(clock).is_empty() })
    }

    fn points(&self, name: &str) -> &[Point] {
        self.columns.iter().find(|(own, _)| **own == *name).map_or(&[], |(_, points)| points)
    }

    pub fn values(&self, name: &str) -> impl DoubleEndedIterator<Item = f64> {
        self.points(name).iter().map(|&(_, value)| value)
    }

    pub fn last(&self, name: &str) -> Option<f64> {
        self.values(name).next_back()
    }

    /// The writer's record of its end, in words. Trainer may log an evaluation after it, at the same step.
    ///
    /// Unless it `trusts_done`, that column may be about an episode.
    pub fn mark(&self, trusts_done: bool) -> Option<&'static str> {
        let steps = self.counters().first().map_or(&[][..], |name| self.points(name));
        let last_step = steps.chunk_by(|a, b| a.1 == b.1).next_back().map(|rows| rows[0].0);
        let is_set = |&(name, _): &(&str, &str)| {
            let from = last_step.filter(|_| name != MARKS[0].0).unwrap_or(self.rows.saturating_sub(1));
            self.points(name).last().is_some_and(|&(row, value)| row >= from && value != 0.0)
        };
        MARKS.into_iter().skip(usize::from(!trusts_done)).find(is_set).map(|(_, words)| words)
    }

    /// The usual amount by which the column `name` rises, where it does.
    pub fn gap(&self, name: &str) -> Option<f64> {
        let rises = self.points(name).windows(2).map(|pair| pair[1].1 - pair[0].1);
        median(&mut Vec::from_iter(rises.filter(|&rise| rise > 0.0)))
    }

    /// The usual seconds from a step's first row to that of the next, and the seconds for each unit of `counter`.
    pub fn pace(&self, counter: Option<&str>) -> Option<(f64, Option<f64>)> {
        /// A longer gap than so many usual ones is a wait in the queue, and no evaluation.
        const WAIT: f64 = 100.0;
        let clock = self.clock()?;
        let (times, mut counts) = (self.points(clock), counter.map_or(Vec::new(), |name| self.points(name).to_vec()));
        counts.dedup_by_key(|(_, count)| *count);
        // The first count may have begun before these rows did.
        let time_of = |row: usize| Some(times[times.binary_search_by_key(&row, |&(row, _)| row).ok()?].1);
        let timed: Vec<_> = counts.iter().skip(1).filter_map(|&(row, count)| Some((time_of(row)?, count))).collect();
        let mut strides: Vec<_> = timed.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1)).collect();
        strides.retain(|&(seconds, units)| seconds >= 0.0 && units > 0.0);
        let usual = median(&mut Vec::from_iter(strides.iter().map(|&(seconds, _)| seconds).filter(|&own| own > 0.0)));
        strides.retain(|&(seconds, _)| usual.is_some_and(|usual| seconds <= WAIT * usual));
        let (seconds, units) = strides.iter().fold((0.0, 0.0), |sum, stride| (sum.0 + stride.0, sum.1 + stride.1));
        Some((self.gap(clock)?.max(usual.unwrap_or_default()), (units > 0.0).then(|| seconds / units)))
    }
}

/// The part of `log` that has the times of its rows, where the whole hides them, as a Trainer's history does.
pub fn timed_part(log: &Log) -> Option<&Log> {
    let Layout::Composite(composite) = &log.layout else { return None };
    composite
        .components
        .last()
        .filter(|last| composite.join == Join::InTurn && !last.renames.is_empty())
        .map(|last| &last.log)
}

impl Sink for Ends {
    fn push(&mut self, row: Row, _: Position, names: &Names) -> Result<()> {
        self.parameters.clear();
        for cell in &row.record.cells {
            let name = names.get(cell.column);
            self.parameters.extend((name.is_parameter && cell.value.kind.is_number()).then_some(cell));
            let is_mark = || MARKS.iter().any(|(mark, _)| **mark == *name.text);
            if name.is_parameter || !(name.is_counter() || CLOCKS.contains(&&*name.text) || is_mark()) {
                continue;
            }
            let number = match cell.value.kind {
                Kind::Bool => Some(cell.value.bits as f64),
                Kind::Text => Some(f64::from(matches!(row.text(cell.value), b"true" | b"True"))).filter(|_| is_mark()),
                _ => cell.value.as_float().filter(|number| number.is_finite()),
            };
            let Some(number) = number else { continue };
            let place = self.columns.iter().position(|(own, _)| *own == name.text).unwrap_or_else(|| {
                self.columns.push((name.text.clone(), Vec::new()));
                self.columns.len() - 1
            });
            self.columns[place].1.push((self.rows, number));
        }
        self.rows += 1;
        Ok(())
    }
}

impl Gather for Ends {
    fn begin(&mut self, _: &Arc<Path>, _: &[(ColumnId, Kind)], _: &Names) -> Result<()> {
        *self = Self::default();
        Ok(())
    }
}
