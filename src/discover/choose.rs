//! Which files of a folder make its log: those that `log=` names, those with a usual name, or those that hold one.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;

use super::content::{self, Candidate, Examined, may_be_log};
use super::conventions::{self, Convention};
use super::identify::{Found, format_by_name};
use super::sample::{HEAD, Sample};
use super::workers::{self, is_evaluation};
use super::{Run, attempts, last_resort, layout, parts, probe, stand_in, stores, tracked, trainer};
use crate::base::error::{Error, Result};
use crate::base::pattern::Pattern;
use crate::call::{Call, Options};
use crate::formats::{self, REGISTRY, trainer_state};
use crate::log::{Claim, File, Folder, Format, Log, Merging, TrackedFs, Tracker, file_name, plain_name};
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
    let (mut runs, _) = completed(own_runs(folder, fs)?, folder, fs)?;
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
    // Names in subfolders count too, such as those of DVCLive's metrics, and a follower has to see them being listed.
    let observed = |named: &Runs, fs: &TrackedFs| if fs.is_tracked() { by_name(folder, fs) } else { Ok(named.clone()) };
    match by_name(folder, fs)? {
        named if !is_settled(&named, folder, fs.call.options) => recall(folder, Stage::Histories, &|fs| {
            completed(by_content(observed(&named, fs)?, folder, fs)?, folder, fs)
        }),
        named
            if folder.subfolders().any(parts::may_hold_parts)
                || matches!(&named[..], [(None, log)] if stand_in::may_give_way(log, folder, fs)) =>
        {
            recall(folder, Stage::Histories, &|fs| completed(observed(&named, fs)?, folder, fs))
        }
        named => Ok((named, Vec::new())),
    }
}

