//! The join of a long first file with short ones, such as `train.csv` with `val.csv`, which copies none of its rows.
//!
//! It gives what the general merge gives, and declines wherever a row would not simply gain some cells.

use foldhash::HashSet;

use super::pull::Files;
use crate::base::error::Result;
use crate::engine::tables::{Tables, concatenate};
use crate::record::Names;
use crate::table::Table;

/// The first file must have so many rows for each of another, since those are moved one by one.
const LEAD: usize = 8;

/// Adds the rows of the first of `files` to `out`, each with the cells that the others have at its `counter`.
///
/// Returns false, having added nothing, unless the steps rise in each file, the first has them all, and no two files
/// share another column.
pub fn onto_first(files: &mut Files<()>, counter: &str, out: &mut Tables, names: &mut Names) -> Result<bool> {
    let Some(((_, first), rest)) = files.split_first_mut() else { return Ok(false) };
    if first.rows == 0 || rest.iter().any(|(_, file)| file.rows * LEAD > first.rows) {
        return Ok(false);
    }
    rest.iter_mut().try_for_each(|(_, file)| concatenate(&mut file.tables, names))?;
    let others: Vec<_> = rest.iter().map(|(_, file)| &file.tables[0]).collect();
    let Some(meetings) = meetings(&first.tables, &others, counter) else { return Ok(false) };
    for (other, by_piece) in others.iter().zip(meetings) {
        for (piece, rows) in first.tables.iter_mut().zip(by_piece) {
            piece.attach(other, &rows, counter, names)?;
        }
    }
    out.append(std::mem::take(&mut first.tables), names).map(|()| true)
}

/// Pairs of a piece's row and the row of another table that has its step.
type Pairs = Vec<(usize, usize)>;

/// For each of the `others`, and for each of the first file's `pieces`, the rows that meet.
fn meetings(pieces: &[Table], others: &[&Table], counter: &str) -> Option<Vec<Vec<Pairs>>> {
    let mut taken: HashSet<_> = columns(&pieces[0], counter).collect();
    let has_no_late_columns = pieces.iter().all(|piece| columns(piece, counter).all(|name| taken.contains(name)));
    let are_apart = others.iter().all(|other| columns(other, counter).all(|name| taken.insert(name)));
    let steps = pieces.iter().map(|piece| rising_steps(piece, counter)).collect::<Option<Vec<_>>>()?;
    let ends = steps.iter().filter_map(|own| own.first().zip(own.last()));
    if !(has_no_late_columns && are_apart && ends.is_sorted_by(|a, b| (*a.1 as i64) < *b.0 as i64)) {
        return None;
    }
    let meet = |other: &&Table| {
        let mut wanted = rising_steps(other, counter)?.iter().enumerate().peekable();
        let in_piece = |own: &&[u64]| {
            let row_of = |step: u64| own.binary_search_by_key(&(step as i64), |&own| own as i64).ok();
            let mut pairs = Pairs::new();
            while let Some(pair) = wanted.peek().and_then(|&(row, &step)| Some((row_of(step)?, row))) {
                pairs.push(pair);
                wanted.next();
            }
            pairs
        };
        let by_piece = steps.iter().map(in_piece).collect();
        wanted.next().is_none().then_some(by_piece)
    };
    others.iter().map(meet).collect()
}

fn columns<'a>(table: &'a Table, counter: &'a str) -> impl Iterator<Item = &'a str> {
    table.all_cells().map(|(name, _)| name).filter(move |&name| name != counter)
}

/// The bits of each row's step, if they are all integers that rise.
fn rising_steps<'a>(table: &'a Table, counter: &str) -> Option<&'a [u64]> {
    let steps = table.cells(counter)?.dense_ints();
    (steps.len() == table.rows() && steps.is_sorted_by(|&a, &b| (a as i64) < b as i64)).then_some(steps)
}
