//! The Python module. Each binding converts its arguments, makes one call, and maps the result.

mod arguments;
mod arrow;
mod bucket;
mod call;
mod cells;
mod clock;
mod filter;
mod follow;
mod fork;
mod health;
mod reduce;
mod shared;
mod sql;
mod sweep;
mod thin;
mod words;

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::record::spelled::{self, Decimal};
use crate::run;
use crate::table::Frame;
use arguments::count;
use call::{Caller, Told};

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        arrow::{Chunk, Chunks},
        clock::Clock,
        follow::{Follower, SweepFollower},
        fork::{DelayForks, after_fork_in_child, after_fork_in_parent, before_fork},
        format_names,
        health::{Memory, duration},
        numbers, read,
        reduce::{score, summarize},
        sweep::{Sweep, list_runs, read_sweep},
        thin::thinned,
        words::{
            axes, counter, is_bookkeeping, is_cost, is_gain, is_per_episode, is_spread, is_validation, shows_secret,
        },
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const NORM_BESIDE_LOSS: [(&str, &str); 2] = crate::record::hidden_nan::NORM_BESIDE_LOSS;

    #[pymodule_export]
    const CLOCKS: [&str; 9] = crate::health::CLOCKS;
}

/// The names that `format=` takes.
#[pyfunction]
fn format_names() -> Vec<&'static str> {
    crate::formats::all().map(|format| format.name).collect()
}

/// The number that each text stands for, such as 0.5 for `tensor(0.5)`.
#[pyfunction]
fn numbers(texts: Vec<String>) -> Vec<Option<f64>> {
    texts.iter().map(|text| spelled::number(text.as_bytes(), Decimal::Unproven)?.as_float()).collect()
}

/// The `last` rows of one run, or all of them.
#[pyfunction]
fn read(py: Python, path: PathBuf, last: Option<i64>, options: &Bound<PyDict>) -> PyResult<Frame> {
    let (last, options) = (last.map(|last| count("n", last)).transpose()?, arguments::options(&path, options)?);
    Caller::new(py, &options, last).briefly(|call| Ok(Told::reading(run::read(&path, call)?, call)))?.deliver(py)
}
