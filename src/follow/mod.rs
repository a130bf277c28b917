//! Readers that remember where they stopped. They keep no file open, and never map one.

mod append;
mod backlog;
mod bookmark;
mod choices;
mod feed;
mod file;
mod filter_cache;
mod fingerprint;
mod joined;
mod locate;
mod network;
mod reload;
mod rotated;
mod seen;
mod stats;
mod stored;
mod sweep;
mod widened;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

pub use bookmark::Bookmark;
pub use seen::Remembered;
pub use stats::Stats;
pub use sweep::SweepFollower;

use crate::base::error::{Place, Result};
use crate::base::notes::{Notes, OnBadLines, Topic};
use crate::base::parallel::Cancellation;
use crate::call::{Call, Options};
use crate::engine::join::check_workers;
use crate::engine::{Parsed, settle};
use crate::log::{Layout, Log};
use crate::record::{ColumnId, Kind, Rename, Sink};
use crate::run::Reading;
use crate::syntax::Decoder;
use crate::table::{Table, TextColumns};
use feed::{Context, Feed, Kept, News, Rows, Start};
use locate::Locator;
use network::Reopening;

/// The last rows of one run, kept up to date.
pub struct Follower {
    options: Arc<Options>,
    /// Whether a bad line is an error. It is raised only after the rows around it have been taken in.
    is_strict: bool,
    size: usize,
    locator: Locator,
    reopening: Reopening,
    decoder: Decoder,
    feed: Option<Box<dyn Feed>>,
    /// Whether `feed` has taken over from another, and has not been asked yet.
    is_entering: bool,
    /// Read, but not handed over.
    pending: News,
    notes: Notes,
    rewrites: usize,
    /// The progress of a pickled follower, until its bookmark has been found in every file.
    resuming: Option<Progress>,
    /// The last mean asked for, until the window changes. A callback asks on every step, when the CPU's cache is cold.
    mean: Option<(String, f64)>,
}

/// All that another follower needs to go on from here.
#[derive(Clone, Debug)]
pub struct Progress {
    pub bookmarks: Vec<(PathBuf, Bookmark)>,
    pub rewrites: usize,
    /// How many of the last rows read are buffered for the next `poll`.
    pub buffered_rows: usize,
    /// How many new rows the next `update` counts, besides those that it reads.
    pub new_rows: usize,
}

impl Progress {
    fn start(&self, path: &Path) -> Option<Start> {
        // One file is the same log under any name: a trainer's state moves from checkpoint to checkpoint.
        let is_same_log =
            |known: &Path| known == path || (self.bookmarks.len() == 1 && known.file_name() == path.file_name());
        self.bookmarks.iter().find(|(known, _)| is_same_log(known)).map(|(_, bookmark)| Start::At(bookmark.clone()))
    }
}

impl Follower {
    /// Loads the last `size` rows: those of now, or those at the time of `progress`.
    pub fn new(
        path: &Path,
        size: usize,
        options: &Options,
        progress: Option<&Progress>,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let is_strict = options.on_bad_lines == OnBadLines::Error;
        let on_bad_lines = if is_strict { OnBadLines::Warn } else { options.on_bad_lines };
        let options = Arc::new(Options { on_bad_lines, ..options.clone() });
        let mut follower = Self {
            decoder: Decoder::new(&options, false),
            options,
            is_strict,
            size,
            locator: Locator::new(path),
            reopening: Reopening::default(),
            feed: None,
            is_entering: false,
            pending: News::default(),
            notes: Notes::default(),
            rewrites: progress.map_or(0, |from| from.rewrites),
            resuming: progress.cloned(),
            mean: None,
        };
        if let Some(from) = progress {
            return follower.resume(from, cancellation).map(|()| follower);
        }
        follower.advance(size, &|_| Some(Start::End), cancellation)?;
        // A file that could not be loaded is like one that appears later.
        follower.starts().filter(|start| matches!(start, Start::End)).for_each(|start| *start = Start::Beginning);
        follower.pending.rows = follower.window().cloned().collect();
        Ok(follower)
    }

    /// Reads what is new, and returns the number of rows.
    pub fn update(&mut self, cancellation: &Cancellation) -> Result<usize> {
        self.catch_up(self.size, cancellation)?;
        // An idle follower has nothing to drop, and is asked on every step.
        Ok(if self.owed() + self.pending.count == 0 { 0 } else { std::mem::take(&mut self.pending).count })
    }

