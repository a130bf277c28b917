//! An open local file that can be closed without harm to the process around it.
//!
//! On POSIX, closing any descriptor of a file drops every lock that the process holds on it. A trainer in the middle
//! of a transaction on a SQLite file would lose its lock to a mere look at that file, and a second writer could then
//! corrupt the database. So a database's descriptor is parked instead of closed while the process has another one.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) use parking::tidy;

use super::sql::MAGIC;

/// A new database is still empty, and the locks of a write-ahead log are on a file that has no magic.
const SUFFIXES: [&str; 4] = [".db", ".sqlite", ".sqlite3", "-shm"];

/// A file that is open for reading.
pub struct Handle {
    /// `None` only while it is dropped.
    file: Option<File>,
    is_database: AtomicBool,
}

impl Handle {
    /// Takes a parked descriptor of `path` if there is one, so that they never pile up, and else calls `open`.
    pub fn new(path: &Path, open: impl FnOnce(&Path) -> io::Result<File>) -> io::Result<Self> {
        let parked = parking::take(path);
        let name = path.as_os_str().as_encoded_bytes();
        let is_database = parked.is_some() || SUFFIXES.iter().any(|suffix| name.ends_with(suffix.as_bytes()));
        Ok(Self { file: Some(parked.map_or_else(|| open(path), Ok)?), is_database: is_database.into() })
    }

    /// Is shown the first bytes of the file whenever they are read, to know a database under any name.
    pub fn notice_head(&self, head: &[u8]) {
        if head.starts_with(MAGIC) {
            self.is_database.store(true, Relaxed);
        }
    }
}

impl Deref for Handle {
    type Target = File;

    fn deref(&self) -> &File {
        self.file.as_ref().expect("a handle holds its file until it is dropped")
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(file) = self.file.take().filter(|_| *self.is_database.get_mut()) {
            parking::leave(file);
        }
    }
}

#[cfg(unix)]
mod parking {
    use std::fs;
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::unix::fs::MetadataExt;
    use std::sync::Mutex;

    use super::{AtomicBool, File, Path, Relaxed};

    /// Never waited for, because a fork may have left it locked for ever.
    static PARKED: Mutex<Vec<File>> = Mutex::new(Vec::new());
    static HAS_ANY: AtomicBool = AtomicBool::new(false);

    pub fn take(path: &Path) -> Option<File> {
        if !HAS_ANY.load(Relaxed) {
            return None;
        }
        let wanted = fs::metadata(path).ok()?;
        let is_it =
            |file: &File| file.metadata().is_ok_and(|own| (own.dev(), own.ino()) == (wanted.dev(), wanted.ino()));
        let mut parked = PARKED.try_lock().ok()?;
        parked.iter().position(is_it).map(|index| parked.swap_remove(index))
    }

    /// Parks `file`, and closes all parked files that nobody else in the process has open.
    pub fn leave(file: File) {
        // Losing a descriptor is the lesser harm.
        let Ok(mut parked) = PARKED.try_lock() else { return std::mem::forget(file) };
        parked.push(file);
        close_unshared(&mut parked);
    }

    /// Closes those parked files that nobody else in the process has open any more.
    pub fn tidy() {
        if HAS_ANY.load(Relaxed)
            && let Ok(mut parked) = PARKED.try_lock()
        {
            close_unshared(&mut parked);
        }
    }

    fn close_unshared(parked: &mut Vec<File>) {
        if let Some(others) = inodes_open_besides(parked) {
            parked.retain(|file| file.metadata().is_ok_and(|own| others.contains(&own.ino())));
        }
        HAS_ANY.store(!parked.is_empty(), Relaxed);
    }

    /// Devices are left out, since macOS misreports them here. A false match only keeps a file open for longer.
    fn inodes_open_besides(own: &[File]) -> Option<Vec<u64>> {
        let inode = |entry: fs::DirEntry| {
            let descriptor: RawFd = entry.file_name().to_str()?.parse().ok()?;
            let is_own = own.iter().any(|file| file.as_raw_fd() == descriptor);
            Some(fs::metadata(entry.path()).ok().filter(|_| !is_own)?.ino())
        };
        Some(fs::read_dir("/dev/fd").ok()?.flatten().filter_map(inode).collect())
    }
}

/// On Windows a lock belongs to the handle that took it.
#[cfg(not(unix))]
mod parking {
    use super::{File, Path};

    pub fn take(_: &Path) -> Option<File> {
        None
    }

    pub fn leave(_: File) {}

    pub fn tidy() {}
}
