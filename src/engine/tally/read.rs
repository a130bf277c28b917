//! Reading a log into a [`Tally`]: as a stream where its join allows that, and else by way of a table.

use std::sync::Arc;

use super::{Goal, Tally};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::call::{Call, Options};
use crate::engine::join::{Sheet, check_workers};
use crate::engine::{self, Reader, Scanner, Span, WHOLE, settle};
use crate::log::{Access, Join, Log, Member, Open};
use crate::record::{Kind, OwnedRow, Row, Sink, WORKER};
use crate::source::{Window, with_retries};
use crate::syntax::Decoder;
use crate::table::TextColumns;

impl Reader<'_> {
    /// Makes `tally` that of `log`. With [`Call::last`] it reads back from the end, only until the tally is complete.
    pub fn tally(&mut self, log: &Log, tally: &mut Tally) -> Result<()> {
        self.decoder.reserve_worker(log.has_workers());
        self.done.has_workers |= log.has_workers();
        let open = match (log.format.access, log.join) {
            (Access::Lines(open) | Access::Records(open), Join::Alone | Join::ByTime(_) | Join::Live) => Some(open),
            _ => None,
        };
        if let Some(open) = open.filter(|_| log.members.len() == 1 && log.join != Join::Live) {
            return self.tally_file(log, open, tally);
        }
        // A log that is loaded whole costs the same for any tail, so only a likely one is worth a try.
        let tries = if open.is_some() { usize::MAX } else { usize::from(tally.shows_passed) };
        for last in tails(self.call.last).take(tries).map(Some).chain([None]) {
            let mut notes = Notes::default();
            tally.clear();
            match (open, log.join, last) {
                (Some(open), Join::ByTime(timeline), None) => {
                    self.tally_by_time(log, open, timeline, tally, &mut notes)?
                }
                (Some(open), _, None) => self.tally_live(log, open, tally, &mut notes)?,
                _ => self.replay(log, &Call { last, ..*self.call }, tally, &mut notes)?,
            }
            if last.is_none_or(|rows| tally.rows() < rows || tally.is_complete(&self.decoder.names)) {
                self.done.notes.append(notes);
                break;
            }
        }
        self.show_last_row(log, tally)
    }

    /// Reads a log whose rows come as they stand in its one file.
    fn tally_file(&mut self, log: &Log, open: Open, tally: &mut Tally) -> Result<()> {
        let (call, threads) = (self.call, self.threads);
        let threads = || threads.unwrap_or_else(|| call.options.cores());
        check_workers(log, call.options, &mut self.done.notes)?;
        let (decoder, seen) = (&mut self.decoder, &mut self.done.seen);
        assume_worker(&log.members[0], decoder);
        with_retries(log.path(), call.io(), &mut self.done.notes, |source, notes| {
            let mut window = Window::new(source, call.io());
            let stream = engine::open(open, &mut window, call.options, notes)?;
            let (mut scanner, mut own_notes) = (Scanner::new(window, &*stream), Notes::default());
            scanner.await_overwrite()?;
            tally.origin = source.path().clone();
            let mut read = |tally: &mut Tally, scanner: &mut Scanner, span: Span, decoder: &mut Decoder| {
                tally.clear();
                stream.columns(&mut decoder.names).iter().for_each(|&(id, _)| _ = tally.column(id, &decoder.names));
                source.consider_mapping(span.size(), call.options.memory_map);
                own_notes = tally_span(scanner, span, threads, decoder, tally, seen)?;
                Ok(tally.rows())
            };
            for last in tails(call.last).map(Some).chain([None]) {
                match last {
                    Some(rows) => {
                        scanner.tail(rows, decoder, |scanner, span, decoder| read(tally, scanner, span, decoder))?
                    }
                    None => {
                        let body = scanner.body();
                        scanner.check_start().and_then(|()| read(tally, &mut scanner, body.into(), decoder))?;
                    }
                }
                if last.is_some_and(|rows| tally.rows() < rows || tally.is_complete(&decoder.names)) {
                    break;
                }
            }
            notes.append(own_notes);
            scanner.check_header()
        })?;
        tally.label(&log.members[0], &mut decoder.names);
        Ok(())
    }

    /// Reads the rows that `call` asks for into a table, and hands them on from there.
    fn replay(&mut self, log: &Log, call: &Call, tally: &mut Tally, notes: &mut Notes) -> Result<()> {
        let (mut part, schema) = settle(&[log], 1, call.watch, &TextColumns::default(), |log, as_text| {
            let mut reader = Reader::new(log.path(), as_text, call);
            (reader.decoder, reader.threads) = (self.decoder.renewed(), self.threads);
            reader.log(log, WHOLE)?;
            reader.finish()
        })?;
        notes.append(std::mem::take(&mut part.notes));
        self.done.seen.append(&mut part.seen);
        let sheet = Sheet::of(part.tables, &schema, log.path(), call)?;
        let Decoder { names, record, .. } = &mut self.decoder;
        let columns: Vec<_> = sheet.fields.iter().map(|(name, _)| names.intern_verbatim(name)).collect();
        columns.iter().for_each(|&id| _ = tally.column(id, names));
        tally.origin = sheet.path.clone();
        for row in 0..sheet.rows {
            call.watch.spend(0)?;
            record.clear();
            for (index, &column) in columns.iter().enumerate() {
                let value = sheet.value(index, row, record);
                // A table cannot tell a null from no cell, and only the latter leaves a parameter to its file.
                if value.kind != Kind::Null {
                    record.push(column, value);
                }
            }
            tally.push(Row { record, line: &[] }, Position::File, names)?;
        }
        tally.close();
        Ok(())
    }

    /// A table has no trace of the rows that `having` left out. So a run without the metric needs another look at its
    /// end, if more than parameters are to be shown.
    fn show_last_row(&mut self, log: &Log, tally: &mut Tally) -> Result<()> {
        let (options, prefix) = (self.call.options, self.call.options.config_prefix());
        let Goal::Score { metric, .. } = tally.goal else { return Ok(()) };
        let mut shown = options.columns.iter().flatten().map(|pattern| pattern.text());
        if !tally.shows_passed || tally.row().is_some() || shown.all(|name| name == metric || name.starts_with(&prefix))
        {
            return Ok(());
        }
        let options = &Arc::new(Options { having: None, ..(**options).clone() });
        let call = &Call { options, last: Some(1), ..*self.call };
        let mut reader = Reader::new(log.path(), TextColumns::default(), call).in_sweep(1);
        let mut end = Tally::new(tally.goal, &reader.decoder.names, log.path().into());
        reader.replay(log, call, &mut end, &mut Notes::default())?;
        end.rows = 0;
        tally.absorb(end, &reader.decoder.names, &mut self.decoder.names, &|_| 0);
        Ok(())
    }
}

