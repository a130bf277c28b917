//! What is a run's log only for want of a better one: console output, and final scores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::choose::Runs;
use super::content::{self, Candidate, MISSES, may_be_log};
use super::conventions::{self, Convention};
use super::probe::{self, unless_unreadable};
use super::sample::{HEAD, Sample};
use super::{Found, Run, identify, layout, parameters, parts, rank};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::base::{natural, words};
use crate::call::{Call, Options};
use crate::formats;
use crate::log::{File, Folder, Log, TrackedFs, file_name, plain_name, stem};
use crate::source::{Io, Window, with_retries};

/// How much of each end of a console is searched for the name of a run.
const SEARCHED: u64 = 16 << 10;

fn may_be_console(file: &File) -> bool {
    formats::is_console_name(&file.plain) && !conventions::says(&file.plain, Convention::NoLog)
}

pub(super) fn may_be_scores(file: &File) -> bool {
    file.plain.ends_with(".json") && conventions::says(&file.plain, Convention::Scores) && may_be_log(file)
}

/// Whether the names in `folder` leave a chance that it has console output.
pub(super) fn has_console(folder: &Folder) -> bool {
    folder.files().any(|file| may_be_console(&file))
}

/// Whether the names in `folder` leave a chance that it has such a log.
pub fn is_possible(folder: &Folder) -> bool {
    folder.files().any(|file| may_be_console(&file) || may_be_scores(&file))
}

/// The runs that the consoles in `folder` make, or else the one that its final scores make.
pub fn runs(folder: &Folder, fs: &TrackedFs) -> Result<Runs> {
    let consoles = layout::runs(console_histories(folder, fs)?, fs)?;
    if !consoles.is_empty() || fs.call.options.format.is_some() {
        return Ok(consoles);
    }
    let mut scores = documents(folder, may_be_scores, usize::MAX, fs)?;
    if scores.is_empty() {
        scores = printed_scores(folder, fs)?;
    }
    let mut scores: Vec<_> = scores.into_iter().map(|log| (rank::run_key(log.path()), log)).collect();
    // `all_results.json` holds what `train_results.json` and `eval_results.json` do, and comes first.
    scores.sort_by_key(|(key, _)| !key.is_empty());
    let mut keys = HashSet::default();
    scores.retain(|(key, _)| keys.insert(key.clone()));
    let named = scores.iter().filter(|(key, _)| !key.is_empty());
    // A folder with a parameter file is one training, however often that was scored.
    if named.clone().count() < 2 || parameters::has_file(folder) {
        return Ok(scores.into_iter().take(1).map(|(_, log)| (None, log)).collect());
    }
    Ok(named.map(|(_, log)| (log.path().file_name().map(Into::into), log.clone())).collect())
}

/// The consoles in `folder` that have the history of a training.
pub(super) fn console_histories(folder: &Folder, fs: &TrackedFs) -> Result<Vec<Candidate>> {
    let options = fs.call.options;
    if options.format.is_some_and(|asked| asked != formats::BY_PATTERN.name) || !has_console(folder) {
        return Ok(Vec::new());
    }
    let options = &Arc::new(Options { format: Some(formats::BY_PATTERN.name), ..(**options).clone() });
    let call = &Call { options, ..*fs.call };
    let fs = &fs.with(call);
    let mut logs = histories(folder, may_be_console, fs)?;
    // The settings that each start appends to `opt.txt` may well have a `num_iter` that rises.
    let is_alone = logs.len() == 1;
    let is_settings = |log: &Candidate| {
        parameters::is_file_name(&plain_name(&log.path)) && !(is_alone && log.metrics().any(words::is_loss))
    };
    logs.retain(|log| !is_settings(log));
    logs.extend(peers_without_ending(&logs, folder, fs)?);
    natural::sort(&mut logs, |log| file_name(&log.path).as_encoded_bytes());
    Ok(logs)
}

/// Those of the `wanted` files in `folder` that print the history of a training.
fn histories(folder: &Folder, wanted: impl Fn(&File) -> bool, fs: &TrackedFs) -> Result<Vec<Candidate>> {
    let mut logs = content::examine(folder, wanted, fs)?.logs;
    logs.retain(|Candidate { sample, path, .. }| {
        let has_rounds = sample.rises() || sample.is_in_first_epoch() || sample.prints_uncounted_training(&stem(path));
        has_rounds && !sample.is_only_scoring()
    });
    Ok(logs)
}

