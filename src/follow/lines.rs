//! Following a file of lines, or the monitor files of a folder.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::bookmark::Bookmark;
use super::feed::{Context, Feed, Kept, News, Rows, Start};
use super::file::LineFile;
use super::seen::Watched;
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::format::Format;
use crate::record::{ColumnId, Kind, Names};
use crate::run::merge::{Merge, holds_restart};
use crate::run::{Log, check_prefixes};

pub struct Lines {
    files: Vec<(Watched, LineFile)>,
    is_folder: bool,
    /// The window, if there are several files.
    merged: Rows,
    has_lost_rows: bool,
}

impl Lines {
    pub fn new(files: Vec<(PathBuf, Start)>, format: Format, is_folder: bool) -> Self {
        let open =
            |(path, start): (PathBuf, Start)| (Watched::new(&path), LineFile::new(&path, format, is_folder, start));
        Self { files: files.into_iter().map(open).collect(), is_folder, merged: Rows::new(), has_lost_rows: false }
    }

    fn merge(&mut self, context: &mut Context) -> Result<News> {
        let workers: Vec<_> = self.files.iter().map(|(_, file)| file.as_worker(context)).collect();
        let merge = Merge::new(&workers, |index| {
            let (watched, file) = &mut self.files[index];
            let known = file.holds_restart.map_or_else(|| holds_restart(&watched.path, context.call), Ok)?;
            Ok(*file.holds_restart.insert(known))
        })?;
        let last = |n: usize, files: Vec<&Rows>| {
            let lens: Vec<_> = files.iter().map(|rows| rows.len()).collect();
            let kept = |(file, row): (u32, u32)| Kept {
                offset: merge.offsets[file as usize],
                ..files[file as usize][row as usize].clone()
            };
            merge.last(n, &lens, |file, row| files[file][row].moment).into_iter().map(kept).collect()
        };
        self.merged = last(context.size, self.files.iter().map(|(_, file)| &file.window).collect());
        let news: Vec<_> = self.files.iter_mut().map(|(_, file)| file.news.take().unwrap_or_default()).collect();
        Ok(News {
            rows: last(context.wanted, news.iter().map(|news| &news.rows).collect()),
            count: news.iter().map(|news| news.count).sum(),
            is_rewrite: news.iter().any(|news| news.is_rewrite),
        })
    }
}

impl Feed for Lines {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let count = self.files.len();
        for (watched, file) in &mut self.files {
            let result = watched.check(context.call, |source, is_patient| file.read(source, is_patient, context));
            context.tolerate(result, watched, count)?;
        }
        let mut news = match &mut self.files[..] {
            [(_, only)] => only.news.take().unwrap_or_default(),
            files if files.iter().all(|(_, file)| file.news.is_none()) => News::default(),
            _ => self.merge(context)?,
        };
        news.is_rewrite |= std::mem::take(&mut self.has_lost_rows);
        Ok(news)
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        self.files.iter_mut().map(|(_, file)| &mut file.start).collect()
    }

    fn window(&self) -> &Rows {
        if let [(_, only)] = &self.files[..] { &only.window } else { &self.merged }
    }

    fn adopt(&mut self, log: &Log, notes: &mut Notes) -> bool {
        let (Log::Monitors(paths), true) = (log, self.is_folder) else { return false };
        let mut known: HashMap<_, _> = self.files.drain(..).map(|file| (file.0.path.clone(), file)).collect();
        let fresh = |path| (Watched::new(path), LineFile::new(path, Format::Monitor, true, Start::Beginning));
        self.files = paths.iter().map(|path| known.remove(path.as_path()).unwrap_or_else(|| fresh(path))).collect();
        self.has_lost_rows |= known.values().any(|(_, file)| !file.window.is_empty());
        self.files[0].1.news.get_or_insert_default();
        check_prefixes(paths, notes);
        true
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let layouts = self.files.iter().filter_map(|(_, file)| file.layout.as_ref());
        let mut columns: Vec<_> = layouts.flat_map(|layout| layout.columns(names)).collect();
        columns.extend(self.is_folder.then(|| (names.intern("worker"), Kind::Text)));
        columns
    }

    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        self.files.iter().map(|(watched, file)| (&*watched.path, &file.bookmark)).collect()
    }
}
