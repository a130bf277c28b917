//! Following one stream through appends and rewrites.

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::bookmark::{Bookmark, Continuity};
use super::feed::{Collector, Context, News, Rows, Start, keep_last};
use super::rotated;
use super::seen::Outcome;
use super::widened::{self, Search};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::engine::join::timeline::{Sessions, Worker};
use crate::engine::{self, Scanner, Span};
use crate::log::resume::{Sign, Signs};
use crate::log::{Access, Ending, Entry, Open, Scanned, Stream, Timeline};
use crate::record::WORKER;
use crate::source::{Source, Stamp, Window};
use crate::syntax::lines::whole_lines;

/// How the files of one log are opened.
#[derive(Clone, Copy)]
pub struct Opener {
    pub open: Open,
    is_lines: bool,
}

impl Opener {
    /// `None` for a format that is no stream.
    pub fn of(access: Access) -> Option<Self> {
        match access {
            Access::Lines(open) => Some(Self { open, is_lines: true }),
            Access::Records(open) => Some(Self { open, is_lines: false }),
            Access::Whole(_) | Access::Inner(..) => None,
        }
    }

    /// Reads the head of `source`, less a line that is not finished, and returns the notes on it too.
    pub fn open(self, source: &mut Source, call: &Call) -> Result<(Arc<dyn Stream>, Notes)> {
        let len = if self.is_lines { whole_lines(&mut Window::new(source, call.io()))? } else { source.len() };
        let mut notes = Notes::default();
        let open =
            |source: &Source| engine::open(self.open, &mut Window::new(source, call.io()), call.options, &mut notes);
        Ok((call.cancellation.unless_ended(source.up_to(len, open))?, notes))
    }
}

/// One file, and its last rows.
pub struct StreamFile {
    opener: Opener,
    timeline: Option<Timeline>,
    worker: Option<Arc<str>>,
    pub start: Start,
    /// What its head said, once that has been read.
    pub stream: Option<Arc<dyn Stream>>,
    pub bookmark: Bookmark,
    /// The last row if more records may add to it, and whether it is the last of the window.
    growing: Option<(Entry, bool)>,
    pub window: Rows,
    sessions: Option<Sessions>,
    /// As of the last read.
    stamp: Option<Stamp>,
    /// Whether the rows before those that `sessions` has seen hold a restart, once that is known.
    pub holds_restart: Option<bool>,
    /// The signs of a resume that were met since its feed last cleared them.
    pub signs: Signs,
    /// How many rows it has gained since its feed last cleared this. Unlike the news, a row that grows counts once.
    pub added_rows: usize,
    /// `None` while nothing at all has changed.
    pub news: Option<News>,
    /// Where the news start, if the bookmark has moved since they were last taken.
    news_from: Option<Bookmark>,
    /// The file that had this name before. Its writer may go on with it until this one has a row.
    former: Option<Box<Self>>,
}

impl StreamFile {
    /// A file that may be merged with others needs the `timeline` of their log.
    pub fn new(opener: Opener, timeline: Option<Timeline>, worker: Option<Arc<str>>, start: Start) -> Self {
        Self {
            opener,
            timeline,
            worker,
            start,
            stream: None,
            bookmark: Bookmark::default(),
            growing: None,
            window: Rows::new(),
            sessions: None,
            stamp: None,
            holds_restart: None,
            news: None,
            signs: Signs::default(),
            added_rows: 0,
            news_from: None,
            former: None,
        }
    }

    /// Returns what has been read since the last call.
    pub fn take_news(&mut self) -> News {
        self.news_from = None;
        self.news.take().unwrap_or_default()
    }

    /// Where another follower must go on, so that it gets the news that have not been taken from this one.
    pub fn resume_from(&self) -> &Bookmark {
        self.news_from.as_ref().unwrap_or(&self.bookmark)
    }

    /// What a merge by time needs to know of it.
    pub fn as_worker(&self, timeline: Timeline, context: &mut Context) -> Worker {
        Worker {
            sessions: self.sessions.unwrap_or_else(|| Sessions::new(timeline, &mut context.decoder.names)),
            origin: self.stream.as_ref().and_then(|stream| stream.origin()),
            modified: self.stamp.map_or(UNIX_EPOCH, |stamp| stamp.modified),
        }
    }

