//! The ways of naming a number that people write in sentences, beside `name: 1` and `name=1`.

use super::numbers::Number;
use crate::base::words;

/// What may stand between a metric and its number.
const VERBS: [&str; 11] = [" - ", " is : ", " is ", " is: ", " is:", " was ", " -> ", " => ", "->", "=>", "==>"];
/// What starts a clause that says when or on what a metric was measured.
const CLAUSES: [&str; 7] = [" at ", " @epoch", " after ", " on ", " for ", " of ", " in "];
/// What starts a clause that says which stretch of training a metric sums up.
const SPANS: [&str; 2] = [" over ", " so far"];
/// What ends such a clause.
const CLAUSE_ENDS: [&str; 6] = [": ", " : ", " is : ", " is: ", " is ", " = "];
const CLAUSE_BYTES: usize = 48;
/// The counters that people write in one word with their number.
const GLUED: [&str; 5] = ["epoch", "episode", "iteration", "iter", "step"];

/// If `text` goes on from `word` as in `loss is 0.5` or `loss at step 3: 0.5`: the clause, and `text` from the number on.
pub fn predicate<'a>(word: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let after = |marks: &[&str], text: &'a str| marks.iter().find_map(|mark| text.strip_prefix(mark));
    let (clause, value) = after(&VERBS, text).map(|value| ("", value)).or_else(|| {
        after(&CLAUSES, text).or_else(|| after(&SPANS, text))?;
        let within = text.char_indices().take(CLAUSE_BYTES).take_while(|(_, char)| !",;|=".contains(*char));
        within.into_iter().find_map(|(end, _)| Some((&text[..end], after(&CLAUSE_ENDS, &text[end..])?)))
    })?;
    // An integer is more likely the epoch of the best loss than a loss.
    let value = value.trim_start();
    let is_measured = Number::at(value).is_some_and(|number| !number.is_integer() || number.rest.starts_with(" %"));
    (is_measured && (words::is_metric(word) || words::is_measure(word)) && !words::is_split(word))
        .then_some((clause, value))
        .filter(|_| !clause.split(' ').any(|own| words::is_metric(own) && !words::is_split(own)))
}

/// Whether the `clause` of a [`predicate`] makes its metric a summary of many values.
pub fn is_span(clause: &str) -> bool {
    SPANS.iter().any(|start| clause.starts_with(start))
}

/// The counter that `text` starts with, where name and number make one word. `last` is the word before it.
pub fn counter_at<'a>(text: &'a str, last: &str) -> Option<(&'static str, Number<'a>)> {
    let glued = (last.is_empty() || words::is_split(last)).then(|| glued_counter(text)).flatten();
    // After 最, as in "best", it is no progress.
    glued.or_else(|| ordinal(text).filter(|_| !last.contains('最')))
}

/// The counter that `text` starts with in `Epoch3`, `epoch_3` or `Epoch(3/10)`, and its number.
fn glued_counter(text: &str) -> Option<(&'static str, Number<'_>)> {
    GLUED.into_iter().find_map(|name| {
        let rest = text.get(..name.len()).filter(|own| own.eq_ignore_ascii_case(name)).map(|_| &text[name.len()..])?;
        let digits = rest.strip_prefix(['_', '-', '(']).unwrap_or(rest);
        let number = Number::at(digits).filter(|_| digits.starts_with(|first: char| first.is_ascii_digit()))?;
        number.is_integer().then_some((name, number))
    })
}

/// The counter that `text` starts with in Chinese, as `第3轮` is the third epoch, and its number.
fn ordinal(text: &str) -> Option<(&'static str, Number<'_>)> {
    let text = text.strip_prefix('第')?.trim_start();
    let (digits, rest) = text.split_at(text.find(|char: char| !char.is_ascii_digit() && char != '/')?);
    let number = Number::at(digits).filter(Number::is_integer)?;
    let rest = rest.trim_start().trim_start_matches(['个', '次']).trim_start();
    let english = GLUED.into_iter().map(|name| (name, name));
    let mut names = words::FOREIGN_COUNTERS.into_iter().chain(english);
    names.find_map(|(word, name)| Some((name, Number { rest: rest.strip_prefix(word)?, ..number })))
}

/// The counter that follows its number at the start of `text`, as in `3rd epoch` and `After 3 training steps`.
pub fn counter_after(text: &str) -> Option<(&'static str, &str)> {
    let text = text.strip_prefix(' ')?;
    let text = text.strip_prefix("training ").unwrap_or(text);
    let (word, rest) = text.split_at(text.find(|char: char| !char.is_alphabetic()).unwrap_or(text.len()));
    let name = GLUED.into_iter().find(|name| name.eq_ignore_ascii_case(word.trim_end_matches('s')))?;
    Some((name, rest))
}
