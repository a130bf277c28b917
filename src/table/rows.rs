//! Reading a table back as records.

use super::{Table, slot_of};
use crate::base::error::{Position, Result};
use crate::base::parallel::Cancellation;
use crate::record::{ColumnId, Kind, Names, Record, Row, Sink, Slots, Value};

impl Table {
    /// The ids that `names` has for its columns, in order.
    pub fn ids(&self, names: &mut Names) -> Vec<ColumnId> {
        self.columns.iter().map(|column| names.intern_verbatim(&column.name)).collect()
    }

    /// Hands `sink` the rows of this finished table, without their nulls.
    pub fn replay(&self, sink: &mut dyn Sink, names: &mut Names, cancellation: &Cancellation) -> Result<()> {
        let (ids, mut record) = (self.ids(names), Record::default());
        for row in 0..self.rows {
            // Each check reads the clock.
            if row % 1024 == 0 {
                cancellation.spend(0)?;
            }
            record.clear();
            for (column, &id) in self.columns.iter().zip(&ids) {
                let value = column.values.get(row.wrapping_sub(column.start), &mut record);
                // A table cannot tell a null from no cell, and only the latter leaves a parameter to its file.
                if value.kind != Kind::Null {
                    record.push(id, value);
                }
            }
            sink.push(Row { record: &record, line: &[] }, Position::File, names)?;
        }
        Ok(())
    }

    /// Gives `record` the last value of each column of this finished table, unless it has one already.
    pub fn fill_with_latest(&self, record: &mut Record, slots: &mut Slots, names: &mut Names) {
        for (column, id) in self.columns.iter().zip(self.ids(names)) {
            let last = (0..column.values.len()).rfind(|&row| column.values.has(row));
            let value = last.map_or(Value::NULL, |row| column.values.get(row, record));
            if let Some(known) = slots.set(record, id, value).filter(|known| known.kind != Kind::Null) {
                slots.set(record, id, known);
            }
        }
    }

    /// Whether the last row has a value of its own in the column `id`.
    pub fn last_row_has(&self, id: ColumnId) -> bool {
        let column = slot_of(&self.slots, id).map(|slot| &self.columns[slot]);
        column.is_some_and(|column| column.end() == self.rows && column.values.has(column.values.len().wrapping_sub(1)))
    }
}
