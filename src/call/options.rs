//! The options that every reader shares.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use foldhash::HashMap;
use regex_lite::Regex;

use super::memo::Memo;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::kind::Kind;
use crate::base::notes::OnBadLines;
use crate::base::pattern::{Pattern, Patterns};
use crate::base::template::Template;
use crate::base::{parallel, words};
use crate::source::sql::Driver;
use crate::source::{Store, Tuning, pace};

/// Is shown a row of `run` and parameters for each run of a sweep, and says of each whether it is kept.
///
/// If it needs a column that is not there, it keeps none and says so in a sentence.
pub type Filter = Arc<dyn Fn(Vec<RecordBatch>) -> Result<(Vec<bool>, Option<String>)> + Send + Sync>;

/// The readers' keyword options. docs/reading.md says what each means to a user.
#[derive(Clone)]
pub struct Options {
    /// The columns to return, in this order. `None` selects all of them.
    pub columns: Option<Patterns>,
    /// Only rows with a value in this column are kept.
    pub having: Option<String>,
    /// The metrics that the caller is after, by which one of a run's logs is picked. They drop no row.
    pub metrics: Vec<String>,
    /// The file to read in a run's folder. `None` leaves the choice to [`discover`](crate::discover).
    pub log: Option<Pattern>,
    /// Whether `log` is meant to pick only a run's training workers, and no evaluation's monitor.
    pub picks_workers: bool,
    /// The name of a format in the registry.
    pub format: Option<&'static str>,
    /// Its named groups are the columns of console output.
    pub pattern: Option<Regex>,
    pub order: Order,
    /// Whether parameters inside a log are looked for only near its ends, whatever the order.
    pub skims_parameters: bool,
    /// The roots of a sweep that has several, each relative to their common parent. It is empty for one root.
    pub roots: Vec<PathBuf>,
    /// How a run's name holds parameters.
    pub names: Option<Template>,
    /// The option `where`.
    pub filter: Option<Filter>,
    /// Whether text that stands for a number becomes one in all columns or in none. `None` goes by their names.
    pub unwrap_numbers: Option<bool>,
    /// What joins the keys of a nested value into a column's name.
    pub key_sep: String,
    /// What separates a table's cells. `None` lets the header decide.
    pub delimiter: Option<u8>,
    pub has_header: bool,
    /// Whether a table without a header starts with a line that is no row.
    pub skips_first_row: bool,
    /// The names of a table's first columns.
    pub new_columns: Vec<String>,
    pub merge_subfolders: bool,
    /// The columns to which `schema_overrides` gives a fixed kind, which is never a list.
    pub dtype_overrides: HashMap<String, Kind>,
    /// The columns of a schema that the user gave, which are only checked for misspellings.
    pub declared: Vec<String>,
    pub on_bad_lines: OnBadLines,
    /// Whether to map files. `None` maps only those that are large and finished.
    pub memory_map: Option<bool>,
    /// The most threads to use. `None` is as many as there are cores.
    pub threads: Option<NonZero<usize>>,
    /// Where the files are: on this machine, or in a bucket.
    pub store: Store,
    /// `None` where there is no Python, and so no way to read a database.
    pub sql: Option<&'static dyn Driver>,
    pub memo: Memo,
    pub clock: Clock,
    /// Block sizes and thresholds. No result depends on them, which the tests check by varying them.
    pub tuning: Tuning,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            columns: None,
            having: None,
            metrics: Vec::new(),
            log: None,
            picks_workers: false,
            format: None,
            pattern: None,
            order: Order::Current,
            skims_parameters: false,
            roots: Vec::new(),
            names: None,
            filter: None,
            unwrap_numbers: None,
            key_sep: "/".into(),
            delimiter: None,
            has_header: true,
            skips_first_row: false,
            new_columns: Vec::new(),
            merge_subfolders: true,
            dtype_overrides: HashMap::default(),
            declared: Vec::new(),
            on_bad_lines: OnBadLines::Warn,
            memory_map: None,
            threads: None,
            store: Store::Local,
            sql: None,
            memo: Memo::default(),
            clock: Clock::default(),
            tuning: Tuning::default(),
        }
    }
}

