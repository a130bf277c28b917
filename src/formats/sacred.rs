//! Sacred's `FileStorageObserver`: a folder for each run, whose JSON files are written anew at every heartbeat.

use std::ops::Range;
use std::path::{Path, PathBuf};

use jiter::{Jiter, Peek};

use super::{jsonl, text};
use crate::base::error::{Error, Position, Result, excerpt};
use crate::base::limits;
use crate::call::Options;
use crate::log::{
    Access, Claim, Extent, Folder, Format, Identity, Log, Merging, Out, PointColumns, Purpose, SideLog, Sniff, Stage,
    State, TrackedFs, Tracker, Whole, metric_column, plain_name,
};
use crate::source::{FINISHED_AFTER, Source, Window};
use crate::syntax::csv::as_number;
use crate::syntax::json::{self, Fault};
use crate::syntax::text::{check_encoding, strip_bom};
use crate::syntax::time;

pub static FORMAT: Format = Format {
    sniff,
    takes_over: |name, head, _| if name == METRICS { sniff(head) } else { Sniff::No },
    claim,
    merging: Merging::ByStep,
    tracker: Some(&Sacred),
    ..Format::new("sacred", Access::Whole(load))
};

const METRICS: &str = "metrics.json";
/// PyMARL and its many forks log to this, with the steps of `name` under `name_T`.
const INFO: &str = "info.json";
const RUN: &str = "run.json";
const CONFIG: &str = "config.json";
const OUTPUT: &str = "cout.txt";
/// The key of what the main function returned, and its column.
const RESULT: &str = "result";
const LISTS: [&str; 3] = ["steps", "timestamps", "values"];

/// Home-made code uses the same names, so a folder without Sacred's captured output has to show its metrics.
fn claim(folder: &Folder, fs: &TrackedFs) -> Vec<Claim> {
    let Some(run) = folder.find(RUN).filter(|_| folder.holds(CONFIG)) else { return Vec::new() };
    let (metrics, info) = (folder.find(METRICS), folder.find(INFO));
    let head = |path: &Path| Window::new(&Source::open(path, fs.call.io())?, fs.call.io()).after(0, 4096).map(sniff);
    let shows_metrics = |path: &Path| head(path).is_ok_and(|verdict| verdict != Sniff::No);
    if !folder.holds(OUTPUT) && !metrics.as_deref().inspect(|path| fs.announce(path)).is_some_and(shows_metrics) {
        return Vec::new();
    }
    let has_other_files = || folder.files().any(|file| ![RUN, CONFIG, INFO, OUTPUT].contains(&&*file.plain));
    let is_empty = |path: &PathBuf| fs.stamp(path).is_ok_and(|stamp| stamp.len == b"{}".len() as u64);
    let log = match (metrics, info) {
        (Some(metrics), _) if !is_empty(&metrics) => Log::of_file(&FORMAT, metrics),
        (None, _) if has_other_files() => return Vec::new(),
        (_, Some(info)) if !is_empty(&info) => Log::of_file(&FORMAT, info),
        (metrics, info) => {
            printed_history(folder, &run, fs).unwrap_or_else(|| Log::of_file(&FORMAT, info.or(metrics).unwrap_or(run)))
        }
    };
    vec![Claim { name: None, log }]
}

/// Captured output that is the only history of its run.
static PRINTED: Format = Format { tracker: Some(&Sacred), ..Format::new(text::FORMAT.name, text::FORMAT.access) };

