//! Following a log by reading what is appended to it: one stream, or several that merge by time.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::bookmark::Bookmark;
use super::feed::{Context, Feed, Kept, News, Rows, Start};
use super::file::{Opener, StreamFile};
use super::seen::TrackedFile;
use crate::base::error::Result;
use crate::call::{Call, Order};
use crate::engine::join::merge::Sequences;
use crate::engine::join::timeline::{Clocks, Moment, holds_restart};
use crate::log::{Log, Member, Timeline};
use crate::record::{ColumnId, Kind, WORKER};
use crate::syntax::Decoder;

/// The feed of a log whose files grow.
pub struct Append {
    /// Its members are those of `files`.
    log: Log,
    opener: Opener,
    files: Vec<(TrackedFile, StreamFile)>,
    /// The last rows as they were written, if there are several files.
    merged: Rows,
    /// The window, while a resume may have replaced some of the last rows written.
    current: Option<Rows>,
    /// How many rows have come since the last sign of a resume, if there was one.
    rows_since_sign: Option<usize>,
    /// When the last of those rows was written, if there are several files. A slow writer's rows may still land before it.
    moment_of_sign: Option<Moment>,
    /// The files with rows that have left the log since the last update.
    lost: Vec<Arc<Path>>,
    was_idle: bool,
}

impl Append {
    /// Follows those members of `log` that are given, each from its start.
    pub fn new(log: &Log, opener: Opener, members: Vec<(&Member, Start)>) -> Self {
        let log = Log { members: members.iter().map(|(member, _)| (*member).clone()).collect(), ..log.clone() };
        let mut feed = Self {
            log,
            opener,
            files: Vec::new(),
            merged: Rows::new(),
            current: None,
            rows_since_sign: None,
            moment_of_sign: None,
            lost: Vec::new(),
            was_idle: false,
        };
        feed.files = members.into_iter().map(|(member, start)| feed.unread(member, start)).collect();
        feed
    }

    fn unread(&self, member: &Member, start: Start) -> (TrackedFile, StreamFile) {
        (
            TrackedFile::new(&member.path),
            StreamFile::new(self.opener, self.log.timeline(), member.worker.clone(), start),
        )
    }

    /// Merges the windows of the files. Returns their clocks, and whether a file has rows there that a later one resumes.
    fn merge_windows(&mut self, timeline: Timeline, context: &mut Context) -> Result<(Clocks, bool)> {
        let workers: Vec<_> = self.files.iter().map(|(_, file)| file.as_worker(timeline, context)).collect();
        let clocks = Clocks::new(&workers, |index| {
            let known = &mut self.files[index].1.holds_restart;
            Ok(*known.insert(known.map_or_else(|| holds_restart(&self.log, index, timeline, context.call), Ok)?))
        })?;
        let windows: Vec<_> = self.files.iter().map(|(_, file)| &file.window).collect();
        let key = |file: usize, row: usize| clocks.key(file, windows[file][row].moment);
        let picks =
            Sequences::whole(windows.iter().map(|rows| rows.len()), key).last(context.size).unwrap_or_default().picks;
        let shifted = |&(file, row): &(u32, u32)| Kept {
            offset: clocks.offsets[file as usize],
            ..windows[file as usize][row as usize].clone()
        };
        self.merged = picks.iter().map(shifted).collect();

        let times = |file: usize| workers[file].sessions.times().filter(|_| timeline.has_steps);
        let latest_start = (0..workers.len()).filter_map(|file| Some(times(file)?.0)).reduce(f64::max);
        let is_followed = |&(file, _): &(u32, u32)| {
            times(file as usize).zip(latest_start).is_some_and(|((_, last), start)| last < start)
        };
        let is_resumed = picks.iter().any(is_followed);
        Ok((clocks, is_resumed))
    }

    /// Takes the news of all files, in the order of time.
    fn merge_news(&mut self, clocks: &Clocks, context: &Context) -> News {
        let news: Vec<_> = self.files.iter_mut().map(|(_, file)| file.take_news()).collect();
        let moments: Vec<Vec<_>> = news.iter().map(|news| news.iter().map(|kept| kept.moment).collect()).collect();
        let sequences = Sequences::whole(news.iter().map(News::len), |file, row| clocks.key(file, moments[file][row]));
        let picks = sequences.last(context.wanted).unwrap_or_default().picks;
        drop(moments);
        // Each file's picks ascend, so its packed rows are only ever walked forward.
        let mut unread: Vec<_> = news.iter().map(|news| news.iter().enumerate()).collect();
        let picked = picks.into_iter().map(|(file, row)| {
            let found = unread[file as usize].find(|(index, _)| *index == row as usize);
            Kept { offset: clocks.offsets[file as usize], ..found.expect("a file's picks ascend").1 }
        });
        News {
            count: news.iter().map(|news| news.count).sum(),
            is_rewrite: news.iter().any(|news| news.is_rewrite),
            ..News::of(picked, context.size)
        }
    }

