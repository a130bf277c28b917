//! Which files of a folder make its log: those that `log=` names, those with a usual name, or those that hold one.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;

use super::content::{self, Candidate, may_be_log};
use super::conventions::{self, Convention};
use super::identify::{Found, format_by_name};
use super::sample::{HEAD, Sample};
use super::{Run, attempts, last_resort, layout, parts, probe, stores, tracked, trainer};
use crate::base::error::{Error, Result};
use crate::base::pattern::Pattern;
use crate::base::words;
use crate::call::{Call, Options};
use crate::formats::{self, REGISTRY, trainer_state};
use crate::log::{Claim, File, Folder, Format, Log, Merging, TrackedFs, Tracker, plain_name};
use crate::source::strip_suffix;

/// The runs in a folder that have a log, each with its name there if it is not the folder itself.
pub type Runs = Vec<(Option<OsString>, Found)>;

/// The runs in a folder, and the subfolders that they have taken in, which are no runs.
pub type Choice = (Runs, Vec<PathBuf>);
/// Makes the choice for a folder whose names give no log away, by looking into its files.
pub type Choose<'a> = &'a dyn Fn(&TrackedFs) -> Result<Choice>;
/// A follower's cache: it gives a folder's last choice at that stage, if the files that this rested on are unchanged.
pub type Recall<'a> = &'a (dyn Fn(&Arc<Folder>, Stage, Choose) -> Result<Choice> + Sync);

/// The two looks that a walk may take into a folder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Histories,
    /// Is taken only where there is no other run.
    LastResort,
}

/// The runs in `folder`, as far as that can be told without a walk. Fails if it is a tracker's, and cannot be read.
pub fn runs_in(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let (mut runs, _) = with_parts(own_runs(folder, fs)?, folder, fs)?;
    if runs.is_empty() && fs.call.options.log.is_none() {
        runs = last_resort::runs(folder, fs)?;
    } else if let [(None, _)] = runs[..] {
        runs = runs
            .into_iter()
            .map(|(_, log)| Ok((None, attempts::with_siblings(&folder.path, log, fs)?)))
            .collect::<Result<_>>()?;
    }
    Ok(runs)
}

/// The runs in `folder` for a walk, which leaves attempts and logs of last resort until it has seen everything.
pub(super) fn choose(folder: &Arc<Folder>, fs: &TrackedFs, recall: Recall) -> Result<Choice> {
    match by_name(folder, fs)? {
        named if !is_settled(&named, folder, fs.call.options) => {
            recall(folder, Stage::Histories, &|fs| with_parts(by_content(named.clone(), folder, fs)?, folder, fs))
        }
        named if folder.subfolders().any(parts::may_hold_parts) => {
            recall(folder, Stage::Histories, &|fs| with_parts(named.clone(), folder, fs))
        }
        named => Ok((named, Vec::new())),
    }
}

