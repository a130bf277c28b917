//! TOML parameters as JSON.

use toml::de::{DeTable, DeValue};

use super::json;
use super::text::strip_bom;
use crate::base::limits;

/// The JSON for a document, with keys in the order written and dates as text. The parser bounds the nesting.
pub fn to_json(bytes: &[u8]) -> Result<Vec<u8>, String> {
    if bytes.len() > limits::TOML_BYTES {
        return Err(format!("larger than the limit of {} MiB for TOML", limits::TOML_BYTES >> 20));
    }
    let text = str::from_utf8(strip_bom(bytes)).map_err(|_| "the text is not UTF-8; save the file as UTF-8")?;
    let document = DeTable::parse(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        format!("invalid TOML ({}) at line {}", error.message(), memchr::memchr_iter(b'\n', before).count() + 1)
    })?;
    Ok(table(document.get_ref()))
}

fn table(table: &DeTable) -> Vec<u8> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    json::object(entries.into_iter().map(|(key, own)| (key.get_ref(), value(own.get_ref()))))
}

fn value(value: &DeValue) -> Vec<u8> {
    match value {
        DeValue::Table(own) => table(own),
        DeValue::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| self::value(item.get_ref())).collect();
            [&b"["[..], &items.join(&b", "[..]), b"]"].concat()
        }
        DeValue::String(text) => json::quote(text).into(),
        DeValue::Boolean(truth) => truth.to_string().into(),
        DeValue::Datetime(time) => json::quote(&time.to_string()).into(),
        DeValue::Float(float) => {
            float.as_str().parse().map_or_else(|_| json::quote(float.as_str()), json::float).into()
        }
        DeValue::Integer(int) => i128::from_str_radix(int.as_str(), int.radix())
            .map_or_else(|_| json::quote(&int.to_string()), |int| int.to_string())
            .into(),
    }
}
