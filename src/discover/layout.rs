//! Whether several logs in a folder are one run: its ranks, its attempts, its splits or its metrics.

use foldhash::{HashMap, HashSet};

use super::attempts::TIME_DIGITS;
use super::choose::Runs;
use super::content::Candidate;
use super::counters::{self, Counted};
use super::sample::INDEX;
use super::{Found, rank};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Options;
use crate::formats;
use crate::log::{Component, Heading, Join, Log, STEP, TrackedFs, WALL_TIME, stem};

/// What stands before the number of a rank in a file's name.
const RANKS: [&str; 8] = ["rank", "r", "worker", "gpu", "proc", "process", "node", "device"];
/// The letters that a time may have.
const TIME_WORDS: [&str; 17] =
    ["t", "z", "h", "m", "s", "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The runs that `logs` make, each with its name in the folder if there are several. Both are in natural order.
pub fn runs(mut logs: Vec<Candidate>, fs: &TrackedFs) -> Result<Runs> {
    drop_lesser(&mut logs);
    if let Some(log) = composite(&logs) {
        return Ok(vec![(None, Found::Log(log))]);
    }
    let ranked = rank::sorted(&logs, fs)?;
    let Some(&best) = ranked.first() else { return Ok(Vec::new()) };
    let main_logs = rank::main_logs(&ranked);

    // A log of another kind, such as a JSON file beside `train.csv` and `val.csv`, must not keep those apart.
    let is_alike =
        |log: &Candidate| log.path.extension() == best.path.extension() && log.sample.format == best.sample.format;
    let kin: Vec<_> = logs.iter().filter(|log| main_logs.contains(&*log.path) || is_alike(log)).collect();
    if kin.len() < logs.len()
        && let Some(log) = composite(kin).map(Found::Log).filter(|log| log.holds(&best.path))
    {
        return Ok(vec![(None, log)]);
    }
    let claim = |log: &Candidate| log.path.file_name().filter(|_| main_logs.len() > 1).map(Into::into);
    let runs = logs.iter().filter(|log| main_logs.contains(&*log.path));
    Ok(runs.map(|log| (claim(log), log.found_for_later(fs.call.options))).collect())
}

/// Drops the logs that never stand for a run beside the others. [`Run::other_logs`](super::Run::other_logs) has them.
fn drop_lesser(logs: &mut Vec<Candidate>) {
    // Files of one metric each are the log only for want of a proper one.
    if logs.iter().any(|log| log.heading.is_none()) {
        logs.retain(|log| log.heading.is_none());
    }
    // Nor does a renamed monitor, which may be an evaluation's, stand beside a history.
    if logs.iter().any(|log| log.sample.origin.is_none()) {
        logs.retain(|log| log.sample.origin.is_none());
    }
    // Beside `train.log` and `val.log`, a `train_batch.log` is one more log of the same run.
    let stems: HashSet<_> = logs.iter().map(|log| stem(&log.path)).collect();
    let is_finer = |log: &Candidate| {
        let is_twin = |(rest, last)| words::is_split(rest) && words::counter(last).is_some() && stems.contains(rest);
        stem(&log.path).rsplit_once(['_', '-']).is_some_and(is_twin)
    };
    if logs.iter().all(|log| is_finer(log) || words::is_split(&stem(&log.path))) {
        logs.retain(|log| !is_finer(log));
    }
    // A `history.json` with `gru/loss` and `lstm/loss` only collects what `gru.json` and `lstm.json` hold.
    let collects = |log: &Candidate| {
        let owners = log.metrics().filter_map(|name| Some(name.split_once('/')?.0));
        let owners = owners.filter(|&owner| stems.contains(owner) && !rank::run_key(owner.as_ref()).is_empty());
        owners.collect::<HashSet<_>>().len() > 1 && rank::run_key(&log.path).is_empty()
    };
    logs.retain(|log| !collects(log));
}

/// One log of all of `logs`, if their names and their counters show that they belong together.
pub fn composite<'a>(logs: impl IntoIterator<Item = &'a Candidate>) -> Option<Log> {
    let logs = &Vec::from_iter(logs)[..];
    let mut components: Vec<_> = logs.iter().map(|log| log.component()).collect();
    let stems: Vec<_> = logs.iter().map(|log| stem(&log.path)).collect();
    let join = if logs.first()?.heading.is_some() {
        logs.iter().all(|log| log.heading.is_some()).then_some(())?;
        // Bare values cannot be joined with steps.
        if logs.iter().any(|log| is_stepped_metric(log)) {
            components = logs.iter().filter(|log| is_stepped_metric(log)).map(|log| log.component()).collect();
        }
        Join::SideBySide
    } else if logs.len() == 1 || logs.iter().any(|log| log.sample.is_events()) {
        return None;
    } else if let Some(ranks) = ranks(&stems) {
        components.iter_mut().zip(ranks).for_each(|(component, rank)| component.worker = Some(rank.into()));
        Join::Interleaved
    } else if (differ_by_time(&stems) || are_jobs(logs, &stems))
        && logs.windows(2).all(|pair| carries_on(logs[0], pair[0], pair[1]))
    {
        Join::InTurn
    } else if !share_a_counter(logs) {
        return None;
    } else if logs.iter().zip(&stems).all(|(log, stem)| log.metrics().eq([&**stem])) {
        components.iter_mut().zip(logs).for_each(|(component, log)| log.name_after_file(component));
        Join::SideBySide
    } else if let Some(splits) = splits(&stems) {
        components.iter_mut().zip(splits).for_each(|(component, split)| component.prefix = vec![split]);
        // As people say them, training comes first.
        components.sort_by_key(|component| !component.prefix[0].to_ascii_lowercase().starts_with("train"));
        Join::SideBySide
    } else if name_metrics(&stems) {
        let mut names = logs.iter().flat_map(|log| log.names().filter(|name| !is_shared(name) || *name == INDEX));
        let mut seen = HashSet::default();
        if !names.all(|name| seen.insert(name)) {
            components.iter_mut().zip(logs).for_each(|(component, log)| log.name_after_file(component));
        }
        Join::SideBySide
    } else {
        return None;
    };
    let samples: HashMap<_, _> = logs.iter().map(|log| (&*log.path, &log.sample)).collect();
    let counted: Vec<_> =
        components.iter().map(|own| Counted::of(samples[own.log.path()], own.heading.as_ref())).collect();
    Some(counters::compose(components, join, &counted))
}

