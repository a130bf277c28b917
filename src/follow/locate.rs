//! Which log a followed path means, as files come and go.

use std::io;
use std::path::{Path, PathBuf};

use super::events::EventFiles;
use super::feed::{Context, Feed, Start};
use super::lines::Lines;
use super::seen::Seen;
use super::state::State;
use crate::base::error::Result;
use crate::call::Call;
use crate::format::{Format, plain_name};
use crate::run::{Folder, Log, check_pin, check_prefixes};
use crate::source::{Source, Window};

pub struct Locator {
    pub path: PathBuf,
    /// The log that is being followed.
    pub log: Option<Log>,
    /// The last look that found that same log.
    seen: Option<Seen>,
}

impl Locator {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), log: None, seen: None }
    }

    /// The log that the path means now, if there is one, and it is not [`Self::log`].
    pub fn other_log(&mut self, call: &Call) -> Result<Option<Log>> {
        let store = &call.options.store;
        if matches!(&self.log, Some(Log::File(file)) if file.as_os_str() == self.path.as_os_str()) {
            return Ok(None);
        }
        let Some(seen @ Seen { stamp: Some(stamp), .. }) = Seen::look(&self.path, self.seen, store)? else {
            return Ok(None);
        };
        if !stamp.is_folder {
            return Ok(Some(Log::File(self.path.clone())));
        }
        call.watch.spend(0)?;
        let folder = match Folder::list(&self.path, store) {
            Err(error) if error.is_io(io::ErrorKind::NotFound) => return Ok(None),
            folder => folder?,
        };
        let other = folder.log(call.options)?.filter(|log| Some(log) != self.log.as_ref());
        // A checkpoint gets its state without the folder above it changing.
        let has_checkpoints = folder.checkpoints().next().is_some();
        self.seen = Some(seen).filter(|_| other.is_none() && !has_checkpoints);
        Ok(other)
    }
}

/// A feed for those files of `log` that `start` knows where to start. `None` while the format cannot be told.
pub fn open(log: &Log, start: impl Fn(&Path) -> Option<Start>, context: &mut Context) -> Result<Option<Box<dyn Feed>>> {
    let files: Vec<_> = log.files().iter().filter_map(|path| Some((path.clone(), start(path)?))).collect();
    let Some((first, first_start)) = files.first() else { return Ok(None) };
    let format = match log {
        Log::File(path) => format_of(path, context.call)?,
        Log::Monitors(paths) => {
            check_pin(paths, context.call.options)?;
            check_prefixes(paths, context.notes);
            Some(Format::Monitor)
        }
        Log::Events(_) => Some(Format::TensorBoard),
    };
    Ok(match format {
        None => None,
        Some(Format::TrainerState) => Some(Box::new(State::new(first, first_start.clone()))),
        Some(Format::TensorBoard) => Some(Box::new(EventFiles::new(files, &mut context.decoder.names))),
        Some(format) => Some(Box::new(Lines::new(files, format, matches!(log, Log::Monitors(_))))),
    })
}

fn format_of(path: &Path, call: &Call) -> Result<Option<Format>> {
    const ENOUGH: usize = 4096;
    if let format @ Some(_) = call.options.format.or_else(|| Format::of_name(&plain_name(path))) {
        return Ok(format);
    }
    let source = Source::open(path, call.io())?;
    let mut window = Window::new(&source, call.io());
    let head = window.after(0, ENOUGH)?;
    (head.len() == ENOUGH || head.contains(&b'\n')).then(|| Format::of(&mut window, call)).transpose()
}
