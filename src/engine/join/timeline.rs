//! The order of rows across the files of a log that is joined by time.
//!
//! An appended resume may restart the clock, so time orders rows only within a session. Sessions are matched across files
//! by counting back from the end, which is all that a tail can see.

use std::time::{Duration, SystemTime};

use super::merge::{Key, ordered};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::engine::{self, Scanner};
use crate::log::{Access, Log, Timeline};
use crate::record::{ColumnId, Names, Restart, Row, Sink, Value};
use crate::source::{Window, with_retries};
use crate::syntax::Decoder;

/// When a row was written, as far as its own file can tell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    session: u32,
    t: f64,
}

impl Moment {
    /// A moment in a file that is never resumed. A time that is no number counts as none, which is zero.
    #[inline]
    pub fn at(t: f64) -> Self {
        Self { session: 0, t: if t.is_finite() { t } else { 0.0 } }
    }

    /// The moment as plain numbers, for [`Self::from_bits`].
    pub fn to_bits(self) -> (u32, u64) {
        (self.session, self.t.to_bits())
    }

    pub fn from_bits(session: u32, t: u64) -> Self {
        Self { session, t: f64::from_bits(t) }
    }

    /// A row comes before a later one of its file, whatever the clock said, and even if that one is left out.
    pub fn precede(&mut self, later: Self) {
        if self.session == later.session {
            self.t = self.t.min(later.t);
        }
    }

    /// Whether it comes before `other` within one session.
    #[inline]
    pub fn is_before(self, other: Self) -> bool {
        self.session == other.session && self.t < other.t
    }

    /// Makes a file's moments ascend, which changes no row's place.
    pub fn level(moments: &mut [Self]) {
        for row in (1..moments.len()).rev() {
            let later = moments[row];
            moments[row - 1].precede(later);
        }
    }
}

/// Counts the sessions in the rows of one file.
#[derive(Clone, Copy, Debug)]
pub struct Sessions {
    /// The column that tells the time.
    pub column: ColumnId,
    restarts: bool,
    session: u32,
    first: Option<f64>,
    last: Option<Moment>,
}

impl Sessions {
    pub fn new(timeline: Timeline, names: &mut Names) -> Self {
        Self {
            column: names.intern_needed(timeline.column),
            restarts: timeline.restarts,
            session: 0,
            first: None,
            last: None,
        }
    }

    /// Takes the next row of the file, and returns its moment.
    pub fn tick(&mut self, row: Row) -> Moment {
        self.advance(row.get(self.column).and_then(Value::as_float).unwrap_or_default())
    }

    /// As [`Self::tick`], given the row's time.
    #[inline]
    pub fn advance(&mut self, t: f64) -> Moment {
        // A smaller fall is a correction of the system's clock.
        let has_fallen = |last: Moment| last.session == self.session && last.t - t > (0.1 * last.t).max(1.0);
        if self.restarts && self.last.is_some_and(has_fallen) {
            self.session += 1;
        }
        self.first.get_or_insert(t);
        *self.last.insert(Moment { session: self.session, ..Moment::at(t) })
    }

    /// The times of the first row and of the last.
    pub fn times(&self) -> Option<(f64, f64)> {
        self.first.zip(self.last).map(|(first, last)| (Moment::at(first).t, last.t))
    }

    pub fn has_restarted(&self) -> bool {
        self.session > 0
    }
}

impl Sink for Sessions {
    fn push(&mut self, row: Row, _: Position, _: &Names) -> Result<()> {
        self.pass(row);
        Ok(())
    }

    fn pass(&mut self, row: Row) {
        self.tick(row);
    }

    fn restart(&mut self, _: Restart) {
        self.session += u32::from(self.restarts);
    }
}

/// What the merge needs to know about one file.
#[derive(Clone, Copy)]
pub struct Worker {
    /// As they stood at the end of the file.
    pub sessions: Sessions,
    /// See [`Stream::origin`](crate::log::Stream::origin).
    pub origin: Option<f64>,
    pub modified: SystemTime,
}

/// What makes the moments of several files comparable.
pub struct Clocks {
    /// For each file, the session that is the run's last.
    sessions: Vec<u32>,
    /// For each file, what turns its time into the seconds since the earliest origin.
    pub offsets: Vec<f64>,
}

impl Clocks {
    /// `holds_restart` is asked about one file, and only if another seems to have been idle since a resume.
    pub fn new(workers: &[Worker], holds_restart: impl FnOnce(usize) -> Result<bool>) -> Result<Self> {
        let earliest = workers.iter().filter_map(|worker| worker.origin).reduce(f64::min).unwrap_or_default();
        let offsets = workers.iter().map(|worker| worker.origin.map_or(0.0, |origin| origin - earliest)).collect();
        let mut sessions: Vec<_> = workers.iter().map(|worker| worker.sessions.session).collect();

        let with_rows =
            || workers.iter().enumerate().filter_map(|(index, worker)| Some((index, worker, worker.sessions.last?)));
        if let Some((index, newest, last)) = with_rows().max_by_key(|(_, worker, _)| worker.modified)
            && newest.sessions.restarts
            && let Some(resumed) = Duration::try_from_secs_f64(last.t).ok().and_then(|t| newest.modified.checked_sub(t))
        {
            let mut idle = with_rows().filter(|(_, worker, _)| worker.modified < resumed).peekable();
            if idle.peek().is_some() && (newest.sessions.has_restarted() || holds_restart(index)?) {
                idle.for_each(|(index, ..)| sessions[index] += 1);
            }
        }
        Ok(Self { sessions, offsets })
    }

    /// What orders a row of `file` by its session, and then by its time.
    #[inline]
    pub fn key(&self, file: usize, Moment { session, t }: Moment) -> Key {
        Key::from(!(self.sessions[file] - session)) << 64 | Key::from(ordered(t + self.offsets[file]))
    }
}

/// Reads back through the file of `log` at `index` until it meets a restart.
pub fn holds_restart(log: &Log, index: usize, timeline: Timeline, call: &Call) -> Result<bool> {
    const LINES: usize = 4096;
    let (Access::Lines(open) | Access::Records(open)) = log.format.access else { return Ok(false) };
    let mut decoder = Decoder::new(call.options, false);
    with_retries(&log.members[index].path, call.io(), &mut Notes::default(), |source, notes| {
        let mut window = Window::new(source, call.io());
        let stream = engine::open(open, &mut window, call.options, notes)?;
        let mut scanner = Scanner { locates: true, ..Scanner::new(window, &*stream) };
        let (mut unread, mut next_t) = (scanner.body(), None);
        while !unread.is_empty() {
            let start = scanner.boundary_before(unread.end, LINES)?;
            let mut sessions = Sessions::new(timeline, &mut decoder.names);
            scanner.scan(start..unread.end, &mut decoder, &mut sessions, notes)?;
            next_t.inspect(|&t| _ = sessions.advance(t));
            if sessions.has_restarted() {
                return Ok(true);
            }
            (unread.end, next_t) = (start, sessions.first);
        }
        Ok(false)
    })
}
