//! A sweep's history in batches of bounded size.

use std::sync::Arc;

use foldhash::HashSet;

use super::Sweep;
use super::cursor::{Cursor, LEAST_RUN_BYTES};
use crate::base::error::{Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::parallel::Cancellation;
use crate::base::pattern::Pattern;
use crate::call::{Call, Options};
use crate::engine::Parsed;
use crate::record::Kind;
use crate::table::{Frame, Schema, Shape, TextColumns, review_names};

type Fields = Vec<(Arc<str>, Kind)>;

/// The columns that some runs have.
pub struct Survey {
    /// In first-seen order.
    pub fields: Fields,
    /// Every name met, even of columns that the options leave out.
    pub seen: Vec<Arc<str>>,
    pub has_workers: bool,
}

impl Sweep {
    /// Reads everything, and keeps no rows.
    pub fn survey(&self, call: &Call) -> Result<(Survey, Notes)> {
        let (mut cursor, mut schema) = (Cursor::new(self, call)?, Schema::default());
        let mut all = Parsed { notes: self.notes.clone(), ..Parsed::default() };
        while !cursor.is_done() {
            let as_text = Arc::new(schema.text_columns().cloned().collect());
            let mut part = cursor.read(self, call.options.tuning.batch, &as_text, call)?;
            part.tables.drain(..).for_each(|table| schema.add(&table));
            all = all.followed_by(part);
            all.seen.sort_unstable();
            all.seen.dedup();
        }
        schema.review_types(call.options, &mut all.notes);
        Ok((Survey { fields: schema.fields(), seen: all.seen, has_workers: all.has_workers }, all.notes))
    }

    /// The columns that reading the runs behind all of `surveys` would give.
    pub fn schema(&self, surveys: Vec<Survey>, options: &Options, notes: &mut Notes) -> Fields {
        let (mut schema, mut seen, mut has_workers) = (Schema::default(), Vec::new(), false);
        let numeric = surveys.iter().flat_map(|survey| &survey.fields).filter(|(_, kind)| kind.is_number());
        let numeric: HashSet<_> = numeric.map(|(name, _)| name.clone()).collect();
        for survey in surveys {
            schema.add_fields(&survey.fields);
            seen.extend(survey.seen);
            has_workers |= survey.has_workers;
        }
        let is_mixed = |name: &&Arc<str>| numeric.contains(*name) && !name.starts_with(&options.config_prefix());
        for name in schema.text_columns().filter(is_mixed) {
            let cause = format!("{name:?} is a String column, numbers included, because some runs hold other values");
            notes.add(Topic::MixedTypes, || (Place::file(&self.root), cause));
        }
        review_names(&self.root, &seen, options, notes);
        schema.select(options, Shape { has_runs: true, has_workers })
    }
}

/// The rows of a sweep as a series of frames that all have the same columns.
pub struct Scan {
    sweep: Arc<Sweep>,
    /// The sweep's, narrowed to `fields`.
    options: Arc<Options>,
    fields: Fields,
    as_text: TextColumns,
    cursor: Option<Cursor>,
    budget: u64,
    rows_left: usize,
    /// The names met so far, for checking those of a schema that the user gave.
    seen: HashSet<Arc<str>>,
    /// What the batches so far have noticed.
    pub notes: Notes,
}

impl Scan {
    /// Prepares to read the first `limit` rows, or all of them, as `fields`.
    pub fn new(sweep: Arc<Sweep>, options: &Options, fields: Fields, limit: Option<usize>) -> Self {
        let columns = Some(fields.iter().map(|(name, _)| Pattern::exact(name.clone())).collect());
        let as_text = fields.iter().filter(|(_, kind)| *kind == Kind::Text).map(|(name, _)| name.clone()).collect();
        Self {
            notes: sweep.notes.clone(),
            sweep,
            options: Arc::new(Options { columns, ..options.clone() }),
            fields,
            as_text: Arc::new(as_text),
            cursor: None,
            seen: HashSet::default(),
            // With a limit, start small: it is usually a look at the first rows.
            budget: if limit.is_some() { LEAST_RUN_BYTES } else { options.tuning.batch },
            rows_left: limit.unwrap_or(usize::MAX),
        }
    }

    pub fn is_done(&self) -> bool {
        self.cursor.as_ref().is_some_and(|cursor| cursor.is_done() || self.rows_left == 0)
    }

    /// Reads the next batch. There is at least one, which may be empty.
    pub fn next(&mut self, cancellation: &Cancellation) -> Result<Option<Frame>> {
        if self.is_done() {
            return Ok(None);
        }
        let call = &Call { options: &self.options, last: None, cancellation };
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            none => none.insert(Cursor::new(&self.sweep, call)?),
        };
        let part = cursor.read(&self.sweep, self.budget, &self.as_text, call)?;
        self.budget = self.options.tuning.batch.min(self.budget * 4);
        self.notes.append(part.notes);
        self.seen.extend(part.seen);
        if cursor.is_done() && !self.options.declared.is_empty() {
            let typed_only = Options { columns: None, having: None, ..(*self.options).clone() };
            review_names(&self.sweep.root, &Vec::from_iter(self.seen.drain()), &typed_only, &mut self.notes);
        }
        let frame = Frame::new(part.tables, &self.fields, &self.sweep.root, call)?.head(self.rows_left);
        self.rows_left -= frame.rows();
        Ok(Some(frame))
    }
}
