//! The settings that a script has saved among its results, in a file such as `summary.json` or `run_info.txt`.

use std::path::{Path, PathBuf};

use super::listings;
use crate::base::words;
use crate::discover::last_resort::may_be_scores;
use crate::formats;
use crate::log::{File, Folder, plain_name, stem};
use crate::syntax::json::{last_of_each, members, object};

/// So many files of a folder are tried.
pub const TRIES: usize = 4;

/// The most bytes that the file at `path` may have. A longer one holds predictions, or text to train on.
pub fn longest(path: &Path) -> u64 {
    if plain_name(path).ends_with(".txt") { 16 << 10 } else { 4 << 20 }
}

/// The files in `folder` that may describe the training in `log`, from the most likely on.
pub fn in_folder(folder: &Folder, log: Option<&Path>) -> Vec<PathBuf> {
    const OF_RUNS: [&str; 9] =
        ["summary", "meta", "metadata", "info", "manifest", "run", "experiment", "setup", "environment"];
    /// A data set has a seed of its own.
    const OF_OTHERS: [&str; 5] = ["data", "dataset", "split", "system", "class"];
    let log = log.map(stem).unwrap_or_default();
    // `best.json` goes with `best_history.csv`.
    let leads_log = |own: &str| log.strip_prefix(own).is_some_and(|rest| rest.starts_with(['_', '-', '.']));
    let place = |file: &File| match file.parts()? {
        (own, _) if words::has_any(&own.replace("meta_data", "metadata"), &OF_OTHERS) => None,
        (own, "json") if leads_log(own) => Some(0),
        _ if may_be_scores(file) => Some(1),
        (own, "json") if words::has_any(own, &OF_RUNS) => Some(2),
        (own, "csv") if own.ends_with("summary") => Some(3),
        (own, "txt") if words::has_any(own, &["summary", "info", "results"]) => Some(4),
        // What a job has printed is read as console output, and an evaluation has settings of its own.
        (own, "txt") if !words::is_history(own) && !words::has_split(own) && !words::is_metric(own) => Some(5),
        _ => None,
    };
    let mut found: Vec<_> = folder.files().filter_map(|file| Some((place(&file)?, file.name))).collect();
    found.sort();
    found.into_iter().map(|(_, name)| folder.path_of(name)).collect()
}

/// What takes the settings out of the content of `path`, as a JSON object.
pub fn reader(path: &Path) -> fn(&[u8]) -> Vec<u8> {
    match &*plain_name(path) {
        name if name.ends_with(".csv") => |table| settings(&listings::table_to_json(table)),
        name if name.ends_with(".txt") => |text| {
            // A report lists its items after dashes.
            let text = String::from_utf8_lossy(text);
            let lines = text.split_inclusive('\n').map(|line| line.strip_prefix("- ").unwrap_or(line));
            settings(&listings::to_json(&String::from_iter(lines)))
        },
        _ => settings,
    }
}

/// A result that is taken for a setting would tell the seeds of one setting apart. So only known names count.
fn settings(json: &[u8]) -> Vec<u8> {
    object(last_of_each(known(json, 2)))
}

/// The members of `json` that are named like settings, and all of those under a key such as `config`.
fn known(json: &[u8], depth: usize) -> Vec<(String, &[u8])> {
    /// Under any other key, the settings may be those of one among several runs.
    const SECTIONS: [&str; 7] = ["model", "training", "train", "optimizer", "optim", "setup", "agent"];
    let (mut sections, mut own, mut held) = (Vec::new(), Vec::new(), Vec::new());
    for (key, value) in members(json).unwrap_or_default() {
        match value {
            _ if formats::holds_settings(&key, value) => held.extend(members(value).unwrap_or_default()),
            [b'{', ..] if depth > 0 && SECTIONS.contains(&&*key) => sections.extend(known(value, depth - 1)),
            [b'[' | b'{', ..] => {}
            _ if is_chosen(&key) => own.push((key, value)),
            _ => {}
        }
    }
    // The last of a name counts.
    [sections, own, held].concat()
}

/// Whether `name` is that of a setting, as `beta` and `lr` are, and `f_beta` and `last_lr` are not.
fn is_chosen(name: &str) -> bool {
    const REACHED: [&str; 7] = ["last", "actual", "run", "used", "counter", "norm", "learned"];
    const PREFIXES: [&str; 8] = ["n", "num", "max", "seq", "base", "embed", "embedding", "latent"];
    let mut words = words::of(name);
    let is_plain = words.next().is_some_and(|first| words::has_any(first, &PREFIXES)) || words.next().is_none();
    let is_choice = is_plain && words::may_be_setting(name) && !words::has_any(name, &["size"]);
    (words::is_setting(name) || is_choice) && !words::is_result(name) && !words::has_any(name, &REACHED)
}