/// What a run without any other log has printed, if that is a history. A live run may yet log some.
fn printed_history(folder: &Folder, run: &Path, fs: &TrackedFs) -> Option<Log> {
    let (path, io) = (folder.find(OUTPUT)?, fs.call.io());
    let is_other_log = |name: &str| ![RUN, CONFIG, INFO, METRICS].contains(&name) && super::of_name(name).is_some();
    if folder.files().any(|file| is_other_log(&file.plain)) {
        return None;
    }
    let log = Log::of_file(&PRINTED, path.clone());
    // Each heartbeat writes `run.json` anew.
    let is_silent = fs.stamp(run).is_ok_and(|stamp| fs.call.options.clock.since(stamp.modified) > FINISHED_AFTER);
    let has_ended = || matches!(Sacred.state(folder, &log, fs), Ok(Some(state)) if state.stage != Stage::Running);
    let has_history = || text::has_history(&mut Window::new(&Source::open(&path, io)?, io));
    ((is_silent || has_ended()) && has_history().ok()?).then_some(log)
}

/// The first metric has Sacred's lists and nothing else.
fn sniff(head: &[u8]) -> Sniff {
    let mut keys = Vec::new();
    let mut read_keys = || -> Result<(), Fault> {
        let mut json = Jiter::new(strip_bom(head)).with_allow_inf_nan();
        json.next_object()?;
        let mut key = json.next_object()?.map(String::from);
        while let Some(name) = key {
            keys.push(name);
            json.next_skip()?;
            key = json.next_key()?.map(String::from);
        }
        Ok(())
    };
    let is_cut = read_keys().is_err_and(|fault| fault.is_early_end());
    let has = |name: &str| keys.iter().any(|key| key == name);
    match () {
        _ if keys.is_empty() || keys.iter().any(|key| !LISTS.contains(&&**key)) => Sniff::No,
        _ if has("steps") && has("values") => Sniff::Yes,
        _ if is_cut => Sniff::SoFar,
        _ => Sniff::No,
    }
}

fn load(window: &mut Window) -> Result<Box<dyn Whole>> {
    let source = window.source;
    let (path, text) = (source.path(), source.read_all(window.io.cancellation)?);
    check_encoding(&text, path)?;
    let mut metrics = Vec::new();
    let extent = match read_metrics(&text, &mut metrics) {
        Ok(()) => Extent::All,
        Err(_) if source.may_be_mid_write() => return Err(source.raced()),
        Err(_) if strip_bom(&text).trim_ascii().is_empty() => Extent::Nothing,
        Err(fault) if fault.is_early_end() => Extent::Cut,
        Err(fault) => return Err(Error::log(path, fault.describe_in(&text))),
    };
    let is_metrics = ![INFO, RUN].contains(&&*plain_name(path));
    if let Some(other) = metrics.iter().find(|metric| is_metrics && extent == Extent::All && !metric.is_whole()) {
        let cause = format!("not Sacred's metrics: {:?} lacks equally long lists of steps and values", other.name);
        return Err(Error::log(path, cause));
    }
    metrics.retain(|metric| is_metrics || metric.is_whole());
    let points = metrics.iter().enumerate().flat_map(|(metric, Metric { steps, values, .. })| {
        (0..steps.len().min(values.len())).map(move |index| (metric, index))
    });
    Ok(Box::new(Metrics { points: points.collect(), text, metrics, extent }))
}

/// Where the items of a list stand in the document.
type Items = Vec<Range<usize>>;

#[derive(Default)]
struct Metric {
    name: String,
    steps: Items,
    times: Items,
    values: Items,
    /// Whether it has anything but lists, or lists of other names.
    has_more: bool,
}

impl Metric {
    fn is_whole(&self) -> bool {
        !self.has_more && self.steps.len() == self.values.len()
    }
}

