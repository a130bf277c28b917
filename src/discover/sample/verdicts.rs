//! What a sample shows: a training's history, final scores, predictions or a table of many runs.

use foldhash::HashSet;

use super::{Column, INDEX, RUNS, Sample, TAGS};
use crate::base::words;
use crate::call::Options;
use crate::formats;
use crate::log::STEP;

impl Sample {
    /// Says why this is no training log, if it is none: that is a metric against a counter that mostly rises.
    ///
    /// `stem` is the name of its file.
    pub fn objection(&self, stem: &str, options: &Options) -> Option<&'static str> {
        Some(match () {
            _ if self.rows == 0 && !self.is_table => "no row can be read",
            _ if self.rows > 0 && self.is_renamed_monitor(stem) => return None,
            // In a first epoch of JSON lines, lists are scores, as those of DETR's `log.txt` are.
            _ if self.rows == 1 && self.has_lists && (self.is_dumped || !self.is_first_epoch()) => {
                "one row, with lists in it that are no history of one length"
            }
            _ if self.is_first_round() && words::is_history(stem) && !only_evaluates(stem) => return None,
            _ if self.rows < 2 => "fewer than two rows",
            _ if !self.has_header && options.has_header => "a table without a header; has_header=False reads it",
            _ if self.lists_runs(stem) => "a table of many runs; log= can name it",
            _ if self.is_one_episode(stem) => "the steps of one episode; log= can name it",
            // Whoever reads tables without names has given up on the test by names.
            _ if !self.has_header && options.new_columns.is_empty() && self.numeric().count() > 0 => return None,
            _ if !self.has_metric() && !self.has_losses_by_name(stem) && !self.prints_epochs() => {
                "no column of numbers is named like a metric"
            }
            _ if self.rises() || self.is_in_first_epoch() || self.is_history(stem) => return None,
            _ if self.prints_uncounted_training(stem) => return None,
            _ => "no step, epoch or episode that rises",
        })
    }

    /// Only a monitor has an origin. One that has kept its name, or is only numbered, is a worker's.
    fn is_renamed_monitor(&self, stem: &str) -> bool {
        self.origin.is_some()
            && !stem.to_ascii_lowercase().trim_end_matches(|last: char| !last.is_alphabetic()).ends_with("monitor")
    }

    /// A vague name, such as `score`, counts beside a counter that is not vague.
    pub fn has_metric(&self) -> bool {
        // A job that prints `val` and `train` beside a step, or a score beside `Ep`, is training too.
        let has_scores = || self.numeric().any(words::is_gain);
        let is_short = |name: &str| words::is_split(name) || (words::counted(name) == Some("ep") && has_scores());
        let is_training =
            self.numeric().any(|name| words::counts_training(name) || (self.is_printed && is_short(name)));
        let is_metric = |name: &str| words::is_metric(name) || (is_training && words::is_measure(name));
        let mut tags = self.labels(&TAGS).flat_map(|column| column.labels.iter().flatten());
        self.numeric().any(is_metric)
            || (self.numeric().any(|name| name.eq_ignore_ascii_case("value")) && tags.any(|tag| words::is_metric(tag)))
    }

    /// Whether only the file's name says what was measured in each epoch, as with `G_L1` and `D_real` in `loss_log.txt`.
    fn has_losses_by_name(&self, stem: &str) -> bool {
        let is_printed_training = self.format == formats::BY_PATTERN && words::has_any(stem, &["train", "training"]);
        // Many games give whole rewards.
        let names_rewards =
            words::of(stem).last().is_some_and(|last| words::is_objective(last) && words::is_gain(last));
        let may_be_whole = names_rewards && self.is_table && !only_evaluates(stem) && !self.is_about_items();
        let is_measured = |column: &Column| column.has_fractions() || (may_be_whole && column.is_numeric());
        // CatBoost's `learn_error.tsv` names its column after any objective, such as `MultiClass`.
        let is_error =
            stem.strip_suffix("_error").is_some_and(words::is_split_of_file) && self.column("iter").is_some();
        let is_of_split = is_error || (words::is_history(stem) && words::has_split(stem));
        (words::is_objective(stem) || is_of_split || is_printed_training)
            && (self.numeric().any(words::counts_training) || (self.is_counted && words::is_loss(stem)))
            && self.columns.iter().any(|column| !words::is_bookkeeping(&column.name) && is_measured(column))
    }

    /// Whether it is a console that counts epochs from the first, and measures several things in each, as a GAN does.
    fn prints_epochs(&self) -> bool {
        let is_epoch = |own: &&Column| words::counted(&own.name) == Some("epoch") && own.first() <= Some(1.0);
        let is_measured = |own: &&Column| !words::is_bookkeeping(&own.name) && own.varies();
        self.format == formats::BY_PATTERN
            && self.counters().iter().any(is_epoch)
            && self.columns.iter().filter(is_measured).count() > 2
    }

    /// Whether it has only scores against a step, as a job that goes through a test set prints them.
    pub fn is_only_scoring(&self) -> bool {
        let shows_training = |name: &str| {
            let is_training_metric = words::is_metric(name) && !words::is_gain(name);
            is_training_metric || words::is_objective(name) || words::has_split(name)
        };
        self.counters().iter().all(|counter| &*counter.name == STEP) && !self.numeric().any(shows_training)
    }

    /// Whether it is a console whose counter has gone to standard error, and whose names leave no doubt of a training.
    pub fn prints_uncounted_training(&self, stem: &str) -> bool {
        let series = || self.columns.iter().filter(|column| column.varies());
        let speaks_of_training = |name: &str| words::has_split(name) && !words::is_held_out(name);
        let is_validated = series().any(|other| {
            words::is_held_out(&other.name) && (words::is_objective(&other.name) || words::is_gain(&other.name))
        });
        let is_named = speaks_of_training(stem) || words::is_loss(stem);
        let is_training_loss = |name: &str| {
            (words::is_loss(name) && !words::is_held_out(name))
                && (is_validated || speaks_of_training(name) || is_named)
        };
        self.format == formats::BY_PATTERN
            && !only_evaluates(stem)
            && series().any(|column| is_training_loss(&column.name))
    }

    /// Whether it has one row, and a second could make it a log.
    pub fn has_just_begun(&self) -> bool {
        self.rows == 1 && self.has_metric() && !self.counters().is_empty()
    }

    /// Whether it is one row, whose counter shows it to be a first epoch's.
    fn is_first_epoch(&self) -> bool {
        self.has_just_begun() && self.is_in_first_epoch()
    }

    /// Whether it is the one row of a first epoch: by its counter, or else by a metric of both training and validation.
    fn is_first_round(&self) -> bool {
        // One row of accuracies may be final scores, unless each stands in a list.
        let metrics =
            || self.numeric().filter(|name| words::is_loss(name) || (self.is_counted && words::is_score(name)));
        let is_validated = || metrics().any(words::is_held_out) && !metrics().all(words::is_held_out);
        let is_list = self.is_counted || (self.is_table && self.columns.iter().all(Column::is_numeric));
        self.is_first_epoch() || (self.rows == 1 && is_list && self.counters().is_empty() && is_validated())
    }

    /// Whether it has metrics and is no history. With a counter, a file of lines may be one that has only just begun.
    pub fn is_final_scores(&self, stem: &str, options: &Options) -> bool {
        self.has_metric() && self.will_never_rise(stem, options)
    }

    /// Whether it has rows, and those are not one for each round of a training, whatever their columns are called.
    pub fn has_no_rounds(&self, stem: &str, options: &Options) -> bool {
        let lists_items = || self.is_about_items() && !self.numeric().any(words::is_objective);
        // One line under unknown names may be the first of a log.
        (self.rows > 1 || (self.rows == 1 && (self.has_metric() || self.is_document())))
            && self.will_never_rise(stem, options)
            && (self.has_no_series(stem) || lists_items())
    }

    fn will_never_rise(&self, stem: &str, options: &Options) -> bool {
        (self.counters().is_empty() || self.is_document()) && self.objection(stem, options).is_some()
    }

    /// Whether it is all of a file, which has one value for each of its metrics and counters.
    pub fn has_each_metric_once(&self) -> bool {
        let scores = || self.columns.iter().filter(|column| words::is_score(&column.name));
        !self.has_more
            && self.counters().iter().all(|counter| counter.numbers.iter().flatten().count() == 1)
            && scores().any(Column::has_fractions)
            && scores().all(|score| score.numbers.iter().flatten().count() == 1)
    }

    /// Whether it is too short for a history, or its rows are named, as those of a comparison are.
    pub fn has_no_series(&self, stem: &str) -> bool {
        let is_comparison = || !self.columns[0].is_numeric() && !self.numeric().any(words::is_objective);
        self.rows < 2 || self.lists_runs(stem) || (!self.has_more && is_comparison())
    }

    /// Whether it is an export of a sweep, or compares experiments by their final scores.
    fn lists_runs(&self, stem: &str) -> bool {
        let differs = |column: &Column| {
            let labels: HashSet<_> = column.labels.iter().flatten().collect();
            !column.is_numeric() && labels.len() == self.rows && !words::has_any(&column.name, &["path", "file"])
        };
        let is_seed_of_row =
            |column: &Column| &*column.name == "seed" && column.numbers.windows(2).all(|pair| pair[0] != pair[1]);
        let is_no_counter = |column: &&Column| words::counter(&column.name).is_none();
        // One run's history may repeat its name in every row. An export calls its root `.`.
        let is_one_run = |labels: &Vec<String>| labels.iter().all(|label| *label == labels[0] && label != ".");
        let is_history = |first: &Column| words::is_history(stem) && first.labels.as_ref().is_some_and(is_one_run);
        self.columns.first().is_some_and(|first| &*first.name == "run" && !first.is_numeric() && !is_history(first))
            || self.columns.first().is_some_and(|first| &*first.name == "name" && differs(first))
            || self.labels(&RUNS).any(differs)
            || (words::has_any(stem, &["summary"]) && self.columns.iter().take_while(is_no_counter).any(is_seed_of_row))
    }

    /// Whether a column such as `model` says in each row which run that row is about, and not always the same.
    pub fn names_runs(&self, is_run: impl Fn(&str) -> bool) -> bool {
        self.labels(&RUNS)
            .filter_map(|column| column.labels.as_ref())
            .any(|labels| labels.iter().all(|label| is_run(label)) && labels.iter().any(|label| *label != labels[0]))
    }

    /// Whether it records what an agent did at each step of a rollout.
    fn is_one_episode(&self, stem: &str) -> bool {
        words::has_any(stem, &["rollout", "trajectory", "replay", "trace", "demo"])
            && self.column("action").is_some()
            && !self.numeric().any(|name| words::is_loss(name) || words::counts_training(name))
    }

    /// Whether it has several rows for each count, which score one sample each and have no loss or reward.
    pub fn scores_items(&self) -> bool {
        let repeats = |counter: &&Column| counter.numbers.get(1).is_some_and(|second| *second == counter.numbers[0]);
        self.counters().iter().all(repeats) && self.is_about_items() && !self.numeric().any(words::is_objective)
    }

    /// Whether it says which image or question it is about, as the scores of one prediction do.
    pub fn names_an_item(&self) -> bool {
        const KEYS: &str = "image case patient subject sample question prediction file filename";
        let is_key = |name: &str| {
            let name = name.trim_end_matches("_id").trim_end_matches("_path").trim_end_matches("_name");
            words::is_among(name, KEYS)
        };
        self.columns.iter().any(|column| is_key(&column.name))
    }

    pub fn is_about_items(&self) -> bool {
        self.items().next().is_some()
    }

    fn items(&self) -> impl Iterator<Item = &Column> {
        let is_item = |name: &str| words::is_about_items(name) && !words::is_metric(name);
        self.columns.iter().filter(move |column| is_item(&column.name) && words::counter(&column.name).is_none())
    }

    /// A log of batches may count only epochs, the first of which goes on past the sample or is the only one.
    pub fn is_in_first_epoch(&self) -> bool {
        let is_first = |counter: &&Column| {
            let first = counter.numbers[0].filter(|first| *first <= 1.0);
            words::counts_training(&counter.name)
                && !counter.name.ends_with('s')
                && first.is_some()
                && counter.numbers.iter().all(|own| *own == first)
        };
        let may_be_gain = |name: &str| words::is_gain(name) || words::is_split(name);
        (self.has_more || self.numeric().any(|name| words::is_objective(name) || (self.rows == 1 && may_be_gain(name))))
            && self.counters().iter().any(is_first)
            && !self.is_about_items()
    }

    /// Whether it counts episodes and nothing else, and has no loss, as a table of evaluations does.
    pub fn has_only_episodes(&self) -> bool {
        let is_episode =
            |counter: &&Column| counter.name.to_ascii_lowercase().starts_with("ep") && !counter.name.contains("och");
        // An episode's number of steps is its length.
        let counts = self.counters().into_iter().filter(|counter| !counter.name.ends_with('s')).collect::<Vec<_>>();
        !counts.is_empty()
            && counts.iter().all(is_episode)
            && !self.numeric().any(|name| name.to_ascii_lowercase().contains("loss"))
    }

    /// Whether its rows are rounds of training that nothing numbers, rather than samples or settings.
    fn is_history(&self, stem: &str) -> bool {
        let is_indexed = self.columns.first().is_some_and(|first| &*first.name == INDEX && self.rises_by(&[first]));
        let metrics = || self.numeric().filter(|name| words::is_metric(name));
        // Shares have a `return` too, and teams their `losses`.
        let is_vague =
            |name: &str| !self.is_counted && ["return", "returns"].iter().any(|own| name.eq_ignore_ascii_case(own));
        let has_wins = self.numeric().any(|name| name.eq_ignore_ascii_case("wins"));
        let has_objective = !has_wins && self.numeric().any(|name| words::is_objective(name) && !is_vague(name));
        // Scores of settings have a split in their names too, but seldom that of training beside another.
        let is_validated = metrics().filter(|name| words::is_objective(name) || !has_objective).count() > 1
            && metrics().any(words::has_split)
            && (has_objective || self.is_counted);
        let is_of_training =
            words::has_any(stem, &["train", "training"]) && words::has_any(stem, &["metrics", "stats"]);
        let is_named =
            (words::is_history(stem) || words::is_metric(stem) || is_of_training) && !words::is_about_items(stem);
        let is_plain = self.columns.iter().all(|column| column.is_numeric() || column.is_blank);
        // Neither a `target_mean` nor a `buffer_size` names an item, and `images_seen` counts them.
        let is_quantity = |column: &Column| {
            let counts = words::has_any(&column.name, &["seen", "trained", "version"]) && self.rises_by(&[column]);
            column.has_fractions() || column.name.ends_with("_size") || counts
        };
        // An episode's number of steps is no counter, and has no reason to rise.
        self.counters().iter().all(|counter| counter.name.ends_with('s'))
            && (!self.is_about_items() || (is_named && has_objective && self.items().all(is_quantity)))
            && ((has_objective && (self.is_counted || is_indexed))
                || (is_validated && (is_plain || is_named))
                || (is_named && (self.is_counted || (is_plain && (has_objective || self.columns.len() == 1)))))
    }
}

/// Whether a file's name speaks of evaluation, and not of training too.
fn only_evaluates(stem: &str) -> bool {
    words::is_held_out(stem) && !words::has_any(stem, &["train", "training"])
}
