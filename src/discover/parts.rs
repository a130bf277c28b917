//! The subfolders that are parts of a run, such as Keras' `train` and `validation`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::choose::{by_name, own_runs};
use super::content::{self, MISSES};
use super::conventions::{self, Convention};
use super::counters::{self, Counted};
use super::probe::{self, unless_unreadable};
use super::sample::Sample;
use super::walk::is_entered;
use super::{Found, last_resort, layout, parameters, rank, stand_in};
use crate::base::error::{Error, Result};
use crate::base::words;
use crate::log::{Component, Folder, Join, Log, TrackedFs, file_name, key_after};

/// Sample Factory's container. It is hidden, so a sweep would never list it by itself.
pub const HIDDEN: &str = ".summary";
/// How many folders deep a part may lie.
const DEPTH: usize = 4;
/// No run has more splits than this.
const SPLITS: usize = 8;

/// A subfolder with a log that belongs to a run above it.
pub struct Part {
    pub folder: PathBuf,
    /// What its columns are named under.
    prefix: Vec<String>,
    pub log: Log,
    /// Whether it lies below a split under a name that could be a training's, as `train/baseline` does.
    is_named: bool,
}

impl Part {
    fn new(folder: PathBuf, prefix: Vec<String>, log: Log) -> Self {
        Self { folder, prefix, log, is_named: false }
    }

    fn is_held_out(&self) -> bool {
        self.prefix.first().is_some_and(|split| words::is_held_out(split))
    }
}

pub(super) fn is_container(name: &str) -> bool {
    let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase());
    conventions::says(
        &if has_capitals { name.to_ascii_lowercase().into() } else { Cow::from(name) },
        Convention::Container,
    )
}

fn is_named_as_part(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| words::is_split(name) || is_container(name))
}

/// The split in a name such as `train_summaries` or `tb_val`.
fn split_of_container(name: &OsStr) -> Option<&str> {
    let (first, second) = name.to_str()?.split_once(['_', '-'])?;
    let split = |(own, other)| (words::is_split(own) && is_container(other)).then_some(own);
    split((first, second)).or_else(|| split((second, first)))
}

/// Whether a subfolder of this name could be a part, or lead to one.
pub fn may_hold_parts(name: &OsStr) -> bool {
    is_entered(name) || name == HIDDEN
}

/// `folder`, and those above it that it would be a part of by the names on the way.
pub fn owners(folder: &Path) -> impl Iterator<Item = &Path> {
    let is_part = |name: &OsStr| is_named_as_part(name) || split_of_container(name).is_some();
    std::iter::successors(Some(folder), move |part| part.parent().filter(|_| part.file_name().is_some_and(is_part)))
}

/// `add_hparams` names its folder after `time.time()`.
pub(super) fn is_time(name: &str) -> bool {
    name.contains('.') && name.parse::<f64>().is_ok_and(|seconds| seconds > 1e9)
}

