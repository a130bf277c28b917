//! Finding where a row starts, without reading the file from its beginning.

use std::ops::Range;

use super::event::{self, Event};
use super::frames::{self, LARGE};
use super::plugins::Plugins;
use super::rewind::{Found, Rewind};
use crate::base::error::Result;
use crate::source::{Io, Source, Window};

/// How far the chain of records must go on before a boundary. No smaller unfinished record can pass off its payload.
const MARGIN: u64 = 4096;
/// A log whose step never changes has this many records counted as a row.
const RECORDS_IN_A_ROW: usize = 64;

/// Finds a record that surely starts a row, about `rows` rows before the end of `span`. Failing that, its start.
pub fn row_start_before(plugins: &Plugins, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
    let (source, io, floor) = (window.source, window.io, span.start);
    let mut records = Rewind::new(window, span)?;

    let (mut step, mut changes, mut count) = (None, 0, 0);
    while changes < rows && count / RECORDS_IN_A_ROW < rows {
        let Some(record) = records.previous()? else { return Ok(floor) };
        let own = record.bytes.get(frames::HEADER..).and_then(event::step_and_rest).map(|(step, _)| step);
        changes += usize::from(std::mem::replace(&mut step, own) != own);
        count += 1;
    }

    let mut later: Option<(u64, Ends)> = None;
    let boundary = loop {
        let Some(record) = records.previous()? else { return Ok(floor) };
        match (points_in(&record, plugins, source, io)?, later.take()) {
            (Points::None, kept) => later = kept,
            (Points::Some(own), Some((at, next))) if own.step != next.step || own.last_tag == next.first_tag => {
                break at;
            }
            (Points::Some(own), _) => later = Some((record.at, own)),
            (Points::Unknown, _) => {}
        }
    };

    while let Some(record) = records.previous()? {
        if record.at + MARGIN <= boundary {
            return Ok(boundary);
        }
    }
    Ok(if records.is_done() { boundary } else { floor })
}

enum Points {
    None,
    Some(Ends),
    /// The record is damaged, or too large to look into.
    Unknown,
}

/// What decides whether the points of one record share a row with those of its neighbours.
struct Ends {
    step: i64,
    first_tag: Vec<u8>,
    last_tag: Vec<u8>,
}

fn points_in(record: &Found, plugins: &Plugins, source: &Source, io: Io) -> Result<Points> {
    if record.len > LARGE as u64 {
        return Ok(frames::bulk_tag(record.bytes, record.len).map_or(Points::Unknown, |_| Points::None));
    } else if (record.bytes.len() as u64) < record.len || !frames::is_sound(record.bytes) {
        return Ok(Points::Unknown);
    }
    let mut scalars = Vec::new();
    let Ok(event) = Event::parse(frames::payload(record.bytes), &mut scalars) else { return Ok(Points::None) };
    plugins.sift(&mut scalars, source, io)?;
    Ok(match (scalars.first(), scalars.last()) {
        (Some(first), Some(last)) => {
            Points::Some(Ends { step: event.step, first_tag: first.tag.into(), last_tag: last.tag.into() })
        }
        _ => Points::None,
    })
}
