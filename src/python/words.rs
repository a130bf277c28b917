//! What the names of columns tend to mean, for the guesses of the command line. `_core.pyi` describes each function.

use pyo3::prelude::*;

use crate::base::{secrets, words};

#[pyfunction]
pub fn axes(names: Vec<String>) -> Vec<String> {
    words::axes(names.iter().map(String::as_str)).into_iter().map(Into::into).collect()
}

#[pyfunction]
pub fn counter(name: &str) -> Option<usize> {
    words::counter(name)
}

#[pyfunction]
pub fn is_bookkeeping(name: &str) -> bool {
    words::is_bookkeeping(name)
}

#[pyfunction]
pub fn is_cost(name: &str) -> bool {
    words::is_cost(name)
}

#[pyfunction]
pub fn is_gain(name: &str) -> bool {
    words::is_gain(name)
}

#[pyfunction]
pub fn is_per_episode(name: &str) -> bool {
    words::is_per_episode(name)
}

#[pyfunction]
pub fn is_spread(name: &str) -> bool {
    words::is_spread(name)
}

#[pyfunction]
pub fn is_validation(name: &str) -> bool {
    words::is_validation(name)
}

#[pyfunction]
pub fn shows_secret(name: &str, values: Vec<String>) -> bool {
    values.iter().any(|value| secrets::is_in(name, value))
}
