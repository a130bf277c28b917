//! An object store that serves the files of a local folder.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runtail::source::{Bucket, Client, Object, Store};

/// The URL at which [`store_of`] serves its folder.
pub const URL: &str = "s3://bucket";

pub fn store_of(folder: &Path) -> Store {
    Store::Bucket(Arc::new(Bucket::new(URL.into(), Box::new(Local(folder.into())))))
}

struct Local(PathBuf);

impl Client for Local {
    fn list(&self, key: &str) -> io::Result<Vec<Object>> {
        let mut objects = Vec::new();
        for entry in fs::read_dir(self.0.join(key)).into_iter().flatten() {
            let below = format!("{key}/{}", entry?.file_name().display());
            objects.extend(self.head(below.trim_start_matches('/'))?);
            objects.extend(self.list(below.trim_start_matches('/'))?);
        }
        Ok(objects)
    }

    fn head(&self, key: &str) -> io::Result<Option<Object>> {
        let Some(file) = fs::metadata(self.0.join(key)).ok().filter(|found| found.is_file()) else { return Ok(None) };
        Ok(Some(Object { key: key.into(), len: file.len(), modified: file.modified()?, etag: None }))
    }

    fn get(&self, object: &Object, range: Range<u64>) -> io::Result<Option<Vec<u8>>> {
        Ok(fs::read(self.0.join(&object.key))?.get(range.start as usize..range.end as usize).map(Vec::from))
    }
}
