//! The values of one column, in plain vectors that can widen and then move into Arrow without a copy.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeListArray};
use arrow_buffer::{BooleanBuffer, Buffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::Field;

use super::nulls::Nulls;
use super::texts::Texts;
use crate::base::pages;
use crate::record::spelled::{self, Decimal};
use crate::record::{Kind, Lane, Record, Row, Span, Tile, Value};

/// The values of one column, or the items of all the lists in one column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    kind: Kind,
    len: usize,
    /// For each row, a scalar's bits or where a list's items end. It is unused while the kind is null or text.
    words: Vec<u64>,
    nulls: Nulls,
    texts: Texts,
    items: Option<Box<Values>>,
    /// Whether some nulls were words such as `N/A`, which a column of text would have kept.
    has_missing: bool,
}

impl Values {
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether a column of text could take these values as they are.
    pub fn has_own_text(&self) -> bool {
        self.kind == Kind::Text || (self.kind == Kind::Null && !self.has_missing)
    }

    /// Adds a value as its bits. The column's kind must be a [word](Kind::is_word), and the value of that kind.
    #[inline]
    pub fn push_word(&mut self, bits: u64) {
        self.words.push(bits);
        self.len += 1;
    }

    /// Adds many values, as [`Self::push_word`] adds one.
    #[inline]
    fn push_words(&mut self, words: impl Iterator<Item = u64>) {
        self.words.extend(words);
        self.len = self.words.len();
    }

    /// Adds nulls up to `row`, and then a value as its bits.
    #[inline]
    pub fn push_word_at(&mut self, row: usize, bits: u64) {
        // Most gaps are short, and zeros of a fixed length need no call.
        while self.words.len() <= row {
            self.words.extend_from_slice(&[0; 16]);
        }
        self.words.truncate(row + 1);
        self.words[row] = bits;
        self.nulls.add(self.len..row);
        self.len = row + 1;
    }

    /// Pushes the first `rows` of `lane`, which has this kind and came from `text`. There is at least one.
    pub fn push_lane(&mut self, lane: &Lane, rows: usize, text: &[u8]) {
        self.nulls.add_mask(self.len, !lane.present & u64::MAX >> (Tile::ROWS - rows));
        match self.kind {
            Kind::Text => (0..rows).for_each(|row| self.texts.push(lane.text(row, text).unwrap_or_default())),
            _ => self.words.extend_from_slice(&lane.words[..rows]),
        }
        self.len += rows;
    }

    /// Says that the room that has been made, up to `len` values, is about to be filled.
    pub fn prepare(&mut self, len: usize) {
        match self.kind {
            Kind::Text => pages::prepare(&mut self.texts.views, len),
            _ => pages::prepare(&mut self.words, len),
        }
    }

    /// Makes room for `len` values, if there is memory for it. Growing by steps would touch twice as much.
    pub fn reserve(&mut self, len: usize) {
        _ = match self.kind {
            Kind::Text => self.texts.views.try_reserve(len - self.len),
            _ => self.words.try_reserve(len - self.len),
        };
    }

    /// Changes to `kind`, which must cover the present one, and returns whether the values so far were lost.
    ///
    /// That happens on a change to text, since their own spelling was not kept.
    pub fn widen(&mut self, kind: Kind) -> bool {
        let old = std::mem::replace(&mut self.kind, kind);
        match kind {
            _ if old == kind => return false,
            Kind::Text => {
                let (len, had_missing) = (self.len, self.has_missing);
                *self = Self { kind, ..Self::default() };
                self.push_nulls(len);
                return old != Kind::Null || had_missing;
            }
            Kind::Float if old == Kind::Int => self.words.iter_mut().for_each(|word| *word = int_to_float(*word)),
            _ => self.words.resize(self.len, 0),
        }
        if let Some(item) = kind.item() {
            self.items.get_or_insert_default().widen(item);
        }
        false
    }

