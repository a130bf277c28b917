//! The state that parsing keeps from one record, and one file, to the next.

use std::sync::Arc;

use super::json;
use crate::call::Options;
use crate::record::{Names, Record, Rename, Scope, Slots, Tile};

/// The names met so far, and the buffers in which the next record is built.
#[derive(Clone)]
pub struct Decoder {
    pub names: Names,
    /// The record being built, or the one just parsed.
    pub record: Record,
    /// For filling `record` when a column may come twice.
    pub slots: Slots,
    pub(super) keys: json::Keys,
    /// Room for several rows on their way to a sink.
    pub tile: Tile,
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
        let (record, slots, tile) = Default::default();
        Self { keys: json::Keys::new(names.options()), names, record, slots, tile }
    }

    /// Runs `read` with the columns of what it reads renamed by `rename`.
    pub fn renaming<T>(&mut self, rename: Arc<dyn Rename>, read: impl FnOnce(&mut Self) -> T) -> T {
        self.names.renames.push(rename);
        self.keys.forget_columns();
        let result = read(self);
        self.names.renames.pop();
        self.keys.forget_columns();
        result
    }

    /// Runs `read` with the options relaxed by `scope`, as well as by the present one.
    pub fn relaxing<T>(&mut self, scope: Scope, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.names.scope;
        self.names.scope = Scope {
            needs_all: outer.needs_all || scope.needs_all,
            defers_having: outer.defers_having || scope.defers_having,
        };
        let result = read(self);
        self.names.scope = outer;
        result
    }

    /// Says whether the next log gets a [`WORKER`](crate::record::WORKER) column, which its own must make way for.
    pub fn reserve_worker(&mut self, has_workers: bool) {
        if self.names.reserve_worker(has_workers) {
            self.keys.forget_columns();
        }
    }
}
