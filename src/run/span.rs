//! A file of lines: finding the span that a call asks for, and reading it on as many threads as it is worth.

use std::ops::Range;
use std::time::Duration;

use super::{Part, Reader, settle};
use crate::error::Result;
use crate::format::{Decoder, Format, Layout, Scanner};
use crate::notes::Notes;
use crate::source::Window;
use crate::table::Table;

/// More pieces than threads, so that a slow one leaves no core idle for long.
const PIECES_PER_THREAD: u64 = 4;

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
        let (source, call) = (window.source, self.call);
        let mut repeated_notes = Notes::default();
        let mut layout = Layout::of(&mut window, format, if bytes.start == 0 { notes } else { &mut repeated_notes })?;
        if is_worker {
            layout.reserve_worker(call.options);
        }
        self.table.declare(&layout.columns(&mut self.decoder.names), &self.decoder.names)?;

        let (mark, threads, table) = (self.table.mark(), self.threads, &mut self.table);
        let mut scanner = Scanner::new(window, &layout);
        let mut read = Span::default();
        match call.last {
            Some(n) => scanner.tail(n, &mut self.decoder, |scanner, span, decoder| {
                table.rewind(mark);
                read = Span::read(scanner, span, threads, decoder, table)?;
                Ok(table.rows() - mark.rows + read.pieces.rows())
            })?,
            None => {
                scanner.check_start()?;
                let span = scanner.span_at(bytes)?;
                read = Span::read(&mut scanner, span, threads, &mut self.decoder, table)?;
            }
        }
        // SB3 overwrites a table from its start, so for a moment old rows stand under a wider header.
        if read.ends_badly && !layout.header().is_empty() && source.stamp().is_fresh() {
            call.watch.sleep(Duration::from_millis(20))?;
            if call.options.store.stamp(source.path()).ok() != Some(source.stamp()) && !source.is_snapshot() {
                return Err(source.raced());
            }
        }
        notes.append(std::mem::take(&mut read.pieces.notes));
        Ok(read.pieces)
    }
}

#[derive(Default)]
struct Span {
    pieces: Part,
    ends_badly: bool,
}

impl Span {
    /// A short span goes into `table`, and a long one into pieces.
    fn read(
        scanner: &mut Scanner,
        span: Range<u64>,
        threads: Option<usize>,
        decoder: &mut Decoder,
        table: &mut Table,
    ) -> Result<Self> {
        let (source, call, layout) = (scanner.window.source, scanner.window.call, scanner.layout);
        let len = span.end - span.start;
        call.watch.spend(len as usize)?;
        source.consider_mapping(len, call.options.memory_map);
        let most = if source.is_seekable() { len / call.options.tuning.piece } else { 1 };
        let threads = if most < 2 { 1 } else { threads.unwrap_or_else(|| call.options.cores()) };
        if threads == 1 {
            let mut pieces = Part::default();
            let ends_badly = scanner.scan(span, decoder, table, &mut pieces.notes)?.ends_badly;
            return Ok(Self { pieces, ends_badly });
        }
        let spans = scanner.split(span, most.min(threads as u64 * PIECES_PER_THREAD))?;
        let (pieces, _) = settle(&spans, threads, call.watch, table.as_text(), |span, as_text| {
            let (mut decoder, mut notes) = (decoder.clone(), Notes::default());
            let mut table = table.fork(as_text, &decoder.names)?;
            Scanner::new(Window::new(source, call), layout).scan(span.clone(), &mut decoder, &mut table, &mut notes)?;
            table.finish()?;
            Ok(Part { tables: vec![table], notes, seen: decoder.names.seen(), has_workers: false })
        })?;
        Ok(Self { ends_badly: !pieces.notes.is_empty(), pieces })
    }
}