/// Finds the lists of each entry of the document. Those before a fault are left in `metrics`.
fn read_metrics(document: &[u8], metrics: &mut Vec<Metric>) -> Result<(), Fault> {
    let text = strip_bom(document);
    let (mut json, offset) = (Jiter::new(text).with_allow_inf_nan(), document.len() - text.len());
    let mut places = foldhash::HashMap::default();
    let mut next = json.next_object()?.map(String::from);
    while let Some(key) = next {
        let peek = json.peek()?;
        let name = key.strip_suffix("_T").filter(|_| peek == Peek::Array).unwrap_or(&key);
        let place = *places.entry(name.to_owned()).or_insert_with(|| {
            metrics.push(Metric { name: name.into(), ..Metric::default() });
            metrics.len() - 1
        });
        let Metric { steps, times, values, has_more, .. } = &mut metrics[place];
        let mut read = |json: &mut Jiter, items: Option<&mut Items>| match items {
            Some(items) if json.peek()? == Peek::Array => read_items(json, offset, items),
            _ => {
                *has_more = true;
                Ok(json.next_skip()?)
            }
        };
        if peek == Peek::Object {
            let position = |key: &str| LISTS.iter().position(|&list| list == key);
            let mut list = json.known_object()?.map(position);
            while let Some(position) = list {
                read(
                    &mut json,
                    position.and_then(|index| [&mut *steps, &mut *times, &mut *values].into_iter().nth(index)),
                )?;
                list = json.next_key()?.map(|key| LISTS.iter().position(|&list| list == key));
            }
        } else {
            read(&mut json, Some(if name == key { values } else { steps }))?;
        }
        next = json.next_key()?.map(String::from);
    }
    Ok(json.finish()?)
}

fn read_items(json: &mut Jiter, offset: usize, items: &mut Items) -> Result<(), Fault> {
    let mut next = json.known_array()?;
    while let Some(peek) = next {
        let start = json.current_index();
        json.known_skip(peek)?;
        let item = offset + start..offset + json.current_index();
        // Only what follows a number shows that it is whole.
        next = json.array_step()?;
        items.push(item);
    }
    Ok(())
}

struct Metrics {
    text: Vec<u8>,
    metrics: Vec<Metric>,
    /// Each as its metric, and its index there.
    points: Vec<(usize, usize)>,
    extent: Extent,
}

impl Whole for Metrics {
    fn records(&self) -> usize {
        self.points.len()
    }

    fn emit(&self, point: usize, out: &mut Out) -> Result<()> {
        let (metric, index) = self.points[point];
        let Metric { name, steps, times, values, .. } = &self.metrics[metric];
        let position = Position::Line(values[index].start as u64);
        let (step, value) = (unwrapped(&self.text[steps[index].clone()]), unwrapped(self.bytes(point)));
        let Some(step) = as_number(step) else {
            return out.bad(position, format!("a step of {name:?} is no number: {}", excerpt(step)));
        };
        if value.starts_with(b"{") {
            return out.bad(position, format!("a value of {name:?} is a pickled object; log tensors with .item()"));
        }
        let time = times.get(index).and_then(|time| self.text.get(time.start + 1..time.end - 1));
        let time = time.and_then(|time| time::seconds(str::from_utf8(time).ok()?));
        let (record, names) = (&mut out.decoder.record, &mut out.decoder.names);
        PointColumns::new(names).start(record, step, time);
        let value = json::scalar(value, record);
        record.push(metric_column(name, names), value);
        out.row(&[], position)
    }

    fn bytes(&self, point: usize) -> &[u8] {
        let (metric, index) = self.points[point];
        &self.text[self.metrics[metric].values[index].clone()]
    }

    fn extent(&self) -> Extent {
        self.extent
    }
}

/// What jsonpickle has wrapped, if `json` is a NumPy number, a tuple or a set. Nothing is unpickled.
fn unwrapped(json: &[u8]) -> &[u8] {
    let member = |key| json::member(json, key);
    let inside =
        || member("py/object").and(member("value")).or_else(|| member("py/tuple")).or_else(|| member("py/set"));
    json.starts_with(b"{").then(inside).flatten().unwrap_or(json)
}

/// [`unwrapped`], at every level of an object.
fn without_wrappers(json: &[u8], depth: usize) -> Vec<u8> {
    let json = unwrapped(json);
    match json::members(json).filter(|_| depth < limits::NESTING) {
        Some(members) => json::object(members.into_iter().map(|(key, json)| (key, without_wrappers(json, depth + 1)))),
        None => json.into(),
    }
}

