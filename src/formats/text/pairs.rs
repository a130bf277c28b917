//! The named numbers that make one row.

use std::ops::Range;

use foldhash::HashMap;

use crate::base::words;
use crate::record::{Span, Value};

/// A line with more is a dump of data, and the rest of it is not read.
const MOST_PAIRS: usize = 1000;

/// Numbers with distinct names, in buffers that serve row after row.
#[derive(Default)]
pub struct Pairs {
    /// The names, one after another.
    names: String,
    found: Vec<Pair>,
    /// A log has few names, and has them on every line.
    meanings: HashMap<String, Meaning>,
}

/// What a name tends to stand for.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub is_counter: bool,
    pub is_metric: bool,
}

struct Pair {
    name: Range<usize>,
    value: Value,
    proof: Proof,
}

/// Why a word is taken for the name of a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// Punctuation ties them together, or the word is that of a metric.
    Sure,
    /// It counts progress, as in `Epoch 3`. That alone is no row.
    Counter,
    /// It only stands before the number. That counts beside a metric, as in `loss 0.5 time 1.2`.
    Nearness,
}

impl Pairs {
    pub fn clear(&mut self) {
        self.names.clear();
        self.found.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Value)> {
        self.found.iter().map(|pair| (&self.names[pair.name.clone()], pair.value))
    }

    /// Whether they are enough for a row.
    pub fn is_row(&self) -> bool {
        self.found.iter().any(|pair| pair.proof == Proof::Sure)
    }

    /// Whether they are enough for a row, and not all counters.
    pub fn has_measure(&self) -> bool {
        self.is_row() && self.iter().any(|(name, _)| !self.known(name).is_counter)
    }

    pub fn is_full(&self) -> bool {
        self.found.len() == MOST_PAIRS
    }

    /// What `name` means, which is remembered.
    pub fn meaning(&mut self, name: &str) -> Meaning {
        self.meanings.get(name).copied().unwrap_or_else(|| {
            if self.meanings.len() == 8 * MOST_PAIRS {
                self.meanings.clear();
            }
            let meaning = self.known(name);
            *self.meanings.entry(name.into()).or_insert(meaning)
        })
    }

    fn known(&self, name: &str) -> Meaning {
        let judge = || Meaning { is_counter: words::counter(name).is_some(), is_metric: words::is_metric(name) };
        self.meanings.get(name).copied().unwrap_or_else(judge)
    }

    /// Adds a number whose name is certain.
    pub fn push(&mut self, name: &str, value: Value) {
        self.add(name, value, Proof::Sure);
    }

    /// Adds a counter that the line itself does not have.
    pub fn push_counter(&mut self, name: &str, count: i64) {
        self.add(name, Value::int(count, Span::default()), Proof::Counter);
    }

    /// Drops the numbers that are only near their names, unless a metric stands beside them.
    pub fn drop_unproven(&mut self) {
        if self.found.iter().any(|pair| pair.proof == Proof::Nearness) {
            let is_metric =
                |pair: &Pair| pair.proof == Proof::Sure && self.known(&self.names[pair.name.clone()]).is_metric;
            let has_metric = self.found.iter().any(is_metric);
            self.found.retain(|pair| has_metric || pair.proof != Proof::Nearness);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|(own, _)| own == name)
    }

    /// The second number of one name gets `_2` after it.
    pub fn add(&mut self, name: &str, value: Value, proof: Proof) {
        /// More numbers of one name are a list, and no metrics.
        const MOST_REPEATS: usize = 9;
        let numbered = || (2..=MOST_REPEATS).map(|count| format!("{name}_{count}")).find(|name| !self.has(name));
        let start = self.names.len();
        match self.has(name) {
            _ if self.is_full() => return,
            false => self.names.push_str(name),
            true => match numbered() {
                Some(name) => self.names.push_str(&name),
                None => return,
            },
        }
        self.found.push(Pair { name: start..self.names.len(), value, proof });
    }
}
