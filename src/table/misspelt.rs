//! Names in the options that no column has, and what may have been meant.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use crate::base::error::Place;
use crate::base::notes::{Notes, Topic};
use crate::call::Options;

/// Notes the names in `columns`, `having` and the dtype overrides that nothing in `seen` has.
pub fn review_names(path: &Path, seen: &[Arc<str>], options: &Options, notes: &mut Notes) {
    // A log with no rows yet has no names to be wrong about.
    if seen.iter().all(|name| &**name == "run") {
        return;
    }
    let seen: HashSet<&str> = seen.iter().map(|name| &**name).collect();
    let exact = options.columns.iter().flatten().filter(|pattern| pattern.is_exact());
    let mut asked: Vec<&str> = exact.map(|pattern| &**pattern.text()).collect();
    asked.extend(options.having.as_deref().filter(|having| !asked.contains(having)));
    // One pattern may well match nothing, but not all of them.
    if let Some(patterns @ [first, ..]) = options.columns.as_deref()
        && !patterns.iter().any(|pattern| pattern.is_exact() || seen.iter().any(|seen| pattern.matches(seen)))
    {
        asked.push(first.text());
    }
    for name in asked.iter().filter(|name| !seen.contains(*name)) {
        notes.add(Topic::UnknownColumn, || (Place::file(path), unknown_column(name, &seen)));
    }

    // One set of types often serves many logs, so a name that this one lacks is news only beside a near one.
    let mut typed: Vec<&str> = options.dtype_overrides.keys().chain(&options.declared).map(String::as_str).collect();
    typed.sort_unstable();
    typed.dedup();
    let untyped = || seen.iter().filter(|other| typed.binary_search(other).is_err());
    for name in typed.iter().filter(|name| !seen.contains(*name) && !asked.contains(name)) {
        if let Some(near) = untyped().filter(|other| is_near(name, other)).min() {
            let cause = || format!("a type is given for {name:?}, which no row read has; was {near:?} meant?");
            notes.add(Topic::UnknownColumn, || (Place::file(path), cause()));
        }
    }
}

/// Whether a slip of the fingers could turn one name into the other. `top1` and `top5` differ on purpose.
fn is_near(name: &str, other: &str) -> bool {
    let slips = [4, 8].into_iter().filter(|&len| name.len().max(other.len()) >= len).count();
    let letters = |name: &str| name.replace(|char: char| char.is_ascii_digit(), "");
    name.len().abs_diff(other.len()) <= slips
        && strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase()) <= slips
        && letters(name) != letters(other)
}

fn unknown_column(name: &str, seen: &HashSet<&str>) -> String {
    let likeness = |other: &str| {
        let bonus = if other.contains(name) { 0.5 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase()) + bonus
    };
    let mut near: Vec<_> = seen.iter().map(|other| (likeness(other), other)).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let near: Vec<_> = near.iter().take(3).map(|(_, other)| format!("{other:?}")).collect();
    format!("no row read has a column {name:?}; the nearest names are {}", near.join(", "))
}
