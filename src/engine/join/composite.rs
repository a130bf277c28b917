//! Joining the components of a log by their counters: in turn, interleaved, or side by side.

use std::sync::Arc;

use foldhash::HashMap;

use super::lead;
use super::merge::{Key, key_of, key_of_int};
use super::pull::{Files, Pulled, sequences, share_of};
use super::strays::Strays;
use crate::base::error::{Place, Result};
use crate::base::notes::Topic;
use crate::call::Order;
use crate::engine::driver::Input;
use crate::engine::resume::Later;
use crate::engine::tables::{Tables, concatenate};
use crate::engine::{Driver, Resume};
use crate::log::{Component, Composite, Join, Layout, Log, WALL_TIME};
use crate::record::{Names, Scope, Value};
use crate::table::{Cells, Pick, Picks, Table};

impl Driver<'_> {
    pub(in crate::engine) fn composite(
        &mut self,
        composite: &Composite,
        last: Option<usize>,
        later: Option<&Later>,
        out: &mut Tables,
    ) -> Result<()> {
        let (count, counters) = (composite.components.len(), &composite.counters);
        let read = |driver: &mut Driver, index: usize, last, out: &mut Tables| {
            driver.component(composite, index, last, later, out)
        };
        out.table.set_origin(&composite.components[0].log.path().into());
        match composite.join {
            Join::InTurn => self.in_turn(composite, last, later, out),
            Join::Interleaved => self.interleaved(composite, last, out, read),
            Join::SideBySide => self.side_by_side(count, counters, last, out, read),
        }
    }

    /// Runs `read` with the options and the names of one component.
    pub(in crate::engine) fn within<T>(
        &mut self,
        composite: &Composite,
        index: usize,
        read: impl FnOnce(&mut Driver) -> T,
    ) -> T {
        self.entering(|call, decoder, inner| composite.within(index, call, decoder, inner), read)
    }

    /// Reads the rows that the component at `index` adds to the log.
    pub(in crate::engine) fn component(
        &mut self,
        composite: &Composite,
        index: usize,
        last: Option<usize>,
        later: Option<&Later>,
        out: &mut Tables,
    ) -> Result<()> {
        let Component { log, after, .. } = &composite.components[index];
        let Some(after) = *after else {
            return self.within(composite, index, |driver| driver.read(log, last, later, out));
        };
        hold(&composite.counters, &mut self.decoder.names);
        let mut all = out.blank();
        self.within(composite, index, |driver| driver.read(log, last, later, &mut all))?;
        let (mut tables, names) = (all.finish()?, &mut self.decoder.names);
        concatenate(&mut tables, names)?;
        // Counting from the end makes a tail agree with a whole read, wherever the step has fallen.
        let steps = tables[0].cells(&composite.counters[0]);
        let is_beyond =
            |&row: &usize| steps.and_then(|steps| steps.number(row)?.as_float()).is_some_and(|step| step > after);
        let rows = tables[0].rows();
        let first = rows - (0..rows).rev().take_while(is_beyond).count();
        let picks = Picks { picks: (first as u32..rows as u32).map(|row| (0, row)).collect(), ends: Vec::new() };
        if picks.picks.is_empty() { Ok(()) } else { out.table.gather(&[&tables[0]], &picks, "", names) }
    }

    /// Reads the attempts from the last one back, until there are enough rows.
    fn in_turn(
        &mut self,
        composite: &Composite,
        last: Option<usize>,
        later: Option<&Later>,
        out: &mut Tables,
    ) -> Result<()> {
        let mut later =
            later.cloned().unwrap_or_else(|| Later { counters: composite.counters.clone(), ..Later::default() });
        let mut results = Vec::new();
        let mut missing = last;
        let (earlier, mut later_resumes) = (std::mem::take(&mut self.resumes), Vec::new());
        for index in (0..composite.components.len()).rev() {
            let mut attempt = out.blank();
            let (read, notes) =
                self.apart(|driver| driver.component(composite, index, missing, Some(&later), &mut attempt));
            missing = missing.map(|rows| rows - if read.is_ok() { attempt.rows() } else { 0 });
            let resumes = read.is_ok()
                && index > 0
                && composite.components[index].after.is_none()
                && missing != Some(0)
                && self.call.options.order != Order::Written;
            let tables = read.and_then(|()| attempt.finish());
            later_resumes.splice(..0, self.resumes.drain(..));
            if let Some(tables) = tables.as_ref().ok().filter(|_| resumes) {
                let first = |table: &Table| table.cells(composite.counters.last()?)?.number(0)?.as_float();
                let path = composite.components[index].log.path().into();
                later_resumes.insert(0, Resume { path, step: tables.iter().find_map(first), reached: None });
            }
            results.push((tables, notes));
            if missing == Some(0) {
                break;
            } else if resumes {
                self.within(composite, index, |driver| {
                    driver.add_cutoffs(&composite.components[index].log, &mut later)
                })?;
            }
        }
        self.resumes = earlier;
        self.note_resumes(later_resumes);
        let (results, notes): (Vec<_>, Vec<_>) = results.into_iter().rev().unzip();
        notes.into_iter().for_each(|notes| self.notes.append(notes));
        let tables = self.readable(results)?.into_iter().flat_map(|(_, tables)| tables).collect();
        out.append(tables, &mut self.decoder.names)
    }

    /// Adds what `log` replaces in the attempts before it to `later`.
    fn add_cutoffs(&mut self, log: &Log, later: &mut Later) -> Result<()> {
        if let Layout::Composite(composite) = &log.layout {
            let mut logs = composite.components.iter().map(|component| &component.log).enumerate();
            return logs
                .try_for_each(|(index, log)| self.within(composite, index, |driver| driver.add_cutoffs(log, later)));
        }
        for input in Input::all_of(log).into_iter().filter(|_| log.layout == Layout::Files) {
            match self.survey(input, 0, Some(&later.counters)) {
                Ok(file) => later.add(&file),
                Err(error) if error.ends_call() => return Err(error),
                // The read has already reported this file.
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn interleaved(
        &mut self,
        Composite { components, counters, .. }: &Composite,
        last: Option<usize>,
        out: &mut Tables,
        read: impl Fn(&mut Driver, usize, Option<usize>, &mut Tables) -> Result<()> + Sync,
    ) -> Result<()> {
        hold(counters, &mut self.decoder.names);
        let count = components.len();
        let workers: Vec<_> = components.iter().filter_map(|component| component.worker.as_deref()).collect();
        let blank = out.blank();
        let first = last.map(|n| share_of(n, count));
        let threads = self.threads_for(count, first);
        // Without counters, the logs come one after another.
        let pulled = self.pull(count, threads, (first, last), pulling(&blank, read), |driver, files| {
            driver.concatenate(files)?;
            let cells = Counters::of_each(files, counters);
            let rows = sequences(files, |place, row| cells[place].key(row));
            driver.gather(files, &workers, &rows, last.is_some(), |rows| rows.last(last.unwrap_or(usize::MAX)), out)
        });
        pulled.map(drop)
    }

    /// Joins `count` logs, each read by `read`, so that their rows with equal `counters` share a row.
    pub(in crate::engine) fn side_by_side(
        &mut self,
        count: usize,
        counters: &[Arc<str>],
        last: Option<usize>,
        out: &mut Tables,
        read: impl Fn(&mut Driver, usize, Option<usize>, &mut Tables) -> Result<()> + Sync,
    ) -> Result<()> {
        hold(counters, &mut self.decoder.names);
        hold(&[WALL_TIME.into()], &mut self.decoder.names);
        let having = held_having(&mut self.decoder.names);
        let blank = out.blank();
        let first = last.filter(|_| !counters.is_empty()).map(|n| n.saturating_add(2));
        let read = |driver: &mut Driver, index, last, out: &mut Tables| {
            driver.relaxing(Scope::ALL_ROWS, |driver| read(driver, index, last, out))
        };
        let threads = self.threads_for(count, first);
        // One split is often most of a run. So where the files cannot keep the threads busy, those share each in turn.
        let threads = if first.is_none() && count <= threads && threads == self.threads() { 1 } else { threads };
        let pulled = self.pull(count, threads, (first, last), pulling(&blank, read), |driver, files| {
            if let ([counter], None, None) = (counters, last, &having)
                && driver.call.options.tuning.fast_paths
                && lead::onto_first(files, counter, out, &mut driver.decoder.names)?
            {
                return Ok(Ok(()));
            }
            driver.concatenate(files)?;
            let cells = Counters::of_each(files, counters);
            let contested = contested(files, counters);
            let is_paired = !counters.is_empty() || driver.are_equally_long(files);
            let key = |place: usize, row: usize| match counters {
                [] if is_paired => row as Key,
                [] => (place as Key) << 64 | row as Key,
                _ => cells[place].key(row),
            };
            let lens: Vec<_> = files.iter().map(|(_, file)| file.rows).collect();
            let times = cells_of(files, WALL_TIME);
            let strays = Strays::find(&lens, key, |place, row| times[place]?.number(row).and_then(Value::as_float));
            let key = |place: usize, row: usize| strays.key(place, row).unwrap_or_else(|| key(place, row));
            let has = |cells: &[Option<Cells>], (place, row): Pick| {
                cells[place as usize].is_some_and(|cells| cells.has(row as usize))
            };
            let clash = |a: Pick, b: Pick| contested.iter().any(|cells| has(cells, a) && has(cells, b));
            let having = having.as_ref().map(|name| cells_of(files, name));
            let is_kept = |row: &[Pick]| having.as_ref().is_none_or(|cells| row.iter().any(|&pick| has(cells, pick)));
            let n = last.unwrap_or(usize::MAX);
            let mut rows = sequences(files, key);
            // Whether a row is a stray shows only beside the row before it.
            rows.rows
                .iter_mut()
                .zip(&rows.have_earlier)
                .for_each(|(rows, &has_earlier)| rows.start += usize::from(has_earlier));
            driver.gather(files, &[], &rows, last.is_some(), |rows| rows.last_shared(n, clash, is_kept), out)
        });
        pulled.map(drop)
    }

    /// Whether rows without a step can be paired by their positions. If not, that is noted.
    fn are_equally_long(&mut self, files: &Files<()>) -> bool {
        let mut filled = files.iter().map(|(_, file)| file).filter(|file| file.rows > 0);
        let first = filled.next().map_or(0, |file| file.rows);
        let Some(other) = filled.find(|file| file.rows != first) else { return true };
        let cause =
            format!("it has no step, and {} rows where another file has {first}; so no rows are paired", other.rows);
        self.notes.add(Topic::Workers, || (Place::file(other.tables[0].origin()), cause));
        false
    }
}

/// Adapts `read` for [`Driver::pull`]: each call fills a fresh copy of `blank`.
fn pulling(
    blank: &Tables,
    read: impl Fn(&mut Driver, usize, Option<usize>, &mut Tables) -> Result<()> + Sync,
) -> impl Fn(&mut Driver, usize, Option<usize>) -> Result<Pulled<()>> + Sync {
    move |driver, index, last| {
        let mut out = blank.blank();
        read(driver, index, last, &mut out).and_then(|()| Pulled::new(out, last, ()))
    }
}

/// Keeps `counters` in the components' tables even if they are not selected, since the join needs them.
pub(super) fn hold(counters: &[Arc<str>], names: &mut Names) {
    for counter in counters {
        let id = names.intern_quietly(counter);
        names.hold(id);
    }
}

/// Returns the `having` column, and keeps it in the components' tables so that joined rows can be filtered.
pub(super) fn held_having(names: &mut Names) -> Option<String> {
    let name = names.having().filter(|_| !names.is_having_assumed())?.to_owned();
    let id = names.intern_verbatim_quietly(&name);
    names.hold(id);
    Some(name)
}

fn cells_of<'a>(files: &'a Files<()>, name: &str) -> Vec<Option<Cells<'a>>> {
    files.iter().map(|(_, file)| file.tables[0].cells(name)).collect()
}