    /// Takes in whatever has happened to the file. If `is_patient`, a write that seems under way may be waited for.
    pub fn read(&mut self, mut source: Source, is_patient: bool, context: &mut Context) -> Result<Outcome> {
        // Until the first row, the header may be unfinished too.
        let Some(stream) = self.stream.clone().filter(|_| !self.bookmark.is_at_start()) else {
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
        if is_intact && stream.is_settled_by(self.bookmark.cursor) {
            return self.append(window, &*stream, is_patient, context);
        }
        let (new, _) = self.opener.open(&mut source, context.call)?;
        let search = match is_intact && new.start() == stream.start() && new.header() == stream.header() {
            true if *new == *stream => {
                return self.append(Window::new(&source, context.call.io()), &*new, is_patient, context);
            }
            true => Search::Found(self.bookmark.cursor),
            false => widened::search(&*stream, &self.bookmark, &*new, &source, is_patient, context.call)?,
        };
        match search {
            Search::Found(cursor) => {
                self.load_up_to(cursor, &mut source, &new, context)?;
                self.append(Window::new(&source, context.call.io()), &*new, is_patient, context)
            }
            Search::NotYet if is_patient => Ok(Outcome::Wait),
            _ => self.start_over(source, is_patient, context),
        }
    }

    fn begin(&mut self, mut source: Source, is_patient: bool, context: &mut Context) -> Result<Outcome> {
        let (stream, notes) = self.opener.open(&mut source, context.call)?;
        let mut window = Window::new(&source, context.call.io());
        match &self.start {
            Start::At(bookmark) => {
                let search = match bookmark.check(&mut window)? {
                    _ if bookmark.is_at_start() => Search::Found(stream.start()),
                    Continuity::Intact => Search::Found(bookmark.cursor.max(stream.start())),
                    Continuity::Shrunk => Search::NotYet,
                    Continuity::Different => {
                        let mut head = source.with_content(bookmark.head.to_vec());
                        let (old, _) = self.opener.open(&mut head, context.call)?;
                        widened::search(&*old, bookmark, &*stream, &source, is_patient, context.call)?
                    }
                };
                match search {
                    Search::Found(cursor) => {
                        self.load_up_to(cursor, &mut source, &stream, context).map(|()| Outcome::Behind)
                    }
                    Search::NotYet if is_patient => Ok(Outcome::Wait),
                    _ => self.start_over(source, is_patient, context),
                }
            }
            Start::End => self.load(&source, source.len(), &stream, notes, context).map(|()| Outcome::CaughtUp),
            Start::Beginning => {
                let mut scanner = Scanner::new(Window::new(&source, context.call.io()), &*stream);
                scanner.check_start()?;
                scanner.await_overwrite()?;
                self.read_former(source.path(), context)?;
                if self.stream.as_deref() != Some(&*stream) {
                    context.notes.append(notes);
                    (self.stream, self.bookmark) = (Some(stream.clone()), Bookmark::new(stream.start()));
                    (self.sessions, self.holds_restart) = (None, Some(false));
                    self.news.get_or_insert_default();
                }
                let outcome = self.append(window, &*stream, is_patient, context)?;
                self.former.take_if(|_| !self.bookmark.is_at_start());
                Ok(outcome)
            }
        }
    }

    /// Forgets a file that has been replaced, and reads the one in its place from its start.
    fn start_over(&mut self, source: Source, is_patient: bool, context: &mut Context) -> Result<Outcome> {
        let fresh = Self::new(self.opener, self.timeline, self.worker.clone(), Start::Beginning);
        let mut former = std::mem::replace(self, fresh);
        if let Start::At(bookmark) = &former.start {
            former.bookmark = bookmark.clone();
        }
        self.news_from = Some(former.resume_from().clone());
        self.news = Some(News { is_rewrite: true, ..former.take_news() });
        self.former = Some(former.into());
        self.begin(source, is_patient, context)
    }

    /// Takes in the rows that the former file has gained, or warns that this cannot be done.
    fn read_former(&mut self, path: &Path, context: &mut Context) -> Result<()> {
        let Some(former) = &mut self.former else { return Ok(()) };
        let (bookmark, was) = (former.bookmark.clone(), former.stamp);
        let is_whole = rotated::read_rest(path, &bookmark, was, context, |mut source, context| {
            let (stream, _) = former.opener.open(&mut source, context.call)?;
            former.append(Window::new(&source, context.call.io()), &*stream, false, context).map(drop)
        })?;
        self.news.get_or_insert_default().append(former.take_news());
        self.former.take_if(|_| !is_whole);
        Ok(())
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

    fn append(
        &mut self,
        window: Window,
        stream: &dyn Stream,
        is_patient: bool,
        context: &mut Context,
    ) -> Result<Outcome> {
        let source = window.source;
        let ending = if is_patient { Ending::Patient } else { Ending::HeldBack };
        let mut scanner = Scanner { ending, reported_to: self.bookmark.cursor, ..Scanner::new(window, stream) };
        let mut rows = self.labelling(Collector::of_news(source.path(), context), context);
        let mut notes = Notes::default();
        rows.sessions = self.sessions.or(rows.sessions);
        let (from, is_shown) = self.growing.unwrap_or((self.bookmark.cursor.into(), false));
        rows.growing = self.window.back().filter(|_| is_shown).map(|kept| kept.row.clone());
        let mut scan = || scanner.scan(Span { from, end: source.len() }, context.decoder, &mut rows, &mut notes);
        // Further on, the bookmark tells a rewrite. At the start it has no bytes to compare.
        let (_, scanned) =
            if self.bookmark.is_at_start() { source.undisturbed(context.call.io(), scan) } else { scan() }?;
        let has_moved = scanned.end > self.bookmark.cursor;
        let bookmark =
            has_moved.then(|| self.bookmark.advanced(scanned.end, stream, &mut scanner.window)).transpose()?;
        let signs = signs_of(&mut scanner, scanned)?;
        // Last, so that it vouches for the bookmark's bytes too.
        scanner.check_header()?;
        context.call.cancellation.check()?;
        let is_undecided = scanned.is_open && is_patient;
        if let Some(bookmark) = bookmark {
            self.news_from.get_or_insert(std::mem::replace(&mut self.bookmark, bookmark));
        } else if is_undecided {
            return Ok(Outcome::Wait);
        } else if self.stamp == Some(source.stamp()) {
            return Ok(Outcome::CaughtUp);
        }
        context.notes.append(notes);
        self.signs.extend(signs);
        (self.sessions, self.growing, self.stamp) = (rows.sessions, scanned.growing, Some(source.stamp()));
        self.added_rows += rows.count.saturating_sub(usize::from(rows.growing.is_some()));
        if rows.growing.is_some() {
            self.window.pop_back();
        }
        if let (Some(last), Some(passed)) = (self.window.back_mut(), rows.passed) {
            last.moment.precede(passed);
        }
        self.window.extend(rows.rows.iter().cloned());
        keep_last(&mut self.window, context.size);
        self.news.get_or_insert_default().append(rows.into_news());
        Ok(if is_undecided { Outcome::Behind } else { Outcome::CaughtUp })
    }

    /// Loads rows that have been seen before, whose faults are no news either.
    fn load_up_to(
        &mut self,
        cursor: u64,
        source: &mut Source,
        stream: &Arc<dyn Stream>,
        context: &mut Context,
    ) -> Result<()> {
        let mut context = Context { notes: &mut Notes::default(), decoder: context.decoder, ..*context };
        source.up_to(cursor, |source| self.load(source, cursor, stream, Notes::default(), &mut context))?;
        // Only what follows a redrawn line shows whether it is a row. Left for later, it would be handed out twice.
        if self.bookmark.cursor < cursor {
            self.load(source, cursor, stream, Notes::default(), &mut context)?;
        }
        Ok(())
    }

    /// Fills the window with the last rows of `source` before `end`.
    fn load(
        &mut self,
        source: &Source,
        end: u64,
        stream: &Arc<dyn Stream>,
        header_notes: Notes,
        context: &mut Context,
    ) -> Result<()> {
        let (call, size) = (context.call, context.size);
        let empty = self.labelling(Collector::new(source.path(), size), context);
        let (mut rows, mut notes, mut scanned) = (empty.clone(), Notes::default(), Scanned::default());
        self.bookmark = source.undisturbed(call.io(), || {
            let mut scanner = Scanner::new(Window::new(source, call.io()), &**stream);
            (scanner.end, scanner.ending) = (scanner.end.min(end), Ending::HeldBack);
            scanner.await_overwrite()?;
            scanner.tail(size, context.decoder, |scanner, span, decoder| {
                (rows, notes) = (empty.clone(), Notes::default());
                (_, scanned) = scanner.scan(span, decoder, &mut rows, &mut notes)?;
                Ok(rows.count)
            })?;
            scanned.signs = signs_of(&mut scanner, scanned)?;
            let bookmark = Bookmark::new(stream.start()).advanced(scanned.end, &**stream, &mut scanner.window)?;
            call.cancellation.unless_ended(scanner.check_header()).map(|()| bookmark)
        })?;
        context.notes.append(header_notes);
        context.notes.append(notes);
        (self.stream, self.window, self.sessions) = (Some(stream.clone()), rows.rows, rows.sessions);
        (self.start, self.stamp, self.holds_restart) = (Start::Beginning, Some(source.stamp()), None);
        (self.growing, self.signs) = (scanned.growing, scanned.signs);
        self.news.get_or_insert_default();
        Ok(())
    }

    /// Has `collector` give each row this file's worker, and its moment.
    fn labelling(&self, mut collector: Collector, context: &mut Context) -> Collector {
        let names = &mut context.decoder.names;
        if let Some(worker) = &self.worker {
            collector.worker = Some((names.intern_verbatim(WORKER), worker.clone()));
        }
        collector.sessions = self.timeline.map(|timeline| Sessions::new(timeline, names));
        collector
    }
}

/// The signs of a resume among the rows that a scan has just read.
fn signs_of(scanner: &mut Scanner, Scanned { end, signs, .. }: Scanned) -> Result<Signs> {
    let (stream, body) = (scanner.stream, scanner.body().start.min(end)..end);
    let since_restore = match stream.sign() {
        Sign::None => return Ok(Signs::default()),
        Sign::Counter(_) if signs.records > 0 => stream.rows_since_restore(&mut scanner.window, body)?,
        _ => None,
    };
    Ok(Signs { has_restart: signs.has_restart || since_restore.is_some_and(|rows| rows <= signs.records), ..signs })
}
