//! Finding logs by what they hold, at the cost of a bounded number of looks for each that is found.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::conventions::{self, Convention};
use super::identify::PRINTED;
use super::sample::{self, Column, INDEX, Sample};
use super::{identify, probe, rank};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Options;
use crate::formats;
use crate::log::{Access, File, Folder, Heading, STEP, TrackedFs, WALL_TIME, plain_name, stem};
use crate::syntax::text::{first_line, has_lone_cr};

/// After so many looks that found no log, the rest of a folder is left alone. [`examine`] counts anew after each log.
pub const MISSES: usize = 16;
/// A doubtful file is compared with the first so many logs. A folder may have thousands of both.
const SIBLINGS: usize = 64;
const ENDINGS: [&str; 9] = ["out", "csv", "tsv", "jsonl", "ndjson", "json", "txt", "log", "dat"];
/// Names that need no ending. Chainer calls its log `log`.
const BARE: [&str; 3] = ["log", "history", "progress"];
/// Files with these in their names are looked at first.
const PROMISING: [&str; 12] =
    ["reward", "acc", "curve", "log", "hist", "metric", "train", "result", "progress", "loss", "stat", "seed"];

/// A file that holds a training log, or one metric of one.
pub struct Candidate {
    pub path: PathBuf,
    pub sample: Sample,
    /// The names for its columns, if it holds one metric that only the file's name tells.
    pub heading: Option<Heading>,
}

/// A file that holds none.
pub struct Miss {
    path: PathBuf,
    reason: String,
    is_undecodable: bool,
    /// Its sample, kept in case it matches a sibling that is a log.
    doubtful: Option<Box<Sample>>,
}

/// What the looks into a folder have shown.
pub struct Examined {
    /// In natural order.
    pub logs: Vec<Candidate>,
    /// The other files that were looked at, each with the reason why it is no log.
    pub passed_over: Vec<(PathBuf, String)>,
    /// How many files were not looked at, because of [`MISSES`].
    pub unseen: usize,
    /// A table with a history's name whose text cannot be decoded.
    pub undecodable: Option<PathBuf>,
}

/// Whether a file is worth a look, going by its name.
pub fn may_be_log(file: &File) -> bool {
    file.parts().map_or(BARE.contains(&&*file.plain), |(_, ending)| ENDINGS.contains(&ending))
        && !conventions::says(&file.plain, Convention::NoLog)
}

/// Whether people also give this name to a table of final scores.
pub fn may_be_final(path: &Path) -> bool {
    conventions::says(&plain_name(path), Convention::Scores)
}

/// Whether `path` is named like a history, and starts with text that is not UTF-8 or whose lines end in CR alone.
fn is_undecodable(path: &Path, fs: &TrackedFs) -> Result<bool> {
    let is_table = [".csv", ".tsv", ".jsonl"].iter().any(|ending| plain_name(path).ends_with(ending));
    if !is_table || !(words::is_history(&stem(path)) || words::is_metric(&stem(path)) || may_be_final(path)) {
        return Ok(false);
    }
    let head = probe::unless_unreadable(identify::head(path, 1024, fs.call))?.unwrap_or_default();
    let line = first_line(&head);
    Ok(has_lone_cr(line) || line.contains(&0) || str::from_utf8(line).is_err_and(|error| error.error_len().is_some()))
}

fn is_promising(path: &Path) -> bool {
    let name = plain_name(path);
    PROMISING.iter().any(|part| name.contains(part))
}

