//! A bounded look at the head of a file, and whether what it shows is a training log.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::identify::{PRINTED, format_of_head, looks_printed};
use super::rank;
use crate::base::error::{Error, Position, Result};
use crate::base::notes::{Notes, OnBadLines};
use crate::base::words;
use crate::call::{Call, Options};
use crate::engine::Scanner;
use crate::formats;
use crate::log::{Access, Ending, Format, Merging, Out, STEP, TrackedFs, WALL_TIME};
use crate::record::spelled::{self, Decimal};
use crate::record::{Kind, Names, Row, Sink, Value};
use crate::source::{Io, Source, Window, is_compressed};
use crate::syntax::Decoder;

/// How much of a file is looked at.
pub const HEAD: usize = 64 << 10;
/// How much of a document is looked at, if its head shows only some of its columns and its name is promising.
pub const DOCUMENT: usize = 4 << 20;
/// How much of a console is looked at, if its head shows no history.
pub const CONSOLE: usize = 1 << 20;
/// A compressed file cannot be opened without unpacking all of it, so a larger one is not looked at.
const COMPRESSED: u64 = 1 << 20;
const ROWS: usize = 200;
/// How many points of each metric are kept of a document that lists one metric after another.
const POINTS: usize = 8;
/// How many values in a row hardly two trainings have in common.
const TELLING_VALUES: usize = 5;
/// What a table calls the index that pandas writes without a name.
pub const INDEX: &str = "column_1";
/// A counter may start again where one of these columns changes.
const PHASES: [&str; 10] = ["mode", "phase", "split", "stage", "fold", "seed", "trial", "model", "task", "set"];
/// Where one of these columns differs in every row, each row is a run.
const RUNS: [&str; 7] = ["model", "experiment", "method", "run", "runname", "config", "optimizer"];
/// In a long table, one of these columns names the metric whose value a row has.
const TAGS: [&str; 4] = ["metric", "tag", "name", "key"];

/// The first rows of a file.
pub struct Sample {
    pub format: &'static Format,
    pub has_header: bool,
    /// Whether its columns can be renamed, as those of a CSV file can.
    pub is_table: bool,
    /// In the order of the file.
    pub columns: Vec<Column>,
    pub rows: usize,
    /// Whether the file goes on after these rows.
    pub has_more: bool,
    /// Whether the position of a row is a counter.
    is_counted: bool,
    has_lists: bool,
    /// Whether it is one JSON object without a line end, which a writer of JSON lines would not leave.
    is_dumped: bool,
    /// Whether the file is more like console output than like its format.
    pub is_printed: bool,
    /// The time that its own times are counted from, if it says.
    pub origin: Option<f64>,
    places: HashMap<Arc<str>, usize>,
}

pub struct Column {
    pub name: Arc<str>,
    /// One for each row up to its last value. Text is no number.
    pub numbers: Vec<Option<f64>>,
    /// Whether its first value is an integer, and no other is.
    pub has_odd_start: bool,
    /// Whether it has no value at all, as that of a validation that was never run.
    is_blank: bool,
    /// Its cells as text, if it is among [`PHASES`], [`RUNS`] or [`TAGS`].
    labels: Option<Vec<String>>,
}

impl Sample {
    /// Looks at the first `size` bytes. Fails with the reason if the file holds no rows.
    ///
    /// A table that lacks a header is read without one.
    pub fn of(path: &Path, size: usize, fs: &TrackedFs) -> Result<Self> {
        let io = Io { is_tail: true, ..fs.call.io() };
        fs.announce(path);
        if is_compressed(path) && io.store.stamp(path)?.len > COMPRESSED {
            return Err(Error::log(path, "compressed, and too large to look into; log= can name it"));
        }
        let source = Source::open(path, io)?;
        let head = Window::new(&source, io).after(0, size)?.to_vec();
        let is_cut = source.len() > head.len() as u64;
        let format = format_of_head(path, &head, fs.call.options)?;
        let is_printed = format == formats::BY_PATTERN || looks_printed(path, &head, Some(format));
        let is_dumped = !is_cut && head.starts_with(b"{") && head.ends_with(b"}") && !head.contains(&b'\n');
        let head = Source::at_rest(path, head, io);
        let read = |has_header: bool| {
            let (columns, having, dtype_overrides) = Default::default();
            let given = (**fs.call.options).clone();
            let options =
                Options { columns, having, dtype_overrides, has_header, on_bad_lines: OnBadLines::Skip, ..given };
            Self::read(format, &head, is_cut, &Call { options: &Arc::new(options), ..*fs.call })
        };
        let has_numbers = |sample: &Self| sample.columns.iter().any(Column::is_numeric);
        let sample =
            read(fs.call.options.has_header).or_else(|error| read(false).ok().filter(has_numbers).ok_or(error));
        match sample {
            Err(error) if is_printed && !error.ends_call() => Err(Error::log(path, PRINTED)),
            sample => sample.map(|sample| Self { is_printed, is_dumped, ..sample }),
        }
    }

