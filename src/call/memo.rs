//! What one set of options remembers of files from call to call, which is how a follower spares itself a second look.

use std::any::{Any, TypeId};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::parallel::Cancellation;

/// A value of each type for each path. Its clones share them.
///
/// It is never waited for, because a fork may have left it locked for ever. Whatever it holds can be had again.
#[derive(Clone, Default)]
pub struct Memo(Arc<Mutex<HashMap<(PathBuf, TypeId), Value>>>);

type Value = Arc<dyn Any + Send + Sync>;

impl Memo {
    pub fn get<T: Any + Send + Sync>(&self, path: &Path) -> Option<Arc<T>> {
        self.0.try_lock().ok()?.get(&(path.into(), TypeId::of::<T>()))?.clone().downcast().ok()
    }

    /// Fails if the call that made `value` has ended, since the value may then be wrong.
    pub fn set<T: Any + Send + Sync>(&self, path: PathBuf, value: Arc<T>, cancellation: &Cancellation) -> Result<()> {
        cancellation.check()?;
        // The old value is dropped once the lock is free.
        let _old = self.0.try_lock().ok().and_then(|mut values| values.insert((path, TypeId::of::<T>()), value));
        Ok(())
    }
}
