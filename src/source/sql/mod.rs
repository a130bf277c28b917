//! Reading a SQLite database that a trainer may be writing.
//!
//! The queries go through a [`Driver`], which is Python's own `sqlite3`. A second SQLite in the process would not know
//! of the trainer's locks, and would drop them when it closes the file.

mod packed;
mod turns;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

pub use packed::{Column, Datum, Select};
use turns::Turns;

use super::{Io, Source, Stamp, is_compressed};
use crate::base::error::{Error, ErrorKind, Result};

/// What every database starts with.
pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// The endings of the files beside a database that hold its latest, and its unfinished, transactions.
const WAL: &str = "-wal";
const JOURNAL: &str = "-journal";
/// The ending of the index of a write-ahead log.
const WAL_INDEX: &str = "-shm";

/// Opens databases.
pub trait Driver: Sync {
    /// `parameters` are those of a `file:` URI, such as `mode=ro`.
    fn connect(&self, path: &Path, parameters: &str) -> Result<Box<dyn Connection>, Fault>;
}

/// An open database, which holds no lock between two queries.
pub trait Connection: Send {
    /// Runs a query that gives at most one row, of blobs. A null is empty.
    fn row(&self, sql: &str, arguments: &[Argument]) -> Result<Vec<Vec<u8>>, Fault>;
}

/// The name of a placeholder, such as `run` for `:run`, and its value. A query need not use all that it is given.
pub type Argument<'a> = (&'a str, &'a str);

/// Why a query failed.
pub enum Fault {
    /// A writer has the lock.
    Busy,
    /// SQLite would have to write first: to undo a dead writer's transaction, or to index a write-ahead log.
    NeedsWriting(String),
    NotADatabase,
    /// The file is cut short, or some of its pages are overwritten.
    Damaged,
    /// The caller has been interrupted.
    Stopped,
    Other(String),
}

/// A database that is opened whenever it is asked something, and stays open no longer than that call.
pub struct Database {
    path: Arc<Path>,
    driver: &'static dyn Driver,
    /// Holds a copy, if the database cannot be read where it is.
    copy: Option<TempDir>,
    turns: Turns,
}

/// A thread's connection, which its call keeps for the next query.
struct Session {
    database: Arc<Database>,
    connection: Box<dyn Connection>,
    /// If it takes no locks: the stamp that the database must still have for an answer to count.
    at_rest: Option<Stamp>,
    /// Comes after `connection`, so that it is dropped after it.
    _tidy: Tidy,
}

/// When dropped, closes the descriptors that were parked only because of a connection.
struct Tidy;

impl Drop for Tidy {
    fn drop(&mut self) {
        super::handle::tidy();
    }
}