    fn read(format: &'static Format, head: &Source, has_more: bool, call: &Call) -> Result<Self> {
        let (columns, places, has_header, is_table, is_counted, has_lists, is_printed) = Default::default();
        let mut sample = Self {
            format,
            has_header,
            is_table,
            columns,
            rows: 0,
            has_more,
            is_counted,
            has_lists,
            is_dumped: false,
            is_printed,
            origin: None,
            places,
        };
        let (mut window, mut decoder) = (Window::new(head, call.io()), Decoder::new(call.options, false));
        let notes = &mut Notes::default();
        match format.access {
            Access::Inner(..) => unreachable!("no file is taken for a log inside it"),
            Access::Whole(load) => {
                let (whole, mut out) = (load(&mut window)?, Out::new(head.path(), &mut decoder, &mut sample, notes));
                let records =
                    if format.merging == Merging::ByStep { whole.records() } else { whole.records().min(ROWS) };
                (0..records).try_for_each(|index| whole.emit(index, &mut out))?;
                sample.is_counted = whole.is_counted();
            }
            Access::Lines(open) | Access::Records(open) => {
                let stream = open(&mut window, call.options, notes)?;
                let mut scanner = Scanner::new(window, &*stream);
                scanner.ending = if has_more { Ending::HeldBack } else { Ending::Final };
                scanner.check_start()?;
                // Most of a head of short lines lies beyond the rows that are kept.
                let mut unread = scanner.body();
                let mut stride = 4096;
                while !unread.is_empty() && (sample.rows < ROWS || !sample.has_more) {
                    let aim = unread.start + stride;
                    let is_cut = aim < unread.end && matches!(format.access, Access::Lines(_));
                    let end = if is_cut { scanner.boundary_before(aim, 1)?.max(unread.start) } else { unread.end };
                    scanner.scan(unread.start..end, &mut decoder, &mut sample, notes)?;
                    (unread.start, stride) = (end, stride * 2);
                }
                (sample.is_table, sample.origin) = (!stream.header().is_empty(), stream.origin());
            }
        }
        sample.has_header = call.options.has_header || !sample.is_table;
        Ok(sample)
    }

