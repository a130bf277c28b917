//! Which files of a folder make its log: those that `log=` names, those with a usual name, or those that hold one.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;

use super::content::{self, may_be_log};
use super::identify::{Found, format_by_name};
use super::{layout, parts, stores};
use crate::base::error::{Error, Result};
use crate::base::pattern::Pattern;
use crate::base::words;
use crate::call::Options;
use crate::formats::{self, REGISTRY};
use crate::log::{Claim, File, Folder, Format, Log, Merging, TrackedFs};
use crate::source::strip_suffix;

/// The runs in a folder that have a log, each with its name there if it is not the folder itself.
pub type Runs = Vec<(Option<OsString>, Found)>;

/// The runs in a folder, and the subfolders that they have taken in, which are no runs.
pub type Choice = (Runs, Vec<PathBuf>);
/// Makes the choice for a folder whose names give no log away, by looking into its files.
pub type Choose<'a> = &'a dyn Fn(&TrackedFs) -> Result<Choice>;
/// Stands between a walk and that work, which it may know to be needless.
pub type Recall<'a> = &'a (dyn Fn(&Arc<Folder>, Choose) -> Result<Choice> + Sync);

/// The runs in `folder`. Fails if it is a tracker's, and cannot be read.
pub fn choose(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    with_parts(own_runs(folder, fs)?, folder, fs).map(|(runs, _)| runs)
}

/// As [`choose`], for a walk.
pub(super) fn choose_with_parts(folder: &Arc<Folder>, fs: &TrackedFs, recall: Recall) -> Result<Choice> {
    match by_name(folder, fs)? {
        named if is_settled(&named, fs.call.options) => with_parts(named, folder, fs),
        named => recall(folder, &|fs| with_parts(by_content(named.clone(), folder, fs)?, folder, fs)),
    }
}

