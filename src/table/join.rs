//! Making one table of the rows of several finished ones.

use super::Table;
use super::column::Column;
use super::values::Values;
use crate::base::error::{Place, Result};
use crate::record::{ColumnId, Kind, Names, Record, Row, Span, Value};

/// A row of one of several tables, as the index of the table and that of the row.
pub type Pick = (u32, u32);

/// The rows of a join, each made of one or more picks.
#[derive(Default)]
pub struct Picks {
    pub picks: Vec<Pick>,
    /// Where each row ends in `picks`. It is empty if each pick is a row.
    pub ends: Vec<u32>,
}

impl Picks {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        if self.ends.is_empty() { self.picks.len() } else { self.ends.len() }
    }

    /// The picks of each row.
    pub fn iter(&self) -> impl Iterator<Item = &[Pick]> {
        let end = |row: usize| self.ends.get(row).map_or(row + 1, |&end| end as usize);
        (0..self.rows()).map(move |row| &self.picks[row.checked_sub(1).map_or(0, end)..end(row)])
    }
}

/// One column of a finished table, by the table's rows.
#[derive(Clone, Copy)]
pub struct Cells<'a>(&'a Column);

impl<'a> Cells<'a> {
    /// Its first rows, if it holds integers and none is null. Otherwise nothing.
    pub fn dense_ints(self) -> &'a [u64] {
        self.0.values.dense_ints().filter(|_| self.0.start == 0).unwrap_or_default()
    }

    #[inline]
    pub fn has(self, row: usize) -> bool {
        self.0.values.has(row.wrapping_sub(self.0.start))
    }

    #[inline]
    pub fn number(self, row: usize) -> Option<Value> {
        self.0.values.number(row.wrapping_sub(self.0.start))
    }

    pub fn kind(self) -> Kind {
        self.0.values.kind()
    }
}

