//! One stream into tables: finding the span that a call asks for, and reading it on as many threads as it is worth.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Part, Reader, Scanner, Span, settle};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::log::{Open, Scanned};
use crate::record::Sink;
use crate::source::{Source, Window};
use crate::syntax::Decoder;
use crate::table::Table;

/// Scans one piece of a span into its table.
pub(super) type Fill<'a> =
    &'a (dyn Fn(&mut Scanner, Span, &mut Decoder, &mut Table, &mut Notes) -> Result<Scanned> + Sync);

impl Reader<'_> {
    /// Returns the rows that other threads have read. They follow those in the table.
    pub(super) fn stream(&mut self, open: Open, source: &Source, bytes: Range<u64>, notes: &mut Notes) -> Result<Part> {
        let fill: Fill = &|scanner, span, decoder, table, notes| Ok(scanner.scan(span, decoder, table, notes)?.1);
        self.stream_with(fill, open, source, bytes, notes)
    }

    /// As [`Self::stream`], for a caller that wants to see the rows on their way.
    pub(super) fn stream_with(
        &mut self,
        fill: Fill,
        open: Open,
        source: &Source,
        bytes: Range<u64>,
        notes: &mut Notes,
    ) -> Result<Part> {
        let (call, mut repeated_notes) = (self.call, Notes::default());
        let mut window = Window::new(source, call.io());
        let stream =
            super::open(open, &mut window, call.options, if bytes.start == 0 { notes } else { &mut repeated_notes })?;
        self.table.declare(&stream.columns(&mut self.decoder.names), &self.decoder.names)?;

        let (mark, threads, table) = (self.table.mark(), self.threads, &mut self.table);
        let threads = || threads.unwrap_or_else(|| call.options.cores());
        let (mut scanner, mut pieces) = (Scanner::new(window, &*stream), Part::default());
        scanner.ending = self.ending;
        scanner.await_overwrite()?;
        let mut read = |scanner: &mut Scanner, span: Span, decoder: &mut Decoder| {
            table.rewind(mark);
            if let Some(n @ 2..) = call.last {
                table.expect(n, span.size());
            }
            source.consider_mapping(span.size(), call.options.memory_map);
            pieces = read_span(fill, scanner, span, threads, decoder, table)?;
            Ok(table.rows() - mark.rows + pieces.rows())
        };
        match call.last {
            Some(n) => scanner.tail(n, &mut self.decoder, read)?,
            None => {
                scanner.check_start()?;
                let span = scanner.span_at(bytes)?;
                read(&mut scanner, span, &mut self.decoder)?;
            }
        }
        scanner.check_header()?;
        notes.append(std::mem::take(&mut pieces.notes));
        Ok(pieces)
    }
}

/// A short span goes into `table`, and a long one into the part returned.
fn read_span(
    fill: Fill,
    scanner: &mut Scanner,
    span: Span,
    threads: impl FnOnce() -> usize,
    decoder: &mut Decoder,
    table: &mut Table,
) -> Result<Part> {
    let (source, watch) = (scanner.window.source, scanner.window.io.watch);
    watch.spend(span.size() as usize)?;
    if let (spans, threads @ 2..) = scanner.split(span, threads)? {
        let is_miscut = AtomicBool::new(false);
        let pieces = settle(&spans, threads, watch, table.as_text(), |&span, as_text| {
            let (mut decoder, mut notes) = (decoder.clone(), Notes::default());
            let mut table = table.fork(as_text, &decoder.names)?;
            let scanned = fill(&mut scanner.fork(), span, &mut decoder, &mut table, &mut notes)?;
            is_miscut.fetch_or(scanner.misses(span, scanned), Relaxed);
            source.release(span.bytes());
            table.finish()?;
            Ok(Part { tables: vec![table], notes, seen: decoder.names.seen(), has_workers: false })
        });
        // After a wrong cut even an error means nothing.
        if !is_miscut.into_inner() {
            return pieces.map(|(pieces, _)| pieces);
        }
    }
    let mut part = Part::default();
    fill(scanner, span, decoder, table, &mut part.notes).map(|_| part)
}
