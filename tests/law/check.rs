//! The law, for any bytes: a tail is the end of a whole read, and no result depends on how the work was cut up.
//! The fuzz targets share this file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use runtail::base::parallel::Cancellation;
use runtail::base::pattern::Pattern;
use runtail::call::{Call, Options};
use runtail::record::Kind;
use runtail::run;
use runtail::source::Tuning;
use runtail::table::Frame;

/// The values that are not null, by column.
pub type Row = BTreeMap<String, String>;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub columns: Vec<(String, String)>,
    pub rows: Vec<Row>,
    pub warning: Option<String>,
}

/// Blocks that cut through most records, and pieces of a few records each.
pub fn tiny(options: &Options, block: usize) -> Options {
    let tuning = Tuning { block, piece: block as u64, batch: 3 * block as u64, fast_paths: true };
    Options { tuning, threads: NonZero::new(3), memory_map: Some(block.is_multiple_of(2)), ..options.clone() }
}

/// The general paths alone, on one thread.
pub fn plain(options: &Options) -> Options {
    Options { tuning: Tuning { fast_paths: false, ..Tuning::default() }, threads: NonZero::new(1), ..options.clone() }
}

pub fn write_finished(path: &Path, bytes: &[u8]) {
    let mut file = File::create(path).unwrap();
    file.write_all(bytes).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
}

pub fn read(path: &Path, last: Option<usize>, options: &Options) -> Result<Outcome, String> {
    let call = &Call { options: &Arc::new(options.clone()), last, cancellation: &Cancellation::default() };
    let reading = run::read(path, call).map_err(|error| error.describe(call))?;
    Ok(Outcome { warning: reading.notes.describe(call), ..outcome(&reading.frame) })
}

pub fn outcome(frame: &Frame) -> Outcome {
    let schema = frame.chunks[0].schema();
    let columns = schema.fields().iter().map(|field| (field.name().clone(), field.data_type().to_string())).collect();
    let mut rows = Vec::new();
    for chunk in &frame.chunks {
        chunk.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        let cells = |row| {
            let columns = schema.fields().iter().zip(chunk.columns()).filter(|(_, column)| column.is_valid(row));
            columns.map(|(field, column)| (field.name().clone(), show(column, row))).collect()
        };
        rows.extend((0..chunk.num_rows()).map(cells));
    }
    Outcome { columns, rows, warning: None }
}

fn show(column: &dyn Array, row: usize) -> String {
    let list = |items: &dyn Array| (0..items.len()).map(|item| show(items, item)).collect::<Vec<_>>().join(" ");
    let shown = column.is_null(row).then(|| "null".to_owned());
    shown
        .or_else(|| Some(column.as_primitive_opt::<Int64Type>()?.value(row).to_string()))
        .or_else(|| Some(format!("{:?}", column.as_primitive_opt::<Float64Type>()?.value(row))))
        .or_else(|| Some(column.as_boolean_opt()?.value(row).to_string()))
        .or_else(|| Some(format!("{:?}", column.as_string_view_opt()?.value(row))))
        .unwrap_or_else(|| format!("[{}]", list(&column.as_list::<i64>().value(row))))
}

/// Pins every column of `whole` to text, so that reads of different rows agree on the types.
pub fn pinned(options: &Options, whole: &Outcome) -> Options {
    let names = whole.columns.iter().map(|(name, _)| name);
    Options { dtype_overrides: names.map(|name| (name.clone(), Kind::Text)).collect(), ..options.clone() }
}

pub fn last<T>(items: &[T], n: usize) -> &[T] {
    &items[items.len().saturating_sub(n)..]
}

pub fn check_law(path: &Path, options: &Options, block: usize, tails: &[usize]) {
    let whole = read(path, None, &plain(options));
    assert_eq!(read(path, None, options), whole, "fast paths");
    assert_eq!(read(path, None, &tiny(options, block)), whole, "blocks of {block}");
    let Ok(whole) = whole else { return };

    let pinned = pinned(options, &whole);
    let as_text = read(path, None, &plain(&pinned)).unwrap().rows;
    for &n in tails {
        let tail = read(path, Some(n), &plain(options));
        assert_eq!(read(path, Some(n), &tiny(options, block)), tail, "tail of {n} in blocks of {block}");
        assert_eq!(tail.unwrap().rows.len(), n.min(whole.rows.len()), "length of the tail of {n}");
        assert_eq!(read(path, Some(n), &tiny(&pinned, block)).unwrap().rows, last(&as_text, n), "tail of {n}");
    }

    // Asking for one column changes neither its values nor which lines are bad.
    if let Some((name, _)) = whole.columns.get(block % whole.columns.len().max(1)) {
        let columns = Some([Pattern::exact(name.as_str().into())].into_iter().collect());
        let one = read(path, None, &Options { columns, ..options.clone() }).unwrap().rows;
        assert!(one.iter().map(|row| row.get(name)).eq(whole.rows.iter().map(|row| row.get(name))), "only {name}");
    }
}
