//! What Ray Tune has recorded about its trials. Their rows are JSON lines, and their states lie in the folder above.
//!
//! The file embeds pickles, which are never looked into.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::error::{Error, Result};
use crate::log::{Stage, State, TrackedFs};
use crate::source::Stamp;
use crate::syntax::json;

pub const TITLE: &str = "Tune";

/// What the state files in one folder say.
struct Experiment {
    /// The folder and those files, as they were before they were read.
    read: Vec<(PathBuf, Option<Stamp>)>,
    /// By the names of their folders. Each is [alive](State::alive) as of when its record was saved.
    trials: HashMap<String, State>,
    /// The file that could not be read, and why.
    fault: Option<(PathBuf, String)>,
}

/// The state of the trial in `folder`, if that is one.
pub fn state(folder: &Path, fs: &TrackedFs) -> Result<Option<State>> {
    let Some((parent, name)) = folder.parent().zip(folder.file_name()) else { return Ok(None) };
    let parent = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    // Each of thousands of trials asks.
    let (memo, key) = (&fs.call.options.memo, parent.join("experiment state"));
    let stands = |known: &Arc<Experiment>| known.read.iter().all(|(path, then)| fs.stamp(path).ok() == *then);
    let experiment = match memo.get(&key).filter(stands) {
        Some(known) => known,
        None => {
            let experiment = Arc::new(Experiment::read(parent, fs)?);
            memo.set(key, experiment.clone(), fs.call.cancellation)?;
            experiment
        }
    };
    match (experiment.trials.get(&*name.to_string_lossy()), &experiment.fault) {
        (None, Some((path, cause))) => Err(Error::log(path, cause)),
        (state, _) => Ok(state.cloned()),
    }
}

impl Experiment {
    /// Each restart adds a state file, and the newest one that knows a trial counts.
    fn read(folder: &Path, fs: &TrackedFs) -> Result<Self> {
        let mut experiment =
            Self { read: vec![(folder.into(), fs.stamp(folder).ok())], trials: HashMap::default(), fault: None };
        let listing = match fs.list(folder) {
            Err(error) if !error.ends_call() => return Ok(experiment),
            listing => listing?,
        };
        let files =
            listing.files().filter(|file| file.plain.starts_with("experiment_state") && file.plain.ends_with(".json"));
        let mut paths = listing.paths(files.map(|file| file.name));
        // A name without a date is that of an old Ray.
        paths.sort_by_cached_key(|path| path.with_extension(""));
        for path in paths.into_iter().rev() {
            let stamp = fs.stamp(&path).ok();
            experiment.read.push((path.clone(), stamp));
            match fs.parse(&path, |text| trials(&text).ok_or_else(|| Error::log(&path, "it has no list of trials"))) {
                Ok(trials) => trials.into_iter().for_each(|(name, state)| {
                    experiment.trials.entry(name).or_insert(State { alive: stamp.map(|own| own.modified), ..state });
                }),
                Err(error) if error.ends_call() => return Err(error),
                // Tune writes it in place. An older file may be out of date, so that is no substitute.
                Err(error) => {
                    let cause = error.place_and_cause().1;
                    let cause = format!("could not read Tune's state ({cause}); judging its trials by their logs");
                    experiment.fault = Some((path, cause));
                    break;
                }
            }
        }
        Ok(experiment)
    }
}

/// Each trial that has a folder, by that folder's name. `None` if `state` is damaged.
fn trials(state: &[u8]) -> Option<Vec<(String, State)>> {
    let (_, list) = json::members(state)?.into_iter().find(|(key, _)| key == "trial_data" || key == "checkpoints")?;
    let mut trials = Vec::new();
    for entry in json::items(list)? {
        // Over Ray's versions, a trial has been an object, the JSON text of one, and a pair of such texts.
        let parts = json::items(entry).unwrap_or_else(|| vec![entry]);
        let parts: Vec<_> = parts.into_iter().map(json::text).collect::<Option<_>>()?;
        let members: Vec<_> = parts.iter().map(|part| json::members(part.as_bytes())).collect::<Option<_>>()?;
        let field = |name: &str| json::text(members.iter().flatten().rfind(|(key, _)| key == name)?.1);
        let word = field("status")?;
        let stage = match &*word {
            "RUNNING" => Stage::Running,
            "TERMINATED" => Stage::Finished,
            "ERROR" => Stage::Failed,
            _ => Stage::Unknown,
        };
        // Before its first result, a trial's time is minus infinity.
        let reported = field("last_result_time").and_then(|time| time.parse::<f64>().ok()).filter(|&time| time > 0.0);
        let folder = field("relative_logdir").filter(|name| !name.is_empty()).or_else(|| field("logdir"));
        let name = folder.as_deref().and_then(|path| path.rsplit(['/', '\\']).find(|name| !name.is_empty()));
        let state = State { reported: reported.map(|time| time as i64), ..State::new(stage, word) };
        trials.extend(name.map(|name| (name.into(), state)));
    }
    Some(trials)
}
