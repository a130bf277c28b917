//! MLflow's file store, `mlruns/`: a folder for each run, with a file for each metric, parameter and tag.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memchr::memmem;

use super::{NAME_TAG, OWN_TAGS, PARENT_TAG};
use crate::base::error::{Error, Result, excerpt};
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::resume::Sign;
use crate::log::{
    Access, Claim, Folder, Format, Identity, Log, Merging, Out, PointColumns, Scanned, Sniff, State, Stream, TrackedFs,
    Tracker, lines, metric_column, name_below,
};
use crate::record::{ColumnId, Kind, Names, Sink, Span, Value};
use crate::source::{Store, Window};
use crate::syntax::lines::{Beyond, Line, Parser};
use crate::syntax::text::{check_encoding, first_line, strip_bom};
use crate::syntax::{Decoder, json, literal, number, yaml};

pub static FORMAT: Format = Format {
    sniff,
    claim,
    merging: Merging::ByStep,
    tracker: Some(&FileStore),
    has_tags: true,
    archive: Some(&super::database::ARCHIVE),
    ..Format::new("mlflow", Access::Lines(open))
};

const META: &str = "meta.yaml";
const METRICS: &str = "metrics";
const PARAMETERS: &str = "params";
const TAGS: &str = "tags";

/// Experiments, models and data sets have a `meta.yaml` too, and git drops whichever of a run's folders are empty.
fn claim(folder: &Folder, fs: &TrackedFs) -> Vec<Claim> {
    let is_id = |name: &OsStr| name.len() == 32 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
    let names_a_run = || Meta::read(folder, fs).is_ok_and(|meta| meta.id().is_some() && meta.has("experiment_id"));
    let is_run = [METRICS, PARAMETERS, TAGS].into_iter().any(|name| folder.has_subfolder(name))
        && folder.holds(META)
        && (folder.path.file_name().is_some_and(is_id) || names_a_run());
    if !is_run {
        return Vec::new();
    }
    // A folder that cannot be listed stands in for its files, so that reading the run says what is wrong.
    let mut paths = match fs.files_below(folder, METRICS) {
        Ok(files) => files.into_iter().map(|(_, path)| path).collect(),
        Err(_) => vec![folder.path.join(METRICS)],
    };
    if paths.is_empty() {
        paths.push(folder.path.join(META));
    }
    vec![Claim { name: None, log: Log::of_folder(&FORMAT, paths) }]
}

/// A metric's file has no name to go by, and each of its lines starts with a time of this century in milliseconds.
fn sniff(head: &[u8]) -> Sniff {
    let line = first_line(head);
    let has_three_fields = line.trim_ascii_end().split(|&byte| byte == b' ').count() == 3;
    let is_recent = |point: Point| (1e12..4e12).contains(&point.milliseconds) && line[13] == b' ';
    Sniff::by_line(line, line.len() > 13 && has_three_fields && Point::parse(line).is_some_and(is_recent))
}

fn open(window: &mut Window, options: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    let path = window.source.path();
    let is_packed = window.source.is_compressed();
    let name = match metrics_folder(path, &options.store) {
        Some(folder) => Some(name_below(folder, path, is_packed)),
        None if path.ends_with(META) => None,
        None => Some(name_below(path.parent().unwrap_or(path), path, is_packed)),
    };
    Ok(Arc::new(MetricFile { name }))
}

/// The run's `metrics` folder above `path`. A slash in a metric's name makes a folder, which may be called that too.
fn metrics_folder<'a>(path: &'a Path, store: &Store) -> Option<&'a Path> {
    let folders: Vec<_> = path.ancestors().skip(1).filter(|folder| folder.ends_with(METRICS)).collect();
    let is_of_a_run = |folder: &&Path| store.stamp(&folder.with_file_name(META)).is_ok();
    match folders[..] {
        [only] if !path.ends_with(META) => Some(only),
        _ => folders.into_iter().rev().find(is_of_a_run),
    }
}

/// Lines of `MILLISECONDS VALUE STEP`.
#[derive(PartialEq)]
struct MetricFile {
    /// `None` for `meta.yaml`, which stands for a run that has no metric.
    name: Option<String>,
}

impl Stream for MetricFile {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        // No byte of `meta.yaml` counts as read, so a follower takes neither its rewrite nor the first metric for a loss.
        let Some(name) = &self.name else { return Ok(Scanned { end: span.start, ..Scanned::default() }) };
        let names = &mut out.decoder.names;
        lines::scan(Points(PointColumns::new(names), metric_column(name, names)), window, span, out)
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        PointColumns::new(names).declared()
    }

    fn has_fixed_columns(&self) -> bool {
        true
    }

    fn sign(&self) -> Sign {
        Sign::Pause
    }

    fn check_start(&self, window: &mut Window) -> Result<()> {
        let (path, block) = (window.source.path(), window.io.tuning.block);
        check_encoding(window.after(0, block.max(64))?, path)
    }
}

/// The parser of one metric's lines.
struct Points(PointColumns, ColumnId);

impl Parser for Points {
    const ENDS_EVERY_ROW: bool = true;

