//! A file of lines: finding the span that a call asks for, and reading it on as many threads as it is worth.

use std::ops::Range;

use super::reader::PIECES_PER_THREAD;
use super::{Part, Reader, settle};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::format::{Decoder, Format, Layout, Scanner};
use crate::record::Sink;
use crate::source::Window;
use crate::table::Table;

impl Reader<'_> {
    /// Returns the rows that other threads have read. They follow those in the table.
    pub(super) fn lines(
        &mut self,
        mut window: Window,
        format: Format,
        bytes: Range<u64>,
        is_worker: bool,
        notes: &mut Notes,
    ) -> Result<Part> {
        let mut repeated_notes = Notes::default();
        let mut layout =
            Layout::of(&mut window, self.call, format, if bytes.start == 0 { notes } else { &mut repeated_notes })?;
        if is_worker {
            layout.reserve_worker(self.call.options);
        }
        self.table.declare(&layout.columns(&mut self.decoder.names), &self.decoder.names)?;

        let (mark, threads, table) = (self.table.mark(), self.threads, &mut self.table);
        let (mut scanner, mut pieces) = (Scanner::new(window, &layout, self.call), Part::default());
        scanner.await_overwrite()?;
        match self.call.last {
            Some(n) => scanner.tail(n, &mut self.decoder, |scanner, span, decoder| {
                table.rewind(mark);
                if n > 1 {
                    table.expect(n, span.end - span.start);
                }
                pieces = read_span(scanner, span, threads, decoder, table)?;
                Ok(table.rows() - mark.rows + pieces.rows())
            })?,
            None => {
                scanner.check_start()?;
                let span = scanner.span_at(bytes)?;
                pieces = read_span(&mut scanner, span, threads, &mut self.decoder, table)?;
            }
        }
        scanner.check_header()?;
        notes.append(std::mem::take(&mut pieces.notes));
        Ok(pieces)
    }
}

/// A short span goes into `table`, and a long one into the part returned.
fn read_span(
    scanner: &mut Scanner,
    span: Range<u64>,
    threads: Option<usize>,
    decoder: &mut Decoder,
    table: &mut Table,
) -> Result<Part> {
    let (source, call, layout) = (scanner.window.source, &{ scanner.call }, scanner.layout);
    let len = span.end - span.start;
    call.watch.spend(len as usize)?;
    source.consider_mapping(len, call.options.memory_map);
    let most = if source.is_seekable() { len / call.options.tuning.piece } else { 1 };
    let threads = if most < 2 { 1 } else { threads.unwrap_or_else(|| call.options.cores()) };
    if threads == 1 {
        let mut part = Part::default();
        return scanner.scan(span, decoder, table, &mut part.notes).map(|_| part);
    }
    let spans = scanner.split(span, most.min((threads * PIECES_PER_THREAD) as u64))?;
    let (pieces, _) = settle(&spans, threads, call.watch, table.as_text(), |span, as_text| {
        let (mut decoder, mut notes) = (decoder.clone(), Notes::default());
        let mut table = table.fork(as_text, &decoder.names)?;
        Scanner::new(Window::new(source, call.io()), layout, call).scan(
            span.clone(),
            &mut decoder,
            &mut table,
            &mut notes,
        )?;
        source.release(span.clone());
        table.finish()?;
        Ok(Part { tables: vec![table], notes, seen: decoder.names.seen(), has_workers: false })
    })?;
    Ok(pieces)
}
