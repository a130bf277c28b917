//! Following a log that has to be read whole again when it changes: a document, or rows that only all rows can place.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;

use super::bookmark::{Bookmark, Continuity, Meaning};
use super::feed::{Collector, Context, Feed, News, Rows, Start};
use super::fingerprint;
use super::seen::{Dependencies, PATIENCE};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::engine::{Ends, Gather};
use crate::log::{Access, Log};
use crate::record::{ColumnId, Kind, Names, Row, Scope, Sink};
use crate::source::{FINISHED_AFTER, Source, Window};
use crate::syntax::Decoder;

/// The feed of a log that is read whole. It knows each row by a fingerprint, so a row that has grown is news again.
pub struct Reload {
    log: Log,
    paths: Vec<Arc<Path>>,
    /// `None` until these files have been read.
    files: Option<Dependencies>,
    /// How many bytes they had then.
    size: u64,
    start: Start,
    /// Where each file is to be entered, if the start is at bookmarks that hold no fingerprints.
    entries: Vec<Option<Bookmark>>,
    bookmark: Bookmark,
    /// Since when the log has looked half written, and how large it was at the last update.
    waiting: Option<(Instant, u64)>,
    /// The notes of the last read, which the next one would only repeat.
    told: String,
    columns: Vec<(ColumnId, Kind)>,
    window: Rows,
    was_idle: bool,
}

impl Reload {
    /// `starts` are those of the members of `log`.
    pub fn new(log: &Log, starts: Vec<Start>) -> Self {
        let start = starts.iter().find(|start| start.bookmark().is_some()).unwrap_or(&starts[0]).clone();
        let known = start.bookmark().filter(|bookmark| matches!(bookmark.meaning(log), Meaning::Prints { .. }));
        let entries = starts.iter().map(|start| start.bookmark().cloned());
        let entries = if known.is_none() && start.bookmark().is_some() { entries.collect() } else { Vec::new() };
        let bookmark = known.cloned().unwrap_or_else(|| Bookmark::of_prints(&[], log));
        let paths = log.members.iter().map(|member| member.path.as_path().into()).collect();
        Self {
            log: log.clone(),
            paths,
            files: None,
            size: 0,
            start,
            entries,
            bookmark,
            waiting: None,
            told: String::new(),
            columns: Vec::new(),
            window: Rows::new(),
            was_idle: false,
        }
    }

    fn is_document(&self) -> bool {
        self.log.members.len() == 1
            && self.log.archived().is_none()
            && matches!(self.log.format.access, Access::Whole(_))
    }

    /// Where the files end at `self.entries`. `None` if one of them is no longer the file that its bookmark was in.
    fn ends_at_entries(&self, call: &Call) -> Result<Option<Ends>> {
        let mut ends = Ends::default();
        for (path, bookmark) in self.paths.iter().zip(&self.entries) {
            // An offset in a file says nothing about a log inside it.
            let is_inner = matches!(self.log.format.access, Access::Inner(..));
            let bookmark = bookmark.clone().filter(|_| !is_inner).unwrap_or_default();
            let source = Source::open(path, call.io())?;
            let mut window = Window::new(&source, call.io());
            let stands = match (self.log.format.access, bookmark.cursor as usize) {
                (_, 0) => true,
                (Access::Whole(load), seen) => {
                    let whole = load(&mut window)?;
                    seen <= whole.records() && whole.bytes(seen - 1) == bookmark.before
                }
                _ => bookmark.check(&mut window)? == Continuity::Intact,
            };
            if !stands {
                return Ok(None);
            }
            ends.insert(path.clone(), bookmark.cursor);
        }
        Ok(Some(ends))
    }

