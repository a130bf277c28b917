//! What a run file logs besides its history: the summary, the system's metrics, and the console's output.

use foldhash::HashSet;

use super::HEADER;
use super::config::Config;
use super::record::{self, Datum, Kind};
use super::tracker::WeightsAndBiases;
use crate::base::error::Result;
use crate::base::limits;
use crate::call::Options;
use crate::formats::{jsonl, text};
use crate::log::{Access, Extract, Format, Purpose, SideLog, search_on};
use crate::source::Window;
use crate::syntax::protobuf::{self, Field, Malformed};
use crate::syntax::{json, leveldb};

pub static ALL: [SideLog; 3] = [
    SideLog { name: "summary", purpose: Purpose::Results, file: None, format: &SUMMARY },
    SideLog { name: "system", purpose: Purpose::System, file: None, format: &SYSTEM },
    SideLog { name: "console", purpose: Purpose::Console, file: None, format: &CONSOLE },
];

static SUMMARY: Format = inner("wandb summary", extract::<Summary>, &jsonl::FORMAT);
static SYSTEM: Format = inner("wandb system", extract::<System>, &jsonl::FORMAT);
static CONSOLE: Format = inner("wandb console", extract::<Console>, &text::FORMAT);

const fn inner(name: &'static str, extract: Extract, format: &'static Format) -> Format {
    Format { tracker: Some(&WeightsAndBiases), ..Format::new(name, Access::Inner(extract, format)) }
}

/// Makes the text of a log from one record after another.
trait Transcript: Clone + Default + Send + Sync + 'static {
    fn take(&mut self, kind: Kind, content: &[u8]) -> Result<(), Malformed>;

    fn into_text(self) -> Vec<u8>;

    /// Takes in the sound records from `start` on, and returns where the last whole one ends.
    fn scan(&mut self, window: &mut Window, start: u64) -> Result<u64> {
        let stop = leveldb::scan(window, start..window.source.len(), |_, record| {
            if let Ok(Ok(Some((kind, content)))) = record.map(record::content) {
                // The reader of the history reports damage.
                _ = self.take(kind, content);
            }
            Ok(())
        });
        Ok(stop?.offset())
    }
}

fn extract<T: Transcript>(window: &mut Window, options: &Options) -> Result<Vec<u8>> {
    let Some(first) = HEADER.read(window)? else { return Ok(Vec::new()) };
    search_on(window, options, |window, transcript: &mut T, from| transcript.scan(window, from.max(first)))
        .map(T::into_text)
}

/// The [`Summary`] as JSON, if the end of the file adds to it. The first record is at `first`.
pub fn late_summary(window: &mut Window, first: u64, options: &Options) -> Result<Vec<u8>> {
    let before = window.source.len().saturating_sub(limits::SEARCHED_BYTES).max(first);
    let start = leveldb::start_before(window, first..before, 1, |_| true)?;
    let mut summary = Summary::default();
    summary.scan(window, start)?;
    // Only the rest of the file can show that these keys were never logged.
    let is_unproven = start > first && !summary.values.is_empty() && !options.skims_parameters;
    if is_unproven { extract::<Summary>(window, options) } else { Ok(summary.into_text()) }
}

/// The values that were set through `run.summary` under keys that the history never has, as one JSON line.
///
/// The rest of a summary repeats the history's last values, or its best ones.
#[derive(Clone, Default)]
struct Summary {
    values: Config,
    /// The outermost keys of the history.
    logged: HashSet<Vec<u8>>,
}

impl Transcript for Summary {
    #[inline(always)]
    fn take(&mut self, kind: Kind, content: &[u8]) -> Result<(), Malformed> {
        if !matches!(kind, Kind::History | Kind::Summary) {
            return Ok(());
        }
        protobuf::fields(content, |number, field| {
            let ((Kind::History, 1) | (Kind::Summary, 1 | 2), Field::Bytes(item)) = ((kind, number), field) else {
                return Ok(());
            };
            let mut outermost = None;
            record::item(item, |key| _ = outermost.get_or_insert(key))?;
            // W&B's own keys start with an underscore.
            let Some(key) = outermost.filter(|&key| !key.starts_with(b"_") && !self.logged.contains(key)) else {
                return Ok(());
            };
            if kind == Kind::Summary {
                return self.values.apply_item(number, item);
            }
            self.logged.insert(key.into());
            self.values.remove(&String::from_utf8_lossy(key));
            Ok(())
        })
    }

    fn into_text(self) -> Vec<u8> {
        if self.values.is_empty() { Vec::new() } else { json::line(self.values.to_json()) }
    }
}

/// A JSON line for each reading of the system's metrics: `_timestamp`, and the metrics under `system`.
#[derive(Clone, Default)]
struct System(Vec<u8>);

impl Transcript for System {
    fn take(&mut self, kind: Kind, content: &[u8]) -> Result<(), Malformed> {
        const TIME: u64 = 2;
        const ITEM: u64 = 3;
        if kind != Kind::SystemMetrics {
            return Ok(());
        }
        let mut metrics = Vec::new();
        protobuf::fields(content, |number, field| {
            if let (ITEM, Field::Bytes(item)) = (number, field) {
                let mut name = &[][..];
                if let Some(Datum::Json(json)) = record::item(item, |key| name = key)?
                    && json::is_value(json)
                {
                    metrics.push((String::from_utf8_lossy(name), json));
                }
            }
            Ok(())
        })?;
        // W&B shuffles the items.
        metrics.sort();
        let time = json::float(protobuf::seconds(protobuf::bytes(content, TIME)?)?);
        self.0.extend(json::line(json::object([("_timestamp", time.into()), ("system", json::object(metrics))])));
        Ok(())
    }

    fn into_text(self) -> Vec<u8> {
        self.0
    }
}

/// What the run printed to both of its streams, as a terminal got it.
#[derive(Clone, Default)]
struct Console(Vec<u8>);

impl Transcript for Console {
    fn take(&mut self, kind: Kind, content: &[u8]) -> Result<(), Malformed> {
        const TEXT: u64 = 3;
        if matches!(kind, Kind::Output | Kind::RawOutput) {
            self.0.extend(protobuf::bytes(content, TEXT)?);
        }
        Ok(())
    }

    fn into_text(self) -> Vec<u8> {
        self.0
    }
}
