//! Runs that only repeat another one, because a training wrote to several places. They become logs of that run.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::group::retain_unless;
use super::{Found, Run, learners, parameters, probe, trainer};
use crate::base::error::Result;
use crate::call::Call;
use crate::log::TrackedFs;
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

/// For each copy among the runs, the run that it repeats.
pub(super) type Originals = BTreeMap<usize, usize>;

/// Joins a tracker's run with the folder that it names or is kept in, and a subfolder with the history that it repeats.
pub fn join_by_place(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let has_trackers = runs.iter().any(|run| run.tracker().is_some());
    if has_trackers {
        absorb(runs, &artifacts(runs));
    }
    let may_have_copies = |run: &Run| {
        let is_plain = run.claim.is_none() && run.log.is_some() && run.tracker().is_none();
        is_plain && (has_trackers || run.folder.subfolders().next().is_some())
    };
    let homes = runs.iter().zip(0..).filter(|(run, _)| may_have_copies(run));
    let homes: HashMap<_, _> = homes.map(|(run, index)| (&*run.folder.path, index)).collect();
    if homes.is_empty() {
        return Ok(());
    }
    let endings = Endings::of(homes.iter().filter(|_| has_trackers).map(|(&path, &index)| (path, index)));
    let event_files = event_files(homes.values().filter(|_| has_trackers).map(|&index| (&runs[index], index)));

    let found = call.map_small(runs, |run| {
        let (Some(log), fs) = (&run.log, &TrackedFs::new(call)) else { return Ok(None) };
        let above = run.folder.path.ancestors().skip(1).find_map(|folder| homes.get(folder).copied());
        if let Some((tracker, tracked)) = run.tracker() {
            let parameters =
                probe::unless_unreadable(tracker.parameters(&run.folder, tracked, fs))?.flatten().unwrap_or_default();
            let named = match output_folders(&parameters).iter().find_map(|folder| endings.nearest(folder.as_ref())) {
                Some((index, true)) => Some(index),
                // `lr3/seed0` ends like `lr4/seed0`, and a folder that has been moved like itself.
                Some((index, false)) => repeats(log, &runs[index], fs)?.then_some(index),
                None => None,
            };
            let is_kept_inside = |&above: &usize| {
                tracker.shortcut().is_some() && run.folder.path.ancestors().nth(2) == Some(&runs[above].folder.path)
            };
            // With `sync_tensorboard`, W&B keeps a copy of each event file.
            let files = (!event_files.is_empty() && run.folder.has_subfolder("files"))
                .then(|| fs.list(&run.folder.path.join("files")));
            let files = files.map(probe::unless_unreadable).transpose()?.flatten();
            let synced = files.and_then(|files| files.files().find_map(|file| event_files.get(file.name).copied()));
            return Ok(named.or(synced).or(above.filter(is_kept_inside)));
        }
        let Some(original) = above.and_then(|above| runs[above].log.as_ref()) else { return Ok(None) };
        if above.is_some_and(|above| learners::is_only_one_of(run, &runs[above])) {
            return Ok(above);
        }
        let Some((copy, own)) = probe::start_of(log, fs)?.zip(probe::start_of(original, fs)?) else { return Ok(None) };
        let may_be_copy = copy.format != own.format || trainer::is_earlier_state(log, original, fs)?;
        Ok(above.filter(|_| may_be_copy && copy.has_values_of(&own)))
    })?;

    // Trainings that wrote to one folder in turn are runs of their own, and only the last has left its files there.
    let (mut originals, mut latest) = (Originals::new(), HashMap::default());
    for (copy, original) in found.into_iter().enumerate().filter_map(|(copy, original)| Some((copy, original?))) {
        originals.insert(copy, original);
        let earlier = runs[copy].tracker().and_then(|(tracker, _)| latest.insert((original, tracker.title()), copy));
        earlier.inspect(|earlier| _ = originals.remove(earlier));
    }
    absorb(runs, &originals);
    Ok(())
}

/// The logs that a tracker's run has stored among its artifacts.
fn artifacts(runs: &[Run]) -> Originals {
    let tracked = runs.iter().zip(0..).filter(|(run, _)| run.claim.is_none() && run.tracker().is_some());
    let owners: HashMap<_, _> = tracked.map(|(run, index)| (&*run.folder.path, index)).collect();
    let owner = |run: &Run| {
        let stores = run.folder.path.ancestors().filter(|folder| folder.ends_with("artifacts"));
        stores.filter_map(Path::parent).find_map(|folder| owners.get(folder).copied())
    };
    runs.iter().zip(0..).filter_map(|(run, index)| Some((index, owner(run)?))).collect()
}

/// Whether `log` starts with the values of some metric of `original`.
fn repeats(log: &Found, original: &Run, fs: &TrackedFs) -> Result<bool> {
    let theirs = original.log.as_ref().map_or(Ok(None), |own| probe::start_of(own, fs))?;
    Ok(probe::start_of(log, fs)?.zip(theirs).is_some_and(|(own, theirs)| own.has_values_of(&theirs)))
}

