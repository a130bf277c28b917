//! Whether several logs in a folder are one run: its ranks, its attempts, its splits or its metrics.

use std::ffi::OsString;

use super::Found;
use super::content::{Candidate, stem};
use crate::call::Options;
use crate::log::{Log, Strand, Weave, words};

/// What stands before the number of a rank in a file's name.
const RANKS: [&str; 7] = ["rank", "r", "worker", "gpu", "proc", "process", "node"];
/// With so many digits, the part of a name that differs is a time.
const TIME_DIGITS: usize = 8;

/// The runs that `logs` make, each with its name in the folder if there are several.
pub fn runs(mut logs: Vec<Candidate>, options: &Options) -> Vec<(Option<OsString>, Found)> {
    // Files of one metric each are the log only for want of a proper one.
    if logs.iter().any(|log| log.heading.is_none()) {
        logs.retain(|log| log.heading.is_none());
    }
    // A history is often saved twice, as `history.csv` and `history.json`.
    logs.dedup_by(|later, first| later.stem() == first.stem() && later.names().eq(first.names()));
    match woven(&logs, options) {
        Some(log) => vec![(None, Found::Log(log))],
        None => {
            let is_alone = logs.len() == 1;
            let name = |log: &Candidate| log.path.file_name().filter(|_| !is_alone).map(Into::into);
            logs.into_iter().map(|log| (name(&log), Found::file(log.path, options))).collect()
        }
    }
}

/// One log of all of `logs`, if their names and their counters show that they belong together.
pub fn woven(logs: &[Candidate], options: &Options) -> Option<Log> {
    let mut strands: Vec<_> = logs.iter().map(|log| log.strand(options)).collect();
    let stems: Vec<_> = logs.iter().map(Candidate::stem).collect();
    let weave = if logs.first()?.heading.is_some() {
        logs.iter().all(|log| log.heading.is_some()).then_some(())?;
        // Bare values cannot be joined with steps.
        if logs.iter().any(is_stepped_metric) {
            strands = logs.iter().filter(|log| is_stepped_metric(log)).map(|log| log.strand(options)).collect();
        }
        Weave::SideBySide
    } else if logs.len() == 1 {
        return None;
    } else if let Some(ranks) = ranks(&stems) {
        strands.iter_mut().zip(ranks).for_each(|(strand, rank)| strand.worker = Some(rank.into()));
        Weave::Interleaved
    } else if differ_by_time(&stems) && logs.windows(2).all(|pair| carries_on(&pair[0], &pair[1])) {
        Weave::InTurn
    } else if !share_a_counter(logs) {
        return None;
    } else if let Some(splits) = splits(&stems) {
        strands.iter_mut().zip(splits).for_each(|(strand, split)| strand.prefix = vec![split]);
        // As people say them, training comes first.
        strands.sort_by_key(|strand| !strand.prefix[0].to_ascii_lowercase().starts_with("train"));
        Weave::SideBySide
    } else {
        logs.iter().zip(&stems).all(|(log, stem)| log.metrics().eq([&**stem])).then_some(Weave::SideBySide)?
    };
    Some(Log::woven(strands, weave))
}

/// Whether `log` holds one metric, against a step.
pub fn is_stepped_metric(log: &Candidate) -> bool {
    log.heading.as_ref().is_some_and(|heading| heading.names.len() > 1)
}

impl Candidate {
    fn stem(&self) -> String {
        stem(self.path.file_name().unwrap_or_default())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.sample.columns.iter().map(|column| &*column.name).filter(|&name| name != "column_1")
    }

    fn metrics(&self) -> impl Iterator<Item = &str> {
        self.names().filter(|name| words::counter(name).is_none())
    }

    pub fn strand(&self, options: &Options) -> Strand {
        Strand { heading: self.heading.clone(), ..Log::of_file(self.sample.format, self.path.clone(), options).into() }
    }
}

/// If the names differ in just one piece, the piece before it and that piece of each.
fn differing<'a>(names: &[Vec<&'a str>]) -> Option<(&'a str, Vec<&'a str>)> {
    let first = names.first().filter(|first| names.iter().all(|name| name.len() == first.len()))?;
    let mut places = (0..first.len()).filter(|&place| names.iter().any(|name| name[place] != first[place]));
    let place = places.next().filter(|_| places.next().is_none())?;
    let pieces: Vec<_> = names.iter().map(|name| name[place]).collect();
    let is_distinct = (1..pieces.len()).all(|index| !pieces[..index].contains(&pieces[index]));
    is_distinct.then(|| (first[..place].last().copied().unwrap_or_default(), pieces))
}

/// The words of a name, with each number as a word of its own.
fn pieces(name: &str) -> Vec<&str> {
    let runs =
        words::of(name).flat_map(|word| word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()));
    runs.filter_map(|run| str::from_utf8(run).ok()).collect()
}

fn is_number(piece: &str) -> bool {
    piece.bytes().all(|byte| byte.is_ascii_digit())
}

/// Ranks count from zero, which tells them from the `r8` and `r16` of two settings.
fn ranks(stems: &[String]) -> Option<Vec<String>> {
    let (before, numbers) = differing(&stems.iter().map(|stem| pieces(stem)).collect::<Vec<_>>())?;
    let is_counted = numbers.iter().enumerate().all(|(index, number)| number.parse() == Ok(index));
    (is_counted && words::has_any(before, &RANKS)).then(|| (0..numbers.len()).map(|rank| rank.to_string()).collect())
}

fn splits(stems: &[String]) -> Option<Vec<String>> {
    let (_, names) = differing(&stems.iter().map(|stem| words::of(stem).collect()).collect::<Vec<_>>())?;
    names.iter().all(|name| words::is_split(name)).then(|| names.into_iter().map(Into::into).collect())
}

/// Whether the names are the same but for one stretch of numbers that is long enough for a date.
fn differ_by_time(stems: &[String]) -> bool {
    let without_time = |stem: &String| {
        let pieces = pieces(stem);
        let stretches = pieces.chunk_by(|a, b| is_number(a) == is_number(b)).map(<[&str]>::concat);
        stretches
            .map(|stretch| if is_number(&stretch) && stretch.len() >= TIME_DIGITS { None } else { Some(stretch) })
            .collect()
    };
    let names: Vec<Vec<_>> = stems.iter().map(without_time).collect();
    names[0].contains(&None) && names.iter().all(|name| *name == names[0])
}

/// A resumed run starts at a checkpoint, which may lie somewhat before the end of the attempt before it.
fn carries_on(earlier: &Candidate, later: &Candidate) -> bool {
    let ends = |log: &Candidate| {
        let counter = *log.sample.counters().first()?;
        let mut numbers = counter.numbers.iter().flatten().copied();
        Some((counter.name.clone(), numbers.clone().next()?, numbers.next_back()?))
    };
    let carries = |((name, first, last), (own, start, _))| name == own && start > first && start * 2.0 >= last;
    ends(earlier).zip(ends(later)).is_some_and(carries)
}

fn share_a_counter(logs: &[Candidate]) -> bool {
    let has = |log: &Candidate, name: &str| log.sample.counters().iter().any(|counter| *counter.name == *name);
    logs[0].sample.counters().iter().any(|counter| logs.iter().all(|log| has(log, &counter.name)))
        || logs.iter().all(|log| log.sample.counters().is_empty())
}
