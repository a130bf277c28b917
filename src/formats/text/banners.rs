//! Lines such as `==== Validation ====`, where nothing else tells the rows of a validation from those of training.
//!
//! A banner is about the block of numbers right below it. Any other line of words ends that block, and no block is
//! longer than those in the head of the file.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::pairs::Pairs;
use super::tokens::{LEVELS, held_out, is_among};
use crate::base::words;

/// How far below its banner a row may stand. It bounds what a tail has to look back over.
pub const REACH: u64 = 128 << 10;
/// What else a banner may say. With any other word, such as `finished`, it may be about the rows above it.
const WORDS: [&str; 16] = [
    "start", "starting", "begin", "run", "running", "epoch", "phase", "stage", "mode", "on", "the", "set", "data",
    "model", "metrics", "results",
];

/// What a line says about the rows below it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Banner {
    /// It names training, or only an epoch.
    Training,
    HeldOut(&'static str),
    /// It is no banner, and ends the block of one.
    End,
}

impl Banner {
    /// `None` for a line that may stand in a block: one without letters, or with a decimal and no word for a split.
    pub fn of(text: &str) -> Option<Self> {
        let message = without_logger(text);
        let is_decimal = |bytes: &[u8]| bytes[0] == b'.' && bytes[1].is_ascii_digit();
        if message.as_bytes().windows(2).any(is_decimal) || !message.contains(char::is_alphabetic) {
            return names_a_split(message).then_some(Self::End);
        }
        let has_epoch = words::has_any(message, &["epoch"]);
        let is_count = |word: &str| has_epoch && word.bytes().all(|byte| byte.is_ascii_digit());
        let mut telling = words::of(message).filter(|word| !is_count(word) && !is_among(word, &WORDS));
        Some(match (telling.next(), telling.next()) {
            (None, _) if has_epoch => Self::Training,
            (Some(word), None) if held_out(word).is_none() && words::is_split(word) => Self::Training,
            (Some(word), None) => held_out(word).map_or(Self::End, Self::HeldOut),
            _ => Self::End,
        })
    }
}

fn names_a_split(text: &str) -> bool {
    // Every row of a log with banners is asked, and most have not even these letters.
    let is_telling = |bytes: &[u8]| [b"rai", b"dev"].iter().any(|own| bytes.eq_ignore_ascii_case(*own));
    (words::may_be_held_out(text.as_bytes()) || !text.is_ascii() || text.as_bytes().windows(3).any(is_telling))
        && (words::has_split(text) || words::of(text).any(|word| held_out(word).is_some()))
}

/// What follows the time, the level and the name that a logger has put before `text`.
fn without_logger(text: &str) -> &str {
    let has_capitals = text.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase));
    match LEVELS.iter().filter(|_| has_capitals).find_map(|level| text.split_once(level)) {
        Some((_, message)) => message.rsplit(" - ").next().unwrap_or(message),
        None => text,
    }
}

/// What the head of a console has shown its banners to be needed for.
#[derive(Default, PartialEq)]
pub struct Blocks {
    /// The names that only the banner above them shows to be of training or of a validation.
    pub names: HashSet<Arc<str>>,
    /// The most lines below the banner of a validation that have led up to one of them.
    pub lines: usize,
}

/// A line that is a banner or ends a block, as seen from some place below it.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub banner: Banner,
    pub start: u64,
    /// How many lines have come since.
    pub lines: usize,
}

/// The banners in the head of a console, each with what is printed from there to the next.
#[derive(Default)]
pub struct Sections(Vec<Section>);

#[derive(Default)]
struct Section {
    is_training: bool,
    /// Whether its block has ended. Training's goes on to the next banner.
    has_ended: bool,
    /// How many lines below its banner the last row of its block stands.
    lines: usize,
    /// How often each name stands in its block.
    measures: HashMap<Arc<str>, usize>,
    /// The last value of each counter in its block.
    counts: HashMap<Arc<str>, f64>,
    /// The names after its block, in lower case.
    later: HashSet<String>,
}

impl Sections {
    /// Takes in what a line says, which comes before the row of that line.
    pub fn see_line(&mut self, banner: Banner) {
        if banner != Banner::End {
            self.0.pop_if(|last| last.measures.is_empty());
            self.0.push(Section { is_training: banner == Banner::Training, ..Section::default() });
        } else if let Some(section) = self.0.last_mut() {
            section.has_ended = !section.is_training;
        }
    }

    /// Takes in a row that stands so many `lines` below the last line that has said anything.
    pub fn see_row(&mut self, pairs: &Pairs, lines: usize) {
        let Some(section) = self.0.last_mut().filter(|_| pairs.has_metric()) else { return };
        if section.has_ended {
            return section.later.extend(pairs.measures().map(str::to_lowercase));
        }
        section.lines = lines;
        pairs.measures().for_each(|name| *section.measures.entry(name.into()).or_default() += 1);
        let named = pairs.counters().filter_map(|(name, value)| Some((name.into(), value.as_float()?)));
        section.counts.extend(pairs.leads.named().map(|(name, count)| (name.into(), count as f64)).chain(named));
    }

    /// Whether training has been announced, and not yet for a second time.
    pub fn are_open(&self) -> bool {
        self.0.iter().filter(|section| section.is_training).count() == 1
    }

    /// Goes by the validations that print only names of the training before them, and after which that is announced again.
    pub fn blocks(&self) -> Blocks {
        let mut rounds = self.0.chunk_by(|_, next| !next.is_training);
        // More may be printed below the last banner.
        rounds.next_back();
        let mut blocks = Blocks::default();
        for (training, held_out) in rounds.filter_map(<[_]>::split_first).filter(|(first, _)| first.is_training) {
            for section in held_out {
                let names = || section.measures.keys();
                if !names().all(|name| training.measures.contains_key(name)) {
                    continue;
                } else if names().any(|name| section.may_be_training(name, training)) {
                    return Blocks::default();
                }
                blocks.names.extend(names().filter(|name| !words::is_setting(name)).cloned());
                blocks.lines = blocks.lines.max(section.lines);
            }
        }
        blocks
    }
}

impl Section {
    /// Whether the `name` in its block may still be that of the `training` before it, going on or being summed up.
    fn may_be_training(&self, name: &str, training: &Self) -> bool {
        let counts_anew = |(counter, count): (_, &f64)| training.counts.get(counter).is_some_and(|last| count <= last);
        let own = name.to_lowercase();
        !self.counts.iter().all(counts_anew)
            || (self.counts.is_empty() && self.measures[name] > 1)
            || self.later.iter().any(|later| later.ends_with(&own) && words::is_held_out(later))
    }
}
