//! trackio's projects. A row is one call of `log`, and a run has no recorded state.

mod database;
mod inbox;

use std::borrow::Cow;

use memchr::memmem;

use crate::base::error::{Error, Position, Result};
use crate::log::{Access, Format, Out, STEP, WALL_TIME, metric_column};
use crate::record::{Span, Value};
use crate::syntax::json::{self, Flattener, Root};
use crate::syntax::time;

pub static FORMAT: Format = Format {
    archive: Some(&database::ARCHIVE),
    ..Format::new("trackio", Access::Whole(|window| Err(Error::log(window.source.path(), "not a database of trackio"))))
};

/// Reports one call of `log`, whose `metrics` are a JSON object and whose `timestamp` is ISO 8601.
fn emit(step: Option<Value>, timestamp: &str, metrics: &[u8], position: Position, out: &mut Out) -> Result<()> {
    let metrics = with_bare_non_finite(metrics);
    let own = [STEP, WALL_TIME].map(|name| out.decoder.names.intern(name));
    match Flattener::new(Root::Log).parse(&metrics, out.decoder) {
        Ok(clash) => clash.into_iter().for_each(|column| out.clash(position, column)),
        Err(fault) => return out.bad(position, fault.describe(&metrics)),
    }
    let (record, names) = (&mut out.decoder.record, &mut out.decoder.names);
    for cell in record.cells.iter_mut().filter(|cell| own.contains(&cell.column)) {
        cell.column = metric_column(&names.get(cell.column).text.clone(), names);
    }
    record.push(own[0], step.unwrap_or(Value::NULL));
    record.push(own[1], time::seconds(timestamp).map_or(Value::NULL, |time| Value::float(time, Span::default())));
    record.cells.rotate_right(own.len());
    out.row(&metrics, position)
}

/// The parameters in a run's `config`, without the keys that trackio adds. One that is no object is left for the
/// reader of parameters to refuse.
fn parameters(config: &[u8]) -> Vec<u8> {
    let config = with_bare_non_finite(config);
    let own =
        |members: Vec<(String, &[u8])>| json::object(members.into_iter().filter(|(key, _)| !key.starts_with('_')));
    json::members(&config).map_or_else(|| config.to_vec(), own)
}

/// trackio writes a number that is not finite as a string. This takes the quotes off such values.
fn with_bare_non_finite(json: &[u8]) -> Cow<'_, [u8]> {
    let mut json = Cow::Borrowed(json);
    for word in [&br#""NaN""#[..], br#""Infinity""#, br#""-Infinity""#] {
        let is_value = |&start: &usize| {
            matches!(json[..start].trim_ascii_end().last(), Some(b':' | b',' | b'['))
                && json[start + word.len()..].trim_ascii_start().first() != Some(&b':')
        };
        for start in memmem::find_iter(&json, word).filter(is_value).collect::<Vec<_>>() {
            (json.to_mut()[start], json.to_mut()[start + word.len() - 1]) = (b' ', b' ');
        }
    }
    json
}
