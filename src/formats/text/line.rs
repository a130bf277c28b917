//! Finding the named numbers in a line that was written for people. This is a heuristic; docs/console.md has its rules.

use super::numbers::{self, Number};
use super::pairs::{Leads, Meaning, Pairs, Proof};
use super::sentences;
use super::tokens::{
    NAME_BYTES, Tie, after_closing, after_non_name, after_qualifier, held_out, is_among, is_prose, name_after,
    skip_token, split_after, split_word, starts_with_lost_letter, summary_label,
};
use crate::base::words;
use crate::record::{Span, Value};

/// The most words in a name. A longer phrase is a sentence, of which only the end names the number.
const NAME_WORDS: usize = 3;
/// The most words in a name that fills a cell between bars, or that is a rate, such as `elapsed time per step`.
const LONG_NAME_WORDS: usize = 6;
/// How deep dicts are read.
const DEPTH: usize = 3;
const MEANS: [&str; 3] = ["avg", "average", "mean"];
/// Their numbers say where something is, or which one it is.
const NOT_MEASURES: [&str; 10] =
    ["addr", "address", "cuda", "errno", "ip", "line", "localhost", "pid", "port", "version"];
/// After one of these, the number of a counter's name is a setting or a result, and does not say how far training is.
const NOT_PROGRESS: [&str; 8] = ["best", "last", "max", "min", "per", "start", "stop", "warmup"];

/// Adds to `pairs` those in the `parts` of one line. `separator` joins a name to what it stands under.
pub fn read(parts: &[&str], separator: &str, pairs: &mut Pairs) {
    let (keys, hint, has_measure, is_about_best, is_new_best) = Default::default();
    let mut line =
        Line { pairs, separator, section: Section::None, keys, hint, has_measure, is_about_best, is_new_best };
    for part in parts.iter().filter(|part| !is_quotation(part)) {
        let (logger, message) = fairseq(part).unzip();
        line.section = logger.map_or(line.section, Section::Logger);
        line.read(message.unwrap_or(part));
    }
    // A bare `7 hella 0.25`, or a row of numbers before their names, is too regular to be a sentence.
    let is_bare = || parts.iter().flat_map(|part| part.split_whitespace()).nth(3).is_none();
    pairs.drop_unproven(!pairs.leads.is_empty() && (pairs.measures().count() >= 3 || is_bare()));
}

/// Whether `line` is one string in a printed list, as when a job's summary quotes its own last lines.
fn is_quotation(line: &str) -> bool {
    let text = line.strip_prefix(' ').and_then(|line| line.trim().strip_prefix('"'));
    text.and_then(|text| text.trim_end_matches(',').strip_suffix('"')).is_some_and(|text| !text.contains('"'))
}

/// The logger and the message of a line of fairseq, which logs the same names to `train_inner`, `train` and `valid`.
fn fairseq(line: &str) -> Option<(&str, &str)> {
    let line = Some(line).filter(|line| line.contains("num_updates"))?;
    let (logger, message) = line.split_once(" | INFO | ")?.1.split_once(" | ")?;
    (!logger.contains([' ', '.'])).then_some((logger, message))
}

/// The state of reading one line.
struct Line<'a> {
    pairs: &'a mut Pairs,
    separator: &'a str,
    section: Section<'a>,
    /// The keys of the dicts that are open inside the outermost.
    keys: Vec<&'a str>,
    /// The last held-out split that a name has had in it. It tells apart a name that comes again.
    hint: Option<&'static str>,
    has_measure: bool,
    /// Whether the word `best` has come, after which an epoch is that of the best result.
    is_about_best: bool,
    /// Whether it came as `new best`, whose epoch is the present one.
    is_new_best: bool,
}