/// Whether `log` holds one metric, against a step.
pub fn is_stepped_metric(log: &Candidate) -> bool {
    log.heading
        .as_ref()
        .is_some_and(|heading| heading.names.len() > 1 && heading.names.iter().any(|name| is_shared(name)))
}

/// Whether a column says when a row was written.
fn is_shared(name: &str) -> bool {
    [INDEX, WALL_TIME].contains(&name) || words::counter(name).is_some()
}

impl Candidate {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.sample.columns.iter().map(|column| &*column.name)
    }

    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        self.names().filter(|name| !is_shared(name))
    }

    /// Gives the name of the file to its one metric, or else puts it before the names of its columns.
    fn name_after_file(&self, component: &mut Component) {
        let (file, has_counter) = (stem(&self.path), !self.sample.counters().is_empty());
        let rename = |name: &str| match name {
            INDEX if !has_counter => STEP.into(),
            INDEX => format!("{file}_index"),
            _ if is_shared(name) => name.into(),
            _ => file.clone(),
        };
        if self.sample.is_table && self.metrics().count() == 1 {
            let names = self.names().map(rename).collect();
            component.heading = Some(Heading { has_header: self.sample.has_header, skips_first: false, names });
        } else if !self.metrics().eq([&*file]) {
            component.prefix = vec![file];
        }
    }

    /// As [`Self::found`], but a format that only the content has shown is told again when the rows are read.
    /// The first line of a log of JSON lines looks like a document until there is a second.
    fn found_for_later(&self, options: &Options) -> Found {
        let named = Found::file(self.path.clone(), options);
        let is_same = named.known().is_none_or(|known| known.format == self.sample.format);
        if is_same && self.sample.format != formats::BY_PATTERN { named } else { self.found() }
    }

    pub fn component(&self) -> Component {
        Component { heading: self.heading.clone(), ..Log::of_file(self.sample.format, self.path.clone()).into() }
    }
}

/// If the names differ in just one piece, the piece before it and that piece of each.
fn differing<'a>(names: &[Vec<&'a str>]) -> Option<(&'a str, Vec<&'a str>)> {
    let first = names.first().filter(|first| names.iter().all(|name| name.len() == first.len()))?;
    let mut places = (0..first.len()).filter(|&place| names.iter().any(|name| name[place] != first[place]));
    let place = places.next().filter(|_| places.next().is_none())?;
    let pieces: Vec<_> = names.iter().map(|name| name[place]).collect();
    let is_distinct = are_distinct(&pieces);
    is_distinct.then(|| (first[..place].last().copied().unwrap_or_default(), pieces))
}

