//! A run's parameters, gathered from every source and read as rows of `config/…` cells.

mod commands;
mod documents;
mod embedded;
mod files;
mod listings;
mod sources;
mod summaries;
mod writers;

pub use files::is_file_name;

use std::path::{Path, PathBuf};

use documents::Documents;
use sources::Site;

use super::Run;
use crate::base::error::{Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::log::{Folder, TrackedFs, plain_name};
use crate::record::OwnedRow;
use crate::syntax::{Decoder, json, literal};

/// Rows of defaults, of which a later one overrides an earlier one.
type Layers = Vec<OwnedRow>;

/// Whether a folder's parameters make it a run before it has a log.
pub fn make_a_run(folder: &Folder) -> bool {
    folder.holds(files::TUNE) || folder.holds(files::LIGHTNING)
}

/// The `params.json` that `folder` holds and nothing else, if it is named as a search is: `param_search`, or
/// `learning_rate`. The folder of a queued job has a value in its name.
pub(super) fn template(folder: &Folder) -> Option<PathBuf> {
    const NAMES: [&str; 6] = ["learning_rate", "batch_size", "search", "param_search", "grid_search", "template"];
    let is_search = NAMES.contains(&&*plain_name(&folder.path));
    folder.find(files::TUNE).filter(|_| is_search && folder.entries.len() == 1)
}

/// The file in `folder` that a writer has saved as its training began, if there is one.
pub fn saved_at_start(folder: &Folder) -> Option<PathBuf> {
    folder.find(files::TUNE).or_else(|| folder.find(files::LIGHTNING))
}

/// Whether a folder has a parameter file of its own, going by its listing.
pub(super) fn has_file(folder: &Folder) -> bool {
    make_a_run(folder) || !files::in_folder(folder).is_empty()
}

/// Reads the parameters of `run`, which lies under `root`, as rows of defaults. A later row overrides an earlier one.
///
/// A source that cannot be read is noted, and costs no other.
pub fn read(run: &Run, root: &Path, fs: &TrackedFs, decoder: &mut Decoder, notes: &mut Notes) -> Result<Layers> {
    Site::of_run(run, root).read(&mut Documents::new(fs, decoder, notes, None))
}

/// The files that [`read`] takes parameters from.
pub fn sources(run: &Run, root: &Path, call: &Call) -> Result<Vec<PathBuf>> {
    let (mut paths, mut decoder) = (Vec::new(), Decoder::new(call.options, true));
    let (fs, mut notes) = (TrackedFs::new(call), Notes::default());
    match Site::of_run(run, root).read(&mut Documents::new(&fs, &mut decoder, &mut notes, Some(&mut paths))) {
        Err(error) if error.ends_call() => Err(error),
        _ => Ok(paths),
    }
}

/// Reads the parameters that `names=` finds in the name of `run`, and notes a name that does not fit.
pub fn in_name(run: &Run, fs: &TrackedFs, decoder: &mut Decoder, notes: &mut Notes) -> Result<Option<OwnedRow>> {
    let Some(template) = &fs.call.options.names else { return Ok(None) };
    let path = run.path();
    match template.fields(&run.name) {
        Ok(fields) => {
            let members = fields.into_iter().map(|(name, text)| (name, literal::to_json(text)));
            Documents::new(fs, decoder, notes, None).json(json::object(members), &path)
        }
        Err(cause) => {
            notes.add(Topic::Unnamed, || (Place::file(&path), cause));
            Ok(None)
        }
    }
}
