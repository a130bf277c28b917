//! The layout of SwanLab before 0.6: `run-…/logs/<metric>/1000.log`, `2000.log` and so on, a JSON line for each point.
//!
//! A metric's folder is named by a number. Its name, and the run's name and state, are in the index: a SQLite file,
//! `runs.swanlab`, beside the runs' folders.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::record::{self, Point, SYSTEM_KEYS};
use super::tracker::SwanLab;
use crate::base::error::{Error, Result, excerpt};
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::{
    Access, Component, Composite, File, Folder, Format, Heading, Identity, Join, Log, Merging, Out, PointColumns, STEP,
    Scanned, Stage, State, Stream, TrackedFs, lines, metric_column,
};
use crate::record::{ColumnId, Kind, Names, Sink, Span, Value};
use crate::source::Window;
use crate::source::sql::Column::{Int, Name};
use crate::source::sql::{self, Database, Select};
use crate::syntax::Decoder;
use crate::syntax::lines::{Beyond, Line, Parser};
use crate::syntax::protobuf::Malformed;
use crate::syntax::text::first_line;

static SLICE: Format =
    Format { merging: Merging::ByStep, tracker: Some(&SwanLab), ..Format::new("swanlab", Access::Lines(open)) };

pub const LOGS: &str = "logs";
const INDEX: &str = "runs.swanlab";

/// Whether `log` has this layout.
pub fn is_sliced(log: &Log) -> bool {
    std::ptr::eq(log.format, &SLICE)
}

/// The log of `run`, if that is a run's folder in this layout.
pub fn find(run: &Folder, fs: &TrackedFs) -> Option<Log> {
    let is_named_so = run.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"run-"));
    let is_laid_out_so = || run.has_subfolder("files") && run.has_subfolder("console");
    if !run.has_subfolder(LOGS) || !(is_named_so || is_laid_out_so()) {
        return None;
    }
    let logs = fs.list(&run.path.join(LOGS)).ok()?;
    let is_slice = |file: &File| file.plain.strip_suffix("000.log").is_some_and(|count| count.parse::<u64>().is_ok());
    let slices_in = |path: &PathBuf| {
        let metric = fs.list(path).ok()?;
        let slices = metric.paths(metric.files().filter(is_slice).map(|file| file.name));
        (!slices.is_empty()).then_some((path.file_name()?.to_string_lossy().into_owned(), slices))
    };
    let metrics: Vec<_> = logs.paths(logs.subfolders()).iter().filter_map(slices_in).collect();
    if metrics.is_empty() {
        return None;
    }
    // An index that cannot be read is reported when the run's identity is asked for.
    let names = Indexed::of(&run.path, fs).unwrap_or_default().metrics;
    let series = |(folder, slices): (String, Vec<PathBuf>)| {
        let indexed = names.iter().find(|(known, _)| *known == folder).map(|(_, name)| name.clone());
        // The first versions named the folder after the metric.
        let name = indexed.unwrap_or_else(|| percent_decode_str(&folder).decode_utf8_lossy().into());
        let slices = slices.into_iter().map(|path| Log::of_file(&SLICE, path).into()).collect();
        let log = Composite { components: slices, join: Join::Interleaved, counters: vec![STEP.into()] };
        let is_system = name.starts_with(SYSTEM_KEYS);
        let heading = Some(Heading { has_header: false, skips_first: false, names: vec![name] });
        (!is_system).then(|| Component { heading, ..Log::from(log).into() })
    };
    let components: Vec<_> = metrics.into_iter().filter_map(series).collect();
    (!components.is_empty())
        .then(|| Composite { components, join: Join::SideBySide, counters: vec![STEP.into()] }.into())
}

/// What the index says about one run.
#[derive(Default)]
pub struct Indexed {
    pub identity: Identity,
    pub state: Option<State>,
    /// The folder and the name of each metric.
    metrics: Vec<(String, String)>,
}

impl Indexed {
    /// A run that was copied without its index has no such facts.
    pub fn of(run: &Path, fs: &TrackedFs) -> Result<Self> {
        // The index knows a run by the name of its folder, which a path such as `.` does not spell.
        let named = run.file_name().is_none().then(|| run.canonicalize().ok()).flatten();
        match Self::read(named.as_deref().unwrap_or(run), fs) {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => Ok(Self::default()),
            indexed => indexed,
        }
    }

    fn read(run: &Path, fs: &TrackedFs) -> Result<Self> {
        let (path, io) = (run.with_file_name(INDEX), fs.call.io());
        fs.announce(&path);
        fs.announce(&sql::wal_of(&path));
        let mut indexed = Self::default();
        let Some(driver) = fs.call.options.sql else { return Ok(indexed) };
        let Some(database) = Database::open(&path, driver, io)? else {
            return Err(Error::log(&path, "this database is damaged, so SwanLab's metrics are named by their numbers"));
        };
        let id = run.file_name().unwrap_or_default().to_string_lossy();
        let arguments = &[("run", &*id)];
        let columns = [Name("name"), Int("status")];
        database.select(
            Select { table: "experiment", columns, filter: "run_id = :run", arguments },
            io,
            |[name, status]| {
                indexed.identity = Identity::new(Some(id.to_string()), Some(name.text().into()));
                indexed.state = Some(match status.int() {
                    Some(0) => State::new(Stage::Running, "RUNNING"),
                    status => record::ended(status == Some(1)),
                });
                Ok(())
            },
        )?;
        if database.columns("tag", io)?.iter().any(|name| name == "folder") {
            let columns = [Name("folder"), Name("name")];
            let filter = "experiment_id IN (SELECT id FROM experiment WHERE run_id = :run)";
            database.select(Select { table: "tag", columns, filter, arguments }, io, |[folder, name]| {
                indexed.metrics.push((folder.text().into(), name.text().into()));
                Ok(())
            })?;
        }
        Ok(indexed)
    }
}

/// The [`Heading`] of a slice names its metric.
fn open(_: &mut Window, options: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    Ok(Arc::new(Slice { metric: options.new_columns.first().cloned().unwrap_or_default() }))
}

/// A file of up to a thousand points of one metric.
#[derive(PartialEq)]
struct Slice {
    metric: String,
}

impl Stream for Slice {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        let points = Points { columns: PointColumns::new(&mut out.decoder.names), metric: &self.metric };
        lines::scan(points, window, span, out)
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        PointColumns::new(names).declared()
    }

    fn has_fixed_columns(&self) -> bool {
        true
    }
}

/// The parser of a [`Slice`].
struct Points<'a> {
    columns: PointColumns,
    metric: &'a str,
}

impl Parser for Points<'_> {
    fn parse(&mut self, text: &[u8], _: Beyond, decoder: &mut Decoder, _: &mut dyn Sink) -> (Line, usize) {
        let line = first_line(text);
        let outcome = match Point::from_json(line) {
            Ok(Some(Point { step, time, value })) => {
                self.columns.start(&mut decoder.record, Value::int(step, Span::default()), time);
                let column = metric_column(self.metric, &mut decoder.names);
                decoder.record.push(column, Value::float(value, Span::default()));
                Line::Row
            }
            Err(Malformed) if !line.trim_ascii().is_empty() => {
                Line::Bad(format!("not a point of SwanLab: {}", excerpt(line.trim_ascii_end())))
            }
            _ => Line::Blank,
        };
        (outcome, line.len())
    }
}
