//! Long tables, in which each line has a step, the name of a metric and its value. They get a column for each name.
//!
//! Neighbouring lines share a row while they agree in all their other cells, times aside, and no name repeats:
//!
//! ```text
//! step,tag,value
//! 1,loss,0.9          step  loss  accuracy
//! 1,accuracy,0.5  →   1     0.9   0.5
//! 2,loss,0.7          2     0.7
//! ```

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::resume::Sign;
use super::{Entry, Out, Scanned, Stream};
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::base::{limits, words};
use crate::call::Options;
use crate::record::{ColumnId, Kind, Names, Restart, Row, Sink, Value};
use crate::source::Window;
use crate::syntax::Decoder;

const NAMES: [&str; 7] = ["tag", "name", "metric", "key", "variable", "metric_name", "metricname"];
const VALUES: [&str; 3] = ["value", "metric_value", "metricvalue"];
/// Words for a cell that may differ between the lines of one row. The last line's counts.
const TIMES: [&str; 7] = ["time", "timestamp", "walltime", "ts", "date", "datetime", "elapsed"];

/// What the columns of a long table are for.
#[derive(Clone, PartialEq)]
pub struct Roles {
    name: String,
    value: String,
    others: Vec<String>,
}

impl Roles {
    /// `None` unless `columns` are a name, a value, a counter, and nothing that is a metric by itself.
    pub fn of(columns: &[String]) -> Option<Self> {
        let sole = |words: &[&str]| {
            let mut found = columns.iter().filter(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)));
            found.next().filter(|_| found.next().is_none())
        };
        let (value, name) = (sole(&VALUES)?, sole(&NAMES)?);
        let others: Vec<_> = columns.iter().filter(|&own| own != name && own != value && !own.is_empty()).collect();
        let is_long =
            others.iter().any(|own| words::counter(own).is_some()) && !others.iter().any(|own| words::is_metric(own));
        is_long.then(|| Self {
            name: name.clone(),
            value: value.clone(),
            others: others.into_iter().cloned().collect(),
        })
    }
}

/// The stream of `lines`, with a column for each name if it has the `roles` of a long table.
pub fn pivoted<S: Stream + PartialEq>(lines: S, roles: Option<Roles>, options: &Options) -> Arc<dyn Stream> {
    let Some(roles) = roles else { return Arc::new(lines) };
    let (key_sep, tuning) = (options.key_sep.clone(), options.tuning);
    let plain = Options { key_sep, tuning, unwrap_numbers: Some(false), ..Options::default() };
    Arc::new(Long { lines, roles, plain: plain.into() })
}

struct Long<S> {
    lines: S,
    roles: Roles,
    /// What the lines are read with. The caller's options speak of the pivoted columns, and apply to the rows.
    plain: Arc<Options>,
}

impl<S: PartialEq> PartialEq for Long<S> {
    fn eq(&self, other: &Self) -> bool {
        self.lines == other.lines && self.roles == other.roles
    }
}

impl<S: Stream + PartialEq> Stream for Long<S> {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        let (mut decoder, mut notes, upstream) = (Decoder::new(&self.plain, false), Notes::default(), out.upstream());
        let points = Points::new(&self.roles, &mut decoder.names);
        let mut rows = Pivot { points, out, start: None, metrics: HashSet::default(), restart: None };
        let path = window.source.path();
        let scanned = self.lines.scan(window, span, &mut upstream(path, &mut decoder, &mut rows, &mut notes))?;
        let (start, kept) = (rows.start.filter(|_| rows.restart.is_none()), rows.out.kept);
        rows.close()?;
        out.take_notes(notes);
        let growing = start.and_then(Position::offset).map(|offset| (Entry::from(offset), out.kept > kept));
        Ok(Scanned { growing, ..scanned })
    }

    /// Looks at ever more lines, until enough of them are sure to start a row whatever came before their neighbour.
    fn boundary_before(&self, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        let (end, rows) = (self.lines.boundary_before(window, span.clone(), 1)?, rows.max(1));
        let (path, mut lines) = (window.source.path(), rows.saturating_mul(4).saturating_add(16));
        loop {
            let start = self.lines.boundary_before(window, span.start..end, lines)?;
            let (mut decoder, mut notes) = (Decoder::new(&self.plain, false), Notes::default());
            let mut starts = RowStarts { points: Points::new(&self.roles, &mut decoder.names), found: Vec::new() };
            self.lines.scan(
                window,
                start..end,
                &mut Out::new(path, &mut decoder, &mut starts, &mut notes).locating(),
            )?;
            match starts.found.iter().nth_back(rows - 1) {
                Some(&boundary) => return Ok(boundary),
                None if start == span.start => return Ok(start),
                None => lines = lines.saturating_mul(4),
            }
        }
    }

    /// Nothing short of parsing them tells how many rows some lines make.
    fn guess_tail(&self, _: &mut Window, _: Range<u64>, _: usize) -> Result<Option<u64>> {
        Ok(None)
    }

    fn start(&self) -> u64 {
        self.lines.start()
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let named = self.roles.others.iter().filter(|_| self.lines.has_fixed_columns());
        named.map(|name| (names.intern(name), Kind::Null)).collect()
    }

    /// A repeated header is the only sign that a long table can give.
    fn sign(&self) -> Sign {
        if self.lines.sign() == Sign::Reported { Sign::Reported } else { Sign::None }
    }

    fn counters(&self) -> Vec<Arc<str>> {
        words::outer_counters(self.roles.others.iter().map(String::as_str))
    }

    fn is_settled_by(&self, len: u64) -> bool {
        self.lines.is_settled_by(len)
    }

    fn check_header(&self, window: &Window) -> Result<()> {
        self.lines.check_header(window)
    }
}

