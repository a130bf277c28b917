//! One run, from a path to a frame.

use std::io;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::discover::{self, Found};
use crate::engine::{Part, Reader, WHOLE, settle};
use crate::log::{Folder, Log, Look};
use crate::table::{Frame, Schema, Shape, TextColumns, review_names};

/// What a call returns: the rows, and what the caller should be told about them.
#[derive(Clone, Debug)]
pub struct Reading {
    pub frame: Frame,
    pub notes: Notes,
}

impl Reading {
    /// Makes the frame of the columns that the options select. `schema` must be that of the part's tables.
    pub fn new(mut part: Part, schema: &Schema, has_runs: bool, path: &Path, call: &Call) -> Result<Self> {
        schema.review_types(call.options, &mut part.notes);
        review_names(path, &part.seen, call.options, &mut part.notes);
        let fields = schema.select(call.options, Shape { has_runs, has_workers: part.has_workers });
        Ok(Self { frame: Frame::new(part.tables, &fields, path, call)?, notes: part.notes })
    }
}

/// Reads a log file, or the log in a run's folder.
pub fn read(path: &Path, call: &Call) -> Result<Reading> {
    // Trying it as a file first saves a `stat`.
    match Found::file(path.into(), call.options).identify(call).and_then(|log| read_log(&log, path, call)) {
        Err(error) if error.is_io(io::ErrorKind::IsADirectory) => {
            read_log(&*log_in(path, call)?.identify(call)?, path, call)
        }
        Err(error) if error.is_io(io::ErrorKind::NotFound) => {
            discover::unescaped(path).filter(|path| path.exists()).map_or(Err(error), |path| read(&path, call))
        }
        reading => reading,
    }
}

/// Reads a log that is known already. Messages about the run as a whole name `path`.
pub fn read_log(log: &Log, path: &Path, call: &Call) -> Result<Reading> {
    let (part, schema) = settle(&[log], 1, call.watch, &TextColumns::default(), |log, as_text| {
        let mut reader = Reader::new(path, as_text, call);
        reader.log(log, WHOLE)?;
        reader.finish()
    })?;
    Reading::new(part, &schema, false, path, call)
}

fn log_in(path: &Path, call: &Call) -> Result<Found> {
    let folder = Folder::list(path, &call.options.store)?;
    discover::sole_log(&folder, &Look::new(call))?.ok_or_else(|| {
        let cause = match &call.options.log {
            Some(pattern) => format!("no file in this folder matches log={:?}", pattern.text()),
            None => "this folder holds no log with a usual name; name the file, or pass log=".into(),
        };
        let hint = if folder.subfolders().next().is_some() { "; read_sweep looks into subfolders" } else { "" };
        Error::log(path, cause + hint)
    })
}
