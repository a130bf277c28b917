//! Which of the histories in a folder are one run's, and which of those is its main log.

use std::cmp::Reverse;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::attempts::TIME_DIGITS;
use super::content::Candidate;
use super::{Found, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::formats;
use crate::log::{Log, TrackedFs, plain_name, stem};

/// Words in a file's name that say what it holds, and nothing about whose it is.
const PLAIN_WORDS: [&str; 22] = [
    "trainer",
    "state",
    "logging",
    "scalars",
    "summary",
    "out",
    "output",
    "report",
    "model",
    "weights",
    "best",
    "last",
    "final",
    "config",
    "args",
    "params",
    "hparams",
    "hyperparams",
    "hyperparameters",
    "parameters",
    "settings",
    "metadata",
];

/// Sorts `logs` by how well each would stand for its run. The most complete history comes first.
pub fn sorted<'a>(logs: &'a [Candidate], fs: &TrackedFs) -> Result<Vec<&'a Candidate>> {
    let mut logs = Vec::from_iter(logs);
    let has_objective = |log: &Candidate| log.metrics().any(words::is_objective);
    let plain_histories = logs.iter().filter(|log| has_objective(log) && run_key(&log.path).is_empty());
    let longest = plain_histories.map(|log| log.sample.rows).max();
    logs.sort_by_cached_key(|log| {
        // However many scores `probe_metrics.csv` has, it gives way to a `history.csv` with a loss and no fewer rows.
        let is_aside = longest >= Some(log.sample.rows) && !has_objective(log) && !run_key(&log.path).is_empty();
        let usual = formats::usual_place(&plain_name(&log.path)).unwrap_or(usize::MAX);
        (
            words::is_held_out(&stem(&log.path)),
            usual,
            is_aside || log.sample.scores_items(),
            Reverse(log.metrics().count()),
        )
    });
    for index in 1..logs.len() {
        if !logs[index].is_peer_of(logs[0]) && logs[index].goes_beyond(logs[0], fs)? {
            logs[..=index].rotate_right(1);
        }
    }
    Ok(logs)
}

/// Those of the [`sorted`] `logs`, of which there is at least one, that are each the main log of a run.
pub fn main_logs<'a>(logs: &[&'a Candidate]) -> HashSet<&'a Path> {
    let best = logs[0];
    let has_several_runs = logs[1..].iter().any(|log| log.is_peer_of(best));
    let mut by_key = HashMap::from_iter([(run_key(&best.path), best)]);
    let mut main_logs = HashSet::from_iter([&*best.path]);
    let mut twins = Twins::among(logs);
    twins.add(best);
    // A plain name comes last, since it may be the peer of any other.
    let (plain, named): (Vec<&Candidate>, Vec<_>) = logs[1..].iter().partition(|log| run_key(&log.path).is_empty());
    for log in named.into_iter().chain(plain) {
        let key = run_key(&log.path);
        let is_main = match by_key.get(&key) {
            // `gru_history.csv` is one more log of the run in `gru_history.json`, whatever else lies beside them.
            Some(namesake) => log.is_peer_of(namesake),
            None if key.is_empty() => by_key.values().any(|main| log.is_peer_of(main)),
            None => log.is_peer_of(best) || has_several_runs,
        };
        if is_main && !twins.has_one_of(log) {
            twins.add(log);
            by_key.entry(key).or_insert(log);
            main_logs.insert(&log.path);
        }
    }
    main_logs
}

/// Knows a history that was saved in two formats, whatever the files are called, if a sample shows all of it.
struct Twins<'a>(Option<HashMap<Vec<String>, &'a Candidate>>);

impl<'a> Twins<'a> {
    /// Where all `logs` have one format, there is nothing to know.
    fn among(logs: &[&Candidate]) -> Self {
        Self(logs.iter().any(|log| log.sample.format != logs[0].sample.format).then(HashMap::default))
    }

    fn add(&mut self, log: &'a Candidate) {
        self.0
            .iter_mut()
            .for_each(|known| known.extend(log.sample.fingerprints().into_iter().map(|start| (start, log))));
    }

    fn has_one_of(&self, log: &Candidate) -> bool {
        let is_twin = |other: &&Candidate| {
            let [own, other_rows] = [log, other].map(|log| (!log.sample.has_more).then_some(log.sample.rows));
            other.sample.format != log.sample.format && own.is_some() && own == other_rows && other.starts_like(log)
        };
        self.0.iter().any(|known| log.sample.fingerprints().iter().filter_map(|start| known.get(start)).any(is_twin))
    }
}

/// The words of a file's name that could tell one run from another, such as the `seed2` of `train_log_seed2.csv`.
pub fn run_key(path: &Path) -> String {
    key_of(&stem(path))
}

