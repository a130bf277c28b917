//! Following a log that is woven, or joined by metric. A row can change, or arrive between two others, so the log is
//! read again when a file changes.

use std::path::Path;

use foldhash::HashMap;

use super::bookmark::Bookmark;
use super::feed::{Collector, Context, Feed, News, Rows, Start};
use super::seen::Witness;
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::engine::join::{self, Joined};
use crate::log::{Ending, Log};
use crate::record::{ColumnId, Kind, Names, Row};
use crate::syntax::Decoder;
use crate::table::TextColumns;

/// The feed of such a log. Its news are the rows that it has not met before, so a row that grows comes again.
pub struct Rereads {
    log: Log,
    /// `None` until these files have been read.
    files: Option<Witness>,
    start: Start,
    /// Its cursor counts rows, and the fingerprints of all of them stand before it.
    bookmark: Bookmark,
    /// The notes of the last read, which the next one would only repeat.
    told: String,
    columns: Vec<(ColumnId, Kind)>,
    window: Rows,
}

impl Rereads {
    pub fn new(log: &Log, start: Start) -> Self {
        let (bookmark, (told, columns, window)) = (start.bookmark().cloned().unwrap_or_default(), Default::default());
        Self { log: log.clone(), files: None, start, bookmark, told, columns, window }
    }

    /// Sorts the rows into those that the bookmark knows and those that it does not, and gives the prints of all.
    fn compare(&self, joined: &dyn Joined, decoder: &mut Decoder) -> (Vec<usize>, Vec<usize>, Vec<u8>) {
        let mut known: HashMap<&[u8], usize> = HashMap::default();
        self.bookmark.before.chunks(size_of::<u64>()).for_each(|print| *known.entry(print).or_default() += 1);
        let (mut old, mut new, mut prints) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..joined.rows() {
            joined.decode(row, decoder);
            let print = fingerprint(decoder).to_le_bytes();
            prints.extend(print);
            match known.get_mut(&print[..]) {
                Some(count @ 1..) => (*count -= 1, old.push(row)).1,
                _ => new.push(row),
            }
        }
        (old, new, prints)
    }
}

/// Stands for the decoder's record, also after a column of integers has widened.
///
/// Pickled followers hold these, so they are two standard checksums side by side, which no version can change.
fn fingerprint(decoder: &Decoder) -> u64 {
    let (mut bytes, row) = (Vec::new(), Row { record: &decoder.record, line: &[] });
    for cell in &row.record.cells {
        bytes.extend(decoder.names.get(cell.column).text.as_bytes());
        for &value in if cell.value.kind.is_list() { row.items(cell.value) } else { std::slice::from_ref(&cell.value) }
        {
            match value.as_float() {
                Some(number) => bytes.extend(number.to_le_bytes()),
                None => bytes.extend(row.text(value)),
            }
            bytes.push(0);
        }
    }
    u64::from(crc32fast::hash(&bytes)) << 32 | u64::from(crc32c::crc32c(&bytes))
}

/// Gives `rows` to `collector`, each told apart by its number.
fn collect(joined: &dyn Joined, rows: &[usize], mut collector: Collector, decoder: &mut Decoder) -> Result<Collector> {
    for &row in rows {
        let before = collector.count;
        joined.emit(row, decoder, &mut collector, &mut Notes::default())?;
        if let Some(kept) = collector.rows.back_mut().filter(|_| collector.count > before) {
            kept.place.position = Position::Byte(row as u64);
        }
    }
    Ok(collector)
}

impl Feed for Rereads {
    fn update(&mut self, context: &mut Context) -> Result<News> {
        let call = context.call;
        if self.files.as_ref().is_some_and(|files| files.stands(call.options)) {
            return Ok(News::default());
        }
        let path = &self.log.path().into();
        let (news, decoder) = (Collector::of_news(path, context), &mut *context.decoder);
        let (mut notes, as_text) = (Notes::default(), TextColumns::default());
        let (joined, files) = self.files.clone().unwrap_or_default().watch(call, |look| {
            // An archived run that changes comes as another log.
            self.log.members.iter().filter(|_| self.log.archived.is_none()).for_each(|own| look.announce(&own.path));
            join::load(&self.log, &as_text, Ending::HeldBack, call, decoder, &mut notes)
        });
        let joined = &*joined?;
        if joined.is_mid_write() {
            return Ok(News::default());
        }
        let (old, new, prints) = self.compare(joined, decoder);
        let is_rewrite = joined.rows() < self.bookmark.cursor as usize;
        let is_resuming = self.start.bookmark().is_some() && !is_rewrite;
        let new = match self.start {
            _ if is_rewrite => (0..joined.rows()).collect(),
            Start::Beginning => new,
            _ => Vec::new(),
        };
        let news = collect(joined, &new, news, decoder)?;
        let shown =
            if is_resuming { old } else { (joined.start_of_last(context.size, decoder)..joined.rows()).collect() };
        self.window = collect(joined, &shown, Collector::new(path, context.size), decoder)?.rows;

        let told = notes.render(|place| place.path.display().to_string());
        if std::mem::replace(&mut self.told, told) != self.told {
            context.notes.append(notes);
        }
        if is_rewrite {
            context.note_lost(path);
        }
        (self.columns, self.start) = (joined.columns(), Start::Beginning);
        if !is_resuming {
            self.bookmark = Bookmark { cursor: joined.rows() as u64, before: prints, ..Bookmark::default() };
            self.files = Some(files);
        }
        Ok(News { is_rewrite, ..news.into_news() })
    }

    fn starts(&mut self) -> Vec<&mut Start> {
        vec![&mut self.start]
    }

    fn window(&self) -> &Rows {
        &self.window
    }

    fn adopt(&mut self, log: &Log) -> bool {
        let is_same = log.join == self.log.join;
        if is_same {
            (self.log, self.files) = (log.clone(), None);
        }
        is_same
    }

    fn columns(&self, _: &mut Names) -> Vec<(ColumnId, Kind)> {
        self.columns.clone()
    }

    /// Each file gets the bookmark of the whole, so that any of them is enough to resume from.
    fn bookmarks(&self) -> Vec<(&Path, &Bookmark)> {
        self.log.members.iter().map(|member| (&*member.path, &self.bookmark)).collect()
    }
}
