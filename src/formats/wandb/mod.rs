//! The `run-<id>.wandb` of Weights & Biases: all that a run sent, or would send, to the server. Its rows are the history.

mod alphabet;
mod config;
mod history;
mod record;
mod side_logs;
mod tracker;

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::framed::Header;
use crate::log::{Access, Format, Out, Scanned, Stream};
use crate::record::{ColumnId, Kind, Names};
use crate::source::Window;
use crate::syntax::leveldb;

pub static FORMAT: Format = Format {
    file_names: &["*.wandb"],
    sniff: |head| HEADER.sniff(head),
    is_named_by_id: true,
    tracker: Some(&tracker::WeightsAndBiases),
    ..Format::new("wandb", Access::Records(open))
};

/// Version 1 differs from 0 only in that its history may lack JSON text.
const HEADER: Header = Header { title: "W&B", magic: b":W&B\xE1\xBE", latest_version: 1 };

fn open(window: &mut Window, _: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    Ok(Arc::new(RunFile { start: HEADER.read(window)? }))
}

#[derive(PartialEq)]
struct RunFile {
    /// Where the records start. `None` while the header is not all there.
    start: Option<u64>,
}

impl Stream for RunFile {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        if self.start.is_none() { Ok(Scanned::default()) } else { history::scan(window, span, out) }
    }

    fn start(&self) -> u64 {
        self.start.unwrap_or(0)
    }

    fn columns(&self, names: &mut Names) -> Vec<(ColumnId, Kind)> {
        let own = [(history::STEP, Kind::Int), ("_timestamp", Kind::Float), ("_runtime", Kind::Float)];
        own.map(|(name, kind)| (names.intern(name), kind)).into()
    }

    fn boundary_before(&self, window: &mut Window, span: Range<u64>, rows: usize) -> Result<u64> {
        leveldb::start_before(window, span, rows.max(1), record::may_be_history)
    }

    fn guess_tail(&self, window: &mut Window, body: Range<u64>, n: usize) -> Result<Option<u64>> {
        (n > 0).then(|| self.boundary_before(window, body, n)).transpose()
    }

    fn last_start_in(&self, bytes: &[u8]) -> usize {
        bytes.len()
    }
}
