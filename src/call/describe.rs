//! Errors and notes as messages. Only here do byte offsets become line numbers, in one pass over each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foldhash::HashMap;

use super::Call;
use crate::base::error::{Error, Place, Position, Result};
use crate::base::notes::Notes;
use crate::base::parallel::Cancellation;
use crate::source::{Io, Source, Window, is_compressed};

/// How far into a file lines are counted even for a tail, or in a bucket.
const CHEAP_TO_COUNT: u64 = 256 << 10;

impl Error {
    /// The message: the path, the line if it is known, and the cause.
    pub fn describe(&self, call: &Call) -> String {
        let (place, cause) = self.place_and_cause();
        format!("{}: {cause}", LineNumbers::of([&place], call).spell(&place))
    }
}

impl Notes {
    /// The text of the call's one warning; `None` if there is nothing to say.
    pub fn describe(&self, call: &Call) -> Option<String> {
        (!self.is_empty()).then(|| {
            let numbers = LineNumbers::of(self.places(), call);
            self.render(|place| numbers.spell(place))
        })
    }
}

/// The line at each of some offsets. One is missing where counting would cost a tail more than the tail did.
struct LineNumbers<'a>(HashMap<(&'a Path, u64), usize>);

impl<'a> LineNumbers<'a> {
    fn of(places: impl IntoIterator<Item = &'a Place>, call: &Call) -> Self {
        let has_read_all = call.last.is_none() && !call.options.store.is_remote();
        let mut wanted: BTreeMap<&Path, BTreeSet<u64>> = BTreeMap::new();
        for Place { path, position } in places {
            if let Position::Line(offset) = *position
                && (has_read_all || (offset <= CHEAP_TO_COUNT && !is_compressed(path)))
            {
                wanted.entry(path).or_default().insert(offset);
            }
        }
        // What a brief call has read it can afford to count.
        let unhurried = Cancellation::default();
        let io =
            Io { cancellation: if call.cancellation.is_brief() { &unhurried } else { call.cancellation }, ..call.io() };
        let mut numbers = Self(HashMap::default());
        for (path, offsets) in wanted {
            // The file may be gone by now, and then its offsets have to do.
            _ = numbers.count(path, offsets, io);
        }
        numbers
    }

    fn count(&mut self, path: &'a Path, offsets: BTreeSet<u64>, io: Io) -> Result<()> {
        let source = Source::open(path, io)?;
        let (mut window, mut at, mut line) = (Window::new(&source, io), 0, 1);
        for offset in offsets {
            while at < offset {
                let end = offset.min(at + CHEAP_TO_COUNT);
                line += memchr::memchr_iter(b'\n', window.get(at..end)?).count();
                at = end;
            }
            self.0.insert((path, offset), line);
        }
        Ok(())
    }

    fn spell(&self, place: &Place) -> String {
        let path = place.path.display();
        match place.position {
            Position::File => path.to_string(),
            Position::Line(offset) | Position::Byte(offset) => match self.0.get(&(&*place.path, offset)) {
                Some(line) => format!("{path}, line {line} (byte {offset})"),
                None => format!("{path}, byte {offset}"),
            },
        }
    }
}
