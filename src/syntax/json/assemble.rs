//! A record from values that come one at a time, each under its own path of keys, named as if they were one object.

use std::ops::Range;

use jiter::Peek;

use super::flatten::{Cursor, Fault, Flattener};
use super::keys::{KeyId, Root};
use crate::record::{ColumnId, Value};
use crate::syntax::{Decoder, number};

/// Fills the decoder's record, value by value.
pub struct Assembler {
    flattener: Flattener,
    fast_paths: bool,
}

impl Assembler {
    /// The key that a path starts from.
    pub const TOP: KeyId = Root::Log as KeyId;

    pub fn new(decoder: &Decoder) -> Self {
        Self { flattener: Flattener::new(Root::Log), fast_paths: decoder.names.options().tuning.fast_paths }
    }

    /// The key `name` below `parent`. `None` if it is not UTF-8, or makes too long a name.
    #[inline(always)]
    pub fn key(parent: KeyId, name: &[u8], decoder: &mut Decoder) -> Option<KeyId> {
        decoder.keys.child(parent, name)
    }

    /// Starts the next record.
    #[inline]
    pub fn begin(&mut self, decoder: &mut Decoder) {
        self.flattener.reset(decoder);
    }

    /// Adds a value that is typed already.
    #[inline(always)]
    pub fn value(&mut self, key: KeyId, value: Value, decoder: &mut Decoder) -> Result<(), Fault> {
        let column = decoder.keys.column(key, &mut decoder.names);
        self.flattener.set(column, value, decoder)
    }

    /// Adds the JSON value in `range` of the record's `line`. An object is flattened under `key`.
    #[inline(always)]
    pub fn json(&mut self, key: KeyId, line: &[u8], range: Range<usize>, decoder: &mut Decoder) -> Result<(), Fault> {
        match number::scan::<true>(line, range.start) {
            Some((value, end)) if end == range.end && self.fast_paths => self.value(key, value, decoder),
            _ => self.any(key, Cursor::new(&line[..range.end], range.start), decoder),
        }
    }

    #[inline(never)]
    fn any(&mut self, key: KeyId, mut json: Cursor, decoder: &mut Decoder) -> Result<(), Fault> {
        match json.jiter.peek()? {
            Peek::Object => self.flattener.object(&mut json, key, 2, decoder)?,
            peek => self.value(key, json.value(peek, false, &mut decoder.record)?, decoder)?,
        }
        Ok(json.jiter.finish()?)
    }

    /// A column that this record has given two values, if there is one.
    pub fn clash(&self) -> Option<ColumnId> {
        self.flattener.clash
    }
}
