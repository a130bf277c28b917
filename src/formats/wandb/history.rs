//! History records as rows. W&B has already merged the calls of one step, so each record is one row.

use std::ops::Range;

use super::alphabet::Alphabet;
use super::record::{self, Datum, Kind};
use crate::base::error::{Error, Position, Result};
use crate::log::{Out, Scanned, framed};
use crate::record::{ColumnId, Record, Span, Value};
use crate::source::Window;
use crate::syntax::json::{Assembler, Fault, KeyId};
use crate::syntax::protobuf::{self, Field, Malformed};
use crate::syntax::{Decoder, leveldb};

pub const STEP: &str = "_step";

/// Reports the rows that start in `span` to `out`.
pub fn scan(window: &mut Window, span: Range<u64>, out: &mut Out) -> Result<Scanned> {
    let (source, sample) = (window.source, window.io.tuning.block as u64);
    let mut rows = HistoryDecoder::new(out.decoder);
    let mut has_made_room = false;
    let stop = leveldb::scan(window, span.clone(), |at, record| {
        let position = Position::Byte(at);
        let row = match record.map(record::content) {
            Ok(Ok(Some((Kind::History, row)))) => row,
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(Malformed)) => return out.bad(position, MALFORMED),
            Err(damage) => return out.bad(position, damage),
        };
        if !has_made_room && at - span.start > sample {
            out.expect_like(at - span.start, span.end - at);
            has_made_room = true;
        }
        match rows.parse(row, out.decoder) {
            Ok(clash) => {
                clash.inspect(|&column| out.clash(position, column));
                out.row(row, position)
            }
            Err(Flaw::Record(cause)) => out.bad(position, cause),
            Err(Flaw::Json(fault, json)) if fault.is_past_limit() => {
                Err(Error::at(source.place(position), fault.describe(json)))
            }
            Err(Flaw::Json(fault, json)) => out.bad(position, fault.describe(json)),
        }
    })?;
    framed::report_stop(stop, source, out)
}

const MALFORMED: &str = "a record is not one of W&B's";
const NOT_UTF8: &str = "a record's text is not UTF-8";

/// Why a history record is no row.
enum Flaw<'a> {
    Record(&'static str),
    /// A fault, and the text that has it.
    Json(Fault, &'a [u8]),
}

impl From<Malformed> for Flaw<'_> {
    fn from(_: Malformed) -> Self {
        Self::Record(MALFORMED)
    }
}

/// Fills the decoder's record from one history record after another.
struct HistoryDecoder {
    assembler: Assembler,
    alphabet: Alphabet,
    step: ColumnId,
    fast_paths: bool,
}

impl HistoryDecoder {
    fn new(decoder: &mut Decoder) -> Self {
        let (step, fast_paths) = (decoder.names.intern(STEP), decoder.names.options().tuning.fast_paths);
        Self { assembler: Assembler::new(decoder), alphabet: Alphabet::default(), step, fast_paths }
    }

    /// Returns a column that `row` gave two values, if there is one.
    #[inline(always)]
    fn parse<'a>(&mut self, row: &'a [u8], decoder: &mut Decoder) -> Result<Option<ColumnId>, Flaw<'a>> {
        self.assembler.begin(decoder);
        let (mut rest, mut step) = (row, None);
        while !rest.is_empty() {
            match protobuf::field(&mut rest)? {
                (1, Field::Bytes(item)) => self.item(item, row, decoder)?,
                (2, Field::Bytes(message)) => step = Some(protobuf::integer(message, 1)?),
                _ => {}
            }
        }
        let Decoder { names, record, .. } = decoder;
        self.alphabet.sort(&mut record.cells, names);
        // The step is usually an item too.
        if let Some(step) = step.filter(|_| !record.cells.iter().any(|cell| cell.column == self.step)) {
            record.push(self.step, Value::int(step, Span::default()));
        }
        Ok(self.assembler.clash())
    }

    #[inline(always)]
    fn item<'a>(&mut self, item: &'a [u8], row: &'a [u8], decoder: &mut Decoder) -> Result<(), Flaw<'a>> {
        if self.fast_paths
            && let Some((name, json)) = record::usual_item(item)
            && let Some(key) = Assembler::key(Assembler::TOP, name, decoder)
        {
            return self.json(key, json, row, decoder);
        }
        self.any_item(item, row, decoder)
    }

    #[inline(always)]
    fn json<'a>(&mut self, key: KeyId, json: &'a [u8], row: &[u8], decoder: &mut Decoder) -> Result<(), Flaw<'a>> {
        self.assembler.json(key, row, range_in(row, json), decoder).map_err(|fault| Flaw::Json(fault, json))
    }

    #[inline(never)]
    fn any_item<'a>(&mut self, item: &'a [u8], row: &'a [u8], decoder: &mut Decoder) -> Result<(), Flaw<'a>> {
        let mut key = Ok(Assembler::TOP);
        let enter = |name| key = key.and_then(|parent| Assembler::key(parent, name, decoder).ok_or(name));
        let datum = record::item(item, enter)?;
        let key = key.map_err(|name| match str::from_utf8(name) {
            Ok(_) => Flaw::Json(Fault::NameTooLong, name),
            Err(_) => Flaw::Record(NOT_UTF8),
        })?;
        let value = match datum.ok_or(Flaw::Record("a value is of a type that runtail does not know"))? {
            Datum::Json(json) => return self.json(key, json, row, decoder),
            Datum::Null => Value::NULL,
            Datum::Bool(flag) => boolean(flag, &mut decoder.record),
            Datum::Int(int) => Value::int(int, Span::default()),
            Datum::Float(float) => Value::float(float, Span::default()),
            Datum::Text(text) if str::from_utf8(text).is_ok() => Value::text(Span::in_line(range_in(row, text))),
            Datum::Text(_) => return Err(Flaw::Record(NOT_UTF8)),
        };
        self.assembler.value(key, value, decoder).map_err(|fault| Flaw::Json(fault, item))
    }
}

/// Where `part`, which is a slice of `row`, lies in it.
#[inline(always)]
fn range_in(row: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - row.as_ptr().addr();
    start..start + part.len()
}

/// A boolean with its spelling, which a column of mixed types shows.
fn boolean(flag: bool, record: &mut Record) -> Value {
    let text: &[u8] = if flag { b"true" } else { b"false" };
    Value::boolean(flag, record.keep(|scratch| scratch.extend_from_slice(text)))
}
