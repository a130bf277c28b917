//! A bounded look at the head of a file, and whether what it shows is a training log.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::Arc;

use super::identify::format_of_head;
use crate::base::error::{Error, Position, Result};
use crate::base::notes::{Notes, OnBadLines};
use crate::call::{Call, Options};
use crate::engine::Scanner;
use crate::log::{Access, Ending, Format, Look, Out, words};
use crate::record::{Kind, Names, Row, Sink};
use crate::source::{Io, Source, Window, is_compressed};
use crate::syntax::Decoder;

/// How much of a file is looked at.
pub const HEAD: usize = 64 << 10;
/// A compressed file cannot be opened without unpacking all of it, so a larger one is not looked at.
const COMPRESSED: u64 = 1 << 20;
const ROWS: usize = 200;
/// A counter may start again where one of these columns changes.
const PHASES: [&str; 5] = ["mode", "phase", "split", "stage", "fold"];
/// Columns with these words are about samples.
const SAMPLES: [&str; 10] = ["id", "idx", "label", "labels", "target", "file", "filename", "path", "image", "sample"];

/// The first rows of a file.
pub struct Sample {
    pub format: &'static Format,
    pub has_header: bool,
    /// In the order of the file.
    pub columns: Vec<Column>,
    pub rows: usize,
    /// Whether the position of a row is a counter.
    is_counted: bool,
    /// For each row, the text in its columns of [`PHASES`].
    phases: Vec<Vec<u8>>,
}

pub struct Column {
    pub name: Arc<str>,
    /// One for each row up to its last value. Text is no number.
    pub numbers: Vec<Option<f64>>,
}

impl Sample {
    /// Fails with the reason if the file holds no rows. A table that lacks a header is read without one.
    pub fn of(path: &Path, look: &Look) -> Result<Self> {
        let io = Io { is_tail: true, ..look.call.io() };
        look.announce(path);
        if is_compressed(path) && io.store.stamp(path)?.len > COMPRESSED {
            return Err(Error::log(path, "compressed, and too large to look into; log= can name it"));
        }
        let source = Source::open(path, io)?;
        let head = Window::new(&source, io).after(0, HEAD)?.to_vec();
        let is_cut = source.len() > head.len() as u64;
        let format = format_of_head(path, &head, look.call.options)?;
        let head = Source::at_rest(path, head, io);
        let read = |has_header: bool| {
            let (columns, having, pins) = Default::default();
            let given = (**look.call.options).clone();
            let options = Options { columns, having, pins, has_header, on_bad_lines: OnBadLines::Skip, ..given };
            Self::read(format, &head, is_cut, &Call { options: &Arc::new(options), ..*look.call })
        };
        let has_numbers = |sample: &Self| sample.columns.iter().any(Column::is_numeric);
        read(look.call.options.has_header).or_else(|error| read(false).ok().filter(has_numbers).ok_or(error))
    }

    fn read(format: &'static Format, head: &Source, is_cut: bool, call: &Call) -> Result<Self> {
        let (columns, phases, has_header) = (Vec::new(), Vec::new(), call.options.has_header);
        let mut sample = Self { format, has_header, columns, rows: 0, is_counted: false, phases };
        let (mut window, mut decoder) = (Window::new(head, call.io()), Decoder::new(call.options, false));
        let notes = &mut Notes::default();
        match format.access {
            Access::Whole(load) => {
                let (whole, mut out) = (load(&mut window)?, Out::new(head.path(), &mut decoder, &mut sample, notes));
                (0..whole.records().min(ROWS)).try_for_each(|index| whole.emit(index, &mut out))?;
                sample.is_counted = whole.is_columns();
            }
            Access::Lines(open) | Access::Records(open) => {
                let stream = open(&mut window, call.options, notes)?;
                let mut scanner = Scanner::new(window, &*stream);
                scanner.ending = if is_cut { Ending::HeldBack } else { Ending::Final };
                scanner.check_start()?;
                scanner.scan(scanner.body(), &mut decoder, &mut sample, notes)?;
            }
        }
        Ok(sample)
    }