/// The columns by which the rows of one file are merged.
struct Counters<'a> {
    cells: Vec<Option<Cells<'a>>>,
    /// The values of the only one, if those are integers without a gap, as steps mostly are. Otherwise empty.
    steps: &'a [u64],
}

impl<'a> Counters<'a> {
    fn of_each(files: &'a Files<()>, names: &[Arc<str>]) -> Vec<Self> {
        let of = |cells: Vec<Option<Cells<'a>>>| Self {
            steps: if let [Some(only)] = cells[..] { only.dense_ints() } else { &[] },
            cells,
        };
        files.iter().map(|(_, file)| of(names.iter().map(|name| file.tables[0].cells(name)).collect())).collect()
    }

    #[inline(always)]
    fn key(&self, row: usize) -> Key {
        self.steps.get(row).map_or_else(|| self.any_key(row), |&step| key_of_int(step))
    }

    #[inline(never)]
    fn any_key(&self, row: usize) -> Key {
        key_of(self.cells.iter().map(|cells| (*cells)?.number(row)))
    }
}

/// The metrics that several files have, each with its column in every file. Sharing a row would lose such a value.
fn contested<'a>(files: &'a Files<()>, counters: &[Arc<str>]) -> Vec<Vec<Option<Cells<'a>>>> {
    let mut owners: HashMap<&str, usize> = HashMap::default();
    for (name, _) in files.iter().flat_map(|(_, file)| file.tables[0].all_cells()) {
        *owners.entry(name).or_default() += 1;
    }
    let is_metric = |name: &str| name != WALL_TIME && !counters.iter().any(|counter| **counter == *name);
    let names = owners.into_iter().filter(|&(name, owners)| owners > 1 && is_metric(name));
    names.map(|(name, _)| cells_of(files, name)).collect()
}
