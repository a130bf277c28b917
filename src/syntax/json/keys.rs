//! The tree of the keys met so far, so that no path is joined into a name twice.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::first_line_template::FirstLineTemplate;
use crate::base::limits;
use crate::call::Options;
use crate::record::{ColumnId, Names};

/// The number of a [`Key`] in its [`Keys`].
pub type KeyId = u32;

/// What kind of object is being flattened. Each is the key of the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Log,
    /// A row of Ray Tune's `result.json`.
    TuneResult,
    Parameters,
}

/// One path of keys from the top of an object.
#[derive(Clone, Default)]
pub struct Key {
    /// Its last key, in [`Keys::text`]. A long prefix is then held once, however many keys stand under it.
    own: Range<u32>,
    parent: KeyId,
    /// The length of its flattened name.
    len: u32,
    /// Set once a value that is no object has stood here.
    column: Option<ColumnId>,
    /// Whether the string `"null"` here is Tune's spelling of a float32 NaN.
    pub null_is_nan: bool,
    /// Whether its value has been seen to change within a file.
    pub varies: bool,
    /// A hash of the value last learnt, and the file it was learnt in.
    last_value: (u64, u64),
}

/// What tells keys apart without a look at their text, unless that is longer than both `ends`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Print {
    ends: u128,
    parent_and_len: u64,
}

/// The size of [`Keys::recent`].
const RECENT: usize = 1024;

impl Print {
    /// That of no key.
    const NONE: Self = Self { ends: 0, parent_and_len: u64::MAX };

    /// Its place in [`Keys::recent`].
    #[inline(always)]
    fn slot(self) -> usize {
        let folded = (self.ends >> 64) as u64 ^ (self.ends as u64).rotate_left(13) ^ self.parent_and_len.rotate_left(7);
        let mixed = u128::from(folded) * 0x9E37_79B9_7F4A_7C15;
        (mixed as usize ^ (mixed >> 64) as usize) % RECENT
    }

    #[inline(always)]
    fn of(parent: KeyId, text: &[u8]) -> Self {
        let join = |first: u64, last: u64| u128::from(first) << 64 | u128::from(last);
        let ends = match (text.first_chunk().zip(text.last_chunk()), text.first_chunk().zip(text.last_chunk())) {
            (Some((first, last)), _) => join(u64::from_le_bytes(*first), u64::from_le_bytes(*last)),
            (_, Some((first, last))) => join(u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into()),
            _ => text.iter().fold(0, |word, &byte| word << 8 | u128::from(byte)),
        };
        Self { ends, parent_and_len: u64::from(parent) << 32 | text.len() as u64 }
    }
}

#[derive(Clone)]
struct Child {
    print: Print,
    id: KeyId,
    hash: u64,
}

/// What a [`Print`] leaves out.
#[inline(always)]
fn middle(text: &[u8]) -> Option<&[u8]> {
    (text.len() > 16).then(|| &text[8..text.len() - 8])
}

/// Every path of keys met so far, each found from its parent by one look-up.
#[derive(Clone)]
pub struct Keys {
    keys: Vec<Key>,
    text: String,
    separator: String,
    children: HashTable<Child>,
    /// The key found last for each slot, which one comparison finds again. A short log leaves it empty.
    recent: Vec<(Print, KeyId)>,
    /// How often `children` has been asked for a key that it had.
    repeats: usize,
    hasher: RandomState,
    file: u64,
    /// For each [`Root`], the first record of the last file. It lives here, since its ids go when the keys' do.
    pub(super) first_lines: [FirstLineTemplate; 3],
}

impl Keys {
    pub fn new(options: &Options) -> Self {
        let text = "config".to_owned();
        let len = |root: Root| if root == Root::Parameters { text.len() as u32 } else { 0 };
        let root = |root: Root| Key {
            own: 0..len(root),
            len: len(root),
            null_is_nan: root == Root::TuneResult,
            ..Key::default()
        };
        let keys = [Root::Log, Root::TuneResult, Root::Parameters].map(root).into();
        Self {
            keys,
            text,
            separator: options.key_sep.clone(),
            children: HashTable::new(),
            recent: Vec::new(),
            repeats: 0,
            hasher: RandomState::default(),
            file: 0,
            first_lines: Default::default(),
        }
    }

