//! The state that parsing keeps from one record, and one file, to the next.

use std::sync::Arc;

use super::json;
use crate::call::Options;
use crate::record::{Names, Record, Slots, Tile};

/// The names met so far, and the buffers in which the next record is built.
#[derive(Clone)]
pub struct Decoder {
    pub names: Names,
    /// The record being built, or the one just parsed.
    pub record: Record,
    /// For filling `record` when a column may come twice.
    pub slots: Slots,
    pub(super) keys: json::Keys,
    /// Room for several rows on their way to a sink: column by column, or as the bits of one row after another.
    pub(super) tile: Tile,
    pub(super) block: Vec<u64>,
}

impl Decoder {
    /// In a sweep, the name `run` is reserved.
    pub fn new(options: &Arc<Options>, in_sweep: bool) -> Self {
        Self::with_names(Names::new(options, in_sweep))
    }

    /// Makes a copy without what this one has learnt, which in a sweep can be a lot to clone.
    pub fn renewed(&self) -> Self {
        Self::with_names(self.names.renewed())
    }

    fn with_names(names: Names) -> Self {
        let (record, slots, tile, block) = Default::default();
        Self { keys: json::Keys::new(names.options()), names, record, slots, tile, block }
    }

    /// Says whether the next log gets a [`WORKER`](crate::record::WORKER) column, which its own must make way for.
    pub fn reserve_worker(&mut self, has_workers: bool) {
        if self.names.reserve_worker(has_workers) {
            self.keys.forget_columns();
        }
    }
}
