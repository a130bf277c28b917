//! What the head of a console says about the rest: where its rows start, and what counts them.
//!
//! A job prints its settings, its model or its own source before it trains, and those have named numbers too. Training
//! shows in a line whose *shape*, the names of its numbers, comes again with a higher count.
//!
//! The survey stops at a point that depends only on the bytes before it. So a read, a tail and a follower all find the
//! same outline.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::banners::{Blocks, Sections};
use super::header::Header;
use super::pairs::{LeadForm, Leads, Pairs};
use super::rows::{self, Target};
use super::screen::Piece;
use super::shapes::{Rank, is_code};
use crate::base::error::Result;
use crate::base::words;
use crate::record::{Kind, Value};
use crate::source::Window;

/// The most bytes that are surveyed. A script that prints its own source can take a quarter of that.
const HEAD: u64 = 1 << 20;
/// A survey ends after so many rows with a counter or a metric, or after a quarter of them if a counter has risen.
const ROWS: usize = 256;

/// What holds for all of one file.
#[derive(Default, PartialEq)]
pub struct Outline {
    /// Nothing before this offset is a row.
    pub start: u64,
    /// At most two, the coarser first.
    pub counters: Vec<Counter>,
    /// The form of the integers that count its lines without a name, if it has such.
    pub leads: LeadForm,
    /// The names of the first table that it prints instead of naming each number.
    pub header: Option<Header>,
    pub blocks: Blocks,
    /// Whether a line that starts with `2: ` is one of task 2.
    has_tasks: bool,
    /// Whether more of the file can no longer change any of this.
    pub is_settled: bool,
}

/// A column that tells how far training has come.
#[derive(PartialEq)]
pub struct Counter {
    pub name: Arc<str>,
    pub reach: Reach,
}

/// Which rows take a counter from a line above them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// None, since it stands in tables, or is printed after the lines that it is about.
    OwnRow,
    /// Those without any counter.
    Uncounted,
    /// It stands on lines of its own, and so also goes to rows that have a finer counter.
    Heading,
}

impl Outline {
    /// Surveys the head of the file in `window`.
    pub fn of(window: &mut Window) -> Result<Self> {
        let mut outline = Self::default();
        loop {
            let (mut survey, span) = (Survey::default(), 0..window.source.len().min(HEAD));
            let end = rows::scan(None, &outline, window, span, Target::Survey(&mut survey))?;
            if survey.header.is_some() {
                outline.header = survey.header;
                continue;
            } else if !outline.has_tasks && survey.shows_tasks() {
                // Their numbers have passed for leads.
                outline.has_tasks = true;
                continue;
            }
            outline.is_settled = survey.has_enough() || end >= HEAD;
            survey.conclude(&mut outline);
            return Ok(outline);
        }
    }

    /// The marks of the process that printed `piece`, and what it printed.
    pub fn split<'a>(&self, piece: &'a Piece) -> (Rank<'a>, &'a str) {
        Rank::split(&piece.text, self.has_tasks)
    }

    /// The counter that is called `name`, in any case.
    pub fn counter(&self, name: &str) -> Option<&Counter> {
        self.counters.iter().find(|counter| counter.name.eq_ignore_ascii_case(name))
    }

    /// The column for `name`, which is one of `pairs`. `Epoch: 3` and `epoch 3` share that of the log's counter.
    pub fn spelling<'a>(&'a self, name: &'a str, pairs: &Pairs) -> &'a str {
        self.counter(name).filter(|counter| !pairs.has(&counter.name)).map_or(name, |counter| &counter.name)
    }
}

/// The lines of a file's head that have a counter or a metric.
#[derive(Default)]
pub struct Survey {
    rows: Vec<Line>,
    /// The lines that have nothing but a counter.
    headings: Vec<Line>,
    /// Those that were not kept count too.
    rows_seen: usize,
    has_risen: bool,
    pub sections: Sections,
    /// It ends the survey, which then starts again and can read the table's rows.
    header: Option<Header>,
}

/// What a survey keeps of a line.
struct Line {
    start: u64,
    /// A hash of the names of its measures.
    shape: u64,
    counts: Vec<Count>,
    leads: Leads,
    /// The number before it that may be the mark of a task.
    task: Option<u64>,
    has_metric: bool,
    /// The first of its metrics that is a decimal and could be no setting.
    metric: Option<f64>,
    is_held_out: bool,
    is_table: bool,
}

#[derive(Clone)]
struct Count {
    name: Arc<str>,
    value: f64,
    /// Where the heading starts that it was taken from.
    heading: Option<u64>,
}

impl Line {
    /// Whether `is_ahead` holds between one of its counts and the same counter of a `later` line.
    fn precedes(&self, later: &Self, is_ahead: fn(&f64, &f64) -> bool) -> bool {
        let is_same = |own: &Count, other: &Count| own.name.eq_ignore_ascii_case(&other.name);
        let is_behind =
            |own| later.counts.iter().any(|other| is_same(own, other) && is_ahead(&other.value, &own.value));
        self.counts.iter().any(is_behind)
    }

