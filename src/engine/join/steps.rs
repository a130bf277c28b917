//! `order="step"`: one row for each step of a run's event files. The highest step may be anywhere, so all are read.

use super::composite::{held_having, hold};
use super::merge::key_of;
use crate::base::error::{Place, Result};
use crate::base::notes::Topic;
use crate::engine::Driver;
use crate::engine::resume::Later;
use crate::engine::tables::{Tables, concatenate};
use crate::log::{Log, STEP, WALL_TIME};
use crate::record::Scope;
use crate::table::{Pick, Picks, Table};

impl Driver<'_> {
    pub(in crate::engine) fn row_per_step(
        &mut self,
        log: &Log,
        last: Option<usize>,
        later: Option<&Later>,
        out: &mut Tables,
    ) -> Result<()> {
        hold(&[STEP.into()], &mut self.decoder.names);
        let having = held_having(&mut self.decoder.names);
        let mut points = out.blank();
        self.relaxing(Scope::ALL_ROWS, |driver| driver.files(log, None, later, &mut points))?;
        let (mut tables, names) = (points.finish()?, &mut self.decoder.names);
        concatenate(&mut tables, names)?;
        let table = &tables[0];

        let steps = table.cells(STEP);
        let having = having.map(|name| table.cells(&name));
        let step = |&(_, row): &Pick| key_of([steps.and_then(|steps| steps.number(row as usize))].into_iter());
        let mut sorted: Vec<_> = (0..table.rows() as u32).map(|row| (0, row)).collect();
        sorted.sort_by_key(step);
        let has = |&(_, row): &Pick| having.flatten().is_some_and(|cells| cells.has(row as usize));
        let is_kept = |row: &&[Pick]| having.is_none() || row.iter().any(has);
        let mut rows: Vec<_> =
            sorted.chunk_by(|a, b| step(a) == step(b)).rev().filter(is_kept).take(last.unwrap_or(usize::MAX)).collect();
        rows.reverse();

        if let lost @ 1.. = count_lost(table, &rows, |name| self.call.options.selects(name)) {
            let path = log.path().parent().filter(|_| log.members.len() > 1).unwrap_or(log.path());
            let cause =
                || format!("{lost} of the points lost their step to a later value; order=\"current\" gives them all");
            self.notes.add(Topic::LostPoints, || (Place::file(path), cause()));
        }
        let mut end = 0;
        let ends = rows.iter().map(|row| {
            end += row.len() as u32;
            end
        });
        let picks = Picks { ends: ends.collect(), picks: rows.concat() };
        out.table.set_origin(&log.path().into());
        out.table.gather(&[table], &picks, "", names)
    }
}

/// How many points of the selected metrics differ from the last one of their row, which replaces them.
fn count_lost(table: &Table, rows: &[&[Pick]], is_selected: impl Fn(&str) -> bool) -> usize {
    let metrics: Vec<_> = table.all_cells().filter(|&(name, _)| name != WALL_TIME && is_selected(name)).collect();
    let mut lost = 0;
    for row in rows.iter().filter(|row| row.len() > 1) {
        for (_, cells) in &metrics {
            let mut values = row.iter().filter_map(|&(_, row)| Some(cells.number(row as usize)?.bits));
            let latest = values.next_back();
            lost += values.filter(|&bits| Some(bits) != latest).count();
        }
    }
    lost
}