    /// Reads what is new, and keeps it for [`Self::take_rows`].
    pub fn fetch(&mut self, cancellation: &Cancellation) -> Result<()> {
        self.catch_up(usize::MAX, cancellation)
    }

    /// Hands over the rows that [`Self::fetch`] has read.
    pub fn take_rows(&mut self) -> Result<Reading> {
        let rows = std::mem::take(&mut self.pending);
        self.reading(&rows)
    }

    /// How many rows [`Self::take_rows`] would hand over.
    pub fn owed(&self) -> usize {
        self.pending.len()
    }

    /// The window, as of the last update.
    pub fn frame(&mut self) -> Result<Reading> {
        let rows = News { rows: self.window().cloned().collect(), ..News::default() };
        self.reading(&rows)
    }

    /// For each row of the window, its number in `column`. A boolean counts as 0 or 1.
    pub fn numbers(&self, column: &str) -> impl Iterator<Item = Option<f64>> {
        let id = self.find(column);
        let is_time = self.time_column() == Some(column);
        let unwraps = id.is_some_and(|id| self.decoder.names.get(id).may_hold_wrapped_numbers());
        self.window().map(move |kept| {
            let value = kept.row.as_row().get(id?)?;
            let number = match value.as_float() {
                Some(number) => number,
                None if value.kind == Kind::Bool => value.bits as f64,
                None => kept.row.as_row().unwrapped(value).filter(|_| unwraps)?.as_float()?,
            };
            Some(if is_time { number + kept.offset } else { number })
        })
    }

    /// The id of `column`. In a run of several splits, `loss` means the `train/loss` that it was before `val.csv` came.
    fn find(&self, column: &str) -> Option<ColumnId> {
        let names = &self.decoder.names;
        let renamed = match self.locator.log.as_ref().map(|log| &log.layout) {
            Some(Layout::Composite(composite)) => {
                composite.prefix(0).and_then(|prefix| prefix.rename(column, &self.options))
            }
            _ => None,
        };
        renamed.and_then(|name| names.find(&name)).or_else(|| names.find(column))
    }

    /// The mean of a column's numbers in the window; NaN if it has none.
    pub fn mean(&mut self, column: &str) -> f64 {
        if let Some((_, mean)) = self.mean.as_ref().filter(|(asked, _)| asked == column) {
            return *mean;
        }
        let mean = stats::mean(self.numbers(column).flatten());
        self.mean.insert((column.into(), mean)).1
    }

    /// The summary of a column's numbers in the window.
    pub fn stats(&self, column: &str) -> Stats {
        Stats::of(&self.numbers(column).flatten().collect::<Vec<_>>())
    }

    /// How often rows that had been seen were found gone, and the window reloaded.
    pub fn rewrites(&self) -> usize {
        self.rewrites
    }

    /// What the reads since the last call have noticed.
    pub fn take_notes(&mut self) -> Notes {
        std::mem::take(&mut self.notes)
    }

    /// Where it stands, for [`Self::new`] to go on from.
    pub fn progress(&self) -> Progress {
        self.resuming.clone().unwrap_or_else(|| {
            let bookmarks = self.feed.iter().flat_map(|feed| feed.bookmarks());
            let bookmarks = bookmarks.map(|(path, bookmark)| (path.to_path_buf(), bookmark.clone())).collect();
            Progress { bookmarks, rewrites: self.rewrites, buffered_rows: self.owed(), new_rows: self.pending.count }
        })
    }