    fn rises_to(&self, later: &Self) -> bool {
        self.shape == later.shape && self.precedes(later, f64::gt)
    }

    /// Whether it is a result at the count of `other` under any name. nanoGPT prints `step 0` and then `iter 0`.
    fn is_level_with(&self, other: &Self) -> bool {
        let is_shared = |own: &Count| other.counts.iter().any(|count| count.value == own.value);
        self.metric.is_some() && self.tells_progress() && self.counts.iter().all(is_shared)
    }

    fn leads_up_to(&self, later: &Self) -> bool {
        let is_alike = self.shape == later.shape && self.leads.form == later.leads.form;
        is_alike && self.leads.named().lt(later.leads.named())
    }

    fn has_own_counter(&self) -> bool {
        self.counts.iter().any(|count| count.heading.is_none())
    }

    /// Whether a counter's name is singular. `epochs: 10` is a setting.
    fn tells_progress(&self) -> bool {
        self.counts.iter().any(|count| !count.name.ends_with('s'))
    }
}

impl Survey {
    /// It reads on for the banners, which may come only after a long epoch.
    pub fn has_enough(&self) -> bool {
        self.is_full() && (!self.sections.are_open() || self.rows_seen >= ROWS || self.header.is_some())
    }

    /// Whether it keeps no more lines.
    fn is_full(&self) -> bool {
        self.rows.len() >= if self.has_risen { ROWS / 4 } else { ROWS }
            || self.headings.len() >= 4 * ROWS
            || self.header.is_some()
    }

    /// Takes in a line without named numbers. A table after training has begun only repeats or sums up its rows.
    pub fn see_words(&mut self, start: u64, text: &str) {
        self.header =
            (!self.has_risen && !self.is_full()).then(|| Header::of(start, text)).flatten().filter(Header::is_counted);
    }

    /// Takes in the `pairs` of the line at `start`, which has the marks `rank` and then says `text`.
    pub fn see(&mut self, start: u64, rank: Rank, text: &str, pairs: &Pairs, is_table: bool) {
        let has_metric = pairs.has_metric() || (!pairs.is_row() && pairs.measures().count() >= 3);
        if !(has_metric || pairs.has_counter()) || (is_code(text) && !is_table) {
            return;
        }
        self.rows_seen += 1;
        if self.is_full() {
            return;
        }
        let count =
            |(name, value): (&str, Value)| Some(Count { name: name.into(), value: value.as_float()?, heading: None });
        let is_result = |&(name, value): &(&str, Value)| {
            value.kind == Kind::Float && words::is_metric(name) && !words::has_any(name, &["lr", "learning", "weight"])
        };
        let line = Line {
            start,
            shape: FixedState::default().hash_one(Vec::from_iter(pairs.measures())),
            counts: pairs.counters().filter_map(count).collect(),
            leads: pairs.leads,
            task: rank.task.and_then(|task| task.parse().ok()),
            has_metric,
            metric: pairs.iter().find(is_result).and_then(|(_, value)| value.as_float()),
            is_held_out: pairs.measures().any(words::is_held_out),
            is_table,
        };
        if pairs.measures().next().is_some() {
            self.has_risen = self.has_risen || self.rows.iter().any(|earlier| earlier.rises_to(&line));
            self.rows.push(line);
        } else if line.tells_progress() {
            self.headings.push(line);
        }
    }

    /// Whether the number before a colon names the process that printed a line, rather than counting the lines.
    fn shows_tasks(&self) -> bool {
        let marked: Vec<_> = self.rows.iter().filter(|row| row.task.is_some()).collect();
        let Some(last) = marked.last() else { return false };
        let alike: Vec<_> = marked.iter().filter(|row| row.shape == last.shape).collect();
        let mut steps = alike.windows(2).map(|rows| (rows[0], rows[1]));
        match last.has_own_counter() {
            true => alike.len() == 1 || steps.any(|(row, next)| next.task <= row.task || !row.rises_to(next)),
            false => steps.any(|(row, next)| next.task == row.task),
        }
    }

    /// Fills in where the rows start, and what counts them.
    fn conclude(mut self, outline: &mut Outline) {
        outline.blocks = self.sections.blocks();
        self.apply_headings();
        let led = || self.first_recurring(Line::leads_up_to);
        // The `step: 1000` of a checkpoint's message must not hide the training that a bare number has counted so far.
        let is_afterthought = |first: usize| {
            self.rows[first].counts.iter().all(|count| count.heading.is_some() && count.value > 1.0)
                && led().is_some_and(|led| led < first && self.rows[led].metric.is_some())
        };
        let counted = self.first_recurring(Line::rises_to);
        let counted = counted.or_else(|| self.first_counted(true).filter(|&first| !is_afterthought(first)));
        let first = match counted.or_else(|| self.first_counted(false).filter(|_| led().is_none())) {
            Some(first) => first,
            None => {
                let Some(first) = led().or_else(|| self.only_led()) else { return };
                outline.leads = self.rows[first].leads.form;
                self.count_by_leads(outline.leads);
                first
            }
        };
        // A validation before the first step has a shape of its own, which comes again only much later.
        let is_early = |row: &Line| {
            let is_before = row.precedes(&self.rows[first], f64::ge) || row.is_level_with(&self.rows[first]);
            row.has_metric && (row.has_own_counter() || (row.is_held_out && row.metric.is_some())) && is_before
        };
        let first = self.rows[..first].iter().position(is_early).unwrap_or(first);
        let (before, rows) = self.rows.split_at(first);

        // Results that vary before the first counter are no settings, but the batches of an epoch that is named after them.
        let varies = |row: &&Line| {
            let values = before.iter().filter(|other| other.shape == row.shape).filter_map(|other| other.metric);
            values.map(f64::to_bits).collect::<HashSet<_>>().len() >= 3
        };
        let mut batches =
            before.iter().filter(|row| row.metric.is_some() && !row.has_own_counter()).filter(varies).peekable();
        let heading = rows[0].counts.iter().find_map(|count| count.heading);
        outline.start = batches.peek().map_or(heading.unwrap_or(rows[0].start), |row| row.start);
        outline.counters = counters(rows, batches.any(|row| row.counts.is_empty() && !row.is_held_out));
    }

