//! The fast path: a line that is an earlier one with other numbers in it has that one's names.
//!
//! A template is a line with a hole for each of its named numbers. It knows none of the rules of [`line::read`], and
//! learns by experiment instead: the line is read with the shortest numbers in its holes and with the longest, and the
//! template stands only if both give the same names, each with the number of its hole. The same trial shows whether
//! the other digits, such as those of a timestamp, may change too.

use std::ops::Range;

use super::line;
use super::pairs::Pairs;
use crate::record::{Kind, Value};
use crate::syntax::number;

/// How many kinds of line are remembered.
const TEMPLATES: usize = 4;
/// The longest integer and float that a hole takes, which the trial covers.
const LONGEST: [usize; 2] = [18, 24];
/// The fewest and the most lines that are read in full between two lessons. A lesson costs as much as three to five.
const WAIT: Range<u32> = 8..1024;

/// No text has this byte.
const ANY_DIGIT: u8 = 0xFF;

/// Reads lines as [`line::read`] does, and remembers their templates.
pub struct Templates {
    known: Vec<Template>,
    learns: bool,
    /// How many lines are still to be read in full before the next lesson.
    left: u32,
    /// What `left` starts from. It doubles with each lesson, and shrinks with each line that fits.
    wait: u32,
}

struct Template {
    /// The line, with [`ANY_DIGIT`] for each digit that may change.
    line: Vec<u8>,
    /// Where each of `pairs` has its number in the line, and of what kind that is.
    holes: Vec<(Range<usize>, Kind)>,
    pairs: Pairs,
}

impl Templates {
    pub fn new(learns: bool) -> Self {
        Self { known: Vec::new(), learns, left: WAIT.start, wait: WAIT.start }
    }

    /// Replaces `pairs` by those of `text`. The `separator` must always be the same.
    pub fn read(&mut self, text: &str, separator: &str, pairs: &mut Pairs) {
        if self.known.iter_mut().any(|template| template.fill(text.as_bytes(), pairs).is_some()) {
            self.wait = WAIT.start.max(self.wait - 1);
            return;
        }
        pairs.clear();
        line::read(&[text], separator, pairs);
        self.left = self.left.saturating_sub(1);
        if self.left == 0 && self.learns && pairs.is_row() {
            self.wait = WAIT.end.min(2 * self.wait);
            self.left = self.wait;
            self.known.splice(..0, Template::learn(text, separator, pairs));
            self.known.truncate(TEMPLATES);
        }
    }
}

impl Template {
    /// The template of `text`, which has `pairs`, if it passes the trial.
    fn learn(text: &str, separator: &str, pairs: &Pairs) -> Option<Self> {
        let line = text.as_bytes();
        let starts = (1..line.len()).filter(|&at| b" \t=:'\"".contains(&line[at - 1]));
        let mut numbers = starts.filter_map(|at| Some((at, number::scan::<true>(line, at)?)));
        let mut hole = |value: Value| {
            let (start, (_, end)) = numbers.find(|(_, (own, _))| is_same(*own, value))?;
            // Whether `1,000` or `1.2.3` is one number depends on its digits.
            let goes_on = matches!(line[end..], [b',' | b'.', b'0'..=b'9', ..]);
            (!goes_on).then_some((start..end, value.kind))
        };
        let holes: Vec<_> = pairs.iter().map(|(_, value)| hole(value)).collect::<Option<_>>()?;
        let mut template = Self { line: with_any_digits(line), holes, pairs: Pairs::default() };
        template.pairs.copy(pairs);
        if !template.holes.is_sorted_by(|(a, _), (b, _)| a.end < b.start) {
            return None;
        } else if template.passes_trial(separator) {
            return Some(template);
        }
        template.line = line.into();
        template.passes_trial(separator).then_some(template)
    }

    fn passes_trial(&mut self, separator: &str) -> bool {
        let shortest = |_, kind| if kind == Kind::Int { "0".into() } else { "0.0".into() };
        let longest = |hole: usize, kind| match kind {
            Kind::Int => format!("-9{hole:016}"),
            _ => format!("-9.{hole:06}0000000001e-101"),
        };
        let (mut read, mut filled) = (Pairs::default(), Pairs::default());
        [self.rewritten(shortest, b'0'), self.rewritten(longest, b'9')].iter().all(|text| {
            read.clear();
            line::read(&[&String::from_utf8_lossy(text)], separator, &mut read);
            self.fill(text, &mut filled).is_some() && read.is_same(&filled)
        })
    }