impl Options {
    /// How many threads may work at once.
    pub fn cores(&self) -> usize {
        self.threads.map_or_else(parallel::cores, NonZero::get)
    }

    /// How many files to read at once. In a bucket that is a matter of waiting, not of cores.
    pub fn lanes(&self) -> usize {
        const REQUESTS: usize = 64;
        if self.store.is_remote() || self.is_on_slow_disk() { REQUESTS } else { self.cores() }
    }

    /// Whether local files have proved to be a matter of waiting too, and `threads` leaves it open to keep many in flight.
    pub fn is_on_slow_disk(&self) -> bool {
        self.threads.is_none() && !self.store.is_remote() && pace::is_slow()
    }

    /// Whether any option names a column, and so could have misspelt it.
    pub fn names_columns(&self) -> bool {
        self.columns.is_some() || self.having.is_some() || !self.dtype_overrides.is_empty() || !self.declared.is_empty()
    }

    /// Whether `columns` or `having` spells out this very name.
    pub fn names(&self, name: &str) -> bool {
        let is_it = |pattern: &Pattern| pattern.is_exact() && **pattern.text() == *name;
        self.having.as_deref() == Some(name) || self.columns.iter().flatten().any(is_it)
    }

    /// The metrics that a run's rows are to have, if one of its logs has them.
    pub fn named_metrics(&self) -> &[String] {
        match &self.having {
            Some(name) if !self.is_about_run(name) => std::slice::from_ref(name),
            _ => &self.metrics,
        }
    }

    /// The metrics that `columns` spells out. A counter says no more than when they were logged.
    pub fn spelled_metrics(&self) -> Vec<String> {
        let names = self.columns.iter().flatten().filter(|pattern| pattern.is_exact()).map(|pattern| &**pattern.text());
        let is_metric =
            |name: &&str| !self.is_about_run(name) && *name != "wall_time" && words::counter(name).is_none();
        names.filter(is_metric).map(Into::into).collect()
    }

    /// Whether `columns` spells out every column that it selects.
    pub fn names_all_columns(&self) -> bool {
        let is_known = |pattern: &Pattern| pattern.is_exact() || self.is_about_run(pattern.text());
        self.columns.as_ref().is_some_and(|patterns| patterns.iter().all(is_known))
    }

    /// Whether a column says which run a row is of, or is a parameter. No search of a log is worth making for those.
    pub fn is_about_run(&self, name: &str) -> bool {
        matches!(name, "run" | "run_id" | "run_name" | "worker") || self.is_under("config", name)
    }

    /// Whether a column's `name` starts with `group` and the separator of keys.
    pub fn is_under(&self, group: &str, name: &str) -> bool {
        name.strip_prefix(group).is_some_and(|rest| rest.starts_with(&self.key_sep))
    }

    /// Whether `columns` asks for this one.
    pub fn selects(&self, name: &str) -> bool {
        self.columns.as_ref().is_none_or(|patterns| patterns.matches(name))
    }

    /// What the name of every parameter starts with.
    pub fn config_prefix(&self) -> String {
        format!("config{}", self.key_sep)
    }

    /// Whether a parameter could be among the columns asked for. If not, no parameter file is opened.
    pub fn needs_parameters(&self) -> bool {
        self.columns.as_ref().is_none_or(|patterns| {
            let prefix = self.config_prefix();
            patterns.iter().any(|pattern| pattern.may_start_with(&prefix))
                || self.having.as_ref().is_some_and(|name| name.starts_with(&prefix))
        })
    }
}

/// Which rows a log gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Every point as it was logged, less what a resume has replaced.
    Current,
    /// Every point of every attempt.
    Written,
    /// As `Current`, and then event files get one row for each step, ascending, in which the latest value counts.
    Step,
}