/// Looks at the files that `is_wanted` picks. Fails only if the call has to end.
pub fn examine(folder: &Folder, is_wanted: impl Fn(&File) -> bool, fs: &TrackedFs) -> Result<Examined> {
    let mut paths: Vec<_> =
        folder.paths(folder.files().filter(is_wanted).map(|file| file.name)).into_iter().enumerate().collect();
    // The files of a data set are numbered, and may well be called `train_0001.json`.
    let is_console = |path: &Path| formats::is_console_name(&plain_name(path));
    let printed: HashSet<_> = paths.iter().filter(|(_, path)| is_console(path)).map(|(_, path)| stem(path)).collect();
    // Every `.log` is promising, and those of evaluations often outnumber those of trainings. These get half the looks.
    let is_of_training = |path: &Path| is_console(path) && words::has_any(&stem(path), &["train", "training"]);
    let of_training = paths.iter().filter(|(_, path)| is_of_training(path)).map(|&(place, _)| place);
    let preferred: Vec<_> = of_training.take(MISSES / 2).collect();
    paths.sort_by_cached_key(|(place, path)| {
        // Many consoles would use up the looks before the `a.json` beside `a.log` had one.
        let has_console = !is_console(path) && printed.contains(&stem(path));
        let is_numbered = stem(path).ends_with(|last: char| last.is_ascii_digit());
        (!has_console, !preferred.contains(place), !is_promising(path), is_numbered)
    });
    let (mut logs, mut misses, mut unseen) = (Vec::new(), Vec::new(), paths.len());
    let mut misses_in_a_row = 0;
    for (place, path) in paths {
        if misses_in_a_row == MISSES {
            break;
        }
        unseen -= 1;
        let verdict = judge(path, false, fs)?;
        misses_in_a_row = if verdict.is_ok() { 0 } else { misses_in_a_row + 1 };
        match verdict {
            Ok(log) => logs.push((place, log)),
            Err(miss) => misses.push((place, miss)),
        }
    }
    // Two kinds are known by their siblings: a log that has only just begun, and a metric with an unusual name.
    let families: HashSet<_> = logs.iter().map(|(_, log)| family(&log.path)).collect();
    let mut passed_over = Vec::new();
    let undecodable = misses.iter().find(|(_, miss)| miss.is_undecodable).map(|(_, miss)| miss.path.clone());
    for (place, Miss { path, reason, doubtful, .. }) in misses {
        let siblings = || logs.iter().take(SIBLINGS).map(|(_, log)| log);
        let is_alongside = |sample: &Sample| siblings().any(|log| log.runs_alongside(sample, &stem(&path)));
        let is_alike = |sample: &Sample| {
            let is_peer = |log: &Candidate| log.sample.has_columns_of(sample) && rank::are_unrelated(&log.path, &path);
            sample.is_in_first_epoch() && siblings().any(is_peer)
        };
        match doubtful.map(|sample| *sample) {
            Some(sample) if sample.has_just_begun() && (families.contains(&family(&path)) || is_alike(&sample)) => {
                logs.push((place, Candidate { path, sample, heading: None }));
            }
            Some(sample)
                if is_alongside(&sample)
                    && let heading @ Some(_) = heading(&sample, &path, true, fs.call.options) =>
            {
                logs.push((place, Candidate { path, sample, heading }));
            }
            _ => passed_over.push((path, reason)),
        }
    }
    logs.sort_by_key(|&(place, _)| place);
    Ok(Examined { logs: logs.into_iter().map(|(_, log)| log).collect(), passed_over, unseen, undecodable })
}

impl Candidate {
    /// Whether this is one metric without a header, and the file called `name` holds another at the same steps.
    fn runs_alongside(&self, other: &Sample, name: &str) -> bool {
        let (own, width) = (&self.sample, self.sample.columns.len());
        let is_alike = self.heading.is_some() && !own.has_header && !other.has_header && other.columns.len() == width;
        is_alike
            && other.rows > 1
            && !words::is_about_items(name)
            && match &other.columns[..] {
                // Without steps to compare, it could be any list of numbers.
                [only] => own.rows == other.rows && !other.has_more && words::has_split(name) && only.has_fractions(),
                columns => own.columns.iter().zip(columns).take(width - 1).all(|(own, other)| own.starts_like(other)),
            }
    }
}

/// A file's name without its numbers, its splits, and a counter such as the `batch` of `train_batch.log`.
fn family(path: &Path) -> String {
    let name = plain_name(path).replace(|char: char| char.is_ascii_digit(), "");
    words::of(&name).filter(|word| !words::is_split(word) && words::counter(word).is_none()).collect()
}