fn with_parts(mut runs: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Choice> {
    let is_hidden = runs.is_empty() && folder.subfolders().any(|name| name == parts::HIDDEN);
    let mut taken = Vec::new();
    if let [(None, Found::Log(log))] = &runs[..] {
        let folders = log.components().iter().filter_map(|component| component.log.path().parent());
        taken.extend(folders.filter(|&path| path != folder.path).map(PathBuf::from));
    }
    if (fs.call.options.merge_subfolders || is_hidden) && matches!(runs[..], [] | [(None, _)]) {
        let mut parts = parts::find(folder, !runs.is_empty(), fs)?;
        parts.retain(|part| !taken.contains(&part.folder));
        parts.retain(|part| {
            !is_hidden || fs.call.options.merge_subfolders || part.folder.starts_with(folder.path.join(parts::HIDDEN))
        });
        if !parts.is_empty() {
            let own = runs.pop().map(|(_, found)| found.identify(fs.call).map(|log| log.into_owned())).transpose()?;
            runs.extend(parts::merge(own, &parts, fs)?.map(|found| (None, found)));
            taken.extend(parts.into_iter().map(|part| part.folder));
        }
    }
    // A folder on the way to a part must not take it in once more.
    let on_the_way = taken.iter().flat_map(|part| part.ancestors().take_while(|&path| path != folder.path));
    Ok((runs, on_the_way.map(PathBuf::from).collect()))
}

/// The runs in `folder` without any of their parts.
pub(super) fn own_runs(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let named = by_name(folder, fs)?;
    if is_settled(&named, fs.call.options) { Ok(named) } else { by_content(named, folder, fs) }
}

/// Whether the `named` runs stand, whatever the other files hold.
fn is_settled(named: &Runs, options: &Options) -> bool {
    let stands = |(_, found): &(_, Found)| match found {
        Found::Log(log) => !log.format.is_last_resort || options.format.is_some(),
        Found::Unknown(_) => true,
    };
    options.log.is_some() || named.iter().any(stands)
}

/// The runs that a look into the files finds, or else the `named` ones.
fn by_content(named: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let runs = match stores::scalars(folder, fs)? {
        Some(log) => vec![(None, log)],
        None => layout::runs(content::examine(folder, may_be_log, fs)?.logs, fs.call.options),
    };
    Ok(if runs.is_empty() { named } else { runs })
}

/// The runs that the names in `folder` give away.
pub(super) fn by_name(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    if let Some(pattern) = &fs.call.options.log {
        return by_pattern(folder, pattern, fs);
    }
    Ok(usual(folder, fs).next().transpose()?.unwrap_or_default())
}

/// The logs under each of the usual names that `folder` has, in the order of the registry.
pub(super) fn usual(folder: &Folder, fs: &TrackedFs) -> impl Iterator<Item = Result<Runs>> {
    let files: Vec<_> = folder.files().collect();
    // The usual names of another format count only if the one that was asked for has none here.
    let rows = |asked: bool| REGISTRY.iter().filter(move |(format, _)| is_asked(format, fs.call.options) == asked);
    let runs = move |&(format, names): &(&Format, &[&str])| {
        let is_usual = |file: &&File| {
            names.iter().any(|name| Pattern::matches_ends(name, &file.plain))
                && formats::of_name(&file.plain) == Some(format)
        };
        let mut usual: Vec<_> = files.iter().filter(is_usual).collect();
        if usual.is_empty() {
            return [Some(Ok(claims(format, folder, fs).into_iter().map(found).collect())), None];
        }
        let evaluation: Vec<_> = usual.extract_if(.., |file| is_evaluation(file)).collect();
        [usual, evaluation].map(|files| (!files.is_empty()).then(|| join(folder, &files, fs)))
    };
    rows(true).chain(rows(false)).flat_map(runs).flatten().filter(|runs| !runs.as_ref().is_ok_and(Vec::is_empty))
}

/// Whether `file` is that of an evaluation environment. That is no training worker, so its episodes are another log.
fn is_evaluation(file: &File) -> bool {
    let worker = || formats::of_name(&file.plain).and_then(|format| format.worker);
    // This is asked of every worker's file in every tail, and nearly all fail the quick test.
    let may_be = file.plain.as_bytes().windows(3).any(|letters| matches!(letters, b"val" | b"tes"));
    may_be && worker().is_some_and(|name_of| words::is_held_out(&name_of(file.name.as_ref())))
}

fn is_asked(format: &Format, options: &Options) -> bool {
    options.format.is_none_or(|name| name == format.name)
}

fn claims(format: &Format, folder: &Folder, fs: &TrackedFs) -> Vec<Claim> {
    if is_asked(format, fs.call.options) { (format.claim)(folder, fs) } else { Vec::new() }
}

fn found(Claim { name, log }: Claim) -> (Option<OsString>, Found) {
    (name, Found::Log(log))
}

/// A pattern may start with the way to a subfolder, as in `eval/*monitor.csv`.
fn by_pattern(folder: &Folder, pattern: &Pattern, fs: &TrackedFs) -> Result<Runs> {
    if let Some((first, rest)) = pattern.text().split_once('/') {
        let (first, rest, mut runs) = (Pattern::new(first), Pattern::new(rest), Vec::new());
        for name in folder.subfolders().filter(|name| first.matches(&name.to_string_lossy())) {
            runs.extend(by_pattern(&fs.list(&folder.path_of(name))?, &rest, fs)?);
        }
        let cause = format!("log={:?} matches {} logs, which do not merge", pattern.text(), runs.len());
        return if runs.len() > 1 { Err(Error::log(&folder.path, cause)) } else { Ok(runs) };
    }
    let matches = |name: &OsStr| {
        let name = name.to_string_lossy();
        pattern.matches(&name) || pattern.matches(strip_suffix(&name))
    };
    let named: Vec<_> = folder
        .files()
        .filter(|file| matches(file.name) && !(fs.call.options.picks_workers && is_evaluation(file)))
        .collect();
    if !named.is_empty() {
        return join(folder, &named.iter().collect::<Vec<_>>(), fs);
    }
    let is_named = |claim: &Claim| claim.log.path().file_name().is_some_and(matches);
    Ok(formats::all().flat_map(|format| claims(format, folder, fs)).filter(is_named).map(found).collect())
}

/// Makes one log of `files`, of which there is at least one, or else a run of each.
fn join(folder: &Folder, files: &[&File], fs: &TrackedFs) -> Result<Runs> {
    let options = fs.call.options;
    let format = format_by_name(&files[0].plain, options);
    let mut paths = match files {
        [only] => vec![folder.path_of(only.name)],
        _ => folder.paths(files.iter().map(|file| file.name)),
    };
    let is_alike = |file: &&File| format_by_name(&file.plain, options) == format;
    let found = match format {
        Some(format) if paths.len() == 1 || (format.merging != Merging::Never && files[1..].iter().all(is_alike)) => {
            Found::Log(Log::of_folder(format, paths))
        }
        None if paths.len() == 1 => Found::file(paths.remove(0), options),
        _ => {
            let names: HashSet<_> = files.iter().map(|file| file.name).collect();
            let logs = content::examine(folder, |file| names.contains(file.name), fs)?.logs;
            let apart = |path: PathBuf| (path.file_name().map(Into::into), Found::file(path, options));
            match layout::composite(&logs).filter(|log| log.members.len() == paths.len()) {
                Some(log) => Found::Log(log),
                None => return Ok(paths.into_iter().map(apart).collect()),
            }
        }
    };
    Ok(vec![(None, found)])
}

/// The log of a folder that is to be one run; `None` if it has none. Without one of its own, it has that of its parts.
pub fn sole_log(folder: &Folder, fs: &TrackedFs) -> Result<Option<Found>> {
    let mut runs = choose(folder, fs)?;
    match runs.len() {
        0 if fs.call.options.log.is_none() => parts::merge(None, &parts::find(folder, false, fs)?, fs),
        0 | 1 => Ok(runs.pop().map(|(_, log)| log)),
        count => {
            let names: Vec<_> = runs.iter().take(3).filter_map(|(name, _)| name.as_ref()).collect();
            let cause = format!("this folder holds {count} runs, such as {names:?}; pick one with log=");
            Err(Error::log(&folder.path, cause + "; read_sweep looks at them all"))
        }
    }
}
