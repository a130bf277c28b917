//! A bounded look at the head of a file.

mod likeness;
mod progress;
mod verdicts;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::identify::{PRINTED, format_of_head, looks_printed};
use crate::base::error::{Error, Position, Result};
use crate::base::notes::{Notes, OnBadLines};
use crate::base::words;
use crate::call::{Call, Options};
use crate::engine::Scanner;
use crate::formats;
use crate::log::{Access, Ending, Format, Merging, Out, STEP, TrackedFs, WALL_TIME};
use crate::record::spelled::{self, Decimal};
use crate::record::{Kind, Names, Row, Sink, Value};
use crate::source::{Io, Source, Window, is_compressed};
use crate::syntax::Decoder;

/// How much of a file is looked at.
pub const HEAD: usize = 64 << 10;
/// How much of a document is looked at, if its head shows only some of its columns and its name is promising.
pub const DOCUMENT: usize = 4 << 20;
/// How much of a console is looked at, if its head shows no history.
pub const CONSOLE: usize = 1 << 20;
/// A compressed file cannot be opened without unpacking all of it, so a larger one is not looked at.
const COMPRESSED: u64 = 1 << 20;
const ROWS: usize = 200;
/// How many points of each metric are kept of a document that lists one metric after another.
const POINTS: usize = 8;
/// What a table calls the index that pandas writes without a name.
pub const INDEX: &str = "column_1";
/// A counter may start again where one of these columns changes.
const PHASES: [&str; 10] = ["mode", "phase", "split", "stage", "fold", "seed", "trial", "model", "task", "set"];
/// Where one of these columns differs in every row, each row is a run.
const RUNS: [&str; 7] = ["model", "experiment", "method", "run", "runname", "config", "optimizer"];
/// In a long table, one of these columns names the metric whose value a row has.
const TAGS: [&str; 4] = ["metric", "tag", "name", "key"];

/// The first rows of a file.
pub struct Sample {
    pub format: &'static Format,
    pub has_header: bool,
    /// Whether its columns can be renamed, as those of a CSV file can.
    pub is_table: bool,
    /// In the order of the file.
    pub columns: Vec<Column>,
    pub rows: usize,
    /// Whether the file goes on after these rows.
    pub has_more: bool,
    /// Whether the position of a row is a counter.
    is_counted: bool,
    has_lists: bool,
    /// Whether it is one JSON object without a line end, which a writer of JSON lines would not leave.
    is_dumped: bool,
    /// Whether the file is more like console output than like its format.
    pub is_printed: bool,
    /// The time that its own times are counted from, if it says.
    pub origin: Option<f64>,
    places: HashMap<Arc<str>, usize>,
}

pub struct Column {
    pub name: Arc<str>,
    /// One for each row up to its last value. Text is no number.
    pub numbers: Vec<Option<f64>>,
    /// Whether its first value is an integer, and no other is.
    pub has_odd_start: bool,
    /// Whether it has no value at all, as that of a validation that was never run.
    is_blank: bool,
    /// Its cells as text, if it is among [`PHASES`], [`RUNS`] or [`TAGS`].
    labels: Option<Vec<String>>,
}

impl Sample {
    /// Looks at the first `size` bytes. Fails with the reason if the file holds no rows.
    ///
    /// A table that lacks a header is read without one.
    pub fn of(path: &Path, size: usize, fs: &TrackedFs) -> Result<Self> {
        let io = Io { is_tail: true, ..fs.call.io() };
        fs.announce(path);
        if is_compressed(path) && io.store.stamp(path)?.len > COMPRESSED {
            return Err(Error::log(path, "compressed, and too large to look into; log= can name it"));
        }
        let source = Source::open(path, io)?;
        let head = Window::new(&source, io).after(0, size)?.to_vec();
        let is_cut = source.len() > head.len() as u64;
        let format = format_of_head(path, &head, fs.call.options)?;
        let is_printed = format == formats::BY_PATTERN || looks_printed(path, &head, Some(format));
        let is_dumped = !is_cut && head.starts_with(b"{") && head.ends_with(b"}") && !head.contains(&b'\n');
        let head = Source::at_rest(path, head, io);
        let read = |has_header: bool| {
            let (columns, having, dtype_overrides) = Default::default();
            let given = (**fs.call.options).clone();
            let options =
                Options { columns, having, dtype_overrides, has_header, on_bad_lines: OnBadLines::Skip, ..given };
            Self::read(format, &head, is_cut, &Call { options: &Arc::new(options), ..*fs.call })
        };
        let has_numbers = |sample: &Self| sample.columns.iter().any(Column::is_numeric);
        let sample =
            read(fs.call.options.has_header).or_else(|error| read(false).ok().filter(has_numbers).ok_or(error));
        match sample {
            Err(error) if is_printed && !error.ends_call() => Err(Error::log(path, PRINTED)),
            sample => sample.map(|sample| Self { is_printed, is_dumped, ..sample }),
        }
    }

