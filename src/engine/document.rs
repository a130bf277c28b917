//! Reading a file that has to be loaded whole.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Position, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::log::{Extent, Load, Out, Whole};
use crate::record::{Names, Row, Sink};
use crate::source::{Source, Window};
use crate::syntax::Decoder;

/// A loaded document, and the file that it came from.
pub struct Document {
    pub whole: Box<dyn Whole>,
    path: Arc<Path>,
}

impl Document {
    /// Loads `source`. A document that ends too early gives the records before the cut, and counts as a bad line.
    pub fn load(load: Load, source: &Source, call: &Call, notes: &mut Notes) -> Result<Self> {
        let whole = load(&mut Window::new(source, call.io()))?;
        if whole.extent() == Extent::Cut && source.damage().is_none() {
            let cause = "the document is cut short; read the entries that are whole";
            notes.bad_line(call.options.on_bad_lines, || (source.place(Position::File), cause.into()))?;
        }
        if let names @ [_, ..] = whole.left_out() {
            let cause = || format!("left out {names:?}: such a list has another length than the history");
            notes.add(Topic::Header, || (source.place(Position::File), cause()));
        }
        super::check_source(source, call.options, notes)?;
        Ok(Self { whole, path: source.path().clone() })
    }

    /// The shortest end of the first `records` records that holds `last` rows, or all of them.
    pub fn tail(&self, records: usize, last: Option<usize>, decoder: &mut Decoder) -> Result<Range<usize>> {
        let Some(last) = last else { return Ok(0..records) };
        let (mut first, mut sink, mut notes) = (records, Discard, Notes::default());
        let mut out = Out::new(&self.path, decoder, &mut sink, &mut notes).quiet();
        while out.kept < last && first > 0 {
            first -= 1;
            self.whole.emit(first, &mut out)?;
        }
        Ok(first..records)
    }

    /// Hands `sink` the rows among `records`.
    pub fn emit(
        &self,
        mut records: Range<usize>,
        decoder: &mut Decoder,
        sink: &mut dyn Sink,
        notes: &mut Notes,
    ) -> Result<()> {
        let mut out = Out::new(&self.path, decoder, sink, notes);
        records.try_for_each(|index| self.whole.emit(index, &mut out))
    }
}

struct Discard;

impl Sink for Discard {
    fn push(&mut self, _: Row, _: Position, _: &Names) -> Result<()> {
        Ok(())
    }
}
