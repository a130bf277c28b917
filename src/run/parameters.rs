//! Where a run's parameters are.

use std::io;
use std::path::{Path, PathBuf};

use super::Folder;
use super::reader::load_events;
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Call;
use crate::format::Decoder;
use crate::format::events::Events;
use crate::record::OwnedRow;
use crate::source::{Store, with_retries};

pub const TUNE: &str = "params.json";
const HYDRA: &str = ".hydra/config.yaml";
/// The first of these that is not empty counts.
const FILES: [&str; 7] = [TUNE, "hparams.yaml", HYDRA, "config.json", "config.yaml", "args.yaml", "args.yml"];

/// The parameters of the run in `folder`, as rows of defaults. `events` are its event files, if they are loaded.
pub fn read(
    folder: &Folder,
    root: &Path,
    events: Option<&Events>,
    decoder: &mut Decoder,
    call: &Call,
    notes: &mut Notes,
) -> Result<Vec<OwnedRow>> {
    if let Some(row) = first(own_files(folder), decoder, call, notes)?
        .map_or_else(|| hparams(folder, events, decoder, call), |row| Ok(Some(row)))?
    {
        return Ok(vec![row]);
    }
    let mut zoo = zoo_folders(folder).filter(|zoo| call.options.store.stamp(&zoo.join("args.yml")).is_ok());
    if let (Some(zoo), None) = (zoo.next(), zoo.next()) {
        let rows = ["args.yml", "config.yml"].map(|name| file(&zoo.join(name), decoder, call, notes).transpose());
        return rows.into_iter().flatten().collect();
    }
    Ok(Vec::from_iter(first(inherited_files(folder, root), decoder, call, notes)?))
}

/// The files whose change is likely to change the parameters. Some may not exist.
pub fn files(folder: &Folder, root: &Path, store: &Store) -> Vec<PathBuf> {
    const SHORTEST: u64 = r#"{"":0}"#.len() as u64;
    let mut files: Vec<_> = own_files(folder).collect();
    let holds_any = |path: PathBuf| store.stamp(&path).is_ok_and(|stamp| stamp.len >= SHORTEST);
    if !folder.find(TUNE).is_some_and(holds_any) {
        files.extend(folder.event_files());
        files.extend(zoo_folders(folder).flat_map(|zoo| [zoo.join("args.yml"), zoo.join("config.yml")]));
        files.extend(inherited_files(folder, root));
    }
    files
}

fn own_files(folder: &Folder) -> impl Iterator<Item = PathBuf> {
    FILES.into_iter().filter_map(|name| match name {
        HYDRA => folder.subfolders().any(|own| own == ".hydra").then(|| folder.path.join(HYDRA)),
        _ => folder.find(name),
    })
}

/// RL Zoo keeps its arguments in a subfolder named after the environment.
fn zoo_folders(folder: &Folder) -> impl Iterator<Item = PathBuf> {
    folder.subfolders().filter(|name| crate::sweep::is_entered(name)).map(|name| folder.path.join(name))
}

fn inherited_files(folder: &Folder, root: &Path) -> impl Iterator<Item = PathBuf> {
    folder.path.ancestors().skip(1).take_while(move |above| above.starts_with(root)).map(|above| above.join(HYDRA))
}

fn first(
    paths: impl Iterator<Item = PathBuf>,
    decoder: &mut Decoder,
    call: &Call,
    notes: &mut Notes,
) -> Result<Option<OwnedRow>> {
    paths.into_iter().find_map(|path| file(&path, decoder, call, notes).transpose()).transpose()
}

/// `None` if the file is empty, or not there.
fn file(path: &Path, decoder: &mut Decoder, call: &Call, notes: &mut Notes) -> Result<Option<OwnedRow>> {
    // JSON that parses is whole, however it was read.
    if path.as_os_str().as_encoded_bytes().ends_with(b".json")
        && let Some(json) = call.options.store.glance(path)
        && let Ok(row @ Some(_)) = decoder.parameters(json, path)
    {
        return Ok(row);
    }
    let row = with_retries(path, call.io(), notes, |source, _| {
        decoder.parameter_file(source, source.read_all(call.watch)?).map_err(|error| source.unless_torn(error))
    });
    row.or_else(|error| if error.is_io(io::ErrorKind::NotFound) { Ok(None) } else { Err(error) })
}

fn hparams(folder: &Folder, events: Option<&Events>, decoder: &mut Decoder, call: &Call) -> Result<Option<OwnedRow>> {
    let json = match (events, folder.event_files()) {
        (Some(events), _) => events.hparams.clone(),
        (None, files) if files.is_empty() => None,
        // These files are not the run's log, so their damage is no news to the caller.
        (None, files) => match load_events(&files, &mut decoder.renewed().names, call, &mut Notes::default()) {
            Err(error) if error.ends_call() => return Err(error),
            events => events.ok().and_then(|events| events.hparams),
        },
    };
    json.map_or(Ok(None), |json| decoder.parameters(json.into_bytes(), &folder.path))
}
