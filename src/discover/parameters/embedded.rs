//! Parameters inside a run's logs.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::discover::Found;
use crate::formats;
use crate::log::{Embedded, Folder, Search, TrackedFs};
use crate::source::{Source, Window, with_retries};

/// Parameters, and the file that they are in.
pub type Hit = (Embedded, PathBuf);

/// Searches `log`, and the other logs in its folder. The last file that has parameters counts.
pub fn search(log: Option<&Found>, folder: &Folder, fs: &TrackedFs) -> Result<Option<Hit>> {
    let mut text = None;
    for (format, search) in formats::all().filter_map(|format| Some((format, format.parameters?))) {
        let paths: Vec<_> = match log {
            Some(Found::Log(log)) if log.format == format => {
                log.members.iter().map(|member| member.path.clone()).collect()
            }
            _ => {
                let files = folder.files().filter(|file| formats::of_name(&file.plain) == Some(format));
                folder.paths(files.map(|file| file.name))
            }
        };
        for path in paths.iter().rev() {
            match in_file(path, search, fs)? {
                Some(hit) if !hit.0.is_text => return Ok(Some(hit)),
                hit => text = text.or(hit),
            }
        }
    }
    Ok(text)
}

/// Reads what the header of the log's first file says about the run.
pub fn in_header(log: Option<&Found>, fs: &TrackedFs) -> Result<Option<Hit>> {
    let Some(found) = log else { return Ok(None) };
    let log = match found.identify(fs.call) {
        Err(error) if error.ends_call() => return Err(error),
        Err(_) => return Ok(None),
        Ok(log) => log,
    };
    log.format.header_parameters.map_or(Ok(None), |search| in_file(log.path(), search, fs))
}

fn in_file(path: &Path, search: Search, fs: &TrackedFs) -> Result<Option<Hit>> {
    let call = fs.call;
    fs.announce(path);
    let search = |source: &Source, _: &mut Notes| search(&mut Window::new(source, call.io()), call.options);
    match with_retries(path, call.io(), &mut Notes::default(), search) {
        Err(error) if error.ends_call() => Err(error),
        // Damage is for whoever reads the file's rows to report.
        found => Ok(found.ok().flatten().map(|found| (found, path.into()))),
    }
}
