//! The tree of the keys met so far, so that no path is joined into a name twice.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::limits;
use crate::options::Options;
use crate::record::{ColumnId, Names};

pub type KeyId = u32;

/// What kind of object is being flattened. Each is the key of the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Log,
    /// A row of Ray Tune's `result.json`.
    TuneResult,
    Parameters,
}

#[derive(Clone, Default)]
pub struct Key {
    parent: KeyId,
    /// Its flattened name, in [`Keys::text`].
    name: Range<u32>,
    /// Where its own part of that name starts.
    own_start: u32,
    /// The key that was read after this one last time, and so most likely will be again.
    successor: KeyId,
    /// Set once a value that is no object has stood here.
    column: Option<ColumnId>,
    /// Whether the string `"null"` here is Tune's spelling of a float32 NaN.
    pub null_is_nan: bool,
    /// Whether its value has been seen to change within a file.
    pub varies: bool,
    /// A hash of the value last learnt, and the file it was learnt in.
    last_value: (u64, u64),
}

#[derive(Clone)]
pub struct Keys {
    keys: Vec<Key>,
    text: String,
    separator: String,
    children: HashTable<KeyId>,
    hasher: RandomState,
    file: u64,
}

impl Keys {
    pub fn new(options: &Options) -> Self {
        let text = "config".to_owned();
        let root = |root: Root| Key {
            parent: KeyId::MAX,
            name: 0..if root == Root::Parameters { text.len() as u32 } else { 0 },
            null_is_nan: root == Root::TuneResult,
            ..Key::default()
        };
        let keys = [Root::Log, Root::TuneResult, Root::Parameters].map(root).into();
        Self {
            keys,
            text,
            separator: options.key_sep.clone(),
            children: HashTable::new(),
            hasher: RandomState::default(),
            file: 0,
        }
    }

    #[inline]
    pub fn get(&self, id: KeyId) -> &Key {
        &self.keys[id as usize]
    }

    /// The key `text` in the object `parent`, read right after the key `previous`. `None` if its name is too long.
    #[inline]
    pub fn child(&mut self, parent: KeyId, previous: KeyId, text: &str) -> Option<KeyId> {
        let expected = self.get(previous).successor;
        if self.is(expected, parent, text) {
            return Some(expected);
        }
        let hash = self.hasher.hash_one((parent, text));
        let known = self.children.find(hash, |&id| self.is(id, parent, text)).copied();
        let id = known.or_else(|| self.add(parent, text, hash))?;
        self.keys[previous as usize].successor = id;
        Some(id)
    }

    #[inline]
    fn is(&self, id: KeyId, parent: KeyId, text: &str) -> bool {
        let key = self.get(id);
        key.parent == parent && self.text.as_bytes()[key.own_start as usize..key.name.end as usize] == *text.as_bytes()
    }

    #[cold]
    fn add(&mut self, parent: KeyId, text: &str, hash: u64) -> Option<KeyId> {
        let above = self.get(parent).clone();
        let start = self.text.len();
        if above.name.len() + self.separator.len() + text.len() > limits::NAME_BYTES || start > 1 << 30 {
            return None;
        }
        if parent >= Root::Parameters as KeyId {
            self.text.extend_from_within(above.name.start as usize..above.name.end as usize);
            self.text.push_str(&self.separator);
        }
        let own_start = self.text.len() as u32;
        self.text.push_str(text);
        let null_is_nan = above.null_is_nan && !(parent == Root::TuneResult as KeyId && text == "config");
        self.keys.push(Key {
            parent,
            name: start as u32..self.text.len() as u32,
            own_start,
            null_is_nan,
            ..Key::default()
        });
        let id = self.keys.len() as KeyId - 1;
        self.children.insert_unique(hash, id, |&id| {
            let key = &self.keys[id as usize];
            self.hasher.hash_one((key.parent, &self.text[key.own_start as usize..key.name.end as usize]))
        });
        Some(id)
    }

    #[inline]
    pub fn column(&mut self, id: KeyId, names: &mut Names) -> ColumnId {
        let key = &mut self.keys[id as usize];
        *key.column.get_or_insert_with(|| names.intern(&self.text[key.name.start as usize..key.name.end as usize]))
    }

    /// Starts a new file, where a value that differs from the last file's does not count as varying.
    pub fn forget_values(&mut self) {
        self.file += 1;
    }

    /// Records a key's value, to learn whether it [varies](Key::varies).
    pub fn observe(&mut self, id: KeyId, value: &[u8]) {
        let key = &mut self.keys[id as usize];
        if !key.varies {
            let (hash, file) = std::mem::replace(&mut key.last_value, (self.hasher.hash_one(value), self.file));
            key.varies = file == self.file && hash != key.last_value.0;
        }
    }
}
