//! Joining whole logs into one: in turn, interleaved by their counters, or side by side.
//!
//! The strands are merged from the end and each keeps its order. So no row is lost where a counter repeats or falls,
//! and an epoch's one validation row meets the last of that epoch's training rows.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::Path;
use std::slice::from_ref;
use std::sync::Arc;

use super::Joined;
use super::sheet::Sheet;
use crate::base::error::{Error, Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::words;
use crate::call::Call;
use crate::engine::reader::readable;
use crate::log::{Ending, Log, Strand, WALL_TIME, Weave};
use crate::record::{ColumnId, Kind, Names, Record, Value, WORKER};
use crate::syntax::Decoder;
use crate::table::TextColumns;

/// A row of a strand, as the index of each.
type Pick = (usize, usize);

/// The rows of a woven log.
pub struct Woven {
    strands: Vec<Laid>,
    picks: Vec<Pick>,
    /// For each row, its part of `picks`.
    rows: Vec<Range<usize>>,
    wall_time: Option<ColumnId>,
}

/// A strand's rows, and where they go.
struct Laid {
    sheet: Sheet,
    /// For each field of the sheet.
    columns: Vec<ColumnId>,
    /// Those of `columns` that are not meant to be in other strands too.
    own: Vec<ColumnId>,
    worker: Option<(ColumnId, Arc<str>)>,
}

impl Woven {
    /// Reads every strand whole. Fails if they are to be joined on a counter, and have none in common.
    pub fn load(
        log: &Log,
        weave: Weave,
        as_text: &TextColumns,
        ending: Ending,
        call: &Call,
        names: &mut Names,
        notes: &mut Notes,
    ) -> Result<Self> {
        let read = |strand| Sheet::read(strand, as_text, ending, call, notes).map(|sheet| (strand, sheet));
        let sheets = readable(log.strands.iter().map(read).collect(), call, notes)?;
        let filled: Vec<_> = sheets.iter().map(|(_, sheet)| sheet).filter(|sheet| sheet.rows > 0).collect();
        let mut keys = common_counters(if filled.is_empty() { vec![&sheets[0].1] } else { filled.clone() }.as_slice());
        // An episode's number of steps, or a batch within an epoch, is each strand's own.
        let is_steady = |key: &Arc<str>| filled.iter().all(|sheet| Counters::of(sheet, from_ref(key)).mostly_rise());
        if weave == Weave::SideBySide && keys.len() > 1 && keys.iter().any(is_steady) {
            keys.retain(is_steady);
        }
        if keys.is_empty() && weave == Weave::SideBySide {
            check_positions(&filled, notes)?;
        }
        let strands = sheets.into_iter().map(|(strand, sheet)| Laid::new(strand, sheet, &keys, names)).collect();
        let mut woven = Self { strands, picks: Vec::new(), rows: Vec::new(), wall_time: names.find(WALL_TIME) };
        woven.order(weave, &keys, call)?;
        Ok(woven)
    }

    fn order(&mut self, weave: Weave, keys: &[Arc<str>], call: &Call) -> Result<()> {
        let counters: Vec<_> = self.strands.iter().map(|laid| Counters::of(&laid.sheet, keys)).collect();
        let mut left: Vec<_> = self.strands.iter().map(|laid| laid.sheet.rows).collect();
        loop {
            call.watch.spend(0)?;
            let ends = || left.iter().enumerate().filter_map(|(strand, rows)| Some((strand, rows.checked_sub(1)?)));
            let compare = |a: &Pick, b: &Pick| match weave {
                Weave::InTurn => a.0.cmp(&b.0),
                _ => counters[a.0].compare(a.1, &counters[b.0], b.1),
            };
            let Some(last) = ends().max_by(compare) else { break };
            let ties: Vec<_> = ends().filter(|end| compare(end, &last).is_eq()).collect();
            let mut start = self.picks.len();
            for &(strand, row) in ties.iter().rev() {
                let clashes = |&(other, _): &Pick| {
                    weave != Weave::SideBySide || self.strands[other].overlaps(&self.strands[strand])
                };
                if self.picks[start..].iter().any(clashes) {
                    self.rows.push(start..self.picks.len());
                    start = self.picks.len();
                }
                self.picks.push((strand, row));
                left[strand] = row;
            }
            self.rows.push(start..self.picks.len());
        }
        self.rows.reverse();
        Ok(())
    }
}

impl Joined for Woven {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn columns(&self) -> Vec<(ColumnId, Kind)> {
        self.strands.iter().flat_map(|laid| &laid.columns).map(|&column| (column, Kind::Null)).collect()
    }

    fn decode(&self, row: usize, decoder: &mut Decoder) {
        let Decoder { record, slots, names, .. } = decoder;
        record.clear();
        for &(strand, row) in self.picks[self.rows[row].clone()].iter().rev() {
            let Laid { sheet, columns, worker, .. } = &self.strands[strand];
            for (index, &column) in columns.iter().enumerate().filter(|&(_, &column)| names.get(column).converted) {
                let value = sheet.value(index, row, record);
                let earlier = (value.kind != Kind::Null).then(|| slots.set(record, column, value)).flatten();
                // A row is as old as its last part.
                if let Some(time) =
                    earlier.filter(|time| Some(column) == self.wall_time && time.as_float() > value.as_float())
                {
                    slots.set(record, column, time);
                }
            }
            if let Some((column, name)) = worker {
                let text = record.keep(|out| out.extend(name.as_bytes()));
                slots.set(record, *column, Value::text(text));
            }
        }
    }

    fn path(&self, row: usize) -> &Arc<Path> {
        let (strand, _) = self.picks[self.rows[row].start];
        &self.strands[strand].sheet.path
    }
}

impl Laid {
    fn new(strand: &Strand, sheet: Sheet, keys: &[Arc<str>], names: &mut Names) -> Self {
        let is_shared = |name: &Arc<str>| keys.contains(name) || **name == *WALL_TIME;
        let separator = names.options().key_sep.clone();
        let (mut columns, mut own) = (Vec::new(), Vec::new());
        let has_one_metric = sheet.fields.iter().filter(|(name, _)| !is_shared(name)).count() == 1;
        for (name, _) in &sheet.fields {
            let column = match scalars_key(&strand.prefix, name).filter(|_| has_one_metric) {
                _ if is_shared(name) || strand.prefix.is_empty() => names.intern(name),
                Some(key) => names.intern(&format!("{name}{separator}{key}")),
                None => names.intern(&format!("{}{separator}{name}", strand.prefix.join(&separator))),
            };
            columns.push(column);
            own.extend((!is_shared(name)).then_some(column));
        }
        own.sort_unstable();
        let worker = strand.worker.clone().map(|name| (names.intern_verbatim(WORKER), name));
        Self { sheet, columns, own, worker }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.own.iter().any(|column| other.own.binary_search(column).is_ok())
    }
}

/// `add_scalars` logs `tag` to a folder for each key, which it calls `tag/key` or `tag_key`. This is that key.
fn scalars_key(prefix: &[String], tag: &str) -> Option<String> {
    let path = prefix.join("/");
    let key = path.strip_prefix(tag).or_else(|| path.strip_prefix(&tag.replace('/', "_")))?;
    key.strip_prefix(['/', '_']).map(Into::into)
}

/// The counters that every sheet has, from the coarsest on.
fn common_counters(sheets: &[&Sheet]) -> Vec<Arc<str>> {
    let names = sheets[0].fields.iter().map(|(name, _)| name).filter(|name| words::counter(name).is_some());
    let is_common = |name: &&Arc<str>| sheets.iter().all(|sheet| sheet.rows == 0 || sheet.numbers(name).is_some());
    let mut names: Vec<_> = names.filter(is_common).cloned().collect();
    names.sort_by_key(|name| words::counter(name));
    names
}

/// Rows can be paired by their positions only if no counter says otherwise, and surely only if they are equally many.
fn check_positions(sheets: &[&Sheet], notes: &mut Notes) -> Result<()> {
    let [first, others @ ..] = sheets else { return Ok(()) };
    let counts = |sheet: &&Sheet| sheet.fields.iter().any(|(name, _)| words::counter(name).is_some());
    if !others.is_empty() && sheets.iter().any(counts) {
        return Err(Error::log(&first.path, "the run's other files share no step with this one; read each by itself"));
    }
    if let Some(other) = others.iter().find(|other| other.rows != first.rows) {
        let cause = format!("it has no step, so its {} rows are paired by position with {}", other.rows, first.rows);
        notes.add(Topic::Workers, || (Place::file(&other.path), cause + " of another file"));
    }
    Ok(())
}

/// What the rows of a sheet are ordered by: their counters, or for want of any their positions.
struct Counters(Vec<Vec<f64>>);

impl Counters {
    fn of(sheet: &Sheet, keys: &[Arc<str>]) -> Self {
        let column = |index: usize| {
            // A row without the counter stays with the row before it.
            let carry = |last: &mut f64, row| {
                let value = sheet.value(index, row, &mut Record::default()).as_float();
                *last = value.filter(|value| !value.is_nan()).unwrap_or(*last);
                Some(*last)
            };
            (0..sheet.rows).scan(f64::NEG_INFINITY, carry).collect()
        };
        Self(keys.iter().filter_map(|key| sheet.numbers(key)).map(column).collect())
    }

    /// Whether they fall at most a few times, as they do when a run is resumed.
    fn mostly_rise(&self) -> bool {
        const FEW: usize = 8;
        self.0.iter().all(|values| {
            let falls = values.windows(2).filter(|pair| pair[1] < pair[0]).count();
            falls <= FEW && falls * 4 < values.len()
        })
    }

    fn compare(&self, row: usize, other: &Self, other_row: usize) -> Ordering {
        let mut orders = self.0.iter().zip(&other.0).map(|(own, other)| own[row].total_cmp(&other[other_row]));
        if self.0.is_empty() {
            row.cmp(&other_row)
        } else {
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        }
    }
}
