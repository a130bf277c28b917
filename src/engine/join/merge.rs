//! Merging sequences of rows from their ends.
//!
//! The last row of all is the one with the highest key among the last rows of each sequence, and so on backward. Each
//! sequence keeps its own order, so no row is lost where a key repeats or falls, and an epoch's one validation row
//! meets the last of that epoch's training rows.

use std::collections::VecDeque;
use std::ops::Range;

use crate::record::{Kind, Value};
use crate::table::{Pick, Picks};

/// What rows are ordered by. The sequence that comes later wins a tie.
pub type Key = u128;

/// The key of a row that has none. It stays just before the next row of its sequence, and shares a row with no other.
pub const NO_KEY: Key = Key::MAX;

/// A sequence whose rows are used up, while its file has earlier ones that may come next.
pub struct RanOut(pub usize);

/// Some rows of each of several sequences, and their keys.
pub struct Sequences<K> {
    pub rows: Vec<Range<usize>>,
    /// For each sequence, whether it has rows before those.
    pub have_earlier: Vec<bool>,
    /// The key of a row, given its sequence and its number.
    pub key: K,
}

impl<K: Fn(usize, usize) -> Key> Sequences<K> {
    /// Sequences of these lengths, with no earlier rows.
    pub fn whole(lens: impl Iterator<Item = usize>, key: K) -> Self {
        let rows: Vec<_> = lens.map(|len| 0..len).collect();
        Self { have_earlier: vec![false; rows.len()], rows, key }
    }

    /// The last `n` rows in order, each from one sequence.
    pub fn last(&self, n: usize) -> Result<Picks, RanOut> {
        let mut heads = self.heads();
        let mut ran_out = None;
        let mut picks = Vec::with_capacity(n.min(self.rows.iter().map(Range::len).sum()));
        while picks.len() < n {
            ran_out.map_or(Ok(()), |sequence| Err(RanOut(sequence)))?;
            let Some((_, sequence, row)) = heads.pop() else { break };
            picks.push((sequence, row));
            match self.head_before((sequence, row)) {
                Some(next) => heads.push(next),
                None => ran_out = Some(sequence as usize).filter(|&sequence| self.have_earlier[sequence]),
            }
        }
        picks.reverse();
        Ok(Picks { picks, ends: Vec::new() })
    }

    /// The last `n` rows in order that are `kept`, where the ends of sequences with equal keys share a row.
    ///
    /// Two picks that `clash` get a row each.
    pub fn last_shared(
        &self,
        n: usize,
        clash: impl Fn(Pick, Pick) -> bool,
        mut kept: impl FnMut(&[Pick]) -> bool,
    ) -> Result<Picks, RanOut> {
        let mut heads = self.heads();
        let mut ran_out = None;
        let mut ties = Vec::new();
        // Rows are found last to first. Reversing `picks` afterwards turns each row's start into its end.
        let (mut picks, mut starts) = (Vec::new(), Vec::new());
        while starts.len() < n {
            ran_out.map_or(Ok(()), |sequence| Err(RanOut(sequence)))?;
            let Some((key, sequence, row)) = heads.pop() else { break };
            ties.clear();
            ties.push((sequence, row));
            while let Some((_, sequence, row)) = heads.pop_at(key) {
                ties.push((sequence, row));
            }
            let mut rest = &ties[..];
            while !rest.is_empty() && starts.len() < n {
                let clashes = |&index: &usize| rest[..index].iter().any(|&other| clash(other, rest[index]));
                let row;
                (row, rest) = rest.split_at((1..rest.len()).find(clashes).unwrap_or(rest.len()));
                if kept(row) {
                    starts.push(picks.len() as u32);
                    picks.extend(row);
                }
            }
            for &pick in &ties {
                match self.head_before(pick) {
                    Some(next) => heads.push(next),
                    None if self.have_earlier[pick.0 as usize] => ran_out = Some(pick.0 as usize),
                    None => {}
                }
            }
        }
        picks.reverse();
        starts.reverse();
        starts.iter_mut().for_each(|start| *start = picks.len() as u32 - *start);
        Ok(Picks { picks, ends: starts })
    }

