//! What the names of columns, files and folders tend to mean.

use std::cmp::Reverse;
use std::sync::Arc;

const SPLITS: [&str; 8] = ["train", "training", "val", "valid", "validation", "eval", "evaluation", "test"];
/// From the coarsest to the finest.
const COUNTERS: [&str; 17] = [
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
    "interact",
    "timestep",
    "globalstep",
    "step",
    "batch",
];
/// Counters in other languages, in lower case, each with its meaning among [`COUNTERS`].
pub const FOREIGN_COUNTERS: [(&str, &str); 18] = [
    ("época", "epoch"),
    ("epoca", "epoch"),
    ("époque", "epoch"),
    ("epoche", "epoch"),
    ("эпоха", "epoch"),
    ("轮次", "epoch"),
    ("轮", "epoch"),
    ("에폭", "epoch"),
    ("에포크", "epoch"),
    ("エポック", "epoch"),
    ("episodio", "episode"),
    ("episódio", "episode"),
    ("épisode", "episode"),
    ("эпизод", "episode"),
    ("回合", "episode"),
    ("迭代", "iteration"),
    ("步数", "step"),
    ("步", "step"),
];
/// Words that leave a counter a counter, as in `global_step` and `batch_idx`.
const QUALIFIERS: [&str; 22] = [
    "global",
    "current",
    "cur",
    "total",
    "train",
    "training",
    "trainer",
    "env",
    "time",
    "local",
    "comm",
    "communication",
    "optimizer",
    "n",
    "nb",
    "nr",
    "no",
    "num",
    "number",
    "idx",
    "index",
    "count",
];
/// The counters that hardly anything but training has.
const OWN_COUNTERS: [&str; 7] = ["generation", "epoch", "episode", "iteration", "iter", "itr", "timestep"];
/// What training tries to improve.
const OBJECTIVES: Quantities = Quantities {
    gains: "rew ret eprew eprewmean elbo recompensa récompense 奖励",
    costs: "nll pérdida perda perte verlust 损失",
    others: "",
};
const METRICS: Quantities = Quantities {
    gains: "prec map ap f1 auc auroc iou miou dice top1 top5 r2 bleu rouge psnr snr ssim ndcg mrr 准确率",
    costs: "trl tel xent ppl perplexity mse mae rmse mape fid wer cer bpc bpb exploitability",
    others: "lr",
};
/// Words that are as likely in a data set.
const MEASURES: Quantities = Quantities {
    gains: "score fitness success win precision recall",
    costs: "error err cost regret",
    others: "epsilon entropy kl objective",
};
/// Words for the things that a table has a row for, when it has none for each step.
const ITEMS: &str = "id idx label target file filename path image sample class fold cv trial seed model name layer \
    pred prediction size matrix";
/// Words that say no more than that something was written down.
const FILLERS: &str = "log history metric result stat progress curve data value epoch episode step per avg mean all";

/// Words that say where something is kept, as in `outputs/test_results.json`, and not whose it is.
const PLACES: &str = "log history metric result score summary report train training eval evaluation test final all \
    out output checkpoint ckpt model saved run experiment epoch tb tensorboard";

/// Space-separated words for what is measured, by whether more of it is better, worse, or neither.
struct Quantities {
    gains: &'static str,
    costs: &'static str,
    others: &'static str,
}

impl Quantities {
    fn occur_in(&self, name: &str) -> bool {
        [self.gains, self.costs, self.others].iter().any(|words| mentions(name, words))
    }
}

/// The runs of letters and digits in `name`.
pub fn of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// As [`of`], and a capital after a small letter starts a word too.
pub(super) fn humps(name: &str) -> impl Iterator<Item = &str> {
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
    // Chinese has no spaces between its words.
    let is_inside = |word: &str| !word.starts_with(|first: char| first.is_ascii()) && name.contains(word);
    of(name).chain(bare).chain(humps(name)).any(|own| words.split_ascii_whitespace().any(|word| is(own, word)))
        || (!name.is_ascii() && words.split_ascii_whitespace().any(is_inside))
}

