//! A named column, and what is known about the values that have passed through it.

use std::sync::Arc;

use super::values::Values;
use crate::base::error::{Place, excerpt};
use crate::record::{ColumnId, Kind, OwnedRow, Row, Value};

/// One column of a [`Table`](super::Table) that is being built.
#[derive(Clone, Debug)]
pub struct Column {
    pub id: ColumnId,
    pub name: Arc<str>,
    /// The row of the first of `values`. Those before it are null, and take no memory.
    pub start: usize,
    /// They may end before the table does, since a gap is filled only when the next value comes.
    pub values: Values,
    pub evidence: Evidence,
    /// The row of the offender in `evidence`.
    offending_row: usize,
    /// What fills a gap instead of null: a run's name, or one of its parameters.
    pub default: Option<(Arc<OwnedRow>, Value)>,
}

/// What a column has been given so far. It decides the column's type, and explains that type in a warning.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The join of the values' kinds. The column itself may have been told to hold text.
    pub kind: Kind,
    /// Whether `schema_overrides` has fixed the kind.
    pub is_overridden: bool,
    /// Whether the column turned to text after it had taken other values, and so must be read again.
    pub lost_values: bool,
    pub has_numbers: bool,
    /// The place and the text of the first value that a column of numbers could not hold.
    pub offender: Option<Arc<(Place, String)>>,
}

impl Evidence {
    /// Adds what a later part of the same column has shown.
    pub fn absorb(&mut self, later: &Self) {
        self.kind = self.kind.join(later.kind);
        self.is_overridden |= later.is_overridden;
        self.lost_values |= later.lost_values;
        self.has_numbers |= later.has_numbers;
        if self.offender.is_none() {
            self.offender.clone_from(&later.offender);
        }
    }
}

impl Column {
    /// Makes an empty column. With `as_text` it keeps the spelling of every value from the start.
    pub fn new(id: ColumnId, name: Arc<str>, start: usize, dtype_override: Option<Kind>, as_text: bool) -> Self {
        let mut values = Values::default();
        values.widen(dtype_override.unwrap_or(if as_text { Kind::Text } else { Kind::Null }));
        let has_numbers = dtype_override.is_some_and(Kind::is_number);
        let evidence = Evidence {
            kind: dtype_override.unwrap_or_default(),
            is_overridden: dtype_override.is_some(),
            has_numbers,
            ..Evidence::default()
        };
        Self { id, name, start, values, evidence, offending_row: 0, default: None }
    }

    /// The row after its last value.
    #[inline]
    pub fn end(&self) -> usize {
        self.start + self.values.len()
    }

    /// Where the table's `row` is among its values. It must be no row before its start.
    #[inline]
    pub fn value_index(&self, row: usize) -> usize {
        row - self.start
    }

    /// Takes a value of any kind as the next one.
    #[inline]
    pub fn push(&mut self, value: Value, row: Row, place: impl FnOnce() -> Place) {
        if value.kind != self.evidence.kind && value.kind != Kind::Null {
            self.meet(value.kind);
        }
        if self.evidence.offender.is_none() && !matches!(value.kind, Kind::Null | Kind::Int | Kind::Float) {
            self.evidence.offender = Some(Arc::new((place(), excerpt(row.text(value)))));
            self.offending_row = self.end();
        }
        self.values.push(value, row);
    }

    /// The kind of scalar that the column can take, with gaps as nulls, and learn nothing from. `None` if there is none.
    pub fn settled_kind(&self) -> Option<Kind> {
        let kind = self.values.kind();
        let is_known = match kind {
            Kind::Null | Kind::Int | Kind::Float => true,
            Kind::Bool | Kind::Text => self.evidence.offender.is_some(),
            _ => false,
        };
        (is_known && kind == self.evidence.kind && self.default.is_none()).then_some(kind)
    }

    /// Forgets the values from row `len` on, and the offender if it is among them.
    pub fn truncate(&mut self, len: usize) {
        self.start = self.start.min(len);
        self.values.truncate(self.value_index(len));
        self.evidence.offender.take_if(|_| self.offending_row >= len);
    }

    /// Widens the column so that it can hold values of `kind`.
    pub fn meet(&mut self, kind: Kind) {
        self.evidence.kind = self.evidence.kind.join(kind);
        self.evidence.has_numbers |= kind.is_number();
        self.evidence.lost_values |= self.values.widen(self.values.kind().join(kind));
    }

    /// Widens the column so that it can hold the values of `other`.
    pub fn meet_column(&mut self, other: &Self) {
        self.evidence.absorb(&other.evidence);
        self.evidence.lost_values |= self.values.widen(self.values.kind().join(other.values.kind()));
        self.evidence.lost_values |= self.values.kind() == Kind::Text && !other.has_own_text();
    }

    /// Whether it has the spelling of all its values, and so can become part of a text column without another read.
    pub fn has_own_text(&self) -> bool {
        !self.evidence.lost_values && self.values.has_own_text()
    }

    /// Fills the gap up to `len` rows, with its default or else with nulls.
    #[inline]
    pub fn pad(&mut self, len: usize, place: impl FnOnce() -> Place) {
        if self.end() < len {
            let len = self.value_index(len);
            match self.default.clone() {
                None => self.values.push_nulls(len - self.values.len()),
                Some((row, value)) => {
                    self.push(value, row.as_row(), place);
                    self.values.repeat_last(len);
                }
            }
        }
    }
}
