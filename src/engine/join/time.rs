//! Joining the files of a log in the order of time: monitors, and event files.

use std::path::Path;
use std::sync::Arc;

use super::pull::{Files, Pulled, sequences, share_of};
use super::timeline::{Clocks, Moment, Sessions, Worker, holds_restart};
use crate::base::error::{Position, Result};
use crate::engine::driver::{Input, Reach};
use crate::engine::resume::Later;
use crate::engine::tables::Tables;
use crate::engine::{Driver, Gather};
use crate::log::resume::Replaced;
use crate::log::{Log, Timeline};
use crate::record::{Bulk, ColumnId, Kind, Names, Restart, Row, Sink, Tile};
use crate::source::pace;

/// What a merge by time knows of one file besides its rows.
struct Dates {
    moments: Vec<Moment>,
    worker: Worker,
    reach: Reach,
    /// What has been added to the times in its tables.
    shift: f64,
}

impl Driver<'_> {
    pub(in crate::engine) fn by_time(
        &mut self,
        log: &Log,
        timeline: Timeline,
        last: Option<usize>,
        later: Option<&Later>,
        out: &mut Tables,
    ) -> Result<()> {
        /// With fewer files, learning the pace of the disk would cost a tail more than it could gain.
        const WORTH_A_PROBE: usize = 8;
        let inputs = Input::all_of(log);
        // The folder has just been listed, which on a slow disk gives a first sign.
        if self.threads.is_none() && inputs.len() >= WORTH_A_PROBE && pace::may_be_slow() {
            self.call.probe(inputs.iter().map(|input| input.path))?;
        }
        let blank = out.blank();
        let names: Vec<_> = log.members.iter().filter_map(|member| member.worker.as_deref()).collect();
        self.current(&inputs, later, timeline.has_steps && last.is_none(), |driver, replaced| {
            let read = |driver: &mut Driver, index: usize, last| {
                let rows = Dated { tables: blank.blank(), moments: Vec::new() };
                let (mut rows, worker, reach) =
                    driver.timed(inputs[index], timeline, last, replaced.get(index), rows)?;
                Moment::level(&mut rows.moments);
                Pulled::new(rows.tables, last, Dates { moments: rows.moments, worker, reach, shift: 0.0 })
            };
            let first = last.map(|n| share_of(n, inputs.len()));
            let files = driver.pull(
                inputs.len(),
                driver.threads_for(inputs.len(), first),
                (first, last),
                read,
                |driver, files| {
                    out.rewind();
                    let workers: Vec<_> = files.iter().map(|(_, file)| file.extra.worker).collect();
                    let clocks =
                        Clocks::new(&workers, |place| holds_restart(log, files[place].0, timeline, driver.call))?;
                    align(files, &clocks, timeline);
                    if let Some(order) = (last.is_none() && names.is_empty()).then(|| in_turn(files, &clocks)).flatten()
                    {
                        let tables =
                            order.into_iter().flat_map(|place| std::mem::take(&mut files[place].1.tables)).collect();
                        return out.append(tables, &mut driver.decoder.names).map(Ok);
                    }
                    let rows = sequences(files, |place, row| clocks.key(place, files[place].1.extra.moments[row]));
                    driver.gather(
                        files,
                        &names,
                        &rows,
                        last.is_some(),
                        |rows| rows.last(last.unwrap_or(usize::MAX)),
                        out,
                    )
                },
            )?;
            let mut reaches = vec![None; inputs.len()];
            files.iter().for_each(|(index, file)| reaches[*index] = Some(file.extra.reach));
            Ok(reaches)
        })
    }

    /// Reads one of the files that merge by `timeline` into `sink`, which is told when each row was written.
    pub(in crate::engine) fn timed<S: Stamped>(
        &mut self,
        input: Input,
        timeline: Timeline,
        last: Option<usize>,
        replaced: Option<&Replaced>,
        sink: S,
    ) -> Result<(S, Worker, Reach)> {
        let sessions = Sessions::new(timeline, &mut self.decoder.names);
        let mut timed = Timed { sink, sessions, unstarted: sessions };
        let reach = self.scan(input, last.into(), replaced, &mut timed)?;
        let worker = Worker { sessions: timed.sessions, origin: reach.origin, modified: reach.modified };
        Ok((timed.sink, worker, Reach { times: timed.sessions.times().filter(|_| timeline.has_steps), ..reach }))
    }
}

