//! The tree of the keys met so far, so that no path is joined into a name twice.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::scan::is_same;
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
    /// Set once a value that is no object has stood here.
    column: Option<ColumnId>,
    /// Whether the string `"null"` here is Tune's spelling of a float32 NaN.
    pub null_is_nan: bool,
    /// Whether its value has been seen to change within a file.
    pub varies: bool,
    /// A hash of the value last learnt, and the file it was learnt in.
    last_value: (u64, u64),
}

impl Key {
    #[inline]
    fn own<'a>(&self, text: &'a str) -> &'a [u8] {
        &text.as_bytes()[self.own_start as usize..self.name.end as usize]
    }
}

#[inline(always)]
fn hash(hasher: &RandomState, parent: KeyId, text: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(text);
    hasher.write_u32(parent);
    hasher.finish()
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

    /// The key `text`, which must be UTF-8, in the object `parent`. `None` if its name is too long.
    #[inline(always)]
    pub fn child(&mut self, parent: KeyId, text: &[u8]) -> Option<KeyId> {
        let hash = hash(&self.hasher, parent, text);
        let is_it = |&id: &KeyId| self.get(id).parent == parent && is_same(self.get(id).own(&self.text), text);
        self.children.find(hash, is_it).copied().or_else(|| self.add(parent, str::from_utf8(text).ok()?, hash))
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
            self::hash(&self.hasher, key.parent, key.own(&self.text))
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
