//! MLflow's two stores: a folder of files, and a database.

mod database;
pub mod files;

use crate::log::{Stage, State};

/// What the keys of MLflow's own tags start with. Of those, a sweep shows only [`PARENT_TAG`].
const OWN_TAGS: &str = "mlflow.";
/// Before MLflow 2 a run's name was only this tag.
const NAME_TAG: &str = "mlflow.runName";
/// Holds the id of the run that a nested run belongs to.
const PARENT_TAG: &str = "mlflow.parentRunId";

/// The state that MLflow has this word for.
fn state(word: String) -> State {
    let stage = match &*word {
        "RUNNING" => Stage::Running,
        "FINISHED" => Stage::Finished,
        "FAILED" | "KILLED" => Stage::Failed,
        _ => Stage::Unknown,
    };
    State::new(stage, word)
}
