//! Where the words of a printed line end, and what they are. Nothing here keeps any state.

use super::numbers::{self, Number, closing};
use crate::base::words;

pub const NAME_BYTES: usize = 128;
/// Stands for a byte that is not UTF-8. It stays in its name, which else would fall in two and pass for another.
const LOST: char = char::REPLACEMENT_CHARACTER;
pub const LEVELS: [&str; 8] = ["DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL", "SUCCESS"];
/// Words that join the parts of a sentence, and so are never in a name.
const JOINTS: [&str; 15] =
    ["after", "and", "at", "by", "for", "from", "in", "into", "is", "of", "on", "the", "to", "under", "with"];
/// After one of these, a name with a slash in it is a path.
const BEFORE_PATHS: [&str; 11] =
    ["at", "from", "in", "into", "to", "under", "checkpoint", "dir", "directory", "folder", "path"];
/// A line that says one of these is not about training, and its names must not be taken for those of training.
const HELD_OUT: [&str; 16] = [
    "val",
    "valid",
    "validate",
    "validation",
    "validating",
    "dev",
    "eval",
    "evaluate",
    "evaluating",
    "evaluation",
    "test",
    "testing",
    "validación",
    "validação",
    "验证集",
    "测试集",
];

/// What stands between a name and its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tie {
    /// `name=1`
    Equals,
    /// `name:1`, which is also how ports, devices and lines of files are written.
    TightColon,
    /// `name: 1` or `name = 1`
    Loose,
    Space,
}

impl Tie {
    /// How the word before `text` is tied to what follows, and where that starts.
    pub fn at(text: &str) -> (Self, &str) {
        let trimmed = text.trim_start();
        let Some(after) = trimmed.strip_prefix(['=', ':', '：']) else { return (Self::Space, trimmed) };
        let value = after.trim_start();
        match trimmed.as_bytes()[0] {
            b'=' if trimmed.len() == text.len() => (Self::Equals, value),
            b':' if value.len() + 1 == text.len() => (Self::TightColon, value),
            _ => (Self::Loose, value),
        }
    }
}

/// The label for `rest`, if it starts with a mark that sets a summary apart from the curve. `last` is the word before it.
pub fn summary_label(last: &str, rest: &str) -> Option<&'static str> {
    match rest.as_bytes() {
        // PyTorch's ImageNet example and its many copies sum up a validation so.
        [b'*', b' ', name @ ..] if name.starts_with(b"Acc@") || name.starts_with(b"Prec@") => {
            Some("val").filter(|_| !words::is_split(last))
        }
        // Before a counter, it names a stage of the training.
        [b'[', tag @ ..] if tag.get(..6).is_some_and(|tag| tag.eq_ignore_ascii_case(b"final]")) => {
            Some("final").filter(|_| words::of(&rest[7..]).next().and_then(words::counter).is_none())
        }
        _ => None,
    }
}

/// The word that `text` starts with, such as `val/top-5` or `Acc@1`, and what follows it.
pub fn split_word(text: &str) -> (&str, &str) {
    let is_in_word =
        |char: char| char.is_alphanumeric() || matches!(char, '_' | '.' | '/' | '-' | '@' | LOST) || is_accent(char);
    text.split_at(text.find(|char| !is_in_word(char)).unwrap_or(text.len()))
}

/// The split in the brackets that `text` starts with, and what follows them.
pub fn split_after(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = split_word(text.strip_prefix(" (")?);
    Some(word).filter(|word| words::is_split(word) || held_out(word).is_some()).zip(rest.strip_prefix(')'))
}

/// The one or two words with which `text` fills the rest of a cell, as after the number in `0.5 avg loss,`.
pub fn name_after(text: &str) -> Option<(&str, &str)> {
    const LONGEST: usize = 32;
    let end = text.bytes().take(LONGEST).position(|byte| b",|;".contains(&byte));
    let (cell, rest) = text.split_at(end.or((text.len() < LONGEST).then_some(text.len()))?);
    let name = cell.strip_prefix(' ')?.trim();
    let is_word = |word: &str| {
        let is_plain = word.starts_with(char::is_alphabetic) && split_word(word).1.is_empty() && !word.contains('.');
        is_plain && !JOINTS.contains(&word) && numbers::whole(word).is_none() && words::counter(word).is_none()
    };
    (name.split(' ').count() <= 2 && name.split(' ').all(is_word)).then_some((name, rest))
}