/// The parts of `folder`, whose `main` log that is, with training first.
pub fn find(folder: &Folder, main: Option<&Found>, fs: &TrackedFs) -> Result<Vec<Part>> {
    let (has_log, mut parts) = (main.is_some(), in_containers_of_splits(folder, fs)?);
    let (are_paired, mut is_beside_runs) = (!parts.is_empty(), false);
    let is_part = |name: &OsStr| is_named_as_part(name) || (are_paired && split_of_container(name).is_some());
    let may_be_sweep = !is_validated_training(folder);
    for subfolder in subfolders(folder, is_named_as_part, fs) {
        let (subfolder, mut found) = (subfolder?, Vec::new());
        let name = subfolder.path.file_name().unwrap_or_default().to_string_lossy();
        let is_plain = gather(&subfolder, &[], may_be_sweep, fs, &mut found)?;
        let is_split = |part: &Part| part.prefix.last().is_some_and(|last| words::is_split(last));
        let is_together = |part: &Part| part.folder.parent() == found[0].folder.parent();
        let leads_to_one =
            is_plain && (found.len() == 1 || found.iter().all(|part| is_split(part) && is_together(part)));
        if is_container(&name) && leads_to_one {
            // The way through a container, such as `tb/PPO_1`, says nothing about the columns.
            for part in &mut found {
                part.prefix.drain(..part.prefix.len() - usize::from(is_split(part)));
            }
        } else if is_container(&name) {
            found = if is_plain { of_one_writer(&subfolder, found, fs)? } else { Vec::new() };
        } else if !is_plain && !has_log {
            is_beside_runs |= !words::is_held_out(&name);
            continue;
        } else if !words::is_held_out(&name) {
            // `train/` may also be where a project keeps its trainings, each in a folder or a file with its name.
            let is_own = |part: &Part| is_plain && main.is_none_or(|main| !are_named_apart(main, &part.log));
            found.retain(|part| part.folder == subfolder.path || is_own(part));
        }
        parts.extend(found);
    }
    if main.and_then(Found::known).is_some_and(has_steps) {
        let mut misses = 0;
        of_summary_writer(folder, &[], &mut misses, fs, &mut parts)?;
    }
    // `eval/a` and `eval/b` may be the tasks of a training above or beside them. Without one, they are runs.
    let is_one_sided = parts.iter().all(|part| part.is_held_out() == parts[0].is_held_out());
    let may_be_run = |part: &Part| part.is_named || (is_beside_runs && part.is_held_out());
    if !has_log && is_one_sided && parts.iter().any(may_be_run) && !shows_a_training(folder, &parts) {
        return Ok(Vec::new());
    }
    // Beside runs called `baseline` and `large`, `test` is one more run.
    if !has_log && !parts.is_empty() {
        for other in subfolders(folder, |name| !is_part(name), fs) {
            if !by_name(&other?, fs).is_ok_and(|runs| runs.is_empty()) {
                return Ok(Vec::new());
            }
        }
    }
    let is_training =
        |part: &Part| part.prefix.first().is_none_or(|name| name.to_ascii_lowercase().starts_with("train"));
    parts.sort_by_key(|part| (part.log.format.is_last_resort, !is_training(part)));
    Ok(parts)
}

/// Whether `folder` has parameters and a validation. The folders below its splits are then its networks or its tasks.
fn is_validated_training(folder: &Folder) -> bool {
    // A project keeps its sources in `test/`.
    let is_validation = |name: &OsStr| name != "test" && name.to_str().is_some_and(words::is_held_out_split);
    folder.subfolders().any(is_validation) && parameters::has_file(folder)
}

/// Whether the names in `folder` show it to be one training's: by its parameters, or by a console above scores.
fn shows_a_training(folder: &Folder, parts: &[Part]) -> bool {
    parameters::has_file(folder)
        || (last_resort::has_console(folder) && parts.iter().all(|part| content::may_be_final(part.log.path())))
}

/// Whether `log` is files that merge by time and have a step in every row, as event files do.
fn has_steps(log: &Log) -> bool {
    log.timeline().is_some_and(|timeline| timeline.has_steps)
}

/// Whether each of the two is a file with a name of its own, as `ppo_rewards.csv` and `dqn_rewards.csv` are.
fn are_named_apart(main: &Found, part: &Log) -> bool {
    let is_table = |log: &Log| log.timeline().is_none();
    main.known().is_none_or(is_table) && is_table(part) && rank::are_unrelated(main.path(), part.path())
}

/// The parts in `container`, if all that was `found` there is its own event files and the folders of their writer.
fn of_one_writer(container: &Folder, mut found: Vec<Part>, fs: &TrackedFs) -> Result<Vec<Part>> {
    let count = found.len();
    found.retain(|part| part.folder == container.path && has_steps(&part.log));
    if !found.is_empty() {
        of_summary_writer(container, &[], &mut 0, fs, &mut found)?;
    }
    Ok(if found.len() == count { found } else { Vec::new() })
}

/// The parts in subfolders such as `train_logs` and `val_logs`. One such name alone says nothing about a split.
fn in_containers_of_splits(folder: &Folder, fs: &TrackedFs) -> Result<Vec<Part>> {
    let splits = || folder.subfolders().filter_map(split_of_container);
    let mut parts = Vec::new();
    if splits().any(words::is_held_out) && splits().filter(|split| !words::is_held_out(split)).count() == 1 {
        for subfolder in subfolders(folder, |name| split_of_container(name).is_some(), fs) {
            let (subfolder, mut found) = (subfolder?, Vec::new());
            if !gather(&subfolder, &[], true, fs, &mut found)? || found.iter().any(|part| part.folder != subfolder.path)
            {
                return Ok(Vec::new());
            }
            let prefix = Vec::from_iter(split_of_container(file_name(&subfolder.path)).map(String::from));
            parts.extend(found.pop().map(|part| Part { prefix, ..part }));
        }
    }
    Ok(if parts.len() > 1 { parts } else { Vec::new() })
}