/// Whether `name` has one of the lower-case `words`, in any case.
pub fn has_any(name: &str, words: &[&str]) -> bool {
    of(name).any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

/// Whether `name` is that of a part of the data, such as `train`.
pub fn is_split(name: &str) -> bool {
    SPLITS.iter().any(|split| name.eq_ignore_ascii_case(split))
}

/// As [`is_split`], for a word in a file's name. There `learn` and `dev` mean nothing else.
pub fn is_split_of_file(word: &str) -> bool {
    is_split(word) || has_any(word, &["learn", "dev"])
}

/// Whether `name` is that of a part of the data that is not trained on, such as `val`.
pub fn is_held_out_split(name: &str) -> bool {
    is_split(name) && is_held_out(name)
}

/// Whether `name` says which part of the data it is about, as `val_loss` does.
pub fn has_split(name: &str) -> bool {
    humps(name).any(is_split)
}

/// If a column counts the progress of training, how finely: an epoch gives a lower number than a step.
pub fn counter(name: &str) -> Option<usize> {
    let is_qualifier = |own: &str| QUALIFIERS.iter().any(|word| own.eq_ignore_ascii_case(word));
    // StyleGAN logs even its counters as statistics.
    let name = name.strip_suffix("/mean").unwrap_or(name).rsplit('/').next()?;
    // A bare `t` is as often the time.
    let name = if name == "global_t" { "timestep" } else { name };
    // Chinese has no spaces to set off "current" or "training".
    let name = name.trim_start_matches("当前").trim_start_matches("训练");
    let mut words = humps(name).filter(|own| !is_qualifier(own));
    let own = words.next().filter(|_| words.next().is_none())?;
    // `eps` and `step_time` are measured, not counted.
    let is_measured = own.eq_ignore_ascii_case("eps") || humps(name).last().is_some_and(|last| is(last, "time"));
    let spells = |word: &str| own.len() == word.len() && own.chars().flat_map(char::to_lowercase).eq(word.chars());
    let own = FOREIGN_COUNTERS.iter().find(|(word, _)| spells(word)).map_or(own, |(_, meaning)| meaning);
    COUNTERS.iter().position(|counter| is(own, counter)).filter(|_| !is_measured)
}

/// What a [`counter`] counts, as one of [`COUNTERS`].
pub fn counted(name: &str) -> Option<&'static str> {
    counter(name).map(|index| COUNTERS[index])
}

/// The coarsest and the finest [`counter`] among `names`, which together order the rows of a log.
pub fn outer_counters<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Arc<str>> {
    let mut counters: Vec<_> = names.filter_map(|name| Some((counter(name)?, name))).collect();
    counters.sort_by_key(|&(fineness, _)| fineness);
    // Beside another counter, `steps` is the length of an episode.
    let finest = counters.iter().skip(1).rfind(|(_, name)| !name.eq_ignore_ascii_case("steps"));
    counters.first().into_iter().chain(finest).map(|&(_, name)| name.into()).collect()
}

/// The [`counter`]s among `names`, from the best one to draw curves along.
pub fn axes<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let rank = |name: &str| {
        let fineness = counter(name)?;
        let class = match COUNTERS[fineness] {
            "timestep" | "interact" => 0,
            // The trainer's own step. A tracker's `step` or `_step` may only count the calls that logged something.
            "globalstep" => 1,
            "step" if name == "step" => 2,
            "step" if mentions(name, "global") => 1,
            "step" if name == "_step" => 3,
            "step" if !name.ends_with(['s', 'S']) => 2,
            "step" if mentions(name, "total env") => 4,
            // `steps` may be the length of an episode, and batches are counted anew in each epoch.
            "step" | "batch" => 6,
            _ => 5,
        };
        Some((class, Reverse(fineness), name.matches('/').count()))
    };
    let mut ranked: Vec<_> = names.filter_map(|name| Some((rank(name)?, name))).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, name)| name).collect()
}

/// Whether `name` is a [`counter`] that a data set is unlikely to have.
pub fn counts_training(name: &str) -> bool {
    counter(name).is_some_and(|index| OWN_COUNTERS.contains(&COUNTERS[index]))
}

