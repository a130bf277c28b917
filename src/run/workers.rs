//! Reading the monitor files of a folder as one stream of episodes.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Reader;
use super::merge::{Clock, Merge, Moment, Worker, holds_restart};
use super::reader::{PIECES_PER_THREAD, readable};
use crate::base::error::{Error, Place, Position, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::parallel;
use crate::call::Call;
use crate::call::Options;
use crate::format::{Decoder, Format, Layout, Scanner};
use crate::record::{Cell, Kind, Names, OwnedRow, Row, Sink};
use crate::source::{Window, strip_suffix, with_retries};
use crate::table::Table;

/// What precedes `monitor.csv` in a file's name.
pub fn worker_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = strip_suffix(&name);
    let len = name.to_ascii_lowercase().rfind("monitor.").unwrap_or(name.len());
    name[..len].trim_end_matches('.').to_owned()
}

/// Refuses a type for `worker` that a prefix cannot have.
pub fn check_pin(files: &[PathBuf], options: &Options) -> Result<()> {
    match options.pins.get("worker") {
        None | Some(Kind::Text) => Ok(()),
        Some(_) => Err(Error::log(
            &files[0],
            "\"worker\" holds the prefix of a monitor file, and can only be pinned to String",
        )),
    }
}

/// Notes files that may not be workers of one kind, such as those of training and of evaluation.
pub fn check_prefixes(files: &[PathBuf], notes: &mut Notes) {
    let letters = |name: &String| name.replace(|char: char| char.is_ascii_digit(), "");
    let mut names = files.iter().map(|path| worker_name(path));
    let Some(first) = names.next() else { return };
    if let Some(other) = names.find(|name| letters(name) != letters(&first)) {
        let cause = format!("merged the monitors of {first:?} and {other:?}, which may not belong together");
        let place = Place::file(files[0].parent().unwrap_or(&files[0]));
        notes.add(Topic::Workers, || (place, cause + "; log= can pick some of them, as in log=\"0*\""));
    }
}

impl Reader<'_> {
    pub(super) fn monitors(&mut self, files: &[PathBuf], bytes: Range<u64>) -> Result<usize> {
        check_pin(files, self.call.options)?;
        self.done.has_workers = true;
        let worker = self.decoder.names.intern("worker");
        self.table.declare(&[(worker, Kind::Text)], &self.decoder.names)?;
        if let [only] = files {
            self.add_defaults(OwnedRow::label(worker, &worker_name(only)))?;
            return self.file_in(only, bytes, true);
        }
        let call = self.call;
        check_prefixes(files, &mut self.done.notes);
        let results = self.read_workers(files)?;
        let (read, workers): (Vec<_>, Vec<_>) = readable(results, call, &mut self.done.notes)?.into_iter().unzip();
        let merge = Merge::new(&workers, |index| holds_restart(read[index].path, call))?;
        let (mut tables, moments): (Vec<_>, Vec<_>) = read.into_iter().map(|file| (file.table, file.moments)).unzip();
        for (table, &offset) in tables.iter_mut().zip(&merge.offsets) {
            table.shift("t", 0..table.rows(), offset);
        }
        self.merge(&merge, &tables, &moments)
    }

    /// Adds the episodes in order. Many are merged in stretches, each on a thread and into a table of its own.
    fn merge(&mut self, merge: &Merge, tables: &[Table], moments: &[Vec<Moment>]) -> Result<usize> {
        /// How many bytes can be parsed in the time that merging a row takes.
        const ROW_BYTES: usize = 32;
        let (call, rows) = (self.call, tables.iter().map(Table::rows).sum::<usize>());
        let most = if call.last.is_none() { rows * ROW_BYTES / call.options.tuning.piece as usize } else { 1 };
        let threads = if most < 2 { 1 } else { self.threads() };
        if threads == 1 {
            let lens: Vec<_> = moments.iter().map(Vec::len).collect();
            let picks = merge.last(call.last.unwrap_or(rows), &lens, |file, row| moments[file][row]);
            return self.table.gather(tables, &picks, &mut self.decoder.names).map(|()| picks.len());
        }
        let stretches = merge.split(moments, most.min(threads * PIECES_PER_THREAD));
        let pieces = parallel::map(stretches, threads, call.watch, |stretch| {
            call.watch.spend(rows * ROW_BYTES)?;
            let lens: Vec<_> = stretch.iter().map(Range::len).collect();
            let mut picks = merge.last(rows, &lens, |file, row| moments[file][stretch[file].start + row]);
            picks.iter_mut().for_each(|(file, row)| *row += stretch[*file as usize].start as u32);
            let mut names = self.decoder.names.clone();
            let mut piece = self.table.fork(self.table.as_text().clone(), &names)?;
            piece.gather(tables, &picks, &mut names)?;
            piece.finish().map(|()| piece)
        })?;
        self.append(pieces).map(|()| rows)
    }

    fn read_workers<'p>(&mut self, files: &'p [PathBuf]) -> Result<Vec<Result<(Episodes<'p>, Worker)>>> {
        /// A thread costs as much as reading this many rows, and opening a file as much as a tenth of them.
        const ROWS_PER_THREAD: usize = 4000;
        let call = self.call;
        let is_brief = call.last.is_some_and(|n| n.saturating_add(100).saturating_mul(files.len()) < ROWS_PER_THREAD);
        let threads = match &call.options.store {
            store if store.is_remote() => call.options.lanes().min(self.threads() * 8),
            _ if is_brief => 1,
            _ => self.threads(),
        };
        let batches = parallel::map(parallel::batches(files, threads, 1), threads, call.watch, |batch| {
            let (mut decoder, mut notes) = (self.decoder.renewed(), Notes::default());
            let read: Vec<_> =
                batch.iter().map(|path| Episodes::read(path, &self.table, &mut decoder, call, &mut notes)).collect();
            Ok((read, notes, decoder.names.seen()))
        })?;
        let mut results = Vec::new();
        for (read, notes, seen) in batches {
            results.extend(read);
            self.done.notes.append(notes);
            self.done.seen.extend(seen);
        }
        Ok(results)
    }
}