/// Whether `char` modifies the letter before it. Decomposed text writes `é` and `グ` as a letter and such a mark.
fn is_accent(char: char) -> bool {
    matches!(char, '\u{300}'..='\u{36F}' | '\u{3099}' | '\u{309A}')
}

/// Whether `text` starts with a byte that is not UTF-8 and then a letter, as `époque` does in a Windows code page.
pub fn starts_with_lost_letter(text: &str) -> bool {
    text.strip_prefix(LOST).is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

/// What follows the ` (ms)` of `time (ms): 5` or the ` (last 100)` of a mean, if `text` starts with such a part of a name.
pub fn after_qualifier(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('(').or_else(|| text.strip_prefix(" ("))?;
    let (qualifier, after) = inside.split_at(inside.bytes().take(24).position(|byte| byte == b')')?);
    // Any other number may change from line to line, and would make a column of each.
    let is_window = || {
        let (first, last) = (words::of(qualifier).next(), words::of(qualifier).last());
        let is_span = first.is_some_and(|first| is_among(first, &["last", "avg", "mean", "ma", "window", "top"]))
            || last.is_some_and(|last| is_among(last, &["ep", "eps", "episodes", "games"]));
        is_span && !qualifier.contains('.')
    };
    let is_plain =
        !qualifier.contains(['=', ':']) && (!qualifier.contains(|char: char| char.is_ascii_digit()) || is_window());
    Some(&after[1..]).filter(|after| is_plain && after.starts_with([':', '=']))
}

/// If `word` cannot be in a name, where reading goes on. `after` is what follows it, and `last` the word before it.
pub fn after_non_name<'a>(word: &str, after: &'a str, last: &str) -> Option<&'a str> {
    let is_path = after.starts_with(['\\', '?'])
        || after.starts_with("://")
        || (word.contains('/') && is_among(last, &BEFORE_PATHS));
    let is_exception = ["Error", "Warning"].iter().any(|end| word.len() > end.len() && word.ends_with(end))
        || word.ends_with("Exception");
    match after.as_bytes() {
        // The arguments of a call, in a traceback or in a model that prints itself.
        [b'(', ..] => Some(after_closing(&after[1..], b'(', b')')),
        _ if is_path || word.len() > NAME_BYTES => Some(skip_token(after)),
        // "MeanSquaredError: 0.5" is a metric, and "KeyError: 3" is not.
        [b':', ..] if is_exception && Number::at(Tie::at(after).1).is_none_or(|number| number.is_integer()) => Some(""),
        // Lightning's version may be a tracker's id, which is no part of the name after it.
        [b':', b' ', first, ..] if word == "v_num" && first.is_ascii_alphabetic() => Some(skip_token(&after[2..])),
        [b'=', ..] => None,
        _ => (LEVELS.contains(&word) || JOINTS.contains(&word) || word.starts_with("__")).then_some(after),
    }
}

/// Whether the text after an integer goes on as a sentence, as in "GPUs: 2 found".
pub fn is_prose(text: &str) -> bool {
    const LOOKED_AT: usize = 48;
    let has_a_pair = text.as_bytes().windows(2).take(LOOKED_AT).any(|bytes| bytes[0] == b'=' || bytes == b": ");
    text.starts_with(char::is_alphabetic) && !has_a_pair && !numbers::is_unit(split_word(text).0)
}

pub fn after_closing(text: &str, open: u8, close: u8) -> &str {
    closing(text.as_bytes(), open, close).map_or("", |end| &text[end + 1..])
}

pub fn skip_token(text: &str) -> &str {
    &text[text.find([' ', '\t', ',', ';', '|']).unwrap_or(text.len())..]
}

pub fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|own| own.eq_ignore_ascii_case(word))
}

pub fn held_out(word: &str) -> Option<&'static str> {
    HELD_OUT.into_iter().find(|split| split.eq_ignore_ascii_case(word))
}
