//! A search of a growing file for facts that may stand anywhere in it, such as its run's parameters.

use std::any::{Any, type_name};
use std::sync::Arc;

use crate::base::error::Result;
use crate::call::Options;
use crate::source::Window;

/// A shorter file is searched anew each time, which costs less than remembering it.
const WORTH_REMEMBERING: u64 = 64 << 10;
/// How many bytes are compared at each end of the searched part, to tell that a file is still the same one.
const COMPARED: u64 = 128;

/// What the last search of a file has found, and how far it came.
struct Searched<T> {
    found: T,
    end: u64,
    edges: Vec<u8>,
}

/// Runs `search` on the part of a file that no earlier search under these `options` has covered.
///
/// `search` is given what has been found so far and the offset to go on from, which is zero in a new file. It returns
/// the offset at which the next search is to go on.
pub fn search_on<T: Any + Clone + Default + Send + Sync>(
    window: &mut Window,
    options: &Options,
    search: impl FnOnce(&mut Window, &mut T, u64) -> Result<u64>,
) -> Result<T> {
    let (path, len) = (window.source.path(), window.source.len());
    // One file may be searched for several things.
    let key = path.join(type_name::<T>());
    let (mut found, start) = match options.memo.get::<Searched<T>>(&key) {
        Some(known) if known.end <= len && known.edges == edges(window, known.end)? => (known.found.clone(), known.end),
        _ => (T::default(), 0),
    };
    let end = search(window, &mut found, start)?.min(len);
    if end > start && end >= WORTH_REMEMBERING {
        let searched = Searched { found: found.clone(), end, edges: edges(window, end)? };
        options.memo.set(key, Arc::new(searched), window.io.cancellation)?;
    }
    Ok(found)
}

fn edges(window: &mut Window, end: u64) -> Result<Vec<u8>> {
    let mut edges = window.get(end - COMPARED..end)?.to_vec();
    edges.extend(window.get(0..COMPARED)?);
    Ok(edges)
}
