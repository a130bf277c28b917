//! Finding one's place again in a table that was written anew with another column.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::bookmark::Bookmark;
use crate::base::error::{Position, Result};
use crate::base::notes::Notes;
use crate::base::pattern::Pattern;
use crate::call::{Call, Options};
use crate::engine::Scanner;
use crate::log::{Ending, Stream};
use crate::record::{Kind, Names, Row, Sink};
use crate::source::{Source, Window};
use crate::syntax::Decoder;

/// Where the rows that a follower has seen are in a file that was written anew.
pub enum Search {
    /// The rows seen so far end here.
    Found(u64),
    /// The file starts with the old rows, but the writer has not got to the end of them.
    NotYet,
    Absent,
}

/// Looks in `source` for the rows that stood before `bookmark`, comparing the old columns only.
pub fn search(
    old: &dyn Stream,
    bookmark: &Bookmark,
    new: &dyn Stream,
    source: &Source,
    is_patient: bool,
    call: &Call,
) -> Result<Search> {
    if old.header().is_empty() || old.header() == new.header() {
        return Ok(Search::Absent);
    } else if new.header().is_empty() {
        return Ok(Search::NotYet);
    } else if !old.header().iter().all(|name| new.header().contains(name)) {
        return Ok(Search::Absent);
    } else if is_patient && new.may_be_half_overwritten(&mut Window::new(source, call.io()))? {
        return Ok(Search::NotYet);
    }
    let columns = Some(old.header().iter().map(|name| Pattern::exact(name.as_str().into())).collect());
    let options = &Arc::new(Options { columns, tuning: call.options.tuning, ..Options::default() });
    let (call, mut decoder) = (&Call { options, ..*call }, Decoder::new(options, false));
    let mut digest = |source: &Source, stream: &dyn Stream, start: u64| -> Result<Digests> {
        let mut digests = Digests::default();
        let mut scanner =
            Scanner { ending: Ending::HeldBack, locates: true, ..Scanner::new(Window::new(source, call.io()), stream) };
        let end = scanner.scan(start..source.len(), &mut decoder, &mut digests, &mut Notes::default())?.1.end;
        digests.starts.push(end);
        Ok(digests)
    };
    let remembered = |bytes: &[u8]| source.with_content(bytes.to_vec());
    let first = digest(&remembered(&bookmark.head), old, old.start())?.rows;
    let last = digest(&remembered(&bookmark.before), old, 0)?.rows;
    let Digests { rows, starts } = source.undisturbed(call.io(), || digest(source, new, new.start()))?;
    new.check_header(&Window::new(source, call.io()))?;

    if first.first().zip(rows.first()).is_some_and(|(old, new)| old != new) || last.is_empty() {
        return Ok(Search::Absent);
    }
    let is_match = |&count: &usize| starts[count] >= bookmark.cursor && rows[..count].ends_with(&last);
    let matches: Vec<_> = (last.len()..=rows.len()).filter(is_match).collect();
    // Rows can repeat. The right match is where the old ones end if each gained just a delimiter per column.
    let added = (new.header().len().saturating_sub(old.header().len())) as u64;
    let is_exact =
        |&&count: &&usize| starts[count] - new.start() == bookmark.cursor - old.start() + added * count as u64;
    Ok(match (matches.iter().find(is_exact), &matches[..]) {
        (Some(&count), _) | (None, &[count]) => Search::Found(starts[count]),
        (None, []) => Search::NotYet,
        (None, _) => Search::Absent,
    })
}

#[derive(Default)]
struct Digests {
    /// A hash of each row's values that does not depend on the order of the columns.
    rows: Vec<u64>,
    starts: Vec<u64>,
}

impl Sink for Digests {
    fn push(&mut self, row: Row, position: Position, _: &Names) -> Result<()> {
        let cells = row.record.cells.iter().filter(|cell| cell.value.kind != Kind::Null);
        let hashes = cells.map(|cell| FixedState::default().hash_one((cell.column, row.text(cell.value))));
        self.rows.push(hashes.fold(0, u64::wrapping_add));
        if let Position::Line(start) = position {
            self.starts.push(start);
        }
        Ok(())
    }
}
