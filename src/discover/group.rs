//! What only a view of the whole sweep can tell: which of the runs that the walk has found belong to others.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::last_resort::{self, Mentions};
use super::walk::{name_below, sort};
use super::{Found, Recall, Run, Stage, attempts, content, parameters, parts, probe};
use crate::base::error::Result;
use crate::base::words;
use crate::call::Call;
use crate::log::{TrackedFs, plain_name, stem};
use crate::syntax::json;

/// The parameters in which a training says where its output goes.
const OUTPUT_KEYS: [&str; 10] = [
    "output_dir",
    "out_dir",
    "save_dir",
    "log_dir",
    "logdir",
    "run_dir",
    "exp_dir",
    "work_dir",
    "default_root_dir",
    "save_path",
];

/// Leaves one of `runs` for each training. Those without a log are folders that may have one of last resort.
pub fn settle(runs: &mut Vec<Run>, recall: Recall, call: &Call) -> Result<()> {
    if call.options.log.is_none() {
        drop_tables_about_runs(runs, call)?;
    }
    attempts::join(runs, call)?;
    if call.options.log.is_none() && call.options.merge_subfolders {
        join_copies(runs, call)?;
    }
    add_last_resorts(runs, recall, call)
}

fn retain_unless(runs: &mut Vec<Run>, dropped: &HashSet<usize>) {
    let mut indexes = 0..;
    runs.retain(|_| indexes.next().is_some_and(|index| !dropped.contains(&index)));
}

/// The folders that have a run with a log somewhere below them.
fn above_runs(runs: &[Run]) -> HashSet<&Path> {
    let mut above = HashSet::default();
    for run in runs.iter().filter(|run| run.log.is_some()) {
        // Most runs have the same folders above them.
        _ = run.folder.path.ancestors().skip(1).all(|folder| above.insert(folder));
    }
    above
}

/// Drops what is about trainings and is none: their final scores above them, and the episodes of their evaluations.
fn drop_tables_about_runs(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let path_of = |index: usize| Some(&*runs[index].log.as_ref().filter(|log| !log.is_tracked())?.members()[0].path);
    let may_be_evaluation = |path: &Path| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        [&*folder, &*plain_name(path)].iter().any(|name| words::may_be_held_out(name) && words::is_held_out(name))
    };
    let has_subfolders = |run: &Run| run.claim.is_none() && run.folder.subfolders().next().is_some();
    let above = if runs.iter().any(has_subfolders) { above_runs(runs) } else { HashSet::default() };
    let is_above = |index: usize| has_subfolders(&runs[index]) && above.contains(&*runs[index].folder.path);
    let doubtful: Vec<_> = (0..runs.len())
        .filter(|&index| path_of(index).is_some_and(|path| is_above(index) || may_be_evaluation(path)))
        .collect();
    let verdicts = call.map_small(&doubtful, |&index| {
        let (Some(path), fs) = (path_of(index), &TrackedFs::new(call)) else { return Ok(false) };
        let is_one_table = runs[index]
            .log
            .as_ref()
            .is_some_and(|log| log.members().len() == 1 && !log.known().is_some_and(|log| log.has_workers()));
        let Some(sample) = probe::first_rows(path, fs)?.filter(|sample| is_one_table && !sample.is_events()) else {
            return Ok(false);
        };
        let is_scores =
            || sample.rows > 0 && sample.objection(&stem(path), call.options).is_some() && content::may_be_final(path);
        Ok((is_above(index) && is_scores()) || (may_be_evaluation(path) && sample.has_only_episodes()))
    })?;
    let dropped: HashSet<_> =
        doubtful.into_iter().zip(verdicts).filter(|(_, is_dropped)| *is_dropped).map(|(index, _)| index).collect();
    // Whoever points at nothing else means those.
    if runs.iter().enumerate().any(|(index, run)| run.log.is_some() && !dropped.contains(&index)) {
        retain_unless(runs, &dropped);
    }
    Ok(())
}

