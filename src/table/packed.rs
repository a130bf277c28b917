//! Tables of a few rows, kept in little memory.
//!
//! A column of one value costs some 300 bytes, and a followed sweep has one for each metric of each run. But its runs
//! mostly have the same columns. So they share one *outline*, which is a table without values, and each keeps only bytes.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use super::column::{Column, Evidence};
use super::{Table, TextColumns};
use crate::base::error::{Place, Result};
use crate::base::parallel::lock;
use crate::record::Names;

/// A table with more rows is kept as it is.
const FEW_ROWS: usize = 16;
/// How many outlines are remembered for sharing.
const OUTLINES: usize = 64;

type Offender = Arc<(Place, String)>;

/// A finished table.
#[derive(Clone)]
pub struct Packed {
    outline: Arc<Table>,
    /// The length and the values of each column in turn. `None` if `outline` is the whole table.
    values: Option<Box<[u8]>>,
    /// The [`Evidence::offender`]s, each with the index of its column.
    offenders: Box<[(usize, Offender)]>,
    input_bytes: usize,
}

/// The outlines that were last met.
#[derive(Default)]
pub struct Outlines(Mutex<Vec<Arc<Table>>>);

impl Outlines {
    /// Packs `table`. Only a column that `may_warn` keeps the offender that its warning would quote.
    pub fn pack(&self, mut table: Table, may_warn: impl Fn(&str) -> bool) -> Packed {
        let input_bytes = table.input_bytes;
        if table.rows > FEW_ROWS {
            return Packed { outline: table.into(), values: None, offenders: Box::default(), input_bytes };
        }
        let (mut values, mut offenders) = (Vec::new(), Vec::new());
        for (index, column) in table.columns.iter_mut().enumerate() {
            values.push(column.values.len() as u8);
            column.values.pack(0..column.values.len(), &mut values);
            column.values = column.values.emptied();
            offenders
                .extend(column.evidence.offender.take().filter(|_| may_warn(&column.name)).map(|own| (index, own)));
        }
        let mut known = lock(&self.0);
        let outline = known.iter().rfind(|outline| outline.has_outline_of(&table)).cloned().unwrap_or_else(|| {
            if known.len() == OUTLINES {
                known.remove(0);
            }
            known.push(table.into());
            known[known.len() - 1].clone()
        });
        Packed { outline, values: Some(values[..].into()), offenders: offenders.into(), input_bytes }
    }
}

impl Packed {
    /// Its columns and their kinds, which is enough for a [`Schema`](super::Schema) that gives no warning.
    pub fn outline(&self) -> &Table {
        &self.outline
    }

    pub fn unpack(&self) -> Cow<'_, Table> {
        let Some(mut bytes) = self.values.as_deref() else { return Cow::Borrowed(&self.outline) };
        let mut table = Table { input_bytes: self.input_bytes, ..(*self.outline).clone() };
        for column in &mut table.columns {
            let len = bytes.split_off_first().expect("each column was packed");
            column.values.unpack(usize::from(*len), &mut bytes);
        }
        for (index, offender) in &self.offenders {
            table.columns[*index].evidence.offender = Some(offender.clone());
        }
        Cow::Owned(table)
    }

    /// The tables of `all`, where small neighbours have become one.
    pub fn unpack_all<'a>(all: impl Iterator<Item = &'a Self>, names: &mut Names) -> Result<Vec<Table>> {
        let (mut tables, mut joined) = (Vec::new(), None);
        for packed in all {
            match packed.unpack() {
                Cow::Owned(small) => {
                    // The outline may be that of a table which was read with other columns as text.
                    let blank = || Table::new(small.origin.clone(), TextColumns::default());
                    joined.get_or_insert_with(blank).extend(&small, names)?
                }
                Cow::Borrowed(large) => tables.extend(joined.take().into_iter().chain([large.clone()])),
            }
        }
        tables.extend(joined);
        Ok(tables)
    }
}

impl Table {
    fn has_outline_of(&self, other: &Self) -> bool {
        let facts = |column: &Column| {
            let Evidence { kind, is_overridden, lost_values, has_numbers, offender: _ } = column.evidence;
            (column.start, kind, is_overridden, lost_values, has_numbers)
        };
        let agree = |(a, b): (&Column, &Column)| a.name == b.name && a.values == b.values && facts(a) == facts(b);
        (self.rows, self.columns.len()) == (other.rows, other.columns.len())
            && self.columns.iter().zip(&other.columns).all(agree)
    }
}
