//! Column names as small integers, each with what the options say about it, looked up once.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Kind, Record, Row};
use crate::base::error::excerpt;
use crate::call::Options;

/// Valid in the [`Names`] that issued it, and in later clones of those.
pub type ColumnId = u32;

#[derive(Clone)]
pub struct Names {
    options: Arc<Options>,
    /// Whether `run` is taken by a sweep.
    in_sweep: bool,
    ids: HashMap<Arc<str>, ColumnId>,
    entries: Vec<Name>,
    having: Option<ColumnId>,
    /// Whether a row that lacks the `having` column gets it from its run.
    having_is_assumed: bool,
}

#[derive(Clone)]
pub struct Name {
    pub text: Arc<str>,
    /// Whether the column is returned.
    pub selected: bool,
    /// Whether its values are needed at all. A format only checks the syntax of the others.
    pub converted: bool,
    pub pin: Option<Kind>,
}

pub enum Verdict {
    Keep,
    /// Good, but left out by `having`.
    Pass,
    Bad(String),
}

impl Names {
    pub fn new(options: &Arc<Options>, in_sweep: bool) -> Self {
        Self {
            options: options.clone(),
            in_sweep,
            ids: HashMap::default(),
            entries: Vec::new(),
            having: None,
            having_is_assumed: false,
        }
    }

    /// Without any names, but with the same rules.
    pub fn renewed(&self) -> Self {
        Self { having_is_assumed: self.having_is_assumed, ..Self::new(&self.options, self.in_sweep) }
    }

    /// The id of a name from a log.
    pub fn intern(&mut self, name: &str) -> ColumnId {
        match name {
            "run" if self.in_sweep => self.intern_verbatim(&format!("log{}run", self.options.key_sep)),
            // Arrow passes names as C strings.
            _ if name.contains('\0') => self.intern_verbatim(&name.replace('\0', "\\u0000")),
            _ => self.intern_verbatim(name),
        }
    }

    /// The id of a name whose values a format needs, whether or not the column is selected.
    pub fn intern_needed(&mut self, name: &str) -> ColumnId {
        let id = self.intern(name);
        self.entries[id as usize].converted = true;
        id
    }

    /// The id of a sweep's own `run`, which is always returned, and always text.
    pub fn run(&mut self) -> ColumnId {
        let id = self.intern_verbatim("run");
        let entry = &mut self.entries[id as usize];
        (entry.selected, entry.pin) = (true, None);
        id
    }

    pub fn intern_verbatim(&mut self, name: &str) -> ColumnId {
        if let Some(id) = self.find(name) {
            return id;
        }
        let id = self.entries.len() as ColumnId;
        let selected = self.options.selects(name);
        let pin = self.options.pins.get(name).copied();
        let is_having = self.options.having.as_deref() == Some(name);
        if is_having {
            self.having = Some(id);
        }
        let text: Arc<str> = name.into();
        self.ids.insert(text.clone(), id);
        self.entries.push(Name { text, selected, converted: selected || is_having || pin.is_some(), pin });
        id
    }

    pub fn find(&self, name: &str) -> Option<ColumnId> {
        self.ids.get(name).copied()
    }

    #[inline]
    pub fn get(&self, id: ColumnId) -> &Name {
        &self.entries[id as usize]
    }

    pub fn options(&self) -> &Arc<Options> {
        &self.options
    }

    /// Every name met, for suggestions. Empty unless an option names a column.
    pub fn seen(&self) -> Vec<Arc<str>> {
        let is_asked = self.options.columns.is_some() || self.options.having.is_some();
        if is_asked { self.entries.iter().map(|entry| entry.text.clone()).collect() } else { Vec::new() }
    }

    /// Lets `having` count on the cells of `defaults`, which every row is going to get.
    pub fn assume(&mut self, defaults: Row) {
        if let Some(value) = self.having.and_then(|having| defaults.get(having)) {
            self.having_is_assumed = value.kind != Kind::Null;
        }
    }

    pub fn forget_assumptions(&mut self) {
        self.having_is_assumed = false;
    }

    /// Whether [`Names::admit`] keeps every record.
    #[inline]
    pub fn admits_all(&self) -> bool {
        self.options.having.is_none() && self.options.pins.is_empty()
    }

    /// Applies `schema_overrides` and `having` to a record.
    #[inline]
    pub fn admit(&self, record: &mut Record, line: &[u8]) -> Verdict {
        if self.admits_all() {
            return Verdict::Keep;
        }
        if let Err(cause) = self.fit_pins(record, line) {
            return Verdict::Bad(cause);
        }
        let value = self.having.and_then(|having| Row { record, line }.get(having));
        let has_it = value.map_or(self.having_is_assumed, |value| value.kind != Kind::Null);
        if has_it || self.options.having.is_none() { Verdict::Keep } else { Verdict::Pass }
    }

    pub fn fit_pins(&self, record: &mut Record, line: &[u8]) -> Result<(), String> {
        for index in 0..record.cells.len() {
            let cell = record.cells[index];
            let Name { text: name, pin: Some(pin), .. } = self.get(cell.column) else { continue };
            record.cells[index].value = cell.value.fit(*pin).ok_or_else(|| {
                let text = excerpt(Row { record, line }.text(cell.value));
                format!("{text} does not fit {name:?}, which is pinned to {}", pin.polars_name())
            })?;
        }
        Ok(())
    }
}
