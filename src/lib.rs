//! Reads the logs of training runs into Arrow columns.

pub mod base;
pub mod call;
pub mod follow;
pub mod format;
#[cfg(feature = "python")]
mod python;
pub mod record;
pub mod run;
pub mod source;
pub mod sweep;
pub mod table;

pub use base::parallel::Watch;
pub use call::{Call, Options};
