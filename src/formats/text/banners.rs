//! Lines such as `==== Validation ====`, where nothing else tells the rows of a validation from those of training.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::pairs::Pairs;
use super::tokens::{LEVELS, held_out, is_among};
use crate::base::words;

/// What else a banner may say. With any other word, such as `finished`, it may be about the rows above it.
const WORDS: [&str; 16] = [
    "start", "starting", "begin", "run", "running", "epoch", "phase", "stage", "mode", "on", "the", "set", "data",
    "model", "metrics", "results",
];

/// What the rows below a line are about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Banner {
    Training,
    HeldOut(&'static str),
}

impl Banner {
    /// Knows a line that names one split and says little else, and the heading of an epoch.
    pub fn of(text: &str) -> Option<Self> {
        let message = text.rsplit(" - ").next()?;
        let message = LEVELS.iter().find_map(|level| Some(message.split_once(level)?.1)).unwrap_or(message);
        let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
        let mut telling = words::of(message).filter(|word| !is_number(word) && !is_among(word, &WORDS));
        let Some(word) = telling.next() else { return words::has_any(message, &["epoch"]).then_some(Self::Training) };
        telling.next().is_none().then_some(())?;
        let banner = held_out(word).map(Self::HeldOut).or(words::is_split(word).then_some(Self::Training))?;
        // `val 0.5` is a row.
        let is_decimal = |bytes: &[u8]| bytes[0] == b'.' && bytes[1].is_ascii_digit();
        (!message.split_once(word)?.1.as_bytes().windows(2).any(is_decimal)).then_some(banner)
    }
}

/// The banners in the head of a console, each with what is printed below it.
#[derive(Default)]
pub struct Sections(Vec<Section>);

struct Section {
    banner: Banner,
    measures: HashSet<Arc<str>>,
    /// The last value of each counter.
    counts: HashMap<Arc<str>, f64>,
}

impl Sections {
    pub fn see_banner(&mut self, banner: Banner) {
        self.0.pop_if(|last| last.measures.is_empty());
        self.0.push(Section { banner, measures: HashSet::default(), counts: HashMap::default() });
    }

    pub fn see_row(&mut self, pairs: &Pairs) {
        if let Some(section) = self.0.last_mut().filter(|_| pairs.has_metric() && !names_a_split(pairs)) {
            section.measures.extend(pairs.measures().map(Arc::from));
            section.counts.extend(pairs.counters().filter_map(|(name, value)| Some((name.into(), value.as_float()?))));
        }
    }

    /// Whether training has been announced, and not yet for a second time.
    pub fn are_open(&self) -> bool {
        self.0.iter().filter(|section| section.banner == Banner::Training).count() == 1
    }

    /// The names that both training and the validation after it print, if a banner then announces training again.
    pub fn shared_names(&self) -> HashSet<Arc<str>> {
        let mut rounds = self.0.chunk_by(|_, next| next.banner != Banner::Training);
        // More may be printed below the last banner.
        rounds.next_back();
        let mut shared = HashSet::default();
        for round in rounds.filter(|round| round[0].banner == Banner::Training) {
            let (training, held_out) = (&round[0], &round[1..]);
            if held_out.iter().any(|section| section.goes_on_from(training)) {
                return HashSet::default();
            }
            shared.extend(held_out.iter().flat_map(|own| own.measures.intersection(&training.measures)).cloned());
        }
        shared.retain(|name| !words::is_setting(name));
        shared
    }
}

impl Section {
    /// Whether it counts further than `training`, which has then been taken up again without a banner.
    fn goes_on_from(&self, training: &Self) -> bool {
        self.counts.iter().any(|(name, count)| training.counts.get(name).is_some_and(|reached| count > reached))
    }
}

/// Whether a row says for itself what it is about, as one with `loss` and `val_loss` does.
pub fn names_a_split(pairs: &Pairs) -> bool {
    pairs.measures().any(words::has_split)
}
