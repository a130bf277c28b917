//! Seeing past the cache of a network file system, which may answer `stat` for a minute without asking its server.
//!
//! Opening a path makes the client ask. So on such a mount a follower opens what it watches now and then, and leaves
//! the rest to its usual `stat`.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::base::error::Result;
use crate::call::Call;
use crate::source::{pace, revalidate};

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is also this many times as long as the opening took, which spares the server if there are many files.
const PAUSE_TO_WORK: u32 = 10;

/// When a follower has to open its paths.
#[derive(Clone, Copy, Default)]
pub enum Reopening {
    #[default]
    Undecided,
    Never,
    At(Instant),
}

impl Reopening {
    /// Opens `root`, the folder above it and all `paths`, if `root` is on such a mount and it is time.
    #[inline]
    pub fn catch_up<'a>(&mut self, root: &'a Path, call: &Call, paths: impl FnOnce() -> Vec<&'a Path>) -> Result<()> {
        let clock = &call.options.clock;
        match *self {
            Self::Undecided => {
                // A path that is not there yet will appear on the mount of the nearest folder above it.
                let is_needed =
                    !call.options.store.is_remote() && root.ancestors().find_map(pace::is_on_network) == Some(true);
                *self = if is_needed { Self::At(clock.instant()) } else { Self::Never };
            }
            Self::At(due) if due <= clock.instant() => {
                let (start, mut paths) = (clock.instant(), paths());
                paths.retain(|&path| path != root);
                paths.extend(root.ancestors().take(2));
                call.map_small(&paths, |path| call.io().expect_call().map(|()| revalidate(path)))?;
                let end = clock.instant();
                *self = Self::At(end + LEAST_PAUSE.max((end - start) * PAUSE_TO_WORK));
            }
            _ => {}
        }
        Ok(())
    }
}
