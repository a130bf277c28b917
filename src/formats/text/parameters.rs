//! The settings that a job prints before its first row. They are parsed, and never evaluated.

use super::outline::Outline;
use super::screen::Piece;
use super::shapes::is_code;
use crate::base::error::Result;
use crate::base::words;
use crate::call::Options;
use crate::log::Embedded;
use crate::source::Window;
use crate::syntax::{json, python};

/// The most bytes that are searched.
const HEAD: u64 = 256 << 10;
/// So many brackets are tried, each of which may cost a pass over the head.
const TRIES: usize = 32;
/// One of these names tells a list of settings from one of versions or devices.
const USUAL: [&str; 5] = ["lr", "learning_rate", "batch_size", "seed", "epochs"];

/// Names, each with its value as JSON.
type Members = Vec<(String, String)>;

/// Finds argparse's `Namespace(...)`, else a dict or a `TrainingArguments(...)`, else a list with a setting to a line.
pub fn printed(window: &mut Window, _: &Options) -> Result<Option<Embedded>> {
    let outline = Outline::of(window)?;
    let has_start = !outline.counters.is_empty();
    let end = if has_start { outline.start } else { window.source.len() };
    let (mut piece, mut text) = (Piece::default(), String::new());
    for raw in window.get(0..end.min(HEAD))?.split_inclusive(|&byte| byte == b'\n') {
        piece.set(0, raw);
        text.extend([outline.split(&piece).1, "\n"]);
    }
    // In a log without counters, nothing but its names tells a dict of settings from a row.
    let is_result = |(name, value): &(String, String)| {
        words::is_metric(name) && !words::has_any(name, &["lr", "learning"]) && value.parse::<f64>().is_ok()
    };
    let is_settings = |members: &Members| members.len() > 1 && (has_start || !members.iter().any(is_result));
    let found =
        || openings(&text).take(TRIES).filter_map(|(name, start)| Some((name, python::printed_members(start)?)));
    let namespace = found().find(|(name, members)| *name == "Namespace" && !members.is_empty());
    let members = namespace.map(|(_, members)| members).or_else(|| {
        let candidates = found().map(|(_, members)| members).chain(listed(&text));
        candidates.filter(is_settings).min_by_key(|members| !has_usual(members))
    });
    Ok(members.map(|members| Embedded { json: object(members), is_text: true }))
}

fn has_usual(members: &Members) -> bool {
    members.iter().any(|(name, _)| USUAL.iter().any(|usual| name.eq_ignore_ascii_case(usual)))
}

/// The first bracket of each line that may open settings: the name of its class, if it has one, and `text` from it on.
fn openings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    lines.filter(|(_, line)| !line.starts_with("  ") && !is_code(line)).filter_map(|(start, line)| {
        line.match_indices(['(', '{']).find_map(|(index, bracket)| {
            let name = line[..index].rsplit(|char: char| !char.is_alphanumeric()).next()?;
            let is_class = ["Namespace", "Arguments", "Args", "Config"].iter().any(|end| name.ends_with(end));
            let has_keys = || text[start + index + 1..].trim_start().starts_with(['\'', '"']);
            (if bracket == "(" { is_class } else { has_keys() }).then(|| (name, &text[start + index..]))
        })
    })
}

/// The first run of lines like `lr: 0.1`, or Megatron's `lr ...... 0.1`, that is long enough and has a usual name.
fn listed(text: &str) -> Option<Members> {
    const FEWEST: usize = 4;
    let settings: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).map(setting).collect();
    let mut runs = settings.split(Option::is_none).map(|run| run.iter().flatten().cloned().collect::<Members>());
    runs.find(|run| run.len() >= FEWEST && has_usual(run))
}

/// The setting that a line ends in, after whatever its logger puts first.
fn setting(line: &str) -> Option<(String, String)> {
    let dotted = line.split_once(" ...").map(|(name, value)| (name, value.trim_start_matches('.')));
    let (before, value) = dotted.or_else(|| line.rsplit_once(": ")).or_else(|| line.strip_suffix(':').zip(Some("")))?;
    let name = before.split_whitespace().next_back().filter(|name| name.chars().all(is_in_name))?;
    if !name.starts_with(char::is_alphabetic) || value.contains(" = ") {
        return None;
    }
    Some((name.into(), python::printed(value)))
}

fn is_in_name(char: char) -> bool {
    char.is_alphanumeric() || matches!(char, '_' | '.' | '-')
}

/// The JSON object of `members`. Of several with one name, the first counts.
fn object(mut members: Members) -> String {
    let mut seen = foldhash::HashSet::default();
    members.retain(|(name, _)| !name.is_empty() && seen.insert(name.clone()));
    String::from_utf8_lossy(&json::object(members)).into()
}