    /// Has the engine read the window anew while it reaches back to a resume, that is until new rows have filled it.
    fn review_resumes(&mut self, is_resumed: bool, context: &mut Context) -> Result<()> {
        let files = || self.files.iter().map(|(_, file)| file);
        let has_several = self.files.len() > 1;
        // Without the rows of a file that has gone, the window may reach back to a resume that it had left behind.
        let is_rewritten = |file: &StreamFile| file.news.as_ref().is_some_and(|news| news.is_rewrite);
        let has_lost_rows = self.log.timeline().is_some_and(|timeline| timeline.has_steps)
            && (!self.lost.is_empty() || (has_several && files().any(is_rewritten)));
        let has_sign =
            has_lost_rows || files().any(|file| file.signs.has_restart || (has_several && file.signs.has_marker));
        let count: usize = files().map(|file| file.added_rows).sum();
        let rows = if has_sign { Some(0) } else { self.rows_since_sign.map(|rows| rows + count) };
        let rows = rows.filter(|&rows| rows < context.size);
        if has_sign || self.rows_since_sign.is_some() {
            self.moment_of_sign = self.merged.back().map(|kept| kept.moment);
        }
        self.moment_of_sign.take_if(|sign| self.merged.front().is_none_or(|first| sign.is_before(first.moment)));
        let is_near = is_resumed || rows.is_some() || self.moment_of_sign.is_some();
        if context.call.options.order == Order::Written || !is_near {
            self.current = None;
        } else if !self.is_waiting() {
            let ends = self.files.iter().map(|(tracked, file)| (tracked.path.clone(), file.bookmark.cursor)).collect();
            self.current = Some(context.read_window(&self.log, &ends)?);
        }
        self.rows_since_sign = rows;
        for (_, file) in &mut self.files {
            (file.signs.has_restart, file.signs.has_marker) = (false, false);
            file.added_rows = 0;
        }
        Ok(())
    }
}

impl Feed for Append {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let count = self.files.len();
        self.was_idle = self.files.iter().all(|(_, file)| file.news.is_none());
        for (tracked, file) in &mut self.files {
            let result = tracked.check(context.call, |source, is_patient| {
                self.was_idle = false;
                file.read(source, is_patient, context)
            });
            context.tolerate(result, &mut tracked.is_failing, count)?;
        }
        let mut news = News::default();
        if self.files.iter().any(|(_, file)| file.news.is_some()) {
            let timeline = self.log.timeline().filter(|_| count > 1);
            let (clocks, is_resumed) =
                timeline.map(|timeline| self.merge_windows(timeline, context)).transpose()?.unzip();
            self.review_resumes(is_resumed == Some(true), context)?;
            news = match clocks {
                Some(clocks) => self.merge_news(&clocks, context),
                None => self.files[0].1.take_news(),
            };
        }
        while let Some(path) = self.lost.pop() {
            news.is_rewrite = true;
            context.note_lost(&path);
        }
        Ok(news)
    }

    fn was_idle(&self) -> bool {
        self.was_idle
    }

    fn is_waiting(&self) -> bool {
        self.files.iter().any(|(tracked, _)| tracked.is_waiting())
    }

    fn is_near_resume(&self) -> bool {
        self.current.is_some()
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        self.files.iter_mut().map(|(_, file)| &mut file.start).collect()
    }

    fn window(&self) -> &Rows {
        match (&self.current, &self.files[..]) {
            (Some(current), _) => current,
            (None, [(_, only)]) => &only.window,
            (None, _) => &self.merged,
        }
    }

    fn adopt(&mut self, log: &Log) -> bool {
        if log.format != self.log.format || log.layout != self.log.layout || log.has_workers() != self.log.has_workers()
        {
            return false;
        }
        self.log = log.clone();
        // The same file under a new name goes on from its bookmark. Any other is then found to be a rotation.
        if log.timeline().is_none() {
            self.files[0].0 = TrackedFile::new(log.path());
            return true;
        }
        let mut known: HashMap<_, _> = self.files.drain(..).map(|file| (file.0.path.clone(), file)).collect();
        let file =
            |member: &Member| known.remove(&*member.path).unwrap_or_else(|| self.unread(member, Start::Beginning));
        self.files = log.members.iter().map(file).collect();
        self.lost.extend(known.into_iter().filter(|(_, (_, file))| !file.window.is_empty()).map(|(path, _)| path));
        self.lost.sort();
        self.files[0].1.news.get_or_insert_default();
        true
    }

    fn columns(&self, decoder: &mut Decoder, _: &Call) -> Vec<(ColumnId, Kind)> {
        let (streams, names) = (self.files.iter().filter_map(|(_, file)| file.stream.as_ref()), &mut decoder.names);
        let mut columns: Vec<_> = streams.flat_map(|stream| stream.columns(names)).collect();
        columns.extend(self.log.has_workers().then(|| (names.intern_verbatim(WORKER), Kind::Text)));
        columns
    }

    fn timeline(&self) -> Option<Timeline> {
        self.log.timeline()
    }

    fn bookmarks(&self) -> Vec<(&Arc<Path>, &Bookmark)> {
        self.files.iter().map(|(tracked, file)| (&tracked.path, file.resume_from())).collect()
    }
}
