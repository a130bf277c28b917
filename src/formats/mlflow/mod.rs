//! MLflow's stores.

pub mod files;
