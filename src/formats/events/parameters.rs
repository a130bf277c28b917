//! A run's parameters inside its event files: the hparams plugin's, a Markdown table, or JSON logged as text.

use std::ops::ControlFlow;

use super::event::{self, SummaryValue};
use super::frames::{self, Visitor};
use super::rewind::Rewind;
use super::tensor;
use crate::base::error::Result;
use crate::call::Options;
use crate::log::{Embedded, search_on};
use crate::source::Window;
use crate::syntax::protobuf::{self, Field, Malformed};
use crate::syntax::{json, literal};

const HPARAMS_TAG: &[u8] = b"_hparams_/session_start_info";
/// How many records at each end of a file are searched when its middle is not to be read.
const NEAR_THE_END: usize = 200;

/// Finds the last parameters in a file, without decoding its points.
pub fn search(window: &mut Window, options: &Options) -> Result<Option<Embedded>> {
    let len = window.source.len();
    let search = search_on(window, options, |window, search: &mut Search, mut start| {
        if start == 0 && options.skims_parameters {
            search.records_left = NEAR_THE_END;
            let head_end = frames::scan(window, 0..len, search)?;
            start = start_of_last_records(window, head_end)?;
        }
        window.source.consider_mapping(len - start, options.memory_map);
        search.records_left = usize::MAX;
        frames::scan(window, start..len, search)
    })?;
    let found = |json, is_text| Embedded { json, is_text };
    Ok(search.hparams.map(|json| found(json, false)).or(search.text.map(|json| found(json, true))))
}

fn start_of_last_records(window: &mut Window, floor: u64) -> Result<u64> {
    let mut start = window.source.len();
    let mut records = Rewind::new(window, floor..start)?;
    for _ in 0..NEAR_THE_END {
        let Some(record) = records.previous()? else { return Ok(floor) };
        start = record.at;
    }
    Ok(start)
}

/// The latest parameters of either kind, as JSON.
#[derive(Clone, Default)]
struct Search {
    hparams: Option<String>,
    text: Option<String>,
    records_left: usize,
}

impl Visitor for Search {
    /// Passes over records of one value by their tags. Four lengths that agree vouch for one as well as a checksum does.
    fn take_ahead(&mut self, _: u64, bytes: &[u8]) -> Result<usize> {
        let (mut rest, mut records_left, mut stamp_len) = (bytes, self.records_left, 0);
        while records_left > 1
            && let Some((record, after)) = frames::claimed_len(rest).and_then(|len| rest.split_at_checked(len as usize))
        {
            let payload = frames::payload(record);
            frames::prefetch(after);
            // The time and the step nearly always take as many bytes as they did in the last record.
            if !payload.get(stamp_len..).is_some_and(event::is_plain_scalar) {
                if event::sole_value(payload).is_none_or(|(tag, _)| self.wants_bulk(tag)) {
                    break;
                }
                stamp_len = event::step_and_rest(payload).map_or(0, |(_, rest)| payload.len() - rest.len());
            }
            (rest, records_left) = (after, records_left - 1);
        }
        self.records_left = records_left;
        Ok(bytes.len() - rest.len())
    }

    fn wants_bulk(&self, tag: &[u8]) -> bool {
        tag == HPARAMS_TAG || names_parameters(tag)
    }

    fn record(&mut self, _: u64, record: &[u8]) -> Result<ControlFlow<()>> {
        self.records_left -= 1;
        // A record that is no event is reported by whoever reads the rows.
        _ = event::values(frames::payload(record), |value| {
            if value.tag == HPARAMS_TAG {
                self.hparams = Some(hparams(&value)?);
            } else if let Some(text) = value.tensor.filter(|_| names_parameters(value.tag)).and_then(tensor::text) {
                self.text = json_object(text).or_else(|| markdown_table(text)).or(self.text.take());
            }
            Ok(())
        });
        Ok(if self.records_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

/// Whether a text's tag is like CleanRL's `hyperparameters`, or is Hugging Face's `args`.
fn names_parameters(tag: &[u8]) -> bool {
    let tag = tag.strip_suffix(b"/text_summary").unwrap_or(tag);
    let starts_with =
        |start: &str| tag.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()));
    ["hyperparam", "hyper_param", "hyper-param", "hyper param", "hparam"].into_iter().any(starts_with)
        || ["args", "config", "params", "parameters"]
            .into_iter()
            .any(|name| tag.len() == name.len() && starts_with(name))
}

fn json_object(text: &str) -> Option<String> {
    let mut json = jiter::Jiter::new(text.as_bytes()).with_allow_inf_nan();
    let is_object = json.peek().ok()? == jiter::Peek::Object && json.next_skip().is_ok() && json.finish().is_ok();
    is_object.then(|| text.into())
}

/// Reads a table of names and of values as Python prints them. A value may hold bars and line ends of its own.
fn markdown_table(text: &str) -> Option<String> {
    let lines: Vec<_> = text.trim().lines().collect();
    let share_a_row =
        |line: &&str, next: &&str| !(line.trim_end().ends_with('|') && next.trim_start().starts_with('|'));
    let row = |lines: &[&str]| Some(lines.join("\n").trim().strip_prefix('|')?.strip_suffix('|')?.to_owned());
    let rows: Vec<_> = lines.chunk_by(share_a_row).map(row).collect::<Option<_>>()?;
    let [_heading, rule, rows @ ..] = &rows[..] else { return None };
    if rule.matches('|').count() != 1 || !rule.chars().all(|char| "|-: ".contains(char)) {
        return None;
    }
    let entry =
        |(name, value): (&str, &str)| format!("{}: {}", json::quote(name.trim()), literal::to_json(value.trim()));
    let entries: Vec<_> = rows.iter().filter_map(|row| row.split_once('|')).map(entry).collect();
    Some(format!("{{{}}}", entries.join(", ")))
}

/// Reads the map of a `SessionStartInfo`, which lies in the content of the value's plugin data.
fn hparams(value: &SummaryValue) -> Result<String, Malformed> {
    let mut entries = Vec::new();
    protobuf::fields(protobuf::bytes(protobuf::bytes(value.plugin, 2)?, 3)?, |number, field| {
        if let (1, Field::Bytes(entry)) = (number, field) {
            entries.push(format!("{}: {}", quote(protobuf::bytes(entry, 1)?)?, hparam(protobuf::bytes(entry, 2)?)?));
        }
        Ok(())
    })?;
    // A protobuf map has no order of its own.
    entries.sort();
    Ok(format!("{{{}}}", entries.join(", ")))
}

fn quote(text: &[u8]) -> Result<String, Malformed> {
    str::from_utf8(text).map(json::quote).map_err(|_| Malformed)
}

fn hparam(value: &[u8]) -> Result<String, Malformed> {
    let mut text = "null".to_owned();
    protobuf::fields(value, |number, field| {
        match (number, field) {
            (2, Field::Fixed64(bytes)) => text = json::float(f64::from_le_bytes(*bytes)),
            (3, Field::Bytes(string)) => text = quote(string)?,
            (4, Field::Varint(flag)) => text = (flag != 0).to_string(),
            _ => {}
        }
        Ok(())
    })?;
    Ok(text)
}
