//! Turning documents of parameters into rows.

use std::io;
use std::path::{Path, PathBuf};

use super::files::TUNE;
use super::{Layers, listings, writers};
use crate::base::error::{Error, Place, Result};
use crate::base::notes::Notes;
use crate::call::Options;
use crate::discover::probe::unless_unreadable;
use crate::log::{Folder, TrackedFs, note_clash, plain_name};
use crate::record::{ColumnId, OwnedRow};
use crate::source::with_retries;
use crate::syntax::json::{Flattener, Root};
use crate::syntax::text::{check_encoding, strip_bom};
use crate::syntax::{Decoder, python, toml, yaml};

/// Reads documents. One that is empty, or not there, gives no row.
pub struct Documents<'a> {
    pub fs: &'a TrackedFs<'a>,
    decoder: &'a mut Decoder,
    notes: &'a mut Notes,
    /// Collects the files that gave a row, if anyone wants to know.
    sources: Option<&'a mut Vec<PathBuf>>,
}

impl<'a> Documents<'a> {
    pub fn new(
        fs: &'a TrackedFs<'a>,
        decoder: &'a mut Decoder,
        notes: &'a mut Notes,
        sources: Option<&'a mut Vec<PathBuf>>,
    ) -> Self {
        Self { fs, decoder, notes, sources }
    }

    /// Turns a failure into a note and no rows, unless the options make it an error.
    pub fn tolerate(&mut self, rows: Result<Layers>) -> Result<Layers> {
        rows.or_else(|error| self.notes.unreadable(self.fs.call.options.on_bad_lines, error).map(|()| Vec::new()))
    }

    /// What a column of its rows is called.
    pub fn name(&self, column: ColumnId) -> &str {
        &self.decoder.names.get(column).text
    }

    /// Lists a folder. `None` if that fails, which is for the walk to report.
    pub fn list(&self, folder: &Path) -> Result<Option<Folder>> {
        match self.fs.list(folder) {
            Err(error) if error.ends_call() => Err(error),
            listed => Ok(listed.ok()),
        }
    }

    /// Reads a file in the syntax that its name tells.
    pub fn file(&mut self, path: &Path) -> Result<Layers> {
        let row = self.read(path).map(Vec::from_iter);
        self.tolerate(row)
    }

    /// Reads a file whose name does not say that it has parameters. It counts only if it shows a usual setting.
    pub fn guessed(&mut self, path: &Path) -> Result<Layers> {
        let options = self.fs.call.options;
        let json = unless_unreadable(self.fs.parse(path, |bytes| as_json(bytes, path, options)))?;
        json.filter(|json| writers::has_setting(json))
            .map_or(Ok(Vec::new()), |json| self.json(json, path).map(Vec::from_iter))
    }

    /// Reads a file that `to_json` understands.
    pub fn converted(&mut self, path: &Path, to_json: fn(&[u8]) -> Vec<u8>) -> Result<Layers> {
        let json = self.fs.parse(path, |bytes| Ok(to_json(strip_bom(&bytes))))?;
        self.json(json, path).map(Vec::from_iter)
    }

    /// Reads a JSON object that was taken from `path`.
    pub fn json(&mut self, json: Vec<u8>, path: &Path) -> Result<Option<OwnedRow>> {
        flatten(json, path, self.decoder, self.notes).map(|row| self.credit(row, path))
    }

    fn read(&mut self, path: &Path) -> Result<Option<OwnedRow>> {
        let (call, name) = (self.fs.call, path.as_os_str().as_encoded_bytes());
        self.fs.announce(path);
        // JSON that parses is whole, however it was read.
        if name.ends_with(b".json")
            && let Some(json) = call.options.store.glance(path)
            && let json = if name.ends_with(TUNE.as_bytes()) { json } else { writers::without_wrappers(json) }
            && let Ok(row @ Some(_)) = self.json(json, path)
        {
            return Ok(row);
        }
        let row = with_retries(path, call.io(), self.notes, |source, notes| {
            // A value that is cut short may still parse, as another value.
            if source.damage().is_some() {
                return Err(source
                    .unless_torn(Error::log(path, "the compressed file is cut short; its parameters are left out")));
            }
            let json = as_json(source.read_all(call.cancellation)?, path, call.options);
            json.and_then(|json| flatten(json, path, self.decoder, notes)).map_err(|error| source.unless_torn(error))
        });
        match row {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => Ok(None),
            row => Ok(self.credit(row?, path)),
        }
    }

    fn credit(&mut self, row: Option<OwnedRow>, path: &Path) -> Option<OwnedRow> {
        if let (Some(_), Some(sources)) = (&row, &mut self.sources)
            && !sources.iter().any(|source| source == path)
        {
            sources.push(path.into());
        }
        row
    }
}

/// Every syntax goes through JSON, so that one flattener means one set of rules.
fn as_json(bytes: Vec<u8>, path: &Path, options: &Options) -> Result<Vec<u8>> {
    check_encoding(&bytes, path)?;
    let text = || String::from_utf8_lossy(strip_bom(&bytes));
    let json = match &*plain_name(path) {
        TUNE => return Ok(bytes),
        name if name.ends_with(".json") => Ok(bytes),
        name if name.ends_with(".toml") => toml::to_json(&bytes),
        name if name.ends_with(".ini") => Ok(listings::sections_to_json(&text())),
        name if name.ends_with(".txt") || !name.contains('.') => Ok(listings::to_json(&text())),
        name if name.ends_with(".csv") => Ok(listings::table_to_json(strip_bom(&bytes))),
        name if name.ends_with(".py") => Ok(python::assignments(&text())),
        _ => yaml::to_json(&bytes, options.columns.is_none()),
    };
    json.map(writers::without_wrappers).map_err(|cause| Error::log(path, cause))
}

fn flatten(mut json: Vec<u8>, path: &Path, decoder: &mut Decoder, notes: &mut Notes) -> Result<Option<OwnedRow>> {
    json.drain(..json.len() - strip_bom(&json).len());
    if json.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut parser = Flattener::new(Root::Parameters);
    let clash = parser.parse(&json, decoder).map_err(|fault| Error::log(path, fault.describe_in(&json)))?;
    decoder.names.fit_overrides(&mut decoder.record, &json).map_err(|cause| Error::log(path, cause))?;
    clash.inspect(|&column| note_clash(notes, Place::file(path), column, &decoder.names));
    Ok(parser.has_leaves().then(|| OwnedRow { record: decoder.record.clone(), line: json }))
}
