//! What a format provides, and what a log is. Formats and the engine both build on this, and neither on the other.

mod archive;
mod folder;
mod format;
pub mod lines;
mod look;
mod out;
mod point;
mod stream;
mod tracker;
mod whole;
mod woven;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use archive::{Archive, Archived, Catalog, History, Journal, Request, Spool, Want, key_part};
pub use folder::{File, Folder, files_below, name_below, plain_name, stem};
pub use format::{Access, Claim, Embedded, Format, Load, Open, Search, Sniff};
pub use look::Look;
pub use out::{Ending, Out, note_clash};
pub use point::{metric_column, start_point};
pub use stream::{Entry, Scanned, Stream};
pub use tracker::{Direction, Identity, Objective, RUN_ID, RUN_NAME, Stage, State, Tracker};
pub use whole::{Extent, Whole};
pub use woven::{Heading, Strand, Weave};

use crate::call::Options;

/// The first column of a log that is joined by step.
pub const STEP: &str = "step";
/// Its second column, in seconds since 1970.
pub const WALL_TIME: &str = "wall_time";

/// The files that hold one run's rows, and how to read them as one.
#[derive(Clone, Debug, PartialEq)]
pub struct Log {
    pub format: &'static Format,
    /// At least one, in natural order.
    pub members: Vec<Member>,
    pub join: Join,
    /// The logs that it is [woven](Join::Woven) from, if it is. Their files are its members.
    pub strands: Vec<Strand>,
    /// Which of the runs in its one file it is, if it is [archived](Join::Archived).
    pub archived: Option<Arc<Archived>>,
}

/// One file of a log.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub path: PathBuf,
    /// What its rows get in the column [`WORKER`](crate::record::WORKER). All members of a log have one, or none.
    pub worker: Option<Arc<str>>,
}

/// How the rows of a log's files become the rows of its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// The log is one file, whose rows come as they stand.
    Alone,
    /// Each file keeps its order, and the files merge from the end by time.
    ByTime(Timeline),
    /// The points of each step share a row, less those that a restart has voided.
    ByStep,
    /// Rows merge by [`WALL_TIME`], less the points that [`Join::ByStep`] would void.
    Live,
    /// A tracker's points, by step and with none dropped: a metric that repeats a step gets a further row.
    /// Its format reports them as rows that [`start_point`] begins.
    ByMetric,
    /// The rows of its [strands](Log::strands), each of which is read as a log of its own.
    Woven(Weave),
    /// The rows that the [`History`] of [one run among many](Log::archived) fetches.
    Archived,
}

/// How to tell the time from a log's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeline {
    /// The column of seconds, counted from each file's [origin](Stream::origin).
    pub column: &'static str,
    /// Whether the seconds start again from zero when a run is resumed.
    pub restarts: bool,
}

impl Log {
    /// The log of a file that was named by itself, whose rows need no label.
    pub fn of_file(format: &'static Format, path: PathBuf, options: &Options) -> Self {
        Self {
            format,
            members: vec![Member { path, worker: None }],
            join: (format.join)(options),
            strands: Vec::new(),
            archived: None,
        }
    }

    /// The log of files that were found in a run's folder.
    pub fn of_folder(format: &'static Format, paths: Vec<PathBuf>, options: &Options) -> Self {
        let member = |path: PathBuf| Member { worker: format.worker.map(|name_of| name_of(&path)), path };
        Self {
            format,
            members: paths.into_iter().map(member).collect(),
            join: (format.join)(options),
            strands: Vec::new(),
            archived: None,
        }
    }

    /// The log of one of the runs in the archive at `path`.
    pub fn of_archived(format: &'static Format, path: PathBuf, run: Arc<Archived>) -> Self {
        let members = vec![Member { path, worker: None }];
        Self { format, members, join: Join::Archived, strands: Vec::new(), archived: Some(run) }
    }

    /// The path of the first file, which stands for the log in messages.
    pub fn path(&self) -> &Path {
        &self.members[0].path
    }

    /// Whether its rows get a column that says which file each came from.
    pub fn has_workers(&self) -> bool {
        self.members[0].worker.is_some()
    }
}
