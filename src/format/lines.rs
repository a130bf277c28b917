//! Logs with a record to a line, read forward. [`super::seek`] finds where to start.

use std::ops::Range;

use memchr::memrchr;

use super::{Decoder, Format, csv, json, monitor, plain_name};
use crate::base::error::{Error, Position, Result};
use crate::base::limits;
use crate::base::notes::OnBadLines;
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::call::Options;
use crate::record::{ColumnId, Kind, Names, Sink, Verdict};
use crate::source::Window;

/// What the head of a file says about the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub(super) syntax: Syntax,
    /// Where the first record may start.
    pub start: u64,
    pub monitor: Option<monitor::Header>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Syntax {
    Csv(csv::Dialect),
    Json(json::Root),
}

impl Layout {
    pub fn of(window: &mut Window, call: &Call, format: Format, notes: &mut Notes) -> Result<Self> {
        if let Some(damage) = window.source.damage() {
            notes.bad_line(call.options.on_bad_lines, || (window.source.place(Position::File), damage.into()))?;
        }
        match format {
            Format::Monitor => monitor::layout(window, call, notes),
            // A monitor stays one under another name.
            Format::Csv if call.options.format.is_none() && monitor::is_header(window.after(0, csv::HEAD)?) => {
                monitor::layout(window, call, notes)
            }
            Format::Csv => {
                let (dialect, start) = csv::read_header(window, call.options.delimiter, notes)?;
                Ok(Self { syntax: Syntax::Csv(dialect), start, monitor: None })
            }
            _ => {
                let is_tune = plain_name(window.source.path()) == "result.json";
                let root = if is_tune { json::Root::TuneResult } else { json::Root::Log };
                Ok(Self { syntax: Syntax::Json(root), start: 0, monitor: None })
            }
        }
    }

    /// The names in a CSV header.
    pub fn header(&self) -> &[String] {
        if let Syntax::Csv(dialect) = &self.syntax { &dialect.names } else { &[] }
    }

    /// Whether rows after the first `len` bytes can no longer change it. A table's first rows decide which line is
    /// its header, and what its decimal mark is.
    pub fn is_settled_by(&self, len: u64) -> bool {
        self.monitor.is_some() || self.header().is_empty() || len >= 4 * (self.start + csv::HEAD as u64)
    }

    pub fn t_start(&self) -> Option<f64> {
        self.monitor?.t_start
    }

    /// Moves a monitor's own `worker` out of the way of the column that a folder adds.
    pub fn reserve_worker(&mut self, options: &Options) {
        if let Syntax::Csv(dialect) = &mut self.syntax
            && let Some(name) = dialect.names.iter_mut().find(|name| *name == "worker")
        {
            *name = format!("log{}worker", options.key_sep);
        }
    }

    /// The columns that the log has even without rows.
    pub fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let typed = if self.monitor.is_some() { &monitor::COLUMNS[..] } else { &[] };
        let named = self.header().iter().filter(|name| !name.is_empty()).map(|name| (name.as_str(), Kind::Null));
        typed.iter().copied().chain(named).map(|(name, kind)| (names.intern(name), kind)).collect()
    }
}

/// What follows the bytes that a parser is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Beyond {
    /// More of the log, which the parser may ask for.
    More,
    /// A sure record boundary.
    Boundary,
    /// Nothing yet: the writer may be in the middle of a record.
    Unwritten,
}

pub(super) enum Line {
    /// Now in the decoder's record.
    Row,
    /// A row in which two paths flatten to this name.
    RowWithClash(ColumnId),
    Blank,
    /// A monitor's header.
    Restart,
    Bad(String),
    /// A record that goes on past the bytes given.
    Open,
    PastLimit(String),
}

pub(super) trait Parser {
    /// Whether a whole record could still be the start of a longer one.
    const LAST_VALUE_MAY_BE_CUT: bool;

    /// Parses the record that `text` starts with, and returns its length with its line end.
    /// Only at the end of the file can `text` end in anything but a line end.
    fn parse(&mut self, text: &[u8], beyond: Beyond, decoder: &mut Decoder, sink: &mut impl Sink) -> (Line, usize);

    /// After a row that was kept: hands `sink` rows that are just like it, and returns their number and their length.
    fn parse_alike(&mut self, _text: &[u8], _decoder: &Decoder, _sink: &mut impl Sink) -> (usize, usize) {
        (0, 0)
    }

    fn finish(&mut self, _sink: &mut impl Sink) {}
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Scanned {
    pub rows: usize,
    /// Where the next record starts.
    pub end: u64,
    /// Whether whole lines were held back, because a quote in them is open.
    pub is_open: bool,
}

/// Reads the records of one file on one thread.
pub struct Scanner<'a> {
    pub window: Window<'a>,
    pub call: Call<'a>,
    pub layout: &'a Layout,
    pub(super) on_bad_lines: OnBadLines,
    /// Whether an unfinished record is left for a later scan, without a word.
    holds_back: bool,
    /// Whether a quote that is open at the end may yet close, whatever follows it.
    is_patient: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(window: Window<'a>, layout: &'a Layout, call: &Call<'a>) -> Self {
        Self {
            on_bad_lines: call.options.on_bad_lines,
            window,
            call: *call,
            layout,
            holds_back: false,
            is_patient: false,
        }
    }

    pub fn holding_back(self) -> Self {
        Self { holds_back: true, ..self }
    }

    pub fn patient(self, is_patient: bool) -> Self {
        Self { is_patient, ..self }
    }

    /// Passes over bad lines, whatever the options say.
    pub fn quiet(self) -> Self {
        Self { on_bad_lines: OnBadLines::Skip, ..self }
    }

