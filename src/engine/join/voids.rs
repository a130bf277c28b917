//! Which points a restart has voided. Reads and followers both go by the two rules here.
//!
//! - A *marker* voids every point from its step on that was written before it. In its own file the position decides
//!   that. Across files the time does and, without a time or on a tie, the order of the files.
//! - A file whose first point was written after the last point of another is a *later attempt*. For each of its
//!   columns it voids the other's points from its own first step of that column on.

use std::path::Path;

use foldhash::HashMap;

use super::timeline::ordered;
use crate::base::error::Place;
use crate::base::notes::{Notes, Topic};
use crate::record::{ColumnId, Marker};

/// Where and when one row of points was written.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub step: i64,
    /// Zero if it is not known.
    pub time: f64,
    pub offset: u64,
}

fn known(time: f64) -> Option<u64> {
    (time != 0.0 && time.is_finite()).then(|| ordered(time))
}

/// All that the rules need to know about one file.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The times of its first and its last point.
    times: Option<(f64, f64)>,
    /// For each column, its first step and its highest.
    steps: HashMap<ColumnId, (i64, i64)>,
    markers: Vec<Marker>,
}

impl History {
    /// Takes the time of a later point.
    pub fn add_time(&mut self, time: f64) {
        self.times.get_or_insert((time, time)).1 = time;
    }

    /// Takes the next points of a column, as their first step and their highest.
    pub fn add_steps(&mut self, column: ColumnId, first: i64, highest: i64) {
        let steps = self.steps.entry(column).or_insert((first, highest));
        steps.1 = steps.1.max(highest);
    }

    /// Takes the next marker. One that was met before changes nothing, so a scan may be repeated.
    pub fn add_marker(&mut self, marker: Marker) {
        if self.markers.last().is_none_or(|last| last.offset < marker.offset) {
            self.markers.push(marker);
        }
    }

    pub fn has_points(&self) -> bool {
        self.times.is_some()
    }

    pub fn has_markers(&self) -> bool {
        !self.markers.is_empty()
    }

    /// Whether all of this file's points were written before the first of `other`.
    pub fn is_followed_by(&self, other: &Self) -> bool {
        self.end().zip(other.beginning()).is_some_and(|(end, beginning)| end < beginning)
    }

    fn beginning(&self) -> Option<u64> {
        known(self.times?.0)
    }

    /// A clock that was set back must not make a file a later attempt of itself.
    fn end(&self) -> Option<u64> {
        Some(known(self.times?.1)?.max(self.beginning()?))
    }
}

/// Why a row is void.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Marker,
    /// The row was written between two markers of the same step, which its writer may not have meant.
    RepeatedMarker,
}

/// The verdicts on a run's files, which are numbered in their order.
#[derive(Debug, Default, PartialEq)]
pub struct Voids {
    /// For a file and a column, the step from which a later attempt voids some of its points.
    attempts: HashMap<(usize, ColumnId), i64>,
    /// Each file's markers, by offset.
    own: Vec<Lowest<u64>>,
    /// The markers that have a time, by that and their file.
    timed: Lowest<(u64, usize)>,
    /// Those that have none, by their file.
    untimed: Lowest<usize>,
    /// Every marker, by its file.
    all: Lowest<usize>,
    /// For each step, the first marker that has it, and its file.
    firsts: HashMap<i64, (usize, Marker)>,
}

impl Voids {
    pub fn of(histories: &[&History]) -> Self {
        let markers = || {
            histories.iter().enumerate().flat_map(|(file, own)| own.markers.iter().map(move |&marker| (file, marker)))
        };
        let mut firsts = HashMap::default();
        for (file, marker) in markers() {
            let (first_file, first) = firsts.entry(marker.step).or_insert((file, marker));
            if *first_file != file && known(marker.time).is_some() && marker.time < first.time {
                (*first_file, *first) = (file, marker);
            }
        }
        let own = |own: &&History| Lowest::of(own.markers.iter().map(|marker| (marker.offset, marker.step, 0)));
        let by_file = |(file, marker): (usize, Marker)| (file, marker.step, file);
        Self {
            attempts: attempts(histories),
            own: histories.iter().map(own).collect(),
            timed: Lowest::of(
                markers().filter_map(|(file, marker)| Some(((known(marker.time)?, file), marker.step, file))),
            ),
            untimed: Lowest::of(markers().filter(|(_, marker)| known(marker.time).is_none()).map(by_file)),
            all: Lowest::of(markers().map(by_file)),
            firsts,
        }
    }

    /// Whether both void the same points, given that markers are only ever added.
    pub fn is_like(&self, other: &Self) -> bool {
        self.attempts == other.attempts && self.all == other.all
    }