    /// Gives each row the counter of the last heading above it, unless that heading is more likely a setting.
    fn apply_headings(&mut self) {
        let is_credible = |&(index, heading): &(usize, &Line)| {
            let (earlier, later) = self.headings.split_at(index);
            // A first count needs no other to vouch for it, unless its name is also a pronoun.
            (heading.counts[0].value <= 1.0 && !heading.counts[0].name.eq_ignore_ascii_case("it"))
                || later.iter().any(|later| heading.rises_to(later))
                || earlier.last().is_some_and(|earlier| earlier.rises_to(heading))
        };
        let credible: Vec<_> = self.headings.iter().enumerate().filter(is_credible).map(|(_, line)| line).collect();
        for row in self.rows.iter_mut().filter(|row| !row.is_table) {
            let above = credible[..credible.partition_point(|heading| heading.start < row.start)].last();
            let Some((start, count)) = above.map(|heading| (heading.start, &heading.counts[0])) else { continue };
            if row.counts.iter().all(|own| words::counter(&own.name) > words::counter(&count.name)) {
                row.counts.insert(0, Count { heading: Some(start), ..count.clone() });
            }
        }
    }

    /// The first row that `leads_to` a later one.
    fn first_recurring(&self, leads_to: impl Fn(&Line, &Line) -> bool) -> Option<usize> {
        (0..self.rows.len())
            .find(|&index| self.rows[index + 1..].iter().any(|later| leads_to(&self.rows[index], later)))
    }

    /// The first metric with a counter, where none has risen yet. It may have to come again with the same count.
    fn first_counted(&self, must_recur: bool) -> Option<usize> {
        (0..self.rows.len()).find(|&index| {
            let (before, row, after) = (&self.rows[..index], &self.rows[index], &self.rows[index + 1..]);
            let recurs = |later: &Line| row.shape == later.shape && row.precedes(later, f64::ge);
            let was_uncounted = before.iter().any(|earlier| earlier.shape == row.shape && earlier.counts.is_empty());
            row.has_metric && row.tells_progress() && !was_uncounted && (!must_recur || after.iter().any(recurs))
        })
    }

    /// The first row with leads, if every row since has them and no shape has had the chance to show them rise.
    fn only_led(&self) -> Option<usize> {
        let first = self.rows.iter().position(|row| !row.leads.is_empty())?;
        let is_new = |row: &Line| self.rows.iter().filter(|other| other.shape == row.shape).count() == 1;
        self.rows[first..].iter().all(|row| !row.leads.is_empty() && is_new(row)).then_some(first)
    }

    fn count_by_leads(&mut self, form: LeadForm) {
        for row in &mut self.rows {
            let leads = row.leads.named().filter(|_| row.leads.form == form);
            row.counts =
                leads.map(|(name, value)| Count { name: name.into(), value: value as f64, heading: None }).collect();
        }
    }
}

/// The coarsest and the finest counter of `rows`. If they `trail` the lines that they are about, none goes to rows below.
fn counters(rows: &[Line], trail: bool) -> Vec<Counter> {
    let all = || rows.iter().flat_map(|row| row.counts.iter().map(move |count| (row, count)));
    let varies = |own: &Count| all().any(|(_, other)| other.name == own.name && other.value != own.value);
    let mut names: Vec<&str> = Vec::new();
    for (_, count) in all() {
        let is_new = names.iter().all(|name| words::counter(name) != words::counter(&count.name));
        if is_new && (!count.name.ends_with('s') || rows.len() == 1 || varies(count)) {
            names.push(&count.name);
        }
    }
    let counter = |name: Arc<str>| {
        let uses = || all().filter(|(_, count)| count.name.eq_ignore_ascii_case(&name));
        let reach = match () {
            _ if trail || uses().all(|(row, _)| row.is_table) => Reach::OwnRow,
            _ if uses().any(|(_, count)| count.heading.is_some()) => Reach::Heading,
            _ => Reach::Uncounted,
        };
        Counter { name, reach }
    };
    words::outer_counters(names.into_iter()).into_iter().map(counter).collect()
}
