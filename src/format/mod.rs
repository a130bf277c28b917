//! The formats: each turns bytes into records, and none opens a file or builds a column.

mod csv;
pub mod events;
mod json;
mod lines;
pub mod monitor;
mod number;
mod overwrite;
mod seek;
pub mod trainer_state;
mod yaml;

use std::path::Path;
use std::sync::Arc;

pub use csv::DELIMITERS;
pub use lines::{Layout, Scanner};
pub use seek::whole_lines;

use crate::base::error::{Error, Place, Position, Result, excerpt};
use crate::base::notes::Notes;
use crate::base::pattern::Pattern;
use crate::call::Call;
use crate::call::Options;
use crate::record::{Names, OwnedRow, Record, Row, Sink, Slots, Verdict};
use crate::source::{Source, Window, strip_suffix};

const BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Monitor,
    Csv,
    Jsonl,
    TensorBoard,
    TrainerState,
}

/// Each format's name, and the lower-case file names that mean it. The first match wins.
const FORMATS: [(Format, &str, &[&str]); 5] = [
    (Format::Monitor, "monitor", &["*monitor.csv", "*monitor.json"]),
    (Format::TrainerState, "trainer_state", &["trainer_state.json"]),
    (Format::Csv, "csv", &["*.csv", "*.tsv", "progress.txt"]),
    (Format::Jsonl, "jsonl", &["*.json", "*.jsonl", "*.ndjson"]),
    (Format::TensorBoard, "tensorboard", &["*tfevents*"]),
];

impl Format {
    pub fn names() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|&(_, name, _)| name)
    }

    pub fn named(name: &str) -> Option<Self> {
        FORMATS.iter().find(|(_, own, _)| *own == name).map(|&(format, ..)| format)
    }

    /// `name` is a [`plain_name`].
    pub fn of_name(name: &str) -> Option<Self> {
        let is_match = |pattern: &&str| Pattern::matches_ends(pattern, name);
        FORMATS.iter().find(|(.., patterns)| patterns.iter().any(is_match)).map(|&(format, ..)| format)
    }

    /// The format that the options name, else the file's name, else its first line.
    pub fn of(window: &mut Window, call: &Call) -> Result<Self> {
        let path = window.source.path();
        if let Some(format) = call.options.format.or_else(|| Self::of_name(&plain_name(path))) {
            return Ok(format);
        }
        let head = window.after(0, 4096)?;
        if events::starts_like_events(head) {
            return Ok(Self::TensorBoard);
        }
        check_encoding(head, path)?;
        let text = strip_bom(head).trim_ascii_start();
        let is_table = |line: &[u8]| line.iter().any(|byte| DELIMITERS.contains(byte));
        match text.split(|&byte| byte == b'\n').find(|line| !line.starts_with(b"#")) {
            _ if monitor::is_header(text) => Ok(Self::Monitor),
            None | Some([] | [b'{', ..]) => Ok(Self::Jsonl),
            Some(line) if is_table(line) && str::from_utf8(line).is_ok() && !line.contains(&0) => Ok(Self::Csv),
            Some(line) => {
                Err(Error::log(path, format!("not a log that runtail knows: it starts with {}", excerpt(line))))
            }
        }
    }
}

/// A file's name in lower case and without `.gz` or `.zst`.
pub fn plain_name(path: &Path) -> String {
    strip_suffix(&path.file_name().unwrap_or_default().to_string_lossy()).to_ascii_lowercase()
}

fn strip_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

const LONE_CR: &str = "lines end in a lone CR; save the file with LF or CRLF line ends";

fn has_lone_cr(line: &[u8]) -> bool {
    line.trim_ascii_end().contains(&b'\r')
}

/// Refuses, by name, files that start like something other than UTF-8 text.
fn check_encoding(head: &[u8], path: &Path) -> Result<()> {
    let cause = match head {
        [0xFF, 0xFE, ..]
        | [0xFE, 0xFF, ..]
        | [0, 0, 0xFE, 0xFF, ..]
        | [1..=255, 0, 1..=255, 0, ..]
        | [0, 1..=255, 0, 1..=255, ..] => "the text is UTF-16 or UTF-32, not UTF-8; save it as UTF-8",
        [0x1F, 0x8B, ..] => "the file is gzip-compressed; give it a name that ends in .gz",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "the file is zstd-compressed; give it a name that ends in .zst",
        [b'P', b'K', 3, 4, ..] => "the file is a zip archive or a workbook, not a log; save it as CSV",
        _ => return Ok(()),
    };
    Err(Error::log(path, cause))
}