/// The path of the write-ahead log of the database at `path`. A write changes one of the two.
pub fn wal_of(path: &Path) -> PathBuf {
    beside(path, WAL)
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

impl Database {
    /// `None` if the file is no SQLite database, or is still empty.
    pub fn open(path: &Path, driver: &'static dyn Driver, io: Io) -> Result<Option<Arc<Self>>> {
        io.cancellation.expect_wait()?;
        super::handle::tidy();
        // A pipe has no length either, and SQLite would wait on it for ever.
        if io.store.stamp(path)?.len == 0 {
            return Ok(None);
        }
        let new = |copy| Arc::new(Self { path: path.into(), driver, copy, turns: Turns::new() });
        let mut is_copied = io.store.is_remote() || is_compressed(path) || lacks_wal_index(path, io);
        loop {
            let database = new(is_copied.then(|| copy(path, io)).transpose()?);
            match database.try_row("SELECT CAST(count(*) AS BLOB) FROM sqlite_master", &[], io) {
                Ok(_) => return Ok(Some(database)),
                Err(Fault::NotADatabase) => return Ok(None),
                Err(Fault::NeedsWriting(_)) if !is_copied => is_copied = true,
                Err(fault) => return Err(database.error(fault)),
            }
        }
    }

    pub fn path(&self) -> &Arc<Path> {
        &self.path
    }

    /// The value of an `expression` that is a whole number, such as a query in parentheses. `None` if it is null.
    pub fn int(self: &Arc<Self>, expression: &str, arguments: &[Argument], io: Io) -> Result<Option<i64>> {
        let row = self.row(&format!("SELECT CAST({expression} AS BLOB)"), arguments, io)?;
        Ok(row.first().and_then(|text| str::from_utf8(text).ok()?.parse().ok()))
    }

    /// The names of its tables and indexes.
    pub fn names(self: &Arc<Self>, io: Io) -> Result<Vec<String>> {
        self.words("SELECT name FROM sqlite_master", &[], io)
    }

    /// The names of a table's columns. A table that is not there has none.
    pub fn columns(self: &Arc<Self>, table: &str, io: Io) -> Result<Vec<String>> {
        self.words("SELECT name FROM pragma_table_info(:table)", &[("table", table)], io)
    }

    fn words(self: &Arc<Self>, names: &str, arguments: &[Argument], io: Io) -> Result<Vec<String>> {
        let row =
            self.row(&format!("SELECT CAST(group_concat(name, char(10)) AS BLOB) FROM ({names})"), arguments, io)?;
        Ok(String::from_utf8_lossy(&row.concat()).lines().map(Into::into).collect())
    }

    fn row(self: &Arc<Self>, sql: &str, arguments: &[Argument], io: Io) -> Result<Vec<Vec<u8>>> {
        io.cancellation.expect_wait()?;
        self.try_row(sql, arguments, io).map_err(|fault| self.error(fault))
    }

    /// Waits for a writer that has the lock.
    fn try_row(self: &Arc<Self>, sql: &str, arguments: &[Argument], io: Io) -> Result<Vec<Vec<u8>>, Fault> {
        const PATIENCE: Duration = Duration::from_secs(30);
        let start = io.clock.instant();
        loop {
            match self.ask(sql, arguments, io) {
                Err(Fault::Busy) if io.clock.instant() - start < PATIENCE => {
                    io.sleep(Duration::from_millis(2)).map_err(|_| Fault::Stopped)?;
                }
                Err(Fault::Stopped) => {
                    io.cancellation.stop();
                    return Err(Fault::Stopped);
                }
                answer => return answer,
            }
        }
    }

    fn ask(self: &Arc<Self>, sql: &str, arguments: &[Argument], io: Io) -> Result<Vec<Vec<u8>>, Fault> {
        let _turn = self.copy.is_none().then(|| self.turns.take());
        let kept = io.cancellation.take::<Session>().filter(|session| Arc::ptr_eq(&session.database, self));
        let session = kept.map_or_else(|| self.connect(io), Ok)?;
        let answer = session.connection.row(sql, arguments);
        let is_stopped = matches!(answer, Err(Fault::Stopped));
        if !is_stopped && session.at_rest.is_some() && session.at_rest != self.stamp_at_rest(io) {
            return Err(Fault::Busy);
        }
        io.cancellation.keep(session);
        answer
    }

    fn connect(self: &Arc<Self>, io: Io) -> Result<Session, Fault> {
        let session = |connection, at_rest| Session { database: self.clone(), connection, at_rest, _tidy: Tidy };
        if let Some(copy) = &self.copy {
            return Ok(session(self.driver.connect(&copy.path().join(COPY), "mode=rw")?, None));
        }
        // Even a reader would make, and leave, two files beside a database in WAL mode that nobody has open. Only
        // such a database cannot be read without locks, which is how to know it without opening it as a file.
        let wants_a_wal = || {
            let probe = self.driver.connect(&self.path, "mode=ro&nolock=1");
            match probe.and_then(|probe| probe.row("PRAGMA schema_version", &[])) {
                Err(Fault::Stopped) => Err(Fault::Stopped),
                answer => Ok(matches!(answer, Err(Fault::NeedsWriting(_)))),
            }
        };
        let at_rest = match self.stamp_at_rest(io) {
            Some(stamp) if wants_a_wal()? => Some(stamp),
            _ => None,
        };
        let parameters = if at_rest.is_some() { "mode=ro&immutable=1" } else { "mode=ro" };
        Ok(session(self.driver.connect(&self.path, parameters)?, at_rest))
    }

    /// The file's stamp, unless there is a sign of a writer beside it.
    fn stamp_at_rest(&self, io: Io) -> Option<Stamp> {
        let real = real_path(&self.path);
        let has_writer = [WAL, JOURNAL].iter().any(|ending| io.store.stamp(&beside(&real, ending)).is_ok());
        io.store.stamp(&real).ok().filter(|_| !has_writer)
    }

    fn error(&self, fault: Fault) -> Error {
        let cause = match fault {
            Fault::Stopped => return ErrorKind::Stopped.into(),
            Fault::Busy => "a writer has kept the database locked for half a minute".into(),
            Fault::NotADatabase => "this is no longer a SQLite database".into(),
            Fault::Damaged => {
                "this database is damaged or cut short; sqlite3's .recover may save some of its rows".into()
            }
            Fault::NeedsWriting(cause) | Fault::Other(cause) => format!("SQLite cannot read this database: {cause}"),
        };
        Error::log(&self.path, cause)
    }
}

/// Whether the database has a write-ahead log without its index, which even a reader would make and leave behind.
fn lacks_wal_index(path: &Path, io: Io) -> bool {
    let has = |ending| io.store.stamp(&beside(&real_path(path), ending)).is_ok();
    has(WAL) && !has(WAL_INDEX)
}

/// Where a link leads, which is where SQLite keeps a database's other files.
pub fn real_path(path: &Path) -> PathBuf {
    if path.is_symlink() { path.canonicalize().unwrap_or_else(|_| path.into()) } else { path.into() }
}

/// The name of a database in the folder of its copy.
const COPY: &str = "copy.db";

/// Copies a database and the files beside it, as they were at one moment.
fn copy(path: &Path, io: Io) -> Result<TempDir> {
    let real = real_path(path);
    let stamps = || ["", WAL, JOURNAL].map(|ending| (ending, io.store.stamp(&beside(&real, ending)).ok()));
    for _ in 0..4 {
        let (before, folder) = (stamps(), TempDir::with_prefix("runtail-").map_err(|error| Error::io(path, error))?);
        let mut present = before.iter().filter(|(ending, stamp)| ending.is_empty() || stamp.is_some());
        let to = folder.path().join(COPY);
        match present.try_for_each(|(ending, _)| copy_file(&beside(&real, ending), &beside(&to, ending), io)) {
            Err(error) if error.is_raced() || error.is_io(io::ErrorKind::NotFound) => {}
            copied if stamps() == before => return copied.map(|()| folder),
            _ => {}
        }
        io.sleep(Duration::from_millis(50))?;
    }
    Err(ErrorKind::Raced(path.into()).into())
}

fn copy_file(from: &Path, to: &Path, io: Io) -> Result<()> {
    const BLOCK: u64 = 8 << 20;
    let source = Source::open(from, io)?;
    if let Some(damage) = source.damage() {
        return Err(Error::log(from, damage));
    }
    let mut file = File::create(to).map_err(|error| Error::io(to, error))?;
    for offset in (0..source.len()).step_by(BLOCK as usize) {
        let bytes = source.read(offset, BLOCK.min(source.len() - offset) as usize, io.cancellation)?;
        file.write_all(&bytes).map_err(|error| Error::io(to, error))?;
    }
    Ok(())
}
