//! A log that is made of other logs: the ranks, attempts, splits or metrics of one run.

use std::sync::Arc;

use super::{Log, WALL_TIME};
use crate::call::{Call, Options};
use crate::record::Rename;
use crate::syntax::Decoder;

/// Several logs, and how their rows go together.
#[derive(Clone, Debug, PartialEq)]
pub struct Composite {
    /// At least one.
    pub components: Vec<Component>,
    pub join: Join,
    /// The columns that order the rows of every component, from the coarsest on. There are at most two.
    pub counters: Vec<Arc<str>>,
}

/// How the rows of several logs go together. Each log keeps its own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// One log after another, each of which resumes those before it.
    InTurn,
    /// In the order of their counters.
    Interleaved,
    /// In the order of their counters, and rows whose counters are equal become one.
    /// Without counters, rows are paired by position.
    SideBySide,
}

/// One of the logs in a [`Composite`].
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    pub log: Log,
    /// What its columns are named under, from the outermost name on.
    pub prefix: Vec<String>,
    /// For a table that does not name its own columns well.
    pub heading: Option<Heading>,
    /// What its rows get in the column [`WORKER`](crate::record::WORKER).
    pub worker: Option<Arc<str>>,
    /// The starts of its columns' names, each with what that becomes.
    pub renames: &'static [(&'static str, &'static str)],
    /// If it carries on the log before it, the step at which that ends. Its own rows up to there are left out.
    pub after: Option<f64>,
}

/// Stands in for the options `has_header` and `new_columns`.
#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub has_header: bool,
    /// Whether the first row is a header of numbers, and so no row.
    pub skips_first: bool,
    pub names: Vec<String>,
}

impl From<Log> for Component {
    fn from(log: Log) -> Self {
        Self { log, prefix: Vec::new(), heading: None, worker: None, renames: &[], after: None }
    }
}

impl Composite {
    /// Whether rows are paired by their positions, which only whole logs can tell.
    pub fn is_by_position(&self) -> bool {
        self.join == Join::SideBySide && self.counters.is_empty()
    }

    /// Runs `read` with the options and the column names that apply to the component at `index`.
    pub fn within<T>(
        &self,
        index: usize,
        call: &Call,
        decoder: &mut Decoder,
        read: impl FnOnce(&Call, &mut Decoder) -> T,
    ) -> T {
        let options = self.components[index].heading.as_ref().map(|Heading { has_header, skips_first, names }| {
            let (has_header, skips_first_row, new_columns) = (*has_header, *skips_first, names.clone());
            Arc::new(Options { has_header, skips_first_row, new_columns, ..(**call.options).clone() })
        });
        let call = &Call { options: options.as_ref().unwrap_or(call.options), ..*call };
        match self.prefix(index) {
            Some(prefix) => decoder.renaming(Arc::new(prefix), |decoder| read(call, decoder)),
            None => read(call, decoder),
        }
    }

    /// How the columns of the component at `index` are renamed, if they are.
    pub fn prefix(&self, index: usize) -> Option<impl Rename + use<>> {
        let Component { prefix: parts, renames, .. } = &self.components[index];
        let prefix = || Prefix { parts: parts.clone(), renames, counters: self.counters.clone(), is_main: index == 0 };
        (!parts.is_empty() || !renames.is_empty()).then(prefix)
    }
}

/// Names a component's columns after its file or folder, as in `val/loss`.
struct Prefix {
    parts: Vec<String>,
    renames: &'static [(&'static str, &'static str)],
    counters: Vec<Arc<str>>,
    /// Whether it is the first component, which is the training split.
    is_main: bool,
}

impl Rename for Prefix {
    fn rename(&self, name: &str, options: &Options) -> Option<String> {
        if self.parts.is_empty() {
            return self
                .renames
                .iter()
                .find_map(|(start, instead)| Some(format!("{instead}{}", name.strip_prefix(start)?)));
        } else if name == WALL_TIME || self.counters.iter().any(|counter| **counter == *name) {
            return None;
        }
        let separator = &options.key_sep;
        let renamed = match key_after(&self.parts, name) {
            Some(key) => format!("{name}{separator}{key}"),
            None => format!("{}{separator}{name}", self.parts.join(separator)),
        };
        // Whoever asked for `loss` keeps it when `val.csv` appears beside `train.csv`.
        let keeps_name = self.is_main && options.names(name) && !options.names(&renamed);
        (!keeps_name).then_some(renamed)
    }
}

/// TensorBoard's `add_scalars` logs `tag` to a folder for each key, called `tag/key` or `tag_key`. This is the key of the
/// folder at `way`, if it is one of those.
pub fn key_after(way: &[String], tag: &str) -> Option<String> {
    let path = way.join("/");
    let key = path.strip_prefix(tag).or_else(|| path.strip_prefix(&tag.replace('/', "_")))?;
    key.strip_prefix(['/', '_']).map(Into::into)
}
