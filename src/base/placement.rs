//! Getting a new helper thread off the core of the thread that started it.
//!
//! In a virtual machine Linux avoids a core that the host has put to sleep, so after a quiet moment a new thread is
//! queued behind its parent. The next balancing moves it, milliseconds later, and by then a short read is over.

/// The core that a thread was on when it started its helpers.
#[derive(Clone, Copy)]
pub struct Home(#[cfg(target_os = "linux")] usize);

#[cfg(target_os = "linux")]
impl Home {
    pub fn of_this_thread() -> Self {
        Self(rustix::thread::sched_getcpu())
    }

    /// Gives helpers that are queued behind this thread the moment that they need to [leave](Self::leave).
    pub fn let_helpers_out(self) {
        std::thread::yield_now();
    }

    /// Moves this thread to any other core that it may use, if it is on this one. It is not pinned afterwards.
    pub fn leave(self) {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

        if sched_getcpu() == self.0
            && self.0 < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(self.0);
            // The move is refused if there is no other core, and then the thread works where it is.
            _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Home {
    pub fn of_this_thread() -> Self {
        Self()
    }

    pub fn let_helpers_out(self) {}

    pub fn leave(self) {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    use super::Home;

    #[test]
    fn a_thread_that_leaves_may_use_the_same_cores_as_before() {
        let mut only_this = CpuSet::new();
        only_this.set(Home::of_this_thread().0);
        for allowed in [sched_getaffinity(None).unwrap(), only_this] {
            sched_setaffinity(None, &allowed).unwrap();
            Home::of_this_thread().leave();
            assert_eq!(sched_getaffinity(None).unwrap(), allowed);
        }
    }
}
