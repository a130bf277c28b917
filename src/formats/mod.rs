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
    let row = REGISTRY.iter().find(|(_, usual)| usual.contains(&name));
    row.map(|&(format, _)| format).or_else(|| meanings(name).map(|(usual, _)| usual))
}

/// The format that a plain name usually means, and a later one with an equal right to it, which only content can prove.
///
/// A whole name tells most. How a name ends counts for more than what it contains, and a longer ending for more than a
/// shorter one.
pub fn meanings(name: &str) -> Option<(&'static Format, Option<&'static Format>)> {
    let weight = |pattern: &str| (!pattern.starts_with('*'), !pattern.ends_with('*'), pattern.len());
    let (mut best, mut rival) = (None::<(&Format, &str)>, None);
    // Each run of a sweep asks. Most patterns fail on their last byte, which is much quicker to compare than the rest.
    let last = name.as_bytes().last();
    for &(format, _) in REGISTRY {
        for &pattern in format.file_names {
            if (pattern.as_bytes().last() != last && !pattern.ends_with('*')) || !Pattern::matches_ends(pattern, name) {
                continue;
            }
            match best {
                Some((usual, own)) if own == pattern => rival = rival.or((format != usual).then_some(format)),
                Some((_, own)) if weight(own) >= weight(pattern) => {}
                _ => (best, rival) = (Some((format, pattern)), None),
            }
        }
    }
    best.map(|(usual, _)| (usual, rival))
}