/// The rows read from one file, each with its moment.
struct Episodes<'p> {
    path: &'p Path,
    table: Table,
    moments: Vec<Moment>,
    clock: Clock,
}

impl<'p> Episodes<'p> {
    fn read(
        path: &'p Path,
        like: &Table,
        decoder: &mut Decoder,
        call: &Call,
        notes: &mut Notes,
    ) -> Result<(Self, Worker)> {
        with_retries(path, call.io(), notes, |source, notes| {
            let mut window = Window::new(source, call.io());
            let mut layout = Layout::of(&mut window, call, Format::Monitor, notes)?;
            layout.reserve_worker(call.options);
            let (mut table, clock) = (like.blank(), Clock::new(&mut decoder.names));
            table.set_origin(source.path());
            table.declare(&layout.columns(&mut decoder.names), &decoder.names)?;
            let label = OwnedRow::label(decoder.names.intern("worker"), &worker_name(path));
            decoder.names.assume(label.as_row());
            table.add_defaults(label.into(), &decoder.names)?;

            let (mark, mut own_notes) = (table.mark(), Notes::default());
            let mut episodes = Self { path, table, moments: Vec::new(), clock };
            let mut read = |scanner: &mut Scanner, span: Range<u64>, decoder: &mut Decoder| {
                episodes.table.rewind(mark);
                (episodes.moments, episodes.clock, own_notes) = (Vec::new(), clock, Notes::default());
                call.last.inspect(|&n| episodes.expect(n, span.end - span.start));
                source.consider_mapping(span.end - span.start, call.options.memory_map);
                Ok(scanner.scan(span, decoder, &mut episodes, &mut own_notes)?.rows)
            };
            let mut scanner = Scanner::new(window, &layout, call);
            let body = scanner.body();
            match call.last {
                Some(n) => scanner.tail(n, decoder, read)?,
                None => _ = read(&mut scanner, body, decoder)?,
            }
            notes.append(own_notes);
            episodes.table.finish()?;
            Moment::level(&mut episodes.moments);
            let worker = Worker { clock: episodes.clock, t_start: layout.t_start(), modified: source.stamp().modified };
            Ok((episodes, worker))
        })
    }
}

impl Sink for Episodes<'_> {
    #[inline]
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        self.moments.push(self.clock.tick(row));
        self.table.push(row, position, names)
    }

    #[inline(always)]
    fn push_numbers(&mut self, like: &[Cell], mut next: impl FnMut(&mut [u64]) -> Option<usize>) -> usize {
        let Some(t) = like.iter().position(|cell| cell.column == self.clock.column) else { return 0 };
        self.table.push_numbers(like, |words| {
            next(words).inspect(|_| self.moments.push(self.clock.advance(f64::from_bits(words[t]))))
        })
    }

    fn expect(&mut self, rows: usize, bytes: u64) {
        _ = self.moments.try_reserve(rows.min(bytes as usize));
        self.table.expect(rows, bytes);
    }

    fn pass(&mut self, row: Row) {
        let moment = self.clock.tick(row);
        if let Some(kept) = self.moments.last_mut() {
            kept.precede(moment);
        }
    }

    fn restart(&mut self) {
        self.clock.restart();
    }
}
