//! Following a log that is joined by step. It holds its window; when points turn out to be void, it reads again.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::arrivals::Arrivals;
use super::bookmark::{Bookmark, Continuity};
use super::feed::{Collector, Context, Feed, Kept, News, Rows, Start};
use super::file::Opener;
use super::pivot::{Intake, Pivot, Step};
use super::rotated;
use super::seen::{Outcome, Watched};
use crate::base::error::{Place, Position, Result};
use crate::base::notes::Notes;
use crate::engine::Scanner;
use crate::engine::join::voids::{History, Losses, Voids};
use crate::log::{Ending, Format, Log, Member, Out, STEP, Stream, WALL_TIME};
use crate::record::{ColumnId, Kind, Names, OwnedRow, Record};
use crate::source::{Source, Stamp, Window};

/// The feed of such a log.
pub struct Steps {
    format: &'static Format,
    /// In the order of the log.
    files: Vec<(Watched, File)>,
    joined: Joined,
    window: Rows,
    /// The losses that the caller has been told of.
    told: Losses,
    /// The files with points that have left the log since the last update.
    lost: Vec<Arc<Path>>,
}

struct File {
    start: Start,
    stream: Option<Arc<dyn Stream>>,
    bookmark: Bookmark,
    /// The records from here up to the bookmark are news that have not been handed over.
    news_from: u64,
    history: History,
    /// As of the last read.
    stamp: Option<Stamp>,
}

/// What the files have given so far.
struct Joined {
    opener: Opener,
    voids: Voids,
    /// The window without the news.
    old: Pivot,
    new: Arrivals,
    losses: Losses,
    has_changed: bool,
    /// Whether the pivots may hold points that no longer count, so that the files must be read again.
    is_stale: bool,
    /// If files have been replaced, the steps that they had gained before.
    former: Option<News>,
}

fn unread(path: &Path, start: Start) -> (Watched, File) {
    let (stream, bookmark, news_from, history, stamp) = Default::default();
    (Watched::new(path), File { start, stream, bookmark, news_from, history, stamp })
}

impl Steps {
    /// Follows those members of `log` that are given, each from its start.
    pub fn new(log: &Log, opener: Opener, members: Vec<(&Member, Start)>) -> Self {
        let files = members.into_iter().map(|(member, start)| unread(&member.path, start)).collect();
        Self {
            format: log.format,
            files,
            joined: Joined::new(opener, Voids::default()),
            window: Rows::new(),
            told: Losses::default(),
            lost: Vec::new(),
        }
    }

    /// Reads every file again up to its bookmark, under the present voids. After an error nothing has changed.
    fn read_again(&mut self, context: &mut Context) -> Result<()> {
        let mut joined = Joined::new(self.joined.opener, self.voids());
        let (call, mut notes) = (context.call, Notes::default());
        let context = &mut Context { notes: &mut notes, decoder: context.decoder, ..*context };
        for (index, (watched, file)) in self.files.iter_mut().enumerate() {
            let Some(stream) = file.stream.clone().filter(|_| file.history.has_points()) else { continue };
            // A file that has changed meanwhile is left out until the next look at it finds out how.
            let source = match Source::open(&watched.path, call.io()) {
                Err(error) if error.ends_call() => return Err(error),
                source => source.unwrap_or_else(|_| Source::missing(watched.path.clone(), call.io())),
            };
            if file.bookmark.check(&mut Window::new(&source, call.io()))? != Continuity::Intact {
                joined.is_stale = true;
                continue;
            }
            for (span, is_news) in
                [(stream.start()..file.news_from, false), (file.news_from..file.bookmark.cursor, true)]
            {
                joined.take(index, &mut History::default(), &*stream, &source, span, is_news, context)?;
            }
        }
        self.joined = Joined { has_changed: true, former: self.joined.former.take(), ..joined };
        Ok(())
    }

    fn voids(&self) -> Voids {
        Voids::of(&self.files.iter().map(|(_, file)| &file.history).collect::<Vec<_>>())
    }

