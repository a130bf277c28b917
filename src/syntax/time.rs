//! Times as Python's `datetime` spells them.

use chrono::{DateTime, NaiveDateTime};

/// An ISO 8601 time in seconds since 1970. One without a zone is taken to be in UTC.
pub fn seconds(text: &str) -> Option<f64> {
    let naive = || text.parse::<NaiveDateTime>().map(|time| time.and_utc().fixed_offset());
    let time = DateTime::parse_from_rfc3339(text).or_else(|_| naive()).ok()?;
    Some(time.timestamp_micros() as f64 / 1e6)
}
