//! A run's other logs, one of which stands in when its own is no log, or lacks the column that is asked for.

use std::sync::Arc;

use super::content::{self, may_be_log};
use super::{Found, choose, layout, parts};
use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::base::notes::{Notes, OnBadLines, Topic};
use crate::base::words;
use crate::call::{Call, Options};
use crate::engine::{Portion, Reader};
use crate::log::{File, Folder, TrackedFs, plain_name};
use crate::table::TextColumns;

/// The logs of the run that `folder` is, other than `own`: by name, then by content, then those of its parts.
fn logs(folder: &Folder, own: &Found, fs: &TrackedFs) -> Result<Vec<Found>> {
    let mut logs: Vec<_> = choose::usual(folder, fs).flatten().flatten().map(|(_, found)| found).collect();
    let examined = content::examine(
        folder,
        |file| {
            may_be_log(file)
                && !logs.iter().flat_map(Found::members).any(|member| member.path.file_name() == Some(file.name))
        },
        fs,
    )?;
    logs.extend(layout::runs(examined.logs, fs.call.options).into_iter().map(|(_, found)| found));
    if fs.call.options.merge_subfolders {
        let mut parts = parts::find(folder, true, fs)?;
        while let Some(format) = parts.first().map(|part| part.log.format) {
            let count = if parts[0].log.has_workers() { 1 } else { usize::MAX };
            let alike: Vec<_> = parts.extract_if(.., |part| part.log.format == format).take(count).collect();
            logs.extend(parts::merge(None, &alike, fs)?);
        }
    }
    logs.retain(|log| log.members()[0].path != own.members()[0].path);
    Ok(logs)
}

/// `own` read as a document, if it holds a history under a name that means lines, such as `result.json`.
fn as_document(own: &Found, fs: &TrackedFs) -> Result<Option<Found>> {
    let (Found::Log(log), Some(format)) = (own, own.as_document(fs.call)) else { return Ok(None) };
    let options = &Arc::new(Options { format: Some(format.name), ..(**fs.call.options).clone() });
    let is_log = content::judge(log.path().into(), false, &TrackedFs::new(&Call { options, ..*fs.call }))?.is_ok();
    Ok((is_log && log.format != format).then(|| Found::file(log.path().into(), options)))
}

/// Whether `log` has a row with a value in `column`, or any row. Fails if it cannot be read as a log.
pub fn has_a_row(log: &Found, column: Option<&String>, call: &Call) -> Result<bool> {
    let (having, on_bad_lines) = (column.cloned(), OnBadLines::Skip);
    let options = Options { having, on_bad_lines, columns: Some(Default::default()), ..(**call.options).clone() };
    let call = &Call { options: &Arc::new(options), last: Some(1), ..*call };
    let mut reader = Reader::new(&log.members()[0].path, TextColumns::default(), call);
    Ok(reader.log(&*log.identify(call)?, &Portion::Rows)? > 0)
}

/// The log to read in place of `own`, the choice for `folder`, given the number of rows that `own` gave.
///
/// This costs nothing unless the read has failed, has found no row under `having`, or is for a `metric`. A stand-in is noted.
pub fn stand_in(
    folder: &Folder,
    own: &Found,
    rows: Result<usize, &Error>,
    fs: &TrackedFs,
    notes: &mut Notes,
) -> Result<Option<Found>> {
    let (call, options) = (fs.call, fs.call.options);
    let wanted = options.having.as_ref().or(options.metric.as_ref());
    let is_proven = |rows: usize| rows > 0 && options.having.is_some();
    let cause = match (rows, wanted) {
        _ if options.log.is_some() => return Ok(None),
        (Ok(rows), Some(_)) if is_proven(rows) || fs.is_tracked() => return Ok(None),
        (Ok(_), Some(name)) => format!("no row has {name:?}"),
        (Err(error), _) if matches!(error.kind(), ErrorKind::Log(..)) && has_a_row(own, None, call).is_err() => {
            if let log @ Some(_) = as_document(own, fs)? {
                return Ok(log);
            }
            error.to_string()
        }
        _ => return Ok(None),
    };
    let others = logs(folder, own, fs)?;
    let more = match others.len() {
        ..=1 => String::new(),
        count => format!(", one of {count} other logs, which list_runs shows and log= can name"),
    };
    for other in others {
        match has_a_row(&other, wanted, call) {
            Err(error) if error.ends_call() => return Err(error),
            // A read of no rows, or one without `having`, has not shown that the column is missing.
            Ok(true) if has_a_row(own, wanted, call).unwrap_or(false) => break,
            Ok(true) => {
                let path = &other.members()[0].path;
                let name = path.strip_prefix(&folder.path).unwrap_or(path);
                notes.add(Topic::OtherLog, || {
                    (Place::file(&own.members()[0].path), format!("{cause}; read {name:?} instead{more}"))
                });
                return Ok(Some(other));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// Whether `own`, the choice for `folder`, has a name that people also give to final scores, and could hide a history.
/// This goes by the listing alone.
pub fn may_hide_a_history(folder: &Folder, own: &Found, options: &Options) -> bool {
    let name = plain_name(&own.members()[0].path);
    // Console output is left out, since it lies beside so many good logs.
    let is_other = |file: &File| {
        (words::is_history(&file.plain) || file.plain.contains("state"))
            && [".json", ".jsonl", ".csv", ".tsv"].iter().any(|ending| file.plain.ends_with(ending))
    };
    // Whoever names a column gets a stand-in for a log that lacks it.
    (options.log.is_none() && options.having.is_none() && options.metric.is_none())
        && ["metrics.", "results."].iter().any(|start| name.starts_with(start))
        && folder.files().any(|file| is_other(&file))
}

/// Notes if `own` is a table but no training log, while another file in `folder` is. The choice by name stands.
pub fn note_hidden_history(folder: &Folder, own: &Found, fs: &TrackedFs, notes: &mut Notes) -> Result<()> {
    /// Final scores are short, and a longer file is spared the look.
    const SHORT: u64 = 16 << 10;
    let path = &own.members()[0].path;
    // A single row cannot be mistaken for a history, and a file that cannot be read at all gets a stand-in.
    if !fs.stamp(path).is_ok_and(|stamp| stamp.len <= SHORT)
        || !content::judge(path.clone(), false, fs)?.is_err_and(|miss| miss.rows > 1)
        || !has_a_row(own, None, fs.call).unwrap_or(false)
    {
        return Ok(());
    }
    let is_other = |file: &File| may_be_log(file) && Some(file.name) != path.file_name();
    if let Some(other) = content::examine(folder, is_other, fs)?.logs.first() {
        let name = other.path.file_name().unwrap_or_default();
        let cause = || format!("read for its name, though it looks like final scores; log={name:?} reads a history");
        notes.add(Topic::OtherLog, || (Place::file(path), cause()));
    }
    Ok(())
}
