//! Whether a tensor that names no plugin is a scalar. Only the first value of its tag need say, anywhere in the file.

use std::ops::ControlFlow;
use std::sync::Mutex;

use foldhash::HashMap;

use super::event::{self, Scalar};
use super::frames::{self, Visitor};
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::source::{Io, Source, Window};

/// What the first values of one file's tags say. The file is read from its start, and only as far as is needed.
#[derive(Default)]
pub struct Plugins(Mutex<Known>);

#[derive(Default)]
struct Known {
    is_scalar: HashMap<Vec<u8>, bool>,
    read_to: u64,
}

impl Plugins {
    /// Removes those of `scalars` that only look like one, because their tag belongs to another plugin.
    pub fn sift(&self, scalars: &mut Vec<Scalar>, source: &Source, io: Io) -> Result<()> {
        if scalars.iter().all(|scalar| scalar.is_sure) {
            return Ok(());
        }
        let known = &mut *lock(&self.0);
        for tag in scalars.iter().filter(|scalar| !scalar.is_sure).map(|scalar| scalar.tag.as_bytes()) {
            if !known.is_scalar.contains_key(tag) {
                let mut search = Search { tag, is_scalar: &mut known.is_scalar };
                known.read_to = frames::scan(&mut Window::new(source, io), known.read_to..source.len(), &mut search)?;
            }
        }
        scalars.retain(|scalar| scalar.is_sure || known.is_scalar.get(scalar.tag.as_bytes()) != Some(&false));
        Ok(())
    }
}

/// Notes each new tag of a tensor, until it meets `tag`.
struct Search<'a> {
    tag: &'a [u8],
    is_scalar: &'a mut HashMap<Vec<u8>, bool>,
}

impl Visitor for Search<'_> {
    fn record(&mut self, _: u64, record: &[u8]) -> Result<ControlFlow<()>> {
        // A record that is no event is reported by the scan that wants its rows.
        _ = event::values(frames::payload(record), |value| {
            if value.tensor.is_some() && !self.is_scalar.contains_key(value.tag) {
                self.is_scalar.insert(value.tag.into(), matches!(value.plugin_name()?, b"" | b"scalars"));
            }
            Ok(())
        });
        Ok(if self.is_scalar.contains_key(self.tag) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}
