//! Selecting many rows in short pieces, each of which SQLite packs into one.
//!
//! Python's `sqlite3` takes the GIL again after every row. Beside a busy thread that costs up to 5 ms a row, all of it
//! with the database locked against its writer, and two threads that fetch plain rows use over three times the CPU.
//! A piece that SQLite joins into text takes the GIL once, and makes no objects.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Argument, Database};
use crate::base::error::{Error, Result};
use crate::source::Io;

/// The most rows in a piece: some tens of milliseconds, where a writer waits for five seconds or more.
const PIECE_ROWS: usize = 16 << 10;
/// The most text in a column of a piece, unless a single row has more.
const PIECE_BYTES: usize = 8 << 20;
/// The longest text that every row of a full piece may have.
const SHORT_TEXT: usize = PIECE_BYTES / PIECE_ROWS;

/// An expression to select, by the type that its values should have. SQLite lets a writer store any other.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Int(&'a str),
    Real(&'a str),
    /// Text that its writer keeps short, such as an id or a key. A null is empty.
    Name(&'a str),
    /// Text or a blob of any length. A null is empty.
    Text(&'a str),
}

/// One selected value.
#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Null,
    Int(i64),
    Real(f64),
    Text(&'a [u8]),
    /// Something else, in a column of numbers.
    NotANumber,
}

impl<'a> Datum<'a> {
    pub fn int(self) -> Option<i64> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    /// The value of a number of either type.
    pub fn real(self) -> Option<f64> {
        if let Self::Real(value) = self { Some(value) } else { self.int().map(|value| value as f64) }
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

/// How a piece is packed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    /// Holds integers and short texts, which is all that most pieces have, and the length of every text.
    Quick,
    /// Holds any value. The caller must know that its rows fit [`PIECE_BYTES`].
    Full,
}

/// Some rows as SQLite has packed them.
struct Piece {
    packing: Packing,
    /// The id of each row.
    ids: Vec<i64>,
    /// One list for each column of numbers. A column of text has two: its lengths, and its bytes.
    lists: Vec<Vec<u8>>,
}

impl Database {
    /// Hands `take` the selected rows in the order in which they were added. A writer may get in between two pieces.
    ///
    /// The cost follows the rows that the filter picks, however far apart they lie in the table.
    pub fn select<const N: usize>(
        self: &Arc<Self>,
        select: Select<N>,
        io: Io,
        mut take: impl FnMut([Datum; N]) -> Result<()>,
    ) -> Result<()> {
        let condition = format!("{} LIMIT {PIECE_ROWS}", select.filter);
        let first = self.piece(&select, Packing::Quick, &condition, select.arguments, io)?;
        let mut ids = if first.ids.len() < PIECE_ROWS { first.ids.clone() } else { self.ids(&select, "", io)? };
        ids.sort_unstable();
        let holds_the_start = first.ids.len() < PIECE_ROWS || ids.starts_with(&first.ids);
        let (start, rest) = ids.split_at(if holds_the_start { first.ids.len() } else { 0 });
        if holds_the_start {
            self.deliver(&select, first, start, io, &mut take)?;
        }
        self.deliver_by_id(&select, rest, io, &mut take)
    }

    /// As [`Self::select`], but in the order of the column `key`, and only among equals in that of adding.
    pub fn select_by<const N: usize>(
        self: &Arc<Self>,
        key: &str,
        select: Select<N>,
        io: Io,
        mut take: impl FnMut([Datum; N]) -> Result<()>,
    ) -> Result<()> {
        let ids = self.ids(&select, &format!("ORDER BY {key}, rowid"), io)?;
        self.deliver_by_id(&select, &ids, io, &mut take)
    }

    /// The ids of all selected rows. An index usually has them, at a tenth of the cost of the rows.
    fn ids<const N: usize>(self: &Arc<Self>, select: &Select<N>, order: &str, io: Io) -> Result<Vec<i64>> {
        let Select { table, filter, arguments, .. } = select;
        let rows = format!("SELECT rowid AS id FROM {table} WHERE {filter} {order}");
        let lists = self.row(&format!("SELECT CAST(group_concat(id) AS BLOB) FROM ({rows})"), arguments, io)?;
        lists.first().and_then(|list| integers(list)).ok_or_else(|| self.unreadable(table))
    }

    fn deliver_by_id<const N: usize>(
        self: &Arc<Self>,
        select: &Select<N>,
        ids: &[i64],
        io: Io,
        take: &mut impl FnMut([Datum; N]) -> Result<()>,
    ) -> Result<()> {
        ids.chunks(PIECE_ROWS)
            .try_for_each(|ids| self.deliver(select, self.piece_of(select, Packing::Quick, ids, io)?, ids, io, take))
    }

    /// Hands `take` the rows of `piece` in the order of `ids`. A quick piece that lacks a value is fetched again in full.
    fn deliver<const N: usize>(
        self: &Arc<Self>,
        select: &Select<N>,
        piece: Piece,
        ids: &[i64],
        io: Io,
        take: &mut impl FnMut([Datum; N]) -> Result<()>,
    ) -> Result<()> {
        if let Some(mut rows) = piece.unpack(select.columns) {
            if piece.ids != ids {
                let by_id: HashMap<_, _> = piece.ids.iter().zip(rows).collect();
                rows = ids.iter().filter_map(|id| by_id.get(id).copied()).collect();
            }
            return rows.into_iter().try_for_each(take);
        }
        let sizes = piece.sizes(select.columns).filter(|_| piece.packing == Packing::Quick);
        let sizes = sizes.ok_or_else(|| self.unreadable(select.table))?;
        let mut bytes = 0;
        let fits = |previous: &i64, next: &i64| {
            let size = |id| sizes.get(id).copied().unwrap_or(0);
            bytes += size(previous);
            let fits = bytes + size(next) <= PIECE_BYTES;
            bytes = if fits { bytes } else { 0 };
            fits
        };
        ids.chunk_by(fits)
            .try_for_each(|ids| self.deliver(select, self.piece_of(select, Packing::Full, ids, io)?, ids, io, take))
    }

    fn piece_of<const N: usize>(
        self: &Arc<Self>,
        select: &Select<N>,
        packing: Packing,
        ids: &[i64],
        io: Io,
    ) -> Result<Piece> {
        // As an argument, the ids leave the statement the same, so that it is compiled once.
        let condition = "rowid IN (SELECT value FROM json_each(:ids)) LIMIT -1";
        self.piece(select, packing, condition, &[("ids", &format!("{ids:?}"))], io)
    }

    fn piece<const N: usize>(
        self: &Arc<Self>,
        select: &Select<N>,
        packing: Packing,
        condition: &str,
        arguments: &[Argument],
        io: Io,
    ) -> Result<Piece> {
        let mut lists = self.row(&select.sql(packing, condition), arguments, io)?.into_iter();
        let ids = lists.next().and_then(|list| integers(&list)).ok_or_else(|| self.unreadable(select.table))?;
        Ok(Piece { packing, ids, lists: lists.collect() })
    }

    fn unreadable(&self, table: &str) -> Error {
        Error::log(&self.path, format!("the table {table:?} cannot be read; its text may not be UTF-8"))
    }
}

impl<const N: usize> Select<'_, N> {
    /// The query for a list of row ids, and then for the lists of a [`Piece`].
    ///
    /// `condition` has to end in a `LIMIT`, without which SQLite would repeat each expression wherever it is used.
    fn sql(&self, packing: Packing, condition: &str) -> String {
        let mut inner = "rowid AS id".to_owned();
        let mut outer = "CAST(group_concat(id) AS BLOB)".to_owned();
        for (index, column) in self.columns.iter().enumerate() {
            let name = format!("c{index}");
            let lists = match (column, packing) {
                (Column::Int(_), Packing::Quick) => vec![format!("ifnull({name}, 'n')")],
                (Column::Int(_), Packing::Full) => vec![any_number(&name)],
                (Column::Real(_), _) => vec![exactly(&name)],
                (Column::Text(_), Packing::Quick) => vec![
                    format!("length({name})"),
                    format!("CASE WHEN length({name}) <= {SHORT_TEXT} THEN {name} END, ''"),
                ],
                (Column::Name(_) | Column::Text(_), _) => vec![format!("length({name})"), format!("{name}, ''")],
            };
            inner += &match column {
                Column::Int(sql) | Column::Real(sql) => format!(", {sql} AS {name}"),
                Column::Name(sql) | Column::Text(sql) => format!(", CAST(ifnull({sql}, '') AS BLOB) AS {name}"),
            };
            outer.extend(lists.iter().map(|list| format!(", CAST(group_concat({list}) AS BLOB)")));
        }
        format!("SELECT {outer} FROM (SELECT {inner} FROM {} WHERE {condition})", self.table)
    }
}

impl Piece {
    /// A row for each id. `None` if the packing has lost a value.
    fn unpack<const N: usize>(&self, columns: [Column; N]) -> Option<Vec<[Datum<'_>; N]>> {
        let mut rows = vec![[Datum::Null; N]; self.ids.len()];
        let mut lists = self.lists.iter();
        for (index, column) in columns.into_iter().enumerate() {
            let mut items = items(lists.next()?)?;
            let mut texts: &[u8] = if column.is_text() { lists.next()? } else { &[] };
            for row in &mut rows {
                row[index] = match (column, items.next()?) {
                    (_, "n") => Datum::Null,
                    (Column::Int(_), item) if self.packing == Packing::Quick => Datum::Int(item.parse().ok()?),
                    (Column::Int(_) | Column::Real(_), item) => number(item),
                    (_, len) => Datum::Text(texts.split_off(..len.parse::<usize>().ok()?)?),
                };
            }
            if items.next().is_some() || !texts.is_empty() {
                return None;
            }
        }
        Some(rows)
    }

    /// How many bytes of text each row has, by its id.
    fn sizes<const N: usize>(&self, columns: [Column; N]) -> Option<HashMap<i64, usize>> {
        let mut sizes = HashMap::default();
        let mut lists = self.lists.iter();
        for column in columns {
            let list = lists.next()?;
            if column.is_text() {
                for (&id, len) in self.ids.iter().zip(integers(list)?) {
                    *sizes.entry(id).or_default() += len as usize;
                }
                lists.next();
            }
        }
        Some(sizes)
    }
}

impl Column<'_> {
    fn is_text(self) -> bool {
        matches!(self, Self::Name(_) | Self::Text(_))
    }
}

fn items(list: &[u8]) -> Option<impl Iterator<Item = &str>> {
    str::from_utf8(list).ok().map(|list| list.split_terminator(','))
}

fn integers(list: &[u8]) -> Option<Vec<i64>> {
    items(list)?.map(|item| item.parse().ok()).collect()
}

/// SQL that spells `x`, which should be an integer, whatever it is.
///
/// Python's `sqlite3` stores one of NumPy's integers as a blob of its eight or four bytes, the lowest first.
fn any_number(x: &str) -> String {
    let otherwise = exactly(x);
    format!(
        "CASE WHEN typeof({x}) = 'integer' THEN 'i' || {x}
        WHEN typeof({x}) = 'blob' AND length({x}) IN (4, 8) THEN 'x' || hex({x}) ELSE {otherwise} END"
    )
}

/// Reads what [`any_number`] or [`exactly`] spells.
#[inline]
fn number(item: &str) -> Datum<'static> {
    /// Four bytes that make a larger integer than this are more likely a `float32`.
    const LARGEST_INT32: u32 = 1 << 28;
    let from_bytes = |hex: &str| match hex.len() {
        16 => Some(u64::from_str_radix(hex, 16).ok()?.swap_bytes() as i64),
        _ => Some(u32::from_str_radix(hex, 16).ok()?.swap_bytes()).filter(|&int| int < LARGEST_INT32).map(i64::from),
    };
    let int = || item.strip_prefix('i').map_or_else(|| from_bytes(item.strip_prefix('x')?), |int| int.parse().ok());
    real(item).map(Datum::Real).or_else(|| int().map(Datum::Int)).unwrap_or(Datum::NotANumber)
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
