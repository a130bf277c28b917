//! Parameters that a script has written to a text file or a small table, such as `args.txt` or `params.csv`.

use foldhash::HashMap;

use super::writers;
use crate::base::words;
use crate::syntax::{csv, json, literal, python};

/// Reads JSON, a printed `Namespace(…)` or dict, a line for each parameter, or a [table](table_to_json). Any other text gives none.
pub fn to_json(text: &str) -> Vec<u8> {
    let text = text.trim();
    if text.starts_with('{') && json::is_value(text.as_bytes()) {
        return text.into();
    }
    match python::printed(text) {
        object if object.starts_with('{') => object.into(),
        _ => {
            let is_dict = |value: &str| value.starts_with("{'");
            let typed = |value| if is_dict(value) { python::printed(value) } else { literal::from_str(value) };
            let mut entries: Vec<_> = text.lines().filter_map(entry).collect();
            // With a space in it, the text is more likely a command or a list of lists than a table.
            let table = (entries.is_empty() && !text.contains(' ')).then(|| table_to_json(text.as_bytes()));
            if let Some(table) = table.filter(|table| writers::has_setting(table)) {
                return table;
            }
            entries.sort_by_key(|(_, value)| is_dict(value));
            json::object(json::last_of_each(entries).map(|(name, value)| (name, typed(value))))
        }
    }
}

/// Reads an INI file: a [listing](to_json) under each `[section]`. An indented line only carries a value on.
pub fn sections_to_json(text: &str) -> Vec<u8> {
    let mut sections: Vec<(String, String)> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with([' ', '\t'])) {
        match line.strip_prefix('[').and_then(|line| line.trim_end().strip_suffix(']')) {
            Some(name) => sections.push((name.into(), String::new())),
            None => sections.last_mut().into_iter().for_each(|(_, listing)| listing.extend([line, "\n"])),
        }
    }
    json::object(json::last_of_each(sections).map(|(name, listing)| (name, to_json(&listing))))
}

/// Reads the list under the heading that Hugging Face gives a model card's hyperparameters. Any other text gives none.
pub fn model_card_to_json(card: &[u8]) -> Vec<u8> {
    let card = String::from_utf8_lossy(card);
    let section = card.lines().skip_while(|line| line.trim_end() != "### Training hyperparameters").skip(1);
    let items = section.take_while(|line| !line.starts_with('#')).filter_map(|line| line.strip_prefix("- "));
    literal::object(json::last_of_each(items.filter_map(entry).collect()))
}

/// The name and the value in `lr: 0.1`, `lr = 0.1` or `--lr 0.1`.
fn entry(line: &str) -> Option<(String, &str)> {
    // pix2pix and its descendants note the default after a value that differs from it.
    let line = line.split("[default:").next()?.trim();
    let (name, value) = match line.strip_prefix("--") {
        Some(flag) => flag.split_once([' ', '=']).unwrap_or((flag, "True")),
        None => line.split_once([':', '='])?,
    };
    let (name, value) = (name.trim(), value.trim());
    // Of a name with spaces, only a number tells a setting from a sentence.
    let may_have_spaces = name.split(' ').count() <= 4 && value.parse::<f64>().is_ok();
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|char| char.is_alphanumeric() || "_-./".contains(char) || (char == ' ' && may_have_spaces));
    let unquoted = ['\'', '"'].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    (is_name && !value.is_empty()).then(|| (name.into(), unquoted.unwrap_or(value)))
}

/// The rows of a small table that have its usual width of two cells or more. That leaves out a title and a footer.
fn rows_of(text: &[u8]) -> Vec<Vec<String>> {
    /// A longer table holds weights or results.
    const ROWS: usize = 1000;
    let lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| line.iter().any(u8::is_ascii_alphanumeric));
    let lines: Vec<_> = lines.filter(|line| !line.starts_with(b"sep=")).take(ROWS).collect();
    // A value may have any of them in it, and so the one that most lines have counts.
    let count = |delimiter: &u8| lines.iter().filter(|line| line.contains(delimiter)).count();
    let delimiter = csv::DELIMITERS.into_iter().rev().max_by_key(count).unwrap_or(b',');
    let mut rows: Vec<_> = lines.iter().map(|line| csv::texts(line, delimiter)).collect();
    if rows.iter().all(|row| row.last().is_some_and(String::is_empty)) {
        rows.iter_mut().for_each(|row| _ = row.pop());
    }
    let widths = || rows.iter().map(Vec::len).filter(|&width| width > 1);
    let mut counts = HashMap::<_, usize>::default();
    widths().for_each(|width| *counts.entry(width).or_default() += 1);
    let width = widths().max_by_key(|width| counts[width]);
    rows.retain(|row| Some(row.len()) == width && lines.len() < ROWS);
    rows
}

/// Reads a CSV file with a name and a value in each row, or with one row under a header. Any other gives none.
pub fn table_to_json(text: &[u8]) -> Vec<u8> {
    let rows = rows_of(text);
    let is_among = |cell: &str, names: &[&str]| names.iter().any(|name| cell.trim().eq_ignore_ascii_case(name));
    let value_column =
        |row: &[String]| (1..row.len()).find(|&column| is_among(&row[column], &["0", "value", "values"]));
    let is_title =
        |row: &[String]| value_column(row).is_some() || (row.len() == 2 && is_among(&row[0], &["parameter", "name"]));
    let is_name = |cell: &&String| cell.starts_with(char::is_alphabetic);
    // Of two rows of two cells, the first is a header if its second cell is a setting's name, or no name stands below.
    let heads = |names: &[String], values: &[String]| {
        !is_title(names) && (names.len() > 2 || words::is_setting(&names[1]) || !is_name(&&values[0]))
    };
    let is_listing = rows.first().is_some_and(|first| first.len() == 2 || (first.len() > 2 && is_title(first)))
        && rows.iter().any(|row| words::is_setting(&row[0]) && !row[0].ends_with(".weight"));
    let pairs: Vec<_> = match &rows[..] {
        [names, values] if names.iter().skip(1).all(|name| is_name(&name)) && heads(names, values) => {
            names.iter().zip(values).collect()
        }
        [first, ..] if is_listing && !words::is_setting(&first[1]) => {
            let column = value_column(first).unwrap_or(1);
            rows[usize::from(is_title(first))..].iter().map(|row| (&row[0], &row[column])).collect()
        }
        _ => Vec::new(),
    };
    let members = pairs.into_iter().filter(|(name, value)| is_name(name) && !value.is_empty());
    literal::object(json::last_of_each(members.map(|(name, value)| (name.clone(), value.as_str())).collect()))
}
