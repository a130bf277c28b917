//! What a tracker records about a run besides its rows: who it is, its parameters, and how it ended.

use std::ffi::OsStr;
use std::time::SystemTime;

use super::{Folder, Format, Log, TrackedFs};
use crate::base::error::Result;

/// The column in which a sweep gives [`Identity::id`].
pub const RUN_ID: &str = "run_id";
/// The column in which a sweep gives [`Identity::name`].
pub const RUN_NAME: &str = "run_name";
/// What the columns of [`Identity::tags`] are named under.
pub const TAGS: &str = "tags";

/// Tells the facts of a format's runs. Each is asked for only when it is needed, so each may read what it takes.
///
/// Every method gets the run's folder and its log. It announces to `fs` any other file that it reads.
pub trait Tracker: Sync {
    /// What its users call it, for messages.
    fn title(&self) -> &'static str;

    /// Whether a subfolder of a run is the tracker's own, so that no other run is to be looked for in it.
    fn keeps(&self, _subfolder: &OsStr) -> bool {
        false
    }

    fn identity(&self, _folder: &Folder, _log: &Log, _look: &TrackedFs) -> Result<Identity> {
        Ok(Identity::default())
    }

    /// The run's parameters as a JSON object. `None` leaves them to the usual places.
    ///
    /// [`literal::object`](crate::syntax::literal::object) types those that are kept as text.
    fn parameters(&self, _folder: &Folder, _log: &Log, _look: &TrackedFs) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// The file below the run's folder that [`Self::parameters`] come from, if that is not the log.
    fn parameter_file(&self) -> Option<&'static str> {
        None
    }

    /// `None` if no state is recorded. The age of the log then decides.
    fn state(&self, _folder: &Folder, _log: &Log, _look: &TrackedFs) -> Result<Option<State>> {
        Ok(None)
    }

    /// The columns that the run was meant to optimise, the main one first.
    fn objectives(&self, _folder: &Folder, _log: &Log, _look: &TrackedFs) -> Result<Vec<Objective>> {
        Ok(Vec::new())
    }

    /// The columns that the run has asked to be drawn along another: each as a name or a pattern, with that other.
    fn step_metrics(&self, _log: &Log, _fs: &TrackedFs) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// The logs that it keeps for a run besides the history.
    fn side_logs(&self) -> &'static [SideLog] {
        &[]
    }

    /// What a sweep's row takes from its [`Purpose::Results`], as a JSON object. It is empty if there is nothing.
    ///
    /// Like any search for latest values, this may miss what is far from the end of a long file.
    fn results(&self, _folder: &Folder, _log: &Log, _look: &TrackedFs) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// When the run's process began, in seconds since 1970, and on which host, if it records both.
    fn launch(&self, _folder: &Folder, _look: &TrackedFs) -> Result<Option<(f64, String)>> {
        Ok(None)
    }

    /// The name of the link that it keeps beside its runs, to the newest of them.
    fn shortcut(&self) -> Option<&'static str> {
        None
    }

    /// Whether the run is in the tracker's bin. Sweeps pass it over, but `read` still opens it.
    fn is_deleted(&self, _folder: &Folder, _log: &Log, _look: &TrackedFs) -> bool {
        false
    }
}

/// One of a run's other logs, which lies [inside](super::Access::Inner) a file of its tracker.
pub struct SideLog {
    /// What `log=` calls it.
    pub name: &'static str,
    pub purpose: Purpose,
    /// The name of its file in the run's folder. `None` if that is the file of the history.
    pub file: Option<&'static str>,
    pub format: &'static Format,
}

/// What a [`SideLog`] holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One row of final values that the history lacks.
    Results,
    /// Readings of the machine.
    System,
    Console,
}

/// What a tracker calls a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub id: Option<String>,
    /// The name for people, which need not be unique.
    pub name: Option<String>,
    /// The labels that its owner gave it, each a key and a text.
    pub tags: Vec<(String, String)>,
}

/// A column of a run's log that its tracker optimises.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objective {
    pub column: String,
    pub direction: Direction,
}

/// Which end of a metric is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Minimize,
    Maximize,
}

/// How far a run has come, by its tracker's record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub stage: Stage,
    /// The tracker's own word, which ends the sentence "MLflow says …".
    pub word: String,
    /// The run's last sign of life, where the time of its log's last write would not tell it.
    pub alive: Option<SystemTime>,
    /// When it began, in seconds by its writer's clock. That says nothing by itself, only beside the runs of its store.
    pub began: Option<i64>,
    /// When it last reported or ended, by the same clock.
    pub reported: Option<i64>,
}

/// The states that all trackers' words come down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// It has not begun, or the word for it is not known.
    Unknown,
    /// A run that was killed stays so for ever, so `status` also looks at its age.
    Running,
    Finished,
    /// It was ended early for being poor, or broke a constraint of its study, so it gets no score in a ranking.
    RuledOut,
    Failed,
}

impl Identity {
    /// One without tags.
    pub fn new(id: Option<String>, name: Option<String>) -> Self {
        Self { id, name, tags: Vec::new() }
    }
}

impl State {
    pub fn new(stage: Stage, word: impl Into<String>) -> Self {
        Self { stage, word: word.into(), alive: None, began: None, reported: None }
    }
}