    /// Adds one of the values of `row`. The column's kind must already cover the value's.
    #[inline]
    pub fn push(&mut self, value: Value, row: Row) {
        match (self.kind, &mut self.items) {
            (Kind::Text, _) if value.is_missing() => self.texts.push(row.text(value)),
            _ if value.kind == Kind::Null => {
                self.has_missing |= value.is_missing();
                return self.push_nulls(1);
            }
            (Kind::Text, _) => match (row.text(value), value.kind) {
                (b"", Kind::Int) => self.texts.push((value.bits as i64).to_string().as_bytes()),
                (b"", Kind::Float) => self.texts.push(format!("{:?}", f64::from_bits(value.bits)).as_bytes()),
                (text, _) => self.texts.push(text),
            },
            (_, Some(items)) => {
                items.push_items(row.items(value), row);
                self.words.push(items.len as u64);
            }
            (Kind::Float, _) if value.kind == Kind::Int => self.words.push(int_to_float(value.bits)),
            _ => self.words.push(value.bits),
        }
        self.len += 1;
    }

    fn push_items(&mut self, items: &[Value], row: Row) {
        if self.kind.is_word() && items.iter().all(|item| item.kind == self.kind) {
            self.push_words(items.iter().map(|item| item.bits));
        } else {
            items.iter().for_each(|&item| self.push(item, row));
        }
    }

    #[inline]
    pub fn push_nulls(&mut self, count: usize) {
        let len = self.len + count;
        self.nulls.add(self.len..len);
        match self.kind {
            Kind::Null => {}
            Kind::Text => pages::fill(&mut self.texts.views, len, 0),
            _ => pages::fill(&mut self.words, len, self.items.as_ref().map_or(0, |items| items.len as u64)),
        }
        self.len = len;
    }

    /// Repeats the last value until there are `len`.
    pub fn repeat_last(&mut self, len: usize) {
        let last = self.len - 1;
        if len == self.len || self.nulls.contains(last) {
            return self.push_nulls(len - self.len);
        }
        let (list, view, word) = (self.item_range(last..self.len), self.texts.views.last(), self.words.last());
        let (view, word) = (view.copied().unwrap_or_default(), word.copied().unwrap_or_default());
        match (self.kind, &mut self.items) {
            (Kind::Text, _) => pages::fill(&mut self.texts.views, len, view),
            (_, Some(items)) => {
                items.repeat_range(list.clone(), len - self.len);
                self.words.extend((1..=len - self.len).map(|copy| (list.end + copy * list.len()) as u64));
            }
            _ => pages::fill(&mut self.words, len, word),
        }
        self.len = len;
    }

    fn repeat_range(&mut self, range: Range<usize>, times: usize) {
        fn repeat<T: Copy>(values: &mut Vec<T>, range: Range<usize>, times: usize) {
            let len = values.len() + range.len() * times;
            while values.len() < len {
                // The range ends the vector, so the copies so far can be copied in turn.
                values.extend_from_within(range.start..values.len().min(range.start + len - values.len()));
            }
        }
        let nulls: Vec<_> = range.clone().filter(|&row| self.nulls.contains(row)).collect();
        for row in (1..=times).flat_map(|copy| nulls.iter().map(move |row| (row, copy))) {
            let row = row.0 + row.1 * range.len();
            self.nulls.add(row..row + 1);
        }
        match self.kind {
            Kind::Null => {}
            Kind::Text => repeat(&mut self.texts.views, range.clone(), times),
            _ => repeat(&mut self.words, range.clone(), times),
        }
        self.len += range.len() * times;
    }

    /// Appends `rows` of `other`. The kind must already cover the other's; what cannot become text becomes null.
    #[inline]
    pub fn extend(&mut self, other: &Self, rows: Range<usize>) {
        self.has_missing |= other.has_missing;
        if other.kind == Kind::Null || (self.kind == Kind::Text && other.kind != Kind::Text) {
            return self.push_nulls(rows.len());
        }
        if !other.nulls.is_empty() {
            for (row, _) in (self.len..).zip(rows.clone()).filter(|&(_, row)| other.nulls.contains(row)) {
                self.nulls.add(row..row + 1);
            }
        }
        self.len += rows.len();
        match (self.kind, &mut self.items, &other.items) {
            (Kind::Text, ..) => rows.for_each(|row| self.texts.push_from(&other.texts, row)),
            (_, Some(items), Some(other_items)) => {
                let range = other.item_range(rows.clone());
                self.words.extend(other.words[rows].iter().map(|end| end - range.start as u64 + items.len as u64));
                items.extend_cold(other_items, range);
            }
            _ if self.kind != other.kind => self.words.extend(other.words[rows].iter().copied().map(int_to_float)),
            _ => self.words.extend_from_slice(&other.words[rows]),
        }
    }

