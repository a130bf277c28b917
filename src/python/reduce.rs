//! Sweeps that are reduced to a row for each run as they are read.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arguments;
use super::call::Told;
use super::sweep::with_sweep;
use crate::engine::tally::Scope;
use crate::sweep::{Scores, Statistic};
use crate::table::Frame;

/// A row of `statistics` for every run under `root`.
#[pyfunction]
pub fn summarize(
    py: Python,
    root: PathBuf,
    statistics: Vec<Bound<PyAny>>,
    are_named: bool,
    progress: Option<Py<PyAny>>,
    options: &Bound<PyDict>,
) -> PyResult<Frame> {
    let refuse = |given: &dyn std::fmt::Debug| {
        PyValueError::new_err(format!("stats must be among {:?}, not {given:?}", Statistic::ALL.map(|(_, name)| name)))
    };
    let statistic = |given: &Bound<PyAny>| {
        let found = Statistic::ALL.into_iter().find(|(_, name)| given.extract::<&str>().is_ok_and(|own| own == *name));
        found.map(|(statistic, _)| statistic).ok_or_else(|| refuse(given))
    };
    if statistics.is_empty() {
        return Err(refuse(&statistics));
    }
    let statistics = statistics.iter().map(statistic).collect::<PyResult<Vec<_>>>()?;
    with_sweep(py, &root, None, progress, &arguments::options(&root, options)?, |sweep, call| {
        Ok(Told::reading(sweep.summarize(&statistics, are_named, call)?, call))
    })
}

/// A [`Scope`] as `rank` has checked it.
#[derive(FromPyObject)]
pub enum GivenScope {
    Last(usize),
    Named(String),
}

/// The fields of [`Scores`], in their order.
type ScoreParts = (Frame, Vec<Option<f64>>, Vec<bool>, Vec<String>);

/// The parts of [`Scores`] for the runs under `root`.
#[pyfunction]
pub fn score(
    py: Python,
    root: PathBuf,
    metric: &str,
    scope: GivenScope,
    progress: Option<Py<PyAny>>,
    options: &Bound<PyDict>,
) -> PyResult<ScoreParts> {
    let scope = match scope {
        GivenScope::Last(count) => Scope::Last(count),
        GivenScope::Named(name) if name == "max" => Scope::Highest,
        GivenScope::Named(name) if name == "min" => Scope::Lowest,
        GivenScope::Named(_) => Scope::Mean,
    };
    with_sweep(py, &root, None, progress, &arguments::options(&root, options)?, |sweep, call| {
        let (Scores { rows, scores, diverged, names }, notes) = sweep.score(metric, scope, call)?;
        Ok(Told::new((rows, scores, diverged, names.iter().map(ToString::to_string).collect()), &notes, call))
    })
}
