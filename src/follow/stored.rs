//! Following a run in an archive that numbers its rows, by asking for those after the last number seen.

use std::path::Path;
use std::sync::Arc;

use super::bookmark::Bookmark;
use super::feed::{Collector, Context, Feed, Kept, News, Rows, Start};
use crate::base::error::Result;
use crate::call::Call;
use crate::engine::Ends;
use crate::log::{Log, STEP};
use crate::record::{Cell, ColumnId, Kind, Scope};
use crate::syntax::Decoder;

/// The feed of an archived run. A run that changes comes as another log, which this adopts.
pub struct Stored {
    log: Log,
    path: Arc<Path>,
    start: Start,
    /// Its cursor is the [mark](crate::log::History::mark) up to which rows have been read.
    bookmark: Bookmark,
    is_current: bool,
    columns: Vec<(ColumnId, Kind)>,
    window: Rows,
    was_idle: bool,
}

impl Stored {
    pub fn new(log: &Log, start: Start) -> Self {
        let bookmark = Bookmark::of_mark(start.bookmark().map_or(0, |bookmark| bookmark.cursor));
        Self {
            log: log.clone(),
            path: log.path().into(),
            start,
            bookmark,
            is_current: false,
            columns: Vec::new(),
            window: Rows::new(),
            was_idle: false,
        }
    }
}

/// The [mark](crate::log::History::mark) of an archived log, if it has one.
pub fn mark_of(log: &Log) -> Option<u64> {
    log.archived()?.history.mark()
}

/// Replaces each row of `news` with the row of `window` that contains it, which also has the step's earlier points.
fn complete(news: &mut Rows, window: &Rows, step: ColumnId) {
    let is_in = |cell: &Cell, whole: &Kept| {
        whole.row.as_row().get(cell.column).is_some_and(|value| value.bits == cell.value.bits)
    };
    for kept in news {
        let cells = &kept.row.record.cells;
        // The time is that of a row's last point, and comes second.
        let values = || cells.iter().filter(|cell| cell.column == step).chain(cells.iter().skip(2));
        if let Some(whole) = window.iter().rev().find(|whole| values().all(|cell| is_in(cell, whole))) {
            *kept = whole.clone();
        }
    }
}

impl Feed for Stored {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        self.was_idle = self.is_current;
        let Some((run, mark)) = self.log.archived().zip(mark_of(&self.log)).filter(|_| !self.is_current) else {
            return Ok(News::default());
        };
        let is_rewrite = mark < self.bookmark.cursor;
        let is_resuming = self.start.bookmark().is_some() && !is_rewrite;
        let end = if is_resuming { self.bookmark.cursor } else { mark };
        let ends = Ends::from_iter([(self.path.clone(), end)]);
        let size = context.size;
        let mut news = Collector::of_news(&self.path, context);
        let mut window = Collector::new(&self.path, size);
        let has_news = matches!(self.start, Start::Beginning) || is_rewrite;
        let (read, mut notes, _) =
            context.drive(Scope::default(), Some(&ends), |driver| driver.rows(&self.log, Some(size), &mut window));
        read?;
        if has_news {
            let after = if is_rewrite { 0 } else { self.bookmark.cursor };
            let read;
            (read, notes, _) = context
                .drive(Scope::default(), Some(&ends), |driver| driver.rows_after(&self.log, run, after, &mut news));
            read?;
        }
        context.call.cancellation.check()?;
        if !is_resuming {
            context.notes.append(notes);
        }
        if is_rewrite {
            context.note_lost(&self.path);
        }
        if self.log.format.archive.is_some_and(|archive| archive.has_points) {
            complete(&mut news.rows, &window.rows, context.decoder.names.intern_quietly(STEP));
        }
        self.start = Start::Beginning;
        self.bookmark = Bookmark::of_mark(end);
        self.is_current = !is_resuming;
        (self.columns, self.window) = (window.columns, window.rows);
        Ok(News { is_rewrite, ..news.into_news() })
    }

    fn was_idle(&self) -> bool {
        self.was_idle
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        vec![&mut self.start]
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    fn adopt(&mut self, log: &Log) -> bool {
        let is_same = log.members == self.log.members && mark_of(log).is_some();
        if is_same {
            (self.log, self.is_current) = (log.clone(), false);
        }
        is_same
    }

    fn columns(&self, _: &mut Decoder, _: &Call) -> Vec<(ColumnId, Kind)> {
        self.columns.clone()
    }

    fn bookmarks(&self) -> Vec<(&Arc<Path>, &Bookmark)> {
        vec![(&self.path, &self.bookmark)]
    }
}
