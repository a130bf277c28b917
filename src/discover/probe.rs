//! Small questions about a log that take a read of its start or its end.

use std::path::Path;
use std::sync::Arc;

use super::sample::{DOCUMENT, HEAD, Sample};
use super::{Found, learners};
use crate::base::error::Result;
use crate::base::notes::OnBadLines;
use crate::base::pattern::Pattern;
use crate::call::{Call, Options};
use crate::engine::{Parsed, Portion, Reader};
use crate::formats;
use crate::log::{Access, STEP, TrackedFs};
use crate::record::{Kind, Names, OwnedRow, Slots};
use crate::source::Stamp;
use crate::table::TextColumns;

/// The value of `result`, or `None` if a file could not be read. Whoever reads its rows reports that.
pub fn unless_unreadable<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.ends_call() { Err(error) } else { Ok(None) })
}

/// The last `rows` of `log` in one column, or in none. With `skips_nulls`, those are rows that have a value there.
fn end(log: &Found, column: Option<&str>, skips_nulls: bool, rows: usize, call: &Call) -> Result<Parsed> {
    let options = Options {
        having: column.filter(|_| skips_nulls).map(Into::into),
        columns: Some(column.into_iter().map(|name| Pattern::exact(name.into())).collect()),
        on_bad_lines: OnBadLines::Skip,
        ..(**call.options).clone()
    };
    let call = &Call { options: &Arc::new(options), last: Some(rows), ..*call };
    let mut reader = Reader::new(log.path(), TextColumns::default(), call);
    reader.log(&*log.identify(call)?, &Portion::Rows)?;
    reader.finish()
}

/// Whether `log` has any row. Fails if it cannot be read as a log.
pub fn has_a_row(log: &Found, call: &Call) -> Result<bool> {
    Ok(end(log, None, false, 1, call)?.tables.iter().any(|table| table.rows() > 0))
}

/// Whether `log` can be read, and has a row.
pub fn shows_a_row(log: &Found, fs: &TrackedFs) -> Result<bool> {
    Ok(unless_unreadable(has_a_row(log, fs.call))? == Some(true))
}

/// The last number that `log` has in `column`.
pub fn last_number(log: &Found, column: &str, fs: &TrackedFs) -> Result<Option<f64>> {
    log.members().iter().for_each(|member| fs.announce(&member.path));
    let parsed = unless_unreadable(end(log, Some(column), true, 1, fs.call))?.unwrap_or_default();
    Ok(parsed.tables.iter().find_map(|table| table.cells(column)?.number(0)?.as_float()))
}

/// The first number that `log` has in `column`, if that is among its first rows.
pub fn first_number(log: &Found, column: &str, fs: &TrackedFs) -> Result<Option<f64>> {
    Ok(start_of(log, fs)?.and_then(|sample| sample.column(column)?.first()))
}

/// The last value that `log` has in `column`, as a row with that one cell.
pub fn last_value(log: &Found, column: &str, fs: &TrackedFs, names: &mut Names) -> Result<Option<OwnedRow>> {
    log.members().iter().for_each(|member| fs.announce(&member.path));
    let parsed = unless_unreadable(end(log, Some(column), true, 1, fs.call))?.unwrap_or_default();
    let Some(table) = parsed.tables.iter().find(|table| table.has_value(column, 0)) else { return Ok(None) };
    let (mut row, id) = (OwnedRow::default(), names.intern_verbatim(column));
    table.fill_with_latest(&mut row.record, &mut Slots::default(), names);
    row.record.cells.retain(|cell| cell.column == id);
    Ok(Some(row))
}

/// The selected values of `log` that are no parameters, if it has just one row.
pub fn only_row(log: &Found, fs: &TrackedFs, names: &mut Names) -> Result<Option<OwnedRow>> {
    fs.announce(log.path());
    let options = Options { having: None, on_bad_lines: OnBadLines::Skip, ..(**fs.call.options).clone() };
    let call = &Call { options: &Arc::new(options), last: Some(2), ..*fs.call };
    let mut reader = Reader::new(log.path(), TextColumns::default(), call).in_sweep(1);
    if unless_unreadable(log.identify(call).and_then(|log| reader.log(&log, &Portion::Rows)))? != Some(1) {
        return Ok(None);
    }
    let mut row = OwnedRow::default();
    reader.finish()?.tables[0].fill_with_latest(&mut row.record, &mut Slots::default(), names);
    row.record.cells.retain(|cell| cell.value.kind != Kind::Null && !names.get(cell.column).is_parameter);
    Ok(Some(row))
}