    fn parse(&mut self, text: &[u8], _: Beyond, decoder: &mut Decoder, _: &mut dyn Sink) -> (Line, usize) {
        let line = first_line(text);
        let outcome = match Point::parse(text) {
            Some(Point { milliseconds, value, step }) => {
                self.0.start(&mut decoder.record, step, Some(milliseconds / 1000.0));
                decoder.record.push(self.1, Value::float(value, Span::default()));
                Line::Row
            }
            None if line.trim_ascii().is_empty() => Line::Blank,
            None => Line::Bad(format!("not a time, a value and a step: {}", excerpt(line.trim_ascii_end()))),
        };
        (outcome, line.len())
    }
}

struct Point {
    milliseconds: f64,
    value: f64,
    step: Value,
}

impl Point {
    /// Reads the line that `text` starts with. Old lines have no step, and newer ones may go on to name a data set.
    #[inline]
    fn parse(text: &[u8]) -> Option<Self> {
        let (time, end) = field(text, text.len() - strip_bom(text).len())?;
        let (value, end) = (text.get(end) == Some(&b' ')).then(|| field(text, end + 1))??;
        let step = match text.get(end) {
            Some(b' ') => field(text, end + 1)?.0,
            _ => Value::int(0, Span::default()),
        };
        // MLflow writes a step as it came, even a fraction.
        let step = Value { text: Span::default(), ..step.fit(Kind::Int).unwrap_or(step) };
        Some(Self { milliseconds: time.as_float()?, value: value.as_float()?, step })
    }
}

/// The number that fills the field at `start`, and where that ends.
#[inline(always)]
fn field(text: &[u8], start: usize) -> Option<(Value, usize)> {
    let usual = number::scan::<true>(text, start).filter(|&(_, end)| text.get(end).is_none_or(u8::is_ascii_whitespace));
    usual.or_else(|| {
        let field = text[start..].split(u8::is_ascii_whitespace).next()?;
        let value = match field {
            // MLflow takes a boolean for a number, and writes it as it came.
            b"True" => 1.0,
            b"False" => 0.0,
            _ => str::from_utf8(field).ok()?.parse().ok()?,
        };
        Some((Value::float(value, Span::default()), start + field.len()))
    })
}

/// A run's `meta.yaml`, as JSON.
struct Meta(Vec<u8>);

impl Meta {
    fn read(folder: &Folder, fs: &TrackedFs) -> Result<Self> {
        let path = folder.path.join(META);
        fs.parse(&path, |text| yaml::to_json(&text, true).map(Self).map_err(|cause| Error::log(&path, cause)))
    }

    /// An entry that is not empty. An id of digits alone is still text.
    fn get(&self, key: &str) -> Option<String> {
        json::member(&self.0, key).and_then(json::text).filter(|text| !text.is_empty())
    }

    fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    fn id(&self) -> Option<String> {
        self.get("run_id").or_else(|| self.get("run_uuid"))
    }
}

struct FileStore;

impl Tracker for FileStore {
    fn title(&self) -> &'static str {
        "MLflow"
    }

    fn keeps(&self, subfolder: &OsStr) -> bool {
        [METRICS, PARAMETERS, TAGS, "inputs", "outputs"].iter().any(|&own| subfolder == own)
    }

    fn identity(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Identity> {
        let meta = Meta::read(folder, fs)?;
        let tagged_name = || read_text(&folder.path.join(TAGS).join(NAME_TAG), fs).ok();
        let name = meta.get("run_name").or_else(tagged_name).or_else(|| meta.get("name"));
        let tags = texts(folder, TAGS, |key| !key.starts_with(OWN_TAGS) || key == PARENT_TAG, fs)?;
        Ok(Identity { id: meta.id(), name, tags })
    }

    fn parameters(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Option<Vec<u8>>> {
        let members = texts(folder, PARAMETERS, |_| true, fs)?;
        Ok((!members.is_empty()).then(|| literal::object(members)))
    }

    fn state(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Option<State>> {
        const WORDS: [&str; 5] = ["RUNNING", "SCHEDULED", "FINISHED", "FAILED", "KILLED"];
        let word = |status: String| {
            let numbered = status.parse::<usize>().ok().and_then(|number| WORDS.get(number.checked_sub(1)?));
            numbered.map_or(status, |&word| word.into())
        };
        Ok(Meta::read(folder, fs)?.get("status").map(word).map(super::state))
    }

    /// Every run of a sweep is asked this, so the YAML is not parsed. A line that goes on from another is indented.
    fn is_deleted(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> bool {
        let says_so = |text: Vec<u8>| Ok(memmem::find(&text, b"\nlifecycle_stage: deleted").is_some());
        fs.parse(&folder.path.join(META), says_so).unwrap_or(false)
    }
}

/// The name and the text of each file below the subfolder `name` of `run` whose name `is_wanted`.
fn texts(run: &Folder, name: &str, is_wanted: fn(&str) -> bool, fs: &TrackedFs) -> Result<Vec<(String, String)>> {
    let files = fs.files_below(run, name)?.into_iter().filter(|(name, _)| is_wanted(name));
    files.map(|(name, path)| Ok((name, read_text(&path, fs)?))).collect()
}

/// MLflow writes no line end after a value, so one that is there was added by an editor or by a hook of git.
fn read_text(path: &Path, fs: &TrackedFs) -> Result<String> {
    fs.parse(path, |bytes| Ok(String::from_utf8_lossy(strip_bom(&bytes)).trim_end_matches(['\r', '\n']).into()))
}