    /// Cuts whole sequences into about `count` stretches that can be merged apart. Keys that fall leave one stretch.
    pub fn stretches(&self, count: usize) -> Vec<Vec<Range<usize>>> {
        const SAMPLES_EACH: usize = 64;
        let sequences = || self.rows.iter().cloned().enumerate();
        let keys_of = |(sequence, rows): (usize, Range<usize>), stride| {
            rows.step_by(stride).map(move |row| (self.key)(sequence, row))
        };
        if count < 2 || !sequences().all(|sequence| keys_of(sequence, 1).is_sorted()) {
            return vec![self.rows.clone()];
        }
        let stride = self.rows.iter().map(Range::len).sum::<usize>().div_ceil(count * SAMPLES_EACH).max(1);
        let mut samples: Vec<_> = sequences().flat_map(|sequence| keys_of(sequence, stride)).collect();
        samples.sort_unstable();
        let pivots = samples.iter().step_by(samples.len().div_ceil(count).max(1)).skip(1);
        let mut rest = self.rows.clone();
        let mut up_to = |&pivot: &Key| {
            let cut = |(sequence, rest): (usize, &mut Range<usize>)| {
                let (mut low, mut high) = (rest.start, rest.end);
                while low < high {
                    let middle = low.midpoint(high);
                    (low, high) = if (self.key)(sequence, middle) < pivot { (middle + 1, high) } else { (low, middle) };
                }
                std::mem::replace(&mut rest.start, low)..low
            };
            rest.iter_mut().enumerate().map(cut).collect()
        };
        let mut stretches: Vec<_> = pivots.map(&mut up_to).collect();
        stretches.push(rest);
        stretches
    }

    fn heads(&self) -> Heads {
        let last_rows = self.rows.iter().zip(0..).map(|(rows, sequence)| (sequence, rows.end as u32));
        let mut heads: Vec<_> = last_rows.filter_map(|end| self.head_before(end)).collect();
        heads.sort_unstable();
        Heads(heads.into())
    }

    /// The row before `pick` in its sequence, with its key.
    #[inline]
    fn head_before(&self, (sequence, row): Pick) -> Option<Head> {
        let has_more = row as usize > self.rows[sequence as usize].start;
        has_more.then(|| ((self.key)(sequence as usize, row as usize - 1), sequence, row - 1))
    }
}

/// The last row of a sequence that is not yet picked, as its key, its sequence and its number.
type Head = (Key, u32, u32);

/// The heads of the sequences, from the lowest up.
///
/// Writers mostly take turns, or one leads for long. A new head then goes to either end, which a heap cannot exploit.
struct Heads(VecDeque<Head>);

impl Heads {
    #[inline(always)]
    fn pop(&mut self) -> Option<Head> {
        self.0.pop_back()
    }

    /// Takes the highest head if it can share a row with one that has `key`.
    #[inline(always)]
    fn pop_at(&mut self, key: Key) -> Option<Head> {
        self.0.back().filter(|head| head.0 == key && key != NO_KEY)?;
        self.pop()
    }

    #[inline(always)]
    fn push(&mut self, head: Head) {
        let is_below = |other: &Head| (other.0, other.1) < (head.0, head.1);
        if self.0.back().is_none_or(is_below) {
            self.0.push_back(head);
        } else if !is_below(&self.0[0]) {
            self.0.push_front(head);
        } else {
            self.0.insert(self.0.partition_point(is_below), head);
        }
    }
}

/// The key of a row whose one counter is an integer with these `bits`.
#[inline(always)]
pub fn key_of_int(bits: u64) -> Key {
    Key::from(bits ^ 1 << 63) << 64
}

/// The key of a row by its `counters`, of which there are one or two.
#[inline]
pub fn key_of(counters: impl Iterator<Item = Option<Value>>) -> Key {
    let mut counters = counters.map(|counter| counter.filter(|value| value.as_float().is_some_and(f64::is_finite)));
    match (counters.next().flatten(), counters.next()) {
        // A step in two parts, so that both a large integer and half an epoch are exact.
        (Some(Value { kind: Kind::Int, bits, .. }), None) => key_of_int(bits),
        (Some(step), None) => ((step.as_float().unwrap_or_default() * 2_f64.powi(64)) as i128) as Key ^ 1 << 127,
        (Some(coarse), Some(Some(fine))) => {
            let [coarse, fine] =
                [coarse, fine].map(|counter| Key::from(ordered(counter.as_float().unwrap_or_default())));
            coarse << 64 | fine
        }
        _ => NO_KEY,
    }
}

/// Bits that compare as the floats do.
#[inline]
pub fn ordered(number: f64) -> u64 {
    if number.is_sign_negative() { !number.to_bits() } else { number.to_bits() | 1 << 63 }
}