    /// Says why this is no training log, if it is none: that is a metric against a counter that mostly rises.
    pub fn objection(&self, options: &Options) -> Option<&'static str> {
        let numeric = || self.columns.iter().filter(|column| column.is_numeric());
        Some(match () {
            _ if self.rows < 2 => "fewer than two rows",
            _ if !self.has_header && options.has_header => "a table without a header; has_header=False reads it",
            _ if self.columns.first().is_some_and(|first| &*first.name == "run" && !first.is_numeric()) => {
                "a table of many runs; log= can name it"
            }
            // Whoever reads tables without names has given up on the test by names.
            _ if !self.has_header && options.new_columns.is_empty() && numeric().count() > 0 => return None,
            _ if !numeric().any(|column| words::is_metric(&column.name)) => {
                "no column of numbers is named like a metric"
            }
            _ if self.rises() || self.is_history() => return None,
            _ => "no step, epoch or episode that rises",
        })
    }

    /// Its counters, from the coarsest on.
    pub fn counters(&self) -> Vec<&Column> {
        let is_counter = |column: &&Column| column.is_numeric() && words::counter(&column.name).is_some();
        let mut counters: Vec<_> = self.columns.iter().filter(is_counter).collect();
        counters.sort_by_key(|column| words::counter(&column.name));
        counters
    }

    /// Whether some counter rises, or all of them taken together do, as an epoch and a batch within it.
    pub fn rises(&self) -> bool {
        let counters = self.counters();
        self.rises_by(&counters) || counters.chunks(1).any(|counter| self.rises_by(counter))
    }

    /// Whether `counters` rise at least four times as often as they fall.
    pub fn rises_by(&self, counters: &[&Column]) -> bool {
        let at = |row: usize| counters.iter().map(|column| *column.numbers.get(row)?).collect::<Option<Vec<_>>>();
        let rows: Vec<_> = (0..self.rows).filter_map(|row| Some((&self.phases[row], at(row)?))).collect();
        let order = |pair: &[(&Vec<u8>, Vec<f64>)]| match pair[0].1.partial_cmp(&pair[1].1) {
            Some(Ordering::Greater) if pair[0].0 != pair[1].0 => None,
            order => order,
        };
        let count = |wanted: Ordering| rows.windows(2).filter(|pair| order(pair) == Some(wanted)).count();
        count(Ordering::Less) >= (4 * count(Ordering::Greater)).max(1)
    }

    /// Whether it has a loss for each of some rounds that nothing numbers, rather than for each of some samples.
    fn is_history(&self) -> bool {
        let names = || self.columns.iter().map(|column| &*column.name);
        let losses = || names().filter(|name| name.to_ascii_lowercase().contains("loss"));
        let is_indexed =
            self.columns.first().is_some_and(|first| &*first.name == "column_1" && self.rises_by(&[first]));
        let is_validated = self.columns.iter().all(Column::is_numeric)
            && losses().count() > 1
            && losses().any(|name| words::of(name).any(words::is_split));
        (self.is_counted || is_indexed || is_validated)
            && self.counters().is_empty()
            && losses().count() > 0
            && !names().any(|name| words::has_any(name, &SAMPLES))
    }
}

impl Column {
    pub fn is_numeric(&self) -> bool {
        self.numbers.iter().any(Option::is_some)
    }
}

impl Sink for Sample {
    fn push(&mut self, row: Row, _: Position, names: &Names) -> Result<()> {
        if self.rows == ROWS {
            return Ok(());
        }
        let mut phase = Vec::new();
        for (index, cell) in row.record.cells.iter().enumerate() {
            let name = &names.get(cell.column).text;
            let is_named = |column: &Column| Arc::ptr_eq(&column.name, name);
            let known = self.columns.get(index).filter(|&column| is_named(column)).map(|_| index);
            let index = known.or_else(|| self.columns.iter().position(is_named)).unwrap_or_else(|| {
                self.columns.push(Column { name: name.clone(), numbers: Vec::new() });
                self.columns.len() - 1
            });
            let is_text = cell.value.kind == Kind::Text;
            let numbers = &mut self.columns[index].numbers;
            numbers.resize(self.rows, None);
            numbers.push(if is_text { wrapped_number(row.text(cell.value)) } else { cell.value.as_float() });
            if PHASES.contains(&&**name) {
                phase.extend(row.text(cell.value));
            }
        }
        self.phases.push(phase);
        self.rows += 1;
        Ok(())
    }
}

/// The number in text such as `0.5` or `tensor(0.5, device='cuda:0')`.
fn wrapped_number(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let inside = text.split_once('(').map_or(text, |(_, inside)| inside);
    inside.split([',', ')']).next()?.trim_matches(['[', ']']).parse().ok()
}
