//! Following event files. Any step can gain a tag at any time, so all points stay in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bookmark::{Bookmark, Continuity};
use super::feed::{Collector, Context, Feed, News, Rows, Start};
use super::seen::{Outcome, Watched};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::format::Loaded;
use crate::format::events::Events;
use crate::record::{ColumnId, Kind, Names};
use crate::run::Log;
use crate::source::{Source, Window};

pub struct EventFiles {
    files: Vec<(Watched, Progress)>,
    points: Points,
    window: Rows,
}

struct Progress {
    start: Start,
    bookmark: Bookmark,
}

struct Points {
    events: Events,
    /// The steps that have gained a value since the last update.
    touched: Vec<i64>,
    has_changed: bool,
    has_lost_rows: bool,
    /// Whether a file is no longer what was read, so that all must be read again.
    is_void: bool,
}

fn unread(path: &Path, start: Start) -> (Watched, Progress) {
    (Watched::new(path), Progress { start, bookmark: Bookmark::default() })
}

impl EventFiles {
    pub fn new(files: Vec<(PathBuf, Start)>, names: &mut Names) -> Self {
        let files: Vec<_> = files.into_iter().map(|(path, start)| unread(&path, start)).collect();
        Self { points: Points::new(&files[0].0.path, names), files, window: Rows::new() }
    }

    fn read(&mut self, context: &mut Context) -> Result<()> {
        let count = self.files.len();
        for (index, (watched, progress)) in self.files.iter_mut().enumerate() {
            let result = watched.check(context.call, |source, is_patient| {
                self.points.read(index, progress, source, is_patient, context)
            });
            context.tolerate(result, watched, count)?;
        }
        Ok(())
    }
}

impl Points {
    fn new(path: &Arc<Path>, names: &mut Names) -> Self {
        Self {
            events: Events::new(path.clone(), names),
            touched: Vec::new(),
            has_changed: false,
            has_lost_rows: false,
            is_void: false,
        }
    }

    fn read(
        &mut self,
        index: usize,
        file: &mut Progress,
        mut source: Source,
        is_patient: bool,
        context: &mut Context,
    ) -> Result<Outcome> {
        let mut window = Window::new(&source, context.call.io());
        let awaited = file.start.bookmark();
        let (end, outcome) = match (awaited.unwrap_or(&file.bookmark).check(&mut window)?, awaited) {
            (Continuity::Intact, None) => (source.len(), Outcome::CaughtUp),
            (Continuity::Intact, Some(bookmark)) => (bookmark.cursor, Outcome::Behind),
            (Continuity::Shrunk, _) if is_patient => return Ok(Outcome::Wait),
            _ => {
                self.is_void = true;
                return Ok(Outcome::Behind);
            }
        };
        let mut notes = Notes::default();
        let stretch = source.up_to(end, |source| {
            let mut window = Window::new(source, context.call.io());
            let stretch = self.events.read(
                &mut window,
                context.call,
                file.bookmark.cursor,
                &mut context.decoder.names,
                &mut notes,
            )?;
            file.bookmark = file.bookmark.advanced(stretch.end, &mut window)?;
            Ok(stretch)
        })?;
        context.notes.append(notes);
        if let Start::Beginning = std::mem::replace(&mut file.start, Start::Beginning) {
            self.touched.extend(stretch.steps());
            self.has_changed |= !self.touched.is_empty();
            self.has_lost_rows |= self.events.apply(index, stretch);
        } else {
            self.events.apply(index, stretch);
            self.has_changed = true;
        }
        Ok(outcome)
    }
}

impl Feed for EventFiles {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        self.read(context)?;
        let path = self.files[0].0.path.clone();
        if self.points.is_void {
            self.files.iter_mut().for_each(|file| *file = unread(&file.0.path, Start::End));
            self.points = Points { has_lost_rows: true, ..Points::new(&path, &mut context.decoder.names) };
            self.read(context)?;
        }
        let Points { events, touched, has_changed, has_lost_rows, .. } = &mut self.points;
        if !*has_changed && !*has_lost_rows {
            return Ok(News::default());
        }
        let (mut window, mut news) = (Collector::new(&path, context.size), Collector::new(&path, context.wanted));
        events.emit(Some(context.size), context.decoder, &mut window, &mut Notes::default())?;
        touched.sort_unstable();
        touched.dedup();
        for row in touched.drain(..).filter_map(|step| events.row_of(step)) {
            events.emit_row(row, context.decoder, &mut news, context.notes)?;
        }
        (self.window, *has_changed) = (window.rows, false);
        Ok(News { rows: news.rows, count: news.count, is_rewrite: std::mem::take(has_lost_rows) })
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        self.files.iter_mut().map(|(_, file)| &mut file.start).collect()
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    fn adopt(&mut self, log: &Log, _: &mut Notes) -> bool {
        let Log::Events(paths) = log else { return false };
        if !self.files.iter().all(|(watched, _)| paths.iter().any(|path| *path == *watched.path)) {
            return false;
        }
        for (index, path) in paths.iter().enumerate() {
            if self.files.get(index).is_none_or(|(watched, _)| *watched.path != *path) {
                self.files.insert(index, unread(path, Start::Beginning));
                self.points.events.insert_file(index);
            }
        }
        true
    }

    fn columns(&self, _: &mut Names) -> Vec<(ColumnId, Kind)> {
        self.points.events.columns().into()
    }

    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        self.files.iter().map(|(watched, file)| (&*watched.path, &file.bookmark)).collect()
    }
}