/// What the names of a line go under.
#[derive(Clone, Copy)]
enum Section<'a> {
    None,
    HeldOut(&'static str),
    Logger(&'a str),
}

/// The plain words just before the place that a line has been read to, with one space between each two.
#[derive(Clone, Copy, Default)]
struct Phrase<'a> {
    /// The line from the first of them on.
    from: &'a str,
    count: usize,
    /// The last word, even if punctuation has ended the phrase since.
    last: &'a str,
    /// Whether a bar stands before them.
    is_in_cell: bool,
}

impl<'a> Line<'a> {
    fn read(&mut self, text: &'a str) {
        let mut rest = self.after_short_step(text).or_else(|| self.after_split_and_epoch(text)).unwrap_or(text);
        let mut phrase = Phrase::default();
        while let Some(first) = rest.chars().next().filter(|_| !self.pairs.is_full()) {
            let after = &rest[first.len_utf8()..];
            if first.is_alphabetic() || first == '_' || starts_with_lost_letter(rest) {
                rest = self.word(rest, &mut phrase);
                continue;
            } else if first == ' ' && (phrase.count == 0 || !after.starts_with(' ')) {
                rest = after;
                continue;
            }
            let follows_a_word = phrase.count > 0;
            self.end(&mut phrase);
            phrase.is_in_cell = first == '|';
            if first == '}' {
                self.keys.pop();
            } else if let Some(label) = summary_label(phrase.last, rest) {
                self.section = Section::HeldOut(label);
            }
            rest = match first {
                '\'' | '"' => self.entry(after, first).unwrap_or(after),
                '0'..='9' if follows_a_word => split_word(rest).1,
                '0'..='9' => self.unnamed(&text[..text.len() - rest.len()], rest).unwrap_or(split_word(rest).1),
                // A path, an address, or an option on a command line.
                '/' | '\\' | '?' | '&' => skip_token(after),
                '-' if after.starts_with("--") => after.trim_start_matches('-'),
                '-' if after.starts_with('-') && after[1..].starts_with(char::is_alphabetic) => skip_token(after),
                _ => after,
            };
        }
        self.end(&mut phrase);
    }

