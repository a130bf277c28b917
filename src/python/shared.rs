//! A follower that threads share, and that survives a fork at any moment.
//!
//! A mutex alone would not do: if one thread forks while another holds it, the child has a lock that nobody will
//! release, around a value that is half updated. But Python forks only with the GIL held. So the mutex here is held
//! only together with the GIL, and work that lets go of the GIL takes the value out, leaving a way to make another.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::process;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, Thread};

use pyo3::prelude::*;

use super::call;
use crate::base::parallel::{POLL_EVERY, lock};

/// Makes a value that stands where the one that was taken out stood at that time.
type Revive<T> = Arc<dyn Fn(Python) -> PyResult<T> + Send + Sync>;

/// A value that one thread at a time may use.
pub struct Shared<T>(Mutex<State<T>>);

struct State<T> {
    slot: Slot<T>,
    /// The threads that wait for the value, each with its process. They are served in turn, so that none starves.
    queue: VecDeque<(u32, Thread)>,
}

enum Slot<T> {
    Here(Box<T>),
    /// A thread of `process` has it. In any other process that thread does not exist.
    Out {
        process: u32,
        revive: Revive<T>,
    },
}

/// The value, for as long as the GIL is held. No Python code may run meanwhile, since that can switch threads.
pub struct Held<'a, T> {
    shared: &'a Shared<T>,
    state: MutexGuard<'a, State<T>>,
}

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(State { slot: Slot::Here(value.into()), queue: VecDeque::new() }))
    }

    /// Waits for the value without the GIL. Fails if a signal handler raises, or would have to wait itself.
    pub fn hold(&self, py: Python) -> PyResult<Held<'_, T>> {
        let state = lock(&self.0);
        if matches!(state.slot, Slot::Here(_)) && state.queue.is_empty() {
            return Ok(Held { shared: self, state });
        }
        drop(state);
        call::refuse_to_wait_in_handler()?;
        let own = thread::current();
        lock(&self.0).queue.push_back((process::id(), own.clone()));
        let turn = self.await_turn(py, &own);
        let mut state = lock(&self.0);
        state.queue.retain(|(_, waiter)| waiter.id() != own.id());
        state.wake_next();
        turn.map(|()| Held { shared: self, state })
    }

    fn await_turn(&self, py: Python, own: &Thread) -> PyResult<()> {
        loop {
            let (mut state, here) = (lock(&self.0), process::id());
            state.queue.retain(|&(process, _)| process == here);
            let is_next = state.queue.front().is_none_or(|(_, waiter)| waiter.id() == own.id());
            match &state.slot {
                Slot::Here(_) if is_next => return Ok(()),
                Slot::Out { process, revive } if is_next && *process != here => {
                    let revive = revive.clone();
                    drop(state);
                    let value = revive(py)?;
                    lock(&self.0).slot = Slot::Here(value.into());
                }
                _ => {
                    drop(state);
                    py.detach(|| thread::park_timeout(POLL_EVERY));
                    call::run_signal_handlers(py)?;
                }
            }
        }
    }
}

impl<T> State<T> {
    fn wake_next(&self) {
        self.queue.front().inspect(|(_, waiter)| waiter.unpark());
    }
}

impl<T> Held<'_, T> {
    /// Takes the value out for `work`, which may let go of the GIL and must not panic. If the process forks meanwhile,
    /// the child calls `revive` when it first needs the value.
    pub fn lend<R>(
        self,
        revive: impl Fn(Python) -> PyResult<T> + Send + Sync + 'static,
        work: impl FnOnce(&mut T) -> R,
    ) -> R {
        let Self { shared, mut state } = self;
        let out = Slot::Out { process: process::id(), revive: Arc::new(revive) };
        let Slot::Here(mut value) = std::mem::replace(&mut state.slot, out) else { unreachable!("{HELD}") };
        drop(state);
        let result = work(&mut value);
        let mut state = lock(&shared.0);
        state.slot = Slot::Here(value);
        state.wake_next();
        result
    }
}

const HELD: &str = "a value is held only while it is here";

impl<T> Deref for Held<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        if let Slot::Here(value) = &self.state.slot { value } else { unreachable!("{HELD}") }
    }
}

impl<T> DerefMut for Held<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        if let Slot::Here(value) = &mut self.state.slot { value } else { unreachable!("{HELD}") }
    }
}
