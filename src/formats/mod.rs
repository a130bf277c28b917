//! The formats, and the registry that lists them. A new format is one module here and one row of [`REGISTRY`].

mod csv;
mod dvclive;
mod evaluations;
mod events;
mod json;
mod jsonl;
mod mlflow;
mod monitor;
mod optuna;
mod sacred;
mod text;
mod trackio;
mod trainer_state;
mod wandb;

use std::cmp::Reverse;

use crate::base::pattern::Pattern;
use crate::log::Format;

/// Each format with names under which a run's folder usually holds it. The first row that a folder has gives its log.
pub static REGISTRY: &[(&Format, &[&str])] = &[
    (&jsonl::FORMAT, &["result.json"]),
    (&mlflow::files::FORMAT, &[]),
    (&monitor::FORMAT, &["*monitor.csv", "*monitor.json"]),
    (&jsonl::FORMAT, &["progress.json"]),
    (&csv::FORMAT, &["progress.csv"]),
    (&csv::FORMAT, &["progress.txt"]),
    (&csv::FORMAT, &["metrics.csv"]),
    (&csv::FORMAT, &["results.csv"]),
    (&jsonl::FORMAT, &["metrics.jsonl"]),
    (&sacred::FORMAT, &[]),
    (&dvclive::FORMAT, &[]),
    (&jsonl::FORMAT, &["metrics.json"]),
    (&jsonl::FORMAT, &["scalars.json"]),
    (&trainer_state::FORMAT, &["trainer_state.json"]),
    (&events::FORMAT, &["*tfevents*"]),
    (&json::FORMAT, &[]),
    (&wandb::FORMAT, &["*.wandb"]),
    (&evaluations::FORMAT, &["evaluations.npz"]),
    (&text::FORMAT, &[]),
    (&optuna::FORMAT, &[]),
    (&trackio::FORMAT, &[]),
];

/// The format that reads by [`Options::pattern`](crate::call::Options::pattern).
pub static BY_PATTERN: &Format = &text::FORMAT;

/// Every format once, in the order of the registry.
pub fn all() -> impl Iterator<Item = &'static Format> {
    let is_first = |index: usize| REGISTRY[..index].iter().all(|(earlier, _)| *earlier != REGISTRY[index].0);
    (0..REGISTRY.len()).filter(move |&index| is_first(index)).map(|index| REGISTRY[index].0)
}

/// The format that `format=` calls `name`.
pub fn named(name: &str) -> Option<&'static Format> {
    REGISTRY.iter().map(|&(format, _)| format).find(|format| format.name == name)
}

/// The format that a file's [plain name](crate::log::plain_name) usually means.
pub fn of_name(name: &str) -> Option<&'static Format> {
    best_pattern(name).map(|(usual, _)| usual)
}

/// The format that a plain name usually means, and a later one with an equal right to it, which only content can prove.
pub fn meanings(name: &str) -> Option<(&'static Format, Option<&'static Format>)> {
    let (usual, best) = best_pattern(name)?;
    Some((usual, patterns().find(|&(format, pattern)| format != usual && pattern == best).map(|(rival, _)| rival)))
}

/// A whole name tells most. How a name ends counts for more than what it contains, and a longer ending for more than a
/// shorter one.
fn best_pattern(name: &str) -> Option<(&'static Format, &'static str)> {
    // Nearly every pattern fails on its last byte, which is much quicker to compare than the rest.
    let may_match = |pattern: &str| pattern.ends_with('*') || pattern.as_bytes().last() == name.as_bytes().last();
    let matches = patterns().filter(|(_, pattern)| may_match(pattern) && Pattern::matches_ends(pattern, name));
    matches.min_by_key(|&(_, pattern)| Reverse((!pattern.starts_with('*'), !pattern.ends_with('*'), pattern.len())))
}

/// The patterns of every format's file names, in the order of the registry.
fn patterns() -> impl Iterator<Item = (&'static Format, &'static str)> {
    // A format's rows that follow one another would only repeat its patterns.
    let formats = REGISTRY.chunk_by(|a, b| a.0 == b.0).map(|rows| rows[0].0);
    formats.flat_map(|format| format.file_names.iter().map(move |&own| (format, own)))
}
