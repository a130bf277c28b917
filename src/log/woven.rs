//! A log that is woven from other logs: the ranks, attempts, splits or metrics of one run.

use std::sync::Arc;

use super::{Join, Log};

/// How the rows of several logs go together. Each keeps its own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weave {
    /// One log after another.
    InTurn,
    /// In the order of their counters.
    Interleaved,
    /// In the order of their counters, and rows whose counters are equal become one.
    SideBySide,
}

/// One of the logs that a run is woven from.
#[derive(Clone, Debug, PartialEq)]
pub struct Strand {
    pub log: Log,
    /// What its columns are named under, from the outermost name on.
    pub prefix: Vec<String>,
    /// For a table that does not name its own columns well.
    pub heading: Option<Heading>,
    /// What its rows get in the column [`WORKER`](crate::record::WORKER).
    pub worker: Option<Arc<str>>,
}

/// Stands in for the options `has_header` and `new_columns`.
#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub has_header: bool,
    /// Whether the first row is a header of numbers, and so no row.
    pub skips_first: bool,
    pub names: Vec<String>,
}

impl From<Log> for Strand {
    fn from(log: Log) -> Self {
        Self { log, prefix: Vec::new(), heading: None, worker: None }
    }
}

impl Log {
    /// Makes one log of `strands`, of which there is at least one.
    pub fn woven(strands: Vec<Strand>, weave: Weave) -> Self {
        let members = strands.iter().flat_map(|strand| {
            strand.log.members.iter().map(|member| super::Member { worker: strand.worker.clone(), ..member.clone() })
        });
        Self {
            format: strands[0].log.format,
            members: members.collect(),
            join: Join::Woven(weave),
            strands,
            archived: None,
        }
    }
}
