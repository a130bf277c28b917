//! The option `where`, which Polars decides, as a filter that the core can call.

use std::sync::Arc;

use pyo3::prelude::*;

use super::call::call_back;
use super::fork;
use crate::base::error::ErrorKind;
use crate::call::Filter;
use crate::table::Frame;

/// Checks `condition` now. The filter may be called only from within `Caller::detached`, which raises what it raised.
pub fn filter(condition: &Bound<PyAny>, config_prefix: String) -> PyResult<Filter> {
    let class = fork::import(condition.py(), "runtail._where")?.getattr("Where")?;
    let judge = class.call1((condition, config_prefix))?.unbind();
    Ok(Arc::new(move |chunks| {
        let mut verdict = None;
        call_back(|py| judge.bind(py).call1((Frame { chunks },))?.extract().map(|own| verdict = Some(own)));
        verdict.ok_or_else(|| ErrorKind::Stopped.into())
    }))
}
