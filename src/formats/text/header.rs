//! A table among console output: a line of names, and later lines with a number under each.

use std::ops::Range;

use super::numbers::Number;
use super::pairs::Pairs;
use crate::base::words;
use crate::record::{Kind, Value};

/// A line of names, such as `12:00:01 - Epoch  Train Loss  Test Acc`. It holds until the next one.
#[derive(Clone, PartialEq)]
pub struct Header {
    /// Where the line starts.
    pub start: u64,
    /// How many words a logger puts before each line.
    prefix_words: usize,
    /// Each with its place in the line.
    names: Vec<(String, Range<usize>)>,
    /// Which of them counts the rows. Without one, the table is about something else, and has no rows.
    counter: Option<usize>,
}

/// What sets off the names or the numbers in a printed tuple.
const TUPLE: [char; 3] = ['(', ',', ')'];

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', '|']).filter(|word| !word.is_empty())
}

/// The words of `text`, if it is one word and then tuples, as `epoch (val_ndcg, val_hr)` and `20 (0.5, 0.75)` are.
fn in_tuples(text: &str) -> Option<Vec<&str>> {
    let (first, tuples) = text.trim().strip_suffix(')')?.split_once(" (")?;
    let is_tuple = |tuple: &str| tuple.contains(", ") && tuple.split(", ").all(|word| !word.contains([' ', ',']));
    let words = words_of(text).map(|word| word.trim_matches(TUPLE));
    (!first.contains(' ') && tuples.split(") (").all(is_tuple)).then(|| words.collect())
}

/// Where `part`, which is a slice of `text`, lies in it.
fn place_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn number(cell: &str) -> Option<Value> {
    Number::at(cell).filter(|number| number.rest.is_empty()).map(|number| number.value)
}

/// What stands before the progress bar in `text`, and whether that is full. Ultralytics draws one after each line.
pub fn before_bar(text: &str) -> (&str, bool) {
    let Some((before, bar)) = text.split_once('%') else { return (text, true) };
    let description = before.trim_end_matches(|char: char| char.is_ascii_digit()).trim_end().strip_suffix(':');
    let count = words_of(bar).find_map(|word| word.split_once('/'));
    description.zip(count).map_or((text, true), |(description, (done, total))| (description, done == total))
}

impl Header {
    /// Reads the line at `start`, if it names a counter and a metric, or two metrics.
    ///
    /// Outside tuples, two spaces, a tab or a bar must stand between names, since one space may be within one.
    pub fn of(start: u64, text: &str) -> Option<Self> {
        let text = before_bar(text).0;
        let is_name = |cell: &&str| cell.starts_with(char::is_alphabetic) && !cell.contains([':', '=', ',']);
        let cells =
            || text.split(['\t', '|']).flat_map(|cell| cell.split("  ")).map(str::trim).filter(|cell| !cell.is_empty());
        words_of(text).last().filter(|word| number(word).is_none())?;
        let mut names = in_tuples(text).unwrap_or_else(|| cells().collect());
        let prefix =
            names.drain(..names.iter().rposition(|cell| !is_name(cell)).map_or(0, |last| last + 1)).next_back();
        // One space may be all that parts a logger's prefix from the first name.
        names
            .splice(..0, prefix.and_then(|cell| cell.rsplit(' ').next()).filter(|word| words::counter(word).is_some()));
        // Most lines of prose are one cell, and are spared the search for a metric's name.
        if names.len() < 2 {
            return None;
        }
        let is_result = |name: &&&str| (words::is_metric(name) || words::is_measure(name)) && !words::is_setting(name);
        let counter = names.iter().position(|name| words::counter(name).is_some());
        (names.iter().filter(is_result).count() > usize::from(counter.is_none())).then(|| Self {
            start,
            prefix_words: words_of(&text[..place_in(text, names[0]).start]).count(),
            names: names.iter().map(|&name| (name.into(), place_in(text, name))).collect(),
            counter,
        })
    }

    /// Whether its table may have rows.
    pub fn is_counted(&self) -> bool {
        self.counter.is_some()
    }

    /// Gives `pairs` the numbers in `text`, and returns whether that is a row of this table.
    pub fn read(&self, text: &str, pairs: &mut Pairs) -> bool {
        let (text, is_final) = before_bar(text);
        let Some((cells, counter)) =
            self.counter.filter(|_| is_final).and_then(|counter| Some((self.cells(text)?, counter)))
        else {
            return false;
        };
        let numbers = || cells.iter().map(|&(column, cell)| (column, number(cell)));
        // Whole numbers alone are more likely a matrix of counts, and many words a sentence.
        let is_row = numbers().any(|(column, value)| column == counter && value.is_some())
            && numbers().any(|(_, value)| value.is_some_and(|value| value.kind == Kind::Float))
            && 2 * numbers().filter(|(_, value)| value.is_some()).count() >= cells.len();
        if is_row {
            pairs.clear();
            numbers().for_each(|(column, value)| _ = value.map(|value| pairs.push(&self.names[column].0, value)));
        }
        is_row
    }

    /// The name and the value of the counter in `text`, if that is a row of this table.
    pub fn count(&self, text: &str) -> Option<(&str, Value)> {
        let (name, mut pairs) = (&*self.names[self.counter?].0, Pairs::default());
        self.read(text, &mut pairs).then(|| pairs.counters().find(|(own, _)| *own == name))?.map(|(_, own)| (name, own))
    }

    /// Whether `text` may be the row for all classes in a detector's validation.
    pub fn is_total(text: &str) -> bool {
        words_of(text).next() == Some("all")
    }

    /// Gives `pairs` the scores in `text`, and returns whether it is [that row](Self::is_total) of this table.
    pub fn read_validation(&self, text: &str, separator: &str, pairs: &mut Pairs) -> bool {
        let is_wanted = self.names[0].0 == "Class" && Self::is_total(text);
        let Some(cells) = is_wanted.then(|| self.cells(text)).flatten() else { return false };
        pairs.clear();
        for (column, value) in cells.into_iter().filter_map(|(column, cell)| Some((column, number(cell)?))) {
            // A bracket spans several names, as in `Box(P  R  mAP50)`.
            let name = self.names[column].0.trim_end_matches(')').rsplit('(').next().unwrap_or_default();
            pairs.push(&format!("val{separator}{name}"), value);
        }
        pairs.is_row()
    }

    /// The cells of `text`, each with its column. If some are blank, each of the others must stand under one name.
    fn cells<'a>(&self, text: &'a str) -> Option<Vec<(usize, &'a str)>> {
        let words = || words_of(text).skip(self.prefix_words).take(self.names.len() + 1).collect();
        let cells = in_tuples(text).unwrap_or_else(words);
        if cells.len() >= self.names.len() {
            return (cells.len() == self.names.len()).then(|| cells.into_iter().enumerate().collect());
        }
        let placed = |cell: &'a str| {
            let own = place_in(text, cell);
            let mut above =
                self.names.iter().zip(0..).filter(|((_, name), _)| name.start < own.end && own.start < name.end);
            above.next().filter(|_| above.next().is_none()).map(|(_, column)| (column, cell))
        };
        let cells: Vec<_> = cells.into_iter().map(placed).collect::<Option<_>>()?;
        cells.is_sorted_by(|a, b| a.0 < b.0).then_some(cells)
    }
}
