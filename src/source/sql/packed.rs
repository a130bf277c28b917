//! Selecting many rows in short pieces, each of which SQLite packs into one.
//!
//! Python's `sqlite3` takes the GIL again after every row. Beside a busy thread that costs 5 ms a row, all of it with
//! the database locked against its writer. A piece that SQLite joins into text costs that once, and makes no objects.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Argument, Database};
use crate::base::error::{Error, Result};
use crate::source::Io;

/// The most rows in a piece: some tens of milliseconds, where a writer waits for five seconds or more.
const PIECE: i64 = 50_000;

/// An expression to select, by the type of its values.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Int(&'a str),
    Real(&'a str),
    /// Text or a blob. A null is empty.
    Text(&'a str),
}

/// One selected value.
#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Null,
    Int(i64),
    Real(f64),
    Text(&'a [u8]),
}

impl<'a> Datum<'a> {
    pub fn int(self) -> Option<i64> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    pub fn real(self) -> Option<f64> {
        if let Self::Real(value) = self { Some(value) } else { None }
    }

    pub fn bytes(self) -> &'a [u8] {
        if let Self::Text(bytes) = self { bytes } else { &[] }
    }

    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }
}

/// Some rows of one table.
pub struct Select<'a, const N: usize> {
    pub table: &'a str,
    pub columns: [Column<'a>; N],
    /// A condition in SQL.
    pub filter: &'a str,
    pub arguments: &'a [Argument<'a>],
}

impl Database {
    /// Hands `take` the selected rows in the order in which they were added. A writer may get in between two pieces.
    pub fn select<const N: usize>(
        self: &Arc<Self>,
        select: Select<N>,
        io: Io,
        mut take: impl FnMut([Datum; N]) -> Result<()>,
    ) -> Result<()> {
        let Select { table, filter, arguments, .. } = select;
        let mut unpack = |blobs: &[Vec<u8>]| {
            let cause = || format!("a value in the table {table:?} is not of its column's type");
            let rows = select.unpack(blobs).ok_or_else(|| Error::log(&self.path, cause()))?;
            rows.into_iter().try_for_each(|(_, row)| take(row))
        };
        let piece = self.row(&select.sql(&format!("WHERE {filter} LIMIT {PIECE}")), arguments, io)?;
        if count(&piece) < PIECE as usize {
            return unpack(&piece);
        }
        // So many rows are worth a walk over that stretch of the table, whose pieces are short whatever the indexes.
        let end = |which| self.int(&format!("(SELECT {which}(+rowid) FROM {table} WHERE {filter})"), arguments, io);
        let (mut next, last) = (end("min")?, end("max")?.unwrap_or(i64::MIN));
        while let Some(first) = next.filter(|&first| first <= last) {
            let until = last.min(first.saturating_add(PIECE - 1));
            let stretch = format!("NOT INDEXED WHERE rowid BETWEEN {first} AND {until} AND ({filter}) LIMIT {PIECE}");
            unpack(&self.row(&select.sql(&stretch), arguments, io)?)?;
            next = self.int(&format!("(SELECT min(rowid) FROM {table} WHERE rowid > {until})"), &[], io)?;
        }
        Ok(())
    }
}

/// How many rows a piece has. Its first blob lists their ids.
fn count(piece: &[Vec<u8>]) -> usize {
    piece.first().filter(|ids| !ids.is_empty()).map_or(0, |ids| memchr::memchr_iter(b',', ids).count() + 1)
}

