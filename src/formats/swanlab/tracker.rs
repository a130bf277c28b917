//! What SwanLab records about a run besides its rows: its id and name, its config, and how it ended.

use std::ffi::OsStr;
use std::io;
use std::ops::Range;

use super::HEADER;
use super::record::Entry;
use super::slices::{self, Indexed};
use crate::base::error::{Error, Result};
use crate::log::{Folder, Identity, Log, Stage, State, TrackedFs, Tracker};
use crate::source::Window;
use crate::syntax::{json, leveldb, yaml};

const CONFIG: &str = "files/config.yaml";

pub struct SwanLab;

impl Tracker for SwanLab {
    fn title(&self) -> &'static str {
        HEADER.title
    }

    fn keeps(&self, subfolder: &OsStr) -> bool {
        ["files", slices::LOGS, "media", "console", "debug"].iter().any(|kept| subfolder == *kept)
    }

    fn identity(&self, folder: &Folder, log: &Log, fs: &TrackedFs) -> Result<Identity> {
        /// A run introduces itself in one of its first three records.
        const HEAD: u64 = 4096;
        if slices::is_sliced(log) {
            return Ok(Indexed::of(&folder.path, fs)?.identity);
        }
        let identity = HEADER.facts(log.path(), fs, |window, first| {
            let span = first..window.source.len().min(HEAD);
            last_in(window, span, |entry| if let Entry::Start(identity) = entry { Some(identity) } else { None })
        });
        Ok(identity?.unwrap_or_default())
    }

    fn parameters(&self, folder: &Folder, _: &Log, fs: &TrackedFs) -> Result<Option<Vec<u8>>> {
        let path = folder.path.join(CONFIG);
        match fs.parse(&path, |text| yaml::to_json(&text, false).map_err(|cause| Error::log(&path, cause))) {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => Ok(None),
            config => Ok(unwrapped(&config?)),
        }
    }

    fn parameter_file(&self) -> Option<&'static str> {
        Some(CONFIG)
    }

    fn state(&self, folder: &Folder, log: &Log, fs: &TrackedFs) -> Result<Option<State>> {
        /// Only a last reading of the system's metrics can follow the record of a run's end.
        const LAST_RECORDS: usize = 200;
        if slices::is_sliced(log) {
            return Ok(Indexed::of(&folder.path, fs)?.state);
        }
        let state = HEADER.facts(log.path(), fs, |window, first| {
            let len = window.source.len();
            let start = leveldb::start_before(window, first..len, LAST_RECORDS, |_| true)?;
            last_in(window, start..len, |entry| if let Entry::Finish(state) = entry { Some(state) } else { None })
        });
        Ok(Some(state?.unwrap_or_else(|| State::new(Stage::Running, "it has not finished"))))
    }
}

/// What `pick` makes of the last sound record in `span` that it has a use for.
fn last_in<T>(window: &mut Window, span: Range<u64>, pick: impl Fn(Entry) -> Option<T>) -> Result<Option<T>> {
    let mut found = None;
    leveldb::scan(window, span, |_, record| {
        found = record.ok().and_then(|record| pick(Entry::parse(record).ok()?)).or(found.take());
        Ok(())
    })?;
    Ok(found)
}

/// The parameters in a config, which wraps each as `{desc, sort, value}`, in the order in which they were given.
fn unwrapped(config: &[u8]) -> Option<Vec<u8>> {
    let mut parameters = json::members(config)?;
    parameters.sort_by_cached_key(|(_, wrapper)| json::text(json::member(wrapper, "sort")?)?.parse::<u64>().ok());
    Some(json::object(parameters.into_iter().map(|(name, json)| (name, json::member(json, "value").unwrap_or(json)))))
}
