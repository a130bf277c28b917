//! The general path: any JSON object into a record, with nested keys joined.

use std::ops::Range;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, NumberAny, NumberInt, Peek};
use memchr::memchr;

use super::first_line_template::FirstLineTemplate;
use super::keys::{KeyId, Root};
use super::scan;
use crate::base::limits;
use crate::record::{ColumnId, Kind, Record, Span, Value};
use crate::syntax::Decoder;
use crate::syntax::text::BOM;

/// Why some text could not be flattened.
#[derive(Debug)]
pub enum Fault {
    Syntax(Box<JiterError>),
    NoObject,
    TooDeep,
    NameTooLong,
    TooWide,
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        Self::Syntax(Box::new(error))
    }
}

impl Fault {
    /// Whether the text may be fine, but passes one of the stated limits.
    pub fn is_past_limit(&self) -> bool {
        matches!(self, Self::TooDeep | Self::NameTooLong | Self::TooWide)
    }

    /// Whether the text is fine as far as it goes.
    pub fn is_early_end(&self) -> bool {
        use JsonErrorType::{EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue};
        let Self::Syntax(error) = self else { return false };
        matches!(
            error.error_type,
            JiterErrorType::JsonError(
                EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue
            )
        )
    }

    /// Words the fault for a message about `text`, the line that was parsed.
    pub fn describe(&self, text: &[u8]) -> String {
        match self {
            Self::TooDeep => limits::nested_too_deeply(),
            Self::TooWide => limits::too_many_columns(),
            Self::NameTooLong => {
                format!("a column's name is longer than the limit of {} bytes; shorten the keys", limits::NAME_BYTES)
            }
            _ if memchr(0, text).is_some() => "it holds NUL bytes".into(),
            _ if str::from_utf8(text).is_err() => "the text is not UTF-8; save the file as UTF-8".into(),
            Self::NoObject => "not a JSON object".into(),
            Self::Syntax(error) => format!("invalid JSON ({})", error.error_type),
        }
    }

    /// Words the fault for a document of many lines, with the line and column.
    pub fn describe_in(&self, document: &[u8]) -> String {
        match self {
            Self::Syntax(error) => {
                format!("{} at {}", self.describe(document), Jiter::new(document).error_position(error.index))
            }
            _ => self.describe(document),
        }
    }
}

/// A value that is no object, and where it stands in the line.
#[derive(Clone)]
pub struct Leaf {
    pub key: KeyId,
    pub column: ColumnId,
    pub range: Range<usize>,
}

/// Reads one JSON object at a time, and remembers where its values stood.
pub struct Flattener {
    root: Root,
    leaves: Vec<Leaf>,
    pub(super) clash: Option<ColumnId>,
    is_first: bool,
}

impl Flattener {
    pub fn new(root: Root) -> Self {
        Self { root, leaves: Vec::with_capacity(40), clash: None, is_first: true }
    }

    /// The values of the last record, in their order.
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// Whether the last record held any value, selected or not.
    pub fn has_leaves(&self) -> bool {
        !self.leaves.is_empty()
    }

    /// Fills the decoder's record from `line`. Returns a column that the line gave two values, if there is one.
    pub fn parse(&mut self, line: &[u8], decoder: &mut Decoder) -> Result<Option<ColumnId>, Fault> {
        decoder.keys.prune(self.leaves.len(), decoder.names.options());
        if !std::mem::take(&mut self.is_first) || !decoder.names.options().tuning.fast_paths {
            return self.parse_keys(line, decoder);
        }
        self.reset(decoder);
        if FirstLineTemplate::fit(self.root, line, decoder, &mut self.leaves).is_some() {
            return Ok(None);
        }
        let clash = self.parse_keys(line, decoder)?;
        decoder.keys.first_lines[self.root as usize].cut_from(line, &self.leaves);
        Ok(clash)
    }

    fn parse_keys(&mut self, line: &[u8], decoder: &mut Decoder) -> Result<Option<ColumnId>, Fault> {
        if decoder.names.options().tuning.fast_paths && line.starts_with(b"{") {
            self.reset(decoder);
            if self
                .plain_object(line, 0, self.root as KeyId, 1, decoder)
                .is_some_and(|end| skip_space(line, end) == line.len())
            {
                return Ok(self.clash);
            }
        }
        self.reset(decoder);
        let mut json = Cursor::new(line, if line.starts_with(BOM) { BOM.len() } else { 0 });
        if json.jiter.peek()? != Peek::Object {
            return Err(Fault::NoObject);
        }
        self.object(&mut json, self.root as KeyId, 1, decoder)?;
        json.jiter.finish()?;
        Ok(self.clash)
    }