    /// Brings the window up to date, and returns the steps that have new points.
    fn hand_over(&mut self, context: &mut Context) -> Result<News> {
        let path = &self.files[0].0.path;
        let (rows, replaced) = self.joined.absorb_news(path, context)?;
        let kept = |step: &Step| Kept {
            row: Arc::new(OwnedRow { record: step.admitted(&context.decoder.names).0, line: Vec::new() }),
            place: Place::file(path),
            moment: Default::default(),
            offset: 0.0,
        };
        self.window = self.joined.old.window().map(|(_, step)| kept(step)).collect();
        let Losses { outlived, purged, .. } = std::mem::replace(&mut self.told, self.joined.losses);
        let (outlived, purged) = (self.told.outlived.saturating_sub(outlived), self.told.purged.saturating_sub(purged));
        Losses { replaced, outlived, purged }
            .note(path.parent().filter(|_| self.files.len() > 1).unwrap_or(path), context.notes);
        self.files.iter_mut().for_each(|(_, file)| file.news_from = file.bookmark.cursor);
        self.joined.has_changed = false;
        self.lost.drain(..).for_each(|path| context.note_lost(&path));
        let mut news = self.joined.former.take().unwrap_or_default();
        news.append(rows);
        Ok(news)
    }

    /// Whether a value of the window that was shown last is no longer in the log.
    fn has_lost_values(&self) -> bool {
        let is_there = |shown: &Record| {
            let step = shown.cells[0].value.as_float().unwrap_or_default() as i64;
            let holds = |held: &Step| {
                shown.cells.iter().all(|cell| held.record.cells.iter().any(|own| own.column == cell.column))
            };
            !self.joined.old.covers(step) || self.joined.old.steps.get(&step).is_some_and(holds)
        };
        !self.window.iter().all(|kept| is_there(&kept.row.record))
    }
}

impl Joined {
    fn new(opener: Opener, voids: Voids) -> Self {
        let (old, new, losses) = (Pivot::new(usize::MAX), Arrivals::default(), Losses::default());
        Self { opener, voids, old, new, losses, has_changed: false, is_stale: false, former: None }
    }

    /// Moves the new points to the old, and returns their steps and how many points lost theirs to another value.
    /// A step below the window comes with only its new points.
    fn absorb_news(&mut self, path: &Arc<Path>, context: &mut Context) -> Result<(News, usize)> {
        let (mut new, mut rows, mut replaced) = (std::mem::take(&mut self.new), Collector::of_news(path, context), 0);
        let mut out = Out::new(path, context.decoder, &mut rows, context.notes);
        while let Some((step, points)) = new.pop(&out.decoder.names) {
            let whole = self.old.absorb(step, points, &out.decoder.names);
            replaced += whole.replaced;
            out.decoder.record = whole.record;
            out.row(&[], Position::File)?;
        }
        Ok((rows.into_news(), replaced + self.old.take_replaced()))
    }

    /// Forgets a file that has been replaced, once it has taken what that file had gained or warned that it cannot.
    fn start_over(&mut self, path: &Path, file: &mut File, context: &mut Context) -> Result<()> {
        let (bookmark, from) = file.start.bookmark().map_or((&file.bookmark, file.news_from), |own| (own, own.cursor));
        let (opener, mut rest) = (self.opener, News::default());
        rotated::read_rest(path, bookmark, file.stamp, context, |mut source, context| {
            let ((stream, _), mut alone) =
                (opener.open(&mut source, context.call)?, Self::new(opener, Voids::default()));
            alone.take(0, &mut History::default(), &*stream, &source, from..source.len(), true, context)?;
            alone.absorb_news(source.path(), context).map(|(news, _)| rest = news)
        })?;
        self.former.get_or_insert_default().append(News { is_rewrite: true, ..rest });
        (*file, self.is_stale) = (unread(path, Start::Beginning).1, true);
        Ok(())
    }

