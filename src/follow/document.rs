//! Following a document, which is written anew each time with the old records first.

use std::path::Path;

use super::bookmark::Bookmark;
use super::feed::{Collector, Context, Feed, News, Rows, Start};
use super::seen::{Outcome, Watched};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::engine::document::Document;
use crate::log::{Extent, Format, Load, Log, Whole};
use crate::record::{ColumnId, Kind, Names};

/// The feed of such a log.
pub struct Versions {
    format: &'static Format,
    load: Load,
    watched: Watched,
    start: Start,
    /// Its cursor counts records, and the last of them stands before it.
    bookmark: Bookmark,
    window: Rows,
}

impl Versions {
    pub fn new(log: &Log, load: Load, start: Start) -> Self {
        let bookmark = start.bookmark().cloned().unwrap_or_default();
        Self { format: log.format, load, watched: Watched::new(log.path()), start, bookmark, window: Rows::new() }
    }
}

fn bookmark_after(whole: &dyn Whole, records: usize) -> Bookmark {
    let before = records.checked_sub(1).map(|last| whole.bytes(last)).unwrap_or_default().to_vec();
    Bookmark { cursor: records as u64, before, ..Bookmark::default() }
}

impl Feed for Versions {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let mut news = News::default();
        self.watched.check(context.call, |source, is_patient| {
            let mut notes = Notes::default();
            let document = Document::load(self.load, &source, context.call, &mut notes);
            let document = context.call.watch.unless_ended(document)?;
            let (whole, seen) = (&*document.whole, self.bookmark.cursor as usize);
            if whole.extent() != Extent::All && is_patient {
                return Ok(Outcome::Wait);
            }
            let is_rewrite = seen > whole.records() || bookmark_after(whole, seen).before != self.bookmark.before;
            let is_resuming = self.start.bookmark().is_some() && !is_rewrite;
            let end = if is_resuming { seen } else { whole.records() };

            // A bad record is reported once: among the new ones, or else among those of a window that is new.
            let (mut rows, mut window_notes) = (Collector::of_news(source.path(), context), Notes::default());
            let has_news = matches!(self.start, Start::Beginning) || is_rewrite;
            let first_new = if is_rewrite { 0 } else { seen };
            document.emit(if has_news { first_new..end } else { 0..0 }, context.decoder, &mut rows, &mut notes)?;
            let (mut window, last) = (Collector::new(source.path(), context.size), Some(context.size));
            document.emit(
                document.tail(end, last, context.decoder)?,
                context.decoder,
                &mut window,
                &mut window_notes,
            )?;
            context.notes.append(notes);
            if !has_news && !is_resuming {
                context.notes.append(window_notes);
            }

            if is_rewrite {
                context.note_lost(source.path());
            }
            news = News { is_rewrite, ..rows.into_news() };
            (self.window, self.bookmark, self.start) = (window.rows, bookmark_after(whole, end), Start::Beginning);
            Ok(if is_resuming { Outcome::Behind } else { Outcome::CaughtUp })
        })?;
        Ok(news)
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        vec![&mut self.start]
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    /// A version under another path, such as a newer checkpoint's, continues the older one.
    fn adopt(&mut self, log: &Log) -> bool {
        self.watched = Watched::new(log.path());
        log.format == self.format
    }

    fn columns(&self, _: &mut Names) -> Vec<(ColumnId, Kind)> {
        Vec::new()
    }

    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        vec![(&self.watched.path, &self.bookmark)]
    }
}