/// Whether `name` is that of what training tries to improve: a loss, a reward or a return.
pub fn is_objective(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    ["loss", "reward", "return"].iter().any(|part| lower.contains(part)) || OBJECTIVES.occur_in(name)
}

/// Whether `name` is that of something that training measures.
pub fn is_metric(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    is_objective(name)
        || (has(&["acc"]) && !has(&["acce", "acco", "acci", "accum", "vacc"]))
        || has(&["learning_rate", "learning rate", "winrate", "win_rate", "win rate", "success_rate", "success rate"])
        || METRICS.occur_in(name)
        || (has_split(name) && is_measure(name))
}

/// Whether `name` could be that of a metric, as `score` could.
pub fn is_measure(name: &str) -> bool {
    MEASURES.occur_in(name)
        || name.ends_with("_fit")
        || (counter(name).is_none() && is_split(name.rsplit('/').next().unwrap_or(name)))
}

/// Whether `name` says that less is better, as `val_loss` does.
pub fn is_cost(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['_', '-', ' '], "");
    ["loss", "error", "crossentropy"].iter().any(|part| letters.contains(part))
        || [OBJECTIVES, METRICS, MEASURES].iter().any(|own| mentions(name, own.costs))
}

/// Whether `name` says that more is better. The `r` of a monitor does, and `reward_loss` does not.
pub fn is_gain(name: &str) -> bool {
    let gains = ["reward return acc accuracy", OBJECTIVES.gains, METRICS.gains, MEASURES.gains];
    (name == "r" || gains.iter().any(|words| mentions(name, words))) && !is_cost(name)
}

/// Whether a column only keeps the books of a run: its times, its counts and its processes.
pub fn is_bookkeeping(name: &str) -> bool {
    const WORDS: &str = "time timer timestamp runtime timestep step epoch iter iteration fps num n";
    let is_booked = ["t", "pid", "worker", "done"].contains(&name)
        || name.starts_with("perf/")
        || name.contains("episodes_")
        || mentions(name, WORDS);
    counter(name).is_some() || (is_booked && !is_gain(name) && !is_cost(name))
}

/// Whether `name` is that of a loss, and not of its weight or its scale.
pub fn is_loss(name: &str) -> bool {
    let is_setting = mentions(name, "scale scaler weight coef");
    (name.to_ascii_lowercase().contains("loss") || mentions(name, "nll trl")) && !is_setting
}

/// Whether `name` is that of the norm of all gradients, rather than of one layer's.
pub fn is_gradient_norm(name: &str) -> bool {
    let own = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase().replace(['_', '-', ' ', '.'], "");
    let own = ["train", "global", "total"].iter().fold(&*own, |own, start| own.strip_prefix(start).unwrap_or(own));
    matches!(own, "norm" | "gnorm" | "gradnorm" | "gradientnorm" | "gradnormtotal" | "grad20normtotal")
}

/// Whether `name` is that of an extreme or a spread of some metric, as `reward_max` is.
pub fn is_spread(name: &str) -> bool {
    mentions(name, "min minimum max maximum std stdev stddev")
}

/// Whether `name` is that of a metric by which models are selected. A score on the test set is none.
pub fn is_validation(name: &str) -> bool {
    mentions(name, "val valid validation") || (mentions(name, "eval evaluation") && mentions(name, "loss"))
}

/// Whether each value of a column is that of one episode, as in CleanRL's `charts/episodic_return`.
pub fn is_per_episode(name: &str) -> bool {
    const OUTCOMES: [&str; 10] = ["r", "l", "rew", "reward", "ret", "return", "score", "success", "len", "length"];
    let words: Vec<_> = of(name).map(str::to_ascii_lowercase).collect();
    // The two words may be written as one, as in `EpRet`.
    let mut endings = (1..=words.len().min(2)).map(|count| words[words.len() - count..].concat());
    let is_outcome = |ending: String| {
        ["ep", "episode"].iter().any(|start| ending.strip_prefix(start).is_some_and(|rest| OUTCOMES.contains(&rest)))
    };
    let is_averaged = mentions(name, "mean avg average eval evaluation test smooth smoothed running");
    (mentions(name, "episodic") || endings.any(is_outcome)) && !is_averaged && !is_spread(name)
}