    /// All of the file after its header.
    pub fn body(&self) -> Range<u64> {
        self.layout.start.min(self.window.source.len())..self.window.source.len()
    }

    /// Refuses a file that is no log. JSON lines have no header, so their start is looked at only on demand.
    pub fn check_start(&mut self) -> Result<()> {
        match self.layout {
            Layout { syntax: Syntax::Json(_), monitor: None, .. } => json::check_start(&mut self.window),
            _ => Ok(()),
        }
    }

    /// Hands `sink` the rows in `span`, which must start and end at record boundaries.
    pub fn scan<S: Sink>(
        &mut self,
        span: Range<u64>,
        decoder: &mut Decoder,
        sink: &mut S,
        notes: &mut Notes,
    ) -> Result<Scanned> {
        let is_monitor = self.layout.monitor.is_some();
        let episode = is_monitor.then(|| monitor::Columns::new(&mut decoder.names));
        match &self.layout.syntax {
            Syntax::Csv(dialect) => {
                let parser = csv::Rows::new(dialect, is_monitor, &mut decoder.names);
                self.run(parser, episode, span, decoder, sink, notes)
            }
            Syntax::Json(root) => {
                let repeats = S::TAKES_REPEATS && !is_monitor && decoder.names.admits_all();
                let parser = json::Lines::new(*root, is_monitor, repeats, decoder);
                self.run(parser, episode, span, decoder, sink, notes)
            }
        }
    }

    fn run<P: Parser>(
        &mut self,
        mut parser: P,
        episode: Option<monitor::Columns>,
        span: Range<u64>,
        decoder: &mut Decoder,
        sink: &mut impl Sink,
        notes: &mut Notes,
    ) -> Result<Scanned> {
        let (source, policy, holds_back) = (self.window.source, self.on_bad_lines, self.holds_back);
        let block = self.window.io.tuning.block;
        let mut scanned = Scanned { end: span.start, ..Scanned::default() };
        let mut size = block;
        'blocks: while scanned.end < span.end {
            let start = scanned.end;
            let end = span.end.min(start + size as u64);
            let mut text = self.window.get(start..end)?;
            let beyond = match end {
                _ if end < span.end => Beyond::More,
                _ if end == source.len() && (holds_back || !text.ends_with(b"\n")) => Beyond::Unwritten,
                _ => Beyond::Boundary,
            };
            if beyond == Beyond::More || holds_back {
                text = &text[..memrchr(b'\n', text).map_or(0, |index| index + 1)];
            }
            let expected = if self.is_patient { Beyond::More } else { beyond };
            while !text.is_empty() {
                let (mut outcome, mut len) = parser.parse(text, expected, decoder, sink);
                let line = &text[..len];
                let position = Position::Line(scanned.end);
                if let Line::RowWithClash(id) = outcome {
                    let name = &decoder.names.get(id).text;
                    let cause = || format!("two keys flatten to {name:?}, and the later wins; try another key_sep");
                    notes.add(Topic::SameName, || (source.place(position), cause()));
                    outcome = Line::Row;
                }
                if let (Line::Row, Some(episode)) = (&outcome, &episode)
                    && let Err(cause) = episode.check(&mut decoder.record, line)
                {
                    outcome = Line::Bad(cause);
                }
                let is_torn = !line.ends_with(b"\n");
                let mut last_line = |cause: &str| {
                    if policy != OnBadLines::Skip {
                        notes.add(Topic::LastLine, || (source.place(position), format!("the last line {cause}")));
                    }
                };
                let cause = match outcome {
                    Line::Row if is_torn && P::LAST_VALUE_MAY_BE_CUT && episode.is_some() => {
                        last_line("has no line end, so it may be cut; left out");
                        None
                    }
                    Line::Row | Line::RowWithClash(_) => match decoder.deliver(line, position, sink)? {
                        Verdict::Keep => {
                            if is_torn && P::LAST_VALUE_MAY_BE_CUT {
                                last_line("has no line end, so its last cell may be cut");
                            }
                            let (rows, more) = parser.parse_alike(&text[len..], decoder, sink);
                            scanned.rows += 1 + rows;
                            len += more;
                            None
                        }
                        Verdict::Pass => None,
                        Verdict::Bad(cause) => Some(cause),
                    },
                    Line::Blank => None,
                    Line::Restart => {
                        sink.restart();
                        None
                    }
                    Line::Open if beyond == Beyond::More => break,
                    Line::Open if holds_back => {
                        scanned.is_open = true;
                        break 'blocks;
                    }
                    Line::Open => Some(String::new()),
                    Line::Bad(cause) => Some(cause),
                    Line::PastLimit(cause) => return Err(Error::at(source.place(position), cause)),
                };
                match cause {
                    None => {}
                    Some(cause) if !is_torn => notes.bad_line(policy, || (source.place(position), cause))?,
                    Some(_) if source.is_live() => {}
                    Some(_) => last_line("is unfinished; left out"),
                }
                scanned.end += len as u64;
                text = &text[len..];
            }
            if scanned.end == start && size >= limits::RECORD_BYTES {
                return Err(Error::at(source.place(Position::Line(start)), limits::record_too_long()));
            } else if beyond != Beyond::More {
                break;
            } else if start == span.start && scanned.end > start {
                let rest = span.end - scanned.end;
                sink.expect((rest.div_ceil(scanned.end - start) as usize).saturating_mul(scanned.rows), rest);
            }
            size = if scanned.end == start { (size * 2).min(limits::RECORD_BYTES) } else { block.max(size / 2) };
        }
        parser.finish(sink);
        Ok(scanned)
    }
}
