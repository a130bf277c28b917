//! Surviving a bus error inside one of our own maps, and leaving every other one as fatal as it was.
//!
//! The handler puts a page of zeros where the fault was, notes that, and returns, so the faulting instruction runs
//! again and succeeds. Nothing jumps or unwinds. A handler may not lock or allocate, and a fork may come at any moment,
//! so all state here is atomics in a fixed table.
//!
//! The crates that chain signal handlers call the earlier handler first, which for `faulthandler` or PyTorch's ends
//! the process. That is why this is written here.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use libc::{SIGBUS, sigaction, siginfo_t};

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// With more maps than this at once, the others are not made.
static SLOTS: [Slot; 256] = [const { Slot::free() }; 256];
/// Set once, just before the handler is installed.
static HOST: OnceLock<Host> = OnceLock::new();

/// What the handler needs to know about the process.
struct Host {
    previous: sigaction,
    page: usize,
}

/// The addresses of one map. `start` is zero while the slot is free, and `end` while it guards nothing.
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    has_faulted: AtomicBool,
}

impl Slot {
    const fn free() -> Self {
        Self { start: AtomicUsize::new(0), end: AtomicUsize::new(0), has_faulted: AtomicBool::new(false) }
    }

    fn holds(&self, address: usize) -> bool {
        let start = self.start.load(SeqCst);
        // The second look at `start` rules out the `end` of a map that has taken the slot meanwhile.
        start != 0 && (start..self.end.load(SeqCst)).contains(&address) && self.start.load(SeqCst) == start
    }
}

/// While it lives, a bus error in its range yields zeros.
pub struct Guard(&'static Slot);

impl Guard {
    /// Guards `map`, which must outlive the result. `None` means that it cannot be guarded, and must not be touched.
    pub fn new(map: &[u8]) -> Option<Self> {
        if !handler_would_run() {
            return None;
        }
        let range = map.as_ptr_range();
        let slot =
            SLOTS.iter().find(|slot| slot.start.compare_exchange(0, range.start.addr(), SeqCst, SeqCst).is_ok())?;
        slot.has_faulted.store(false, SeqCst);
        slot.end.store(range.end.addr(), SeqCst);
        Some(Self(slot))
    }

    /// Whether some of the map has been replaced by zeros.
    pub fn has_faulted(&self) -> bool {
        self.0.has_faulted.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.end.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

/// Installs the handler at the first call, and tells whether a bus error on this thread would reach it.
///
/// It is never installed again. Whoever has replaced it may pass signals back to it, and the two would loop for ever.
fn handler_would_run() -> bool {
    static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
    let ours = on_bus_error as Handler as usize;
    // SAFETY: all zeros is a valid `sigaction` and `sigset_t`, and each pointer is null or to a live value. The handler
    // stays valid, because Python never unloads an extension.
    unsafe {
        let (mut current, mut blocked) = (mem::zeroed::<sigaction>(), mem::zeroed());
        sigaction(SIGBUS, ptr::null(), &mut current);
        if current.sa_sigaction != libc::SIG_IGN && !IS_CLAIMED.swap(true, SeqCst) {
            _ = HOST.set(Host { previous: current, page: libc::sysconf(libc::_SC_PAGESIZE) as usize });
            current.sa_sigaction = ours;
            current.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            if sigaction(SIGBUS, &current, ptr::null_mut()) != 0 {
                return false;
            }
        }
        // The threads of a call inherit this thread's mask.
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut blocked);
        current.sa_sigaction == ours
            && current.sa_flags & libc::SA_SIGINFO != 0
            && libc::sigismember(&blocked, SIGBUS) == 0
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(Host { previous, page }) = HOST.get() else { return };
    // SAFETY: under `SA_SIGINFO` the system passes a valid `info`.
    let (code, address) = unsafe { ((*info).si_code, (*info).si_addr().addr()) };
    // A signal that a process has sent has no address.
    if code > 0
        && let Some(slot) = SLOTS.iter().find(|slot| slot.holds(address))
    {
        // The flag comes first, so that no thread sees the zeros without it.
        slot.has_faulted.store(true, SeqCst);
        let (start, flags) = (address - address % page, libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: the page is part of a map of ours, which the faulting thread has borrowed and so keeps alive.
        // Unmapping that map removes the new page too. `mmap` is a bare system call, and so safe in a handler.
        if unsafe { libc::mmap(start as *mut c_void, *page, libc::PROT_READ, flags, -1, 0) } != libc::MAP_FAILED {
            return;
        }
    }
    // SAFETY: `previous` came from the system, so its handler is a function of the type that its flags say.
    unsafe {
        if previous.sa_sigaction == libc::SIG_DFL || previous.sa_flags & libc::SA_RESETHAND != 0 {
            // Only the system can act on these. The signal is blocked here, and arrives again on return.
            sigaction(signal, previous, ptr::null_mut());
            libc::raise(signal);
        } else if previous.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context);
        } else {
            mem::transmute::<usize, extern "C" fn(c_int)>(previous.sa_sigaction)(signal);
        }
    }
}
