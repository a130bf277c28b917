//! Tallying a join without making it: a tally for each file, whose stamps tell how their rows would have merged.

use std::path::Path;
use std::sync::Arc;

use super::read::assume_worker;
use super::{Goal, Stamp, Tally};
use crate::base::error::{Place, Position, Result};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::call::Call;
use crate::engine::join::timeline::{Merge, Moment, Sessions, Worker, holds_restart};
use crate::engine::join::voids::{Cause, History, Losses, Voids};
use crate::engine::join::{check_workers, written};
use crate::engine::reader::readable;
use crate::engine::{self, Reader, Scanner};
use crate::log::{Log, Member, Open, Stream, Timeline};
use crate::record::{Appetite, Cell, Marker, Names, Record, Row, Sink, Verdict};
use crate::source::{Source, Window, with_retries};
use crate::syntax::Decoder;

impl Reader<'_> {
    /// Reads all of a log whose files merge by time.
    pub(super) fn tally_by_time(
        &mut self,
        log: &Log,
        open: Open,
        timeline: Timeline,
        tally: &mut Tally,
        notes: &mut Notes,
    ) -> Result<()> {
        let (call, goal) = (self.call, tally.goal);
        check_workers(log, call.options, notes)?;
        let read = |(file, member): (usize, &Member)| {
            let (mut decoder, mut notes) = (self.decoder.renewed(), Notes::default());
            assume_worker(member, &mut decoder);
            let read = with_retries(&member.path, call.io(), &mut notes, |source, notes| {
                let tally = blank(goal, file, source, &decoder.names);
                let mut timed = Timed { tally, sessions: Sessions::new(timeline, &mut decoder.names) };
                let stream = scan(open, source, call, &mut decoder, &mut timed, notes)?;
                let Timed { mut tally, sessions } = timed;
                stream.columns(&mut decoder.names).iter().for_each(|&(id, _)| _ = tally.column(id, &decoder.names));
                tally.close();
                Ok((tally, Worker { sessions, origin: stream.origin(), modified: source.stamp().modified }))
            });
            Ok(read.map(|(tally, worker)| ((tally, decoder.names, notes), worker)))
        };
        let results = parallel::map(log.members.iter().enumerate().collect(), self.threads(), call.watch, read)?;
        let (files, workers): (Vec<_>, Vec<_>) = readable(results, call, notes)?.into_iter().unzip();
        let merge = Merge::new(&workers, |index| holds_restart(&files[index].0.origin, open, timeline, call))?;
        // The merge counts only the files that could be read.
        let readable: Vec<_> = files.iter().map(|(own, ..)| own.now.file).collect();
        let order = |stamp: Stamp| merge.key(readable.partition_point(|&file| file < stamp.file), stamp.moment);
        for (((mut own, mut names, own_notes), worker), &offset) in files.into_iter().zip(&workers).zip(&merge.offsets)
        {
            own.shift(worker.sessions.column, offset);
            own.label(&log.members[own.now.file], &mut names);
            tally.absorb(own, &names, &mut self.decoder.names, &order);
            notes.append(own_notes);
            self.done.seen.extend(names.seen());
        }
        Ok(())
    }

    /// Reads all the points of a log that no restart has voided. Only if some are void does that take a second pass.
    pub(super) fn tally_live(&mut self, log: &Log, open: Open, tally: &mut Tally, notes: &mut Notes) -> Result<()> {
        let (call, goal, mut decoder) = (self.call, tally.goal, self.decoder.renewed());
        let mut read = |paths: &[&Path], voids: &Arc<Voids>, notes: &mut Notes| {
            let read = |(file, path): (usize, &&Path)| {
                with_retries(path, call.io(), notes, |source, notes| {
                    let mut live =
                        Live::new(blank(goal, file, source, &decoder.names), paths.len() == 1, voids.clone());
                    scan(open, source, call, &mut decoder, &mut live, notes)?;
                    live.tally.close();
                    Ok(live)
                })
            };
            paths.iter().enumerate().map(read).collect::<Vec<_>>()
        };
        let paths: Vec<_> = log.members.iter().map(|member| &*member.path).collect();
        let mut files = readable(read(&paths, &Arc::default(), notes), call, notes)?;
        let voids = Voids::of(&files.iter().map(|live| &live.history).collect::<Vec<_>>());
        if !voids.is_like(&Voids::default()) {
            let paths: Vec<_> = files.iter().map(|live| paths[live.tally.now.file]).collect();
            files = read(&paths, &Arc::new(voids), &mut Notes::default()).into_iter().collect::<Result<_>>()?;
        }
        let (merge, purged) = (Merge::plain(paths.len()), files.iter().map(|live| live.purged).sum());
        Losses { purged, ..Losses::default() }
            .note(paths[0].parent().filter(|_| paths.len() > 1).unwrap_or(paths[0]), notes);
        for Live { tally: own, misfits, .. } in files {
            tally.absorb(own, &decoder.names, &mut self.decoder.names, &|stamp| merge.key(stamp.file, stamp.moment));
            notes.append(misfits);
        }
        self.done.seen.extend(decoder.names.seen());
        Ok(())
    }
}

