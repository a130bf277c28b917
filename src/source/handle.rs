//! An open local file that can be closed without harm to the process around it.
//!
//! On POSIX, closing any descriptor of a file drops every lock that the process holds on it. A trainer in the middle
//! of a transaction on a SQLite file would lose its lock to a mere look at that file, and a second writer could then
//! corrupt the database. So a database's descriptor is parked instead of closed while the process has another one.
//!
//! A database may have any name. Its length rules out nearly all other files, at no cost in system calls.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;

pub(super) use parking::tidy;

/// A file that is open for reading.
pub struct Handle {
    /// `None` only while it is dropped.
    file: Option<File>,
    may_be_database: bool,
}

impl Handle {
    /// Takes a parked descriptor of `path` if there is one, so that they never pile up, and else calls `open`.
    pub fn new(path: &Path, open: impl FnOnce(&Path) -> io::Result<File>) -> io::Result<Self> {
        let file = parking::take(path).map_or_else(|| open(path), Ok)?;
        Ok(Self { file: Some(file), may_be_database: true })
    }

    /// Takes note of the file's length, which usually spares a closer look when the handle is dropped.
    pub fn note_len(&mut self, len: u64) {
        self.may_be_database = is_database_len(len);
    }
}

/// SQLite locks a database and its `-shm` file. Both grow by whole pages, but a new `-shm` file has three bytes.
fn is_database_len(len: u64) -> bool {
    const SMALLEST_PAGE: u64 = 512;
    len.is_multiple_of(SMALLEST_PAGE) || len == 3
}

impl Deref for Handle {
    type Target = File;

    fn deref(&self) -> &File {
        self.file.as_ref().expect("a handle holds its file until it is dropped")
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(file) = self.file.take().filter(|_| self.may_be_database) {
            parking::close_or_park(file);
        }
    }
}

#[cfg(unix)]
mod parking {
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::unix::fs::{FileExt, MetadataExt};
    use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
    use std::sync::{Mutex, MutexGuard};
    use std::{fs, process, ptr};

    use super::{File, Path, is_database_len};
    use crate::base::parallel::lock;
    use crate::source::sql::MAGIC;

    static HAS_ANY: AtomicBool = AtomicBool::new(false);

    /// The parked files of this process. A forked child starts its own list, since the parent's may be locked for ever.
    fn parked() -> MutexGuard<'static, Vec<File>> {
        static LATEST: AtomicPtr<(u32, Mutex<Vec<File>>)> = AtomicPtr::new(ptr::null_mut());
        loop {
            let latest = LATEST.load(SeqCst);
            // SAFETY: the pointer is null or comes from `Box::into_raw` below, and no box is ever freed.
            if let Some((owner, files)) = unsafe { latest.as_ref() }
                && *owner == process::id()
            {
                return lock(files);
            }
            let new = Box::into_raw(Box::new((process::id(), Mutex::default())));
            _ = LATEST.compare_exchange(latest, new, SeqCst, SeqCst);
        }
    }

    pub fn take(path: &Path) -> Option<File> {
        if !HAS_ANY.load(SeqCst) {
            return None;
        }
        let wanted = fs::metadata(path).ok()?;
        let is_it =
            |file: &File| file.metadata().is_ok_and(|own| (own.dev(), own.ino()) == (wanted.dev(), wanted.ino()));
        let mut parked = parked();
        parked.iter().position(is_it).map(|index| parked.swap_remove(index))
    }

    /// Closes `file`, unless it may be a database that something else in the process has open.
    pub fn close_or_park(file: File) {
        if may_be_database(&file) {
            let mut parked = parked();
            parked.push(file);
            close_unshared(&mut parked);
        }
    }

    /// Closes those parked files that nobody else in the process has open any more.
    pub fn tidy() {
        if HAS_ANY.load(SeqCst) {
            close_unshared(&mut parked());
        }
    }

    /// Only its lock gives away a database that is new or encrypted, or a `-shm` file.
    fn may_be_database(file: &File) -> bool {
        let mut head = [0; MAGIC.len()];
        file.metadata().is_ok_and(|metadata| metadata.is_file() && is_database_len(metadata.len()))
            && ((file.read_exact_at(&mut head, 0).is_ok() && head == MAGIC) || may_be_locked(file))
    }

    /// Unlike `F_GETLK`, `F_OFD_GETLK` also reports the locks of the process that asks.
    #[cfg(target_os = "linux")]
    fn may_be_locked(file: &File) -> bool {
        // SAFETY: `flock` is plain integers. Zeros stand for the whole file.
        let mut probe: libc::flock = unsafe { std::mem::zeroed() };
        probe.l_type = libc::F_WRLCK as _;
        // SAFETY: the descriptor is open, and this command takes a pointer to a `flock`.
        let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut probe) };
        status != 0 || i32::from(probe.l_type) != libc::F_UNLCK
    }

    #[cfg(not(target_os = "linux"))]
    fn may_be_locked(_: &File) -> bool {
        true
    }

    fn close_unshared(parked: &mut Vec<File>) {
        if let Some(others) = inodes_open_besides(parked) {
            parked.retain(|file| file.metadata().is_ok_and(|own| others.contains(&own.ino())));
        }
        HAS_ANY.store(!parked.is_empty(), SeqCst);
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

    pub fn close_or_park(_: File) {}

    pub fn tidy() {}
}
