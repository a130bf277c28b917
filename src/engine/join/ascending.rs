//! The shortcut of a join by step: one file whose steps ascend, with no marker among them, is its own result.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::error::{ErrorKind, Position, Result};
use crate::base::parallel::lock;
use crate::engine::span::Fill;
use crate::engine::{Reader, WHOLE};
use crate::log::{Join, Log, Open, STEP};
use crate::record::{Cell, Marker, Names, Row, Sink};
use crate::table::Table;

impl Reader<'_> {
    /// Reads the log straight into columns. `None` if that is not its result, and then nothing has been added.
    pub(super) fn if_ascending(&mut self, log: &Log, open: Open) -> Result<Option<usize>> {
        let (call, mark) = (self.call, self.table.mark());
        if log.members.len() > 1
            || call.last.is_some()
            || !self.decoder.names.admits_all()
            || !call.options.tuning.fast_paths
        {
            return Ok(None);
        }
        self.decoder.names.intern_needed(STEP);
        let (must_ascend, is_broken) = (log.join == Join::ByStep, AtomicBool::new(false));
        let result = self.file(log.path(), |reader, source, notes| {
            // The steps of each piece, by where it starts.
            let pieces = Mutex::new(BTreeMap::new());
            let fill: Fill = &|scanner, span, decoder, table, notes| {
                let is_first = span.from.offset == scanner.body().start;
                let mut sink = Ascending { table, steps: None, must_ascend, is_first, is_broken: &is_broken };
                let (_, scanned) = scanner.scan(span, decoder, &mut sink, notes)?;
                lock(&pieces).extend(sink.steps.map(|steps| (span.from.offset, steps)));
                Ok(scanned)
            };
            let part = reader.stream_with(fill, open, source, WHOLE, notes)?;
            let ascends = lock(&pieces).values().is_sorted_by(|earlier, later| earlier.end() < later.start());
            if must_ascend && !ascends { give_up(&is_broken) } else { Ok(part) }
        });
        if is_broken.into_inner() {
            self.table.rewind(mark);
            return Ok(None);
        }
        result.map(Some)
    }
}

fn give_up<T>(is_broken: &AtomicBool) -> Result<T> {
    is_broken.store(true, Relaxed);
    Err(ErrorKind::Stopped.into())
}

/// Passes rows on to a table, and stops every piece at the first sign that they need a real join.
struct Ascending<'a> {
    table: &'a mut Table,
    /// From the first row's to the last one's.
    steps: Option<RangeInclusive<i64>>,
    must_ascend: bool,
    /// Whether no row of the file comes before this piece.
    is_first: bool,
    is_broken: &'a AtomicBool,
}

impl Ascending<'_> {
    /// Takes the step of the next row, and says whether the shortcut still holds.
    #[inline]
    fn admits(&mut self, step: i64) -> bool {
        let has_fallen = self.must_ascend && self.steps.as_ref().is_some_and(|steps| step <= *steps.end());
        self.steps = Some(self.steps.as_ref().map_or(step, |steps| *steps.start())..=step);
        !has_fallen && !self.is_broken.load(Relaxed)
    }
}

impl Sink for Ascending<'_> {
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        match self.admits(row.record.cells[0].value.bits as i64) {
            true => self.table.push(row, position, names),
            false => give_up(self.is_broken),
        }
    }

    fn takes_numbers(&self, like: &[Cell]) -> bool {
        self.table.takes_numbers(like)
    }

    /// After a fall, the next row that is pushed ends the scan.
    fn push_numbers(&mut self, like: &[Cell], words: &[u64], bytes: usize) {
        match words.iter().step_by(like.len()).all(|&step| self.admits(step as i64)) {
            true => self.table.push_numbers(like, words, bytes),
            false => self.is_broken.store(true, Relaxed),
        }
    }

    fn expect(&mut self, rows: usize, bytes: u64) {
        self.table.expect(rows, bytes);
    }

    /// A marker before the file's first row has nothing to void.
    fn void(&mut self, _: Marker) -> Result<()> {
        if self.is_first && self.steps.is_none() { Ok(()) } else { give_up(self.is_broken) }
    }
}
