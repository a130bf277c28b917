//! Reads the logs of training runs into Arrow columns.
//!
//! Data flows one way: a [`source`] gives bytes, a [`format`] turns them into records, a [`table`] turns those into
//! columns. [`run`], [`sweep`] and [`follow`] decide which bytes to read.

pub mod error;
pub mod follow;
pub mod format;
mod limits;
mod natural;
pub mod notes;
pub mod options;
mod parallel;
#[cfg(feature = "python")]
mod python;
pub mod record;
pub mod run;
pub mod source;
pub mod sweep;
pub mod table;

pub use options::{Call, Options};
pub use parallel::Watch;
