//! Which files of a folder make its log.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::natural;
use crate::base::pattern::Pattern;
use crate::call::Options;
use crate::format::Format;
use crate::source::{Entry, EntryKind, Store, strip_suffix};

const TRAINER_STATE: &str = "trainer_state.json";

/// A folder's log is the first of these that it holds.
const LOGS: [&[&str]; 12] = [
    &["result.json"],
    &["*monitor.csv", "*monitor.json"],
    &["progress.json"],
    &["progress.csv"],
    &["progress.txt"],
    &["metrics.csv"],
    &["results.csv"],
    &["metrics.jsonl"],
    &["metrics.json"],
    &["scalars.json"],
    &[TRAINER_STATE],
    &["*tfevents*"],
];

/// Several files are in natural order.
#[derive(Clone, Debug, PartialEq)]
pub enum Log {
    File(PathBuf),
    Monitors(Vec<PathBuf>),
    Events(Vec<PathBuf>),
}

impl Log {
    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::File(file) => std::slice::from_ref(file),
            Self::Monitors(files) | Self::Events(files) => files,
        }
    }
}

#[derive(Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
}

struct File<'a> {
    name: &'a OsStr,
    /// In lower case, and without `.gz` or `.zst`.
    plain: Cow<'a, str>,
}

impl Folder {
    pub fn list(path: &Path, store: &Store) -> Result<Self> {
        Ok(Self { path: path.into(), entries: store.list(path)? })
    }

    pub fn subfolders(&self) -> impl Iterator<Item = &OsStr> {
        let is_folder = |entry: &&Entry| matches!(entry.kind, EntryKind::Folder | EntryKind::LinkToFolder);
        self.entries.iter().filter(is_folder).map(|entry| &*entry.name)
    }

    /// Hugging Face's, each with its step.
    pub fn checkpoints(&self) -> impl Iterator<Item = (u64, &OsStr)> {
        self.subfolders().filter_map(|name| Some((name.to_str()?.strip_prefix("checkpoint-")?.parse().ok()?, name)))
    }

    /// The file called `name`, in any case, and maybe compressed.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.named(name).min_by_key(|&own| (own.len(), own)).map(|own| self.path_of(own))
    }

    /// As `path.join`, in one allocation.
    pub fn path_of(&self, name: &OsStr) -> PathBuf {
        let mut path = PathBuf::with_capacity(self.path.as_os_str().len() + 1 + name.len());
        path.extend([self.path.as_os_str(), name]);
        path
    }

    pub fn holds(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    pub fn event_files(&self) -> Vec<PathBuf> {
        self.paths(self.files().filter(|file| Format::of_name(&file.plain) == Some(Format::TensorBoard)).collect())
    }

    /// Fails if the options pick several files that do not merge.
    pub fn log(&self, options: &Options) -> Result<Option<Log>> {
        let files = match &options.log {
            Some(pattern) => self.matching(pattern),
            None => self.usual(options.format),
        };
        let is_all = |format| files.iter().all(|file| options.format.or(Format::of_name(&file.plain)) == Some(format));
        if (files.is_empty() || is_all(Format::TensorBoard))
            && let Some(state) = self.checkpoint_state(options)
        {
            return Ok(Some(Log::File(state)));
        }
        Ok(Some(match () {
            _ if files.is_empty() => return Ok(None),
            _ if is_all(Format::Monitor) => Log::Monitors(self.paths(files)),
            _ if is_all(Format::TensorBoard) => Log::Events(self.paths(files)),
            _ => Log::File(self.sole(files)?),
        }))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        let is_named = move |own: &&OsStr| own.to_str().is_some_and(|own| strip_suffix(own).eq_ignore_ascii_case(name));
        self.entries.iter().filter(|entry| entry.kind == EntryKind::File).map(|entry| &*entry.name).filter(is_named)
    }

    /// Hidden ones are the temporary files of editors and of rsync, and the sidecars of macOS.
    fn files(&self) -> impl Iterator<Item = File<'_>> {
        let is_shown =
            |entry: &&Entry| entry.kind == EntryKind::File && !entry.name.as_encoded_bytes().starts_with(b".");
        self.entries.iter().filter(is_shown).map(|entry| {
            let plain = match entry.name.to_str() {
                Some(name) if !name.bytes().any(|byte| byte.is_ascii_uppercase()) => strip_suffix(name).into(),
                _ => strip_suffix(&entry.name.to_string_lossy()).to_ascii_lowercase().into(),
            };
            File { name: &entry.name, plain }
        })
    }

    fn matching(&self, pattern: &Pattern) -> Vec<File<'_>> {
        let is_match = |name: &str| pattern.matches(name) || pattern.matches(strip_suffix(name));
        self.files().filter(|file| is_match(&file.name.to_string_lossy())).collect()
    }

    /// The files that come first in [`LOGS`]; among those of the format asked for, if there are any.
    fn usual(&self, format: Option<Format>) -> Vec<File<'_>> {
        let rank = |file: &File| {
            let matches =
                |patterns: &&[&str]| patterns.iter().any(|pattern| Pattern::matches_ends(pattern, &file.plain));
            LOGS.iter()
                .position(matches)
                .map(|index| (format.is_some() && format != Format::of_name(&file.plain), index))
        };
        let ranked: Vec<_> = self.files().filter_map(|file| Some((rank(&file)?, file))).collect();
        let best = ranked.iter().map(|&(rank, _)| rank).min();
        ranked.into_iter().filter(|&(rank, _)| Some(rank) == best).map(|(_, file)| file).collect()
    }

    /// In natural order. Of a file and its compressed copy, only the file.
    fn paths(&self, files: Vec<File>) -> Vec<PathBuf> {
        let mut names: Vec<_> = files.iter().map(|file| (file.name.to_string_lossy(), file.name)).collect();
        names.sort_by_cached_key(|(name, _)| (natural::key(strip_suffix(name)), name.len()));
        names.dedup_by(|(a, _), (b, _)| strip_suffix(a) == strip_suffix(b));
        names.into_iter().map(|(_, name)| self.path_of(name)).collect()
    }

    fn sole(&self, files: Vec<File>) -> Result<PathBuf> {
        if let [only] = &files[..] {
            return Ok(self.path_of(only.name));
        }
        <[PathBuf; 1]>::try_from(self.paths(files)).map(|[path]| path).map_err(|paths| {
            let names: Vec<_> = paths.iter().take(3).filter_map(|path| path.file_name()).collect();
            let cause = format!("{} files could be the log, such as {names:?}", paths.len());
            Error::log(&self.path, cause + ", and only monitors and event files merge; pick one with log=")
        })
    }

    /// Hugging Face's state in the newest checkpoint that has one yet.
    fn checkpoint_state(&self, options: &Options) -> Option<PathBuf> {
        if options.format.is_some_and(|format| format != Format::TrainerState)
            || options.log.as_ref().is_some_and(|pattern| !pattern.matches(TRAINER_STATE))
        {
            return None;
        }
        let mut checkpoints: Vec<_> = self.checkpoints().collect();
        checkpoints.sort_unstable();
        let state = |(_, name)| Self::list(&self.path.join::<&OsStr>(name), &options.store).ok()?.find(TRAINER_STATE);
        let is_written = |path: &PathBuf| options.store.stamp(path).is_ok_and(|stamp| stamp.len > 0);
        checkpoints.into_iter().rev().filter_map(state).find(is_written)
    }
}