fn blank<'a>(goal: &'a Goal, file: usize, source: &Source, names: &Names) -> Tally<'a> {
    Tally { now: Stamp { file, ..Stamp::default() }, ..Tally::new(goal, names, source.path().clone()) }
}

/// Hands `sink` every row of `source`.
fn scan(
    open: Open,
    source: &Source,
    call: &Call,
    decoder: &mut Decoder,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<Arc<dyn Stream>> {
    let mut window = Window::new(source, call.io());
    let stream = engine::open(open, &mut window, call.options, notes)?;
    let mut scanner = Scanner::new(window, &*stream);
    scanner.check_start()?;
    scanner.scan(scanner.body(), decoder, sink, notes)?;
    Ok(stream)
}

/// Stamps each row with its moment.
struct Timed<'a> {
    tally: Tally<'a>,
    sessions: Sessions,
}

impl Sink for Timed<'_> {
    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        self.tally.advance(self.sessions.tick(row));
        self.tally.push(row, position, names)
    }

    fn takes_numbers(&self, like: &[Cell]) -> bool {
        self.sessions.can_tick_numbers(like) && self.tally.takes_numbers(like)
    }

    /// Only the last of these rows needs its stamp, since `like` has already given each column a first number.
    fn push_numbers(&mut self, like: &[Cell], words: &[u64], bytes: usize) {
        self.sessions.tick_numbers(like, words).for_each(|moment| self.tally.advance(moment));
        self.tally.push_numbers(like, words, bytes);
    }

    fn pass(&mut self, row: Row) {
        self.tally.advance(self.sessions.tick(row));
        self.tally.pass(row);
    }

    fn restart(&mut self) {
        self.sessions.restart();
    }
}

/// Passes on the points that are not known to be void, and learns what voids others.
struct Live<'a> {
    tally: Tally<'a>,
    /// Whether the log has no other file, so that only its own markers can void anything.
    is_alone: bool,
    voids: Arc<Voids>,
    history: History,
    /// That of the last row.
    offset: u64,
    /// The row without its void points.
    record: Record,
    /// See [`Losses::purged`].
    purged: usize,
    /// The rows that did not fit a pin.
    misfits: Notes,
}

impl<'a> Live<'a> {
    fn new(tally: Tally<'a>, is_alone: bool, voids: Arc<Voids>) -> Self {
        let (history, offset, record, purged, misfits) = Default::default();
        Self { tally, is_alone, voids, history, offset, record, purged, misfits }
    }
}

impl Sink for Live<'_> {
    fn appetite(&self) -> Appetite {
        Appetite::Points
    }

    fn push(&mut self, row: Row, position: Position, names: &Names) -> Result<()> {
        let (written, file) = (written(row, position, self.offset), self.tally.now.file);
        let (step_and_time, points) = row.record.cells.split_at(2);
        self.offset = written.offset;
        self.history.add_time(written.time);
        if !self.is_alone {
            points.iter().for_each(|cell| self.history.add_steps(cell.column, written.step, written.step));
        }
        self.tally.advance(Moment::at(written.time));
        if let Some(cause) = self.voids.marker_over(file, written) {
            let is_lost = |cell: &&Cell| cause == Cause::RepeatedMarker && names.get(cell.column).selected;
            self.purged += points.iter().filter(is_lost).count();
            return Ok(());
        }
        let is_live = |cell: &&Cell| self.voids.attempt_from(file, cell.column).is_none_or(|from| written.step < from);
        let mut points = points.iter().filter(is_live).peekable();
        if points.peek().is_none() {
            return Ok(());
        }
        self.record.clear();
        self.record.cells.extend(step_and_time.iter().chain(points).filter(|cell| names.get(cell.column).converted));
        match names.admit(&mut self.record, row.line) {
            Verdict::Keep => self.tally.push(Row { record: &self.record, ..row }, position, names)?,
            Verdict::Pass => self.tally.pass(Row { record: &self.record, ..row }),
            Verdict::Bad(cause) => {
                let place = Place { path: self.tally.origin.clone(), position };
                self.misfits.bad_line(names.options().on_bad_lines, || (place, cause))?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, time: f64) {
        self.history.add_time(time);
    }

    fn void(&mut self, marker: Marker) -> Result<()> {
        if self.history.has_points() || !self.is_alone {
            self.history.add_marker(marker);
        }
        Ok(())
    }
}
