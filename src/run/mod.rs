//! One run: which files make its log, and reading them.

mod discover;
pub mod merge;
pub mod parameters;
mod reader;
mod settle;
mod span;
mod workers;

use std::io;
use std::path::Path;

pub use discover::{Folder, Log};
pub use reader::{Part, Reader, WHOLE};
pub use settle::settle;
pub use workers::{check_pin, check_prefixes, worker_name};

use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::table::{Frame, Schema, Shape, TextColumns};

/// What a call returns: the rows, and what the caller should be told about them.
#[derive(Clone, Debug)]
pub struct Reading {
    pub frame: Frame,
    pub notes: Notes,
}

impl Reading {
    pub fn new(mut part: Part, schema: &Schema, has_runs: bool, path: &Path, call: &Call) -> Result<Self> {
        schema.review_types(call.options, &mut part.notes);
        schema.review_names(path, &part.seen, call.options, &mut part.notes);
        let fields = schema.select(call.options, Shape { has_runs, has_workers: part.has_workers });
        Ok(Self { frame: Frame::new(part.tables, &fields, path, call)?, notes: part.notes })
    }
}

/// Reads a log file, or the log in a run's folder.
pub fn read(path: &Path, call: &Call) -> Result<Reading> {
    let (part, schema) = settle(&[path], 1, call.watch, &TextColumns::default(), |&path, as_text| {
        let mut reader = Reader::new(path, as_text, call);
        match reader.file(path, WHOLE) {
            Err(error) if error.is_io(io::ErrorKind::IsADirectory) => reader.log(&log_in(path, call)?, WHOLE)?,
            rows => rows?,
        };
        reader.finish()
    })?;
    Reading::new(part, &schema, false, path, call)
}

fn log_in(path: &Path, call: &Call) -> Result<Log> {
    let folder = Folder::list(path, &call.options.store)?;
    folder.log(call.options)?.ok_or_else(|| {
        let cause = match &call.options.log {
            Some(pattern) => format!("no file in this folder matches log={:?}", pattern.text()),
            None => "this folder holds no log with a usual name; name the file, or pass log=".into(),
        };
        let hint = if folder.subfolders().next().is_some() { "; read_sweep looks into subfolders" } else { "" };
        Error::log(path, cause + hint)
    })
}
