//! The literals in Python source, and in what Python prints, as JSON. The text is only parsed: nothing is ever run.

use super::{json, literal};

/// Each level of brackets is one more pass over the text inside, so deeper values are not looked into.
const DEPTH: usize = 32;

/// The names that a module, or the body of one of its classes, sets to literals. The last assignment counts.
pub fn assignments(source: &str) -> Vec<u8> {
    let source = without_comments(source);
    let mut members = Vec::new();
    // The indentation of the body of the class that the statements are in, once its first line has shown it.
    let mut class_body: Option<Option<usize>> = None;
    for line in split(&source, b'\n').into_iter().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        if indent == 0 {
            class_body = line.starts_with("class ").then_some(None);
        } else if class_body.as_mut().is_none_or(|body| *body.get_or_insert(indent) != indent) {
            continue;
        }
        let [target, expression] = split(line, b'=')[..] else { continue };
        let name = target.split(':').next().unwrap_or_default().trim();
        // In `cfg.optim.lr`, as yacs and ml_collections have it, the first name is only that of the whole.
        let name = name.split_once('.').map_or(name, |(_, inside)| inside);
        if is_name(name) && !name.starts_with('_') && !name.contains('-') {
            members.push((name.to_owned(), Reading::Source.value(expression, 0)));
        }
    }
    json::object(json::last_of_each(members).filter_map(|(name, value)| Some((name, value?))))
}

/// The JSON for a value as Python prints it. A dict, or a call such as `Namespace(lr=0.1)`, is an object.
pub fn printed(text: &str) -> String {
    Reading::Printed.value(text, 0).unwrap_or_default()
}

/// The members of the printed `{'a': 1}` or `(a=1)` that `text` starts with, each value as JSON.
pub fn printed_members(text: &str) -> Option<Vec<(String, String)>> {
    Reading::Printed.members(&items(&text[..bracket_len(text)?]), text.starts_with('{'), 0)
}

/// What becomes of an expression that is no literal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// It is left out, since its value is not known.
    Source,
    /// It stays text, since it stands for a value, as `<function relu at 0x7f3a>` does.
    Printed,
}

impl Reading {
    fn value(self, text: &str, depth: usize) -> Option<String> {
        let text = text.trim();
        match self {
            Self::Source => scalar(text).or_else(|| self.collection(text, depth)),
            // Python prints no number as `007` or `2026_01_01`, so those are ids.
            Self::Printed if text.starts_with(|first: char| first.is_ascii_digit()) => Some(literal::to_json(text)),
            Self::Printed => scalar(text).or_else(|| self.collection(text, depth)).or_else(|| Some(json::quote(text))),
        }
    }

    fn collection(self, text: &str, depth: usize) -> Option<String> {
        let (callee, brackets) = text.split_at(text.find(['(', '[', '{']).filter(|_| depth < DEPTH)?);
        // In `[1] + [2]` the first bracket closes before the end.
        let items = (bracket_len(brackets)? == brackets.len()).then(|| items(brackets))?;
        let value = |text: &&str| self.value(text, depth + 1);
        let object = |is_dict| String::from_utf8(json::object(self.members(&items, is_dict, depth)?)).ok();
        match (callee, brackets.as_bytes()[0]) {
            ("", b'(') if items.len() == 1 && items[0].len() + 2 == brackets.len() => value(&items[0]),
            ("", b'(' | b'[') => Some(format!("[{}]", items.iter().map(value).collect::<Option<Vec<_>>>()?.join(", "))),
            ("", b'{') => object(true),
            ("dict", b'(') => object(false),
            (_, b'(') if self == Self::Printed && is_name(callee) && !items.is_empty() => object(false),
            _ => None,
        }
    }

