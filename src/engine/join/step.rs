//! Joining the points of a log's files, less the void ones: a row for each step, or the rows as they were written.

use std::path::Path;
use std::sync::Arc;

use super::points::Points;
use super::timeline::{Merge, Moment};
use super::voids::{Cause, History, Losses, Voids, Written};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::engine::reader::readable;
use crate::engine::{self, Reader, Scanner, Span};
use crate::log::{Join, Log, Open, Out, STEP, WALL_TIME};
use crate::record::{self, ColumnId, Kind, Sink, Value, Verdict};
use crate::source::{Source, Window, with_retries};
use crate::syntax::Decoder;

/// One row of points, as its piece and its number there.
type Pick = (u32, u32);

impl Reader<'_> {
    pub(in crate::engine) fn by_step(&mut self, log: &Log, open: Open) -> Result<usize> {
        if let Some(rows) = self.if_ascending(log, open)? {
            return Ok(rows);
        }
        // The highest step may be anywhere in a file. The last rows written are at its end, and often provably not void.
        if let (Join::Live, Some(n)) = (log.join, self.call.last) {
            let mut notes = Notes::default();
            let (run, picks) = self.load(log, open, Some(n), &mut notes)?;
            let first = run.start_of_last(n, &picks, &mut self.decoder);
            if run.is_surely_live(&picks[first..]) {
                return self.emit(run, &picks[first..], notes);
            }
        }
        let mut notes = Notes::default();
        let (run, picks) = self.load(log, open, None, &mut notes)?;
        let first = self.call.last.map_or(0, |n| run.start_of_last(n, &picks, &mut self.decoder));
        self.emit(run, &picks[first..], notes)
    }

    /// Loads the `last` rows of each file, or all of them, and returns them with their order.
    fn load(&mut self, log: &Log, open: Open, last: Option<usize>, notes: &mut Notes) -> Result<(Run, Vec<Pick>)> {
        let call = self.call;
        let [step, wall_time] = [STEP, WALL_TIME].map(|name| self.decoder.names.intern(name));
        let results = log.members.iter().map(|member| {
            with_retries(&member.path, call.io(), notes, |source, notes| {
                Ok((source.path().clone(), self.load_file(open, source, last, notes)?))
            })
        });
        let (mut paths, mut pieces, mut histories) = (Vec::new(), Vec::new(), Vec::new());
        for (file, (path, own)) in readable(results.collect(), call, notes)?.into_iter().enumerate() {
            let mut history = History::default();
            for mut piece in own {
                piece.file = file;
                piece.add_to(&mut history);
                pieces.push(piece);
            }
            paths.push(path);
            histories.push(history);
        }
        let voids = Voids::of(&histories.iter().collect::<Vec<_>>());
        for Points { file, layouts, .. } in &mut pieces {
            let slots = layouts.iter_mut().flat_map(|layout| &mut layout.slots);
            slots.for_each(|slot| slot.void_from = voids.attempt_from(*file, slot.column));
        }
        let run = Run { paths, pieces, histories, voids, step, wall_time, merges_steps: log.join == Join::ByStep };
        let picks = run.order();
        Ok((run, picks))
    }

    fn load_file(
        &mut self,
        open: Open,
        source: &Source,
        last: Option<usize>,
        notes: &mut Notes,
    ) -> Result<Vec<Points>> {
        let (call, mut window) = (self.call, Window::new(source, self.call.io()));
        let stream = engine::open(open, &mut window, call.options, notes)?;
        let mut scanner = Scanner::new(window, &*stream);
        scanner.check_start()?;
        let span: Span = match last {
            Some(n) => (scanner.last_rows(n, &mut self.decoder)?.bytes()).into(),
            None => scanner.body().into(),
        };
        source.consider_mapping(span.size(), call.options.memory_map);
        if let (spans, threads @ 2..) = scanner.split(span, || self.threads())? {
            let pieces = parallel::map(spans, threads, call.watch, |span| {
                let (mut decoder, mut points, mut notes) = (self.decoder.clone(), Points::default(), Notes::default());
                let scanned = scanner.fork().scan(span, &mut decoder, &mut points, &mut notes);
                source.release(span.bytes());
                Ok(scanned
                    .map(|(_, scanned)| (!scanner.misses(span, scanned)).then_some((points, decoder.names, notes))))
            })?;
            // In order, so that no error counts that comes after a wrong cut.
            if let Some(pieces) = pieces.into_iter().collect::<Result<Option<Vec<_>>>>()? {
                let adopt = |(mut points, names, own_notes): (Points, _, _)| {
                    points.rename(&names, &mut self.decoder.names);
                    notes.append(own_notes);
                    points
                };
                return Ok(pieces.into_iter().map(adopt).collect());
            }
        }
        let mut points = Points::default();
        scanner.scan(span, &mut self.decoder, &mut points, notes).map(|_| vec![points])
    }

    /// Adds the rows that `picks` make, and returns their number.
    fn emit(&mut self, mut run: Run, picks: &[Pick], mut notes: Notes) -> Result<usize> {
        /// After so many rows the columns are known, and room is made for the rest.
        const SAMPLE_ROWS: usize = 64;
        let (before, mut losses, mut rest) = (self.table.rows(), Losses::default(), picks);
        self.table.set_origin(&run.paths[0]);
        self.table.declare(&[(run.step, Kind::Int), (run.wall_time, Kind::Float)], &self.decoder.names)?;
        for count in 0.. {
            let Some(group) = rest.chunk_by(|a, b| run.share_a_row(*a, *b)).next() else { break };
            rest = &rest[group.len()..];
            if let Some((file, position)) = run.decode(group, &mut self.decoder, &mut losses) {
                Out::new(&run.paths[file], &mut self.decoder, &mut self.table, &mut notes).row(&[], position)?;
            }
            group.iter().for_each(|&(piece, row)| run.pieces[piece as usize].release(row as usize));
            if count == SAMPLE_ROWS && self.decoder.names.admits_all() {
                let rows = rest.chunk_by(|a, b| run.share_a_row(*a, *b)).count();
                self.table.expect(rows, (rest.len() * self.decoder.record.cells.len() * size_of::<u64>()) as u64);
            } else if count % 4096 == 0 {
                self.call.watch.spend(0)?;
            }
        }
        let folder = run.paths[0].parent().filter(|_| run.paths.len() > 1);
        let losses = if run.merges_steps { losses } else { Losses { purged: losses.purged, ..Losses::default() } };
        losses.note(folder.unwrap_or(&run.paths[0]), &mut notes);
        self.done.notes.append(notes);
        Ok(self.table.rows() - before)
    }
}

