//! Logs that a usual name has put in the place of a history, and that give way to one.
//!
//! Those are event files without a scalar, as of a script that logs only its graph, and files such as `results.csv` that
//! are empty or hold final scores, predictions or a job's status.

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::choose::{Choice, Runs, usual_logs};
use super::sample::{HEAD, Sample};
use super::{Found, content, conventions, identify, last_resort, layout, learners, logs, probe};
use crate::base::error::Result;
use crate::call::{Call, Options};
use crate::log::{Folder, TrackedFs, plain_name, stem};
use crate::source::FINISHED_AFTER;
use crate::syntax::json;

/// Whether `log` is event files that have had the time to flush a row, going by their names.
fn is_overdue(log: &Found, call: &Call) -> bool {
    let is_old = |seconds: f64| {
        let opened = Duration::try_from_secs_f64(seconds).ok().and_then(|time| UNIX_EPOCH.checked_add(time));
        opened.is_some_and(|opened| call.options.clock.since(opened) > FINISHED_AFTER)
    };
    learners::is_events(log) && log.members().iter().all(|file| learners::opened_at(&file.path).is_some_and(is_old))
}

/// Whether `log` is such event files, and they have no row.
pub fn is_rowless(log: &Found, fs: &TrackedFs) -> Result<bool> {
    let is_rowless =
        is_overdue(log, fs.call) && probe::unless_unreadable(probe::has_a_row(log, fs.call))? == Some(false);
    // Only files without a row can change the answer.
    log.members().iter().filter(|_| is_rowless).for_each(|file| fs.announce(&file.path));
    Ok(is_rowless)
}

/// Whether the names in `folder` leave a chance that its `main` log [is no history](is_no_history).
pub fn may_be_no_history(main: &Found, folder: &Folder) -> bool {
    is_named_like_scores(main) && !conventions::makes_main(&plain_name(main.path()), folder)
}

fn is_named_like_scores(log: &Found) -> bool {
    log.members().len() == 1 && !log.is_tracked() && !log.is_console() && content::may_be_final(log.path())
}

/// The subfolders in which a script may keep its console.
fn console_folders(folder: &Folder) -> impl Iterator<Item = &OsStr> {
    folder.subfolders().filter(|name| *name == "logs" || *name == "log")
}

/// Whether the one file of `log` has been left empty.
fn is_abandoned(log: &Found, fs: &TrackedFs) -> bool {
    let Options { store, clock, .. } = &**fs.call.options;
    let is_abandoned =
        store.stamp(log.path()).is_ok_and(|own| own.len == 0 && clock.since(own.modified) > FINISHED_AFTER);
    is_abandoned.then(|| fs.announce(log.path()));
    is_abandoned
}

/// Whether the one file of `log` holds final scores.
pub fn is_scores(log: &Found, fs: &TrackedFs) -> Result<bool> {
    let stem = stem(log.path());
    let is_scores =
        look(log, fs)?.is_some_and(|own| own.is_final_scores(&stem, fs.call.options) && own.has_no_series(&stem));
    is_scores.then(|| fs.announce(log.path()));
    Ok(is_scores)
}

/// Whether `log` is one file that is named like scores and holds those, or else predictions or a job's status.
pub fn is_no_history(log: &Found, fs: &TrackedFs) -> Result<bool> {
    if !is_named_like_scores(log) {
        return Ok(false);
    }
    let Some(sample) = look(log, fs)? else { return is_rowless_document(log, fs) };
    let has_no_rounds = sample.has_no_rounds(&stem(log.path()), fs.call.options);
    has_no_rounds.then(|| fs.announce(log.path()));
    Ok(has_no_rounds)
}

/// Whether `log` is a whole JSON document that its format refuses. A damaged one stays, so that reading it says so.
fn is_rowless_document(log: &Found, fs: &TrackedFs) -> Result<bool> {
    if !log.may_be_scores() || log.as_document(fs.call).is_none() {
        return Ok(false);
    }
    let head = probe::unless_unreadable(identify::head(log.path(), HEAD, fs.call))?.unwrap_or_default();
    Ok(json::is_value(head.trim_ascii()) && probe::first_rows(log.path(), fs)?.is_none())
}

/// The first rows of the one file of `log`, if it can be read.
///
/// A follower is not told of this look, or it would look again whenever a history grows.
fn look(log: &Found, fs: &TrackedFs) -> Result<Option<Sample>> {
    /// A table shows in its first lines whether it has a counter.
    const LINES: usize = 4096;
    let (path, format) = (log.path(), log.known().map(|log| log.format.name));
    let call = &Call { options: &Arc::new(Options { format, ..(**fs.call.options).clone() }), ..*fs.call };
    let size = if plain_name(path).ends_with(".json") { HEAD } else { LINES };
    probe::unless_unreadable(Sample::of(path, size, &TrackedFs::new(call)))
}

/// Whether the names in `folder` leave a chance that it has a log to take the place of `main`.
pub fn may_give_way(main: &Found, folder: &Folder, fs: &TrackedFs) -> bool {
    let has_other_logs = || {
        last_resort::is_possible(folder)
            || folder.subfolders().next().is_some()
            || usual_logs(folder, fs).nth(1).is_some()
    };
    let may_hide_a_console =
        || may_be_no_history(main, folder) && (last_resort::has_console(folder) || console_folders(folder).count() > 0);
    fs.call.options.log.is_none() && if learners::is_events(main) { has_other_logs() } else { may_hide_a_console() }
}

/// Gives the one run in `choice` another main log of `folder`, if its own is no history and that one is.
pub fn replace((runs, parts): Choice, folder: &Folder, fs: &TrackedFs) -> Result<Choice> {
    let [(None, main)] = &runs[..] else { return Ok((runs, parts)) };
    let histories = match () {
        _ if !may_give_way(main, folder, fs) => Vec::new(),
        _ if is_rowless(main, fs)? => instead_of_events(main, folder, fs)?,
        _ if !learners::is_events(main) && (is_abandoned(main, fs) || is_no_history(main, fs)?) => {
            consoles(folder, fs)?
        }
        _ => Vec::new(),
    };
    Ok((if histories.is_empty() { runs } else { histories }, parts))
}

/// The runs that the consoles in `folder` make, or else the one run in its `logs`.
fn consoles(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let in_folder = |folder: &Folder| layout::runs(last_resort::console_histories(folder, fs)?, fs);
    let own = in_folder(folder)?;
    let below = console_folders(folder).next().filter(|_| own.is_empty() && fs.call.options.merge_subfolders);
    let below = below.map(|name| probe::unless_unreadable(fs.list(&folder.path_of(name)))).transpose()?.flatten();
    let below = below.as_ref().map(in_folder).transpose()?;
    Ok(below.filter(|runs| matches!(runs[..], [(None, _)])).unwrap_or(own))
}

/// The runs that `folder` makes without its event files, which are `main`.
fn instead_of_events(main: &Found, folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let in_parts = if fs.call.options.merge_subfolders { logs::in_parts(folder, main, fs)? } else { Vec::new() };
    for log in usual_logs(folder, fs).chain(in_parts) {
        if probe::shows_a_row(&log, fs)? {
            return Ok(vec![(None, log)]);
        }
    }
    last_resort::runs(folder, fs)
}
