//! Reads any [`Log`](crate::log::Log) into tables. It knows the ways to get at rows and to join them, and no format.

pub mod document;
pub mod join;
mod reader;
mod scanner;
mod settle;
mod span;
pub mod tally;

pub use reader::{Part, Reader, WHOLE};
pub use scanner::{Scanner, Span, open};
pub use settle::settle;

use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::call::Options;
use crate::source::Source;

/// Notes a compressed file that is cut short as one bad line. Every log is opened through this.
fn check_source(source: &Source, options: &Options, notes: &mut Notes) -> Result<()> {
    let note = |damage: &str| notes.bad_line(options.on_bad_lines, || (source.place(Position::File), damage.into()));
    source.damage().map_or(Ok(()), note)
}