/// Lets `having` count on the label that the rows of `member` are going to get.
pub(super) fn assume_worker(member: &Member, decoder: &mut Decoder) {
    if let Some(name) = &member.worker {
        let label = OwnedRow::label(decoder.names.intern_verbatim(WORKER), name);
        decoder.names.assume(label.as_row());
    }
}

/// The ever longer tails to try, from the `first` on. Beyond them the whole log is read.
fn tails(first: Option<usize>) -> impl Iterator<Item = usize> {
    const GROWTH: usize = 16;
    /// Some joins hold a tail in memory.
    const LONGEST: usize = 1 << 16;
    std::iter::successors(first, |rows| rows.checked_mul(GROWTH).filter(|&rows| rows <= LONGEST))
}

/// Adds `span` to an empty tally and closes it. A long one is shared among threads.
fn tally_span(
    scanner: &mut Scanner,
    span: Span,
    threads: impl FnOnce() -> usize,
    decoder: &mut Decoder,
    tally: &mut Tally,
    seen: &mut Vec<Arc<str>>,
) -> Result<Notes> {
    let (source, watch, mut notes) = (scanner.window.source, scanner.window.io.watch, Notes::default());
    if let (spans, threads @ 2..) = scanner.split(span, threads)? {
        let pieces = parallel::map(spans, threads, watch, |span| {
            let (mut decoder, mut notes) = (decoder.renewed(), Notes::default());
            let mut piece = Tally::new(tally.goal, &decoder.names, source.path().clone());
            let scanned = scanner.fork().scan(span, &mut decoder, &mut piece, &mut notes);
            source.release(span.bytes());
            piece.close();
            Ok(scanned.map(|(_, scanned)| (!scanner.misses(span, scanned)).then_some((piece, decoder.names, notes))))
        })?;
        // In order, so that no error counts that comes after a wrong cut.
        if let Some(pieces) = pieces.into_iter().collect::<Result<Option<Vec<_>>>>()? {
            for (piece, own, own_notes) in pieces {
                tally.absorb(piece, &own, &mut decoder.names, &|_| 0);
                notes.append(own_notes);
                seen.extend(own.seen());
            }
            return Ok(notes);
        }
    }
    scanner.scan(span, decoder, tally, &mut notes)?;
    tally.close();
    Ok(notes)
}