fn are_distinct(names: &[&str]) -> bool {
    names.iter().collect::<HashSet<_>>().len() == names.len()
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

/// Whether `name` is only that of a rank, as `worker_3` is.
pub fn is_rank(name: &str) -> bool {
    matches!(pieces(name)[..], [word, number] if word.len() > 1 && words::has_any(word, &RANKS) && is_number(number))
}

/// Ranks count from zero, which tells them from the `r8` and `r16` of two settings. Workers may count from one.
fn ranks(stems: &[String]) -> Option<Vec<String>> {
    let (before, numbers) = differing(&stems.iter().map(|stem| pieces(stem)).collect::<Vec<_>>())?;
    let counts_from = |first: usize| numbers.iter().zip(first..).all(|(number, rank)| number.parse() == Ok(rank));
    let first = if words::has_any(before, &["worker"]) && counts_from(1) { 1 } else { 0 };
    let ranks = (first..first + numbers.len()).map(|rank| rank.to_string());
    (counts_from(first) && words::has_any(before, &RANKS)).then(|| ranks.collect())
}

/// The split in each name, if nothing else differs. `train_log` and `eval_results` differ only in that.
fn splits(stems: &[String]) -> Option<Vec<String>> {
    let telling: Vec<Vec<_>> =
        stems.iter().map(|stem| words::of(stem).filter(|word| !words::is_filler(word)).collect()).collect();
    let (_, names) = differing(&telling)?;
    names.iter().all(|name| words::is_split_of_file(name)).then(|| names.into_iter().map(Into::into).collect())
}

/// Whether each name is that of a metric, and has no word of its own that could be a run's, as `loss_seed1` has.
fn name_metrics(stems: &[String]) -> bool {
    let is_in_all = |word: &&str| stems.iter().all(|stem| words::of(stem).any(|own| own == *word));
    let common: Vec<_> = words::of(&stems[0]).filter(is_in_all).collect();
    let is_plain = |word: &str| {
        let is_bare =
            !word.ends_with(|last: char| last.is_ascii_digit()) || words::has_any(word, &["f1", "top1", "top5"]);
        is_bare && (words::is_metric(word) || words::is_measure(word) || words::is_filler(word))
    };
    let is_metric = |stem: &String| words::is_metric(stem) || words::is_measure(stem);
    stems.iter().all(|stem| is_metric(stem) && words::of(stem).all(|word| is_plain(word) || common.contains(&word)))
        && are_distinct(&stems.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Whether the names are the same but for one stretch of numbers that is long enough for a date.
fn differ_by_time(stems: &[String]) -> bool {
    let without_time = |stem: &String| {
        let mut pieces = pieces(stem);
        pieces.retain(|piece| !words::has_any(piece, &TIME_WORDS));
        let stretches = pieces.chunk_by(|a, b| is_number(a) == is_number(b)).map(<[&str]>::concat);
        stretches
            .map(|stretch| if is_number(&stretch) && stretch.len() >= TIME_DIGITS { None } else { Some(stretch) })
            .collect()
    };
    let names: Vec<Vec<_>> = stems.iter().map(without_time).collect();
    names[0].contains(&None) && names.iter().all(|name| *name == names[0])
}

/// Whether the names of `logs` differ only in a number, as those of a job that was submitted again do.
fn are_jobs(logs: &[&Candidate], stems: &[String]) -> bool {
    let numbers = differing(&stems.iter().map(|stem| pieces(stem)).collect::<Vec<_>>());
    numbers.is_some_and(|(_, numbers)| numbers.iter().all(|number| is_number(number)))
        && logs.windows(2).all(|pair| pair[1].sample.late_start(&pair[0].sample).is_some())
}

/// A resumed run starts at a checkpoint: past the start of its `first` attempt, and in the second half of the `earlier`.
fn carries_on(first: &Candidate, earlier: &Candidate, later: &Candidate) -> bool {
    let ends = |log: &Candidate, name: &str| {
        let counter = log.sample.counters().into_iter().find(|counter| *counter.name == *name)?;
        let numbers = || counter.numbers.iter().flatten().copied();
        Some((numbers().next()?, numbers().next_back()?))
    };
    // The coarsest counter that starts elsewhere decides.
    let verdict = |name: &str| {
        let ((origin, _), (_, last), (start, _)) = (ends(first, name)?, ends(earlier, name)?, ends(later, name)?);
        (start != origin).then_some(start > origin && start * 2.0 >= last)
    };
    earlier.sample.counters().iter().find_map(|counter| verdict(&counter.name)) == Some(true)
}

fn share_a_counter(logs: &[&Candidate]) -> bool {
    let has = |log: &Candidate, name: &str| log.sample.counters().iter().any(|counter| *counter.name == *name);
    logs[0].sample.counters().iter().any(|counter| logs.iter().all(|log| has(log, &counter.name)))
        || logs.iter().all(|log| log.sample.counters().is_empty())
}