/// Adds the folders that TensorBoard's `add_hparams` and `add_scalars` have made under `folder`, which lies at `way`.
fn of_summary_writer(
    folder: &Folder,
    way: &[String],
    misses: &mut usize,
    fs: &TrackedFs,
    parts: &mut Vec<Part>,
) -> Result<()> {
    let is_wanted = |name: &OsStr| way.len() < DEPTH && (!way.is_empty() || !is_named_as_part(name));
    for path in folder.paths(folder.subfolders().filter(|name| is_entered(name) && is_wanted(name))) {
        if *misses >= MISSES + parts.len() {
            break;
        }
        let Some(subfolder) = unless_unreadable(fs.list(&path))?.filter(|below| !parameters::has_file(below)) else {
            *misses += 1;
            continue;
        };
        let way = [way, &[path.file_name().unwrap_or_default().to_string_lossy().into()]].concat();
        let events = match &by_name(&subfolder, fs)?[..] {
            [(None, Found::Log(log))] => probe::first_rows(log.path(), fs)?
                .filter(|sample| sample.is_events())
                .map(|sample| (log.clone(), sample)),
            _ => None,
        };
        match events {
            Some((log, _)) if way.len() == 1 && is_time(&way[0]) => parts.push(Part::new(path, Vec::new(), log)),
            Some((log, sample)) if is_named_after_tag(&way, &sample) => parts.push(Part::new(path, way.clone(), log)),
            _ => *misses += 1,
        }
        of_summary_writer(&subfolder, &way, misses, fs, parts)?;
    }
    Ok(())
}

/// Whether `add_scalars` has made the folders on this `way`, for a tag of the events in them.
fn is_named_after_tag(way: &[String], events: &Sample) -> bool {
    events.columns.iter().any(|tag| key_after(way, &tag.name).is_some())
}

/// Whether the `way` to `log`, which starts with a split, says more than what was measured. `train/Loss_critic` does not.
fn has_own_name(way: &[String], log: &Log, fs: &TrackedFs) -> Result<bool> {
    if way[1..].iter().all(|name| rank::key_of(name).is_empty() || layout::is_rank(name)) {
        return Ok(false);
    } else if !has_steps(log) {
        return Ok(true);
    }
    // A folder that has yet to flush its first point must not take its run apart.
    let Some(events) = probe::first_rows(log.path(), fs)?.filter(|events| events.rows > 0) else { return Ok(false) };
    // tensorboardX replaces the spaces in a tag, and not in its folder.
    let way: Vec<_> = way.iter().map(|name| name.replace(' ', "_")).collect();
    Ok(!is_named_after_tag(&way, &events) && !is_named_after_tag(&way[1..], &events))
}

/// Lists the subfolders whose names are wanted. One that cannot be listed is left for the walk to report.
fn subfolders(
    folder: &Folder,
    is_wanted: impl Fn(&OsStr) -> bool,
    fs: &TrackedFs,
) -> impl Iterator<Item = Result<Folder>> {
    let names = folder.subfolders().filter(|&name| (is_entered(name) || name == HIDDEN) && is_wanted(name));
    let listings = folder.paths(names).into_iter().map(|path| fs.list(&path));
    listings.filter(|listing| listing.as_ref().err().is_none_or(|error| error.ends_call()))
}

/// Adds the logs in and under `folder` to `parts`. Returns false if it met a folder that is a run in its own right.
///
/// Only where it `may_be_sweep` can a name of its own show a folder below a split to be one.
fn gather(folder: &Folder, way: &[String], may_be_sweep: bool, fs: &TrackedFs, parts: &mut Vec<Part>) -> Result<bool> {
    if parameters::has_file(folder) {
        return Ok(false);
    }
    let way = [way, &[folder.path.file_name().unwrap_or_default().to_string_lossy().into()]].concat();
    let log = match sole_own_log(folder, fs) {
        Err(error) if error.ends_call() => return Err(error),
        Err(_) => return Ok(false),
        Ok(Some(log)) if log.format.tracker.is_some() => return Ok(false),
        Ok(log) => log,
    };
    if let Some(log) = log {
        let prefix: Vec<_> = way.iter().filter(|name| !is_container(name) && !is_time(name)).cloned().collect();
        let is_named = may_be_sweep && words::is_split(&way[0]) && has_own_name(&prefix, &log, fs)?;
        parts.push(Part { is_named, ..Part::new(folder.path.clone(), prefix, log) });
    }
    let mut is_plain = true;
    for subfolder in subfolders(folder, |_| way.len() < DEPTH, fs) {
        is_plain &= gather(&subfolder?, &way, may_be_sweep, fs, parts)?;
        // A whole sweep is left to the walk, which looks at its folders in parallel.
        if (is_container(&way[0]) && (!is_plain || parts.len() > SPLITS)) || are_trainings(parts) {
            return Ok(false);
        }
    }
    Ok(is_plain)
}