    /// The column that each row's [`Kept::offset`] is added to.
    fn time_column(&self) -> Option<&'static str> {
        Some(self.feed.as_ref()?.timeline()?.column)
    }

    fn starts(&mut self) -> impl Iterator<Item = &mut Start> {
        self.feed.iter_mut().flat_map(|feed| feed.starts())
    }

    fn window(&self) -> impl Iterator<Item = &Kept> {
        static NONE: Rows = Rows::new();
        let rows = self.feed.as_ref().map_or(&NONE, |feed| feed.window());
        rows.range(rows.len().saturating_sub(self.size)..)
    }

    fn catch_up(&mut self, wanted: usize, cancellation: &Cancellation) -> Result<()> {
        if let Some(from) = self.resuming.clone() {
            self.resume(&from, cancellation)?;
        }
        if self.resuming.is_some() { Ok(()) } else { self.advance(wanted, &|_| Some(Start::Beginning), cancellation) }
    }

    /// Reads up to the bookmarks of `from`. That takes another try if a file is being copied, or is away.
    fn resume(&mut self, from: &Progress, cancellation: &Cancellation) -> Result<()> {
        let size = self.size;
        let met_other_file = Cell::new(from.bookmarks.is_empty());
        let start = |path: &Path| {
            let start = from.start(path);
            met_other_file.set(met_other_file.get() || start.is_none());
            start
        };
        // The rows that are owed may reach further back than the window.
        self.size = size.max(from.buffered_rows);
        let result = self.advance(usize::MAX, &start, cancellation);
        let is_there = self.feed.is_some() || met_other_file.get();
        if is_there && self.starts().all(|start| start.bookmark().is_none()) {
            self.resuming = None;
            if self.rewrites == from.rewrites {
                let mut owed: Rows = self.window().cloned().collect();
                owed.truncate(owed.len().saturating_sub(self.owed()));
                feed::keep_last(&mut owed, from.buffered_rows);
                let later =
                    std::mem::replace(&mut self.pending, News { rows: owed, count: from.new_rows, ..News::default() });
                self.pending.append(later);
            }
        }
        self.size = size;
        result
    }

    /// Moves what is new, but at most `wanted` rows, to `pending`. `start` says where a log that appears is entered.
    fn advance(
        &mut self,
        wanted: usize,
        start: &dyn Fn(&Path) -> Option<Start>,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let mut mean = self.mean.take();
        self.options.store.refresh();
        let call = &Call { options: &self.options, last: Some(self.size), cancellation };
        let (decoder, notes) = (&mut self.decoder, &mut self.notes);
        let context = &mut Context { call, decoder, notes, size: self.size.max(1), wanted: wanted.max(1) };
        let files = || self.feed.iter().flat_map(|feed| feed.bookmarks()).map(|(path, _)| &**path).collect();
        self.reopening.catch_up(&self.locator.path, call, files)?;
        if let Some(log) = cancellation.unless_ended(self.locator.other_log(call, context.notes))? {
            mean = None;
            check_workers(&log, call.options, context.notes)?;
            if !self.feed.as_mut().is_some_and(|feed| feed.adopt(&log)) {
                let (feed, is_rewrite) = next_feed(self.feed.as_deref(), &log, start, context);
                self.is_entering = self.feed.is_some() && self.resuming.is_none();
                self.feed = feed;
                self.pending.is_rewrite |= is_rewrite;
                context.decoder.reserve_worker(log.has_workers());
            }
            let is_whole = self.feed.as_ref().is_some_and(|feed| feed.bookmarks().len() == log.members.len());
            self.locator.log = is_whole.then_some(log);
        }
        let Some(feed) = &mut self.feed else { return cancellation.check() };
        if self.is_entering {
            // The first update finds the former feed's bookmarks, and the second reads on from them.
            let news = feed.update(context)?;
            self.is_entering = false;
            self.take_in(news);
            return self.advance(wanted, &|_| Some(Start::Beginning), cancellation);
        }
        let news = feed.update(context)?;
        self.mean = mean.filter(|_| feed.was_idle());
        self.take_in(news);
        // The result of a call that has ended is discarded, so its rows and notes must stay here for the next one.
        cancellation.check()?;
        let topics = if self.is_strict { &[Topic::Unreadable, Topic::BadLine][..] } else { &[] };
        topics.iter().find_map(|&topic| self.notes.take_as_error(topic)).map_or(Ok(()), Err)
    }

    /// Adds `news` to what is pending.
    #[inline]
    fn take_in(&mut self, mut news: News) {
        if std::mem::take(&mut news.is_rewrite) | std::mem::take(&mut self.pending.is_rewrite) {
            self.add_window_to(&mut news);
            self.rewrites += 1;
            // A first window that nobody has polled yet is void.
            self.pending.drop_uncounted();
        }
        if news.count > 0 {
            self.pending.append(news);
        }
    }

    /// After a rewrite, makes `news` the new rows that are not in the window, followed by the whole window.
    fn add_window_to(&self, news: &mut News) {
        let print = |kept: &Kept| fingerprint::of(kept.row.as_row());
        let before = news.rows.len();
        let mut shown = HashMap::<u64, usize>::default();
        self.window().for_each(|kept| *shown.entry(print(kept)).or_default() += 1);
        let mut is_shown =
            |kept: &Kept| shown.get_mut(&print(kept)).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
        // From the end, since a row from before the rewrite may equal one after it.
        let unshown: Vec<_> = news.rows.drain(..).rev().filter(|kept| !is_shown(kept)).collect();
        news.rows.extend(unshown.into_iter().rev());
        news.count = news.count - (before - news.rows.len()) + self.window().count();
        news.rows.extend(self.window().cloned());
    }

    fn reading(&mut self, rows: &News) -> Result<Reading> {
        let cancellation = &Cancellation::default();
        let path = self.locator.path.as_path();
        let call = &Call { options: &self.options, last: Some(self.size), cancellation };
        let columns = self.feed.as_ref().map(|feed| feed.columns(&mut self.decoder, call)).unwrap_or_default();
        let names = &self.decoder.names;
        let has_workers = self.locator.log.as_ref().is_some_and(Log::has_workers);
        let time_column = self.time_column().unwrap_or_default();
        let (part, schema) = settle(&[rows], 1, cancellation, &TextColumns::default(), |rows, as_text| {
            let mut table = Table::new(path.into(), as_text);
            table.declare(&columns, names)?;
            let mut offsets = Vec::new();
            for (row, kept) in rows.iter().enumerate() {
                table.set_origin(&kept.place.path);
                table.push(kept.row.as_row(), kept.place.position, names)?;
                if kept.offset != 0.0 {
                    offsets.resize(row, 0.0);
                    offsets.push(kept.offset);
                }
            }
            table.finish()?;
            for (row, &offset) in offsets.iter().enumerate().filter(|(_, offset)| **offset != 0.0) {
                table.shift(time_column, row..row + 1, offset);
            }
            let seen = if rows.len() == 0 { Vec::new() } else { names.seen() };
            Ok(Parsed { tables: vec![table], notes: Notes::default(), seen, has_workers, ..Parsed::default() })
        })?;
        Reading::new(part, &schema, false, path, call)
    }
}

