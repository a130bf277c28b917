//! What the names of columns, files and folders tend to mean.

use std::sync::Arc;

const SPLITS: [&str; 7] = ["train", "training", "val", "valid", "validation", "eval", "test"];
/// From the coarsest to the finest.
const COUNTERS: [&str; 16] = [
    "generation",
    "gen",
    "round",
    "epoch",
    "ep",
    "episode",
    "tick",
    "iteration",
    "iter",
    "itr",
    "it",
    "update",
    "timestep",
    "globalstep",
    "step",
    "batch",
];
/// Words that leave a counter a counter, as in `global_step` and `batch_idx`.
const QUALIFIERS: &str = "global current cur total train training trainer env time local comm communication optimizer \
    n nb nr no num number idx index count";
/// The counters that hardly anything but training has.
const OWN_COUNTERS: [&str; 7] = ["generation", "epoch", "episode", "iteration", "iter", "itr", "timestep"];
const OBJECTIVES: &str = "rew ret eprew eprewmean elbo nll";
const METRICS: &str = "map ap lr ppl perplexity f1 auc auroc iou miou dice top1 top5 mse mae rmse mape r2 bleu rouge psnr \
    snr ssim fid wer cer bpc ndcg mrr";
/// Words that are as likely in a data set.
const MEASURES: &str = "score error err cost fitness epsilon success win entropy kl precision recall objective regret";
/// Words for the things that a table has a row for, when it has none for each step.
const ITEMS: &str = "id idx label target file filename path image sample class fold cv trial seed model name layer \
    pred prediction size matrix";
/// Words that say no more than that something was written down.
const FILLERS: &str = "log history metric result stat progress curve data value epoch episode step per avg mean all";

/// The runs of letters and digits in `name`.
pub fn of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// As [`of`], and a capital after a small letter starts a word too.
fn humps(name: &str) -> impl Iterator<Item = &str> {
    let joins = |a: &u8, b: &u8| !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
    of(name).flat_map(move |word| word.as_bytes().chunk_by(joins)).filter_map(|word| str::from_utf8(word).ok())
}

/// Whether `own` is `word` in any case, or its plural.
fn is(own: &str, word: &str) -> bool {
    let ending = own.get(..word.len()).filter(|start| start.eq_ignore_ascii_case(word)).map(|_| &own[word.len()..]);
    matches!(ending, Some("" | "s" | "S" | "es"))
}

/// Whether `name` has one of the space-separated `words`, even as in `AverageEpRet` or `mAP50`.
fn mentions(name: &str, words: &str) -> bool {
    let bare = of(name).map(|own| own.trim_end_matches(|char: char| char.is_ascii_digit()));
    of(name).chain(bare).chain(humps(name)).any(|own| words.split(' ').any(|word| is(own, word)))
}