/// Whether the last of `parts`, which lie below one split, shows them to be those of several trainings.
fn are_trainings(parts: &[Part]) -> bool {
    let last = parts.last().filter(|last| last.is_named && !last.is_held_out());
    last.is_some_and(|last| {
        parts.iter().find(|first| first.is_named).is_some_and(|first| first.prefix[1] != last.prefix[1])
    })
}

/// Fails if `folder` holds several runs, or one that cannot be read.
fn sole_own_log(folder: &Folder, fs: &TrackedFs) -> Result<Option<Log>> {
    match &own_runs(folder, fs)?[..] {
        [] => Ok(None),
        [(None, found)] => {
            if let Found::Unknown(file) = found {
                fs.announce(&file.path);
            }
            Ok(Some(found.identify(fs.call)?.into_owned()))
        }
        _ => Err(Error::log(&folder.path, "this folder holds several runs")),
    }
}

/// The log of a run with these parts: its `own` or else its first part's, with the parts of the same kind.
/// Evaluations and final scores give way to a part's history.
///
/// Logs that have a file for each worker count episodes, not steps, and so never stand side by side.
pub fn merge(own: Option<Log>, parts: &[Part], fs: &TrackedFs) -> Result<Option<Found>> {
    let own = own.filter(|own| !own.format.is_last_resort || parts.iter().all(|part| part.log.format.is_last_resort));
    let component = |part: &Part| Component { prefix: part.prefix.clone(), ..part.log.clone().into() };
    let mut components: Vec<_> = own.map(Component::from).into_iter().chain(parts.iter().map(component)).collect();
    // Final scores have no step to be joined on, and so are a log of their own beside a history.
    let mut histories = Vec::new();
    for component in components.iter().filter(|_| components.len() > 1) {
        if !stand_in::is_no_history(&Found::Log(component.log.clone()), fs)? {
            histories.push(component.clone());
        }
    }
    if histories.iter().any(|history| !history.log.format.is_last_resort) {
        components = histories;
    }
    let Some(first) = components.first().map(|first| first.log.clone()) else { return Ok(None) };
    components.retain(|component| component.log.format == first.format && !component.log.has_workers());
    drop_copy(&mut components, fs)?;
    let first = components.first().map_or(first, |longer| longer.log.clone());
    // A history that is carried on under other names has its parts already.
    let is_alone = first.has_workers()
        || first.components().iter().any(|component| !component.renames.is_empty())
        || matches!(&components[..], [only] if only.prefix.is_empty());
    if is_alone {
        return Ok(Some(Found::Log(first)));
    }
    let counted = components.iter().filter_map(|own| Counted::of_log(&own.log, fs).transpose());
    let counted = counted.collect::<Result<Vec<_>>>()?;
    Ok(Some(Found::Log(counters::compose(components, Join::SideBySide, &counted))))
}

/// Where a table has been copied out of its container, keeps the longer one. Joined, they would repeat each row.
fn drop_copy(components: &mut Vec<Component>, fs: &TrackedFs) -> Result<()> {
    let is_table = |own: &Component| own.prefix.is_empty() && own.log.members.len() == 1 && !has_steps(&own.log);
    let Some(second) = (1..components.len()).find(|&own| is_table(&components[0]) && is_table(&components[own])) else {
        return Ok(());
    };
    let paths = [0, second].map(|own| components[own].log.path());
    let Some((a, b)) = probe::first_rows(paths[0], fs)?.zip(probe::first_rows(paths[1], fs)?) else { return Ok(()) };
    if a.has_columns_of(&b) && a.columns.iter().zip(&b.columns).all(|(a, b)| a.starts_like(b)) {
        let [own, other] = paths.map(|path| fs.stamp(path).map_or(0, |stamp| stamp.len));
        let copy = components.remove(second);
        if other > own {
            components[0] = copy;
        }
    }
    Ok(())
}
