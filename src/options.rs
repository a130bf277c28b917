//! The options that every reader shares.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use foldhash::HashMap;
use wildmatch::WildMatchPattern;

use crate::format::Format;
use crate::parallel::Watch;
use crate::record::Kind;
use crate::source::Store;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnBadLines {
    Warn,
    Error,
    Skip,
}

/// Sizes and switches that change the speed and never the result, which the tests hold by varying them.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Bytes parsed at a time: small enough to still be in the cache after the read.
    pub block: usize,
    /// The least work, in bytes, that is worth a thread.
    pub piece: u64,
    /// Bytes of log behind one batch of a scan.
    pub batch: u64,
    pub fast_paths: bool,
}

impl Tuning {
    /// In a bucket each block, and each cut between pieces, is a request.
    pub fn remote() -> Self {
        Self { block: 4 << 20, piece: 4 << 20, ..Self::default() }
    }
}

impl Default for Tuning {
    fn default() -> Self {
        Self { block: 256 << 10, piece: 256 << 10, batch: 64 << 20, fast_paths: true }
    }
}

/// A name in which `*` stands for any text, and nothing else is special.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: Arc<str>,
    wildcard: Option<WildMatchPattern<'*', '\0'>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), wildcard: text.contains('*').then(|| WildMatchPattern::new(text)) }
    }

    /// A name that stands for itself, even if it holds a `*`.
    pub fn exact(text: Arc<str>) -> Self {
        Self { text, wildcard: None }
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    pub fn is_exact(&self) -> bool {
        self.wildcard.is_none()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.wildcard.as_ref().map_or(*self.text == *name, |wildcard| wildcard.matches(name))
    }

    /// Matches a built-in pattern, which has a `*` only at its start, or at both ends, without compiling it.
    pub fn matches_ends(pattern: &str, name: &str) -> bool {
        match pattern.strip_prefix('*') {
            Some(rest) => rest.strip_suffix('*').map_or_else(|| name.ends_with(rest), |middle| name.contains(middle)),
            None => name == pattern,
        }
    }

    fn may_start_with(&self, prefix: &str) -> bool {
        self.text.starts_with(prefix) || self.text.split_once('*').is_some_and(|(head, _)| prefix.starts_with(head))
    }
}

/// One call into the core: what was asked, and who may interrupt it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub options: &'a Arc<Options>,
    /// How many rows from the end of each run; `None` is all of them.
    pub last: Option<usize>,
    pub watch: &'a Watch<'a>,
}
