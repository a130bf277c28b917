//! MLflow's two stores: a folder of files, and a database.

mod database;
pub mod files;

use crate::log::{Stage, State};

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