    fn read(format: &'static Format, head: &Source, has_more: bool, call: &Call) -> Result<Self> {
        let (columns, places, has_header, is_table, is_counted, has_lists, is_printed) = Default::default();
        let mut sample = Self {
            format,
            has_header,
            is_table,
            columns,
            rows: 0,
            has_more,
            is_counted,
            has_lists,
            is_dumped: false,
            is_printed,
            origin: None,
            places,
        };
        let (mut window, mut decoder) = (Window::new(head, call.io()), Decoder::new(call.options, false));
        let notes = &mut Notes::default();
        match format.access {
            Access::Inner(..) => unreachable!("no file is taken for a log inside it"),
            Access::Whole(load) => {
                let (whole, mut out) = (load(&mut window)?, Out::new(head.path(), &mut decoder, &mut sample, notes));
                let records =
                    if format.merging == Merging::ByStep { whole.records() } else { whole.records().min(ROWS) };
                (0..records).try_for_each(|index| whole.emit(index, &mut out))?;
                sample.is_counted = whole.is_counted();
            }
            Access::Lines(open) | Access::Records(open) => {
                let stream = open(&mut window, call.options, notes)?;
                let mut scanner = Scanner::new(window, &*stream);
                scanner.ending = if has_more { Ending::HeldBack } else { Ending::Final };
                scanner.check_start()?;
                // Most of a head of short lines lies beyond the rows that are kept.
                let mut unread = scanner.body();
                let mut stride = 4096;
                while !unread.is_empty() && (sample.rows < ROWS || !sample.has_more) {
                    let aim = unread.start + stride;
                    let is_cut = aim < unread.end && matches!(format.access, Access::Lines(_));
                    let end = if is_cut { scanner.boundary_before(aim, 1)?.max(unread.start) } else { unread.end };
                    scanner.scan(unread.start..end, &mut decoder, &mut sample, notes)?;
                    (unread.start, stride) = (end, stride * 2);
                }
                (sample.is_table, sample.origin) = (!stream.header().is_empty(), stream.origin());
            }
        }
        sample.has_header = call.options.has_header || !sample.is_table;
        Ok(sample)
    }

    fn numeric(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.is_numeric()).map(|column| &*column.name)
    }

    fn labels(&self, names: &[&str]) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.labels.is_some() && words::has_any(&column.name, names))
    }

    fn is_document(&self) -> bool {
        self.is_dumped || matches!(self.format.access, Access::Whole(_))
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.places.get(name).map(|&place| &self.columns[place])
    }

    /// Whether it is of a format whose files merge by time, and whose every row has a step.
    pub fn is_events(&self) -> bool {
        matches!(self.format.merging, Merging::ByTime(timeline) if timeline.has_steps)
    }
}

impl Column {
    pub fn first(&self) -> Option<f64> {
        self.numbers.iter().find_map(|number| *number)
    }

    /// Whether the two have the same numbers, as far as both go.
    pub fn starts_like(&self, other: &Self) -> bool {
        self.numbers.iter().zip(&other.numbers).all(|(own, other)| own == other)
    }

    /// The usual amount by which it rises, where it does.
    pub fn gap(&self) -> Option<f64> {
        let numbers: Vec<_> = self.numbers.iter().flatten().collect();
        let mut gaps: Vec<_> = numbers.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).copied()
    }

    /// Whether it has three values or more, which are not all the same and not all whole.
    fn varies(&self) -> bool {
        let (values, first) = (|| self.numbers.iter().flatten(), self.first());
        values().nth(2).is_some() && values().any(|&value| value.fract() != 0.0 && Some(value) != first)
    }

    pub fn has_fractions(&self) -> bool {
        self.numbers.iter().flatten().any(|number| number.fract() != 0.0)
    }

    pub fn is_numeric(&self) -> bool {
        self.numbers.iter().any(Option::is_some)
    }
}

impl Sink for Sample {
    fn push(&mut self, row: Row, _: Position, names: &Names) -> Result<()> {
        if self.rows == ROWS {
            self.has_more = true;
            return Ok(());
        }
        if matches!(self.format.access, Access::Whole(_)) && self.format.merging == Merging::ByStep {
            let metrics = row.record.cells.iter().map(|cell| &*names.get(cell.column).text);
            let mut metrics =
                metrics.filter(|name| ![STEP, WALL_TIME].contains(name)).filter_map(|name| self.column(name));
            if metrics.any(|column| column.numbers.iter().flatten().count() == POINTS) {
                return Ok(());
            }
        }
        for cell in &row.record.cells {
            let (name, kind) = (&names.get(cell.column).text, cell.value.kind);
            let place = *self.places.entry(name.clone()).or_insert_with(|| {
                let labels = [&PHASES[..], &RUNS, &TAGS].iter().any(|own| words::has_any(name, own)).then(Vec::new);
                let labels = labels.filter(|_| kind != Kind::Float);
                self.columns.push(Column {
                    name: name.clone(),
                    numbers: Vec::new(),
                    has_odd_start: false,
                    is_blank: true,
                    labels,
                });
                self.columns.len() - 1
            });
            self.has_lists |= kind.is_list();
            let column = &mut self.columns[place];
            column.has_odd_start =
                if self.rows == 0 { kind == Kind::Int } else { column.has_odd_start && kind != Kind::Int };
            column.is_blank &= kind == Kind::Null;
            column.numbers.resize(self.rows, None);
            column.numbers.push(cell.value.as_float().or_else(|| number_in_text(cell.value, row)));
            if let Some(labels) = &mut column.labels {
                labels.resize(self.rows, String::new());
                labels.push(String::from_utf8_lossy(row.text(cell.value)).into());
            }
        }
        self.rows += 1;
        Ok(())
    }
}

/// The number in text such as `50%` or `tensor(0.5)`, whatever its column is called, or the 3 of `3/10`.
fn number_in_text(value: Value, row: Row) -> Option<f64> {
    let before_total = row.text(value).split(|&byte| byte == b'/').next().filter(|_| value.kind == Kind::Text)?;
    spelled::number(before_total, Decimal::Point)?.as_float()
}