fn with_parts(mut runs: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Choice> {
    let (options, mut taken) = (fs.call.options, Vec::new());
    let main = match &runs[..] {
        _ if !folder.subfolders().any(parts::may_hold_parts) => return Ok((runs, taken)),
        [] => None,
        [(None, log)] => Some(log),
        _ => return Ok((runs, taken)),
    };
    let folders = main
        .iter()
        .flat_map(|log| log.known())
        .flat_map(Log::components)
        .filter_map(|component| component.log.path().parent());
    taken.extend(folders.filter(|&path| path != folder.path).map(PathBuf::from));
    let state = main.and_then(Found::known).filter(|log| log.format == &trainer_state::FORMAT);
    let merges = options.merge_subfolders && options.log.is_none();
    if merges
        && folder.has_subfolder(trainer::RUNS)
        && (state.is_some() || main.is_none() || trainer_state::is_output(folder))
    {
        let state = if state.is_none() && main.is_some() { trainer_state::newest(folder, fs) } else { state.cloned() };
        if let Some((history, attempts)) = trainer::history(folder, state.as_ref(), fs)? {
            if runs.first().is_none_or(|(_, main)| main.known() == state.as_ref()) {
                runs = vec![(None, Found::Log(history))];
            }
            taken.extend(attempts);
        }
    }
    // A sweep would never list Sample Factory's hidden folder by itself.
    let is_hidden = runs.is_empty() && folder.has_subfolder(parts::HIDDEN);
    let is_tracked = runs.first().is_some_and(|(_, log)| log.is_tracked());
    if (merges || is_hidden) && !is_tracked {
        let mut parts = parts::find(folder, runs.first().map(|(_, log)| log), fs)?;
        parts.retain(|part| {
            !taken.contains(&part.folder) && (merges || part.folder.starts_with(folder.path.join(parts::HIDDEN)))
        });
        if !parts.is_empty() {
            let main = runs.pop().map(|(_, found)| found.identify(fs.call).map(|log| log.into_owned())).transpose()?;
            runs.extend(parts::merge(main, &parts, fs)?.map(|found| (None, found)));
            taken.extend(parts.into_iter().map(|part| part.folder));
        }
    }
    // The folders between are taken too, so that the `logs` of `logs/train` is not a second run.
    let on_the_way = taken.iter().flat_map(|part| part.ancestors().take_while(|&path| path != folder.path));
    Ok((runs, on_the_way.map(PathBuf::from).collect()))
}

/// The runs in `folder` without any of their parts.
pub(super) fn own_runs(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let named = by_name(folder, fs)?;
    if is_settled(&named, folder, fs.call.options) { Ok(named) } else { by_content(named, folder, fs) }
}

/// Whether the `named` runs stand without a look into any file: by their writer's convention, or for want of a rival.
fn is_settled(named: &Runs, folder: &Folder, options: &Options) -> bool {
    let main = match &named[..] {
        _ if options.log.is_some() => return true,
        [] => return false,
        [(None, main)] => main,
        _ => return true,
    };
    let (path, format) = (&main.members()[0].path, main.known().map(|log| log.format));
    let stands = |convention| match convention {
        Convention::MainBeside(other) => folder.holds(other),
        convention => convention == Convention::Main,
    };
    match format {
        Some(format) if format.is_last_resort => options.format.is_some(),
        Some(format) if format.tracker.is_some() || options.format == Some(format.name) => true,
        _ if conventions::of(&plain_name(path)).any(stands) => true,
        // People give this name to documents too.
        _ if path.ends_with("result.json") => false,
        _ => !folder.files().any(|file| is_rival(&file) && !main.holds(&folder.path_of(file.name))),
    }
}

/// Whether `file` could take the place of a log with a usual name. Console output never does.
fn is_rival(file: &File) -> bool {
    let is_data = [".csv", ".tsv", ".json", ".jsonl", ".ndjson"].iter().any(|ending| file.plain.ends_with(ending));
    (is_data && may_be_log(file)) || formats::usual_place(&file.plain).is_some()
}

/// The runs that a look into the files finds, or else the `named` ones.
fn by_content(named: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let is_firm = |(_, log): &(_, Found)| !log.known().is_some_and(|log| log.format.is_last_resort);
    let has_named = named.iter().any(is_firm);
    if !has_named && let Some(log) = stores::scalars(folder, fs)? {
        return Ok(vec![(None, log)]);
    }
    let examined = content::examine(folder, |file| may_be_log(file) && (!has_named || is_rival(file)), fs)?;
    let mut logs = examined.logs;
    if has_named {
        logs.retain(|log| log.heading.is_none());
        // Binary logs, and a state inside a checkpoint, are known by their names alone.
        let usual: Vec<_> = usual(folder, fs)
            .flatten()
            .flatten()
            .map(|(_, log)| log)
            .filter(|log| is_firm(&(None, log.clone())))
            .collect();
        for log in &usual {
            let path = &log.members()[0].path;
            let is_judged =
                logs.iter().any(|log| log.path == *path) || examined.passed_over.iter().any(|(other, _)| other == path);
            if !is_judged && probe::unless_unreadable(probe::has_a_row(log, fs.call))? == Some(true) {
                let sample = probe::unless_unreadable(Sample::of(path, HEAD, fs))?;
                logs.extend(sample.map(|sample| Candidate { path: path.clone(), sample, heading: None }));
            }
        }
        // A usual name needs no proof of a history, unless people give it to final scores too.
        let first = &named[0].1.members()[0].path;
        if !logs.iter().any(|log| log.path == *first) {
            let is_readable =
                || Ok::<_, Error>(probe::unless_unreadable(probe::has_a_row(&named[0].1, fs.call))?.is_some());
            if let Some(document) = as_document(&named[0].1, fs)? {
                logs.extend(
                    content::judge(first.clone(), false, &fs.with(&Call { options: &document, ..*fs.call }))?.ok(),
                );
                if logs.is_empty() {
                    return Ok(vec![(None, Found::file(first.clone(), &document))]);
                }
            } else if logs.is_empty() || (!content::may_be_final(first) && is_readable()?) {
                return Ok(named);
            }
        }
        let whole = |found: Found| {
            let is_same = |log: &&Found| {
                log.members()[0].path == found.members()[0].path && log.members().len() > found.members().len()
            };
            usual.iter().find(is_same).cloned().unwrap_or(found)
        };
        return Ok(layout::runs(logs, fs)?.into_iter().map(|(claim, found)| (claim, whole(found))).collect());
    }
    let mut runs = layout::runs(logs, fs)?;
    if runs.is_empty() {
        // Reading such a file names the cause.
        runs.extend(examined.undecodable.map(|path| (None, Found::file(path, fs.call.options))));
    }
    Ok(if runs.is_empty() { named } else { runs })
}

/// Options that read `log` as a document, if it is one under a name that means lines, such as `result.json`.
fn as_document(log: &Found, fs: &TrackedFs) -> Result<Option<Arc<Options>>> {
    let format = log.known().and_then(|known| log.as_document(fs.call).filter(|&format| format != known.format));
    fs.call.cancellation.check()?;
    Ok(format.map(|format| Arc::new(Options { format: Some(format.name), ..(**fs.call.options).clone() })))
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
        if usual.is_empty() || (format == &trainer_state::FORMAT && is_asked(format, fs.call.options)) {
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
    words::may_be_held_out(&file.plain)
        && worker().is_some_and(|name_of| words::is_held_out(&name_of(file.name.as_ref())))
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
    let sides = || formats::all().filter_map(|format| format.tracker).flat_map(Tracker::side_logs);
    if sides().any(|side| side.name == &**pattern.text())
        && let Some(Ok(runs)) = usual(folder, fs).next()
        && let [(None, Found::Log(main))] = &runs[..]
    {
        let named = tracked::side_logs(folder, main).into_iter().filter(|(side, _)| side.name == &**pattern.text());
        return Ok(named.map(|(_, log)| (None, Found::Log(log))).collect());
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

/// The run that a folder is. Fails if it holds several.
pub fn sole_run(folder: Folder, fs: &TrackedFs) -> Result<Run> {
    let mut runs = runs_in(&folder, fs)?;
    if runs.is_empty() && fs.call.options.log.is_none() && !fs.call.options.merge_subfolders {
        runs.extend(parts::merge(None, &parts::find(&folder, None, fs)?, fs)?.map(|log| (None, log)));
    }
    if let count @ 2.. = runs.len() {
        let names: Vec<_> = runs.iter().take(3).filter_map(|(name, _)| name.as_ref()).collect();
        let cause = format!("this folder holds {count} runs, such as {names:?}; pick one with log=");
        return Err(Error::log(&folder.path, cause + "; read_sweep looks at them all"));
    }
    Ok(Run::new(String::new(), folder.into(), None, runs.pop().map(|(_, log)| log)))
}
