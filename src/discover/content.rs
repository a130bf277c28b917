//! Finding logs by what they hold, at the cost of a bounded number of looks in each folder.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::sample::Sample;
use crate::base::error::Result;
use crate::base::pattern::Pattern;
use crate::call::Options;
use crate::log::{File, Folder, Heading, Look, STEP, WALL_TIME, plain_name, words};
use crate::source::strip_suffix;

/// After so many looks that found no log, the rest of a folder is left alone.
pub const MISSES: usize = 16;
const ENDINGS: [&str; 8] = ["csv", "tsv", "jsonl", "ndjson", "json", "txt", "log", "dat"];
/// Files that lie beside logs and never are one.
const NEVER: [&str; 16] = [
    "*config.json",
    "*params.json",
    "*args.json",
    "*experiment_state*",
    "*variant-state*",
    "*search_gen_state*",
    "*tokenizer*",
    "*special_tokens*",
    "*vocab*",
    "*requirements*",
    "*readme*",
    "*license*",
    "*.index.json",
    "merges.txt",
    "command.txt",
    "error.txt",
];
/// Files with these in their names are looked at first.
const PROMISING: [&str; 9] = ["log", "hist", "metric", "train", "result", "progress", "loss", "stat", "seed"];

/// A file that holds a training log, or one metric of one.
pub struct Candidate {
    pub path: PathBuf,
    pub sample: Sample,
    /// The names for its columns, if it holds one metric that only the file's name tells.
    pub heading: Option<Heading>,
}

/// What the looks into a folder have shown.
#[derive(Default)]
pub struct Examined {
    /// In natural order.
    pub logs: Vec<Candidate>,
    /// The other files that were looked at, each with the reason why it is no log.
    pub passed_over: Vec<(PathBuf, String)>,
    /// How many files were not looked at, because of [`MISSES`].
    pub unseen: usize,
}

/// Whether a file is worth a look, going by its name.
pub fn may_be_log(file: &File) -> bool {
    file.plain.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
        && !NEVER.iter().any(|pattern| Pattern::matches_ends(pattern, &file.plain))
}

/// A file's name without its endings.
pub fn stem(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    let name = strip_suffix(&name);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).into()
}

/// Looks at the files that `is_wanted` picks. Fails only if the call has to end.
pub fn examine(folder: &Folder, is_wanted: impl Fn(&File) -> bool, look: &Look) -> Result<Examined> {
    let mut paths: Vec<_> =
        folder.paths(folder.files().filter(is_wanted).map(|file| file.name)).into_iter().enumerate().collect();
    paths.sort_by_cached_key(|(_, path)| !PROMISING.iter().any(|part| plain_name(path).contains(part)));
    let (mut examined, mut logs) = (Examined { unseen: paths.len(), ..Examined::default() }, Vec::new());
    for (place, path) in paths {
        if examined.passed_over.len() == MISSES {
            break;
        }
        examined.unseen -= 1;
        match judge(path.clone(), false, look)? {
            Ok(candidate) => logs.push((place, candidate)),
            Err(reason) => examined.passed_over.push((path, reason)),
        }
    }
    logs.sort_by_key(|&(place, _)| place);
    Ok(Examined { logs: logs.into_iter().map(|(_, log)| log).collect(), ..examined })
}

/// Takes a file for a log, or says why not. `is_metric` says that its place shows it to be named after a metric.
pub fn judge(path: PathBuf, is_metric: bool, look: &Look) -> Result<Result<Candidate, String>> {
    let sample = match Sample::of(&path, look) {
        Err(error) if error.ends_call() => return Err(error),
        Err(error) => return Ok(Err(error.to_string())),
        Ok(sample) => sample,
    };
    let (name, options) = (stem(path.file_name().unwrap_or_default()), look.call.options);
    let heading = heading(&sample, &name, is_metric || words::is_metric(&name), options);
    Ok(match sample.objection(options).filter(|_| heading.is_none()) {
        Some(reason) => Err(reason.into()),
        None => Ok(Candidate { path, sample, heading }),
    })
}

/// Knows a file of one metric: bare values, steps and values, or a download from TensorBoard.
fn heading(sample: &Sample, name: &str, is_metric: bool, options: &Options) -> Option<Heading> {
    let own: Vec<_> = sample.columns.iter().map(|column| &*column.name).collect();
    let is_bare = is_metric && !sample.has_header;
    let names: &[&str] = match (&own[..], &sample.columns[..]) {
        _ if !options.new_columns.is_empty() || !sample.columns.iter().all(|column| column.is_numeric()) => {
            return None;
        }
        (["Wall time", "Step", "Value"], _) => &[WALL_TIME, STEP, name],
        ([counter, "value" | "Value"], _) if is_metric && sample.rises() => &[counter, name],
        (_, [_]) if is_bare && sample.rows > 1 => &[name],
        (_, [step, _]) if is_bare && step.numbers.iter().flatten().all(|step| step.fract() == 0.0) => {
            if sample.rows == 1 || sample.rises_by(&[step]) { &[STEP, name] } else { return None }
        }
        _ => return None,
    };
    Some(Heading { has_header: sample.has_header, names: names.iter().map(|&name| name.into()).collect() })
}