/// Whether some row of `log` has a value in `column`.
///
/// A follower asks again whenever the log has grown, and only the new rows are then read.
pub fn has_column(log: &Found, column: &str, fs: &TrackedFs) -> Result<bool> {
    /// No row takes fewer bytes.
    const ROW_BYTES: u64 = 2;
    let call = fs.call;
    // A tracker keeps several logs in one file.
    let key = log.members()[0].path.join(super::side_log_name(log).unwrap_or_default()).join("has").join(column);
    let sizes = log.members().iter().filter(|_| fs.is_tracked()).filter_map(|member| fs.stamp(&member.path).ok());
    let size: u64 = sizes.map(|stamp| stamp.len).sum();
    let known = call.options.memo.get::<(u64, bool)>(&key).filter(|known| fs.is_tracked() && known.0 <= size);
    let parsed = match known.as_deref() {
        Some((_, true)) => return Ok(true),
        Some((before, false)) => end(log, Some(column), false, ((size - before) / ROW_BYTES) as usize + 1, call),
        None => end(log, Some(column), true, 1, call),
    };
    let has_it =
        unless_unreadable(parsed)?.is_some_and(|parsed| parsed.tables.iter().any(|table| table.has_value(column, 0)));
    if fs.is_tracked() {
        call.options.memo.set(key, Arc::new((size, has_it)), call.cancellation)?;
    }
    Ok(has_it)
}

/// The first rows of the file at `path`, if it can be read. A follower reads them again only while they can change.
pub fn first_rows(path: &Path, fs: &TrackedFs) -> Result<Option<Arc<Sample>>> {
    first_rows_within(path, HEAD, fs)
}

fn first_rows_within(path: &Path, size: usize, fs: &TrackedFs) -> Result<Option<Arc<Sample>>> {
    let options = fs.call.options;
    let key = path.join("first rows").join(options.format.unwrap_or_default());
    let Some(stamp) = unless_unreadable(fs.stamp(path))? else { return Ok(None) };
    let stands = |(then, sample): &(Stamp, Arc<Sample>)| {
        *then == stamp || (sample.has_more && then.identity == stamp.identity && then.len < stamp.len)
    };
    if let Some(known) = options.memo.get(&key).filter(|known| stands(known)) {
        return Ok(Some(known.1.clone()));
    }
    let Some(sample) = unless_unreadable(Sample::of(path, size, fs))?.map(Arc::new) else { return Ok(None) };
    options.memo.set(key, Arc::new((stamp, sample.clone())), fs.call.cancellation)?;
    Ok(Some(sample))
}

/// The [`first_rows`] of the event file that the history in `log` starts in: the last to start at the lowest step.
fn last_start(log: &Found, fs: &TrackedFs) -> Result<Option<Arc<Sample>>> {
    /// Besides the first file, so many of the last are looked at.
    const LOOKS: usize = 16;
    let files = log.members();
    let mut start = first_rows(log.path(), fs)?;
    let step = |sample: &Option<Arc<Sample>>| sample.as_ref()?.column(STEP)?.first();
    for file in &files[files.len().saturating_sub(LOOKS).max(1)..] {
        let later = first_rows(&file.path, fs)?;
        if step(&later).is_some_and(|own| step(&start).is_none_or(|first| own <= first)) {
            start = later;
        }
    }
    Ok(start)
}

/// The first rows of `log`, whose format its first file alone may not show.
pub fn start_of(log: &Found, fs: &TrackedFs) -> Result<Option<Arc<Sample>>> {
    let (format, size) = match log.known().map(|log| log.format) {
        _ if learners::is_events(log) && log.known().is_some_and(|log| log.components().is_empty()) => {
            return last_start(log, fs);
        }
        _ if log.is_console() => (formats::BY_PATTERN, HEAD),
        Some(format) if format.tracker.is_some() && matches!(format.access, Access::Whole(_)) => (format, DOCUMENT),
        _ => return first_rows(log.path(), fs),
    };
    let options = &Arc::new(Options { format: Some(format.name), ..(**fs.call.options).clone() });
    first_rows_within(log.path(), size, &fs.with(&Call { options, ..*fs.call }))
}
