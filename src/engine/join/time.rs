//! Reading the files of a log as one stream in the order of time: each into a table of its own, and those merged.

use std::ops::Range;

use super::timeline::{Merge, Moment, Sessions, Worker, holds_restart};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::call::Call;
use crate::engine::reader::{PIECES_PER_THREAD, readable};
use crate::engine::{self, Reader, Scanner, Span};
use crate::log::{Log, Member, Open, Timeline};
use crate::record::{Cell, Names, OwnedRow, Row, Sink, WORKER};
use crate::source::{Window, with_retries};
use crate::syntax::Decoder;
use crate::table::Table;

impl Reader<'_> {
    pub(in crate::engine) fn by_time(&mut self, log: &Log, open: Open, timeline: Timeline) -> Result<usize> {
        if let Some(rows) = self.by_shares(&log.members, open, timeline)? {
            return Ok(rows);
        }
        let call = self.call;
        let results = self.read_members(&log.members, open, timeline)?;
        let (mut tables, files): (Vec<_>, Vec<_>) = readable(results, call, &mut self.done.notes)?.into_iter().unzip();
        let merge = order(&files, open, timeline, call)?;
        let moments: Vec<_> = files.into_iter().map(|file| file.moments).collect();
        for (table, &offset) in tables.iter_mut().zip(&merge.offsets) {
            table.shift(timeline.column, 0..table.rows(), offset);
        }
        self.merge(&merge, &tables, &moments)
    }

    /// Adds the rows in order. Many are merged in stretches, each on a thread and into a table of its own.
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

    fn read_members<'m>(
        &mut self,
        members: &'m [Member],
        open: Open,
        timeline: Timeline,
    ) -> Result<Vec<Result<(Table, FileRows<'m>)>>> {
        /// A thread costs as much as reading this many rows, and opening a file as much as a tenth of them.
        const ROWS_PER_THREAD: usize = 4000;
        let call = self.call;
        let is_brief = call.last.is_some_and(|n| n.saturating_add(100).saturating_mul(members.len()) < ROWS_PER_THREAD);
        /// With fewer files, learning the pace of the disk would cost a tail more than it could gain.
        const WORTH_A_PROBE: usize = 8;
        let is_alone = self.threads.is_none();
        if is_alone && members.len() >= WORTH_A_PROBE {
            call.probe(members.iter().map(|member| &*member.path))?;
        }
        let threads = match &call.options.store {
            store if store.is_remote() => call.options.lanes().min(self.threads() * 8),
            _ if is_alone && call.options.is_on_slow_disk() => call.options.lanes(),
            _ if is_brief => 1,
            _ => self.threads(),
        };
        let batches = parallel::map(parallel::batches(members, threads, 1), threads, call.watch, |batch| {
            let (mut decoder, mut notes) = (self.decoder.renewed(), Notes::default());
            let read = |member| self.read_member(member, open, timeline, &mut decoder, &mut notes);
            let read: Vec<_> = batch.iter().map(read).collect();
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

    fn read_member<'m>(
        &self,
        member: &'m Member,
        open: Open,
        timeline: Timeline,
        decoder: &mut Decoder,
        notes: &mut Notes,
    ) -> Result<(Table, FileRows<'m>)> {
        let call = self.call;
        with_retries(&member.path, call.io(), notes, |source, notes| {
            let mut window = Window::new(source, call.io());
            let stream = engine::open(open, &mut window, call.options, notes)?;
            let (mut scanner, mut table) = (Scanner::new(window, &*stream), self.table.blank());
            let rows = FileRows::read(member, &mut scanner, timeline, call.last, &mut table, decoder, notes)?;
            table.finish().map(|()| (table, rows))
        })
    }
}

/// The rows that have been read from one file into a table.
pub(super) struct FileRows<'m> {
    member: &'m Member,
    /// Where they are in the table.
    pub rows: Range<usize>,
    pub moments: Vec<Moment>,
    worker: Worker,
}

impl<'m> FileRows<'m> {
    /// Appends the `last` rows of a file to `table`, or all of them.
    pub fn read(
        member: &'m Member,
        scanner: &mut Scanner,
        timeline: Timeline,
        last: Option<usize>,
        table: &mut Table,
        decoder: &mut Decoder,
        notes: &mut Notes,
    ) -> Result<Self> {
        let (source, stream) = (scanner.window.source, scanner.stream);
        let sessions = Sessions::new(timeline, &mut decoder.names);
        table.set_origin(source.path());
        table.declare(&stream.columns(&mut decoder.names), &decoder.names)?;
        if let Some(worker) = &member.worker {
            let label = OwnedRow::label(decoder.names.intern_verbatim(WORKER), worker);
            decoder.names.assume(label.as_row());
            table.add_defaults(label.into(), &decoder.names)?;
        }

        let (mark, mut own_notes) = (table.mark(), Notes::default());
        let mut timed = Timed { table, moments: Vec::new(), sessions };
        let mut read = |scanner: &mut Scanner, span: Span, decoder: &mut Decoder| {
            timed.table.rewind(mark);
            (timed.moments, timed.sessions, own_notes) = (Vec::new(), sessions, Notes::default());
            last.inspect(|&n| timed.expect(n, span.size()));
            source.consider_mapping(span.size(), decoder.names.options().memory_map);
            Ok(scanner.scan(span, decoder, &mut timed, &mut own_notes)?.0)
        };
        let body = scanner.body();
        match last {
            Some(n) => scanner.tail(n, decoder, read)?,
            None => _ = scanner.check_start().and_then(|()| read(scanner, body.into(), decoder))?,
        }
        notes.append(own_notes);
        let Timed { table, mut moments, sessions } = timed;
        table.end_defaults()?;
        Moment::level(&mut moments);
        let worker = Worker { sessions, origin: stream.origin(), modified: source.stamp().modified };
        Ok(Self { member, rows: mark.rows..table.rows(), moments, worker })
    }
}

/// The order of the rows of `files`.
pub(super) fn order(files: &[FileRows], open: Open, timeline: Timeline, call: &Call) -> Result<Merge> {
    let workers: Vec<_> = files.iter().map(|file| file.worker).collect();
    Merge::new(&workers, |index| holds_restart(&files[index].member.path, open, timeline, call))
}

/// Passes rows on to a table, and keeps the moment of each.
struct Timed<'a> {
    table: &'a mut Table,
    moments: Vec<Moment>,
    sessions: Sessions,
}

impl Sink for Timed<'_> {
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        self.moments.push(self.sessions.tick(row));
        self.table.push(row, position, names)
    }

    fn takes_numbers(&self, like: &[Cell]) -> bool {
        self.sessions.can_tick_numbers(like) && self.table.takes_numbers(like)
    }

    fn push_numbers(&mut self, like: &[Cell], words: &[u64], bytes: usize) {
        self.moments.extend(self.sessions.tick_numbers(like, words));
        self.table.push_numbers(like, words, bytes);
    }

    fn expect(&mut self, rows: usize, bytes: u64) {
        _ = self.moments.try_reserve(rows.min(bytes as usize));
        self.table.expect(rows, bytes);
    }

    fn pass(&mut self, row: Row) {
        let moment = self.sessions.tick(row);
        if let Some(kept) = self.moments.last_mut() {
            kept.precede(moment);
        }
    }

    fn restart(&mut self) {
        self.sessions.restart();
    }
}
