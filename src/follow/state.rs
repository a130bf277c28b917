//! Following `trainer_state.json`, which is written anew each time, with the old rows first.

use std::path::Path;

use super::bookmark::Bookmark;
use super::feed::{Collector, Context, Feed, News, Rows, Start};
use super::seen::{Outcome, Watched};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::format::trainer_state::TrainerState;
use crate::format::{Format, Loaded, plain_name};
use crate::record::{ColumnId, Kind, Names};
use crate::run::Log;

pub struct State {
    watched: Watched,
    start: Start,
    /// Its cursor counts rows, and the last of them stands before it.
    bookmark: Bookmark,
    window: Rows,
}

impl State {
    pub fn new(path: &Path, start: Start) -> Self {
        let bookmark = start.bookmark().cloned().unwrap_or_default();
        Self { watched: Watched::new(path), start, bookmark, window: Rows::new() }
    }
}

fn bookmark_after(state: &TrainerState, rows: usize) -> Bookmark {
    let before = rows.checked_sub(1).and_then(|last| state.text(last)).unwrap_or_default().to_vec();
    Bookmark { cursor: rows as u64, before, ..Bookmark::default() }
}

impl Feed for State {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let mut news = News::default();
        self.watched.check(context.call, |source, is_patient| {
            let mut notes = Notes::default();
            let mut state = TrainerState::load(&source, context.call, &mut notes)?;
            if !state.is_whole && is_patient {
                return Ok(Outcome::Wait);
            }
            context.notes.append(notes);
            let seen = self.bookmark.cursor as usize;
            let is_rewrite = seen > state.rows() || bookmark_after(&state, seen).before != self.bookmark.before;
            let mut rows = Collector::new(source.path(), context.wanted);
            match self.start {
                _ if is_rewrite => {}
                Start::End => {}
                Start::At(_) => state.truncate(seen),
                Start::Beginning => {
                    (seen..state.rows())
                        .try_for_each(|row| state.emit_row(row, context.decoder, &mut rows, context.notes))?;
                }
            }
            let mut window = Collector::new(source.path(), context.size);
            state.emit(Some(context.size), context.decoder, &mut window, &mut Notes::default())?;
            news = News { rows: rows.rows, count: rows.count, is_rewrite };
            (self.window, self.bookmark) = (window.rows, bookmark_after(&state, state.rows()));
            let was_cut = matches!(std::mem::replace(&mut self.start, Start::Beginning), Start::At(_));
            Ok(if was_cut { Outcome::Behind } else { Outcome::CaughtUp })
        })?;
        Ok(news)
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        vec![&mut self.start]
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    /// A newer checkpoint continues the older one.
    fn adopt(&mut self, log: &Log, _: &mut Notes) -> bool {
        let Log::File(path) = log else { return false };
        self.watched = Watched::new(path);
        Format::of_name(&plain_name(path)) == Some(Format::TrainerState)
    }

    fn columns(&self, _: &mut Names) -> Vec<(ColumnId, Kind)> {
        Vec::new()
    }

    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        vec![(&self.watched.path, &self.bookmark)]
    }
}
