//! One run, from a path to a frame.

use std::io;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::discover::{self, Found, Hint, Missing, archives, parameters};
use crate::engine::{Parsed, Portion, Reader, settle};
use crate::log::{Folder, Log, TrackedFs};
use crate::table::{Frame, Schema, Shape, TextColumns, review_names};

/// What a call returns: the rows, and what the caller should be told about them.
#[derive(Clone, Debug)]
pub struct Reading {
    pub frame: Frame,
    pub notes: Notes,
}

impl Reading {
    /// Makes the frame of the columns that the options select. `schema` must be that of the part's tables.
    pub fn new(mut part: Parsed, schema: &Schema, has_runs: bool, path: &Path, call: &Call) -> Result<Self> {
        schema.review_types(call.options, &mut part.notes);
        schema.review_encoding(path, &mut part.notes);
        review_names(path, &part.seen, call.options, &mut part.notes);
        let fields = schema.select(call.options, Shape { has_runs, has_workers: part.has_workers });
        Ok(Self { frame: Frame::new(part.tables, &fields, path, call)?, notes: part.notes })
    }
}

/// Reads a log file, or the log in a run's folder.
pub fn read(path: &Path, call: &Call) -> Result<Reading> {
    if archives::is_likely(path, call)
        && let Some(reading) = read_archived(path, call)?
    {
        return Ok(reading);
    }
    // Trying it first as what its name suggests saves a `stat`. In a bucket a listing costs more than a look at an object.
    let (found, list) = (Found::file(path.into(), call.options), || Folder::list(path, &call.options.store));
    if matches!(found, Found::Unknown(_))
        && !call.options.store.is_remote()
        && let Ok(folder) = list()
    {
        return read_folder(folder, call);
    }
    match found.identify(call).and_then(|log| read_log(&log, path, call)) {
        Err(error) if error.is_io(io::ErrorKind::IsADirectory) => read_folder(list()?, call),
        Err(error) if error.is_io(io::ErrorKind::NotFound) || error.is_io(io::ErrorKind::NotADirectory) => {
            let is_there = |path: &PathBuf| path.exists() || path.ancestors().any(Path::is_file);
            match read_archived(path, call)? {
                Some(reading) => Ok(reading),
                None => discover::unescaped(path).filter(is_there).map_or(Err(error), |path| read(&path, call)),
            }
        }
        Err(error) if matches!(error.kind(), ErrorKind::Log(..)) && archives::starts_like_one(path, call) => {
            read_archived(path, call)?.ok_or(error)
        }
        reading => reading,
    }
}

/// Reads the run that `path` means in an archive. `None` if it leads to no archive.
fn read_archived(path: &Path, call: &Call) -> Result<Option<Reading>> {
    let Some(inside) = archives::inside(path, Missing::IsAnError, &TrackedFs::new(call))? else { return Ok(None) };
    let mut reading = read_log(inside.sole()?.ok_or_else(|| inside.no_run())?, path, call)?;
    reading.notes.append(inside.notes);
    Ok(Some(reading))
}

/// Reads a log that is known already. Messages about the run as a whole name `path`.
pub fn read_log(log: &Log, path: &Path, call: &Call) -> Result<Reading> {
    let (part, schema) = settle(&[log], 1, call.cancellation, &TextColumns::default(), |log, as_text| {
        let mut reader = Reader::new(path, as_text, call);
        reader.log(log, &Portion::Rows)?;
        reader.finish()
    })?;
    Reading::new(part, &schema, false, path, call)
}

fn read_folder(folder: Folder, call: &Call) -> Result<Reading> {
    let fs = &TrackedFs::new(call);
    let run = discover::sole_run(folder, fs)?;
    let Some(main) = &run.log else { return without_log(&run.folder, fs) };
    let read = |log: &Found| read_log(&*log.identify(call)?, &run.folder.path, call);
    // The main log mostly has what is asked for, and its rows then prove that at no cost.
    let reading = read(main)?;
    if reading.frame.rows() > 0
        && call
            .options
            .named_metrics()
            .iter()
            .all(|name| call.options.having.as_ref() == Some(name) || reading.frame.has_value(name))
    {
        return Ok(reading);
    }
    run.log_with_named(fs)?.as_ref().map_or(Ok(reading), read)
}

/// A run that has only parameters gives no rows. Any other folder without a log is an error.
fn without_log(folder: &Folder, fs: &TrackedFs) -> Result<Reading> {
    let (cause, is_all_there_is) = match &fs.call.options.log {
        Some(pattern) => (format!("no file in this folder matches log={:?}", pattern.text()), false),
        None => Hint::of(folder, fs).map(|hint| (format!("this folder holds no log{hint}"), hint.is_empty()))?,
    };
    let cause = cause + if folder.subfolders().next().is_some() { "; read_sweep looks into subfolders" } else { "" };
    if !parameters::make_a_run(folder) {
        return Err(Error::log(&folder.path, cause));
    }
    let mut part = Reader::new(&folder.path, TextColumns::default(), fs.call).finish()?;
    if !is_all_there_is {
        part.notes.add(Topic::NoLog, || (Place::file(&folder.path), cause));
    }
    let schema = Schema::of(part.tables.iter());
    Reading::new(part, &schema, false, &folder.path, fs.call)
}
