//! The description of a format: how to know its files, and how to open them.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Archive, Folder, Log, Stream, Timeline, TrackedFs, Tracker, Whole};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Options;
use crate::source::Window;

/// One kind of log. Its module fills in what differs from [`Format::new`].
pub struct Format {
    /// What `format=` calls it.
    pub name: &'static str,
    /// How to get at the rows of one file.
    pub access: Access,
    /// The lower-case file names that mean this format. Each may have a `*` at its start, or at both ends.
    pub file_names: &'static [&'static str],
    /// Judges the first few kilobytes of a file whose name says nothing.
    pub sniff: fn(&[u8]) -> Sniff,
    /// Judges a file that was asked for by name, given its plain name, its head, and the format that it would have else.
    pub takes_over: fn(&str, &[u8], Option<&Format>) -> Sniff,
    /// Finds logs in a folder that no file name gives away.
    pub claim: fn(&Folder, &TrackedFs) -> Vec<Claim>,
    /// Whether it is a folder's log only where none is found by content either.
    pub is_last_resort: bool,
    pub merging: Merging,
    /// Names the worker that wrote a file, if a run has a file for each.
    pub worker: Option<fn(&Path) -> Arc<str>>,
    /// Searches a file for its run's parameters, if the format can hold any.
    pub parameters: Option<Search>,
    /// Reads the few parameters that a file's header names. They give way to the run's other sources.
    pub header_parameters: Option<Search>,
    /// Tells what is recorded about a run besides its rows, if the format is a tracker's.
    pub tracker: Option<&'static dyn Tracker>,
    /// Whether its file is named after the run's id, so that those of one name are attempts of one run.
    pub is_named_by_id: bool,
    /// Whether its runs have [tags](super::Identity::tags). In any other format, a column named like a tag is a metric.
    pub has_tags: bool,
    /// Its way to keep many runs in one file, if it has one. `access` is for its other files.
    pub archive: Option<&'static Archive>,
}

/// Reads the head of a file, and notes what it had to assume.
pub type Open = fn(&mut Window, &Options, &mut Notes) -> Result<Arc<dyn Stream>>;
/// Reads all of a file.
pub type Load = fn(&mut Window) -> Result<Box<dyn Whole>>;
/// Takes the text of a log out of a file that holds more.
pub type Extract = fn(&mut Window, &Options) -> Result<Vec<u8>>;
/// Looks for parameters in a file.
pub type Search = fn(&mut Window, &Options) -> Result<Option<Embedded>>;

/// The ways to get at a file's rows.
#[derive(Clone, Copy)]
pub enum Access {
    /// Text that grows by lines. Its boundaries are certain, and a last line without a line end is not written yet.
    Lines(Open),
    /// Binary records. A boundary that was found from behind is certain only once a scan arrives at it.
    Records(Open),
    /// A document, which is written anew each time.
    Whole(Load),
    /// A log inside a file that holds more. Its text is taken out, and then read in this format, which has a stream.
    Inner(Extract, &'static Format),
}

/// How several files of a format in one folder become one log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// Each is a log by itself.
    Never,
    /// Each keeps its order, and they merge from the end by time.
    ByTime(Timeline),
    /// They hold [points](super::PointColumns). Each metric's keep their order, and those of one step share a row.
    ByStep,
}

/// Whether the start of a file is in some format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sniff {
    Yes,
    /// It is so far, but the file is too short to be sure. A follower asks again later.
    SoFar,
    No,
}

/// A run that a folder holds.
pub struct Claim {
    /// Its name within the folder. `None` if the run is the folder itself.
    pub name: Option<OsString>,
    pub log: Log,
}

/// Parameters that were found inside a log.
pub struct Embedded {
    /// A JSON object.
    pub json: String,
    /// Whether they were only logged as text, and so give way to those that were logged as parameters.
    pub is_text: bool,
}

impl Format {
    /// A format of single files, which is read only when it is asked for by name.
    pub const fn new(name: &'static str, access: Access) -> Self {
        Self {
            name,
            access,
            file_names: &[],
            sniff: |_| Sniff::No,
            takes_over: |_, _, _| Sniff::No,
            claim: |_, _| Vec::new(),
            is_last_resort: false,
            merging: Merging::Never,
            worker: None,
            parameters: None,
            header_parameters: None,
            tracker: None,
            is_named_by_id: false,
            has_tags: false,
            archive: None,
        }
    }
}

impl Sniff {
    /// Judges by one `line` that does or does not fit, and which is final once it has its line end.
    pub fn by_line(line: &[u8], fits: bool) -> Self {
        match line {
            _ if !fits => Self::No,
            [.., b'\n'] => Self::Yes,
            _ => Self::SoFar,
        }
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.name == other.name
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