/// Whether a number of this name is an outcome of training, as `best_val_acc` is, rather than one of its settings.
pub fn is_result(name: &str) -> bool {
    let is_setting = mentions(name, "lr learning coef weight lambda scale size epsilon");
    mentions(name, "best final time duration elapsed runtime second timestamp trained completed stopped")
        || ((is_metric(name) || is_measure(name)) && !is_setting)
}

/// Whether `name` is that of a metric that training reaches, as `loss` is and `lr` and `loss_weight` are not.
pub fn is_score(name: &str) -> bool {
    is_metric(name) && is_result(name)
}

/// Whether a value of this name is surely a setting, even among final scores.
pub fn is_setting(name: &str) -> bool {
    const WORDS: &str = "lr learning batch epochs seed dropout decay momentum optimizer scheduler hidden smoothing \
        accumulation warmup patience lora";
    of(name).any(|word| is_among(word, WORDS)) && !is_result(name)
}

/// Whether a value of this name is a setting, unless training has measured it.
pub fn may_be_setting(name: &str) -> bool {
    const LAST_WORDS: &str = "model arch architecture backbone dataset algorithm env size dim layers heads gamma beta \
        lambda width depth channels blocks experts";
    const LIMITED: &str = "steps iters iterations timesteps episodes rounds len length";
    const COUNTED: &str = "rounds clients envs agents folds";
    let (first, last) = (of(name).next().unwrap_or_default(), of(name).last().unwrap_or_default());
    is_setting(name)
        || is_among(last, LAST_WORDS)
        || (is_among(first, "max seq") && is_among(last, LIMITED))
        || (is_among(first, "n num") && is_among(last, COUNTED))
}

/// Whether `word` is one of the space-separated `words`, in any case.
pub fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|own| word.eq_ignore_ascii_case(own))
}

/// Whether a parameter of this name may differ between the attempts of one training, as `resume_from` does.
pub fn is_about_attempt(name: &str) -> bool {
    const WORDS: &str = "resume restore restart load ckpt checkpoint pretrained init dir folder path file output name id \
        version job time timestamp date host hostname port pid url gpu device node worker rank epoch step iter timestep";
    mentions(name, WORDS)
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
    mentions(name, "val valid validation validating eval evaluation evaluate evaluating test testing")
}

/// A quick test that every name passes which [`is_held_out`], and few others.
#[inline]
pub fn may_be_held_out(name: &[u8]) -> bool {
    // The bit that is set here is all that tells a capital from its small letter.
    name.windows(3).any(|own| matches!(&[own[0] | 0x20, own[1] | 0x20, own[2] | 0x20], b"val" | b"tes"))
}

/// Whether `name` speaks of samples, classes or experiments.
pub fn is_about_items(name: &str) -> bool {
    mentions(name, ITEMS)
}

/// What differs between the repeats of an experiment, if `name` is that of one, as `seed_1` and `fold3` are.
pub fn repeated_over(name: &str) -> Option<&'static str> {
    let word =
        Some(name.trim_end_matches(|last: char| last.is_ascii_digit())).filter(|word| word.len() < name.len())?;
    ["seed", "fold", "rep", "repeat"]
        .into_iter()
        .find(|own| word.trim_end_matches(['_', '-', '=']).eq_ignore_ascii_case(own))
}

/// Whether `name` speaks of a record over time.
pub fn is_history(name: &str) -> bool {
    mentions(name, "history hist log progress curve")
}

/// Whether `word` could be left out of a file's name without loss.
pub fn is_filler(word: &str) -> bool {
    mentions(word, FILLERS)
}

/// Whether `word` could stand in the path of any training's files.
pub fn is_place(word: &str) -> bool {
    PLACES.split_ascii_whitespace().any(|own| is(word, own))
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
        for name in ["acceleration", "grad_accum_steps", "account", "score", "retries", "apple"] {
            assert!(!is_metric(name), "{name}");
        }
    }
}