/// The consoles of more trainings, whose names have no ending, where the `named` ones are of several already.
fn peers_without_ending(named: &[Candidate], folder: &Folder, fs: &TrackedFs) -> Result<Vec<Candidate>> {
    let [first, others @ ..] = named else { return Ok(Vec::new()) };
    if !others.iter().any(|other| other.is_peer_of(first)) || layout::composite(named).is_some() {
        return Ok(Vec::new());
    }
    let has_no_ending = |file: &File| file.parts().is_none() && !may_be_console(file);
    let mut texts = HashSet::default();
    // Checkpoints have no ending either, and show in their first bytes.
    for file in folder.files().filter(has_no_ending).take(4 * MISSES) {
        let head = unless_unreadable(identify::head(&folder.path_of(file.name), 256, fs.call))?;
        texts.extend(head.is_some_and(|head| !head.contains(&0)).then_some(file.name));
    }
    let mut logs = histories(folder, |file| texts.contains(file.name), fs)?;
    let is_copy = |log: &Candidate| named.iter().any(|own| own.sample.has_values_of(&log.sample));
    logs.retain(|log| {
        log.sample.rises() && log.metrics().any(|name| first.sample.column(name).is_some()) && !is_copy(log)
    });
    Ok(logs)
}

/// Adds to `tables` the consoles of other trainings, where only its content tells `dqn.log`, a table, from `a3c.log`.
pub(super) fn with_printed_peers(
    mut tables: Vec<Candidate>,
    folder: &Folder,
    fs: &TrackedFs,
) -> Result<Vec<Candidate>> {
    let has_own_name =
        |log: &Candidate| formats::is_console_name(&plain_name(&log.path)) && !rank::run_key(&log.path).is_empty();
    if !tables.is_empty() && tables.iter().all(has_own_name) && !parameters::has_file(folder) {
        let is_peer = |console: &Candidate, table: &Candidate| {
            console.path.extension() == table.path.extension()
                && rank::are_unrelated(&console.path, &table.path)
                && console.is_peer_of(table)
                && !console.sample.has_values_of(&table.sample)
        };
        let mut consoles = console_histories(folder, fs)?;
        consoles.retain(|own| tables.iter().take(MISSES).all(|table| is_peer(own, table)));
        tables.extend(consoles);
    }
    Ok(tables)
}

/// The first few documents of final scores in `folder`, other than `main`. A run may score each of its epochs so.
pub(super) fn scores_beside(main: &Found, folder: &Folder, fs: &TrackedFs) -> Result<Vec<Found>> {
    documents(folder, |file| may_be_scores(file) && !main.holds(&folder.path_of(file.name)), MISSES, fs)
}

/// Up to `most` of the `wanted` files in `folder` that are one object with a metric, and not the scores of a test set's items.
fn documents(folder: &Folder, wanted: impl Fn(&File) -> bool, most: usize, fs: &TrackedFs) -> Result<Vec<Found>> {
    let paths = folder.paths(folder.files().filter(wanted).map(|file| file.name));
    let is_scores = |sample: Sample| {
        let is_one_of_many_items = paths.len() > MISSES && sample.names_an_item();
        sample.rows == 1 && !sample.has_more && sample.has_metric() && !is_one_of_many_items
    };
    passing(paths.iter().take(most).map(|path| Found::file(path.clone(), fs.call.options)), |log| {
        Ok(unless_unreadable(Sample::of(log.path(), HEAD, fs))?.is_some_and(is_scores))
    })
}

/// The text files in `folder` that are named like final scores, and name each metric once.
fn printed_scores(folder: &Folder, fs: &TrackedFs) -> Result<Vec<Found>> {
    let paths = folder.paths(folder.files().filter(|file| may_be_printed_scores(&file.plain)).map(|file| file.name));
    let logs = paths.into_iter().map(|path| Found::Log(Log::of_file(formats::BY_PATTERN, path)));
    passing(logs, |log| is_printed_scores(log, fs))
}

/// Those of `logs` that pass a `look`, until [`MISSES`] have failed it.
fn passing(logs: impl Iterator<Item = Found>, look: impl Fn(&Found) -> Result<bool>) -> Result<Vec<Found>> {
    let mut passed = Vec::new();
    for (looks, log) in logs.enumerate() {
        if looks - passed.len() == MISSES {
            break;
        } else if look(&log)? {
            passed.push(log);
        }
    }
    Ok(passed)
}

fn may_be_printed_scores(name: &str) -> bool {
    name.ends_with(".txt") && conventions::says(name, Convention::Scores) && !conventions::says(name, Convention::NoLog)
}

/// Whether `log` is final scores that were saved as text.
pub(super) fn is_printed_scores(log: &Found, fs: &TrackedFs) -> Result<bool> {
    Ok(may_be_printed_scores(&plain_name(log.path()))
        && probe::start_of(log, fs)?.is_some_and(|sample| sample.has_each_metric_once()))
}

/// Knows runs by what a job prints of them: the end of their folder's path, or the name of a tracker's folder.
pub(super) struct Mentions<'a> {
    /// For the last two names in a folder's path, its run. `None` if several runs have such a folder.
    by_names: HashMap<[&'a str; 2], Option<usize>>,
}

