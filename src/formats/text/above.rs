//! The counters that a row takes from the lines above it, such as the heading `Epoch 3`.
//!
//! They are always found by looking back, so it cannot matter where a scan has started. Each look ends where the last
//! one began.

use super::line;
use super::outline::{Counter, Outline, Reach};
use super::pairs::{LeadForm, Pairs};
use super::screen::{End, Piece, Screen};
use super::shapes::{Bar, Trace, is_code};
use crate::base::error::Result;
use crate::base::words;
use crate::record::Value;

/// A counter or a header holds for so many bytes below its line, which bounds what a tail has to read.
pub const REACH: u64 = 4 << 20;

/// The last count of each of a log's counters.
pub struct Above<'a> {
    outline: &'a Outline,
    known: [Known; 2],
    pairs: Pairs,
}

/// A counter's value, and where the line starts that has it.
type Sighting = (Value, u64);

/// What the last look for one counter has found.
#[derive(Clone, Copy, Default)]
struct Known {
    /// The end of the piece that it was made for.
    end: u64,
    /// The last count before that piece, which holds for each row in it.
    before: Option<Sighting>,
    /// The last count up to its end.
    last: Option<Sighting>,
}

impl<'a> Above<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        Self { outline, known: Default::default(), pairs: Pairs::default() }
    }

    /// Adds to `row`, which is in `piece`, the counters that it lacks.
    pub fn complete(&mut self, row: &mut Pairs, piece: &Piece, screen: &mut Screen) -> Result<()> {
        let (counters, mut found) = (&self.outline.counters, [None; 2]);
        for (index, counter) in counters.iter().enumerate() {
            let is_coarser = |(own, _): (&str, _)| words::counter(&counter.name) < words::counter(own);
            let is_lacking = match counter.reach {
                Reach::OwnRow => false,
                Reach::Uncounted => !row.has_counter(),
                Reach::Heading => row.counters().all(is_coarser),
            };
            if is_lacking {
                found[index] = self.last(index, piece, screen)?;
            }
        }
        // A batch of the last epoch says nothing about a row under the heading of this one.
        let since = found[0].map_or(0, |(_, start)| start);
        for (counter, sighting) in counters.iter().zip(found).rev() {
            if let Some((value, _)) = sighting.filter(|&(_, start)| start >= since) {
                row.prepend_counter(&counter.name, value);
            }
        }
        Ok(())
    }

    /// The last count before `piece` of the counter at `index`.
    fn last(&mut self, index: usize, piece: &Piece, screen: &mut Screen) -> Result<Option<Sighting>> {
        let (known, floor) = (&mut self.known[index], piece.bytes.start.saturating_sub(REACH));
        if known.end != piece.bytes.end {
            let mut count = |piece: &Piece| count(&self.outline.counters[index], self.outline, piece, &mut self.pairs);
            let before = screen.look_back(known.end.max(floor)..piece.bytes.start, &mut count)?.or(known.last);
            *known = Known { end: piece.bytes.end, before, last: count(piece).or(before) };
        }
        Ok(known.before.filter(|&(_, start)| start >= floor))
    }
}

/// The value that `piece` gives `counter` for the rows below it. A line that is drawn over gives none.
fn count(counter: &Counter, outline: &Outline, piece: &Piece, pairs: &mut Pairs) -> Option<Sighting> {
    let text = outline.split(piece).1;
    let may_have_it = || outline.leads != LeadForm::default() || mentions(text, &counter.name);
    if piece.end != End::Line || !may_have_it() || is_code(text) || Trace::of(text).is_place() {
        return None;
    }
    pairs.clear();
    match Bar::find(text) {
        Some(bar) if bar.rest.is_empty() => line::read(&[bar.description, bar.statistics], "/", pairs),
        bar => line::read(&[bar.map_or(text, |bar| bar.rest)], "/", pairs),
    }
    if pairs.measures().next().is_some() {
        pairs.count_leads(outline.leads);
    }
    let (_, value) = pairs.counters().find(|(name, _)| name.eq_ignore_ascii_case(&counter.name))?;
    Some((value, piece.bytes.start))
}

/// Whether `text` can have a counter called `name`, which is much cheaper to tell than whether it has.
fn mentions(text: &str, name: &str) -> bool {
    let word = words::of(name).last().unwrap_or(name).as_bytes();
    // Several writers have their own words for the epoch and the step.
    text.as_bytes().windows(word.len()).any(|own| own.eq_ignore_ascii_case(word))
        || text.contains("Train")
        || text.contains('第')
        || text.starts_with("s:")
        || text.starts_with("[train")
}