/// Whether `name` has one of the lower-case `words`, in any case.
pub fn has_any(name: &str, words: &[&str]) -> bool {
    of(name).any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

/// Whether `name` is that of a part of the data, such as `train`.
pub fn is_split(name: &str) -> bool {
    SPLITS.iter().any(|split| name.eq_ignore_ascii_case(split))
}

/// Whether `name` says which part of the data it is about, as `val_loss` does.
pub fn has_split(name: &str) -> bool {
    humps(name).any(is_split)
}

/// If a column counts the progress of training, how finely: an epoch gives a lower number than a step.
pub fn counter(name: &str) -> Option<usize> {
    let is_qualifier = |own: &str| QUALIFIERS.split(' ').any(|word| own.eq_ignore_ascii_case(word));
    // StyleGAN logs even its counters as statistics.
    let name = name.strip_suffix("/mean").unwrap_or(name).rsplit('/').next()?;
    let mut words = humps(name).filter(|own| !is_qualifier(own));
    let own = words.next().filter(|_| words.next().is_none())?;
    // `eps` and `step_time` are measured, not counted.
    let is_measured = own.eq_ignore_ascii_case("eps") || humps(name).last().is_some_and(|last| is(last, "time"));
    COUNTERS.iter().position(|counter| is(own, counter)).filter(|_| !is_measured)
}

/// The coarsest and the finest [`counter`] among `names`, which together order the rows of a log.
pub fn outer_counters<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Arc<str>> {
    let mut counters: Vec<_> = names.filter_map(|name| Some((counter(name)?, name))).collect();
    counters.sort_by_key(|&(fineness, _)| fineness);
    // Beside another counter, `steps` is the length of an episode.
    let finest = counters.iter().skip(1).rfind(|(_, name)| !name.eq_ignore_ascii_case("steps"));
    counters.first().into_iter().chain(finest).map(|&(_, name)| name.into()).collect()
}

/// Whether `name` is a [`counter`] that a data set is unlikely to have.
pub fn counts_training(name: &str) -> bool {
    counter(name).is_some_and(|index| OWN_COUNTERS.contains(&COUNTERS[index]))
}

/// Whether `name` is that of what training tries to improve: a loss, a reward or a return.
pub fn is_objective(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["loss", "reward", "return"].iter().any(|part| lower.contains(part)) || mentions(name, OBJECTIVES)
}

/// Whether `name` is that of something that training measures.
pub fn is_metric(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    is_objective(name)
        || (has(&["acc"]) && !has(&["acce", "acco", "acci", "vacc"]))
        || has(&["learning_rate", "learning rate"])
        || mentions(name, METRICS)
        || (has_split(name) && is_measure(name))
}

/// Whether `name` could be that of a metric, as `score` could.
pub fn is_measure(name: &str) -> bool {
    mentions(name, MEASURES) || (counter(name).is_none() && is_split(name.rsplit('/').next().unwrap_or(name)))
}

/// Whether a column of this name holds numbers, so that text in it which looks like one is no id.
pub fn is_numeric(name: &str) -> bool {
    const QUANTITIES: &str = "norm grad token throughput mfu fps";
    // RLlib's `hist_stats` are lists, which now and then have one item.
    let is_other = humps(name).last().is_some_and(|last| is(last, "id")) || name.contains("hist_stats");
    !is_other && (is_metric(name) || is_measure(name) || counter(name).is_some() || mentions(name, QUANTITIES))
}

/// Whether `name` speaks of evaluation rather than of training, as `eval`, `test0` and `ValEnv` do.
pub fn is_held_out(name: &str) -> bool {
    mentions(name, "val valid validation eval evaluation evaluate test testing")
}

/// Whether `name` speaks of samples, classes or experiments.
pub fn is_about_items(name: &str) -> bool {
    mentions(name, ITEMS)
}

/// Whether `name` speaks of a record over time.
pub fn is_history(name: &str) -> bool {
    mentions(name, "history hist log progress curve")
}

/// Whether `word` could be left out of a file's name without loss.
pub fn is_filler(word: &str) -> bool {
    mentions(word, FILLERS)
}

#[cfg(test)]
mod tests {
    use super::{counter, is_metric};

    #[test]
    fn knows_counters_however_they_are_spelled() {
        for name in ["Epoch", "_step", "time/total_timesteps", "NumIters", "batch_idx", "Episode #", "time_step"] {
            assert!(counter(name).is_some(), "{name}");
        }
        for name in ["batch_size", "epoch_time", "steps_per_epoch", "best_epoch", "eps", "time", "index"] {
            assert!(counter(name).is_none(), "{name}");
        }
    }

    #[test]
    fn knows_metrics_however_they_are_spelled() {
        for name in ["Valid Acc.", "AverageEpRet", "rollout/ep_rew_mean", "metrics/mAP50(B)", "mIoU", "test_error"] {
            assert!(is_metric(name), "{name}");
        }
        for name in ["acceleration", "account", "score", "retries", "apple"] {
            assert!(!is_metric(name), "{name}");
        }
    }
}
