//! What the names of columns, files and folders tend to mean.

const SPLITS: [&str; 7] = ["train", "training", "val", "valid", "validation", "eval", "test"];
/// From the coarsest to the finest.
const COUNTERS: [&str; 11] =
    ["generation", "round", "epoch", "episode", "iteration", "iter", "itr", "update", "timestep", "step", "batch"];
const METRICS: [&str; 14] =
    ["map", "lr", "ppl", "f1", "auc", "iou", "miou", "dice", "top1", "mse", "mae", "rmse", "bleu", "psnr"];

/// The runs of letters and digits in `name`.
pub fn of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether `name` has one of the lower-case `words`, in any case.
pub fn has_any(name: &str, words: &[&str]) -> bool {
    of(name).any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

/// Whether `name` is that of a part of the data, such as `train`.
pub fn is_split(name: &str) -> bool {
    SPLITS.iter().any(|split| name.eq_ignore_ascii_case(split))
}

/// If a column counts the progress of training, how finely: an epoch gives a lower number than a step.
pub fn counter(name: &str) -> Option<usize> {
    const QUALIFIERS: [&str; 7] = ["global", "current", "total", "train", "training", "env", "trainer"];
    let name = name.rsplit('/').next()?.to_ascii_lowercase();
    let mut words = of(&name).skip_while(|word| QUALIFIERS.contains(word));
    let word = words.next().filter(|_| words.next().is_none())?;
    COUNTERS.iter().position(|&counter| word.strip_suffix('s').unwrap_or(word) == counter)
}

/// Whether `name` is that of something that training measures.
pub fn is_metric(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    has(&["loss", "reward", "return"]) || (has(&["acc"]) && !has(&["acce", "acco", "acci"])) || has_any(&name, &METRICS)
}
