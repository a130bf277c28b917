//! Following one file of lines through appends and rewrites.

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::bookmark::{Bookmark, Continuity};
use super::feed::{Collector, Context, News, Rows, Start, keep_last};
use super::seen::Outcome;
use super::widened::{self, Search};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::format::{Format, Layout, Scanner, whole_lines};
use crate::record::OwnedRow;
use crate::run::merge::{Clock, Worker};
use crate::run::worker_name;
use crate::source::{Source, Stamp, Window};

pub struct LineFile {
    format: Format,
    /// For a monitor in a folder.
    worker: Option<Arc<str>>,
    pub start: Start,
    pub layout: Option<Arc<Layout>>,
    pub bookmark: Bookmark,
    pub window: Rows,
    clock: Option<Clock>,
    /// As of the last read.
    stamp: Option<Stamp>,
    /// Whether the rows before those that the clock has seen hold a restart, once that is known.
    pub holds_restart: Option<bool>,
    /// `None` while nothing at all has changed.
    pub news: Option<News>,
}

impl LineFile {
    pub fn new(path: &Path, format: Format, is_worker: bool, start: Start) -> Self {
        let worker = is_worker.then(|| worker_name(path).into());
        let (bookmark, window) = Default::default();
        Self {
            format,
            worker,
            start,
            layout: None,
            bookmark,
            window,
            clock: None,
            stamp: None,
            holds_restart: None,
            news: None,
        }
    }

    pub fn as_worker(&self, context: &mut Context) -> Worker {
        Worker {
            clock: self.clock.unwrap_or_else(|| Clock::new(&mut context.decoder.names)),
            t_start: self.layout.as_ref().and_then(|layout| layout.t_start()),
            modified: self.stamp.map_or(UNIX_EPOCH, |stamp| stamp.modified),
        }
    }

    pub fn read(&mut self, mut source: Source, is_patient: bool, context: &mut Context) -> Result<Outcome> {
        // Until the first row, the header may be unfinished too.
        let Some(layout) = self.layout.clone().filter(|_| !self.bookmark.is_at_start()) else {
            return self.begin(source, is_patient, context);
        };
        let mut window = Window::new(&source, context.call.io());
        let has_grown =
            self.stamp.is_some_and(|old| old.identity == source.stamp().identity && old.len < source.stamp().len);
        let is_intact = match self.bookmark.check(&mut window)? {
            Continuity::Intact => has_grown || self.rows_stand(&source, context)?,
            Continuity::Shrunk if is_patient => return Ok(Outcome::Wait),
            _ => false,
        };
        if is_intact && layout.is_settled_by(self.bookmark.cursor) {
            return self.append(window, &layout, is_patient, context);
        }
        let (new, notes) = self.read_layout(&mut source, context)?;
        let search = match is_intact && new.start == layout.start && new.header() == layout.header() {
            true if new == layout => {
                return self.append(Window::new(&source, context.call.io()), &new, is_patient, context);
            }
            true => Search::Found(self.bookmark.cursor),
            false => widened::search(&layout, &self.bookmark, &new, &source, is_patient, context.call)?,
        };
        match search {
            Search::Found(cursor) => {
                self.load_up_to(cursor, &mut source, &new, context)?;
                self.append(Window::new(&source, context.call.io()), &new, is_patient, context)
            }
            Search::NotYet if is_patient => Ok(Outcome::Wait),
            _ => self.reload(&source, &new, notes, context),
        }
    }

    fn begin(&mut self, mut source: Source, is_patient: bool, context: &mut Context) -> Result<Outcome> {
        let (layout, notes) = self.read_layout(&mut source, context)?;
        let mut window = Window::new(&source, context.call.io());
        match &self.start {
            Start::At(bookmark) => {
                let search = match bookmark.check(&mut window)? {
                    _ if bookmark.is_at_start() => Search::Found(layout.start),
                    Continuity::Intact => Search::Found(bookmark.cursor.max(layout.start)),
                    Continuity::Shrunk => Search::NotYet,
                    Continuity::Different => {
                        let mut head = source.with_content(bookmark.head.to_vec());
                        let (old, _) = self.read_layout(&mut head, context)?;
                        widened::search(&old, bookmark, &layout, &source, is_patient, context.call)?
                    }
                };
                match search {
                    Search::Found(cursor) => {
                        self.load_up_to(cursor, &mut source, &layout, context).map(|()| Outcome::Behind)
                    }
                    Search::NotYet if is_patient => Ok(Outcome::Wait),
                    _ => self.reload(&source, &layout, notes, context),
                }
            }
            Start::End => self.load(&source, &layout, notes, context).map(|()| Outcome::CaughtUp),
            Start::Beginning => {
                let mut scanner = Scanner::new(Window::new(&source, context.call.io()), &layout, context.call);
                scanner.check_start()?;
                scanner.await_overwrite()?;
                if self.layout.as_ref() != Some(&layout) {
                    context.notes.append(notes);
                    (self.layout, self.bookmark) = (Some(layout.clone()), Bookmark::new(layout.start));
                    (self.clock, self.holds_restart) = (None, Some(false));
                    self.news.get_or_insert_default();
                }
                self.append(window, &layout, is_patient, context)
            }
        }
    }

