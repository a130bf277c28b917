//! A run's config or its summary, as the changes that its records make to it add up.

use foldhash::HashMap;

use super::record::{self, Datum};
use crate::base::limits;
use crate::syntax::json;
use crate::syntax::protobuf::{self, Field, Malformed};

/// A tree of keys, in which a value stays JSON text until a change reaches into it.
#[derive(Clone, Default)]
pub struct Config {
    /// Each entry has the number of entries that were added before it, which keeps their order.
    entries: HashMap<String, (usize, Entry)>,
    added: usize,
}

#[derive(Clone)]
enum Entry {
    Json(Vec<u8>),
    Tree(Config),
}

impl Config {
    /// Applies a `ConfigRecord`: items to set, and items to remove.
    pub fn apply(&mut self, changes: &[u8]) -> Result<(), Malformed> {
        protobuf::fields(changes, |number, field| match (number, field) {
            (1 | 2, Field::Bytes(item)) => self.apply_item(number, item),
            _ => Ok(()),
        })
    }

    /// Applies the item in the field `number` of such a record: 1 sets its value, and 2 removes it.
    pub fn apply_item(&mut self, number: u64, item: &[u8]) -> Result<(), Malformed> {
        let mut path = Vec::new();
        let datum = record::item(item, |key| path.push(String::from_utf8_lossy(key).into_owned()))?;
        match (number, datum) {
            // W&B keeps notes of its own under `_wandb`.
            _ if path[0] == "_wandb" || path.len() > limits::NESTING => {}
            (1, Some(Datum::Json(json))) if json::is_value(json) => self.change(&path, Some(json)),
            (2, _) => self.change(&path, None),
            _ => {}
        }
        Ok(())
    }

    pub fn remove(&mut self, key: &str) {
        self.entries.remove(key);
    }

    /// Sets the value at the end of `path`, or removes it.
    fn change(&mut self, path: &[String], json: Option<&[u8]>) {
        let Some((key, rest)) = path.split_first() else { return };
        if json.is_none() && (rest.is_empty() || !self.entries.contains_key(key)) {
            self.entries.remove(key);
            return;
        }
        self.added += 1;
        let (_, entry) = self.entries.entry(key.clone()).or_insert((self.added, Entry::Json(Vec::new())));
        match (rest, json) {
            ([], Some(json)) => *entry = Entry::Json(json.into()),
            _ => entry.opened().change(rest, json),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_unstable_by_key(|(_, (place, _))| *place);
        json::object(entries.into_iter().map(|(key, (_, entry))| match entry {
            Entry::Json(json) => (key, json.clone()),
            Entry::Tree(tree) => (key, tree.to_json()),
        }))
    }
}

impl Entry {
    /// The entry as a tree. A value that is no object gives way to an empty one.
    fn opened(&mut self) -> &mut Config {
        match self {
            Self::Tree(tree) => tree,
            Self::Json(json) => {
                let mut tree = Config::default();
                for (key, value) in json::members(json).unwrap_or_default() {
                    tree.change(&[key], Some(value));
                }
                *self = Self::Tree(tree);
                self.opened()
            }
        }
    }
}
