//! Following a log whose rows come as they were written: one stream, or several that merge by time.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::bookmark::Bookmark;
use super::feed::{Context, Feed, Kept, News, Rows, Start};
use super::file::{Opener, StreamFile};
use super::seen::Watched;
use crate::base::error::Result;
use crate::engine::join::timeline::{Merge, holds_restart};
use crate::log::{Format, Join, Log, Member, Timeline};
use crate::record::{ColumnId, Kind, Names, WORKER};

/// The feed of such a log.
pub struct Streams {
    format: &'static Format,
    opener: Opener,
    /// `None` if the log can only be one file.
    timeline: Option<Timeline>,
    has_workers: bool,
    files: Vec<(Watched, StreamFile)>,
    /// The window, if there are several files.
    merged: Rows,
    /// The files with rows that have left the log since the last update.
    lost: Vec<Arc<Path>>,
    was_idle: bool,
}

impl Streams {
    /// Follows those members of `log` that are given, each from its start.
    pub fn new(log: &Log, opener: Opener, members: Vec<(&Member, Start)>) -> Self {
        let timeline = if let Join::ByTime(timeline) = log.join { Some(timeline) } else { None };
        let (format, has_workers, files, merged) = (log.format, log.has_workers(), Vec::new(), Rows::new());
        let mut feed = Self { format, opener, timeline, has_workers, files, merged, lost: Vec::new(), was_idle: false };
        feed.files = members.into_iter().map(|(member, start)| feed.unread(member, start)).collect();
        feed
    }

    fn unread(&self, member: &Member, start: Start) -> (Watched, StreamFile) {
        (Watched::new(&member.path), StreamFile::new(self.opener, self.timeline, member.worker.clone(), start))
    }

    fn merge(&mut self, timeline: Timeline, context: &mut Context) -> Result<News> {
        let workers: Vec<_> = self.files.iter().map(|(_, file)| file.as_worker(timeline, context)).collect();
        let merge = Merge::new(&workers, |index| {
            let (watched, file) = &mut self.files[index];
            let search = || holds_restart(&watched.path, self.opener.open, timeline, context.call);
            let known = file.holds_restart.map_or_else(search, Ok)?;
            Ok(*file.holds_restart.insert(known))
        })?;
        let windows: Vec<_> = self.files.iter().map(|(_, file)| &file.window).collect();
        let lens: Vec<_> = windows.iter().map(|rows| rows.len()).collect();
        let shifted = |file: u32, kept: Kept| Kept { offset: merge.offsets[file as usize], ..kept };
        let shown = merge.last(context.size, &lens, |file, row| windows[file][row].moment).into_iter();
        self.merged = shown.map(|(file, row)| shifted(file, windows[file as usize][row as usize].clone())).collect();

        let news: Vec<_> = self.files.iter_mut().map(|(_, file)| file.take_news()).collect();
        let lens: Vec<_> = news.iter().map(News::len).collect();
        let moments: Vec<Vec<_>> = news.iter().map(|news| news.iter().map(|kept| kept.moment).collect()).collect();
        let picks = merge.last(context.wanted, &lens, |file, row| moments[file][row]);
        drop(moments);
        // Each file's picks ascend, so its packed rows are only ever walked forward.
        let mut unread: Vec<_> = news.iter().map(|news| news.iter().enumerate()).collect();
        let picked = picks.into_iter().map(|(file, row)| {
            let found = unread[file as usize].find(|(index, _)| *index == row as usize);
            shifted(file, found.expect("a file's picks ascend").1)
        });
        Ok(News {
            count: news.iter().map(|news| news.count).sum(),
            is_rewrite: news.iter().any(|news| news.is_rewrite),
            ..News::of(picked, context.size)
        })
    }
}

impl Feed for Streams {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let count = self.files.len();
        self.was_idle = self.files.iter().all(|(_, file)| file.news.is_none());
        for (watched, file) in &mut self.files {
            let result = watched.check(context.call, |source, is_patient| {
                self.was_idle = false;
                file.read(source, is_patient, context)
            });
            context.tolerate(result, watched, count)?;
        }
        let mut news = match self.timeline.filter(|_| count > 1) {
            _ if self.files.iter().all(|(_, file)| file.news.is_none()) => News::default(),
            None => self.files[0].1.take_news(),
            Some(timeline) => self.merge(timeline, context)?,
        };
        while let Some(path) = self.lost.pop() {
            news.is_rewrite = true;
            context.note_lost(&path);
        }
        Ok(news)
    }

    fn was_idle(&self) -> bool {
        self.was_idle
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        self.files.iter_mut().map(|(_, file)| &mut file.start).collect()
    }

    fn window(&self) -> &Rows {
        if let [(_, only)] = &self.files[..] { &only.window } else { &self.merged }
    }

    fn adopt(&mut self, log: &Log) -> bool {
        // The same file under a new name goes on from its bookmark. Any other is then found to be a rotation.
        if let ([(watched, _)], [member], None, Join::Alone) =
            (&mut self.files[..], &log.members[..], self.timeline, log.join)
            && log.format == self.format
        {
            *watched = Watched::new(&member.path);
            return true;
        }
        if log.format != self.format || self.timeline.is_none() || log.has_workers() != self.has_workers {
            return false;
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

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let streams = self.files.iter().filter_map(|(_, file)| file.stream.as_ref());
        let mut columns: Vec<_> = streams.flat_map(|stream| stream.columns(names)).collect();
        columns.extend(self.has_workers.then(|| (names.intern_verbatim(WORKER), Kind::Text)));
        columns
    }

    fn timeline(&self) -> Option<Timeline> {
        self.timeline
    }

    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        self.files.iter().map(|(watched, file)| (&*watched.path, file.resume_from())).collect()
    }
}
