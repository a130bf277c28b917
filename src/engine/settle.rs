//! Reading in parts until they agree on which columns are text. See [`crate::table`] for why they may not.

use std::sync::{Arc, Mutex};

use super::Parsed;
use crate::base::error::Result;
use crate::base::parallel::{self, Cancellation, lock};
use crate::table::{Schema, Table, TextColumns, add_text_columns};

/// Reads every job, and again those that kept a number where another job shows that its text is needed.
pub fn settle<J: Sync>(
    jobs: &[J],
    threads: usize,
    cancellation: &Cancellation,
    known: &TextColumns,
    read: impl Fn(&J, TextColumns) -> Result<Parsed> + Sync,
) -> Result<(Parsed, Schema)> {
    // Shared, so that only the jobs that start before a mixed column is noticed are read twice.
    let as_text = Mutex::new(known.clone());
    let attempt = |index: usize| {
        let known = Arc::clone(&lock(&as_text));
        let part = read(&jobs[index], known)?;
        add_text_columns(&mut lock(&as_text), part.tables.iter().flat_map(Table::mixed_columns));
        Ok(part)
    };
    let mut parts = parallel::map((0..jobs.len()).collect(), threads, cancellation, attempt)?;
    loop {
        let schema = Schema::of(parts.iter().flat_map(|part| &part.tables));
        if !schema.has_outdated_tables() {
            return Ok((parts.into_iter().reduce(Parsed::followed_by).unwrap_or_default(), schema));
        }
        let is_outdated = |&index: &usize| parts[index].tables.iter().any(|table| schema.outdates(table));
        let outdated: Vec<_> = (0..jobs.len()).filter(is_outdated).collect();
        add_text_columns(&mut lock(&as_text), schema.text_columns());
        outdated.iter().for_each(|&index| parts[index] = Parsed::default());
        for (&index, part) in outdated.iter().zip(parallel::map(outdated.clone(), threads, cancellation, attempt)?) {
            parts[index] = part;
        }
    }
}

/// As [`settle`], for one job on this thread.
pub fn alone(mut read: impl FnMut(TextColumns) -> Result<Parsed>) -> Result<Parsed> {
    let mut as_text = TextColumns::default();
    loop {
        let parsed = read(as_text.clone())?;
        let schema = Schema::of(&parsed.tables);
        if !schema.has_outdated_tables() {
            return Ok(parsed);
        }
        add_text_columns(&mut as_text, schema.text_columns());
    }
}