/// The choice for a folder whose own files make `runs`.
fn completed(runs: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Choice> {
    stand_in::replace(with_parts(runs, folder, fs)?, folder, fs)
}

/// Adds to the one run of `folder` what its subfolders hold of it. They may make a run where `runs` has none.
fn with_parts(runs: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Choice> {
    let mut main = match &runs[..] {
        _ if !folder.subfolders().any(parts::may_hold_parts) => return Ok((runs, Vec::new())),
        [] => None,
        [(None, log)] => Some(log.clone()),
        _ => return Ok((runs, Vec::new())),
    };
    let components = main.iter().flat_map(Found::known).flat_map(Log::components);
    let homes = components.filter_map(|component| component.log.path().parent());
    let mut taken: HashSet<_> = homes.filter(|&path| path != folder.path).map(PathBuf::from).collect();

    let merges = fs.call.options.merge_subfolders && fs.call.options.log.is_none();
    if merges {
        taken.extend(trainer::carry_on(&mut main, folder, fs)?);
    }
    // A sweep would never list Sample Factory's hidden folder by itself.
    let is_hidden = main.is_none() && folder.has_subfolder(parts::HIDDEN);
    if (merges || is_hidden) && !main.as_ref().is_some_and(Found::is_tracked) {
        let mut parts = parts::find(folder, main.as_ref(), fs)?;
        parts.retain(|part| {
            !taken.contains(&part.folder) && (merges || part.folder.starts_with(folder.path.join(parts::HIDDEN)))
        });
        if !parts.is_empty() {
            let own = main.map(|found| found.identify(fs.call).map(Cow::into_owned)).transpose()?;
            main = parts::merge(own, &parts, fs)?;
            taken.extend(parts.into_iter().map(|part| part.folder));
        }
    }
    // The folders between are taken too, so that the `logs` of `logs/train` is not a second run.
    let on_the_way = taken.iter().flat_map(|part| part.ancestors().take_while(|&path| path != folder.path));
    Ok((main.into_iter().map(|log| (None, log)).collect(), on_the_way.map(PathBuf::from).collect()))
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
    let (path, format) = (main.path(), main.known().map(|log| log.format));
    match format {
        Some(format) if format.is_last_resort => options.format.is_some(),
        Some(format) if format.tracker.is_some() || options.format == Some(format.name) => true,
        _ if conventions::makes_main(&plain_name(path), folder) => true,
        // People give this name to documents too.
        _ if file_name(path) == "result.json" => false,
        // Each of the log's own files counts as a rival too.
        _ => {
            let own = main.members().iter().filter(|member| folder.is_home_of(&member.path));
            folder.files().filter(is_rival).count() <= own.count()
        }
    }
}

/// Whether `file` could take the place of a log with a usual name. Console output never does.
fn is_rival(file: &File) -> bool {
    let is_data = [".csv", ".tsv", ".json", ".jsonl", ".ndjson"].iter().any(|ending| file.plain.ends_with(ending));
    (is_data && may_be_log(file)) || formats::usual_place(&file.plain).is_some()
}

/// The runs that a look into the files finds, where the `named` ones are not [settled](is_settled).
fn by_content(named: Runs, folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    if let [(_, log)] = &named[..]
        && !log.is_last_resort()
    {
        return against_rivals(log, folder, fs);
    } else if let Some(log) = stores::scalars(folder, fs)? {
        return Ok(vec![(None, log)]);
    }
    let examined = content::examine(folder, may_be_log, fs)?;
    let mut runs = layout::runs(last_resort::with_printed_peers(examined.logs, folder, fs)?, fs)?;
    if runs.is_empty() {
        // A history that cannot be decoded stays a run, so that reading it reports the cause.
        runs.extend(examined.undecodable.map(|path| (None, Found::file(path, fs.call.options))));
    }
    Ok(if runs.is_empty() { named } else { runs })
}

/// The runs in a folder where the log `named` has a usual name, and other files may hold a history too.
fn against_rivals(named: &Found, folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let (path, alone) = (named.path(), |log: Found| Ok(vec![(None, log)]));
    let has_a_row = || probe::shows_a_row(named, fs);
    // Other logs and parts belong to the folder's one run, and would be lost to a run that is a file.
    if let renamed @ [_, ..] = &workers::renamed_beside(named, folder, fs)?[..]
        && usual_logs(folder, fs).nth(1).is_none()
        && folder.subfolders().next().is_none()
    {
        return Ok(a_run_each([&[path.into()], renamed].concat(), fs.call.options));
    }
    if conventions::says(&plain_name(path), Convention::MainIfReadable)
        && has_a_row()?
        && !stand_in::is_no_history(named, fs)?
    {
        return alone(named.clone());
    }
    let usual: Vec<_> = usual_logs(folder, fs).filter(|log| !log.is_last_resort()).collect();
    if let Some(monitors) = usual.iter().find(|log| log.known().is_some_and(Log::has_workers))
        && stand_in::is_no_history(named, fs)?
        && probe::shows_a_row(monitors, fs)?
    {
        return alone(monitors.clone());
    }
    let mut logs = rivals(folder, &usual, fs)?;
    if !logs.iter().any(|log| log.path == path) {
        if let Some(options) = &as_document(named, fs)? {
            logs.extend(content::judge(path.into(), false, &fs.with(&Call { options, ..*fs.call }))?.ok());
            if logs.is_empty() {
                return alone(Found::file(path.into(), options));
            }
        } else if logs.is_empty() || (!content::may_be_final(path) && has_a_row()?) {
            // A usual name needs no proof of a history, unless people give it to final scores too.
            return alone(named.clone());
        }
    }
    // Of a log with several files, such as event files, only the first was looked at.
    let with_all_files = |found: Found| {
        let whole = usual.iter().find(|log| log.path() == found.path() && log.members().len() > found.members().len());
        whole.cloned().unwrap_or(found)
    };
    Ok(layout::runs(logs, fs)?.into_iter().map(|(claim, found)| (claim, with_all_files(found))).collect())
}

/// The histories among the [rivals](is_rival) in `folder`, and among its `usual` logs.
fn rivals(folder: &Folder, usual: &[Found], fs: &TrackedFs) -> Result<Vec<Candidate>> {
    let Examined { mut logs, passed_over, .. } =
        content::examine(folder, |file| may_be_log(file) && is_rival(file), fs)?;
    logs.retain(|log| log.heading.is_none());
    let judged = logs.iter().map(|log| log.path.clone()).chain(passed_over.into_iter().map(|(path, _)| path));
    let judged: HashSet<_> = judged.collect();
    // Binary logs, and a state inside a checkpoint, are histories as soon as they have a row.
    for log in usual.iter().filter(|log| !judged.contains(log.path())) {
        if probe::shows_a_row(log, fs)? {
            let sample = probe::unless_unreadable(Sample::of(log.path(), HEAD, fs))?;
            logs.extend(sample.map(|sample| Candidate { path: log.path().into(), sample, heading: None }));
        }
    }
    Ok(logs)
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
    by_training(usual(folder, fs).next().transpose()?.unwrap_or_default(), fs)
}

/// Every log in `folder` that has a usual name, in the order of the registry.
pub(super) fn usual_logs(folder: &Folder, fs: &TrackedFs) -> impl Iterator<Item = Found> {
    usual(folder, fs).flatten().flatten().map(|(_, log)| log)
}

/// The runs under each of the usual names that `folder` has, in the order of the registry.
fn usual(folder: &Folder, fs: &TrackedFs) -> impl Iterator<Item = Result<Runs>> {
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

/// Makes a run of each file of the one log in `runs`, if those only pass for its workers.
fn by_training(runs: Runs, fs: &TrackedFs) -> Result<Runs> {
    Ok(match &runs[..] {
        [(None, Found::Log(log))] if workers::are_apart(log, fs)? => {
            a_run_each(log.members.iter().map(|file| file.path.clone()).collect(), fs.call.options)
        }
        _ => runs,
    })
}

fn a_run_each(paths: Vec<PathBuf>, options: &Options) -> Runs {
    paths.into_iter().map(|path| (path.file_name().map(Into::into), Found::file(path, options))).collect()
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
            match layout::composite(&logs).filter(|log| log.members.len() == paths.len()) {
                Some(log) => Found::Log(log),
                None => return Ok(a_run_each(paths, options)),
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