    /// The step from which a later attempt voids a column's points in `file`.
    pub fn attempt_from(&self, file: usize, column: ColumnId) -> Option<i64> {
        self.attempts.get(&(file, column)).copied()
    }

    /// Whether a marker voids this row of `file`.
    pub fn marker_over(&self, file: usize, row: Written) -> Option<Cause> {
        if self.firsts.is_empty() {
            return None;
        }
        let others = match known(row.time) {
            Some(time) => [self.timed.after((time, file), file), self.untimed.after(file, file)],
            None => [self.all.after(file, file), None],
        };
        let own = self.own.get(file).and_then(|own| own.after(row.offset, usize::MAX));
        let step = others.into_iter().chain([own]).flatten().min().filter(|&step| step <= row.step)?;
        let (first_file, first) = self.firsts[&step];
        let is_after_first = match known(first.time).zip(known(row.time)) {
            _ if first_file == file => first.offset <= row.offset,
            Some((marked, written)) => (marked, first_file) < (written, file),
            None => first_file < file,
        };
        Some(if is_after_first { Cause::RepeatedMarker } else { Cause::Marker })
    }
}

/// Goes through the files from the one that ended last, with the lowest first steps of all that began after its end.
fn attempts(histories: &[&History]) -> HashMap<(usize, ColumnId), i64> {
    let sorted_by = |time: fn(&History) -> Option<u64>| {
        let mut files: Vec<_> =
            histories.iter().enumerate().filter_map(|(file, own)| Some((time(own)?, file))).collect();
        files.sort_unstable();
        files
    };
    let (mut beginnings, ends) = (sorted_by(History::beginning), sorted_by(History::end));
    let (mut lowest, mut voided) = (HashMap::<ColumnId, i64>::default(), HashMap::default());
    for (end, file) in ends.into_iter().rev() {
        while let Some((_, later)) = beginnings.pop_if(|&mut (beginning, _)| beginning > end) {
            for (&column, &(first, _)) in &histories[later].steps {
                lowest.entry(column).and_modify(|step| *step = first.min(*step)).or_insert(first);
            }
        }
        for (&column, &(_, highest)) in &histories[file].steps {
            voided.extend(lowest.get(&column).filter(|&&from| from <= highest).map(|&from| ((file, column), from)));
        }
    }
    voided
}

/// Markers in the order of a key, which tell the lowest step after any key in logarithmic time.
///
/// Each entry has the two lowest steps from there on that come from different files, so that one file can be left out.
#[derive(Debug, Default, PartialEq)]
struct Lowest<K>(Vec<(K, [Option<Candidate>; 2])>);

/// A marker's step, and its file.
type Candidate = (i64, usize);

impl<K: Ord + Copy> Lowest<K> {
    /// Takes each marker as its key, its step and its file.
    fn of(markers: impl Iterator<Item = (K, i64, usize)>) -> Self {
        let mut entries: Vec<_> = markers.map(|(key, step, file)| (key, [Some((step, file)), None])).collect();
        entries.sort_by_key(|&(key, _)| key);
        for index in (1..entries.len()).rev() {
            let candidates = [entries[index - 1].1, entries[index].1].into_iter().flatten().flatten();
            let lowest = candidates.clone().min();
            let of_another_file = candidates.filter(|&(_, file)| lowest.is_some_and(|(_, own)| own != file)).min();
            entries[index - 1].1 = [lowest, of_another_file];
        }
        Self(entries)
    }

    fn after(&self, key: K, except: usize) -> Option<i64> {
        let (_, lowest) = self.0.get(self.0.partition_point(|&(own, _)| own <= key))?;
        lowest.iter().flatten().find(|&&(_, file)| file != except).map(|&(step, _)| step)
    }
}

/// The points of the selected columns that one row for each step leaves out.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    /// Those that lost their step to a different value.
    pub replaced: usize,
    /// Those that a later attempt voided, without a marker.
    pub outlived: usize,
    /// Those under a [`Cause::RepeatedMarker`].
    pub purged: usize,
}

impl Losses {
    /// Adds one note on the log at `path`, if anything was lost.
    pub fn note(self, path: &Path, notes: &mut Notes) {
        let causes = [
            (self.replaced, "lost their step to a later value"),
            (self.outlived, "were voided by a later attempt"),
            (
                self.purged,
                "were voided by a restart marker that repeats an earlier one, as when a closed writer is used again",
            ),
        ];
        if causes.iter().any(|&(count, _)| count > 0) {
            notes.add(Topic::LostPoints, || {
                let lost = causes.iter().filter(|(count, _)| *count > 0);
                let lost: Vec<_> = lost.map(|(count, cause)| format!("{count} of the points {cause}")).collect();
                (Place::file(path), format!("{}; order=\"written\" gives every point", lost.join(", and ")))
            });
        }
    }
}
