//! Where a run's parameters are, and reading them as a row of `config/…` cells.

use std::io;
use std::path::{Path, PathBuf};

use super::walk::is_entered;
use super::{Found, Run};
use crate::base::error::{Error, Place, Result};
use crate::base::notes::Notes;
use crate::formats;
use crate::log::{Embedded, Folder, Look, note_clash, plain_name};
use crate::record::OwnedRow;
use crate::source::{Source, Window, with_retries};
use crate::syntax::json::{Flattener, Root};
use crate::syntax::text::{check_encoding, strip_bom};
use crate::syntax::{Decoder, yaml};

const TUNE: &str = "params.json";
const HYDRA: &str = ".hydra/config.yaml";
/// The first of these that is not empty counts.
const FILES: [&str; 7] = [TUNE, "hparams.yaml", HYDRA, "config.json", "config.yaml", "args.yaml", "args.yml"];

/// Whether a folder's parameters make it a run before it has a log.
pub(super) fn make_a_run(folder: &Folder) -> bool {
    folder.holds(TUNE)
}

/// Reads the parameters of `run`, which lies under `root`, as rows of defaults. A later row overrides an earlier one.
pub fn read(run: &Run, root: &Path, look: &Look, decoder: &mut Decoder, notes: &mut Notes) -> Result<Vec<OwnedRow>> {
    let (folder, mut reader) = (&*run.folder, Reader { look, decoder, notes });
    if let Some(row) = reader.first(own_files(folder))? {
        return Ok(vec![row]);
    }
    let (proper, text) = match embedded(run, look)? {
        Some(Embedded { json, is_text: true }) => (None, Some(json)),
        found => (found.map(|found| found.json), None),
    };
    if let Some(row) = reader.inside(proper, folder)? {
        return Ok(vec![row]);
    }
    // RL Zoo keeps its arguments in a subfolder named after the environment.
    let subfolders = folder.subfolders().filter(|name| is_entered(name)).map(|name| folder.path_of(name));
    let mut zoo = subfolders.filter(|zoo| look.stamp(&zoo.join("args.yml")).is_ok());
    if let (Some(zoo), None) = (zoo.next(), zoo.next()) {
        let rows = ["args.yml", "config.yml"].map(|name| reader.file(&zoo.join(name)).transpose());
        return rows.into_iter().flatten().collect();
    }
    let above = folder.path.ancestors().skip(1).take_while(|above| above.starts_with(root));
    match reader.first(above.map(|above| above.join(HYDRA)))? {
        Some(row) => Ok(vec![row]),
        None => reader.inside(text, folder).map(Vec::from_iter),
    }
}

fn own_files(folder: &Folder) -> impl Iterator<Item = PathBuf> {
    FILES.into_iter().filter_map(|name| match name {
        HYDRA => folder.subfolders().any(|own| own == ".hydra").then(|| folder.path.join(HYDRA)),
        _ => folder.find(name),
    })
}

/// Searches the run's log, and the other logs in its folder, for parameters. The last file that has some counts.
fn embedded(run: &Run, look: &Look) -> Result<Option<Embedded>> {
    let (call, folder, mut text) = (look.call, &run.folder, None);
    for (format, search) in formats::all().filter_map(|format| Some((format, format.parameters?))) {
        let paths: Vec<_> = match &run.log {
            Some(Found::Log(log)) if log.format == format => {
                log.members.iter().map(|member| member.path.clone()).collect()
            }
            _ => {
                let files = folder.files().filter(|file| formats::of_name(&file.plain) == Some(format));
                let paths = folder.paths(files.map(|file| file.name));
                paths.iter().for_each(|path| look.announce(path));
                paths
            }
        };
        for path in paths.iter().rev() {
            let search = |source: &Source, _: &mut Notes| search(&mut Window::new(source, call.io()), call.options);
            // Damage is for whoever reads the file's rows to report.
            match with_retries(path, call.io(), &mut Notes::default(), search) {
                Err(error) if error.ends_call() => return Err(error),
                Ok(Some(found)) if !found.is_text => return Ok(Some(found)),
                found => text = text.or(found.ok().flatten()),
            }
        }
    }
    Ok(text)
}

/// Turns documents into rows. Each method gives `None` for one that is empty, or not there.
struct Reader<'a> {
    look: &'a Look<'a>,
    decoder: &'a mut Decoder,
    notes: &'a mut Notes,
}

impl Reader<'_> {
    fn first(&mut self, mut paths: impl Iterator<Item = PathBuf>) -> Result<Option<OwnedRow>> {
        paths.find_map(|path| self.file(&path).transpose()).transpose()
    }

    fn inside(&mut self, json: Option<String>, folder: &Folder) -> Result<Option<OwnedRow>> {
        json.map_or(Ok(None), |json| flatten(json.into_bytes(), &folder.path, self.decoder, self.notes))
    }

    fn file(&mut self, path: &Path) -> Result<Option<OwnedRow>> {
        let call = self.look.call;
        self.look.announce(path);
        // JSON that parses is whole, however it was read.
        if path.as_os_str().as_encoded_bytes().ends_with(b".json")
            && let Some(json) = call.options.store.glance(path)
            && let Ok(row @ Some(_)) = flatten(json, path, self.decoder, self.notes)
        {
            return Ok(row);
        }
        let row = with_retries(path, call.io(), self.notes, |source, notes| {
            // A value that is cut short may still parse, as another value.
            if source.damage().is_some() {
                return Err(source
                    .unless_torn(Error::log(path, "the compressed file is cut short; its parameters are left out")));
            }
            let json = as_json(source.read_all(call.watch)?, path);
            json.and_then(|json| flatten(json, path, self.decoder, notes)).map_err(|error| source.unless_torn(error))
        });
        row.or_else(|error| if error.is_io(io::ErrorKind::NotFound) { Ok(None) } else { Err(error) })
    }
}

/// YAML goes through JSON, so that one flattener means one set of rules.
fn as_json(bytes: Vec<u8>, path: &Path) -> Result<Vec<u8>> {
    check_encoding(&bytes, path)?;
    if plain_name(path).ends_with(".json") {
        Ok(bytes)
    } else {
        yaml::to_json(&bytes).map_err(|cause| Error::log(path, cause))
    }
}

fn flatten(mut json: Vec<u8>, path: &Path, decoder: &mut Decoder, notes: &mut Notes) -> Result<Option<OwnedRow>> {
    json.drain(..json.len() - strip_bom(&json).len());
    if json.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut parser = Flattener::new(Root::Parameters);
    let clash = parser.parse(&json, decoder).map_err(|fault| Error::log(path, fault.describe_in(&json)))?;
    decoder.names.fit_pins(&mut decoder.record, &json).map_err(|cause| Error::log(path, cause))?;
    clash.inspect(|&column| note_clash(notes, Place::file(path), column, &decoder.names));
    Ok(parser.has_leaves().then(|| OwnedRow { record: decoder.record.clone(), line: json }))
}