    /// Reads the log up to `ends`, and sorts its rows by whether their fingerprints are among those `known`.
    fn sort(&self, known: Known, ends: Option<&Ends>, context: &mut Context) -> Result<Sorted> {
        let path = &self.paths[0];
        let is_version_2 = self.bookmark.meaning(&self.log) == Meaning::Prints { has_names: true };
        let version_2 = is_version_2.then(|| fingerprint::always_counted(&self.log));
        for name in version_2.unwrap_or_default() {
            let id = context.decoder.names.intern_verbatim_quietly(name);
            context.decoder.names.hold(id);
        }
        let mut sorted = Sorted {
            known,
            version_2,
            shows_news: self.start.bookmark().is_none(),
            having: context.decoder.names.having().map(Into::into),
            news: Collector::of_news(path, context),
            window: Collector::new(path, context.size),
            ..Sorted::new(path)
        };
        let (read, notes, is_cut) =
            context.drive(Scope::ALL_ROWS, ends, |driver| driver.rows(&self.log, None, &mut sorted));
        match read {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => Ok(Sorted { is_cut: true, ..Sorted::new(path) }),
            read => read.map(|()| Sorted { is_cut, notes, ..sorted }),
        }
    }

    fn reload(&self, context: &mut Context) -> Result<(Sorted, bool)> {
        if !self.entries.is_empty() {
            return match self.ends_at_entries(context.call)? {
                Some(ends) => Ok((self.sort(Known::First(usize::MAX), Some(&ends), context)?, false)),
                None => Ok((self.sort(Known::First(0), None, context)?, true)),
            };
        }
        let old = self.bookmark.prints();
        let is_first = matches!(self.start, Start::End);
        let mut sorted = self.sort(if is_first { Known::First(usize::MAX) } else { Known::of(&old) }, None, context)?;
        if sorted.is_cut && sorted.prints.len() >= old.len() && !is_first {
            // The rows of a cut document may lack the values of its last lists. They are not new for that.
            sorted = self.sort(Known::First(old.len()), None, context)?;
            let len = old.len().min(sorted.prints.len());
            sorted.prints[..len].copy_from_slice(&old[..len]);
        }
        // Only the last row of a document can grow.
        let settled = if self.is_document() && self.log.is_as_scanned(context.call.options.order) {
            old.len().saturating_sub(1)
        } else {
            0
        };
        let is_rewrite =
            sorted.prints.len() < old.len() || (settled > 0 && sorted.prints[settled - 1] != old[settled - 1]);
        Ok((sorted, is_rewrite))
    }

    /// Whether to wait for a log that looks half written, and whose files are now as `files` saw them.
    fn waits(&mut self, files: &Dependencies, call: &Call) -> bool {
        let clock = &call.options.clock;
        let size = files.sizes().sum();
        let is_live = files.stamps().any(|stamp| clock.since(stamp.modified) < FINISHED_AFTER);
        // A file that is no longer than it was is being saved once more.
        let since =
            self.waiting.filter(|&(_, before)| before <= size).map_or_else(|| clock.instant(), |(since, _)| since);
        self.waiting = Some((since, size));
        (is_live || matches!(self.start, Start::Beginning) && self.bookmark.cursor > 0)
            && clock.instant() - since < PATIENCE
    }
}

