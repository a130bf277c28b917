//! Parameters inside a run's logs and its console output.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::base::words;
use crate::call::Options;
use crate::discover::Found;
use crate::formats;
use crate::log::{Embedded, File, Folder, Format, Log, Search, TrackedFs, plain_name};
use crate::source::{Source, Window, is_compressed, with_retries};

/// The heads of so many files are tried. A run can have a file for each of hundreds of workers, which all say the same.
const HEADS: usize = 4;

/// How much of a file is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// Its first and last records. A compressed file is passed over, since its end is as dear as all of it.
    Ends,
}

/// The files in `folder` whose format can hold parameters anywhere, in natural order.
pub fn searchable_files(folder: &Folder) -> Vec<PathBuf> {
    folder.paths(folder.files().filter(|file| search_of(&file.plain).is_some()).map(|file| file.name))
}

fn search_of(plain_name: &str) -> Option<Search> {
    formats::of_name(plain_name)?.parameters
}

/// The first parameters in `paths` that were logged as such, and then the first before those that were logged as text.
pub fn search<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
    extent: Extent,
    fs: &TrackedFs,
) -> Result<Vec<(Embedded, &'a Path)>> {
    let (mut skimming, mut found) = (None, Vec::new());
    for path in paths.filter(|path| extent == Extent::Whole || !is_compressed(path)) {
        let options = match extent {
            Extent::Whole => &**fs.call.options,
            Extent::Ends => {
                skimming.get_or_insert_with(|| Options { skims_parameters: true, ..(**fs.call.options).clone() })
            }
        };
        // A log that was named by `log=` and `format=` may be called anything.
        let search = search_of(&plain_name(path)).or_else(|| formats::named(options.format?)?.parameters);
        match search.map_or(Ok(None), |search| in_file(path, search, options, fs))? {
            Some(hparams) if !hparams.is_text => {
                found.insert(0, (hparams, &**path));
                break;
            }
            Some(text) if found.is_empty() => found.push((text, path)),
            _ => {}
        }
    }
    Ok(found)
}

/// The files in `folder` that are named like console output, the latest job's first.
pub fn console_files(folder: &Folder) -> Vec<PathBuf> {
    const WORDS: [&str; 8] = ["log", "logs", "out", "output", "stdout", "console", "train", "training"];
    let is_console = |file: &File| match file.plain.rsplit_once('.') {
        Some((stem, "txt")) => words::has_any(stem, &WORDS),
        Some((_, ending)) => ending == "log" || ending == "out",
        None => file.plain == "stdout",
    };
    folder.paths(folder.files().filter(is_console).map(|file| file.name)).into_iter().rev().collect()
}

/// The log of a file whose name does not settle its format. One that cannot be read is for its reader to report.
pub fn identify_unknown(found: Option<&Found>, fs: &TrackedFs) -> Result<Option<Log>> {
    let Some(found @ Found::Unknown(_)) = found else { return Ok(None) };
    match found.identify(fs.call) {
        Err(error) if error.ends_call() => Err(error),
        log => Ok(log.ok().map(|log| log.into_owned())),
    }
}

/// The parameters in the header of the first of `files` that has any.
pub fn in_header(
    files: impl Iterator<Item = (&'static Format, PathBuf)>,
    fs: &TrackedFs,
) -> Result<Option<(Embedded, PathBuf)>> {
    for (search, path) in files.filter_map(|(format, path)| Some((format.header_parameters?, path))).take(HEADS) {
        if let Some(found) = in_file(&path, search, fs.call.options, fs)? {
            return Ok(Some((found, path)));
        }
    }
    Ok(None)
}

fn in_file(path: &Path, search: Search, options: &Options, fs: &TrackedFs) -> Result<Option<Embedded>> {
    let io = fs.call.io();
    fs.announce(path);
    let search = |source: &Source, _: &mut Notes| search(&mut Window::new(source, io), options);
    match with_retries(path, io, &mut Notes::default(), search) {
        Err(error) if error.ends_call() => Err(error),
        // Damage is for whoever reads the file's rows to report.
        found => Ok(found.ok().flatten()),
    }
}
