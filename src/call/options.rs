//! The options that every reader shares.

use std::num::NonZero;
use std::thread;

use foldhash::HashMap;

use crate::base::clock::Clock;
use crate::base::kind::Kind;
use crate::base::notes::OnBadLines;
use crate::base::pattern::Pattern;
use crate::format::Format;
use crate::source::{Store, Tuning};

#[derive(Clone)]
pub struct Options {
    /// `None` selects every column.
    pub columns: Option<Vec<Pattern>>,
    pub having: Option<String>,
    pub log: Option<Pattern>,
    pub format: Option<Format>,
    pub key_sep: String,
    pub delimiter: Option<u8>,
    /// Columns pinned to a scalar kind.
    pub pins: HashMap<String, Kind>,
    pub on_bad_lines: OnBadLines,
    /// `None` maps only what is large and finished.
    pub memory_map: Option<bool>,
    pub threads: Option<NonZero<usize>>,
    pub store: Store,
    pub clock: Clock,
    pub tuning: Tuning,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            columns: None,
            having: None,
            log: None,
            format: None,
            key_sep: "/".into(),
            delimiter: None,
            pins: HashMap::default(),
            on_bad_lines: OnBadLines::Warn,
            memory_map: None,
            threads: None,
            store: Store::Local,
            clock: Clock::default(),
            tuning: Tuning::default(),
        }
    }
}

impl Options {
    /// Asking the system reads cgroup files, so call this only once the work is known to be large.
    pub fn cores(&self) -> usize {
        self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    /// How many files to read at once. In a bucket that is a matter of waiting, not of cores.
    pub fn lanes(&self) -> usize {
        const REQUESTS: usize = 64;
        if self.store.is_remote() { REQUESTS } else { self.cores() }
    }

    pub fn selects(&self, name: &str) -> bool {
        self.columns.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(name)))
    }

    /// What the name of every parameter starts with.
    pub fn config_prefix(&self) -> String {
        format!("config{}", self.key_sep)
    }

    pub fn needs_parameters(&self) -> bool {
        self.columns.as_ref().is_none_or(|patterns| {
            let prefix = self.config_prefix();
            patterns.iter().any(|pattern| pattern.may_start_with(&prefix))
                || self.having.as_ref().is_some_and(|name| name.starts_with(&prefix))
        })
    }
}