impl<'a> Mentions<'a> {
    pub fn of(runs: impl Iterator<Item = (usize, &'a Run)>) -> Self {
        let mut by_names = HashMap::default();
        for (index, run) in runs.filter(|(_, run)| run.claim.is_none()) {
            let tracked = run.log.iter().chain(run.copied_logs()).filter(|log| log.is_tracked());
            let attempts = tracked.flat_map(Found::members).filter_map(|member| member.path.parent());
            for folder in attempts.chain([&*run.folder.path]) {
                let mut names = folder.iter().rev().map(|name| name.to_str().unwrap_or_default());
                if let Some((own, above)) = names.next().zip(names.next()) {
                    by_names.entry([above, own]).or_insert(Some(index)).take_if(|first| *first != index);
                }
            }
        }
        Self { by_names }
    }

    /// The one run that the start or the end of the console at `path` names.
    pub fn in_console(&self, path: &Path, call: &Call) -> Result<Option<usize>> {
        let io = Io { is_tail: true, ..call.io() };
        let text = unless_unreadable(with_retries(path, io, &mut Notes::default(), |source, _| {
            let (mut window, len) = (Window::new(source, io), source.len());
            let head = window.get(0..len.min(SEARCHED))?.to_vec();
            Ok([&head, window.get(len.saturating_sub(SEARCHED).max(head.len() as u64)..len)?].concat())
        }))?;
        let text = String::from_utf8_lossy(text.as_deref().unwrap_or_default());
        let tokens = text.split(|char: char| char.is_whitespace() || "'\"(),:[]`".contains(char));
        let mut named = HashSet::default();
        for token in tokens.filter(|token| token.contains('/')) {
            let names: Vec<_> = token.split(['/', '=']).collect();
            // A folder's own name could be any word or number, so the one above it has to agree as well.
            named.extend(names.windows(2).filter_map(|pair| self.by_names.get(&[pair[0], pair[1]]).copied()));
        }
        Ok(if named.len() == 1 { named.into_iter().next().flatten() } else { None })
    }
}

/// For each of `runs`, the files of console output among those in `folders`: in its own folder, or naming it.
pub fn consoles(runs: &[Run], folders: &[Arc<Folder>], call: &Call) -> Result<Vec<Vec<PathBuf>>> {
    let homes: HashMap<_, _> = runs
        .iter()
        .zip(0..)
        .filter(|(run, _)| run.claim.is_none())
        .map(|(run, index)| (&*run.folder.path, index))
        .collect();
    let mentions = Mentions::of(runs.iter().enumerate());
    let files =
        folders.iter().flat_map(|folder| folder.paths(folder.files().filter(is_job_output).map(|file| file.name)));
    let files: Vec<_> = files.collect();
    // Under Slurm, Lightning numbers its versions by their jobs.
    let mut versions = HashMap::default();
    for (run, index) in runs.iter().zip(0..) {
        let folders = run.log.iter().flat_map(Found::members).filter_map(|member| member.path.parent()?.file_name());
        for number in folders.filter_map(|name| name.to_str()?.strip_prefix("version_")) {
            versions.entry(number).or_insert(Some(index)).take_if(|first| *first != index);
        }
    }
    let by_job = |path: &Path| {
        let job = path.file_stem()?.to_str()?.strip_prefix("slurm-")?;
        let is_above_only_run = runs.len() == 1 && runs[0].folder.path.starts_with(path.parent()?);
        versions.get(job).copied().unwrap_or(is_above_only_run.then_some(0))
    };
    let owner = |path: &PathBuf| {
        let home = parts::owners(path.parent().unwrap_or(path)).find_map(|folder| homes.get(folder).copied());
        let is_log = |&run: &usize| runs[run].log.as_ref().is_some_and(|log| log.holds(path));
        if home.as_ref().is_some_and(is_log) {
            Ok(None)
        } else {
            Ok(mentions.in_console(path, call)?.or(home).or_else(|| by_job(path)))
        }
    };
    let mut consoles = vec![Vec::new(); runs.len()];
    for (path, owner) in files.iter().zip(call.map_small(&files, owner)?) {
        owner.inspect(|&run| consoles[run].push(path.clone()));
    }
    Ok(consoles)
}

/// Whether `folder` has a file that [`consoles`] would look at.
pub fn has_job_output(folder: &Folder) -> bool {
    folder.files().any(|file| is_job_output(&file))
}

/// Whether a file's name alone says that a job printed it.
fn is_job_output(file: &File) -> bool {
    may_be_console(file)
        && (!file.plain.ends_with(".txt")
            || words::has_any(&file.plain, &["log", "out", "output", "stdout", "stderr", "cout"]))
}