    pub(super) fn reset(&mut self, decoder: &mut Decoder) {
        decoder.record.clear();
        self.leaves.clear();
        self.clash = None;
    }

    #[inline(always)]
    fn add(&mut self, leaf: Leaf, value: Value, decoder: &mut Decoder) -> Result<(), Fault> {
        let column = leaf.column;
        self.leaves.push(leaf);
        self.set(column, value, decoder)
    }

    #[inline(always)]
    pub(super) fn set(&mut self, column: ColumnId, value: Value, decoder: &mut Decoder) -> Result<(), Fault> {
        if decoder.names.needs(column) && decoder.slots.set(&mut decoder.record, column, value).is_some() {
            self.clash = Some(column);
        }
        if decoder.record.cells.len() > limits::COLUMNS { Err(Fault::TooWide) } else { Ok(()) }
    }

    /// The twin of [`Self::object`] for a valid object with ASCII keys, at twice the speed. Returns where it ends.
    fn plain_object(
        &mut self,
        line: &[u8],
        brace: usize,
        parent: KeyId,
        depth: usize,
        decoder: &mut Decoder,
    ) -> Option<usize> {
        let mut at = skip_space(line, brace + 1);
        if depth > limits::NESTING || *line.get(at)? == b'}' {
            return (depth <= limits::NESTING).then_some(at + 1);
        }
        loop {
            let quote =
                scan::plain_end(line, at).filter(|&quote| line[at] == b'"' && line.get(quote + 1) == Some(&b':'))?;
            let key = decoder.keys.child(parent, &line[at + 1..quote])?;
            let start = skip_space(line, quote + 2);
            at = if *line.get(start)? == b'{' {
                self.plain_object(line, start, key, depth + 1, decoder)?
            } else {
                let (null_is_nan, record) = (decoder.keys.get(key).null_is_nan, &mut decoder.record);
                let simple = scan::simple::<true>(line, start, null_is_nan, record);
                let (value, end) = simple.or_else(|| scan::any(line, start, null_is_nan, record))?;
                let column = decoder.keys.column(key, &mut decoder.names);
                self.add(Leaf { key, column, range: start..end }, value, decoder).ok()?;
                end
            };
            at = skip_space(line, at);
            match line.get(at)? {
                b',' => at = skip_space(line, at + 1),
                b'}' => return Some(at + 1),
                _ => return None,
            }
        }
    }

    pub(super) fn object(
        &mut self,
        json: &mut Cursor,
        parent: KeyId,
        depth: usize,
        decoder: &mut Decoder,
    ) -> Result<(), Fault> {
        if depth > limits::NESTING {
            return Err(Fault::TooDeep);
        }
        let mut next = json.jiter.known_object()?;
        while let Some(text) = next {
            let key = decoder.keys.child(parent, text.as_bytes()).ok_or(Fault::NameTooLong)?;
            match json.jiter.peek()? {
                Peek::Object => self.object(json, key, depth + 1, decoder)?,
                peek => {
                    let start = json.index();
                    let value = json.value(peek, decoder.keys.get(key).null_is_nan, &mut decoder.record)?;
                    let column = decoder.keys.column(key, &mut decoder.names);
                    self.add(Leaf { key, column, range: start..json.index() }, value, decoder)?;
                }
            }
            next = json.jiter.next_key()?;
        }
        Ok(())
    }
}

#[inline(always)]
fn skip_space(line: &[u8], mut at: usize) -> usize {
    while matches!(line.get(at), Some(b' ' | b'\t' | b'\r' | b'\n')) {
        at += 1;
    }
    at
}

