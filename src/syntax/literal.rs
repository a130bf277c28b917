//! Values that Python printed with `str`, typed again. Nothing is evaluated: what is no plain literal stays text.

use super::{json, number};

/// The JSON for a number, `True`, `False`, `None`, or a flat list or tuple of those and of simple strings.
pub fn to_json(text: &str) -> String {
    scalar(text).or_else(|| list(text)).unwrap_or_else(|| json::quote(text))
}

/// The JSON object of parameters whose values were kept as text.
pub fn object(parameters: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Vec<u8> {
    json::object(parameters.into_iter().map(|(name, text)| (name, to_json(text.as_ref()))))
}

fn scalar(text: &str) -> Option<String> {
    let known = match text {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        "nan" => "NaN",
        "inf" => "Infinity",
        "-inf" => "-Infinity",
        // An id such as 1234e567 is no number that Python could have printed.
        _ if text.parse().is_ok_and(f64::is_infinite) => return None,
        _ => number::scan::<false>(text.as_bytes(), 0).filter(|&(_, end)| end == text.len()).map(|_| text)?,
    };
    Some(known.into())
}

fn list(text: &str) -> Option<String> {
    let between =
        |text: &'_ str, open: char, close: char| Some(text.strip_prefix(open)?.strip_suffix(close)?.to_owned());
    let items = between(text, '[', ']').or_else(|| between(text, '(', ')').filter(|items| items.contains(',')))?;
    let string = |item: &str| between(item, '\'', '\'').filter(|text| !text.contains(['\'', '\\']));
    let item = |item: &str| scalar(item.trim()).or_else(|| Some(json::quote(&string(item.trim())?)));
    Some(format!("[{}]", items.split_terminator(',').map(item).collect::<Option<Vec<_>>>()?.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::to_json;

    #[test]
    fn types_what_python_prints_and_quotes_the_rest() {
        let typed =
            [("2.5e-05", "2.5e-05"), ("None", "null"), ("(64,)", "[64]"), ("[]", "[]"), ("['a', 1]", r#"["a", 1]"#)];
        typed.into_iter().for_each(|(text, json)| assert_eq!(to_json(text), json));
        for text in ["007", "1234e567", "true", "(3)", "[[1], 2]", "['a, b']", "exit()", ""] {
            assert_eq!(to_json(text), format!("{text:?}"));
        }
    }
}
