//! What a follower asks of each kind of log.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use super::bookmark::Bookmark;
use super::seen::Watched;
use crate::base::error::{Place, Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::engine::join::timeline::{Moment, Sessions};
use crate::log::{Log, Timeline};
use crate::record::{Cell, ColumnId, Kind, Names, OwnedRow, Record, Row, Sink, Value};
use crate::syntax::Decoder;

/// One log as a follower reads it.
pub trait Feed: Send {
    /// Reads what is new. After an error, the next call loses nothing and repeats nothing.
    fn update(&mut self, context: &mut Context) -> Result<News>;

    /// Where each file will be entered, if it has not been read yet.
    fn starts(&mut self) -> Vec<&mut Start>;

    /// At least the last [`Context::size`] rows.
    fn window(&self) -> &Rows;

    /// Goes on with the files that its folder holds now, unless they are a different log.
    fn adopt(&mut self, log: &Log) -> bool;

    /// The columns that the log has even without rows.
    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)>;

    /// Says which column [`Kept::offset`] applies to, if the log's files are merged by time.
    fn timeline(&self) -> Option<Timeline> {
        None
    }

    /// How far each file has been read.
    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)>;
}

/// Where a file is first read.
#[derive(Clone, Debug)]
pub enum Start {
    /// Its rows so far fill the window, and are no news.
    End,
    /// All of its rows are news.
    Beginning,
    /// The rows before another follower's bookmark fill the window.
    At(Bookmark),
}

impl Start {
    /// The bookmark that is yet to be found in the file, if there is one.
    pub fn bookmark(&self) -> Option<&Bookmark> {
        if let Self::At(bookmark) = self { Some(bookmark) } else { None }
    }
}

/// What one update of a feed works with.
pub struct Context<'a> {
    pub call: &'a Call<'a>,
    pub decoder: &'a mut Decoder,
    pub notes: &'a mut Notes,
    /// The number of rows in the window; at least one.
    pub size: usize,
    /// How many of the new rows the caller wants; at least `size`.
    pub wanted: usize,
}

impl Context<'_> {
    /// Lets one of several files fail with a note, given once.
    pub fn tolerate(&mut self, result: Result<()>, file: &mut Watched, files: usize) -> Result<()> {
        match result {
            Err(error) if files == 1 || error.ends_call() => Err(error),
            Err(error) if !std::mem::replace(&mut file.is_failing, true) => {
                self.notes.unreadable(self.call.options.on_bad_lines, error)
            }
            _ => Ok(()),
        }
    }
}

/// A row that a follower holds.
#[derive(Clone)]
pub struct Kept {
    pub row: Arc<OwnedRow>,
    pub place: Place,
    pub moment: Moment,
    /// To be added to its time, which its file counts from an origin of its own.
    pub offset: f64,
}

impl Kept {
    /// Tells rows apart: by where they stand or, in a join by step, by their step.
    pub fn identity(&self) -> (&Path, u64) {
        match self.place.position {
            Position::Line(offset) | Position::Byte(offset) => (&self.place.path, offset),
            Position::File => (&self.place.path, self.row.record.cells.first().map_or(0, |cell| cell.value.bits)),
        }
    }
}

/// Rows from the oldest to the newest.
pub type Rows = VecDeque<Kept>;

pub fn keep_last(rows: &mut Rows, count: usize) {
    rows.drain(..rows.len().saturating_sub(count));
}

/// What an update brought.
#[derive(Default)]
pub struct News {
    /// The last [`Context::wanted`] of the new rows.
    pub rows: Rows,
    pub count: usize,
    /// Whether rows that were seen before are gone.
    pub is_rewrite: bool,
}

/// Takes rows, and keeps the last of them.
#[derive(Clone)]
pub struct Collector {
    pub rows: Rows,
    pub count: usize,
    /// For a file that may be merged with others by time.
    pub sessions: Option<Sessions>,
    /// The earliest of the rows left out before the first one kept.
    pub passed: Option<Moment>,
    /// The label that every row gets, and its column.
    pub worker: Option<(ColumnId, Arc<str>)>,
    /// The row that the next one is a later state of. If they are equal it is not taken, and this becomes `None`.
    pub growing: Option<Arc<OwnedRow>>,
    path: Arc<Path>,
    most: usize,
}

impl Collector {
    /// Makes a collector that keeps the last `most` rows of the file at `path`.
    pub fn new(path: &Arc<Path>, most: usize) -> Self {
        Self {
            rows: Rows::new(),
            count: 0,
            sessions: None,
            passed: None,
            worker: None,
            growing: None,
            path: path.clone(),
            most,
        }
    }
}

impl Sink for Collector {
    fn push(&mut self, row: Row, position: Position, _: &Names) -> Result<()> {
        if self.count == 0 && self.growing.take_if(|old| has_same_cells(&old.record, row.record)).is_some() {
            return Ok(());
        }
        let mut owned = row.to_owned();
        if let Some((column, name)) = &self.worker {
            let text = owned.record.keep(|out| out.extend_from_slice(name.as_bytes()));
            owned.record.push(*column, Value::text(text));
        }
        if self.rows.len() == self.most {
            self.rows.pop_front();
        }
        let moment = self.sessions.as_mut().map(|sessions| sessions.tick(row)).unwrap_or_default();
        let place = Place { path: self.path.clone(), position };
        self.rows.push_back(Kept { row: Arc::new(owned), place, moment, offset: 0.0 });
        self.count += 1;
        Ok(())
    }

    fn pass(&mut self, row: Row) {
        if let Some(moment) = self.sessions.as_mut().map(|sessions| sessions.tick(row)) {
            self.rows
                .back_mut()
                .map_or_else(|| self.passed.get_or_insert(moment), |kept| &mut kept.moment)
                .precede(moment);
        }
    }

    fn restart(&mut self) {
        self.sessions.iter_mut().for_each(Sessions::restart);
    }
}

/// Only binary rows grow, and their values are all in their bits.
fn has_same_cells(old: &Record, new: &Record) -> bool {
    let bits = |cell: &Cell| (cell.column, cell.value.bits);
    old.cells.iter().map(bits).eq(new.cells.iter().map(bits))
}