/// A parser at some point of a line.
///
/// It decodes even what nobody selected: skipping would not check text, and a line must be bad for everyone or no one.
pub struct Cursor<'a> {
    pub jiter: Jiter<'a>,
    line: &'a [u8],
    start: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a [u8], start: usize) -> Self {
        Self { jiter: Jiter::new(&line[start..]).with_allow_inf_nan(), line, start }
    }

    /// The offset in the line that the parser has reached.
    #[inline]
    pub fn index(&self) -> usize {
        self.start + self.jiter.current_index()
    }

    /// Reads anything but an object.
    #[inline(always)]
    pub fn value(&mut self, peek: Peek, null_is_nan: bool, record: &mut Record) -> Result<Value, Fault> {
        if peek == Peek::Array { self.list(null_is_nan, record) } else { self.scalar(peek, null_is_nan, record) }
    }

    #[inline(always)]
    fn scalar(&mut self, peek: Peek, null_is_nan: bool, record: &mut Record) -> Result<Value, Fault> {
        let start = self.index();
        let value = match peek {
            Peek::String => {
                let text = self.jiter.known_str()?;
                let span = match self.line.as_ptr_range().contains(&text.as_ptr()) {
                    true => Span::in_line(start + 1..start + 1 + text.len()),
                    false => record.keep(|out| out.extend_from_slice(text.as_bytes())),
                };
                return Ok(if null_is_nan && text == "null" {
                    Value::float(f64::NAN, span)
                } else {
                    Value::text(span)
                });
            }
            Peek::Null => return Ok(self.jiter.known_null().map(|()| Value::NULL)?),
            Peek::True | Peek::False => Value::boolean(self.jiter.known_bool(peek)?, Span::default()),
            _ => match self.jiter.known_number(peek)? {
                NumberAny::Float(float) => Value::float(float, Span::default()),
                NumberAny::Int(NumberInt::Int(int)) => Value::int(int, Span::default()),
                NumberAny::Int(big) => Value { kind: Kind::BigInt, ..Value::float(big.into(), Span::default()) },
            },
        };
        Ok(Value { text: Span::in_line(start..self.index()), ..value })
    }

    /// A list of scalars that share a type is a list. Any other is its JSON text.
    fn list(&mut self, null_is_nan: bool, record: &mut Record) -> Result<Value, Fault> {
        let (start, first_item) = (self.index(), record.items.len());
        let (mut kind, mut is_all_text) = (Kind::Null, true);
        let mut next = self.jiter.known_array()?;
        while let Some(peek) = next {
            let item = match peek {
                Peek::Array | Peek::Object => self.check(peek, 2).map(|()| None)?,
                _ => Some(self.scalar(peek, null_is_nan, record)?),
            };
            kind = kind.join(item.map_or(Kind::Text, |item| item.kind));
            is_all_text &= item.is_some_and(|item| matches!(item.kind, Kind::Text | Kind::Null));
            record.items.extend(item);
            next = self.jiter.array_step()?;
        }
        let text = &self.line[start..self.index()];
        let span = match memchr(b'\n', text) {
            None => Span::in_line(start..self.index()),
            Some(_) => record.keep(|out| join_lines(text, out)),
        };
        Ok(match kind.list_of() {
            Some(list) if kind != Kind::Text || is_all_text => Value::list(list, first_item..record.items.len(), span),
            _ => Value::text(span),
        })
    }

    /// Reads past a value inside a list.
    fn check(&mut self, peek: Peek, depth: usize) -> Result<(), Fault> {
        match peek {
            Peek::Array | Peek::Object if depth > limits::NESTING => return Err(Fault::TooDeep),
            Peek::Array => {
                let mut next = self.jiter.known_array()?;
                while let Some(peek) = next {
                    self.check(peek, depth + 1)?;
                    next = self.jiter.array_step()?;
                }
            }
            Peek::Object => {
                let mut has_next = self.jiter.known_object()?.is_some();
                while has_next {
                    let peek = self.jiter.peek()?;
                    self.check(peek, depth + 1)?;
                    has_next = self.jiter.next_key()?.is_some();
                }
            }
            Peek::String => _ = self.jiter.known_str()?,
            _ => self.jiter.known_skip(peek)?,
        }
        Ok(())
    }
}

/// Indented JSON as `json.dumps` writes it on one line, so that a parameter reads the same in a file and in a row.
fn join_lines(text: &[u8], out: &mut Vec<u8>) {
    for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        out.extend_from_slice(line);
        if line.ends_with(b",") {
            out.push(b' ');
        }
    }
}