impl Feed for Reload {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let call = context.call;
        self.was_idle = self.files.as_ref().is_some_and(|files| files.stands(call.options));
        if self.was_idle {
            return Ok(News::default());
        }
        let (read, files) = self.files.clone().unwrap_or_default().record(call, |fs| {
            // An archived run that changes comes as another log.
            self.paths.iter().filter(|_| self.log.archived().is_none()).for_each(|path| fs.announce(path));
            self.reload(context)
        });
        let (mut sorted, is_rewrite) = read?;
        let size = files.sizes().sum();
        let has_shrunk = is_rewrite && size < self.size && !self.is_document();
        if (sorted.is_cut || has_shrunk) && self.waits(&files, call) {
            return Ok(News::default());
        }
        if is_rewrite {
            let start = std::mem::replace(&mut self.start, Start::Beginning);
            sorted = call
                .cancellation
                .unless_ended(self.sort(Known::First(0), None, context))
                .inspect_err(|_| self.start = start)?;
            context.note_lost(&self.paths[0]);
        }
        let told = sorted.notes.render(|place| place.path.display().to_string());
        if std::mem::replace(&mut self.told, told) != self.told && self.start.bookmark().is_none() {
            context.notes.append(sorted.notes);
        }
        // At a bookmark, the window is that of then, and the news come with the next update.
        let is_resuming = self.start.bookmark().is_some();
        if !is_resuming || !self.entries.is_empty() {
            self.bookmark = self.bookmark.with_prints(&sorted.prints);
        }
        self.files = (!is_resuming).then_some(files);
        self.waiting = None;
        self.start = Start::Beginning;
        self.entries.clear();
        (self.columns, self.window) = (sorted.columns, sorted.window.rows);
        self.size = size;
        Ok(if is_resuming { News::default() } else { News { is_rewrite, ..sorted.news.into_news() } })
    }

    fn was_idle(&self) -> bool {
        self.was_idle
    }

    fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        vec![&mut self.start]
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    /// A version under another path, such as a newer checkpoint's, continues the older one.
    fn adopt(&mut self, log: &Log) -> bool {
        let is_alike = log.format == self.log.format && log.components().is_empty() == self.log.components().is_empty();
        if is_alike && self.entries.is_empty() {
            self.paths = log.members.iter().map(|member| member.path.as_path().into()).collect();
            (self.log, self.files, self.size) = (log.clone(), None, 0);
        }
        is_alike && self.entries.is_empty()
    }

    fn columns(&self, _: &mut Decoder, _: &Call) -> Vec<(ColumnId, Kind)> {
        self.columns.clone()
    }

    /// Each file gets the bookmark of the whole, so that any of them is enough to resume from.
    fn bookmarks(&self) -> Vec<(&Arc<Path>, &Bookmark)> {
        let bookmark_of = |index: usize| self.entries.get(index).and_then(Option::as_ref).unwrap_or(&self.bookmark);
        self.paths.iter().enumerate().map(|(index, path)| (path, bookmark_of(index))).collect()
    }
}

/// The rows that are no news.
#[derive(Clone)]
enum Known {
    First(usize),
    /// Those with these fingerprints, each so many times.
    Prints(HashMap<u64, usize>),
}

impl Known {
    fn of(prints: &[u64]) -> Self {
        let mut counts = HashMap::default();
        prints.iter().for_each(|&print| *counts.entry(print).or_default() += 1);
        Self::Prints(counts)
    }
}

/// A sink that sorts the rows of a log into news and others.
struct Sorted {
    known: Known,
    /// How many of the rows with each known fingerprint have come.
    met: HashMap<u64, usize>,
    /// The [columns that always count](fingerprint::always_counted), if the fingerprints are those of state version 2.
    version_2: Option<&'static [&'static str]>,
    /// Whether the window takes new rows too.
    shows_news: bool,
    /// The `having` column. Of a row without it, only the fingerprint is kept.
    having: Option<String>,
    prints: Vec<u64>,
    news: Collector,
    window: Collector,
    columns: Vec<(ColumnId, Kind)>,
    is_cut: bool,
    notes: Notes,
}

impl Sorted {
    fn new(path: &Arc<Path>) -> Self {
        Self {
            known: Known::First(0),
            met: HashMap::default(),
            version_2: None,
            shows_news: true,
            having: None,
            prints: Vec::new(),
            news: Collector::new(path, 0),
            window: Collector::new(path, 0),
            columns: Vec::new(),
            is_cut: false,
            notes: Default::default(),
        }
    }
}

impl Sink for Sorted {
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        let print =
            self.version_2.map_or_else(|| fingerprint::of(row), |always| fingerprint::of_version_2(row, always, names));
        let is_new = match &self.known {
            Known::First(count) => self.prints.len() >= *count,
            Known::Prints(counts) => counts.get(&print).is_none_or(|count| {
                let met = self.met.entry(print).or_default();
                *met += 1;
                *met > *count
            }),
        };
        self.prints.push(print);
        let has =
            |name: &String| names.find(name).and_then(|id| row.get(id)).is_some_and(|value| value.kind != Kind::Null);
        if self.having.as_ref().is_none_or(has) {
            if is_new {
                self.news.push(row, position, names)?;
            }
            if !is_new || self.shows_news {
                self.window.push(row, position, names)?;
            }
        }
        Ok(())
    }
}

impl Gather for Sorted {
    fn begin(&mut self, path: &Arc<Path>, columns: &[(ColumnId, Kind)], names: &Names) -> Result<()> {
        (self.met, self.prints, self.columns) = (HashMap::default(), Vec::new(), columns.into());
        self.news.begin(path, columns, names).and_then(|()| self.window.begin(path, columns, names))
    }
}
