//! Telling rows apart by their values.

use crate::log::{Log, Merging, STEP, WALL_TIME};
use crate::record::{Cell, Kind, Names, Row, WORKER};

/// Stands for `row`, also after a column of integers has widened.
///
/// Pickled followers hold these, so they are two standard checksums side by side, which no version can change.
pub fn of(row: Row) -> u64 {
    checksums(row, row.record.cells.iter().map(|cell| ("", cell)))
}

/// The fingerprint that a pickle of state version 2 has for `row`. It took in the names, and only the columns that an
/// option asked for and those that `always_counted`.
pub fn of_version_2(row: Row, always_counted: &[&str], names: &Names) -> u64 {
    let counts = |cell: &&Cell| {
        let name = names.get(cell.column);
        let is_asked =
            name.selected || name.dtype_override.is_some() || names.options().having.as_deref() == Some(&name.text);
        is_asked || always_counted.contains(&&*name.text)
    };
    let mut cells: Vec<_> =
        row.record.cells.iter().filter(counts).map(|cell| (&*names.get(cell.column).text, cell)).collect();
    cells.sort_by_key(|(name, _)| match *name {
        _ if !always_counted.contains(name) => 2,
        STEP => 0,
        WALL_TIME => 1,
        _ => 3,
    });
    checksums(row, cells.into_iter())
}

/// The columns of `log` that counted in state version 2 whatever the options were.
pub fn always_counted(log: &Log) -> &'static [&'static str] {
    match log.format.merging {
        Merging::ByStep => &[STEP, WALL_TIME],
        _ if log.has_workers() => &[WORKER],
        _ => &[],
    }
}

fn checksums<'a>(row: Row, cells: impl Iterator<Item = (&'a str, &'a Cell)>) -> u64 {
    let mut bytes = Vec::new();
    for (name, cell) in cells.filter(|(_, cell)| cell.value.kind != Kind::Null) {
        bytes.extend(name.as_bytes());
        for &value in if cell.value.kind.is_list() { row.items(cell.value) } else { std::slice::from_ref(&cell.value) }
        {
            match value.as_float() {
                Some(number) => bytes.extend(number.to_le_bytes()),
                None => bytes.extend(row.text(value)),
            }
            bytes.push(0);
        }
    }
    u64::from(crc32fast::hash(&bytes)) << 32 | u64::from(crc32c::crc32c(&bytes))
}
