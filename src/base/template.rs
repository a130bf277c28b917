//! Taking the names of runs apart into parameters, as `names=` asks.

use regex_lite::Regex;

use super::natural::number_len;

/// How parameters are written into a run's name.
#[derive(Clone, Debug)]
pub enum Template {
    /// Every piece that reads `key=value`.
    Pairs,
    /// The whole name, as a regular expression with one group for each of the `fields`.
    Whole { regex: Regex, fields: Vec<String> },
}

/// Each parameter's name and its text.
type Fields<'a> = Vec<(&'a str, &'a str)>;

impl Template {
    /// Reads the text of `names=`. It must be `key=value`, or have fields whose names differ and whose braces close.
    ///
    /// A `{field}` stands for at least one character and no `/`, and `*` for any text. Each takes the shortest text
    /// that lets the rest fit.
    pub fn parse(text: &str) -> Option<Self> {
        if text == "key=value" {
            return Some(Self::Pairs);
        }
        let (mut pattern, mut fields, mut chars) = (String::new(), Vec::new(), text.chars());
        while let Some(char) = chars.next() {
            match char {
                '*' => pattern.push_str(".*?"),
                '}' => return None,
                '{' => {
                    let (name, rest) = chars.as_str().split_once('}')?;
                    if name.is_empty() || name.contains('{') || fields.iter().any(|field| field == name) {
                        return None;
                    }
                    chars = rest.chars();
                    fields.push(name.to_owned());
                    pattern.push_str("([^/]+?)");
                }
                _ => pattern.push_str(&regex_lite::escape(&char.to_string())),
            }
        }
        let regex = Regex::new(&format!("(?s)^{pattern}$")).ok()?;
        (!fields.is_empty()).then_some(Self::Whole { regex, fields })
    }

    /// The parameters in `name`, or why it does not fit.
    pub fn fields<'a>(&'a self, name: &'a str) -> Result<Fields<'a>, String> {
        let Self::Whole { regex, fields } = self else { return pairs(name) };
        // A clone has its own scratch space, whose lock a fork in another thread cannot have left held.
        let groups = regex.clone().captures(name).ok_or_else(|| format!("{name:?} is not of that form"))?;
        let values = groups.iter().skip(1).flatten().map(|group| group.as_str());
        Ok(fields.iter().map(String::as_str).zip(values).collect())
    }
}

fn pairs(name: &str) -> Result<Fields<'_>, String> {
    let mut fields = Vec::new();
    let pieces = without_extension(name).split('/').map(without_date).flat_map(|own| own.split([',', ';', ' ']));
    for piece in pieces.flat_map(|piece| piece.split("__")) {
        let Some((first, mut rest)) = piece.split_once('=') else { continue };
        let mut key = without_counters(first);
        while let Some((between, after)) = rest.split_once('=') {
            let (value, next) = value_and_key(between)
                .ok_or_else(|| format!("in {between:?} it is unclear where the value ends; give a template"))?;
            fields.push((key, value));
            (key, rest) = (next, after);
        }
        fields.push((key, rest));
    }
    fields.retain(|(key, _)| !key.is_empty());
    if fields.is_empty() { Err(format!("{name:?} has no key=value")) } else { Ok(fields) }
}

/// Splits what stands between two `=`, as in `0.1_batch_size` or `adam_lr`.
fn value_and_key(text: &str) -> Option<(&str, &str)> {
    let (number, rest) = text.split_at(number_len(text.as_bytes()));
    match rest.strip_prefix(['_', '-']) {
        Some(key) if !number.is_empty() => Some((number, key)),
        _ => text.split_once(if text.contains('_') { '_' } else { '-' }).filter(|(_, key)| !key.contains(['_', '-'])),
    }
}

/// A run may be a file, such as `seed=1.csv`.
fn without_extension(name: &str) -> &str {
    let strip = |name, endings: &[&str]| endings.iter().find_map(|end| str::strip_suffix(name, end)).unwrap_or(name);
    strip(strip(name, &[".gz", ".zst"]), &[".csv", ".tsv", ".json", ".jsonl", ".txt", ".log"])
}

/// Ray Tune ends a trial's name with the time.
fn without_date(name: &str) -> &str {
    const DATE: &[u8] = b"_0000-00-00_00-00-00";
    let is_date =
        |end: &str| end.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(DATE.iter().copied());
    let split = name.len().checked_sub(DATE.len()).and_then(|len| name.split_at_checked(len));
    split.filter(|(_, end)| is_date(end)).map_or(name, |(start, _)| start)
}

/// Ray Tune starts it with the trial's id and its number, as in `train_867ba_00003_3_lr`.
fn without_counters(key: &str) -> &str {
    let is_digits = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let words: Vec<_> = key.split('_').collect();
    let is_id = |word: &str| word.len() >= 5 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let counter = words.windows(3).rposition(|words| is_id(words[0]) && is_digits(words[1]));
    counter.map_or(key, |at| &key[words[..at + 2].iter().map(|word| word.len() + 1).sum()..])
}
