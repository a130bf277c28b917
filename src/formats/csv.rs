//! Tables under a header line, as Lightning, Keras, Stable-Baselines and spreadsheets write them.

use std::ops::Range;
use std::sync::Arc;

use super::monitor;
use crate::base::error::{Error, Result, excerpt};
use crate::base::notes::Notes;
use crate::base::words;
use crate::call::Options;
use crate::log::restored::{self, ITERATION, SINCE_RESTORE};
use crate::log::resume::Sign;
use crate::log::{Access, Format, Out, Scanned, Sniff, Stream, lines, long};
use crate::record::{ColumnId, Kind, Names};
use crate::source::Window;
use crate::syntax::csv::{self, DELIMITERS, Dialect, prose};
use crate::syntax::lines::whole_lines;
use crate::syntax::text::{first_content, first_line};

pub static FORMAT: Format =
    Format { file_names: &["*.csv", "*.tsv", "progress.txt"], sniff, ..Format::new("csv", Access::Lines(open)) };

fn sniff(head: &[u8]) -> Sniff {
    let line = first_content(head).unwrap_or_default();
    let is_text = str::from_utf8(line).is_ok() && !line.contains(&0);
    if is_text && !line.iter().any(|byte| DELIMITERS.contains(byte)) {
        // Only a row can show that words with spaces between them are a header.
        let rows = head.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#"));
        let row = rows
            .filter(|line| !line.trim_ascii().is_empty() && !prose::is_rule(line))
            .take(2)
            .find(|line| prose::is_spaced_row(line));
        return Sniff::by_line(row.unwrap_or_default(), row.is_some() && !prose::is_prose(head));
    }
    Sniff::by_line(line, is_text && !prose::is_prose(head))
}

fn open(window: &mut Window, options: &Options, notes: &mut Notes) -> Result<Arc<dyn Stream>> {
    // A monitor stays one under another name.
    if options.format.is_none() && monitor::is_header(window.after(0, csv::HEAD)?) {
        return monitor::open(window, options, notes);
    }
    let (path, head) = (window.source.path(), window.after(0, csv::HEAD)?);
    if options.format.is_none() && options.has_header && prose::is_labelled(head) {
        let cause = format!("this is console output, not a table: it starts with {}", excerpt(first_line(head)));
        return Err(Error::log(path, cause + "; pass format=\"text\""));
    }
    let (mut dialect, start) = csv::read_header(window, options, options.has_header, notes)?;
    dialect.rename(&options.new_columns).map_err(|cause| Error::log(path, cause))?;
    let roles = long::Roles::of(&dialect.names).filter(|_| options.format.is_none());
    Ok(long::pivoted(Table { dialect, start }, roles, options))
}

#[derive(PartialEq)]
struct Table {
    dialect: Dialect,
    start: u64,
}

impl Stream for Table {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        lines::scan(csv::RowParser::new(&self.dialect, &[], &mut out.decoder.names), window, span, out)
    }

    fn start(&self) -> u64 {
        self.start
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        self.dialect.columns(names)
    }

    fn boundary_before(&self, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        self.dialect.boundary_before(window, span, rows)
    }

    fn header(&self) -> &[String] {
        &self.dialect.names
    }

    /// A script that is started again writes its header again.
    fn sign(&self) -> Sign {
        if self.header().iter().any(|name| name == SINCE_RESTORE) {
            Sign::Counter(SINCE_RESTORE)
        } else {
            Sign::Reported
        }
    }

    fn counters(&self) -> Vec<Arc<str>> {
        match self.sign() {
            Sign::Counter(_) => vec![ITERATION.into()],
            _ => words::outer_counters(self.header().iter().map(String::as_str)),
        }
    }

    fn rows_since_restore(&self, window: &mut Window, body: Range<u64>) -> Result<Option<usize>> {
        restored::rows_since(window, body, |line| self.dialect.integers(line, [ITERATION, SINCE_RESTORE]))
    }

    /// A table's first rows decide which line is its header, and what its decimal mark is.
    fn is_settled_by(&self, len: u64) -> bool {
        self.header().is_empty() || len >= 4 * (self.start + csv::HEAD as u64)
    }

    /// SB3 widens a table by overwriting it from the start. Meanwhile it ends in old rows, which are too short, and
    /// the line where new meets old can look like a row that was never written.
    fn may_be_half_overwritten(&self, window: &mut Window) -> Result<bool> {
        let (floor, end) = (self.start.min(window.source.len()), whole_lines(window)?);
        let start = self.boundary_before(window, floor..end.max(floor), 1)?.min(end);
        Ok(self.dialect.is_short(window.get(start..end)?))
    }

    /// A writer that adds a column changes the header first, so rows that were read before this passes belong under it.
    fn check_header(&self, window: &Window) -> Result<()> {
        let (source, len) = (window.source, self.start.min(window.source.len()) as usize);
        let has_changed = source.is_live() && !self.dialect.heads(&source.read(0, len, window.io.cancellation)?);
        if has_changed { Err(source.raced()) } else { Ok(()) }
    }
}