/// Takes a file for a log, or says why not. `is_metric` says that its place shows it to be named after a metric.
pub fn judge(path: PathBuf, is_metric: bool, fs: &TrackedFs) -> Result<Result<Candidate, Miss>> {
    let (name, options, mut size) = (stem(&path), fs.call.options, sample::HEAD);
    // A `label_map` is no mean average precision.
    let is_metric = is_metric || (words::is_metric(&name) && !words::has_any(&name, &["label", "class", "id"]));
    loop {
        let sample = match Sample::of(&path, size, fs) {
            Err(error) if error.ends_call() => return Err(error),
            Err(error) => {
                let is_undecodable = is_undecodable(&path, fs)?;
                return Ok(Err(Miss { path, reason: error.to_string(), is_undecodable, doubtful: None }));
            }
            Ok(sample) => sample,
        };
        let heading = heading(&sample, &path, is_metric, options).filter(|_| sample.format != formats::BY_PATTERN);
        // Two rows of a wide log may not fit into the first look, nor may all that a job prints before it trains.
        let may_show_more = sample.has_more && (sample.rows < 2 || matches!(sample.format.access, Access::Whole(_)));
        let is_console = sample.format == formats::BY_PATTERN;
        match sample.objection(&name, options).filter(|_| heading.is_none()) {
            None => return Ok(Ok(Candidate { path, sample, heading })),
            Some(_) if is_console && sample.has_more && size == sample::HEAD => size = sample::CONSOLE,
            Some(_) if may_show_more && size == sample::HEAD && is_promising(&path) => size = sample::DOCUMENT,
            Some(reason) => {
                let reason = if sample.is_printed && !is_console { PRINTED } else { reason }.into();
                let is_undecodable = is_undecodable(&path, fs)?;
                let is_doubtful = sample.has_just_begun() || !sample.has_header;
                return Ok(Err(Miss { path, reason, is_undecodable, doubtful: is_doubtful.then(|| sample.into()) }));
            }
        }
    }
}

/// Knows a file of one metric: bare values, steps and values, or a download from TensorBoard.
fn heading(sample: &Sample, path: &Path, is_metric: bool, options: &Options) -> Option<Heading> {
    let name = &*stem(path);
    let own: Vec<_> = sample.columns.iter().map(|column| &*column.name).collect();
    // The `train.txt` of a data set has whole numbers, such as the ids of users and items.
    let is_data_set = words::is_split(name) && !sample.columns.last().is_some_and(Column::has_fractions);
    let lacks_names = !sample.has_header && !is_data_set;
    let is_bare = lacks_names && is_metric;
    let is_measured = lacks_names && (is_metric || words::is_measure(name));
    // pandas calls a column without a name `0`, and that header looks like a row.
    let skips_first = is_bare
        && plain_name(path).ends_with(".csv")
        && match &sample.columns[..] {
            [only] => only.has_odd_start && only.numbers[0] == Some(0.0),
            [index, _] => index.numbers[0].is_none(),
            _ => false,
        };
    let counts = |column: &Column| {
        column.numbers.iter().flatten().all(|step| step.fract() == 0.0)
            && (sample.rows == 1 || sample.rises_by(&[column]))
    };
    let names: &[&str] = match (&own[..], &sample.columns[..]) {
        _ if !options.new_columns.is_empty() || !sample.columns.iter().all(|column| column.is_numeric()) => {
            return None;
        }
        (["Wall time", "Step", "Value"], _) => &[WALL_TIME, STEP, name],
        ([WALL_TIME, STEP, metric], _) if *metric == name => &own,
        ([INDEX, "value" | "Value"], _) if is_metric => &[STEP, name],
        ([counter, "value" | "Value"], _) if is_metric && sample.rises() => &[counter, name],
        (_, [_]) if is_bare && sample.rows > 1 => &[name],
        (_, [step, _]) if is_bare && counts(step) => &[STEP, name],
        // d3rlpy counts both.
        (_, [epoch, step, _]) if is_measured && sample.rows > 1 && counts(epoch) && counts(step) => {
            &["epoch", STEP, name]
        }
        (_, columns @ [first, ..]) if is_bare && is_history_of_several(sample, name) => {
            let (has_step, numbered) = (counts(first), (1..).map(|number| format!("{name}_{number}")));
            let names = has_step.then(|| STEP.into()).into_iter().chain(numbered).take(columns.len()).collect();
            return Some(Heading { has_header: false, skips_first, names });
        }
        _ => return None,
    };
    Some(Heading { has_header: sample.has_header, skips_first, names: names.iter().map(|&name| name.into()).collect() })
}

/// Whether a table without a header, in a file called `name`, is a few losses or rewards for each round of training.
fn is_history_of_several(sample: &Sample, name: &str) -> bool {
    (2..=8).contains(&sample.columns.len())
        && sample.rows >= 5
        && words::is_objective(name)
        && !words::is_about_items(name)
        && sample.columns.iter().any(Column::has_fractions)
}
