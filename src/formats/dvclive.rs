//! DVCLive: a table for each metric under `plots/metrics`, and the latest values in `metrics.json`.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::error::{Error, Position, Result, excerpt};
use crate::base::limits;
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::{
    Access, Claim, Folder, Format, Join, Log, Look, Out, STEP, Scanned, Stream, Tracker, files_below, lines,
    metric_column, name_below, plain_name, start_point,
};
use crate::record::{ColumnId, Record, Sink, Span, Value};
use crate::source::Window;
use crate::syntax::csv::as_number;
use crate::syntax::lines::{Beyond, Line, Parser};
use crate::syntax::text::{check_encoding, first_line, strip_bom};
use crate::syntax::{Decoder, json};

pub static FORMAT: Format =
    Format { claim, join: |_| Join::ByMetric, tracker: Some(&DvcLive), ..Format::new("dvclive", Access::Lines(open)) };

const PLOTS: &str = "plots";
const TABLES: &str = "plots/metrics";
const SUMMARY: &str = "metrics.json";

fn claim(folder: &Folder, look: &Look) -> Vec<Claim> {
    let plots = folder.has_subfolder(PLOTS).then(|| look.list(&folder.path.join(PLOTS)));
    let Some(Ok(mut paths)) = plots.map(|plots| look.files_below(&plots?, "metrics")) else { return Vec::new() };
    paths.retain(|path| plain_name(path).ends_with(".tsv"));
    if paths.is_empty() {
        return Vec::new();
    }
    paths.extend(folder.find(SUMMARY));
    vec![Claim { name: None, log: Log::of_folder(&FORMAT, paths, look.call.options) }]
}

struct DvcLive;

impl Tracker for DvcLive {
    fn title(&self) -> &'static str {
        "DVCLive"
    }

    fn keeps(&self, subfolder: &OsStr) -> bool {
        subfolder == PLOTS
    }
}

fn open(window: &mut Window, options: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    let path = window.source.path();
    if plain_name(path) == SUMMARY {
        let top = path.with_file_name(TABLES);
        let tables = files_below(&top, |folder| Folder::list(folder, &options.store))?;
        return Ok(Arc::new(Summary {
            plotted: tables.iter().map(|table: &PathBuf| metric_of(&top, table)).collect(),
        }));
    }
    let head = window.after(0, limits::NAME_BYTES)?;
    check_encoding(head, path)?;
    let header = first_line(head);
    let names = String::from_utf8_lossy(strip_bom(header).trim_ascii_end());
    let (has_time, leaf) = match names.split('\t').collect::<Vec<_>>()[..] {
        ["timestamp", STEP, leaf] => (true, leaf),
        [STEP, leaf] => (false, leaf),
        _ if !header.ends_with(b"\n") && head.len() < limits::NAME_BYTES => (false, ""),
        _ => return Err(Error::log(path, format!("not a metric of DVCLive: it starts with {}", excerpt(header)))),
    };
    // The header has only the last part of the name.
    let top = path.ancestors().find(|folder| folder.ends_with(TABLES));
    let name = top.map_or_else(|| leaf.into(), |top| metric_of(top, path));
    Ok(Arc::new(Table { name, has_time, start: header.len() as u64 }))
}

fn metric_of(top: &Path, table: &Path) -> String {
    let name = name_below(top, table);
    name.strip_suffix(".tsv").unwrap_or(&name).into()
}

/// The file of one metric.
#[derive(PartialEq)]
struct Table {
    name: String,
    has_time: bool,
    start: u64,
}

impl Stream for Table {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        let column = metric_column(&self.name, &mut out.decoder.names);
        lines::scan(Points { column, has_time: self.has_time }, window, span, out)
    }

    fn start(&self) -> u64 {
        self.start
    }
}

/// The parser of a [`Table`].
struct Points {
    column: ColumnId,
    has_time: bool,
}

impl Points {
    fn read(&self, line: &[u8], record: &mut Record) -> Option<()> {
        let mut cells = line.splitn(2 + usize::from(self.has_time), |&byte| byte == b'\t');
        let time = match self.has_time {
            true => Value::float(as_number(cells.next()?)?.as_float()? / 1000.0, Span::default()),
            false => Value::NULL,
        };
        start_point(record, as_number(cells.next()?)?, time);
        let cell = cells.next()?;
        let text = Span::in_line(line.len() - cell.len()..line.len());
        let value = as_number(cell).or_else(|| str::from_utf8(cell).ok().map(|_| Value::text(text)))?;
        record.push(self.column, Value { text, ..value });
        Some(())
    }
}

impl Parser for Points {
    const ENDS_EVERY_ROW: bool = true;

    fn parse(&mut self, text: &[u8], _: Beyond, decoder: &mut Decoder, _: &mut dyn Sink) -> (Line, usize) {
        let line = first_line(text);
        let outcome = match line.trim_ascii_end() {
            [] => Line::Blank,
            cells if self.read(cells, &mut decoder.record).is_some() => Line::Row,
            cells => Line::Bad(format!("not a step and a value: {}", excerpt(cells))),
        };
        (outcome, line.len())
    }
}

/// `metrics.json`. It alone has the metrics that were logged with `plot=False`, which go in the row of its step.
#[derive(PartialEq)]
struct Summary {
    /// The metrics that have a [`Table`].
    plotted: Vec<String>,
}

impl Summary {
    /// Adds the values of the object `json` that no table has. `None` if it is no object.
    fn add(&self, json: &[u8], prefix: &str, depth: usize, decoder: &mut Decoder) -> Option<()> {
        for (key, json) in json::members(json)? {
            let name = format!("{prefix}{key}");
            if json.starts_with(b"{") && depth < limits::NESTING {
                self.add(json, &(name + "/"), depth + 1, decoder)?;
            } else if name != STEP && !self.plotted.contains(&name) {
                let json =
                    if let br#""nan""# | br#""inf""# | br#""-inf""# = json { &json[1..json.len() - 1] } else { json };
                let value = json::scalar(json, &mut decoder.record);
                decoder.record.push(metric_column(&name, &mut decoder.names), value);
            }
        }
        Some(())
    }
}

impl Stream for Summary {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        let (source, document) = (window.source, window.source.read_all(window.io.watch)?);
        let json = strip_bom(&document);
        // A run that never took a step has logged everything at 0.
        let step = json::member(json, STEP).and_then(as_number).unwrap_or(Value::int(0, Span::default()));
        start_point(&mut out.decoder.record, step, Value::NULL);
        match self.add(json, "", 0, out.decoder) {
            Some(()) => out.row(&[], Position::File)?,
            None if source.may_be_mid_write() => return Err(source.raced()),
            None => out.bad(Position::File, "the latest values are not a JSON object")?,
        }
        Ok(Scanned { end: span.end, ..Scanned::default() })
    }
}
