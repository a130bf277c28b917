//! The union of the columns of many tables, and which of them a call returns.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::column::Evidence;
use super::{Shape, Table};
use crate::base::error::Place;
use crate::base::notes::{Notes, Topic};
use crate::call::Options;
use crate::record::{Kind, WORKER};

/// The columns of some tables, each with the kind that holds all of its values.
#[derive(Clone, Default)]
pub struct Schema {
    /// In first-seen order.
    fields: Vec<Field>,
    indexes: HashMap<Arc<str>, usize>,
}

#[derive(Clone)]
struct Field {
    name: Arc<str>,
    /// The join of the kinds that the tables hold.
    kind: Kind,
    evidence: Evidence,
    /// Whether some table could not give the text of its values.
    lacks_text: bool,
}

impl Schema {
    /// The schema that covers all of `tables`.
    pub fn of<'a>(tables: impl IntoIterator<Item = &'a Table>) -> Self {
        let mut schema = Self::default();
        tables.into_iter().for_each(|table| schema.add(table));
        schema
    }

    /// Widens the schema to cover `table`.
    pub fn add(&mut self, table: &Table) {
        for (position, column) in table.columns.iter().enumerate() {
            let field = self.meet(position, &column.name, column.values.kind());
            field.evidence.absorb(&column.evidence);
            field.lacks_text |= !column.has_own_text();
        }
    }

    /// Widens the schema to cover columns of which only the kinds are known.
    pub fn add_fields(&mut self, fields: &[(Arc<str>, Kind)]) {
        fields.iter().enumerate().for_each(|(position, (name, kind))| _ = self.meet(position, name, *kind));
    }

    fn meet(&mut self, position: usize, name: &Arc<str>, kind: Kind) -> &mut Field {
        // Tables of one log nearly always have the same columns in the same order.
        let index = match self.fields.get(position) {
            Some(field) if field.name == *name => position,
            _ => *self.indexes.entry(name.clone()).or_insert_with(|| {
                self.fields.push(Field { name: name.clone(), kind, evidence: Evidence::default(), lacks_text: false });
                self.fields.len() - 1
            }),
        };
        let field = &mut self.fields[index];
        field.kind = field.kind.join(kind);
        field
    }

    /// Every column, in first-seen order.
    pub fn fields(&self) -> Vec<(Arc<str>, Kind)> {
        self.fields.iter().map(|field| (field.name.clone(), field.kind)).collect()
    }

    /// The names of the columns whose kind is text.
    pub fn text_columns(&self) -> impl Iterator<Item = &Arc<str>> {
        self.fields.iter().filter(|field| field.kind == Kind::Text).map(|field| &field.name)
    }

    /// Whether some column holds text only because it was told to.
    pub fn has_needless_text(&self) -> bool {
        self.fields.iter().any(|field| field.kind == Kind::Text && field.evidence.kind != Kind::Text)
    }

    /// Whether some table is [outdated](Self::outdates).
    pub fn has_outdated_tables(&self) -> bool {
        self.fields.iter().any(|field| field.kind == Kind::Text && field.lacks_text)
    }

    /// Whether `table` lacks the text of values that this schema needs as text.
    pub fn outdates(&self, table: &Table) -> bool {
        let is_text = |name| self.field(name).is_some_and(|field| field.kind == Kind::Text);
        table.columns.iter().any(|column| !column.has_own_text() && is_text(&column.name))
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.indexes.get(name).map(|&index| &self.fields[index])
    }

    /// The columns to return, in their order.
    pub fn select(&self, options: &Options, shape: Shape) -> Vec<(Arc<str>, Kind)> {
        let mut names: Vec<&Arc<str>> = self.fields.iter().map(|field| &field.name).collect();
        if shape.has_runs || shape.has_workers {
            let config = options.config_prefix();
            names.sort_by_cached_key(|&name| match &**name {
                "run" if shape.has_runs => 0,
                name if shape.has_runs && name.starts_with(&config) => 1,
                WORKER if shape.has_workers => 3,
                _ => 2,
            });
        }
        let run: Option<Arc<str>> = shape.has_runs.then(|| "run".into());
        if let Some(patterns) = &options.columns {
            let mut chosen = Vec::from_iter(&run);
            for pattern in patterns {
                match pattern.is_exact() {
                    true => chosen.push(pattern.text()),
                    false => chosen.extend(names.iter().filter(|name| pattern.matches(name))),
                }
            }
            let mut taken = HashSet::default();
            names = chosen.into_iter().filter(|name| taken.insert(*name)).collect();
        } else if names.is_empty() {
            names.extend(&run);
        }
        let kind_of = |name: &Arc<str>| match self.field(name) {
            Some(field) => field.kind,
            None if Some(name) == run.as_ref() => Kind::Text,
            None => options.dtype_overrides.get(&**name).copied().unwrap_or_default(),
        };
        names.into_iter().map(|name| (name.clone(), kind_of(name))).collect()
    }

    /// Notes each name that held bytes which are not UTF-8, and so is not what its writer meant.
    pub fn review_encoding(&self, path: &Path, notes: &mut Notes) {
        for Field { name, .. } in self.fields.iter().filter(|field| field.name.contains(char::REPLACEMENT_CHARACTER)) {
            let cause = || format!("the name {name:?} has bytes that are not UTF-8; save the file as UTF-8");
            notes.add(Topic::Header, || (Place::file(path), cause()));
        }
    }

    /// Notes each column whose numbers became text, with the first value that is to blame.
    pub fn review_types(&self, options: &Options, notes: &mut Notes) {
        for Field { name, kind, evidence, .. } in &self.fields {
            if let Evidence { is_overridden: false, has_numbers: true, offender: Some(offender), .. } = evidence
                && *kind == Kind::Text
                && !name.starts_with(&options.config_prefix())
            {
                let (place, text) = &**offender;
                notes.add(Topic::MixedTypes, || {
                    let cause = format!("{name:?} is a String column, numbers included, because it holds {text}");
                    (place.clone(), cause + "; schema_overrides can pin its type")
                });
            }
        }
    }
}
