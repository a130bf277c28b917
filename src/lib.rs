//! Reads the logs of training runs into Arrow columns.
//!
//! Data flows one way: a [`source`] gives bytes, one of the [`formats`] turns them into records, and the [`engine`]
//! puts those into a [`table`]. The modules below are layers, each of which imports only those above it.

// The blank lines keep rustfmt from sorting the layers.
pub mod base;

pub mod source;

pub mod call;

pub mod record;

pub mod table;

pub mod syntax;

pub mod log;

pub mod engine;

pub mod formats;

pub mod discover;

pub mod run;

pub mod sweep;

pub mod follow;

pub mod health;

#[cfg(feature = "python")]
mod python;
