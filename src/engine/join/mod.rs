//! The ways in which the rows of a log's files become the rows of its run. [`Join`](crate::log::Join) names them.

mod archived;
mod ascending;
mod joined;
mod metrics;
mod points;
mod shares;
mod sheet;
mod step;
mod time;
pub mod timeline;
pub mod voids;
mod woven;

pub use joined::{Joined, load};
pub use points::written;
pub use sheet::Sheet;

use crate::base::error::{Error, Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Options;
use crate::log::Log;
use crate::record::{Kind, WORKER};

/// Refuses a type that [`WORKER`] cannot have, and notes workers that may not be of one kind, such as `0` and `eval`.
pub fn check_workers(log: &Log, options: &Options, notes: &mut Notes) -> Result<()> {
    let mut names = log.members.iter().filter_map(|member| member.worker.as_deref());
    let (Some(first), kind) = (names.next(), log.format.name) else { return Ok(()) };
    if options.pins.get(WORKER).is_some_and(|&pin| pin != Kind::Text) {
        let cause = format!("{WORKER:?} holds the prefix of a {kind} file, and can only be pinned to String");
        return Err(Error::log(log.path(), cause));
    }
    let letters = |name: &str| name.replace(|char: char| char.is_ascii_digit(), "");
    if let Some(other) = names.find(|name| letters(name) != letters(first)) {
        let cause = format!("merged the {kind}s of {first:?} and {other:?}, which may not belong together");
        let place = Place::file(log.path().parent().unwrap_or(log.path()));
        notes.add(Topic::Workers, || (place, cause + "; log= can pick some of them, as in log=\"0*\""));
    }
    Ok(())
}
