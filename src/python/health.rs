//! What [`health`] finds, as plain values. `_core.pyi` names their parts.

use pyo3::prelude::*;

use super::sweep::seconds;
use crate::base::duration::spell;
use crate::discover::Run;
use crate::health::{self, Incident, Status, Verdict};
use crate::sweep::Ending;

/// What earlier looks at a sweep have found.
#[pyclass(frozen, module = "runtail._core")]
#[derive(Default)]
pub struct Memory(pub health::Memory);

#[pymethods]
impl Memory {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

pub type Judged =
    (String, &'static str, String, Option<String>, Option<f64>, Option<f64>, Option<f64>, Option<f64>, bool);
pub type Reported = (String, &'static str, Option<f64>, Option<String>, Option<f64>, String);
pub type Ended = (Option<usize>, Vec<(String, f64)>);

pub fn judged((run, verdict): (&Run, Verdict)) -> Judged {
    let Verdict { status, evidence, cause, written, step, progress, eta, is_ruled_out, .. } = verdict;
    let status = match status {
        Status::Running => "running",
        Status::Stalled => "stalled",
        Status::Failed => "failed",
        Status::Finished => "finished",
        Status::Unknown => "unknown",
    };
    (run.name.clone(), status, evidence, cause, written.map(seconds), step, progress, eta, is_ruled_out)
}

pub fn reported(run: &Run, Incident { kind, step, metric, value, evidence }: Incident) -> Reported {
    (run.name.clone(), kind, step, metric.as_deref().map(Into::into), value, evidence)
}

/// Monitors have no step, and so their attempts are not counted.
pub fn ended((run, Ending { resumes, diverged }): (&Run, Ending)) -> Ended {
    let is_counted = run.log.as_ref().is_some_and(|log| log.known().is_none_or(|log| log.format.worker.is_none()));
    (is_counted.then_some(resumes + 1), diverged.into_iter().map(|(name, last)| (name.to_string(), last)).collect())
}

/// A length of time, for people.
#[pyfunction]
pub fn duration(seconds: f64) -> String {
    spell(seconds)
}
