//! The shortcut of a short tail over many files that are joined by time.
//!
//! Any one file could hold all of the last `n` rows, but most hold about their share. So a little more than that share
//! is read from each, all into one table, and only a file that has run out is asked for more.

use std::cell::OnceCell;

use super::time::{FileRows, order};
use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::engine::{self, Reader, Scanner};
use crate::log::{Member, Open, Stream, Timeline};
use crate::record::{Kind, Names};
use crate::source::{Source, Window};
use crate::table::Table;

/// The files stay open until the rows are chosen.
const MOST_FILES: usize = 64;
/// A longer tail is better spread over threads.
const MOST_ROWS: usize = 2000;

impl Reader<'_> {
    /// Reads the tail that the call asks for. `None` if this is not the way to it, and then nothing has been added.
    ///
    /// Whatever goes wrong with a file is left to the general way, which knows when to try again and when to go on.
    pub(super) fn by_shares(&mut self, members: &[Member], open: Open, timeline: Timeline) -> Result<Option<usize>> {
        let Some(n @ ..=MOST_ROWS) = self.call.last else { return Ok(None) };
        let share = n * 3 / (2 * members.len()) + 3;
        if members.len() > MOST_FILES
            || 2 * share > n
            || self.call.options.store.is_remote()
            || !self.decoder.names.admits_all()
        {
            return Ok(None);
        }
        let (mut table, mut notes) = (self.table.blank(), Notes::default());
        let picks = self.pick(members, open, timeline, [share, n], &mut table, &mut notes);
        let Some(picks) = picks.or_else(|error: Error| if error.ends_call() { Err(error) } else { Ok(None) })? else {
            return Ok(None);
        };
        self.done.notes.append(notes);
        self.table.gather(&[table], &picks, &mut self.decoder.names).map(|()| Some(picks.len()))
    }

    /// Fills `table`, and returns which of its rows are the last `n`.
    fn pick(
        &mut self,
        members: &[Member],
        open: Open,
        timeline: Timeline,
        [share, n]: [usize; 2],
        table: &mut Table,
        notes: &mut Notes,
    ) -> Result<Option<Vec<(u32, u32)>>> {
        let (call, decoder) = (self.call, &mut self.decoder);
        let sources: Vec<_> = members.iter().map(|_| OnceCell::new()).collect();
        let streams: Vec<_> = members.iter().map(|_| OnceCell::new()).collect();
        let mut scanners: Vec<Scanner> = Vec::with_capacity(members.len());
        for ((member, source), stream) in members.iter().zip(&sources).zip(&streams) {
            let opened = Source::open(&member.path, call.io())?;
            let mut window = Window::new(source.get_or_init(|| opened), call.io());
            let opened = engine::open(open, &mut window, call.options, notes)?;
            let stream = &**stream.get_or_init(|| opened);
            let fits = match scanners.first() {
                None => has_fixed_types(stream, &mut decoder.names),
                Some(first) => first.stream.header() == stream.header(),
            };
            if !fits || call.options.is_on_slow_disk() {
                return Ok(None);
            }
            scanners.push(Scanner::new(window, stream));
        }

        // A file's notes are those of its last reading.
        let mut read = |index: usize, rows: usize, table: &mut Table| {
            let (scanner, mut own) = (&mut scanners[index], Notes::default());
            let source = scanner.window.source;
            let read = || FileRows::read(&members[index], scanner, timeline, Some(rows), table, decoder, &mut own);
            source.undisturbed(call.io(), read).map(|rows| (rows, own))
        };
        let (mut files, mut own_notes): (Vec<_>, Vec<_>) =
            (0..members.len()).map(|index| read(index, share, table)).collect::<Result<_>>()?;
        let last = |files: &[FileRows]| {
            let (merge, lens) =
                (order(files, open, timeline, call)?, Vec::from_iter(files.iter().map(|file| file.rows.len())));
            Ok::<_, Error>((merge.last(n, &lens, |file, row| files[file].moments[row]), merge))
        };
        let mut has_no_more: Vec<_> = files.iter().map(|file| file.rows.len() < share).collect();
        // Each round reads the file whose rows run out latest, since its next ones may push out those of all others.
        let (picks, merge) = loop {
            let (picks, merge) = last(&files)?;
            let has_run_out = |&&(file, row): &&(u32, u32)| row == 0 && !has_no_more[file as usize];
            let Some(&(file, _)) = picks.iter().rev().find(has_run_out) else { break (picks, merge) };
            let index = file as usize;
            (files[index], own_notes[index]) = read(index, n, table)?;
            has_no_more[index] = true;
        };

        table.finish()?;
        for (file, &offset) in files.iter().zip(&merge.offsets) {
            table.shift(timeline.column, file.rows.clone(), offset);
        }
        own_notes.into_iter().for_each(|own| notes.append(own));
        Ok(Some(picks.into_iter().map(|(file, row)| (0, files[file as usize].rows.start as u32 + row)).collect()))
    }
}

/// Whether the header settles the type of every column, so that the rows that go unread could not have changed one.
fn has_fixed_types(stream: &dyn Stream, names: &mut Names) -> bool {
    let typed = stream.columns(names).iter().filter(|(_, kind)| *kind != Kind::Null).count();
    typed > 0 && typed == stream.header().len()
}