/// Makes a run that only repeats another one of that run's logs.
fn join_copies(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let is_plain = |run: &Run| run.claim.is_none() && run.log.is_some() && run.tracker().is_none();
    let has_trackers = runs.iter().any(|run| run.tracker().is_some());
    let may_have_copies = |run: &Run| is_plain(run) && (has_trackers || run.folder.subfolders().next().is_some());
    let homes: HashMap<_, _> = runs
        .iter()
        .zip(0..)
        .filter(|(run, _)| may_have_copies(run))
        .map(|(run, index)| (&*run.folder.path, index))
        .collect();
    if homes.is_empty() {
        return Ok(());
    }
    let mut by_name: HashMap<_, Vec<usize>> = HashMap::default();
    homes
        .iter()
        .filter(|_| has_trackers)
        .for_each(|(path, &index)| by_name.entry(path.file_name()).or_default().push(index));

    let originals = call.map_small(runs, |run| {
        let (Some(log), fs) = (&run.log, &TrackedFs::new(call)) else { return Ok(None) };
        let above = run.folder.path.ancestors().skip(1).find_map(|folder| homes.get(folder).copied());
        if let Some((tracker, tracked)) = run.tracker() {
            let parameters =
                probe::unless_unreadable(tracker.parameters(&run.folder, tracked, fs))?.flatten().unwrap_or_default();
            let named = output_folders(&parameters).into_iter().find_map(|folder| {
                let candidates = by_name.get(&Path::new(&folder).file_name())?;
                nearest(Path::new(&folder), candidates, runs)
            });
            let is_kept_inside = |&above: &usize| {
                tracker.shortcut().is_some() && run.folder.path.ancestors().nth(2) == Some(&runs[above].folder.path)
            };
            return Ok(named.or(above.filter(is_kept_inside)));
        }
        let Some((above, Some(original))) = above.map(|above| (above, &runs[above].log)) else { return Ok(None) };
        let [copy, original] = [log, original].map(|log| probe::first_rows(&log.members()[0].path, fs));
        Ok(copy?.zip(original?).is_some_and(|(copy, original)| copy.has_values_of(&original)).then_some(above))
    })?;

    // Trainings that wrote to one folder in turn are runs of their own, and only the last has left its files there.
    let mut latest = HashMap::default();
    for (index, original) in originals.into_iter().enumerate().filter_map(|(index, original)| Some((index, original?)))
    {
        latest.insert((original, runs[index].tracker().map_or(Err(index), |(tracker, _)| Ok(tracker.title()))), index);
    }
    let mut copies: Vec<_> = latest.into_iter().map(|((original, _), copy)| (copy, original)).collect();
    copies.sort_unstable();
    for &(copy, original) in &copies {
        let log = runs[copy].log.clone();
        runs[original].copies.extend(log);
    }
    retain_unless(runs, &copies.into_iter().map(|(copy, _)| copy).collect());
    Ok(())
}

fn output_folders(parameters: &[u8]) -> Vec<String> {
    let members = json::members(parameters).unwrap_or_default();
    let value = |key: &&str| {
        members
            .iter()
            .find(|(name, _)| name == key)
            .and_then(|(_, value)| jiter::Jiter::new(value).next_str().ok().map(String::from))
    };
    OUTPUT_KEYS.iter().filter_map(value).collect()
}

/// The one of the `candidates` among `runs` whose path ends most like `folder`, which was written down elsewhere.
fn nearest(folder: &Path, candidates: &[usize], runs: &[Run]) -> Option<usize> {
    let shared = |&index: &usize| {
        runs[index].folder.path.iter().rev().zip(folder.iter().rev()).take_while(|(a, b)| a == b).count()
    };
    let most = candidates.iter().map(shared).max()?;
    let mut best = candidates.iter().filter(|index| shared(index) == most);
    best.next().filter(|_| best.next().is_none()).copied()
}

/// Gives each run without a log its console or its final scores, unless those are another run's. Drops it if it has nothing.
fn add_last_resorts(runs: &mut Vec<Run>, recall: Recall, call: &Call) -> Result<()> {
    let bare: Vec<_> = (0..runs.len())
        .filter(|&index| runs[index].log.is_none() && last_resort::is_possible(&runs[index].folder))
        .collect();
    if bare.is_empty() || call.options.log.is_some() {
        return Ok(());
    }
    let logged = || runs.iter().enumerate().filter(|(_, run)| run.log.is_some());
    let (above, mentions) = (above_runs(runs), Mentions::of(logged()));
    let homes: HashSet<_> = logged().map(|(_, run)| &*run.folder.path).collect();
    let found = call.map_small(&bare, |&index| {
        let folder = &runs[index].folder;
        if above.contains(&*folder.path) || parts::owners(&folder.path).any(|owner| homes.contains(owner)) {
            return Ok(Vec::new());
        }
        let (found, _) = recall(folder, Stage::LastResort, &|fs| Ok((last_resort::runs(folder, fs)?, Vec::new())))?;
        let is_in_a_run = folder.path.ancestors().any(|above| homes.contains(above));
        let mut unowned = Vec::new();
        for (claim, log) in found {
            let is_console = log.known().is_some_and(|log| log.format == crate::formats::BY_PATTERN);
            let is_owned = if is_console {
                !homes.is_empty() && mentions.in_console(&log.members()[0].path, call)?.is_some()
            } else {
                is_in_a_run
            };
            unowned.extend((!is_owned).then_some((claim, log)));
        }
        Ok(unowned)
    })?;

    // Of two such folders, one above the other, the upper holds what is about the lower.
    let mut added = Vec::new();
    for (&index, logs) in bare.iter().zip(found) {
        let Run { name, folder, .. } = &runs[index];
        added.extend(logs.into_iter().map(|(claim, log): (_, Found)| {
            let name = claim.as_ref().map_or_else(|| name.clone(), |file: &std::ffi::OsString| name_below(name, file));
            Run::new(name, folder.clone(), claim, Some(log))
        }));
    }
    let above: HashSet<_> = above_runs(&added).into_iter().map(Path::to_owned).collect();
    added.retain(|run| !above.contains(&run.folder.path));
    let filled: HashSet<_> = added.iter().map(|run| &run.folder.path).collect();
    let is_spent =
        |&index: &usize| filled.contains(&runs[index].folder.path) || !parameters::make_a_run(&runs[index].folder);
    let spent = bare.into_iter().filter(is_spent).collect();
    retain_unless(runs, &spent);
    runs.extend(added);
    sort(runs);
    Ok(())
}
