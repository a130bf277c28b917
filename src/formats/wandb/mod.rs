//! The `run-<id>.wandb` of Weights & Biases: all that a run sent, or would send, to the server. Its rows are the history.

mod alphabet;
mod config;
mod frames;
mod history;
mod record;
mod tracker;

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::{Access, Format, Out, Scanned, Sniff, Stream};
use crate::record::{ColumnId, Kind, Names};
use crate::source::Window;

pub static FORMAT: Format = Format {
    file_names: &["*.wandb"],
    sniff: |head| if head.starts_with(MAGIC) { Sniff::Yes } else { Sniff::No },
    is_named_by_id: true,
    tracker: Some(&tracker::WeightsAndBiases),
    ..Format::new("wandb", Access::Records(open))
};

/// A file starts with this, and then with its version in one byte.
const MAGIC: &[u8] = b":W&B\xE1\xBE";
/// Version 1 differs from 0 only in that its history may lack JSON text.
const LATEST_VERSION: u8 = 1;

fn open(window: &mut Window, _: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    Ok(Arc::new(RunFile::open(window)?))
}

#[derive(PartialEq)]
struct RunFile {
    /// Where the records start. `None` while the header is not all there.
    start: Option<u64>,
}

impl RunFile {
    fn open(window: &mut Window) -> Result<Self> {
        let path = window.source.path();
        let head = window.after(0, MAGIC.len() + 1)?;
        let cause = match head.strip_prefix(MAGIC) {
            _ if MAGIC.starts_with(head) => return Ok(Self { start: None }),
            Some([..=LATEST_VERSION]) => return Ok(Self { start: Some(head.len() as u64) }),
            Some([version, ..]) => format!(
                "this is version {version} of W&B's run file, and runtail reads up to version {LATEST_VERSION}; \
                 a newer runtail may read it"
            ),
            _ => "not a run file of W&B: it does not start with \":W&B\"".into(),
        };
        Err(Error::log(path, cause))
    }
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
        frames::start_before(window, span, rows.max(1), record::may_be_history)
    }

    fn guess_tail(&self, window: &mut Window, body: Range<u64>, n: usize) -> Result<Option<u64>> {
        (n > 0).then(|| self.boundary_before(window, body, n)).transpose()
    }

    fn last_start_in(&self, bytes: &[u8]) -> usize {
        bytes.len()
    }
}