/// Makes the feed for `log` that replaces the `former` one. Also returns whether rows already shown are gone.
///
/// A log that has gained files goes on from its bookmarks. The first log that has rows is entered where `start` says.
fn next_feed(
    former: Option<&dyn Feed>,
    log: &Log,
    start: impl Fn(&Path) -> Option<Start>,
    context: &mut Context,
) -> (Option<Box<dyn Feed>>, bool) {
    let order = context.call.options.order;
    let known: HashMap<&Path, _> =
        former.iter().flat_map(|feed| feed.bookmarks()).map(|(path, bookmark)| (&**path, bookmark)).collect();
    let kept = log.members.iter().filter(|member| known.contains_key(&*member.path)).count();
    if former.is_none_or(|feed| feed.window().is_empty()) && kept == 0 {
        return (locate::open(log, order, &start), false);
    }
    // A newer checkpoint's state holds only rows that the log which carries it on has brought already.
    if let [_, carrier] = log.components()
        && carrier.after.is_some()
        && known.contains_key(carrier.log.path())
    {
        let unknown = |path: &Path| if path == log.path() { Start::End } else { Start::Beginning };
        let bookmark = |path: &Path| known.get(path).filter(|_| path != log.path());
        let start =
            |path: &Path| Some(bookmark(path).map_or_else(|| unknown(path), |&bookmark| Start::At(bookmark.clone())));
        return (locate::open(log, order, &start), false);
    }
    let has_rows = former.is_some_and(|feed| !feed.window().is_empty());
    if kept < known.len() && has_rows {
        let cause = "this is the run's log now; any rows that the former gained after the last update are left out";
        context.notes.add(Topic::Rewritten, || (Place::file(log.path()), cause.into()));
    }
    let at_bookmark =
        |path: &Path| Some(known.get(path).map_or(Start::Beginning, |&bookmark| Start::At(bookmark.clone())));
    (locate::open(log, order, &at_bookmark), kept < known.len() && has_rows)
}
