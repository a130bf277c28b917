//! Which files of a folder make its log. The registry's order decides, unless `log=` does.

use std::ffi::OsString;

use super::identify::{Found, format_by_name};
use crate::base::error::{Error, Result};
use crate::base::pattern::Pattern;
use crate::call::Options;
use crate::formats::{self, REGISTRY};
use crate::log::{Claim, File, Folder, Format, Join, Log, Look};
use crate::source::strip_suffix;

/// The runs in `folder` that have a log, each with its name there if it is not the folder itself.
///
/// Fails if the options pick several files that do not merge.
pub fn choose(folder: &Folder, look: &Look) -> Result<Vec<(Option<OsString>, Found)>> {
    let (options, files): (&Options, Vec<_>) = (look.call.options, folder.files().collect());
    let is_asked = |format: &Format| options.format.is_none_or(|name| name == format.name);
    let claims = |format: &Format| if is_asked(format) { (format.claim)(folder, look) } else { Vec::new() };
    let found = |Claim { name, log }| (name, Found::Log(log));

    if let Some(pattern) = &options.log {
        let matches = |name: &str| pattern.matches(name) || pattern.matches(strip_suffix(name));
        let named: Vec<_> = files.iter().filter(|file| matches(&file.name.to_string_lossy())).collect();
        if !named.is_empty() {
            return Ok(vec![(None, join(folder, &named, options)?)]);
        }
        let is_named =
            |claim: &Claim| claim.log.path().file_name().is_some_and(|name| matches(&name.to_string_lossy()));
        return Ok(formats::all().flat_map(claims).filter(is_named).map(found).collect());
    }

    // The usual names of another format count only if the one that was asked for has none here.
    let rows = |asked: bool| REGISTRY.iter().filter(move |(format, _)| is_asked(format) == asked);
    for &(format, names) in rows(true).chain(rows(false)) {
        let is_usual = |file: &&File| {
            names.iter().any(|name| Pattern::matches_ends(name, &file.plain))
                && formats::of_name(&file.plain) == Some(format)
        };
        let usual: Vec<_> = files.iter().filter(is_usual).collect();
        if !usual.is_empty() {
            return Ok(vec![(None, join(folder, &usual, options)?)]);
        }
        let claims = claims(format);
        if !claims.is_empty() {
            return Ok(claims.into_iter().map(found).collect());
        }
    }
    Ok(Vec::new())
}

/// The log of a folder that is to be one run; `None` if it has none.
pub fn sole_log(folder: &Folder, look: &Look) -> Result<Option<Found>> {
    let mut logs = choose(folder, look)?;
    match logs.len() {
        0 | 1 => Ok(logs.pop().map(|(_, log)| log)),
        count => Err(Error::log(&folder.path, format!("this folder holds {count} runs; read_sweep looks at them all"))),
    }
}

/// Makes one log of `files`, of which there is at least one.
fn join(folder: &Folder, files: &[&File], options: &Options) -> Result<Found> {
    let format = format_by_name(&files[0].plain, options);
    let mut paths = match files {
        [only] => vec![folder.path_of(only.name)],
        _ => folder.paths(files.iter().map(|file| file.name)),
    };
    let is_alike = |file: &&File| format_by_name(&file.plain, options) == format;
    match format {
        Some(format)
            if paths.len() == 1 || ((format.join)(options) != Join::Alone && files[1..].iter().all(is_alike)) =>
        {
            Ok(Found::Log(Log::of_folder(format, paths, options)))
        }
        None if paths.len() == 1 => Ok(Found::file(paths.remove(0), options)),
        _ => {
            let names: Vec<_> = paths.iter().take(3).filter_map(|path| path.file_name()).collect();
            let cause = format!("{} files could be the log, such as {names:?}", paths.len());
            Err(Error::log(&folder.path, cause + ", and such files do not merge; pick one with log="))
        }
    }
}
