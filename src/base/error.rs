//! Errors are data: a place and a cause. The line number is worked out only when one is reported.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

/// The result of anything in the core that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An [`ErrorKind`] behind a pointer, so that a `Result` in a hot loop stays in registers.
#[derive(Clone, Debug)]
pub struct Error(Arc<ErrorKind>);

/// What went wrong, which decides the exception that Python raises.
#[derive(Debug)]
pub enum ErrorKind {
    /// The system, or an object store, failed.
    Io(Arc<Path>, io::Error),
    /// The content is at fault.
    Log(Place, String),
    /// A table has passed a limit on its size while it took this file's rows.
    TooLarge(Arc<Path>, String),
    /// The file was rewritten under the reader, who should try again.
    Raced(Arc<Path>),
    /// The [`Cancellation`](super::parallel::Cancellation) ended the call.
    Stopped,
}

impl Error {
    /// Blames the system, or an object store, for a failure at `path`.
    pub fn io(path: &Path, error: impl Into<io::Error>) -> Self {
        ErrorKind::Io(path.into(), error.into()).into()
    }

    /// Blames the content of the file at `path`, as a whole.
    pub fn log(path: &Path, cause: impl Into<String>) -> Self {
        Self::at(Place::file(path), cause)
    }

    /// Blames the content at one place.
    pub fn at(place: Place, cause: impl Into<String>) -> Self {
        ErrorKind::Log(place, cause.into()).into()
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.0
    }

    /// Whether the system, or an object store, failed in this way.
    pub fn is_io(&self, kind: io::ErrorKind) -> bool {
        matches!(self.kind(), ErrorKind::Io(_, error) if error.kind() == kind)
    }

    /// Whether the file was rewritten under the reader, so that another try may succeed.
    pub fn is_raced(&self) -> bool {
        matches!(self.kind(), ErrorKind::Raced(_))
    }

    /// Whether a table passed a limit on its size, which the rows of earlier files may have had a share in.
    pub fn is_too_large(&self) -> bool {
        matches!(self.kind(), ErrorKind::TooLarge(..))
    }

    /// Whether the caller ended the call, as with Ctrl-C.
    pub fn is_stopped(&self) -> bool {
        matches!(self.kind(), ErrorKind::Stopped)
    }

    /// Whether it must end the whole call, where other errors cost only one file. That is so when the caller has
    /// stopped the call, or a bucket is out of reach.
    pub fn ends_call(&self) -> bool {
        self.is_stopped() || self.is_io(io::ErrorKind::ConnectionAborted)
    }

    /// Splits the error into where it happened and a sentence on why.
    pub fn place_and_cause(&self) -> (Place, String) {
        match self.kind() {
            ErrorKind::Io(path, error) => (Place::file(path), error.to_string()),
            ErrorKind::Log(place, cause) => (place.clone(), cause.clone()),
            ErrorKind::TooLarge(path, cause) => (Place::file(path), cause.clone()),
            ErrorKind::Raced(path) => (Place::file(path), "the file kept being rewritten while it was read".into()),
            ErrorKind::Stopped => (Place::file(Path::new("")), "the read was interrupted".into()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.place_and_cause().1)
    }
}

impl std::error::Error for Error {}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Arc::new(kind))
    }
}

/// Where in which file something was found.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: Arc<Path>,
    pub position: Position,
}

/// Where in a file something was found. A message turns the offset of a line into its number.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    /// At no one offset.
    File,
    /// The offset at which a line of text starts.
    Line(u64),
    /// An offset in a binary file.
    Byte(u64),
}

impl Position {
    /// The offset, whichever kind it is.
    pub fn offset(self) -> Option<u64> {
        match self {
            Self::File => None,
            Self::Line(offset) | Self::Byte(offset) => Some(offset),
        }
    }
}

impl Place {
    /// The file at `path`, as a whole.
    pub fn file(path: &Path) -> Self {
        Self { path: path.into(), position: Position::File }
    }
}

/// Text from a log as it goes into a message: quoted, short, and without control characters.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let ellipsis = if text.len() > LONGEST { "…" } else { "" };
    format!("{:?}{ellipsis}", String::from_utf8_lossy(&text[..text.len().min(LONGEST)]))
}