    /// `None` unless all `items` are like `'a': 1` in a dict, or else like `a=1`.
    fn members(self, items: &[&str], is_dict: bool, depth: usize) -> Option<Vec<(String, String)>> {
        let (separator, mut members) = (if is_dict { b':' } else { b'=' }, Vec::new());
        for item in items {
            let (at, ..) = outline(item).find(|&(_, byte, depth)| byte == separator && depth == 0)?;
            let key = item[..at].trim();
            let name = if is_dict { json::text(scalar(key)?.as_bytes())? } else { is_name(key).then(|| key.into())? };
            members.push((name, &item[at + 1..]));
        }
        Some(
            json::last_of_each(members).filter_map(|(name, text)| Some((name, self.value(text, depth + 1)?))).collect(),
        )
    }
}

/// The length of the brackets that `text` starts with, with all inside them. `None` if they never close.
fn bracket_len(text: &str) -> Option<usize> {
    outline(text).find(|&(_, _, depth)| depth == 0).filter(|_| text.starts_with(['(', '[', '{'])).map(|(at, ..)| at + 1)
}

/// What stands between the commas inside `brackets`.
fn items(brackets: &str) -> Vec<&str> {
    split(&brackets[1..brackets.len() - 1], b',').into_iter().filter(|item| !item.trim().is_empty()).collect()
}

/// A `Namespace` can have dots and dashes in its names.
fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|own| own.is_alphanumeric() || "_.-".contains(own))
}

fn scalar(text: &str) -> Option<String> {
    match text {
        "True" | "true" => Some("true".into()),
        "False" | "false" => Some("false".into()),
        "None" | "null" => Some("null".into()),
        "inf" | "-inf" | "nan" => text.parse().ok().map(json::float),
        _ if text.trim_start_matches(['-', '+', '.']).starts_with(|first: char| first.is_ascii_digit()) => {
            let digits = text.replace('_', "");
            digits.parse::<i128>().map(|int| int.to_string()).or_else(|_| digits.parse().map(json::float)).ok()
        }
        _ => string(text).map(|text| json::quote(&text)),
    }
}

/// The content of a string literal. An escape other than the everyday ones stays as it is written.
fn string(text: &str) -> Option<String> {
    let quoted = text.strip_prefix(['r', 'u']).unwrap_or(text);
    let (quote, _) = string_at(quoted.as_bytes()).filter(|&(_, len)| len == quoted.len())?;
    let content = quoted[quote.len()..].strip_suffix(quote)?;
    if text.starts_with('r') {
        return Some(content.into());
    }
    let unescape =
        |part: &str| part.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'").replace("\\\"", "\"");
    Some(content.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\"))
}

/// The quote of the string that `text` starts with, and its length. One that is never closed ends with its line,
/// or with the text if it is in triple quotes.
fn string_at(text: &[u8]) -> Option<(&'static str, usize)> {
    let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| text.starts_with(quote.as_bytes()))?;
    let mut at = quote.len();
    while at < text.len() && !text[at..].starts_with(quote.as_bytes()) {
        if text[at] == b'\n' && quote.len() == 1 {
            return Some((quote, at));
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some((quote, text.len().min(at + quote.len())))
}

/// Each byte outside strings, with its offset and the number of brackets that are open after it.
fn outline(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (bytes, mut next, mut depth) = (text.as_bytes(), 0, 0_usize);
    std::iter::from_fn(move || {
        while let Some((_, len)) = string_at(&bytes[next..]) {
            next += len;
        }
        let (at, &byte) = (next, bytes.get(next)?);
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        next += 1;
        Some((at, byte, depth))
    })
}

/// Splits `text` at each `separator` outside strings and brackets.
fn split(text: &str, separator: u8) -> Vec<&str> {
    let cuts = outline(text).filter(|&(_, byte, depth)| byte == separator && depth == 0).map(|(at, ..)| at);
    let mut start = 0;
    cuts.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// Also joins the lines that a backslash continues.
fn without_comments(source: &str) -> String {
    let (mut code, mut rest) = (String::new(), source);
    while let Some((at, byte, _)) = outline(rest).find(|(_, byte, _)| b"#\\".contains(byte)) {
        let line_end = rest[at..].find('\n').map_or(rest.len(), |len| at + len + usize::from(byte == b'\\'));
        code += &rest[..at];
        rest = &rest[line_end..];
    }
    code + rest
}