    fn read_layout(&self, source: &mut Source, context: &Context) -> Result<(Arc<Layout>, Notes)> {
        let (mut notes, call) = (Notes::default(), context.call);
        let whole = whole_lines(&mut Window::new(source, call.io()))?;
        let mut layout = source
            .up_to(whole, |source| Layout::of(&mut Window::new(source, call.io()), call, self.format, &mut notes))?;
        if self.worker.is_some() {
            layout.reserve_worker(call.options);
        }
        Ok((Arc::new(layout), notes))
    }

    /// Whether the rows of the window are still where they were.
    fn rows_stand(&self, source: &Source, context: &Context) -> Result<bool> {
        let mut window = Window::new(source, context.call.io());
        let mut held = 0..0;
        for kept in &self.window {
            let (Position::Line(start), line) = (kept.place.position, &kept.row.line) else { continue };
            let range = start..start + line.len() as u64;
            if range.end > held.end {
                held =
                    start..start + window.after(start, line.len().max(context.call.options.tuning.block))?.len() as u64;
            }
            if window.get(range)? != line {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn append(&mut self, window: Window, layout: &Layout, is_patient: bool, context: &mut Context) -> Result<Outcome> {
        let source = window.source;
        let mut scanner = Scanner::new(window, layout, context.call).holding_back().patient(is_patient);
        let (mut rows, mut notes) = (self.collector(source, context.wanted, context), Notes::default());
        rows.clock = self.clock.or(rows.clock);
        let scanned = scanner.scan(self.bookmark.cursor..source.len(), context.decoder, &mut rows, &mut notes)?;
        let has_moved = scanned.end > self.bookmark.cursor;
        let bookmark = has_moved.then(|| self.bookmark.advanced(scanned.end, &mut scanner.window)).transpose()?;
        // Last, so that it vouches for the bookmark's bytes too.
        scanner.check_header()?;
        let is_undecided = scanned.is_open && is_patient;
        if let Some(bookmark) = bookmark {
            self.bookmark = bookmark;
        } else if is_undecided {
            return Ok(Outcome::Wait);
        } else if self.stamp == Some(source.stamp()) {
            return Ok(Outcome::CaughtUp);
        }
        context.notes.append(notes);
        (self.clock, self.stamp) = (rows.clock, Some(source.stamp()));
        if let (Some(last), Some(passed)) = (self.window.back_mut(), rows.passed) {
            last.moment.precede(passed);
        }
        self.window.extend(rows.rows.range(rows.rows.len().saturating_sub(context.size)..).cloned());
        keep_last(&mut self.window, context.size);
        let news = self.news.get_or_insert_default();
        news.count += rows.count;
        news.rows.append(&mut rows.rows);
        Ok(if is_undecided { Outcome::Behind } else { Outcome::CaughtUp })
    }

    fn reload(
        &mut self,
        source: &Source,
        layout: &Arc<Layout>,
        notes: Notes,
        context: &mut Context,
    ) -> Result<Outcome> {
        self.load(source, layout, notes, context)?;
        self.news = Some(News { is_rewrite: true, ..News::default() });
        Ok(Outcome::CaughtUp)
    }

    /// Loads rows that have been seen before, whose faults are no news either.
    fn load_up_to(
        &mut self,
        cursor: u64,
        source: &mut Source,
        layout: &Arc<Layout>,
        context: &mut Context,
    ) -> Result<()> {
        let mut context = Context { notes: &mut Notes::default(), decoder: context.decoder, ..*context };
        source.up_to(cursor, |source| self.load(source, layout, Notes::default(), &mut context))
    }

    /// Fills the window from the end of `source`.
    fn load(
        &mut self,
        source: &Source,
        layout: &Arc<Layout>,
        header_notes: Notes,
        context: &mut Context,
    ) -> Result<()> {
        let (call, size) = (context.call, context.size);
        let empty = self.collector(source, size, context);
        let (mut rows, mut notes, mut end) = (empty.clone(), Notes::default(), layout.start);
        self.bookmark = source.undisturbed(call.io(), || {
            let mut scanner = Scanner::new(Window::new(source, call.io()), layout, context.call).holding_back();
            scanner.await_overwrite()?;
            scanner.tail(size, context.decoder, |scanner, span, decoder| {
                (rows, notes) = (empty.clone(), Notes::default());
                end = scanner.scan(span, decoder, &mut rows, &mut notes)?.end;
                Ok(rows.count)
            })?;
            let bookmark = Bookmark::new(layout.start).advanced(end, &mut scanner.window)?;
            scanner.check_header().map(|()| bookmark)
        })?;
        context.notes.append(header_notes);
        context.notes.append(notes);
        (self.layout, self.window, self.clock) = (Some(layout.clone()), rows.rows, rows.clock);
        (self.start, self.stamp, self.holds_restart) = (Start::Beginning, Some(source.stamp()), None);
        self.news.get_or_insert_default();
        Ok(())
    }

    fn collector(&self, source: &Source, most: usize, context: &mut Context) -> Collector {
        let (mut collector, names) = (Collector::new(source.path(), most), &mut context.decoder.names);
        if let Some(worker) = &self.worker {
            let column = names.intern("worker");
            names.assume(OwnedRow::label(column, "").as_row());
            collector.worker = Some((column, worker.clone()));
            collector.clock = Some(Clock::new(names));
        }
        collector
    }
}
