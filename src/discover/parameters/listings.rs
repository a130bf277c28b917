//! Parameters that a script has written to a text file, such as `args.txt`.

use crate::syntax::{json, literal, python};

/// Reads JSON, a printed `Namespace(…)` or dict, or a line for each parameter. Any other text gives none.
pub fn to_json(text: &str) -> Vec<u8> {
    let text = text.trim();
    if text.starts_with('{') && json::is_value(text.as_bytes()) {
        return text.into();
    }
    match python::printed(text) {
        object if object.starts_with('{') => object.into(),
        _ => literal::object(json::last_of_each(text.lines().filter_map(entry).collect())),
    }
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
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|char| char.is_alphanumeric() || "_-./".contains(char));
    let unquoted = ['\'', '"'].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    (is_name && !value.is_empty()).then(|| (name.into(), unquoted.unwrap_or(value)))
}
