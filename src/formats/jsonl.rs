//! JSON lines: one object to a line, as Ray Tune, Stable-Baselines and much home-made code write them.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::{self, Finder};

use super::json::{holds_settings, is_history_on_one_line, keys_of};
use super::optuna;
use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::base::words;
use crate::call::Options;
use crate::log::restored::{self, ITERATION, SINCE_RESTORE};
use crate::log::resume::Sign;
use crate::log::{Access, Embedded, Format, Out, Scanned, Sniff, Stream, lines, long, plain_name};
use crate::record::Kind;
use crate::source::Window;
use crate::syntax::json::{self, Root};
use crate::syntax::lines::line_start_before;
use crate::syntax::number;
use crate::syntax::text::{first_content, first_line, strip_bom};

pub static FORMAT: Format = Format {
    file_names: &["result.json", "*.json", "*.jsonl", "*.ndjson"],
    sniff,
    header_parameters: Some(settings),
    ..Format::new("jsonl", Access::Lines(open))
};

/// A file with nothing in it yet is as good an empty log of this format as of any.
fn sniff(head: &[u8]) -> Sniff {
    match first_content(head) {
        Some([b'{', ..] | [b'\n']) => Sniff::Yes,
        Some([]) => Sniff::SoFar,
        Some(_) if is_mostly_objects(head) => Sniff::Yes,
        _ => Sniff::No,
    }
}

/// Some scripts print their arguments to the log before its first row.
fn is_mostly_objects(head: &[u8]) -> bool {
    let lines = || head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let objects = lines().filter(|line| line.starts_with(b"{\"") && line.ends_with(b"}")).count();
    objects > 0 && 2 * objects + 1 >= lines().count()
}

fn open(window: &mut Window, options: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    let name = plain_name(window.source.path());
    // A log under one of its usual names is spared the read.
    let is_usual = || super::REGISTRY.iter().any(|(_, names)| names.contains(&&*name));
    if options.format.is_none() && !is_usual() && (optuna::FORMAT.sniff)(window.after(0, 64)?) == Sniff::Yes {
        return Err(optuna::refusal(window.source.path()));
    }
    let root = if name == "result.json" { Root::TuneResult } else { Root::Log };
    let start = if name.ends_with(".log.json") && options.format.is_none() { after_setup(window)? } else { Some(0) };
    // Tune and Stable-Baselines write no long tables, so their logs are spared this read too.
    let may_be_long = options.format.is_none() && !matches!(&*name, "result.json" | "progress.json");
    let roles = if may_be_long { long_roles(window)? } else { None };
    Ok(long::pivoted(JsonLines { root, start }, roles, options))
}

/// The settings that a script has written into its first line, under a key such as `config`.
fn settings(window: &mut Window, _: &Options) -> Result<Option<Embedded>> {
    const LONGEST: usize = 256 << 10;
    // Tune repeats them in every row.
    if plain_name(window.source.path()) == "result.json" {
        return Ok(None);
    }
    let size = if window.after(0, 4096)?.contains(&b'\n') { 4096 } else { LONGEST };
    let members = json::members(strip_bom(first_line(window.after(0, size)?))).unwrap_or_default();
    // A line with a result is a row like the others, each of which may have settings of its own.
    let is_row = members.iter().any(|(key, _)| words::is_metric(key) && words::is_result(key));
    let (_, held) = members.into_iter().find(|(key, value)| !is_row && holds_settings(key, value)).unzip();
    Ok(held.map(|held| Embedded { json: String::from_utf8_lossy(held).into(), is_text: false }))
}

/// The roles of the keys in the first line, if they are those of a long table.
fn long_roles(window: &mut Window) -> Result<Option<long::Roles>> {
    /// A row of a long table has only a few short cells.
    const LONGEST: usize = 1024;
    let line = strip_bom(first_line(window.after(0, LONGEST)?));
    let members = memmem::find(line, b"alue\"").and_then(|_| json::members(line));
    Ok(members.and_then(|members| long::Roles::of(&Vec::from_iter(members.into_iter().map(|(key, _)| key)))))
}

/// MMCV describes the machine and the experiment in a first line, which is no row. `None` until that line is whole.
fn after_setup(window: &mut Window) -> Result<Option<u64>> {
    const LONGEST: usize = 256 << 10;
    const KEYS: [&str; 3] = ["env_info", "exp_name", "mmdet_version"];
    let line = first_line(window.after(0, LONGEST)?);
    let is_setup = line.trim_ascii() == b"{}" || keys_of(strip_bom(line)).iter().any(|key| KEYS.contains(&&**key));
    Ok((line.ends_with(b"\n") || line.len() == LONGEST).then(|| match line.last() {
        Some(b'\n') if is_setup => line.len() as u64,
        _ => 0,
    }))
}

/// Refuses a history that `json.dump` wrote on one line, under a name that means lines. It is no row of lists.
fn refuse_history(window: &mut Window) -> Result<()> {
    let (path, len) = (window.source.path(), window.source.len());
    if window.get(len - 1..len)? != b"\n" && is_history_on_one_line(window.get(0..len)?) {
        return Err(Error::log(path, json::ONE_DOCUMENT));
    }
    Ok(())
}

thread_local! {
    /// The keys that show a restore. Preparing a search costs as much as making it.
    static COUNTS: [Finder<'static>; 2] = [ITERATION, SINCE_RESTORE].map(Finder::new);
}

/// The integer under `key` in `line`, found without parsing the line.
fn integer(line: &[u8], key: &Finder) -> Option<i64> {
    key.find_iter(line).find_map(|at| {
        let value = line[at + key.needle().len()..].strip_prefix(b"\":")?.trim_ascii_start();
        let (number, _) = number::scan::<true>(value, 0).filter(|_| line[..at].ends_with(b"\""))?;
        (number.kind == Kind::Int).then_some(number.bits as i64)
    })
}

#[derive(PartialEq)]
struct JsonLines {
    root: Root,
    /// Where the rows start, if that is known yet.
    start: Option<u64>,
}

impl Stream for JsonLines {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        let is_all = span == (0..window.source.len());
        let scanned = lines::scan(json::Lines::new(self.root, out.takes_changes(), out.decoder), window, span, out)?;
        let has_lists = || out.decoder.record.cells.iter().any(|cell| cell.value.kind.is_list());
        if is_all && out.kept == 1 && out.decoder.names.options().format.is_none() && has_lists() {
            refuse_history(window)?;
        }
        Ok(scanned)
    }

    fn start(&self) -> u64 {
        self.start.unwrap_or(0)
    }

    fn ends_steadily(&self, window: &mut Window, body: Range<u64>) -> Result<bool> {
        const LINES: usize = 4;
        // One read that is likely to hold them costs less than the several that would find them.
        window.get(body.end.saturating_sub(4096).max(body.start)..body.end)?;
        let start = line_start_before(window, body.clone(), LINES)?;
        Ok(json::ends_steadily(window.get(start..body.end)?))
    }

    fn sign(&self) -> Sign {
        Sign::Counter(SINCE_RESTORE)
    }

    fn counters(&self) -> Vec<Arc<str>> {
        vec![ITERATION.into()]
    }

    fn rows_since_restore(&self, window: &mut Window, body: Range<u64>) -> Result<Option<usize>> {
        restored::rows_since(window, body, |line| {
            COUNTS.with(|[iteration, since]| {
                let since = integer(line, since)?;
                Some([integer(line, iteration)?, since])
            })
        })
    }

    fn is_settled_by(&self, _: u64) -> bool {
        self.start.is_some()
    }

    fn check_start(&self, window: &mut Window) -> Result<()> {
        json::check_start(window)
    }
}