/// Makes the times of every file count from the earliest origin.
fn align(files: &mut Files<Dates>, clocks: &Clocks, timeline: Timeline) {
    for ((_, file), &offset) in files.iter_mut().zip(&clocks.offsets) {
        let missing = offset - std::mem::replace(&mut file.extra.shift, offset);
        file.tables.iter_mut().for_each(|table| table.shift(timeline.column, 0..table.rows(), missing));
    }
}

/// The order of `files`, if each was written after the one before it, as attempts are. They then need no merge.
fn in_turn(files: &Files<Dates>, clocks: &Clocks) -> Option<Vec<usize>> {
    let span = |place: usize| {
        let moments = &files[place].1.extra.moments;
        moments.first().zip(moments.last()).map(|(&first, &last)| (clocks.key(place, first), clocks.key(place, last)))
    };
    let mut order = Vec::from_iter(0..files.len());
    order.sort_by_key(|&place| span(place));
    order.iter().filter_map(|&place| span(place)).is_sorted_by(|a, b| a.1 < b.0).then_some(order)
}

/// A sink that wants to know when its rows were written.
pub trait Stamped: Gather + Bulk {
    /// Is told the moment of the next row, and whether `having` keeps that row.
    fn stamp(&mut self, moment: Moment, is_kept: bool);
}

/// Passes rows on to a sink, with the moment of each.
struct Timed<S> {
    sink: S,
    sessions: Sessions,
    unstarted: Sessions,
}

impl<S: Stamped> Sink for Timed<S> {
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        self.sink.stamp(self.sessions.tick(row), true);
        self.sink.push(row, position, names)
    }

    fn pass(&mut self, row: Row) {
        self.sink.stamp(self.sessions.tick(row), false);
        self.sink.pass(row);
    }

    fn restart(&mut self, restart: Restart) {
        self.sessions.restart(restart);
    }

    fn expect(&mut self, rows: usize, bytes: u64) {
        self.sink.expect(rows, bytes);
    }

    fn bulk(&mut self) -> Option<&mut dyn Bulk> {
        Some(self)
    }
}

/// The formats that merge by time fill a tile only with rows like the one before it, each of which has its time.
impl<S: Stamped> Bulk for Timed<S> {
    fn tile_kind(&self, column: ColumnId) -> Option<Kind> {
        self.sink.tile_kind(column)
    }

    fn push_tile(&mut self, tile: &Tile, text: &[u8]) -> Result<()> {
        if let Some(times) = tile.lane(self.sessions.column) {
            (0..tile.rows)
                .for_each(|row| self.sink.stamp(self.sessions.advance(times.number(row).unwrap_or_default()), true));
        }
        self.sink.push_tile(tile, text)
    }

    fn repeat(&mut self, columns: &[ColumnId]) {
        self.sink.repeat(columns);
    }
}

impl<S: Stamped> Gather for Timed<S> {
    fn begin(&mut self, path: &Arc<Path>, columns: &[(ColumnId, Kind)], names: &Names) -> Result<()> {
        self.sessions = self.unstarted;
        self.sink.begin(path, columns, names)
    }
}

/// The rows of one file, and the moment of each.
struct Dated {
    tables: Tables,
    moments: Vec<Moment>,
}

impl Stamped for Dated {
    #[inline]
    fn stamp(&mut self, moment: Moment, is_kept: bool) {
        match self.moments.last_mut() {
            _ if is_kept => self.moments.push(moment),
            Some(kept) => kept.precede(moment),
            None => {}
        }
    }
}

impl Sink for Dated {
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        self.tables.push(row, position, names)
    }

    fn expect(&mut self, rows: usize, bytes: u64) {
        _ = self.moments.try_reserve(rows.min(bytes as usize));
        self.tables.expect(rows, bytes);
    }
}

impl Bulk for Dated {
    fn tile_kind(&self, column: ColumnId) -> Option<Kind> {
        self.tables.table.tile_kind(column)
    }

    fn push_tile(&mut self, tile: &Tile, text: &[u8]) -> Result<()> {
        self.tables.table.push_tile(tile, text)
    }

    fn repeat(&mut self, columns: &[ColumnId]) {
        self.tables.table.repeat(columns);
    }
}

impl Gather for Dated {
    fn begin(&mut self, path: &Arc<Path>, columns: &[(ColumnId, Kind)], names: &Names) -> Result<()> {
        self.moments.clear();
        self.tables.begin(path, columns, names)
    }
}
