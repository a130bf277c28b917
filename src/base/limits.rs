//! The stated limits. Each sits far above real logs, so that strange input ends in an error and not in a crash.

/// The longest line, or binary record, that is read.
pub const RECORD_BYTES: usize = 64 << 20;
/// How many levels of objects and lists JSON and YAML may have.
pub const NESTING: usize = 128;
/// The longest name that flattening may give a column.
pub const NAME_BYTES: usize = 4096;
/// The most columns in a frame.
pub const COLUMNS: usize = 50_000;
/// The largest file that is parsed in one piece, as parameter files and `trainer_state.json` are.
pub const DOCUMENT_BYTES: u64 = 1 << 30;
/// The largest TOML file, whose parser takes 40 times its size.
pub const TOML_BYTES: usize = 4 << 20;
/// What the aliases of one YAML file may expand to.
pub const ALIAS_BYTES: usize = 16 << 20;
/// Not a limit on input: how many names are remembered before those that `columns` leaves out no longer are.
pub const UNASKED_NAMES: usize = 1 << 15;
/// How far back a log is searched for the latest values of columns that nobody has named.
pub const SEARCHED_BYTES: u64 = 1 << 20;

const MODEST_FRAME_BYTES: usize = 512 << 20;
const BLOW_UP: usize = 256;
const WAY_OUT: &str = "choose the ones you need with columns=";

/// Refuses a frame that is too wide, or both large and enormously larger than the text it came from.
pub fn check_frame(rows: usize, columns: usize, input_bytes: usize) -> Result<(), String> {
    if columns > COLUMNS {
        return Err(too_many_columns());
    }
    let bytes = rows.saturating_mul(columns).saturating_mul(size_of::<u64>());
    if bytes > MODEST_FRAME_BYTES && bytes / BLOW_UP > input_bytes {
        return Err(format!(
            "{rows} rows by {columns} mostly empty columns would take over {BLOW_UP} times the size of the log, \
             which is the limit; {WAY_OUT}"
        ));
    }
    Ok(())
}

/// The message for a record past [`RECORD_BYTES`].
pub fn record_too_long() -> String {
    format!("a record is longer than the limit of {} MiB; is this a log with one record a line?", RECORD_BYTES >> 20)
}

/// The message for a value past [`NESTING`].
pub fn nested_too_deeply() -> String {
    format!("values are nested deeper than the limit of {NESTING} levels; log them flatter, or as a string")
}

/// Refuses to copy a long list of parameters into very many rows.
pub fn check_copies(rows: usize, items: usize) -> Result<(), String> {
    if items > BLOW_UP && rows.saturating_mul(items) > 2 * MODEST_FRAME_BYTES / size_of::<u64>() {
        return Err(format!(
            "a parameter of {items} items in each of {rows} rows is past the limit of 1 GiB; leave it out with columns="
        ));
    }
    Ok(())
}

/// Words the refusal of a record or a frame that passes [`COLUMNS`].
pub fn too_many_columns() -> String {
    format!("more than {COLUMNS} columns, which is the limit; {WAY_OUT}")
}

/// Words the refusal of a JSON document that has more keys than [`COLUMNS`] outside its lists.
pub fn too_many_keys() -> String {
    format!("a JSON document has more than {COLUMNS} keys outside its lists, which is the limit; log one record a line")
}
