//! Files that are named like those of one job's workers, and are not: an evaluation's, or those of other trainings.

use std::path::{Path, PathBuf};

use super::{Found, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::formats;
use crate::log::{File, Folder, Log, TrackedFs, file_name};

/// The workers of one job begin within so many seconds of each other, unless they are very slow to start.
const TOGETHER: f64 = 60.0;

/// Whether `file` is that of an evaluation environment. That is no training worker, so its episodes are another log.
pub fn is_evaluation(file: &File) -> bool {
    let worker = || formats::of_name(&file.plain).and_then(|format| format.worker);
    words::may_be_held_out(file.plain.as_bytes())
        && worker().is_some_and(|name_of| words::is_held_out(&name_of(file.name.as_ref())))
}

/// The monitors of earlier trainings that someone has renamed, as `monitor_ppo.csv`, beside the `monitor.csv` in `log`.
pub fn renamed_beside(log: &Found, folder: &Folder, fs: &TrackedFs) -> Result<Vec<PathBuf>> {
    if log.members().len() > 1 || file_name(log.path()) != "monitor.csv" {
        return Ok(Vec::new());
    }
    let is_renamed = |file: &File| {
        let name = file.plain.strip_prefix("monitor_").and_then(|rest| rest.strip_suffix(".csv"));
        name.is_some_and(|name| !words::is_held_out(name) && !is_resume(name))
    };
    let paths = folder.paths(folder.files().filter(is_renamed).map(|file| file.name));
    let start_of = |path: &Path| probe::first_rows(path, fs).map(|sample| sample?.origin);
    let latest = if paths.is_empty() { None } else { start_of(log.path())? };
    let Some(latest) = latest else { return Ok(Vec::new()) };
    let mut renamed = Vec::new();
    for path in paths {
        if start_of(&path)?.is_some_and(|start| (start - latest).abs() > TOGETHER) {
            renamed.push(path);
        }
    }
    Ok(renamed)
}

/// Whether each file of `log` is a training that began after the one before had ended.
///
/// Workers that are only numbered cost no look, and others mostly two.
pub fn are_apart(log: &Log, fs: &TrackedFs) -> Result<bool> {
    let names = || log.members.iter().filter_map(|file| file.worker.as_deref());
    let may_be_apart =
        log.members.len() > 1 && names().any(|name| name.contains(char::is_alphabetic)) && !names().any(is_resume);
    let Some(timeline) = log.timeline().filter(|_| may_be_apart) else { return Ok(false) };
    let mut starts: Vec<(f64, &PathBuf)> = Vec::new();
    for file in &log.members {
        let start = probe::first_rows(&file.path, fs)?.and_then(|sample| sample.origin);
        let is_alone = |start: &f64| starts.last().is_none_or(|(other, _)| (start - other).abs() > TOGETHER);
        let Some(start) = start.filter(is_alone) else { return Ok(false) };
        starts.push((start, &file.path));
    }
    starts.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (&(start, path), &(next, _)) in starts.iter().zip(&starts[1..]) {
        let length = probe::last_number(&Found::Log(Log::of_file(log.format, path.clone())), timeline.column, fs)?;
        if length.is_none_or(|length| start + length.max(TOGETHER) >= next) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether a monitor of this name holds one stretch of a longer training.
fn is_resume(name: &str) -> bool {
    ["resum", "continu", "stage", "phase"].iter().any(|own| name.to_lowercase().contains(own))
}
