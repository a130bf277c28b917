//! Remembering what the files in each folder were taken for, so that an idle sweep looks into none of them again.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::seen::Dependencies;
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::call::Call;
use crate::discover::{Choice, Choose};
use crate::log::Folder;

/// The choices of the last walk, and those of the one that is under way.
#[derive(Default)]
pub struct Choices {
    last: HashMap<PathBuf, Arc<Made>>,
    next: Mutex<HashMap<PathBuf, Arc<Made>>>,
}

struct Made {
    folder: Arc<Folder>,
    files: Dependencies,
    choice: Choice,
}

impl Choices {
    /// Calls `choose`, unless the listing and all that it looked at the last time are as they were.
    pub fn recall(&self, folder: &Arc<Folder>, choose: Choose, call: &Call) -> Result<Choice> {
        let made = match self.last.get(&folder.path) {
            Some(made) if Arc::ptr_eq(&made.folder, folder) && made.files.stands(call.options) => made.clone(),
            before => {
                let (choice, files) = before.map_or(&Dependencies::default(), |made| &made.files).record(call, choose);
                Arc::new(Made { folder: folder.clone(), files, choice: choice? })
            }
        };
        lock(&self.next).insert(folder.path.clone(), made.clone());
        Ok(made.choice.clone())
    }

    /// Forgets the folders that the walk has not come to.
    pub fn end_walk(&mut self) {
        self.last = std::mem::take(&mut lock(&self.next));
    }
}