    /// Appends rows of `sources`, which each come with the row where they start. A pick is the index of a source and a
    /// row, which may lie outside it.
    pub fn gather(&mut self, sources: &[(usize, &Self)], picks: &[(u32, u32)]) {
        self.reserve(self.len + picks.len());
        self.prepare(self.len + picks.len());
        self.has_missing |= sources.iter().any(|(_, source)| source.has_missing);
        let are_alike = sources.iter().all(|(_, source)| source.kind == self.kind || source.kind == Kind::Null);
        if are_alike && self.kind.is_word() {
            self.len += picks.len();
            return gather_plain(&mut self.words, &mut self.nulls, sources, |source| &source.words, picks);
        } else if are_alike && self.kind == Kind::Text && sources.iter().all(|(_, own)| own.texts.are_inline()) {
            self.len += picks.len();
            return gather_plain(&mut self.texts.views, &mut self.nulls, sources, |source| &source.texts.views, picks);
        }
        for &(source, row) in picks {
            let (start, source) = sources[source as usize];
            let row = (row as usize).wrapping_sub(start);
            match self.kind {
                _ if row >= source.len || source.nulls.contains(row) => self.push_nulls(1),
                Kind::Text if source.kind == Kind::Text => {
                    self.texts.push_from(&source.texts, row);
                    self.len += 1;
                }
                _ => self.extend_cold(source, row..row + 1),
            }
        }
    }

    #[inline(never)]
    fn extend_cold(&mut self, other: &Self, rows: Range<usize>) {
        self.extend(other, rows);
    }

