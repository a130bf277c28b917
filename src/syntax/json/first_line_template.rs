//! The fast path for a file's first record. In a sweep, that usually has the keys of the one in the file before.
//!
//! Unlike a [`Shape`](super::shape::Shape), this template leaves no value out, since each file has values of its own.

use super::flatten::Leaf;
use super::keys::Root;
use super::scan::{self, expect};
use crate::record::Record;
use crate::syntax::{Decoder, number};

/// A valid object, and where its values stand.
#[derive(Clone, Default)]
pub struct FirstLineTemplate {
    text: Vec<u8>,
    leaves: Vec<Leaf>,
}

impl FirstLineTemplate {
    /// Anything longer gains little, and would cost its copy.
    const LONGEST: usize = 64 << 10;

    pub fn cut_from(&mut self, text: &[u8], leaves: &[Leaf]) {
        if text.len() <= Self::LONGEST {
            text.clone_into(&mut self.text);
            leaves.clone_into(&mut self.leaves);
        }
    }

    /// Fills the decoder's record and `leaves`, if `text` is the object of its template for `root`, with any values.
    pub fn fit(root: Root, text: &[u8], decoder: &mut Decoder, leaves: &mut Vec<Leaf>) -> Option<()> {
        let Decoder { keys, names, record, slots, .. } = decoder;
        let template = &keys.first_lines[root as usize];
        let (mut at, mut fixed) = (0, 0);
        for &Leaf { key, column, ref range } in &template.leaves {
            let start = expect(text, at, &template.text[fixed..range.start])?;
            let any = |record: &mut Record| scan::value(text, start, keys.get(key).null_is_nan, record);
            let (value, end) = number::usual::<true>(text, start).or_else(|| any(record))?;
            // A clash is for the general path to report.
            if names.needs(column) && slots.set(record, column, value).is_some() {
                return None;
            }
            leaves.push(Leaf { key, column, range: start..end });
            (at, fixed) = (end, range.end);
        }
        (!template.leaves.is_empty() && text[at..] == template.text[fixed..]).then_some(())
    }
}
