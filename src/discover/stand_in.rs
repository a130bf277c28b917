//! Logs that a usual name has put in the place of a history, and that give way to one.
//!
//! Those are event files without a scalar, as of a script that logs only its graph, and empty files or final scores beside a
//! console.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::choose::{Choice, Runs, usual_logs};
use super::sample::{HEAD, Sample};
use super::{Found, content, conventions, last_resort, layout, learners, logs, probe};
use crate::base::error::Result;
use crate::call::{Call, Options};
use crate::log::{Folder, TrackedFs, plain_name, stem};
use crate::source::FINISHED_AFTER;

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

/// Whether the names in `folder` leave a chance that `main` is final scores, and that a console has their history.
fn may_hide_a_console(main: &Found, folder: &Folder) -> bool {
    main.members().len() == 1
        && !main.is_tracked()
        && last_resort::has_console(folder)
        && content::may_be_final(main.path())
        && !conventions::makes_main(&plain_name(main.path()), folder)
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
    /// A table shows in its first lines whether it has a counter.
    const LINES: usize = 4096;
    let (path, format) = (log.path(), log.known().map(|log| log.format.name));
    let call = &Call { options: &Arc::new(Options { format, ..(**fs.call.options).clone() }), ..*fs.call };
    let size = if plain_name(path).ends_with(".json") { HEAD } else { LINES };
    // A follower is not to look again whenever a history grows.
    let sample = probe::unless_unreadable(Sample::of(path, size, &TrackedFs::new(call)))?;
    let is_scores =
        sample.is_some_and(|own| own.is_final_scores(&stem(path), fs.call.options) && own.has_no_series(&stem(path)));
    is_scores.then(|| fs.announce(path));
    Ok(is_scores)
}

/// Whether the names in `folder` leave a chance that it has a log to take the place of `main`.
pub fn may_give_way(main: &Found, folder: &Folder, fs: &TrackedFs) -> bool {
    let has_other_logs = || {
        last_resort::is_possible(folder)
            || folder.subfolders().next().is_some()
            || usual_logs(folder, fs).nth(1).is_some()
    };
    fs.call.options.log.is_none()
        && if learners::is_events(main) { has_other_logs() } else { may_hide_a_console(main, folder) }
}

/// Gives the one run in `choice` another main log of `folder`, if its own is no history and that one is.
pub fn replace((runs, parts): Choice, folder: &Folder, fs: &TrackedFs) -> Result<Choice> {
    let [(None, main)] = &runs[..] else { return Ok((runs, parts)) };
    let histories = match () {
        _ if !may_give_way(main, folder, fs) => Vec::new(),
        _ if is_rowless(main, fs)? => instead_of_events(main, folder, fs)?,
        _ if !learners::is_events(main) && (is_abandoned(main, fs) || is_scores(main, fs)?) => {
            layout::runs(last_resort::console_histories(folder, fs)?, fs)?
        }
        _ => Vec::new(),
    };
    Ok((if histories.is_empty() { runs } else { histories }, parts))
}

/// The runs that `folder` makes without its event files, which are `main`.
fn instead_of_events(main: &Found, folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let in_parts = if fs.call.options.merge_subfolders { logs::in_parts(folder, main, fs)? } else { Vec::new() };
    for log in usual_logs(folder, fs).chain(in_parts) {
        if probe::unless_unreadable(probe::has_a_row(&log, fs.call))? == Some(true) {
            return Ok(vec![(None, log)]);
        }
    }
    last_resort::runs(folder, fs)
}