    /// Takes in what has happened to the `index`th file.
    fn read(
        &mut self,
        index: usize,
        file: &mut File,
        mut source: Source,
        is_patient: bool,
        context: &mut Context,
    ) -> Result<Outcome> {
        let awaited = file.start.bookmark();
        let (end, outcome) =
            match (awaited.unwrap_or(&file.bookmark).check(&mut Window::new(&source, context.call.io()))?, awaited) {
                (Continuity::Intact, None) => (source.len(), Outcome::CaughtUp),
                (Continuity::Intact, Some(bookmark)) => (bookmark.cursor, Outcome::Behind),
                (Continuity::Shrunk, _) if is_patient => return Ok(Outcome::Wait),
                _ => self.start_over(source.path(), file, context).map(|()| (source.len(), Outcome::CaughtUp))?,
            };
        let (stream, mut notes) = match &file.stream {
            Some(stream) if !file.bookmark.is_at_start() => (stream.clone(), Notes::default()),
            _ => self.opener.open(&mut source, context.call)?,
        };
        let is_news = matches!(file.start, Start::Beginning);
        let (waiting, losses) = (std::mem::take(&mut self.new), self.losses);
        let bookmark = source.up_to(end, |source| {
            let mut window = Window::new(source, context.call.io());
            let from = if file.bookmark.is_at_start() { &Bookmark::new(stream.start()) } else { &file.bookmark };
            if from.is_at_start() {
                stream.check_start(&mut window)?;
            }
            let context = &mut Context { notes: &mut notes, decoder: context.decoder, ..*context };
            let end = self.take(index, &mut file.history, &*stream, source, from.cursor..end, is_news, context)?;
            self.has_changed |= end > from.cursor;
            from.advanced(end, &*stream, &mut window)
        });
        // New points count only with the bookmark behind them. Otherwise the next read would hand them over again.
        let arrived = std::mem::replace(&mut self.new, waiting);
        file.bookmark = bookmark.inspect_err(|_| self.losses = losses)?;
        self.new.append(arrived);
        if file.start.bookmark().is_none() {
            context.notes.append(notes);
        }
        file.news_from = if is_news { file.news_from.max(stream.start()) } else { file.bookmark.cursor };
        (file.start, file.stream, file.stamp) = (Start::Beginning, Some(stream), Some(source.stamp()));
        Ok(outcome)
    }

    /// Adds the points in `span` of the `file`th file, and returns where the next record starts.
    ///
    /// If it fails it may be called again: a history and the old points are the same for having seen a row twice.
    #[allow(clippy::too_many_arguments)]
    fn take(
        &mut self,
        file: usize,
        history: &mut History,
        stream: &dyn Stream,
        source: &Source,
        span: Range<u64>,
        is_news: bool,
        context: &mut Context,
    ) -> Result<u64> {
        let (mut fresh, mut arrivals, mut losses) = (Pivot::new(usize::MAX), Arrivals::default(), self.losses);
        self.old.resize(context.size);
        let (pivot, overflow) = if is_news { (&mut fresh, Some(&mut arrivals)) } else { (&mut self.old, None) };
        let mut intake =
            Intake { file, history, voids: &self.voids, pivot, overflow, losses: &mut losses, offset: span.start };
        let mut scanner =
            Scanner { ending: Ending::HeldBack, ..Scanner::new(Window::new(source, context.call.io()), stream) };
        let (_, scanned) = scanner.scan(span, context.decoder, &mut intake, context.notes)?;
        arrivals.push(file, fresh);
        self.new.append(arrivals);
        self.losses = losses;
        Ok(scanned.end)
    }
}

impl Feed for Steps {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let count = self.files.len();
        for (index, (watched, file)) in self.files.iter_mut().enumerate() {
            let result = watched
                .check(context.call, |source, is_patient| self.joined.read(index, file, source, is_patient, context));
            context.tolerate(result, watched, count)?;
        }
        if !self.joined.has_changed && !self.joined.is_stale {
            return Ok(News::default());
        }
        let mut is_rewrite = false;
        if self.joined.is_stale || !self.voids().is_like(&self.joined.voids) {
            self.read_again(context)?;
            // A file that seemed dead and writes again was no earlier attempt, so its points come back.
            is_rewrite = self.has_lost_values() || self.joined.losses.outlived < self.told.outlived;
        }
        self.hand_over(context).map(|news| News { is_rewrite: news.is_rewrite || is_rewrite, ..news })
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        self.files.iter_mut().map(|(_, file)| &mut file.start).collect()
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    fn adopt(&mut self, log: &Log) -> bool {
        if log.format != self.format {
            return false;
        }
        // Points remember their file by its number, so only files that come after all the others are free.
        let is_in_place = |(index, (watched, _)): (usize, &(Watched, File))| {
            log.members.get(index).is_some_and(|own| *own.path == *watched.path)
        };
        self.joined.is_stale |= !self.files.iter().enumerate().all(is_in_place);
        let mut known: HashMap<_, _> = self.files.drain(..).map(|file| (file.0.path.clone(), file)).collect();
        let file =
            |member: &Member| known.remove(&*member.path).unwrap_or_else(|| unread(&member.path, Start::Beginning));
        self.files = log.members.iter().map(file).collect();
        self.lost.extend(known.into_iter().filter(|(_, (_, file))| file.history.has_points()).map(|(path, _)| path));
        self.lost.sort();
        true
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        vec![(names.intern(STEP), Kind::Int), (names.intern(WALL_TIME), Kind::Float)]
    }

    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        self.files.iter().map(|(watched, file)| (&*watched.path, &file.bookmark)).collect()
    }
}