/// The run of each event file. Their names hold a time and a host, and so tell one training from all others.
fn event_files<'a>(homes: impl Iterator<Item = (&'a Run, usize)>) -> HashMap<&'a OsStr, usize> {
    let files = homes.flat_map(|(run, index)| run.folder.files().map(move |file| (file, index)));
    files.filter(|(file, _)| file.plain.contains("tfevents")).map(|(file, index)| (file.name, index)).collect()
}

fn output_folders(parameters: &[u8]) -> Vec<String> {
    let members = json::members(parameters).unwrap_or_default();
    OUTPUT_KEYS.iter().filter_map(|key| json::text(members.iter().find(|(name, _)| name == key)?.1)).collect()
}

/// Knows runs by how their paths end, since a path that was written down elsewhere starts differently.
struct Endings(HashMap<PathBuf, Option<usize>>);

impl Endings {
    fn of<'a>(homes: impl Iterator<Item = (&'a Path, usize)>) -> Self {
        let mut runs = HashMap::default();
        for (path, index) in homes {
            for ending in Self::all(path) {
                runs.entry(ending).and_modify(|shared| *shared = None).or_insert(Some(index));
            }
        }
        Self(runs)
    }

    /// The endings of `path`, from the longest on.
    fn all(path: &Path) -> impl Iterator<Item = PathBuf> {
        (0..path.iter().count()).map(|skipped| path.iter().skip(skipped).collect())
    }

    /// The one run whose path ends most like `folder`, and whether more than one name, or all of `folder`, says so.
    fn nearest(&self, folder: &Path) -> Option<(usize, bool)> {
        let (ending, run) = Self::all(folder).find_map(|ending| self.0.get_key_value(&ending))?;
        Some(((*run)?, ending.iter().count() > 1 || folder.strip_prefix(".").unwrap_or(folder) == ending))
    }
}

/// The ways in which one training may write its history down at once, from the one that stands best for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Medium {
    Table,
    Tracker,
    Events,
    Console,
    Evaluations,
}

impl Medium {
    /// `None` for monitors, which nothing else repeats, and for a run in a database, which has no first rows to look at.
    fn of(run: &Run) -> Option<Self> {
        let found = run.log.as_ref().filter(|_| run.archived().is_none())?;
        match found.known() {
            _ if found.is_tracked() => Some(Self::Tracker),
            Some(log) if log.has_workers() => None,
            _ if found.is_console() => Some(Self::Console),
            _ if found.is_evaluations() => Some(Self::Evaluations),
            Some(log) if log.timeline().is_some() => Some(Self::Events),
            _ => Some(Self::Table),
        }
    }
}

/// Joins the runs that hold the same values in different media, such as a Trainer's `results/` and its `logs/`.
///
/// A sweep of one medium costs no look. Where two runs of one medium start alike, as those of one seed may, none is joined.
pub fn join_by_values(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let media: Vec<_> = runs.iter().zip(0..).filter_map(|(run, index)| Some((Medium::of(run)?, index))).collect();
    if media.iter().all(|(medium, _)| *medium == media[0].0) {
        return Ok(());
    }
    let start_of =
        |index: usize| runs[index].log.as_ref().map_or(Ok(None), |log| probe::start_of(log, &TrackedFs::new(call)));
    let samples = call.map_small(&media, |&(_, index)| start_of(index))?;
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (&(medium, index), sample) in media.iter().zip(&samples) {
        let Some(sample) = sample else { continue };
        sample
            .fingerprints()
            .into_iter()
            .for_each(|start| alike.entry(start).or_default().push((medium, index, sample)));
    }
    let mut originals = Originals::new();
    for mut group in alike.into_values().filter(|group| group.len() > 1) {
        if group.iter().map(|(medium, ..)| medium).collect::<HashSet<_>>().len() < group.len() {
            continue;
        }
        // The run that is kept should be the one with the parameters.
        group.sort_by_key(|&(medium, index, _)| {
            (medium > Medium::Events, !parameters::has_file(&runs[index].folder), medium)
        });
        let (_, original, history) = group[0];
        let copies = group[1..].iter().filter(|(.., sample)| sample.has_values_of(history));
        originals.extend(copies.map(|&(_, copy, _)| (copy, original)));
    }
    absorb(runs, &originals);
    Ok(())
}

/// Makes each copy a log of its original, or of the run which that repeats in turn.
pub(super) fn absorb(runs: &mut Vec<Run>, originals: &Originals) {
    for (&copy, &original) in originals {
        let last = std::iter::successors(Some(original), |run| originals.get(run).copied()).last();
        let Run { folder, log, copies, .. } = runs[copy].clone();
        let logs = log.map(|log| (folder, log)).into_iter().chain(copies);
        runs[last.unwrap_or(original)].copies.extend(logs);
    }
    retain_unless(runs, &originals.keys().copied().collect());
}