/// One of the run's files, which must be a whole JSON object. One that is being written anew is read again.
fn read_object(folder: &Folder, name: &str, fs: &TrackedFs) -> Result<Option<Vec<u8>>> {
    let Some(path) = folder.find(name) else { return Ok(None) };
    fs.parse(&path, |text| match json::members(strip_bom(&text)) {
        Some(_) => Ok(Some(strip_bom(&text).into())),
        None => Err(Error::log(&path, "not a whole JSON object")),
    })
}

static SIDE_LOGS: [SideLog; 1] =
    [SideLog { name: RESULT, purpose: Purpose::Results, file: Some(RUN), format: &RETURNED }];

static RETURNED: Format =
    Format { tracker: Some(&Sacred), ..Format::new("sacred result", Access::Inner(extract_result, &jsonl::FORMAT)) };

fn extract_result(window: &mut Window, _: &Options) -> Result<Vec<u8>> {
    let run = window.source.read_all(window.io.cancellation)?;
    if !json::is_value(strip_bom(&run)) && window.source.may_be_mid_write() {
        return Err(window.source.raced());
    }
    Ok(result(strip_bom(&run)).unwrap_or_default())
}

/// What the main function returned, as a JSON line, from the text of `run.json`. Pickled objects are left out.
fn result(run: &[u8]) -> Option<Vec<u8>> {
    let value = without_wrappers(json::member(run, RESULT).filter(|&json| json != b"null")?, 0);
    Some(json::line(json::object([(RESULT, without_pickles(&value, 0)?)])))
}

/// `None` if `json` is itself a pickled object.
fn without_pickles(json: &[u8], depth: usize) -> Option<Vec<u8>> {
    let Some(members) = json::members(json).filter(|_| depth < limits::NESTING) else { return Some(json.into()) };
    let is_pickled = members.iter().any(|(key, _)| key.starts_with("py/"));
    let kept = members.into_iter().filter_map(|(key, json)| Some((key, without_pickles(json, depth + 1)?)));
    (!is_pickled).then(|| json::object(kept))
}

struct Sacred;

impl Tracker for Sacred {
    fn title(&self) -> &'static str {
        "Sacred"
    }

    fn identity(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Identity> {
        let Some(run) = read_object(folder, RUN, fs)? else { return Ok(Identity::default()) };
        let name = json::member(&run, "experiment").and_then(|experiment| json::member(experiment, "name"));
        // Only the folder's name has the id, unless someone has renamed it.
        let id = folder.path.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok()).map(|id| id.to_string());
        Ok(Identity::new(id, name.and_then(json::text)))
    }

    fn parameters(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Option<Vec<u8>>> {
        Ok(read_object(folder, CONFIG, fs)?.map(|config| without_wrappers(&config, 0)))
    }

    fn parameter_file(&self) -> Option<&'static str> {
        Some(CONFIG)
    }

    fn launch(&self, folder: &Folder, fs: &TrackedFs) -> Result<Option<(f64, String)>> {
        let Some(run) = read_object(folder, RUN, fs)? else { return Ok(None) };
        let began = json::member(&run, "start_time").and_then(json::text).and_then(|text| time::seconds(&text));
        Ok(began.zip(json::member(&run, "host").and_then(|host| json::text(json::member(host, "hostname")?))))
    }

    fn side_logs(&self) -> &'static [SideLog] {
        &SIDE_LOGS
    }

    fn results(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Vec<u8>> {
        Ok(read_object(folder, RUN, fs)?.and_then(|run| result(&run)).unwrap_or_default())
    }

    fn state(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Option<State>> {
        let stage = |word: &str| match word {
            "RUNNING" => Stage::Running,
            "COMPLETED" => Stage::Finished,
            "FAILED" | "INTERRUPTED" | "TIMEOUT" => Stage::Failed,
            _ => Stage::Unknown,
        };
        let word = read_object(folder, RUN, fs)?.and_then(|run| json::text(json::member(&run, "status")?));
        Ok(word.map(|word| State::new(stage(&word), word)))
    }
}
