//! JSON lines: one object to a line, as Ray Tune, Stable-Baselines and much home-made code write them.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::{Access, Format, Out, Scanned, Sniff, Stream, lines, plain_name};
use crate::source::Window;
use crate::syntax::json::{self, Root};
use crate::syntax::text::first_content;

pub static FORMAT: Format = Format {
    file_names: &["result.json", "progress.json", "scalars.json", "*.json", "*.jsonl", "*.ndjson"],
    sniff,
    ..Format::new("jsonl", Access::Lines(open))
};

/// A file with nothing in it yet is as good an empty log of this format as of any.
fn sniff(head: &[u8]) -> Sniff {
    match first_content(head) {
        Some([b'{', ..] | [b'\n']) => Sniff::Yes,
        Some([]) => Sniff::SoFar,
        _ => Sniff::No,
    }
}

fn open(window: &mut Window, _: &Options, _: &mut Notes) -> Result<Arc<dyn Stream>> {
    let is_tune = plain_name(window.source.path()) == "result.json";
    Ok(Arc::new(JsonLines(if is_tune { Root::TuneResult } else { Root::Log })))
}

#[derive(PartialEq)]
struct JsonLines(Root);

impl Stream for JsonLines {
    fn scan(&self, window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
        lines::scan(json::Lines::new(self.0, out.takes_changes(), out.decoder), window, span, out)
    }

    fn check_start(&self, window: &mut Window) -> Result<()> {
        json::check_start(window)
    }
}