impl<const N: usize> Select<'_, N> {
    /// The query for a blob of row ids, and then for one blob for each number and two for each text.
    fn sql(&self, which_rows: &str) -> String {
        let (mut inner, mut outer) = ("rowid AS id".to_owned(), "CAST(group_concat(id) AS BLOB)".to_owned());
        for (index, column) in self.columns.iter().enumerate() {
            let name = format!("c{index}");
            let (expression, lists) = match *column {
                Column::Int(sql) => (sql.into(), vec![format!("ifnull({name}, 'n')")]),
                Column::Real(sql) => (sql.into(), vec![exactly(&name)]),
                Column::Text(sql) => {
                    (format!("CAST(ifnull({sql}, '') AS BLOB)"), vec![format!("length({name})"), format!("{name}, ''")])
                }
            };
            inner += &format!(", {expression} AS {name}");
            outer.extend(lists.iter().map(|list| format!(", CAST(group_concat({list}) AS BLOB)")));
        }
        format!("SELECT {outer} FROM (SELECT {inner} FROM {} {which_rows})", self.table)
    }

    /// The rows of a piece with their ids, in order. `None` if a value is of another type.
    fn unpack<'b>(&self, piece: &'b [Vec<u8>]) -> Option<Vec<(i64, [Datum<'b>; N])>> {
        let items = |list: &'b Vec<u8>| str::from_utf8(list).ok().map(|list| list.split_terminator(','));
        let mut lists = piece.iter();
        let ids = items(lists.next()?)?.map(|id| Some((id.parse().ok()?, [Datum::Null; N])));
        let mut rows = ids.collect::<Option<Vec<_>>>()?;
        for (index, column) in self.columns.iter().enumerate() {
            let mut items = items(lists.next()?)?;
            let mut texts: &[u8] = if matches!(column, Column::Text(_)) { lists.next()? } else { &[] };
            for (_, row) in &mut rows {
                row[index] = match (column, items.next()?) {
                    (_, "n") => Datum::Null,
                    (Column::Int(_), item) => Datum::Int(item.parse().ok()?),
                    (Column::Real(_), item) => Datum::Real(real(item)?),
                    (Column::Text(_), len) => Datum::Text(texts.split_off(..len.parse::<usize>().ok()?)?),
                };
            }
            if items.next().is_some() || !texts.is_empty() {
                return None;
            }
        }
        rows.sort_by_key(|&(id, _)| id);
        Some(rows)
    }
}

/// The power of two that makes whole numbers of the most usual floats, those from 0.001 to 2.
const USUAL: i32 = 62;

/// SQL that spells the float `x` as `MpE`, which is the whole number M over 2 to the E. [`USUAL`] goes unsaid.
///
/// SQLite's own decimals are not exact, but a product with a power of two is. Each range is one in which all 53 bits
/// land in a 64-bit integer, and the last case scales any other number until they do.
fn exactly(x: &str) -> String {
    let [p51, p52, p62] = [51, 52, USUAL].map(|power| 1_i64 << power);
    let is_scaled = format!("abs(m) >= {p52} AND abs(m) < {p62}");
    format!(
        "CASE WHEN abs({x}) BETWEEN 0.001 AND 1.999 THEN CAST({x} * {p62} AS INTEGER)
        WHEN {x} IS NULL THEN 'n'
        WHEN typeof({x}) NOT IN ('real', 'integer') THEN '?'
        WHEN {x} = CAST({x} AS INTEGER) THEN CAST({x} AS INTEGER) || 'p0'
        WHEN abs({x}) BETWEEN 2 AND 4095 THEN CAST({x} * {p51} AS INTEGER) || 'p51'
        WHEN abs({x}) BETWEEN 0.000001 AND 0.001 THEN CAST({x} * {p62} * 1024 AS INTEGER) || 'p72'
        WHEN {x} = {x} * 2 THEN CASE WHEN {x} > 0 THEN 'inf' ELSE '-inf' END
        ELSE (WITH RECURSIVE scaled(m, e) AS (
            SELECT {x}, 0 UNION ALL
            SELECT CASE WHEN abs(m) < {p52} THEN m * 1024 ELSE m / 1024 END, e + CASE WHEN abs(m) < {p52} THEN 10 ELSE -10 END
            FROM scaled WHERE NOT ({is_scaled})
        ) SELECT CAST(m AS INTEGER) || 'p' || e FROM scaled WHERE {is_scaled}) END"
    )
}

/// Reads what [`exactly`] spells.
fn real(item: &str) -> Option<f64> {
    let (whole, power) = match (item.parse::<i64>(), item) {
        (Ok(whole), _) => (whole, USUAL),
        (_, "inf" | "-inf") => return item.parse().ok(),
        _ => item.split_once('p').and_then(|(whole, power)| Some((whole.parse().ok()?, power.parse().ok()?)))?,
    };
    // The power itself may be beyond a float, but each half of it is not.
    let two_to = |power: i32| f64::from_bits(((1023 + power) as u64) << 52);
    Some(whole as f64 * two_to(-(power / 2)) * two_to(power / 2 - power))
}