    /// Reads the `s:7` that a line starts with in the log file of llm.c, and returns the rest.
    fn after_short_step(&mut self, text: &'a str) -> Option<&'a str> {
        let step = text.strip_prefix("s:").and_then(Number::at).filter(Number::is_integer)?;
        self.pairs.add("step", step.value, Proof::Counter);
        Some(step.rest)
    }

    /// Reads the `[train: 3, 50 / 900]` that a line starts with in PyTracking and its descendants, and returns the rest.
    fn after_split_and_epoch(&mut self, text: &'a str) -> Option<&'a str> {
        let (split, counts) = split_word(text.strip_prefix('[')?);
        let epoch = Number::at(counts.strip_prefix(": ")?).filter(|own| own.is_integer() && words::is_split(split))?;
        let batch = Number::at(epoch.rest.strip_prefix(", ")?)?;
        let rest = Number::at(batch.rest.strip_prefix(" / ")?)?.rest.strip_prefix(']')?;
        self.label(split);
        self.pairs.add("epoch", epoch.value, Proof::Counter);
        // The batches of a validation are no progress of training.
        if held_out(split).is_none() {
            self.pairs.add("batch", batch.value, Proof::Counter);
        }
        Some(rest)
    }

    /// Reads a number that no name comes `before`. It may lead the line, or have its name after it.
    fn unnamed(&mut self, before: &str, text: &'a str) -> Option<&'a str> {
        let Some(number) = Number::at(text) else {
            // What stands before a time of day is a date or a logger's prefix.
            if !self.has_measure && split_word(text).1.starts_with(':') {
                self.pairs.leads = Leads::default();
            }
            return None;
        };
        let stands_apart = before.is_empty() || before.ends_with([' ', '\t', '[', '(', '|']);
        if !stands_apart {
            return None;
        }
        let starts_cell = before.trim_end().ends_with([',', '|', ';']) && number.total.is_none();
        if let Some((name, rest)) = name_after(number.rest).filter(|_| starts_cell) {
            let is_sure = !number.is_integer() && self.pairs.meaning(name).is_metric;
            self.measure(name, number.value, if is_sure { Proof::Sure } else { Proof::Nearness });
            return Some(rest);
        }
        let has_unit = !text[..text.len() - number.rest.len()].ends_with(|char: char| char.is_ascii_digit());
        if has_unit && let Some(rest) = self.counter_after(number) {
            return Some(rest);
        }
        // Batches are counted in brackets after the epoch, as in `Epoch: [3][50/100]`.
        let follows_epoch = || self.pairs.counters().map(|(name, _)| name.eq_ignore_ascii_case("epoch")).eq([true]);
        let is_bracketed = number.rest.starts_with([']', ')']) && before.trim_end().ends_with(['[', '(']);
        let is_training = !self.has_measure && matches!(self.section, Section::None);
        if number.total.is_some() && is_bracketed && is_training && follows_epoch() {
            self.pairs.add("batch", number.value, Proof::Counter);
            return Some(number.rest);
        }
        let mark = number.rest.bytes().next().unwrap_or(b' ');
        (!self.has_measure && number.is_integer() && !has_unit && mark.is_ascii()).then(|| {
            self.pairs.leads.push(number.value.bits as i64, mark);
            number.rest
        })
    }

    /// Takes `number` for the line's first counter if the name of one follows it, and returns the rest.
    fn counter_after(&mut self, number: Number<'a>) -> Option<&'a str> {
        let (name, rest) =
            sentences::counter_after(number.rest).filter(|_| number.is_integer() && !self.has_begun())?;
        self.pairs.add(name, number.value, Proof::Counter);
        Some(rest)
    }

    fn has_begun(&self) -> bool {
        self.has_measure || self.pairs.has_counter()
    }

    /// Ends a phrase that has named no number.
    fn end(&mut self, phrase: &mut Phrase<'a>) {
        phrase.from.split(' ').take(phrase.count).for_each(|word| self.label(split_word(word).0));
        *phrase = Phrase { last: phrase.last, ..Phrase::default() };
    }

    /// Lets a word that names a split label the rest of the line.
    fn label(&mut self, word: &str) {
        let word = word.trim_end_matches('.');
        self.section = match held_out(word) {
            _ if matches!(self.section, Section::Logger(_)) => self.section,
            // In `[test] eval loss`, the first word says on what the model is evaluated.
            Some(split)
                if split.starts_with("eval") && matches!(self.section, Section::HeldOut(_)) && !self.has_measure =>
            {
                self.section
            }
            Some(split) => Section::HeldOut(split),
            None if words::is_split(word) => Section::None,
            None => self.section,
        };
    }

    /// Reads the word that `text` starts with, and the number that it names. Returns what follows.
    fn word(&mut self, text: &'a str, phrase: &mut Phrase<'a>) -> &'a str {
        if let Some((name, number)) = sentences::counter_at(text, phrase.last).filter(|_| !self.has_measure) {
            self.end(phrase);
            self.pairs.add(name, number.value, Proof::Counter);
            return number.rest;
        }
        let after = split_word(text).1;
        // LightGBM writes `valid_0's auc`.
        let after = after.strip_prefix("'s").filter(|rest| rest.starts_with(' ')).unwrap_or(after);
        let bare = &text[..text.len() - after.len()];
        let mut after = after_qualifier(after).unwrap_or(after);
        let mut word = &text[..text.len() - after.len()];
        // The window of a mean grows at first, which would make a column of each size.
        let before = phrase.from.split(' ').take(phrase.count);
        let is_mean = || before.clone().chain([bare]).any(|own| words::has_any(own, &MEANS));
        if word[bare.len()..].contains(|char: char| char.is_ascii_digit()) && is_mean() {
            word = bare;
        }
        // MMEngine writes `Epoch(val) [3]` and `Iter(train) [50/900]`.
        if let Some((split, rest)) =
            after.strip_prefix('(').filter(|_| matches!(word, "Epoch" | "Iter")).and_then(|rest| rest.split_once(')'))
        {
            self.label(split);
            // The iterations of a validation are its own batches, and no progress of training.
            if word == "Iter" && held_out(split).is_some() {
                return rest;
            }
            after = rest;
        }
        let (mut tie, mut value) = Tie::at(after);
        // absl puts the id of a thread before the place that has logged, as in `1400 train.py:57]`.
        if word.ends_with(".py") && split_word(value).1.starts_with(']') && !self.has_measure {
            self.pairs.leads = Leads::default();
        }
        if let Some(rest) = after_non_name(word, after, phrase.last) {
            self.end(phrase);
            phrase.last = word;
            return rest;
        }
        if phrase.count == 0 {
            phrase.from = text;
        }
        // A `reward over 100 episodes` is no point of `reward`, and a `mean loss over 5 folds` none of `mean loss`.
        let is_window = |clause: &str| is_mean() && clause.ends_with(" episodes");
        let keeps_name = |clause: &str| !sentences::is_span(clause) || is_window(clause) || self.is_about_best;
        if let Some((clause, number)) = sentences::predicate(word, after).filter(|(clause, _)| keeps_name(clause)) {
            self.read(clause);
            (tie, value) = (Tie::Loose, number);
        }
        if let Some(rest) = self.pair(word, tie, value, text, *phrase) {
            *phrase = Phrase::default();
            let (unit, after_unit) = split_word(rest.trim_start());
            return if numbers::is_unit(unit) && Tie::at(after_unit).0 == Tie::Space { after_unit } else { rest };
        }
        self.is_new_best |= word.eq_ignore_ascii_case("best")
            && phrase.last.eq_ignore_ascii_case("new")
            && !phrase.from.split(' ').take(phrase.count).any(|own| is_among(own, &["no", "not"]));
        (phrase.count, phrase.last) = (phrase.count + 1, word);
        self.is_about_best |= word.eq_ignore_ascii_case("best");
        // A short word with a point after it is an abbreviation. Any other with a point is a module or ends a sentence.
        if tie == Tie::Equals || (word.contains('.') && !(word.ends_with('.') && word.len() <= 4)) {
            self.end(phrase);
        }
        if tie == Tie::Equals { skip_token(value) } else { after }
    }

    /// Adds the number that `value` starts with if `word` names it, and returns what follows it.
    /// `text` is the line from that word on.
    fn pair(&mut self, word: &str, tie: Tie, value: &'a str, text: &str, phrase: Phrase) -> Option<&'a str> {
        let in_brackets = value.strip_prefix(['[', '#']).map(str::trim_start);
        let number = Number::at(in_brackets.unwrap_or(value))?;
        // timm starts a line with `Train: 3 [50/100]`, and others with `Train 3, loss: 0.5`.
        let leads_a_metric = || number.rest.strip_prefix(", ").is_some_and(|rest| words::is_metric(split_word(rest).0));
        let is_only_counter = || !words::of(number.rest).any(|word| words::counter(word).is_some());
        let is_epoch = || number.rest.starts_with(" [") || (tie == Tie::Space && leads_a_metric() && is_only_counter());
        if number.is_integer() && word == "Train" && !self.pairs.has_counter() && is_epoch() {
            self.pairs.add("epoch", number.value, Proof::Counter);
            return Some(number.rest);
        }
        if word == "After" {
            return self.counter_after(number);
        }
        // `[Train 50/900]` does not say what it counts.
        if word == "Train" && number.total.is_some() && number.rest.starts_with(']') && !self.has_begun() {
            self.pairs.leads.push(number.value.bits as i64, b']');
            return Some(number.rest);
        }
        // The second word of `batch i: 3` or `Batch Number 3` only says that it is a number. `batch number: 3` is a total.
        let is_numbered = phrase.count == 1
            && (is_among(word, &["i", "idx", "index", "no"]) || (tie == Tie::Space && is_among(word, &["number"])));
        if is_numbered && number.is_integer() && !self.has_measure && self.pairs.meaning(phrase.last).is_counter {
            self.pairs.add(&phrase.last.to_ascii_lowercase(), number.value, Proof::Counter);
            return Some(number.rest);
        }
        let Meaning { is_counter, is_metric } = self.pairs.meaning(word);
        // In `skipped iterations: 0`, the word before is part of the name.
        let is_tally = word.ends_with('s') && tie != Tie::Equals && !is_among(phrase.last, &["global", "total"]);
        // `Start epoch 3` announces one, and `start epoch: 3` is a setting.
        let is_announced = tie == Tie::Space && phrase.last.eq_ignore_ascii_case("start");
        let is_qualified = phrase.count > 0 && (is_tally || (is_among(phrase.last, &NOT_PROGRESS) && !is_announced));
        let is_counter = is_counter && !is_qualified && self.pairs.is_counter(word, number.value);
        if is_counter && self.is_about_best && !self.is_new_best {
            self.pairs.add(&format!("best {word}"), number.value, Proof::Nearness);
            return Some(number.rest);
        }
        // nnU-Net prints a score for each class, and there is often just one.
        let is_lone_score = is_metric && number.rest.starts_with(if number.is_integer() { ".]" } else { "]" });
        if in_brackets.is_some() && !is_lone_score && (!is_counter || number.rest.starts_with(',')) {
            return None;
        }
        let (is_known, is_integer, next) = (is_counter || is_metric, number.is_integer(), number.rest.trim_start());
        let fills_cell =
            phrase.is_in_cell && phrase.count < 2 && (next.starts_with('|') || (next.is_empty() && self.has_measure));
        // Loguru names the function and the line that logged, as in `train:58`.
        let is_place = || word.contains('.') || !(self.has_begun() || (is_known && !words::is_split(word)));
        let proof = match tie {
            _ if is_among(word.rsplit(['_', '.']).next()?, &NOT_MEASURES) => return None,
            Tie::TightColon if is_integer && is_place() => return None,
            Tie::Loose if is_integer && !is_known && is_prose(next) => return None,
            Tie::Equals | Tie::TightColon | Tie::Loose => Proof::Sure,
            Tie::Space if is_counter => Proof::Counter,
            Tie::Space if fills_cell => Proof::Sure,
            // Many games give whole rewards.
            Tie::Space if is_integer && self.pairs.has_counter() && words::is_gain(word) => Proof::Sure,
            Tie::Space if is_integer => return None,
            Tie::Space if is_metric => Proof::Sure,
            Tie::Space => Proof::Nearness,
        };
        let value = match number.total {
            Some(total @ 1..) if is_metric => Value::float(number.value.as_float()? / total as f64, Span::default()),
            Some(_) if !is_counter => return None,
            _ => number.value,
        };

        let words_before = match tie {
            // In `actor loss=1 critic loss=2`, only the word before tells the second from the first.
            Tie::Equals if phrase.count > 0 && is_metric && self.pairs.has(word) && held_out(phrase.last).is_none() => {
                1
            }
            Tie::Equals if !is_qualified || !self.pairs.meaning(word).is_counter => 0,
            _ if is_counter => usize::from(is_among(phrase.last, &["global", "total"])),
            _ if phrase.count < NAME_WORDS - usize::from(tie == Tie::Space) => phrase.count,
            Tie::Loose if phrase.count < LONG_NAME_WORDS && (phrase.is_in_cell || phrase.last == "per") => phrase.count,
            _ if is_qualified && self.pairs.meaning(word).is_counter => 1,
            _ => usize::from(words::is_split(phrase.last.trim_end_matches('.'))),
        };
        let mut start = phrase.from;
        for _ in words_before..phrase.count {
            let (word, after) = start.split_once(' ')?;
            self.label(word);
            start = after;
        }
        let name = start.get(..(start.len() + word.len()).checked_sub(text.len())?)?;
        match proof {
            Proof::Counter => self.pairs.add(&name.to_ascii_lowercase(), value, proof),
            _ if is_counter => self.pairs.add(name, value, proof),
            _ if split_after(number.rest).is_some() => return Some(self.for_splits(name, value, number.rest, proof)),
            _ => self.measure(name, value, proof),
        }
        Some(number.rest)
    }

    /// Reads a measure whose values each have their split after them, as in `loss 0.5 (train), 0.7 (dev)`.
    fn for_splits(&mut self, name: &str, mut value: Value, mut rest: &'a str, proof: Proof) -> &'a str {
        while let Some((split, after)) = split_after(rest) {
            let outer = self.section;
            self.label(split);
            self.measure(name, value, proof);
            (self.section, self.hint) = (outer, None);
            let next =
                Number::at(after.trim_start_matches([',', ' ', '/'])).filter(|own| split_after(own.rest).is_some());
            let Some(next) = next else { return after };
            (value, rest) = (next.value, next.rest);
        }
        rest
    }

    /// Reads `key': value`, an entry of a dict or of JSON whose opening `quote` came just before `text`.
    fn entry(&mut self, text: &'a str, quote: char) -> Option<&'a str> {
        let (key, after) = text.split_at(text.bytes().take(NAME_BYTES).position(|byte| char::from(byte) == quote)?);
        let value = after[1..].strip_prefix(':')?.trim_start();
        let (number, rest) = match value.chars().next()? {
            '{' if self.keys.len() < DEPTH => {
                self.keys.push(key);
                (None, &value[1..])
            }
            '{' => (None, after_closing(&value[1..], b'{', b'}')),
            '[' => (None, after_closing(&value[1..], b'[', b']')),
            quote @ ('\'' | '"') => {
                let (string, rest) = value[1..].split_once(quote).unwrap_or_default();
                let is_id = matches!(string.as_bytes(), [b'0', b'0'..=b'9', ..]);
                (numbers::whole(string).filter(|_| !is_id), rest)
            }
            _ => Number::at(value).map_or((None, value), |number| (Some(number.value), number.rest)),
        };
        if let Some(number) = number.filter(|_| !key.is_empty()) {
            let key = self.without_logger(key);
            match [&self.keys[..], &[key]].concat().join(self.separator) {
                name if self.pairs.is_counter(&name, number) => self.pairs.push(&name, number),
                name => self.measure(&name, number, Proof::Sure),
            }
        }
        Some(rest)
    }

    /// In its JSON, fairseq puts the logger's name before some keys.
    fn without_logger(&self, key: &'a str) -> &'a str {
        let Section::Logger(logger) = self.section else { return key };
        key.strip_prefix(logger).and_then(|key| key.strip_prefix('_')).unwrap_or(key)
    }

    /// Adds a number that is no counter, under the section that it stands in.
    fn measure(&mut self, name: &str, value: Value, proof: Proof) {
        // `Saved the best model (val_loss=0.5)` repeats a value, and is no point of that metric.
        if self.is_about_best && !self.has_begun() && !words::has_any(name, &["best"]) {
            return self.measure(&format!("best {name}"), value, proof);
        }
        let own_split = words::of(name).find_map(held_out);
        let needs_no_label = || own_split.is_some() || words::has_any(name, &["train", "training", "lr"]);
        let prefix = match self.section {
            Section::Logger(logger) => Some(logger),
            Section::HeldOut(split) if !needs_no_label() => Some(split),
            _ => self.hint.filter(|_| self.pairs.has(name)),
        };
        match prefix {
            Some(prefix) => self.pairs.add(&format!("{prefix}{}{name}", self.separator), value, proof),
            None => self.pairs.add(name, value, proof),
        }
        // In "val Loss: 0.5 Acc: 0.9" the first word speaks of both.
        if let Some((first, _)) = name.split_once(' ').filter(|_| !self.has_measure) {
            self.label(first);
        }
        (self.hint, self.has_measure) = (own_split.or(self.hint), true);
    }
}