    /// Says why this is no training log, if it is none: that is a metric against a counter that mostly rises.
    ///
    /// `stem` is the name of its file.
    pub fn objection(&self, stem: &str, options: &Options) -> Option<&'static str> {
        Some(match () {
            _ if self.rows == 0 && !self.is_table => "no row can be read",
            _ if self.rows > 0 && self.is_renamed_monitor(stem) => return None,
            _ if self.rows == 1 && self.has_lists && !self.is_first_line_of_epochs() => {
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

    fn numeric(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.is_numeric()).map(|column| &*column.name)
    }

    fn labels(&self, names: &[&str]) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.labels.is_some() && words::has_any(&column.name, names))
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
        let is_error = stem.strip_suffix("_error").is_some_and(rank::is_split) && self.column("iter").is_some();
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

    /// Whether it is a first epoch in JSON lines. Its lists are then scores, as those of DETR's `log.txt` are.
    fn is_first_line_of_epochs(&self) -> bool {
        self.has_just_begun() && self.is_in_first_epoch() && !self.is_dumped
    }

    /// Whether it is the one row of a first epoch: by its counter, or else by a metric of both training and validation.
    fn is_first_round(&self) -> bool {
        // One row of accuracies may be final scores, unless each stands in a list.
        let metrics =
            || self.numeric().filter(|name| words::is_loss(name) || (self.is_counted && words::is_score(name)));
        let is_validated = || metrics().any(words::is_held_out) && !metrics().all(words::is_held_out);
        let is_list = self.is_counted || (self.is_table && self.columns.iter().all(Column::is_numeric));
        (self.has_just_begun() && self.is_in_first_epoch())
            || (self.rows == 1 && is_list && self.counters().is_empty() && is_validated())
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

    fn is_document(&self) -> bool {
        self.is_dumped || matches!(self.format.access, Access::Whole(_))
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

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.places.get(name).map(|&place| &self.columns[place])
    }

    pub fn has_columns_of(&self, other: &Self) -> bool {
        self.columns.iter().map(|own| &own.name).eq(other.columns.iter().map(|own| &own.name))
    }

    /// Whether it is of a format whose files merge by time, and whose every row has a step.
    pub fn is_events(&self) -> bool {
        matches!(self.format.merging, Merging::ByTime(timeline) if timeline.has_steps)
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

    /// The values of its first few metrics that could tell one training from another. A schedule could not.
    fn series(&self) -> impl Iterator<Item = Vec<f64>> {
        const METRICS: usize = 64;
        let is_metric =
            |column: &&Column| words::is_metric(&column.name) && !words::has_any(&column.name, &["lr", "rate"]);
        let values = |column: &Column| column.numbers.iter().flatten().copied().collect::<Vec<_>>();
        self.columns.iter().filter(is_metric).filter(|column| column.varies()).map(values).take(METRICS)
    }

    /// Whether one of its metrics starts with the same values as one of `other`, perhaps rounded. One of the two may
    /// have a value from before training in front.
    pub fn has_values_of(&self, other: &Self) -> bool {
        let equal = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-3 * a.abs());
        let follows = |a: &[f64], b: &[f64]| a.len().min(b.len()) > TELLING_VALUES && equal(&a[1..], b);
        let agree = |a: &[f64], b: &[f64]| equal(a, b) || follows(a, b) || follows(b, a);
        let theirs: Vec<_> = other.series().collect();
        self.series().any(|ours| theirs.iter().any(|theirs| agree(&ours, theirs)))
    }

    /// The rounded first values of each metric, where there are enough that hardly another training has the same.
    pub fn fingerprints(&self) -> HashSet<Vec<String>> {
        // An event file keeps only so much of a value, which may round the other way.
        let spell = |value: &f64| format!("{:.2e}", *value as f32);
        let starts = self.series().flat_map(|values| {
            let skips = 0..=usize::from(values.len() > TELLING_VALUES);
            skips.map(move |skip| values[skip..].iter().take(TELLING_VALUES).map(spell).collect())
        });
        starts.filter(|start: &Vec<_>| HashSet::from_iter(start).len() == start.len()).collect()
    }

    /// If it starts well after the first row of `earlier`: their finest counter that shows so, and where it starts.
    pub fn late_start<'a>(&self, earlier: &'a Self) -> Option<(&'a Column, f64)> {
        earlier.counters().into_iter().rev().find_map(|counter| {
            let later = self.column(&counter.name)?;
            let start = later.first()?;
            // A run that logs more seldom starts later too, but only by its own gap.
            let gap = later.gap().into_iter().chain(counter.gap()).reduce(f64::max)?;
            (start > counter.first()? + gap / 2.0 && start > 1.5 * gap).then_some((counter, start))
        })
    }

    /// Its counters, from the coarsest on.
    pub fn counters(&self) -> Vec<&Column> {
        let is_counter = |column: &&Column| column.is_numeric() && words::counter(&column.name).is_some();
        let mut counters: Vec<_> = self.columns.iter().filter(is_counter).collect();
        counters.sort_by_key(|column| words::counter(&column.name));
        counters
    }

    /// Whether some counter rises, or all of them taken together do, as an epoch and a batch within it.
    pub fn rises(&self) -> bool {
        let counters = self.counters();
        self.rises_by(&counters) || counters.chunks(1).any(|counter| self.rises_by(counter))
    }

    /// Whether `counters` rise at least four times as often as they fall, apart from a resume.
    pub fn rises_by(&self, counters: &[&Column]) -> bool {
        let at = |row: usize| counters.iter().map(|column| *column.numbers.get(row)?).collect::<Option<Vec<_>>>();
        let rows: Vec<_> = (0..self.rows).filter_map(|row| Some((row, at(row)?))).collect();
        let phases: Vec<_> = self.labels(&PHASES).filter_map(|column| column.labels.as_ref()).collect();
        let order = |pair: &[(usize, Vec<f64>)]| match pair[0].1.partial_cmp(&pair[1].1) {
            // A script that appends to its log counts from the start again each time that it is run.
            Some(Ordering::Greater) if pair[1].1 == rows[0].1 && rows[0].1.iter().all(|&first| first <= 1.0) => None,
            Some(Ordering::Greater) if phases.iter().any(|own| own.get(pair[0].0) != own.get(pair[1].0)) => None,
            order => order,
        };
        let count = |wanted: Ordering| rows.windows(2).filter(|pair| order(pair) == Some(wanted)).count();
        // A short history may have been resumed once, and then counts a step a second time.
        let repeats = |at: usize| rows[at].1 < rows[at - 1].1 && rows[..at].iter().any(|own| own.1 == rows[at].1);
        let falls = Some(count(Ordering::Greater)).filter(|&falls| falls != 1 || !(1..rows.len()).any(repeats));
        count(Ordering::Less) >= falls.map_or(1, |falls| (4 * falls).max(1))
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

impl Column {
    pub fn first(&self) -> Option<f64> {
        self.numbers.iter().find_map(|number| *number)
    }

    /// Whether the two have the same numbers, as far as both go.
    pub fn starts_like(&self, other: &Self) -> bool {
        self.numbers.iter().zip(&other.numbers).all(|(own, other)| own == other)
    }

    /// The usual amount by which it rises, where it does.
    pub fn gap(&self) -> Option<f64> {
        let numbers: Vec<_> = self.numbers.iter().flatten().collect();
        let mut gaps: Vec<_> = numbers.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).copied()
    }

    /// Whether it has three values or more, which are not all the same and not all whole.
    fn varies(&self) -> bool {
        let (values, first) = (|| self.numbers.iter().flatten(), self.first());
        values().nth(2).is_some() && values().any(|&value| value.fract() != 0.0 && Some(value) != first)
    }

    pub fn has_fractions(&self) -> bool {
        self.numbers.iter().flatten().any(|number| number.fract() != 0.0)
    }

    pub fn is_numeric(&self) -> bool {
        self.numbers.iter().any(Option::is_some)
    }
}

impl Sink for Sample {
    fn push(&mut self, row: Row, _: Position, names: &Names) -> Result<()> {
        if self.rows == ROWS {
            self.has_more = true;
            return Ok(());
        }
        if matches!(self.format.access, Access::Whole(_)) && self.format.merging == Merging::ByStep {
            let metrics = row.record.cells.iter().map(|cell| &*names.get(cell.column).text);
            let mut metrics =
                metrics.filter(|name| ![STEP, WALL_TIME].contains(name)).filter_map(|name| self.column(name));
            if metrics.any(|column| column.numbers.iter().flatten().count() == POINTS) {
                return Ok(());
            }
        }
        for cell in &row.record.cells {
            let (name, kind) = (&names.get(cell.column).text, cell.value.kind);
            let place = *self.places.entry(name.clone()).or_insert_with(|| {
                let labels = [&PHASES[..], &RUNS, &TAGS].iter().any(|own| words::has_any(name, own)).then(Vec::new);
                let labels = labels.filter(|_| kind != Kind::Float);
                self.columns.push(Column {
                    name: name.clone(),
                    numbers: Vec::new(),
                    has_odd_start: false,
                    is_blank: true,
                    labels,
                });
                self.columns.len() - 1
            });
            self.has_lists |= kind.is_list();
            let column = &mut self.columns[place];
            column.has_odd_start =
                if self.rows == 0 { kind == Kind::Int } else { column.has_odd_start && kind != Kind::Int };
            column.is_blank &= kind == Kind::Null;
            column.numbers.resize(self.rows, None);
            column.numbers.push(cell.value.as_float().or_else(|| number_in_text(cell.value, row)));
            if let Some(labels) = &mut column.labels {
                labels.resize(self.rows, String::new());
                labels.push(String::from_utf8_lossy(row.text(cell.value)).into());
            }
        }
        self.rows += 1;
        Ok(())
    }
}

/// Whether a file's name speaks of evaluation, and not of training too.
fn only_evaluates(stem: &str) -> bool {
    words::is_held_out(stem) && !words::has_any(stem, &["train", "training"])
}

/// The number in text such as `50%` or `tensor(0.5)`, whatever its column is called, or the 3 of `3/10`.
fn number_in_text(value: Value, row: Row) -> Option<f64> {
    let before_total = row.text(value).split(|&byte| byte == b'/').next().filter(|_| value.kind == Kind::Text)?;
    spelled::number(before_total, Decimal::Point)?.as_float()
}
