//! A clock that Python's tests can hand to a reader, in place of sleeping.

use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::clock;

/// Shows the time at which it was made, until it is advanced.
#[pyclass(frozen, module = "runtail._core")]
pub struct Clock(pub clock::Clock);

#[pymethods]
impl Clock {
    #[new]
    fn new() -> Self {
        Self(clock::Clock::manual())
    }

    /// Lets `seconds` pass at once.
    fn advance(&self, seconds: f64) -> PyResult<()> {
        let pause = Duration::try_from_secs_f64(seconds).map_err(|error| PyValueError::new_err(error.to_string()))?;
        self.0.sleep(pause);
        Ok(())
    }
}