    /// Forgets the values from row `len` on. The kind stays as wide as they made it.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.words.truncate(len);
        self.nulls.truncate(len);
        self.texts.views.truncate(len);
        if let Some(items) = &mut self.items {
            items.truncate(self.words.last().map_or(0, |&end| end as usize));
        }
    }

    /// Adds `amount` to the numbers in `rows`, whatever their dtype override.
    pub fn shift(&mut self, rows: Range<usize>, amount: f64) {
        match self.kind {
            _ if amount == 0.0 => {}
            Kind::Float => {
                self.words[rows].iter_mut().for_each(|word| *word = (f64::from_bits(*word) + amount).to_bits())
            }
            Kind::Int => {
                self.words[rows].iter_mut().for_each(|word| *word = word.wrapping_add_signed(amount.round() as i64))
            }
            Kind::Text => {
                let shifted = |text: &str| Some(format!("{:?}", text.parse::<f64>().ok()? + amount));
                rows.for_each(|row| self.texts.rewrite(row, shifted));
            }
            _ => {}
        }
    }

    /// The bits of its values, if they are integers and none is null.
    pub fn dense_ints(&self) -> Option<&[u64]> {
        (self.kind == Kind::Int && self.nulls.is_empty()).then_some(&self.words)
    }

    /// Whether `row` has a value. It may lie past the end.
    #[inline]
    pub fn has(&self, row: usize) -> bool {
        row < self.len && self.kind != Kind::Null && !self.nulls.contains(row)
    }

    /// The number in `row`, also if the column is overridden to be text.
    #[inline]
    pub fn number(&self, row: usize) -> Option<Value> {
        match self.kind {
            _ if !self.has(row) => None,
            kind @ (Kind::Int | Kind::Float) => Some(Value { kind, bits: self.words[row], ..Value::NULL }),
            Kind::Text => self.texts.with(row, |text| spelled::number(text, Decimal::Unproven)),
            _ => None,
        }
    }

    /// The value in `row`. Its text and its items go into `record`.
    pub fn get(&self, row: usize, record: &mut Record) -> Value {
        let mut keep = |text: &[u8]| record.keep(|out| out.extend(text));
        match (self.kind, &self.items) {
            _ if !self.has(row) => Value::NULL,
            (Kind::Text, _) => Value::text(self.texts.with(row, keep)),
            (Kind::Bool, _) => {
                Value::boolean(self.words[row] != 0, keep(if self.words[row] != 0 { b"true" } else { b"false" }))
            }
            (kind, Some(items)) => {
                let values: Vec<_> = self.item_range(row..row + 1).map(|item| items.get(item, record)).collect();
                let start = record.items.len();
                record.items.extend(values);
                Value::list(kind, start..record.items.len(), Span::default())
            }
            (kind, None) => Value { kind, bits: self.words[row], ..Value::NULL },
        }
    }

    /// No values, of the same kind as these.
    pub fn emptied(&self) -> Self {
        let items = self.items.as_ref().map(|items| items.emptied().into());
        Self { kind: self.kind, has_missing: self.has_missing, items, ..Self::default() }
    }

    /// Writes `rows` to `out`: for each, whether it has a value, and then its bits, or its length and its content.
    pub fn pack(&self, rows: Range<usize>, out: &mut Vec<u8>) {
        for row in rows {
            out.push(self.has(row).into());
            match (self.kind, &self.items) {
                _ if !self.has(row) => {}
                (Kind::Text, _) => self.texts.with(row, |text| out.extend(text.len().to_ne_bytes().iter().chain(text))),
                (_, Some(items)) => {
                    out.extend(self.item_range(row..row + 1).len().to_ne_bytes());
                    items.pack(self.item_range(row..row + 1), out);
                }
                _ => out.extend(self.words[row].to_ne_bytes()),
            }
        }
    }

    /// Takes `count` values off `bytes`, which [`Self::pack`] wrote for values of this kind.
    pub fn unpack(&mut self, count: usize, bytes: &mut &[u8]) {
        fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
            *bytes.split_off(..N).and_then(<[u8]>::first_chunk).expect("they were packed whole")
        }
        for _ in 0..count {
            if take(bytes) == [0] {
                self.push_nulls(1);
                continue;
            }
            match (self.kind, &mut self.items) {
                (Kind::Text, _) => {
                    let len = usize::from_ne_bytes(take(bytes));
                    self.texts.push(bytes.split_off(..len).unwrap_or_default());
                }
                (_, Some(items)) => {
                    items.unpack(usize::from_ne_bytes(take(bytes)), bytes);
                    self.words.push(items.len as u64);
                }
                _ => self.words.push(u64::from_ne_bytes(take(bytes))),
            }
            self.len += 1;
        }
    }

    fn item_range(&self, rows: Range<usize>) -> Range<usize> {
        let start_of = |row: usize| row.checked_sub(1).map_or(0, |before| self.words[before] as usize);
        if self.items.is_some() { start_of(rows.start)..start_of(rows.end) } else { 0..0 }
    }

    /// Hands the values to Arrow. A column of nothing but nulls becomes one of floats.
    pub fn into_arrow(mut self) -> ArrayRef {
        if self.kind == Kind::Null {
            self.widen(Kind::Float);
        }
        let Self { kind, len, mut words, nulls, texts, items, .. } = self;
        let nulls = nulls.into_arrow(len);
        if let Some(items) = items {
            let items = items.into_arrow();
            let field = Field::new_list_field(items.data_type().clone(), true);
            words.insert(0, 0);
            let offsets = OffsetBuffer::new(ScalarBuffer::from(Buffer::from_vec(words)));
            return Arc::new(LargeListArray::new(field.into(), offsets, items, nulls));
        }
        match kind {
            Kind::Text => Arc::new(texts.into_arrow(nulls)),
            Kind::Bool => Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(len, |row| words[row] != 0), nulls)),
            Kind::Int => Arc::new(Int64Array::new(Buffer::from_vec(words).into(), nulls)),
            _ => Arc::new(Float64Array::new(Buffer::from_vec(words).into(), nulls)),
        }
    }
}

/// As [`Values::gather`], where a value is all in one of the `slots` of its source.
fn gather_plain<T: Copy + Default>(
    values: &mut Vec<T>,
    nulls: &mut Nulls,
    sources: &[(usize, &Values)],
    slots: impl Fn(&Values) -> &[T],
    picks: &[(u32, u32)],
) {
    for picks in picks.chunks(u64::BITS as usize) {
        let (first, mut missing) = (values.len(), 0);
        values.extend(picks.iter().zip(0..u64::BITS).map(|(&(source, row), bit)| {
            let (start, source) = sources[source as usize];
            let row = (row as usize).wrapping_sub(start);
            let value = slots(source).get(row).filter(|_| !source.nulls.contains(row));
            missing |= u64::from(value.is_none()) << bit;
            value.copied().unwrap_or_default()
        }));
        nulls.add_mask(first, missing);
    }
}

#[inline]
fn int_to_float(bits: u64) -> u64 {
    (bits as i64 as f64).to_bits()
}
