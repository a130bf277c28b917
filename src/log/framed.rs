//! What the run files of W&B and of SwanLab share: a header with a version, and then [LevelDB's framing](crate::syntax::leveldb).

use std::path::Path;

use super::{Ending, Out, Scanned, Sniff, TrackedFs};
use crate::base::error::{Error, Position, Result};
use crate::base::notes::Notes;
use crate::source::{Source, Window, with_retries};
use crate::syntax::leveldb::{BLOCK, Stop};

/// How one tracker's run files start.
pub struct Header {
    /// See [`Tracker::title`](super::Tracker::title).
    pub title: &'static str,
    /// Four letters and a number. The file's version follows in one byte.
    pub magic: &'static [u8; 6],
    pub latest_version: u8,
}

impl Header {
    pub fn sniff(&self, head: &[u8]) -> Sniff {
        if head.starts_with(self.magic) { Sniff::Yes } else { Sniff::No }
    }

    /// Where the records start. `None` while the header is not all there.
    pub fn read(&self, window: &mut Window) -> Result<Option<u64>> {
        let Self { title, magic, latest_version } = *self;
        let path = window.source.path();
        let head = window.after(0, magic.len() + 1)?;
        let cause = match head.strip_prefix(magic) {
            _ if magic.starts_with(head) => return Ok(None),
            Some([version]) if *version <= latest_version => return Ok(Some(head.len() as u64)),
            Some([version, ..]) => format!(
                "this is version {version} of {title}'s run file, and runtail reads up to version {latest_version}; \
                 a newer runtail may read it"
            ),
            _ => format!("not a run file of {title}: it does not start with \"{}\"", magic[..4].escape_ascii()),
        };
        Err(Error::log(path, cause))
    }

    /// Opens a run file for facts about its run, and calls `read` with the offset of its first record.
    ///
    /// A file that cannot be read has no facts. It is for the reader of rows to report.
    pub fn facts<T: Default>(
        &self,
        path: &Path,
        fs: &TrackedFs,
        read: impl Fn(&mut Window, u64) -> Result<T>,
    ) -> Result<T> {
        let io = fs.call.io();
        fs.announce(path);
        let facts = with_retries(path, io, &mut Notes::default(), |source, _| {
            let window = &mut Window::new(source, io);
            self.read(window)?.map_or_else(|| Ok(T::default()), |first| read(window, first))
        });
        facts.or_else(|error| if error.ends_call() { Err(error) } else { Ok(T::default()) })
    }
}

/// Reports to `out` what a [scan](crate::syntax::leveldb::scan) of `source` has stopped at, if that is no clean end.
pub fn report_stop(stop: Stop, source: &Source, out: &mut Out) -> Result<Scanned> {
    let end = stop.offset();
    match stop {
        // W&B writes whole blocks, so this is how the file of any run ends that was killed.
        Stop::Unfinished(_) if source.len().is_multiple_of(BLOCK) => {}
        Stop::Unfinished(_) => out.unfinished(source, Position::Byte(end), "record"),
        // A follower comes back to the damage, and reports it once a record follows.
        Stop::Damaged(_, damage) if out.ending == Ending::Final => out.bad(Position::Byte(end), damage)?,
        _ => {}
    }
    Ok(Scanned { end, ..Scanned::default() })
}