    #[inline]
    pub fn get(&self, id: KeyId) -> &Key {
        &self.keys[id as usize]
    }

    /// The key `text`, which must be UTF-8, in the object `parent`. `None` if its name is too long.
    #[inline(always)]
    pub fn child(&mut self, parent: KeyId, text: &[u8]) -> Option<KeyId> {
        let print = Print::of(parent, text);
        match self.recent.get(print.slot()) {
            Some(&(own, id)) if own == print && (text.len() <= 16 || self.ends_in(id, text)) => Some(id),
            _ => self.look_up(parent, text),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, parent: KeyId, text: &[u8]) -> Option<KeyId> {
        let (print, mut hasher) = (Print::of(parent, text), self.hasher.build_hasher());
        hasher.write_u128(print.ends);
        hasher.write_u64(print.parent_and_len);
        middle(text).inspect(|middle| hasher.write(middle));
        let hash = hasher.finish();
        let is_it = |child: &Child| child.print == print && (text.len() <= 16 || self.ends_in(child.id, text));
        match self.children.find(hash, is_it) {
            Some(&Child { id, .. }) => {
                self.repeats += 1;
                if self.repeats >= RECENT {
                    self.recent.resize(RECENT, (Print::NONE, 0));
                    self.recent[print.slot()] = (print, id);
                }
                Some(id)
            }
            None => self.add(parent, str::from_utf8(text).ok()?, hash),
        }
    }

    #[inline(never)]
    fn ends_in(&self, id: KeyId, text: &[u8]) -> bool {
        self.text.as_bytes()[..self.get(id).own.end as usize].ends_with(text)
    }

    #[cold]
    fn add(&mut self, parent: KeyId, text: &str, hash: u64) -> Option<KeyId> {
        let above = self.get(parent).clone();
        let start = self.text.len();
        let joined_len = above.len as usize + self.separator.len() + text.len();
        if joined_len > limits::NAME_BYTES || start > 1 << 30 {
            return None;
        }
        let len = if parent >= Root::Parameters as KeyId { joined_len } else { text.len() } as u32;
        self.text.push_str(text);
        let null_is_nan = above.null_is_nan && !(parent == Root::TuneResult as KeyId && text == "config");
        self.keys.push(Key { own: start as u32..self.text.len() as u32, parent, len, null_is_nan, ..Key::default() });
        let id = self.keys.len() as KeyId - 1;
        let child = Child { print: Print::of(parent, text.as_bytes()), id, hash };
        self.children.insert_unique(hash, child, |child| child.hash);
        Some(id)
    }

    /// The column that values under this key go to.
    #[inline(always)]
    pub fn column(&mut self, id: KeyId, names: &mut Names) -> ColumnId {
        self.get(id).column.unwrap_or_else(|| self.add_column(id, names))
    }

    #[cold]
    fn add_column(&mut self, id: KeyId, names: &mut Names) -> ColumnId {
        let mut name = String::with_capacity(self.get(id).len as usize);
        self.spell(id, &mut name);
        *self.keys[id as usize].column.insert(names.intern_if_asked(&name))
    }

    /// Appends a key's flattened name.
    fn spell(&self, id: KeyId, name: &mut String) {
        let Key { own, parent, .. } = self.get(id);
        if *parent >= Root::Parameters as KeyId {
            self.spell(*parent, name);
            name.push_str(&self.separator);
        }
        name.push_str(&self.text[own.start as usize..own.end as usize]);
    }

    /// Starts afresh if `columns` is given and there are far more keys than the `leaves` of one record need.
    /// No [`KeyId`] is valid after that.
    #[inline]
    pub fn prune(&mut self, leaves: usize, options: &Options) {
        if self.keys.len() > limits::UNASKED_NAMES.max(4 * leaves) && options.columns.is_some() {
            *self = Self::new(options);
        }
    }

    /// Has every key look up its column again, because the rules for names have changed.
    pub fn forget_columns(&mut self) {
        self.keys.iter_mut().for_each(|key| key.column = None);
        self.first_lines = Default::default();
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
