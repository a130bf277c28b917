//! The scalars of a run file as rows: neighbours of one step share a row.
//!
//! SwanLab refuses a second value for a metric's step, so no metric repeats in a row, and whether a scalar starts a row
//! depends only on the scalar before it.

use std::ops::Range;

use super::record::{Entry, Point};
use crate::base::error::{Position, Result};
use crate::log::{self, Out, PointColumns, STEP, Scanned, Stream, WALL_TIME, framed, metric_column};
use crate::record::{ColumnId, Kind, Names, Span, Value};
use crate::source::Window;
use crate::syntax::protobuf::Malformed;
use crate::syntax::{Decoder, leveldb};

#[derive(PartialEq)]
pub struct RunFile {
    /// Where the records start. `None` while the header is not all there.
    pub start: Option<u64>,
}

/// The row whose cells are in the decoder's record.
#[derive(Clone, Copy)]
struct OpenRow {
    offset: u64,
    step: i64,
}

impl Stream for RunFile {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        if self.start.is_none() {
            return Ok(Scanned::default());
        }
        let [step_column, time_column] = [STEP, WALL_TIME].map(|name| out.decoder.names.intern(name));
        let mut open = None::<OpenRow>;
        let stop = leveldb::scan(window, span, |offset, record| {
            let (key, Point { step, time, value }) = match record.map(Entry::parse) {
                Ok(Ok(Entry::Scalar(key, point))) => (key, point),
                Ok(Ok(_)) => return Ok(()),
                Ok(Err(Malformed)) => return out.bad(Position::Byte(offset), "a record is not one of SwanLab's"),
                Err(damage) => return out.bad(Position::Byte(offset), damage),
            };
            if open.is_none_or(|row| row.step != step) {
                open.replace(OpenRow { offset, step })
                    .map_or(Ok(()), |row| out.row(&[], Position::Byte(row.offset)))?;
                out.decoder.record.clear();
                out.decoder.record.push(step_column, Value::int(step, Span::default()));
            }
            let Decoder { names, record, slots, .. } = &mut *out.decoder;
            let float = |value| Value::float(value, Span::default());
            slots.set(record, time_column, time.map_or(Value::NULL, float));
            let column = metric_column(&key, names);
            if slots.set(record, column, float(value)).is_some() {
                out.clash(Position::Byte(offset), column);
            }
            Ok(())
        })?;
        let kept = out.kept;
        open.map_or(Ok(()), |row| out.row(&[], Position::Byte(row.offset)))?;
        let growing = open.map(|row| (log::Entry::from(row.offset), out.kept > kept));
        Ok(Scanned { growing, ..framed::report_stop(stop, window.source, out)? })
    }

    fn start(&self) -> u64 {
        self.start.unwrap_or(0)
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        [PointColumns::new(names).declared(), vec![(names.intern(WALL_TIME), Kind::Float)]].concat()
    }

    fn boundary_before(&self, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        const RECORDS_IN_A_ROW: usize = 8;
        let rows = rows.max(1);
        let mut records = rows.saturating_add(1).saturating_mul(RECORDS_IN_A_ROW);
        loop {
            let from = leveldb::start_before(window, span.clone(), records, |_| true)?;
            let starts = row_starts(window, from..span.end)?;
            match starts.len().checked_sub(rows) {
                Some(index) => return Ok(starts[index]),
                None if from == span.start => return Ok(from),
                None => records = records.saturating_mul(4),
            }
        }
    }

    /// Nothing short of decoding them tells how many rows some records make.
    fn guess_tail(&self, _: &mut Window, _: Range<u64>, _: usize) -> Result<Option<u64>> {
        Ok(None)
    }

    fn last_start_in(&self, bytes: &[u8]) -> usize {
        bytes.len()
    }
}

/// The offset of each scalar in `span` whose step differs from that of the scalar before it in `span`.
fn row_starts(window: &mut Window, span: Range<u64>) -> Result<Vec<u64>> {
    let mut starts = Vec::new();
    let mut last_step = None;
    leveldb::scan(window, span, |offset, record| {
        if let Ok(Ok(Entry::Scalar(_, Point { step, .. }))) = record.map(Entry::parse)
            && last_step.replace(step).is_some_and(|last| last != step)
        {
            starts.push(offset);
        }
        Ok(())
    })?;
    Ok(starts)
}
