//! How fast the local file system has been answering.
//!
//! On a network file system each `open` is a round trip, so many should be in flight at once, and none should be made
//! with the GIL held. The pace is one estimate for the whole process. It decides only how work is scheduled, and a few
//! calls correct it, so it does no harm if a process reads from both kinds of disk.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A call that a local disk's cache answers takes a few microseconds.
const SLOW: Duration = Duration::from_micros(200);
/// A slow call weighs as much as this many fast ones, since a network file system answers some from its cache.
const WEIGHT: u8 = 4;

/// Rises with each slow call, and falls with each fast one.
static SCORE: AtomicU8 = AtomicU8::new(0);
static HAS_MET_NETWORK: AtomicBool = AtomicBool::new(false);

/// Whether several of the last calls were slow, which a thread that merely lost its core does not cause.
pub fn is_slow() -> bool {
    SCORE.load(Relaxed) > 2 * WEIGHT
}

/// Whether the next call may well be slow. Once a network file system has been met, any may be: its server can stall.
pub fn may_be_slow() -> bool {
    SCORE.load(Relaxed) > 0 || HAS_MET_NETWORK.load(Relaxed)
}

/// Makes `call`, which is about `path`, and takes note of how long it took.
pub(super) fn timed<T>(path: &Path, call: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = call();
    let (is_slow, score) = (start.elapsed() > SLOW, SCORE.load(Relaxed));
    let next = if is_slow { (score + WEIGHT).min(8 * WEIGHT) } else { score.saturating_sub(1) };
    // Threads that only read the score do not slow each other down. An update that is lost to a race does not matter.
    if next != score {
        SCORE.store(next, Relaxed);
    }
    if is_slow && score == 0 && !HAS_MET_NETWORK.load(Relaxed) {
        is_on_network(path);
    }
    result
}

/// Like [`timed`], but only while some call has been slow. An idle follower would notice the cost of the clock.
#[inline]
pub(super) fn timed_if_slow<T>(path: &Path, call: impl FnOnce() -> T) -> T {
    if SCORE.load(Relaxed) > 0 { timed(path, call) } else { call() }
}

/// Whether `path` is on a file system whose client may answer `stat` from a cache. `None` if it is not there.
pub fn is_on_network(path: &Path) -> Option<bool> {
    let is_on_network = os::is_on_network(path)?;
    HAS_MET_NETWORK.fetch_or(is_on_network, Relaxed);
    Some(is_on_network)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod os {
    use std::ffi::CString;
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStrExt;

    pub fn is_on_network(path: &super::Path) -> Option<bool> {
        let (path, mut mount) = (CString::new(path.as_os_str().as_bytes()).ok()?, MaybeUninit::uninit());
        // SAFETY: the path ends in a NUL, and `statfs` has filled `mount` if it returns 0.
        let mount = unsafe { (libc::statfs(path.as_ptr(), mount.as_mut_ptr()) == 0).then(|| mount.assume_init()) }?;
        Some(is_remote(&mount))
    }

    #[cfg(target_os = "linux")]
    fn is_remote(mount: &libc::statfs) -> bool {
        const TYPES: [u32; 11] = [
            0x6969,      // NFS
            0x517b,      // SMB
            0xff53_4d42, // CIFS
            0xfe53_4d42, // SMB 2
            0x6573_5546, // FUSE, as under sshfs and the mounts of buckets
            0x0102_1997, // 9P
            0x00c3_6400, // Ceph
            0x5346_414f, // AFS
            0x0bd0_0bd0, // Lustre
            0x4750_4653, // GPFS
            0x1983_0326, // BeeGFS
        ];
        TYPES.contains(&(mount.f_type as u32))
    }

    #[cfg(target_os = "macos")]
    fn is_remote(mount: &libc::statfs) -> bool {
        mount.f_flags & libc::MNT_LOCAL as u32 == 0
    }
}

/// Windows' own `stat` opens the file anyway.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod os {
    pub fn is_on_network(_: &super::Path) -> Option<bool> {
        Some(false)
    }
}