/// Takes each line apart, and compares it with the one before.
struct Points {
    name: ColumnId,
    value: ColumnId,
    /// The last line's metric. `None` before the first line, and empty if that line was no point.
    last_name: Option<String>,
    /// The cells of the last line that have to agree within a row, spelled as one text.
    last_key: Vec<u8>,
    key: Vec<u8>,
    /// For each column, whether it is among [`TIMES`].
    are_times: Vec<bool>,
}

impl Points {
    fn new(roles: &Roles, names: &mut Names) -> Self {
        let (name, value) = (names.intern(&roles.name), names.intern(&roles.value));
        Self { name, value, last_name: None, last_key: Vec::new(), key: Vec::new(), are_times: Vec::new() }
    }

    /// The metric of `line` and its value. A line that lacks either is a row by itself, as it stands.
    fn point<'a>(&self, line: Row<'a>) -> Option<(&'a str, Value)> {
        let name = str::from_utf8(line.text(line.get(self.name)?)).ok()?;
        (1..=limits::NAME_BYTES).contains(&name.len()).then_some((name, line.get(self.value)?))
    }

    /// Moves on to `line`, and says whether it cannot share a row with the one before. `None` if it is the first.
    fn advance(&mut self, line: Row, names: &Names) -> Option<bool> {
        self.key.clear();
        for cell in line.record.cells.iter().filter(|cell| cell.column != self.name && cell.column != self.value) {
            while self.are_times.len() <= cell.column as usize {
                let name = &names.get(self.are_times.len() as ColumnId).text;
                self.are_times.push(words::has_any(name, &TIMES) && words::counter(name).is_none());
            }
            if !self.are_times[cell.column as usize] {
                self.key.extend(cell.column.to_le_bytes().iter().chain(line.text(cell.value)).chain(&[0xFF]));
            }
        }
        std::mem::swap(&mut self.key, &mut self.last_key);
        let name = self.point(line).map_or("", |(name, _)| name);
        let is_apart = |last: &String| last.is_empty() || name.is_empty() || last == name || self.key != self.last_key;
        let is_apart = self.last_name.as_ref().map(is_apart);
        name.clone_into(self.last_name.get_or_insert_default());
        is_apart
    }
}

/// Collects the offsets of the lines that surely start a row.
struct RowStarts {
    points: Points,
    found: Vec<u64>,
}

impl Sink for RowStarts {
    fn push(&mut self, line: Row, position: Position, names: &Names) -> Result<()> {
        let is_apart = self.points.advance(line, names) == Some(true);
        self.found.extend(position.offset().filter(|_| is_apart));
        Ok(())
    }
}

/// Builds rows out of lines, in the record of `out`.
struct Pivot<'a, 'b> {
    points: Points,
    out: &'a mut Out<'b>,
    /// Where the open row starts, if one is open.
    start: Option<Position>,
    /// The metrics that it has.
    metrics: HashSet<ColumnId>,
    /// A restart that is to be reported after it.
    restart: Option<Restart>,
}

impl Pivot<'_, '_> {
    fn close(&mut self) -> Result<()> {
        self.start.take().map_or(Ok(()), |position| self.out.row(&[], position))?;
        self.restart.take().inspect(|restart| self.out.restart(restart.offset, restart.marker));
        self.out.decoder.record.clear();
        self.metrics.clear();
        Ok(())
    }

    fn set(&mut self, column: ColumnId, value: Value, line: Row) {
        let Decoder { names, record, slots, .. } = &mut *self.out.decoder;
        if names.needs(column) {
            let value = record.copy(value, line);
            slots.set(record, column, value);
        }
    }

    /// The column of `metric`. One that is called like another cell of its line moves under the name's, as `tag/step`.
    fn column_of(&mut self, metric: &str, line: Row, names: &Names) -> ColumnId {
        let is_kept = |&id: &ColumnId| id != self.points.name && id != self.points.value && line.get(id).is_some();
        let pivoted = &mut self.out.decoder.names;
        match names.find(metric).filter(is_kept) {
            Some(_) => {
                pivoted.intern(&format!("{}{}{metric}", names.get(self.points.name).text, names.options().key_sep))
            }
            None => pivoted.intern(metric),
        }
    }
}

impl Sink for Pivot<'_, '_> {
    fn push(&mut self, line: Row, position: Position, names: &Names) -> Result<()> {
        let point = self.points.point(line).map(|(metric, value)| (self.column_of(metric, line, names), value));
        let is_apart = self.points.advance(line, names) != Some(false) || self.restart.is_some();
        if is_apart || point.is_some_and(|(column, _)| self.metrics.contains(&column)) {
            self.close()?;
            self.start = Some(position);
        }
        for cell in &line.record.cells {
            if point.is_none() || (cell.column != self.points.name && cell.column != self.points.value) {
                let column = self.out.decoder.names.intern(&names.get(cell.column).text);
                self.set(column, cell.value, line);
            }
        }
        if let Some((column, value)) = point {
            self.metrics.insert(column);
            self.set(column, value, line);
        }
        Ok(())
    }

    fn restart(&mut self, restart: Restart) {
        self.restart = Some(restart);
    }
}