/// The points of a run's files.
struct Run {
    paths: Vec<Arc<Path>>,
    /// In the order of the files, and as written.
    pieces: Vec<Points>,
    histories: Vec<History>,
    voids: Voids,
    step: ColumnId,
    wall_time: ColumnId,
    merges_steps: bool,
}

impl Run {
    #[inline]
    fn written(&self, (piece, row): Pick) -> Written {
        self.pieces[piece as usize].rows[row as usize].written
    }

    fn share_a_row(&self, a: Pick, b: Pick) -> bool {
        self.merges_steps && self.written(a).step == self.written(b).step
    }

    /// Every row: by step, then file, then as written; or merged from the end by time.
    fn order(&self) -> Vec<Pick> {
        let mut files = vec![Vec::new(); self.paths.len()];
        for (index, piece) in self.pieces.iter().enumerate() {
            files[piece.file].extend((0..piece.rows.len() as u32).map(|row| (index as u32, row)));
        }
        if self.merges_steps || files.len() == 1 {
            let mut picks = files.concat();
            if self.merges_steps {
                picks.sort_by_key(|&pick| self.written(pick).step);
            }
            return picks;
        }
        let lens: Vec<_> = files.iter().map(Vec::len).collect();
        let moment = |file: usize, row: usize| Moment::at(self.written(files[file][row]).time);
        let merged = Merge::plain(files.len()).last(usize::MAX, &lens, moment);
        merged.into_iter().map(|(file, row)| files[file as usize][row as usize]).collect()
    }

    /// Where in `picks` the last `n` rows start that the options admit.
    fn start_of_last(&self, n: usize, picks: &[Pick], decoder: &mut Decoder) -> usize {
        let (mut groups, mut start, mut missing) = (picks.chunk_by(|a, b| self.share_a_row(*a, *b)), picks.len(), n);
        while missing > 0
            && let Some(group) = groups.next_back()
        {
            start -= group.len();
            let is_kept = self.decode(group, decoder, &mut Losses::default()).is_some()
                && matches!(decoder.names.admit(&mut decoder.record, &[]), Verdict::Keep);
            missing -= usize::from(is_kept);
        }
        start
    }

    /// Whether nothing before the loaded ends of the files can have a say on `picks`.
    ///
    /// Whatever voids a row was written after it, and so has been loaded: a marker, or a file that may be a later attempt.
    fn is_surely_live(&self, picks: &[Pick]) -> bool {
        let mut files: Vec<_> = picks.iter().map(|&(piece, _)| self.pieces[piece as usize].file).collect();
        files.sort_unstable();
        files.dedup();
        let is_threat = |other: &History| {
            other.has_markers() || files.iter().any(|&file| self.histories[file].is_followed_by(other))
        };
        !self.histories.iter().any(is_threat)
    }

    /// Leaves the row that `group` makes in the decoder's record, and returns the file and the position of its last
    /// part. `None` if all of its points are void.
    fn decode(&self, group: &[Pick], decoder: &mut Decoder, losses: &mut Losses) -> Option<(usize, Position)> {
        let Decoder { record, slots, names, .. } = decoder;
        record.clear();
        record.push(self.step, Value::int(self.written(group[0]).step, record::Span::default()));
        record.push(self.wall_time, Value::NULL);
        let (mut last, mut replaced) = (None, Vec::new());
        for &(piece, row) in group {
            let (points, written) = (&self.pieces[piece as usize], self.written((piece, row)));
            let marker = self.voids.marker_over(points.file, written);
            for (slot, value) in points.of_row(row as usize) {
                let is_shown = || usize::from(names.get(slot.column).selected);
                if marker.is_some() {
                    losses.purged += if marker == Some(Cause::RepeatedMarker) { is_shown() } else { 0 };
                } else if slot.void_from.is_some_and(|from| from <= written.step) {
                    losses.outlived += is_shown();
                } else {
                    last = Some((points.file, written));
                    replaced.extend(
                        value.and_then(|value| slots.set(record, slot.column, value)).map(|old| (slot.column, old)),
                    );
                }
            }
        }
        let differs = |&&(column, old): &&(ColumnId, Value)| {
            names.get(column).selected && slots.get(record, column).bits != old.bits
        };
        losses.replaced += replaced.iter().filter(differs).count();
        let (file, written) = last?;
        record.cells[1].value = Value::float(written.time, record::Span::default());
        Some((file, Position::Byte(written.offset)))
    }
}