/// The [`run_key`] of a name without an ending, such as a folder's.
pub fn key_of(name: &str) -> String {
    let (name, mut key) = (name.to_ascii_lowercase(), String::new());
    for word in words::of(&name) {
        let letters = word.trim_end_matches(|last: char| last.is_ascii_digit());
        let is_plain = words::is_filler(word)
            || words::is_split_of_file(letters)
            || words::counter(letters).is_some()
            || words::is_metric(word)
            || words::is_measure(word)
            || words::has_any(letters, &PLAIN_WORDS);
        key += if is_plain && !words::has_any(word, &["f1", "top1", "top5"]) { &word[letters.len()..] } else { word };
    }
    key
}

/// Whether each file has a name of its own, and neither only adds to the other's, as `resnet_stdout` does to `resnet`.
pub fn are_unrelated(a: &Path, b: &Path) -> bool {
    let [a, b] = [a, b].map(run_key);
    !a.contains(&b) && !b.contains(&a)
}

/// A [`run_key`] without a word that people add to a copy. It may name an ablation too, so the values have to decide.
fn original(key: &str) -> &str {
    ["full", "partial", "copy", "backup"].into_iter().find_map(|word| key.strip_suffix(word)).unwrap_or(key)
}

impl Candidate {
    pub fn found(&self) -> Found {
        Found::Log(Log::of_file(self.sample.format, self.path.clone()))
    }

    /// Whether the two are the logs of two runs, rather than two logs of one.
    ///
    /// They are if each has a name of its own, or if they are of one kind: the same metrics, in files named alike.
    pub fn is_peer_of(&self, other: &Self) -> bool {
        // People number a console after its ending too, as in `train.log2`.
        let ending =
            |log: &Self| plain_name(&log.path).trim_end_matches(char::is_numeric).rsplit('.').next().map(String::from);
        let shared = self.metrics().filter(|name| other.sample.column(name).is_some()).count();
        let keys = [self, other].map(|log| run_key(&log.path));
        let are_named_apart = keys[0] != keys[1] && !keys.contains(&String::new());
        // Where the names differ, half of the metrics will do, since a script changes between its runs.
        let weight = if keys[0] == keys[1] { 3 } else { 4 };
        let has_same_metrics = weight * shared >= self.metrics().count() + other.metrics().count();
        // People save one history under two plain names, and MMEngine under a plain one and a time.
        let is_time = |key: &String| key.len() >= TIME_DIGITS && key.bytes().all(|byte| byte.is_ascii_digit());
        let may_be_copy = original(&keys[0]) == original(&keys[1]) || (!are_named_apart && keys.iter().any(is_time));
        let is_copy = has_same_metrics && may_be_copy && self.starts_like(other);
        let is_one_kind = ending(self) == ending(other) && has_same_metrics;
        // `train.log` and `train_batch.log` are two views of one training, unlike `bert.log` and `gpt_3_epochs.log`.
        let counts_view = !(is_one_kind && are_unrelated(&self.path, &other.path));
        let view = |log: &Self| {
            let name = stem(&log.path).to_ascii_lowercase();
            let tells_view = |word: &&str| words::is_held_out(word) || (counts_view && words::counter(word).is_some());
            words::of(&name).filter(tells_view).collect::<String>()
        };
        view(self) == view(other)
            && (is_one_kind || are_named_apart)
            && !is_copy
            && !self.sample.is_events()
            && !other.sample.is_events()
    }

    /// Whether `other` has stopped well short of this one, as the state of an old checkpoint has.
    ///
    /// Being one row behind is no sign, since a table of epochs always lags a log of batches. Event files never count
    /// as being ahead: they are often just flushed sooner.
    fn goes_beyond(&self, other: &Self, fs: &TrackedFs) -> Result<bool> {
        let counters = other.sample.counters();
        let shared = counters.iter().find(|counter| self.sample.column(&counter.name).is_some());
        let Some((counter, gap)) =
            shared.filter(|_| !self.sample.is_events()).and_then(|counter| Some((counter, counter.gap()?)))
        else {
            return Ok(false);
        };
        let [ahead, behind] = [self, other].map(|log| probe::last_number(&log.found(), &counter.name, fs));
        Ok(ahead?.zip(behind?).is_some_and(|(ahead, behind)| ahead > behind + 1.5 * gap) && self.repeats(other))
    }

    /// Whether the metrics that the two have in common start with the same values.
    fn starts_like(&self, other: &Self) -> bool {
        let mut pairs = self.metrics().filter_map(|name| self.sample.column(name).zip(other.sample.column(name)));
        pairs.all(|(ours, theirs)| ours.starts_like(theirs))
    }

    /// Whether the two have a metric in common, by its name.
    fn repeats(&self, other: &Self) -> bool {
        self.metrics().any(|name| words::is_metric(name) && other.sample.column(name).is_some())
    }
}