/// The state that parsing keeps from one record, and one file, to the next.
#[derive(Clone)]
pub struct Decoder {
    pub names: Names,
    keys: json::Keys,
    record: Record,
    slots: Slots,
}

impl Decoder {
    pub fn new(options: &Arc<Options>, in_sweep: bool) -> Self {
        Self::with_names(Names::new(options, in_sweep))
    }

    /// Without what it has learnt, which in a sweep can be a lot to clone.
    pub fn renewed(&self) -> Self {
        Self::with_names(self.names.renewed())
    }

    fn with_names(names: Names) -> Self {
        Self { keys: json::Keys::new(names.options()), names, record: Record::default(), slots: Slots::default() }
    }

    /// A JSON or YAML file of parameters as one row of `config/…` cells; `None` if it holds none.
    pub fn parameter_file(&mut self, source: &Source, bytes: Vec<u8>) -> Result<Option<OwnedRow>> {
        let path = source.path();
        check_encoding(&bytes, path)?;
        let is_json = plain_name(path).ends_with(".json");
        let json = if is_json { bytes } else { yaml::to_json(&bytes).map_err(|cause| Error::log(path, cause))? };
        self.parameters(json, path)
    }

    /// A JSON object as one row of `config/…` cells; `None` if it is empty.
    pub fn parameters(&mut self, mut json: Vec<u8>, path: &Path) -> Result<Option<OwnedRow>> {
        json.drain(..json.len() - strip_bom(&json).len());
        if json.trim_ascii().is_empty() {
            return Ok(None);
        }
        let mut parser = json::Flattener::new(json::Root::Parameters);
        parser.parse(&json, self).map_err(|fault| Error::log(path, fault.describe_in(&json)))?;
        self.names.fit_pins(&mut self.record, &json).map_err(|cause| Error::log(path, cause))?;
        Ok(parser.has_leaves().then(|| OwnedRow { record: self.record.clone(), line: json }))
    }

    /// Hands the present record to `sink`, if the options admit it. Returns whether it was kept, or why it is bad.
    #[inline(always)]
    fn deliver(&mut self, line: &[u8], position: Position, sink: &mut impl Sink) -> Result<Verdict> {
        let verdict = self.names.admit(&mut self.record, line);
        let row = Row { record: &self.record, line };
        match verdict {
            Verdict::Keep => sink.push(row, position, &self.names)?,
            Verdict::Pass => sink.pass(row),
            Verdict::Bad(_) => {}
        }
        Ok(verdict)
    }
}

/// A format that has to be loaded whole, after which any row can be had.
pub trait Loaded {
    fn rows(&self) -> usize;

    /// Leaves row `index` in the decoder's record, and returns its line and its place.
    fn decode(&self, index: usize, decoder: &mut Decoder) -> Result<(&[u8], Place)>;

    /// Hands `sink` the last `last` rows that the options admit, or all of them.
    fn emit(&self, last: Option<usize>, decoder: &mut Decoder, sink: &mut impl Sink, notes: &mut Notes) -> Result<()> {
        let mut first = if last.is_some() { self.rows() } else { 0 };
        let mut missing = last.unwrap_or(0);
        while missing > 0 && first > 0 {
            first -= 1;
            let (line, _) = self.decode(first, decoder)?;
            missing -= usize::from(matches!(decoder.names.admit(&mut decoder.record, line), Verdict::Keep));
        }
        (first..self.rows()).try_for_each(|index| self.emit_row(index, decoder, sink, notes))
    }

    fn emit_row(&self, index: usize, decoder: &mut Decoder, sink: &mut impl Sink, notes: &mut Notes) -> Result<()> {
        let (line, place) = self.decode(index, decoder)?;
        match decoder.deliver(line, place.position, sink)? {
            Verdict::Bad(cause) => notes.bad_line(decoder.names.options().on_bad_lines, || (place, cause)),
            _ => Ok(()),
        }
    }
}
