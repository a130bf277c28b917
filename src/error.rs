//! Errors are data: a place and a cause. The line number is worked out only when one is reported.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use crate::source::{Source, Window, is_compressed};
use crate::{Call, Watch};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that a `Result` in a hot loop stays in registers.
#[derive(Debug)]
pub struct Error(Box<ErrorKind>);

#[derive(Debug)]
pub enum ErrorKind {
    Io(Arc<Path>, io::Error),
    /// The content is at fault.
    Log(Place, String),
    /// A table has passed a limit on its size while it took this file's rows.
    TooLarge(Arc<Path>, String),
    /// The file was rewritten under the reader, who should try again.
    Raced(Arc<Path>),
    /// The [`Watch`](crate::Watch) ended the call.
    Stopped,
}

impl Error {
    pub fn io(path: &Path, error: impl Into<io::Error>) -> Self {
        ErrorKind::Io(path.into(), error.into()).into()
    }

    pub fn log(path: &Path, cause: impl Into<String>) -> Self {
        Self::at(Place::file(path), cause)
    }

    pub fn at(place: Place, cause: impl Into<String>) -> Self {
        ErrorKind::Log(place, cause.into()).into()
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.0
    }

    pub fn is_io(&self, kind: io::ErrorKind) -> bool {
        matches!(self.kind(), ErrorKind::Io(_, error) if error.kind() == kind)
    }

    pub fn is_raced(&self) -> bool {
        matches!(self.kind(), ErrorKind::Raced(_))
    }

    pub fn is_too_large(&self) -> bool {
        matches!(self.kind(), ErrorKind::TooLarge(..))
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.kind(), ErrorKind::Stopped)
    }

    /// Whether it says nothing about one file: the caller has stopped, or a bucket is out of reach.
    pub fn ends_call(&self) -> bool {
        self.is_stopped() || self.is_io(io::ErrorKind::ConnectionAborted)
    }

    pub fn place_and_cause(&self) -> (Place, String) {
        match self.kind() {
            ErrorKind::Io(path, error) => (Place::file(path), error.to_string()),
            ErrorKind::Log(place, cause) => (place.clone(), cause.clone()),
            ErrorKind::TooLarge(path, cause) => (Place::file(path), cause.clone()),
            ErrorKind::Raced(path) => (Place::file(path), "the file kept being rewritten while it was read".into()),
            ErrorKind::Stopped => (Place::file(Path::new("")), "the read was interrupted".into()),
        }
    }

    pub fn describe(&self, call: &Call) -> String {
        let (place, cause) = self.place_and_cause();
        format!("{}: {cause}", place.describe(call))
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
        Self(Box::new(kind))
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub path: Arc<Path>,
    pub position: Position,
}

#[derive(Clone, Copy, Debug)]
pub enum Position {
    File,
    /// The offset at which a line of text starts.
    Line(u64),
    /// An offset in a binary file.
    Byte(u64),
}

impl Place {
    pub fn file(path: &Path) -> Self {
        Self { path: path.into(), position: Position::File }
    }

    pub fn describe(&self, call: &Call) -> String {
        let path = self.path.display();
        match self.position {
            Position::File => path.to_string(),
            Position::Line(offset) => match self.line_number(offset, call) {
                Some(line) => format!("{path}, line {line} (byte {offset})"),
                None => format!("{path}, byte {offset}"),
            },
            Position::Byte(offset) => format!("{path}, byte {offset}"),
        }
    }

    /// `None` when counting would cost a tail more than the tail did.
    fn line_number(&self, offset: u64, call: &Call) -> Option<usize> {
        const CHEAP_TO_COUNT: u64 = 256 << 10;
        let is_cheap = offset <= CHEAP_TO_COUNT && !is_compressed(&self.path);
        if !is_cheap && (call.last.is_some() || call.options.store.is_remote()) {
            return None;
        }
        // What a brief call has read it can afford to count.
        let unhurried = Watch::default();
        let call = &Call { watch: if call.watch.is_brief() { &unhurried } else { call.watch }, ..*call };
        let source = Source::open(&self.path, call).ok()?;
        let mut window = Window::new(&source, call);
        let mut line = 1;
        for start in (0..offset).step_by(CHEAP_TO_COUNT as usize) {
            line += memchr::memchr_iter(b'\n', window.get(start..offset.min(start + CHEAP_TO_COUNT)).ok()?).count();
        }
        Some(line)
    }
}

/// Text from a log as it goes into a message: quoted, short, and without control characters.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let ellipsis = if text.len() > LONGEST { "…" } else { "" };
    format!("{:?}{ellipsis}", String::from_utf8_lossy(&text[..text.len().min(LONGEST)]))
}