    /// The line with a `number` in each hole and `digit` for the digits that may change.
    fn rewritten(&self, number: impl Fn(usize, Kind) -> String, digit: u8) -> Vec<u8> {
        let change = |&byte: &u8| if byte == ANY_DIGIT { digit } else { byte };
        let (mut text, mut at) = (Vec::new(), 0);
        for (index, (hole, kind)) in self.holes.iter().enumerate() {
            text.extend(self.line[at..hole.start].iter().map(change).chain(number(index, *kind).bytes()));
            at = hole.end;
        }
        text.extend(self.line[at..].iter().map(change));
        text
    }

    /// Gives `pairs` those of `text`, if that fits.
    fn fill(&mut self, text: &[u8], pairs: &mut Pairs) -> Option<()> {
        let after = |fixed: &[u8], at: usize| {
            let own = text.get(at..at + fixed.len())?;
            let agree = |(a, b): (&u8, &u8)| a == b || (a.is_ascii_digit() && *b == ANY_DIGIT);
            (own == fixed || own.iter().zip(fixed).all(agree)).then_some(at + fixed.len())
        };
        let (mut at, mut done) = (0, 0);
        for ((hole, kind), value) in self.holes.iter().zip(self.pairs.values_mut()) {
            let start = after(&self.line[done..hole.start], at)?;
            let (number, end) = number::scan::<true>(text, start).filter(|(number, _)| number.kind == *kind)?;
            // With four digits after an `e`, it is no number but a hash.
            let is_hash = || text[start..end].iter().rev().find(|byte| !byte.is_ascii_digit()) != Some(&b'.');
            let ends_in_four = end - start > 4 && text[end - 4..end].iter().all(u8::is_ascii_digit);
            if end - start > LONGEST[usize::from(*kind == Kind::Float)]
                || (*kind == Kind::Float && ends_in_four && is_hash())
            {
                return None;
            }
            (value.bits, at, done) = (number.bits, end, hole.end);
        }
        (after(&self.line[done..], at)? == text.len()).then(|| pairs.copy(&self.pairs))
    }
}

/// `line` with [`ANY_DIGIT`] for its digits, but for those that follow a letter in their word: `f1` is not `f2`.
fn with_any_digits(line: &[u8]) -> Vec<u8> {
    let mut is_name = false;
    let mark = |&byte: &u8| {
        let is_letter = byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii();
        is_name = is_letter || (is_name && (byte.is_ascii_digit() || b"./-@".contains(&byte)));
        if byte.is_ascii_digit() && !is_name { ANY_DIGIT } else { byte }
    };
    line.iter().map(mark).collect()
}

fn is_same(a: Value, b: Value) -> bool {
    (a.kind, a.bits) == (b.kind, b.bits)
}

#[cfg(test)]
mod tests {
    use super::{Pairs, Templates, line};

    #[test]
    fn a_line_that_fits_a_template_reads_as_it_does_in_full() {
        const LINES: [&str; 10] = [
            "{'loss': F, 'grad_norm': F, 'top5': F, 'epoch': I}",
            "{'loss': 'F', 'id': 'I'}",
            "2026-01-02 03:04:DD,DDD INFO step=I loss=F took Fs",
            "Epoch I/10, topD acc: F, correct: I/100",
            "[D, DDD] loss: F | n: I,DDD",
            "workers: I found F F F F and lr: F",
            "step:I/500 val_loss:F time:Ims",
            "iter I: loss F, time Fms, mfu F%",
            "s:I trl:F lr:F",
            "step=I time=F fD F",
        ];
        let (mut random, mut taught) = (fastrand::Rng::with_seed(1), 0);
        for pattern in LINES {
            let (mut templates, mut fast, mut plain) = (Templates::new(true), Pairs::default(), Pairs::default());
            for _ in 0..3000 {
                let mut spell = |char: char| match (char, random.u8(..8)) {
                    ('D', _) => random.digit(10).to_string(),
                    ('I', _) | ('F', 0) => (random.i64(..) >> random.u32(..64)).to_string(),
                    ('F', 1) => format!("{}e{}", random.u8(..), random.i16(..) >> random.u32(..16)),
                    ('F', _) => format!("{:.*}", random.usize(1..20), random.f64() * 4.0 - 1.0),
                    _ => char.to_string(),
                };
                // The `I` and the `F` of the logger's level stay letters.
                let text = pattern.split("INFO").map(|part| part.chars().map(&mut spell).collect::<String>());
                let text = text.collect::<Vec<_>>().join("INFO");
                templates.read(&text, "/", &mut fast);
                plain.clear();
                line::read(&[&text], "/", &mut plain);
                assert!(fast.is_same(&plain), "{text}");
            }
            taught += usize::from(!templates.known.is_empty());
        }
        assert!(taught >= 6, "{taught}");
    }
}
