//! A file that holds many runs, such as a tracker's database. It is opened once for the facts of all of them, and the
//! rows of each are fetched when they are wanted.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use percent_encoding::percent_encode_byte;

use super::{Folder, Identity, Log, Objective, Out, Sniff, State, TrackedFs, Tracker};
use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::record::{Span, Value};
use crate::source::Source;
use crate::source::sql::{Database, Datum};

/// How a format keeps many runs in one file.
pub struct Archive {
    /// See [`Tracker::title`].
    pub title: &'static str,
    /// A database that has all of these is this format's. Each is a `table`, or a `table.column`.
    pub signs: &'static [&'static str],
    pub list: fn(&Arc<Database>, Request) -> Result<Catalog>,
    /// Its other way to keep them, in a plain file.
    pub journal: Option<Journal>,
    /// Its other way to keep them, in a folder.
    pub spool: Option<Spool>,
    /// Whether a [`History`] reports points to be [joined by step](super::Merging::ByStep), and not finished rows.
    pub has_points: bool,
}

/// A file of changes, which have to be replayed in order.
pub struct Journal {
    pub sniff: fn(&[u8]) -> Sniff,
    pub replay: fn(&Source, &Call, &mut Notes) -> Result<Catalog>,
}

/// A folder of small files, in which the rows of many runs wait to be imported.
pub struct Spool {
    /// What the folder is called.
    pub name: &'static str,
    /// `None` if the folder holds nothing of this format.
    pub list: fn(&Folder, &TrackedFs) -> Result<Option<Catalog>>,
}

/// What a listing is for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub call: &'a Call<'a>,
    /// The last part of the key of the one run that is wanted. Others may be listed too.
    pub only: Option<&'a str>,
    /// What the same request gave before the file changed.
    pub previous: Option<&'a Catalog>,
}

/// The runs in a file.
#[derive(Default)]
pub struct Catalog {
    pub runs: Vec<Arc<Archived>>,
    /// How far the file had come, for the next listing to tell what is new.
    pub mark: i64,
    pub notes: Notes,
}

/// One run in an archive.
pub struct Archived {
    /// Its path within the file, whose parts are each a [`key_part`].
    pub key: String,
    pub identity: Identity,
    /// A JSON object.
    pub parameters: Vec<u8>,
    pub state: Option<State>,
    pub objectives: Vec<Objective>,
    pub is_deleted: bool,
    /// When it was last heard of, if the file records that.
    pub written: Option<SystemTime>,
    /// Differs between two listings if its rows may.
    pub revision: u64,
    pub history: Box<dyn History>,
}

/// Fetches the rows of one run.
pub trait History: Send + Sync {
    /// Reports at least what is wanted to `out`, in the order of writing. Rows after the mark `end` are left out.
    fn emit(&self, want: Want, end: Option<u64>, call: &Call, out: &mut Out) -> Result<Fetch>;

    /// A number that rises with each new row, as it stood when the run was listed. `None` if the store has none.
    fn mark(&self) -> Option<u64> {
        None
    }
}

/// The part of a history that is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Want {
    All,
    /// An end of it that likely has so many rows, which is at least one, under the options.
    Last(usize),
    /// The rows that hold the last value of each column, and the last row. A store that cannot tell where those are
    /// gives so many of its last rows, or all.
    Latest(Option<usize>),
    /// The rows that were written after this [mark](History::mark).
    After(u64),
}

impl Want {
    /// How many of its last rows a store has to give that can only count back from its end. `None` is all.
    pub fn last_rows(self) -> Option<usize> {
        match self {
            Self::Last(rows) | Self::Latest(Some(rows)) => Some(rows),
            _ => None,
        }
    }
}

/// What a history has reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    /// All that can matter.
    Enough,
    /// Its last rows.
    End,
    /// Its last points, among which are all from this step on.
    FromStep(i64),
}

/// A step from a database, where trackers store whatever they are given. `None` if it is no number.
#[inline]
pub fn stored_step(step: Datum) -> Option<Value> {
    match step {
        Datum::Int(step) => Some(Value::int(step, Span::default())),
        Datum::Real(step) => Some(Value::float(step, Span::default())),
        _ => None,
    }
}

/// A name as a part of a key. One that a path could not carry has its punctuation spelled as in a URL.
pub fn key_part(name: &str) -> String {
    if name.split('/').all(|part| !matches!(part, "" | "." | "..")) && !name.contains(['\0', '\\']) {
        return name.into();
    }
    // One character at a time, because the crate's encoder of whole texts also spells out letters beyond ASCII.
    let spell =
        |char| if "/.\\\0%".contains(char) { percent_encode_byte(char as u8).into() } else { String::from(char) };
    if name.is_empty() { "%".into() } else { name.chars().map(spell).collect() }
}

impl Archive {
    /// The names of the columns of `table`. Fails if it lacks one of `needed`.
    pub fn columns(&self, database: &Arc<Database>, table: &str, needed: &[&str], call: &Call) -> Result<Vec<String>> {
        let columns = database.columns(table, call.io())?;
        match needed.iter().find(|&name| !columns.iter().any(|own| own == name)) {
            Some(name) => Err(self.unknown_version(database.path(), &format!("it has no column {table}.{name}"))),
            None => Ok(columns),
        }
    }

    /// The error for a file of this format that cannot be read, with the `sign` by which that shows.
    pub fn unknown_version(&self, path: &std::path::Path, sign: &str) -> Error {
        Error::log(path, format!("written by a version of {} that runtail does not know: {sign}", self.title))
    }
}

/// All the facts came with the listing.
impl Tracker for Archive {
    fn title(&self) -> &'static str {
        self.title
    }

    fn identity(&self, _: &Folder, log: &Log, _: &TrackedFs) -> Result<Identity> {
        Ok(log.archived().map(|run| run.identity.clone()).unwrap_or_default())
    }

    fn parameters(&self, _: &Folder, log: &Log, _: &TrackedFs) -> Result<Option<Vec<u8>>> {
        Ok(log.archived().map(|run| run.parameters.clone()))
    }

    fn state(&self, _: &Folder, log: &Log, _: &TrackedFs) -> Result<Option<State>> {
        Ok(log.archived().and_then(|run| run.state.clone()))
    }

    fn objectives(&self, _: &Folder, log: &Log, _: &TrackedFs) -> Result<Vec<Objective>> {
        Ok(log.archived().map(|run| run.objectives.clone()).unwrap_or_default())
    }

    fn is_deleted(&self, _: &Folder, log: &Log, _: &TrackedFs) -> bool {
        log.archived().is_some_and(|run| run.is_deleted)
    }
}

/// Equal runs have the same facts and the same rows.
impl PartialEq for Archived {
    fn eq(&self, other: &Self) -> bool {
        (&self.key, self.revision, self.written) == (&other.key, other.revision, other.written)
            && (&self.identity, &self.parameters, &self.state) == (&other.identity, &other.parameters, &other.state)
            && self.objectives == other.objectives
    }
}

impl fmt::Debug for Archived {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.key)
    }
}
