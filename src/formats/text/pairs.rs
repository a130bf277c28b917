//! The named numbers that make one row.

use std::ops::Range;

use foldhash::HashMap;

use crate::base::words;
use crate::record::{Kind, Span, Value};

/// A line with more is a dump of data, and the rest of it is not read.
const MOST_PAIRS: usize = 1000;

/// Numbers with distinct names, in buffers that serve row after row.
#[derive(Default)]
pub struct Pairs {
    /// The names, one after another.
    names: String,
    found: Vec<Pair>,
    /// The integers without a name that stand before the first measure.
    pub leads: Leads,
    /// A log has few names, and has them on every line.
    meanings: HashMap<String, Meaning>,
}

/// What a name tends to stand for.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub is_counter: bool,
    pub is_metric: bool,
}

#[derive(Clone)]
struct Pair {
    name: Range<usize>,
    value: Value,
    proof: Proof,
    is_counter: bool,
}

/// The last two integers that lead a line without being named, as in `7 val 0.5` and `[3, 200] loss: 0.5`.
/// They are counters only in a log that has shown them to rise.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Leads {
    pub form: LeadForm,
    values: [i64; 2],
}

/// How many [`Leads`] a line has and how they are set off, which tells them from other integers in the same log.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct LeadForm {
    count: usize,
    /// The byte after the last of them.
    mark: u8,
}

impl Leads {
    pub fn push(&mut self, value: i64, mark: u8) {
        self.values = [self.values[1], value];
        self.form = LeadForm { count: (self.form.count + 1).min(2), mark };
    }

    pub fn is_empty(&self) -> bool {
        self.form.count == 0
    }

    /// Each with the name of its column.
    pub fn named(self) -> impl Iterator<Item = (&'static str, i64)> {
        ["epoch", "step"].into_iter().zip(self.values).skip(2 - self.form.count)
    }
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
        self.leads = Leads::default();
    }

    /// Takes on the pairs and the leads of `other`.
    pub fn copy(&mut self, other: &Self) {
        self.names.clone_from(&other.names);
        self.found.clone_from(&other.found);
        self.leads = other.leads;
    }

    /// Whether both would make the same row, wherever they stood.
    pub fn is_same(&self, other: &Self) -> bool {
        let facts = |pair: &Pair| (pair.value.kind, pair.value.bits, pair.proof, pair.is_counter);
        let agree = |(a, b): (&Pair, &Pair)| facts(a) == facts(b) && self.name(a) == other.name(b);
        self.leads == other.leads
            && self.found.len() == other.found.len()
            && self.found.iter().zip(&other.found).all(agree)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.found.iter_mut().map(|pair| &mut pair.value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Value)> {
        self.found.iter().map(|pair| (self.name(pair), pair.value))
    }

    pub fn counters(&self) -> impl Iterator<Item = (&str, Value)> {
        self.found.iter().filter(|pair| pair.is_counter).map(|pair| (self.name(pair), pair.value))
    }

    /// The names of the numbers that are no counters.
    pub fn measures(&self) -> impl Iterator<Item = &str> {
        self.found.iter().filter(|pair| !pair.is_counter).map(|pair| self.name(pair))
    }

    fn name(&self, pair: &Pair) -> &str {
        &self.names[pair.name.clone()]
    }

    pub fn has_counter(&self) -> bool {
        self.counters().next().is_some()
    }

    pub fn has_metric(&self) -> bool {
        self.measures().any(|name| self.known(name).is_metric)
    }

    /// Whether they are enough for a row.
    pub fn is_row(&self) -> bool {
        self.found.iter().any(|pair| pair.proof == Proof::Sure)
    }

    /// Whether they are enough for a row, and not all counters.
    pub fn has_measure(&self) -> bool {
        self.is_row() && self.measures().next().is_some()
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

    /// Whether `value` counts progress. Only an epoch, which fairseq calls `update`, comes in fractions, so `ms/batch 12.5` does not.
    pub fn is_counter(&mut self, name: &str, value: Value) -> bool {
        self.meaning(name).is_counter && (value.kind == Kind::Int || words::has_any(name, &["epoch", "update"]))
    }

    fn known(&self, name: &str) -> Meaning {
        let judge = || Meaning { is_counter: words::counter(name).is_some(), is_metric: words::is_metric(name) };
        self.meanings.get(name).copied().unwrap_or_else(judge)
    }

    /// Adds a number whose name is certain.
    pub fn push(&mut self, name: &str, value: Value) {
        self.add(name, value, Proof::Sure);
    }

    /// Adds a counter that the line itself does not name. Such counters come before the line's own numbers.
    pub fn prepend_counter(&mut self, name: &str, value: Value) {
        let count = self.found.len();
        self.add(name, value, Proof::Counter);
        if self.found.len() > count {
            self.found.rotate_right(1);
        }
    }

    /// Takes the leads for counters if they have the log's `form`. They then vouch for the names after them.
    pub fn count_leads(&mut self, form: LeadForm) {
        if self.leads.is_empty() || self.leads.form != form || self.has_counter() {
            return;
        }
        self.found.iter_mut().for_each(|pair| pair.proof = Proof::Sure);
        for (name, value) in Vec::from_iter(self.leads.named()).into_iter().rev() {
            self.prepend_counter(name, Value::int(value, Span::default()));
        }
    }

    /// Settles the numbers that are only near their names. They stay beside a metric, and so does a `cost` or a `score`
    /// beside a counter. If `may_rest_on_leads`, they are left for [`Self::count_leads`] to prove.
    pub fn drop_unproven(&mut self, may_rest_on_leads: bool) {
        let near = || self.found.iter().filter(|pair| pair.proof == Proof::Nearness);
        let is_metric = |pair: &Pair| pair.proof == Proof::Sure && self.known(self.name(pair)).is_metric;
        if near().next().is_none() || self.found.iter().any(is_metric) {
            return;
        }
        if self.has_counter() && near().any(|pair| words::is_measure(self.name(pair))) {
            self.found.iter_mut().filter(|pair| !pair.is_counter).for_each(|pair| pair.proof = Proof::Sure);
        } else if !may_rest_on_leads || self.leads.is_empty() || near().count() < self.found.len() {
            self.found.retain(|pair| pair.proof != Proof::Nearness);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|(own, _)| own == name)
    }

    /// The second number of one name gets `_2` after it.
    pub fn add(&mut self, name: &str, value: Value, proof: Proof) {
        /// More numbers of one name are a list, and no metrics.
        const MOST_REPEATS: usize = 9;
        let is_counter = self.is_counter(name, value) && !self.has(name);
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
        self.found.push(Pair { name: start..self.names.len(), value, proof, is_counter });
    }
}
