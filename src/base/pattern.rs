//! Names with wildcards, for columns and for files.

use std::sync::Arc;

use wildmatch::WildMatchPattern;

/// A name in which `*` stands for any text, and nothing else is special.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: Arc<str>,
    wildcard: Option<WildMatchPattern<'*', '\0'>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), wildcard: text.contains('*').then(|| WildMatchPattern::new(text)) }
    }

    /// A name that stands for itself, even if it holds a `*`.
    pub fn exact(text: Arc<str>) -> Self {
        Self { text, wildcard: None }
    }

    /// The pattern as it was written.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// Whether it stands for one name only.
    pub fn is_exact(&self) -> bool {
        self.wildcard.is_none()
    }

    /// Whether it stands for the whole of `name`. Case matters.
    pub fn matches(&self, name: &str) -> bool {
        self.wildcard.as_ref().map_or(*self.text == *name, |wildcard| wildcard.matches(name))
    }

    /// Matches a built-in pattern, which has a `*` only at its start, or at both ends, without compiling it.
    pub fn matches_ends(pattern: &str, name: &str) -> bool {
        match pattern.strip_prefix('*') {
            Some(rest) => rest.strip_suffix('*').map_or_else(|| name.ends_with(rest), |middle| name.contains(middle)),
            None => name == pattern,
        }
    }

    /// Whether some name that starts with `prefix` could match.
    pub fn may_start_with(&self, prefix: &str) -> bool {
        self.text.starts_with(prefix) || self.text.split_once('*').is_some_and(|(head, _)| prefix.starts_with(head))
    }
}