impl Table {
    /// The column called `name`, if there is one.
    pub fn cells(&self, name: &str) -> Option<Cells<'_>> {
        self.columns.iter().find(|column| *column.name == *name).map(Cells)
    }

    /// Whether some row from `first` on has a value in the column `name`.
    pub fn has_value(&self, name: &str, first: usize) -> bool {
        self.cells(name).is_some_and(|cells| (first..self.rows).rev().any(|row| cells.has(row)))
    }

    /// Every column, with its name.
    pub fn all_cells(&self) -> impl Iterator<Item = (&str, Cells<'_>)> {
        self.columns.iter().map(|column| (&*column.name, Cells(column)))
    }

    /// Appends all the rows of another finished table to this one.
    pub fn extend(&mut self, later: &Self, names: &mut Names) -> Result<()> {
        for source in &later.columns {
            let Some(slot) = self.slot(names.intern_verbatim(&source.name), names)? else { continue };
            let column = &mut self.columns[slot];
            column.meet_column(source);
            column.pad(self.rows + source.start, || Place::file(&self.origin));
            column.values.extend(&source.values, 0..source.values.len());
        }
        self.rows += later.rows;
        self.input_bytes += later.input_bytes;
        Ok(())
    }

    /// Makes room for `rows` more in the columns that have had a value in each row so far.
    pub fn make_room(&mut self, rows: usize) {
        for column in self.columns.iter_mut().filter(|column| column.values.len() == self.rows) {
            column.values.reserve(self.rows + rows);
            column.values.prepare(self.rows + rows.min(self.rows));
        }
    }

    /// Gives this finished table the defaults of `other`. Returns false, and does nothing, if it has such a column.
    pub fn take_defaults(&mut self, other: &Self, names: &Names) -> Result<bool> {
        let mut cells = other.defaults.iter().flat_map(|row| &row.record.cells);
        if cells.any(|cell| self.cells(&names.get(cell.column).text).is_some()) {
            return Ok(false);
        }
        let mut constants = other.fork(names)?;
        constants.rows = self.rows;
        constants.finish()?;
        self.input_bytes += self.rows * constants.columns.len();
        self.columns.splice(..0, constants.columns);
        Ok(true)
    }

    /// Gives this finished table the columns of `other` but the `shared` one, none of which it may have.
    ///
    /// Each of the rising `rows` is one of its own, and the row of `other` that goes there.
    pub fn attach(&mut self, other: &Self, rows: &[(usize, usize)], shared: &str, names: &mut Names) -> Result<()> {
        let mut side = self.blank();
        for source in other.columns.iter().filter(|source| *source.name != *shared) {
            let Some(slot) = side.slot(names.intern_verbatim(&source.name), names)? else { continue };
            let column = &mut side.columns[slot];
            column.meet_column(source);
            for &(own, row) in rows.iter().filter(|&&(_, row)| (source.start..source.end()).contains(&row)) {
                column.pad(own, || Place::file(&self.origin));
                column.values.extend(&source.values, source.value_index(row)..source.value_index(row) + 1);
            }
        }
        (side.rows, side.input_bytes) = (self.rows, self.input_bytes + other.input_bytes);
        side.finish()?;
        self.columns.append(&mut side.columns);
        Ok(())
    }

    /// Fills the column `id` with the label of each pick's table. Call it just before [`Self::gather`].
    pub fn label(&mut self, id: ColumnId, labels: &[&str], picks: &Picks, names: &Names) -> Result<()> {
        let Some(slot) = self.slot(id, names)? else { return Ok(()) };
        let (column, record) = (&mut self.columns[slot], &Record::default());
        let mut source = Column::new(id, column.name.clone(), 0, None, true);
        for label in labels {
            let value = Value::text(Span::in_line(0..label.len()));
            source.push(value, Row { record, line: label.as_bytes() }, || Place::file(&self.origin));
        }
        column.pad(self.rows, || Place::file(&self.origin));
        column.meet_column(&source);
        column.values.gather(&[(0, &source.values)], &Vec::from_iter(picks.picks.iter().map(|&(table, _)| (0, table))));
        Ok(())
    }

    /// Appends the rows that `picks` make of finished `tables`.
    ///
    /// Where the picks of a row have several values for a column, the last wins; in the column `time`, the highest.
    pub fn gather(&mut self, tables: &[&Self], picks: &Picks, time: &str, names: &mut Names) -> Result<()> {
        let mut sources: Vec<Vec<(u32, &Column)>> = Vec::new();
        for (table, index) in tables.iter().zip(0..) {
            for column in &table.columns {
                let Some(slot) = self.slot(names.intern_verbatim(&column.name), names)? else { continue };
                sources.resize(sources.len().max(slot + 1), Vec::new());
                sources[slot].push((index, column));
            }
        }
        let (shares, none) = (shares_of_tables(picks, tables.len()), Values::default());
        let mut values = vec![(0, &none); tables.len()];
        for (column, sources) in self.columns.iter_mut().zip(&sources).filter(|(_, sources)| !sources.is_empty()) {
            column.pad(self.rows, || Place::file(&self.origin));
            for &(table, source) in sources {
                column.meet_column(source);
                values[table as usize] = (source.start, &source.values);
            }
            match &shares {
                None => column.values.gather(&values, &picks.picks),
                Some(shares) => {
                    column.values.gather(&values, &winners(sources, shares, picks.rows(), *column.name == *time))
                }
            }
            sources.iter().for_each(|&(table, _)| values[table as usize] = (0, &none));
        }
        self.rows += picks.rows();
        let (bytes, rows) =
            tables.iter().fold((0, 0), |(bytes, rows), table| (bytes + table.input_bytes, rows + table.rows));
        self.input_bytes += picks.picks.len() * (bytes / rows.max(1)) + picks.rows() * self.default_cells;
        Ok(())
    }
}

/// For each table, pairs of a joined row and the table's row that went into it. `None` if no row is shared.
fn shares_of_tables(picks: &Picks, tables: usize) -> Option<Vec<Vec<(u32, u32)>>> {
    (!picks.ends.is_empty()).then(|| {
        let mut shares = vec![Vec::new(); tables];
        for (row, joined) in picks.iter().zip(0..) {
            row.iter().for_each(|&(table, source_row)| shares[table as usize].push((joined, source_row)));
        }
        shares
    })
}

/// For each joined row, the pick that gives it its value among `sources`.
fn winners(sources: &[(u32, &Column)], shares: &[Vec<(u32, u32)>], rows: usize, takes_highest: bool) -> Vec<Pick> {
    let mut winners = vec![(0, u32::MAX); rows];
    let mut highest = vec![f64::NEG_INFINITY; if takes_highest { rows } else { 0 }];
    for &(table, column) in sources {
        for &(joined, source_row) in
            shares[table as usize].iter().filter(|&&(_, source_row)| Cells(column).has(source_row as usize))
        {
            if let Some(highest) = highest.get_mut(joined as usize) {
                let number = Cells(column).number(source_row as usize).and_then(Value::as_float).unwrap_or(*highest);
                if number < *highest {
                    continue;
                }
                *highest = number;
            }
            winners[joined as usize] = (table, source_row);
        }
    }
    winners
}
