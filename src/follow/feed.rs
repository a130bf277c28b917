//! What a follower asks of each kind of log.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::backlog::Backlog;
use super::bookmark::Bookmark;
use crate::base::error::{Place, Position, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::engine::join::timeline::{Moment, Sessions};
use crate::engine::{Driver, Ends, Gather};
use crate::log::{Ending, Log, Timeline};
use crate::record::{Cell, ColumnId, Kind, Names, OwnedRow, Record, Restart, Row, Scope, Sink, Value};
use crate::syntax::Decoder;

/// One log as a follower reads it.
pub trait Feed: Send {
    /// Reads what is new. After an error, the next call loses nothing and repeats nothing.
    fn update(&mut self, context: &mut Context) -> Result<News>;

    /// Whether the last update surely left the window as it was.
    fn was_idle(&self) -> bool;

    /// Whether one of its files looks half written, and is being waited for.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether the window reaches back to a resume, so that rows can leave it without any news.
    fn is_near_resume(&self) -> bool {
        false
    }

    /// Where each file will be entered, if it has not been read yet.
    fn starts(&mut self) -> Vec<&mut Start>;

    /// At least the last [`Context::size`] rows.
    fn window(&self) -> &Rows;

    /// Goes on with the files that its folder holds now, unless they are a different log.
    fn adopt(&mut self, log: &Log) -> bool;

    /// The columns that the log has even without rows.
    fn columns(&self, decoder: &mut Decoder, call: &Call) -> Vec<(ColumnId, Kind)>;

    /// Says which column [`Kept::offset`] applies to, if the log's files are merged by time.
    fn timeline(&self) -> Option<Timeline> {
        None
    }

    /// How far each file has been read.
    fn bookmarks(&self) -> Vec<(&Arc<Path>, &Bookmark)>;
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
    /// How many of the new rows the caller wants: `size`, or `usize::MAX` for all.
    pub wanted: usize,
}

impl Context<'_> {
    /// Warns that the file at `path` is no longer the one that was read, and that its last rows may have been missed.
    pub fn note_lost(&mut self, path: &Path) {
        let cause = "replaced or removed; any rows that it gained after the last update are left out";
        self.notes.add(Topic::Rewritten, || (Place::file(path), cause.into()));
    }

    /// Runs `read` with a driver for which the files stop at `ends`. Also returns the notes, and whether a document was cut.
    pub fn drive<T>(
        &mut self,
        scope: Scope,
        ends: Option<&Ends>,
        read: impl FnOnce(&mut Driver) -> T,
    ) -> (T, Notes, bool) {
        self.decoder.relaxing(scope, |decoder| {
            let mut driver = Driver::new(self.call, decoder, None);
            (driver.ending, driver.ends) = (Ending::HeldBack, ends);
            (read(&mut driver), driver.notes, driver.has_met_cut)
        })
    }

    /// The tail of `log`, as far as its files have been read. Their faults have been reported by then.
    pub fn read_window(&mut self, log: &Log, ends: &Ends) -> Result<Rows> {
        let (mut window, size) = (Collector::new(&log.path().into(), self.size), self.size);
        let (read, ..) = self.drive(Scope::default(), Some(ends), |driver| driver.rows(log, Some(size), &mut window));
        match self.call.cancellation.unless_ended(read) {
            Err(error) if !error.is_io(io::ErrorKind::NotFound) => Err(error),
            _ => Ok(window.rows),
        }
    }

    /// Lets one of several files fail with a note, given once.
    pub fn tolerate(&mut self, result: Result<()>, is_failing: &mut bool, files: usize) -> Result<()> {
        match result {
            Err(error) if files == 1 || error.ends_call() => Err(error),
            Err(error) if !std::mem::replace(is_failing, true) => {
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

/// Rows from the oldest to the newest.
pub type Rows = VecDeque<Kept>;

pub fn keep_last(rows: &mut Rows, count: usize) {
    rows.drain(..rows.len().saturating_sub(count));
}

/// What an update brought.
#[derive(Default)]
pub struct News {
    /// The new rows before `rows`, if all are wanted.
    pub earlier: Backlog,
    /// The last of the new rows: at least those that can be in the window.
    pub rows: Rows,
    pub count: usize,
    /// Whether rows that were seen before are gone.
    pub is_rewrite: bool,
}

impl News {
    /// How many rows it holds, which is less than `count` if not all were wanted.
    pub fn len(&self) -> usize {
        self.earlier.len() + self.rows.len()
    }

    /// The rows that it holds, from the oldest.
    pub fn iter(&self) -> impl Iterator<Item = Kept> {
        self.earlier.iter().chain(self.rows.iter().cloned())
    }

    /// Holds `rows` as news, of which only the last `size` stay unpacked.
    pub fn of(mut rows: impl ExactSizeIterator<Item = Kept>, size: usize) -> Self {
        let (mut earlier, count) = (Backlog::default(), rows.len());
        rows.by_ref().take(count.saturating_sub(size)).for_each(|kept| earlier.push(&kept));
        Self { earlier, rows: rows.collect(), count, is_rewrite: false }
    }

    /// Adds what came after it.
    pub fn append(&mut self, mut later: Self) {
        if !later.earlier.is_empty() {
            self.rows.drain(..).for_each(|kept| self.earlier.push(&kept));
            self.earlier.append(later.earlier);
        }
        self.rows.append(&mut later.rows);
        self.count += later.count;
        self.is_rewrite |= later.is_rewrite;
    }

    /// Drops the rows in front that are not counted as new.
    pub fn drop_uncounted(&mut self) {
        let uncounted = self.len().saturating_sub(self.count);
        self.rows.drain(..uncounted.saturating_sub(self.earlier.len()));
        if uncounted > 0 {
            std::mem::take(&mut self.earlier).iter().skip(uncounted).for_each(|kept| self.earlier.push(&kept));
        }
    }
}

/// Takes rows, and keeps the last of them.
#[derive(Clone)]
pub struct Collector {
    /// The rows before `rows`, unless they are dropped.
    earlier: Option<Backlog>,
    pub rows: Rows,
    pub count: usize,
    /// For a file that may be merged with others by time.
    pub sessions: Option<Sessions>,
    /// The earliest of the rows left out before the first one kept.
    pub passed: Option<Moment>,
    /// The label that every row gets, and its column.
    pub worker: Option<(ColumnId, Arc<str>)>,
    /// The window's last row, if the scan starts by reading it again. If it has not changed, it is skipped and this
    /// becomes `None`.
    pub growing: Option<Arc<OwnedRow>>,
    /// The columns that its file has even without rows. Only a read by the engine sets them.
    pub columns: Vec<(ColumnId, Kind)>,
    path: Arc<Path>,
    most: usize,
}

impl Collector {
    /// Makes a collector that keeps the last `most` rows of the file at `path`.
    pub fn new(path: &Arc<Path>, most: usize) -> Self {
        Self {
            earlier: None,
            rows: Rows::new(),
            count: 0,
            sessions: None,
            passed: None,
            worker: None,
            growing: None,
            columns: Vec::new(),
            path: path.clone(),
            most,
        }
    }

    /// Makes a collector of new rows, which keeps as many as `context` wants.
    pub fn of_news(path: &Arc<Path>, context: &Context) -> Self {
        Self { earlier: (context.wanted > context.size).then(Backlog::default), ..Self::new(path, context.size) }
    }

    pub fn into_news(self) -> News {
        News { earlier: self.earlier.unwrap_or_default(), rows: self.rows, count: self.count, is_rewrite: false }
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
        if self.rows.len() == self.most
            && let (Some(oldest), Some(earlier)) = (self.rows.pop_front(), &mut self.earlier)
        {
            earlier.push(&oldest);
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

    fn restart(&mut self, restart: Restart) {
        self.sessions.iter_mut().for_each(|sessions| sessions.restart(restart));
    }
}

impl Gather for Collector {
    fn begin(&mut self, path: &Arc<Path>, columns: &[(ColumnId, Kind)], _: &Names) -> Result<()> {
        let earlier = self.earlier.is_some().then(Backlog::default);
        *self = Self { earlier, columns: columns.into(), ..Self::new(path, self.most) };
        Ok(())
    }
}

/// Only binary rows grow, and their values are all in their bits.
fn has_same_cells(old: &Record, new: &Record) -> bool {
    let bits = |cell: &Cell| (cell.column, cell.value.bits);
    old.cells.iter().map(bits).eq(new.cells.iter().map(bits))
}
