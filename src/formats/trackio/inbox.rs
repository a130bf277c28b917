//! trackio's inbox, which stands in for the database on a network disk: `inbox/WRITER/00000000.jsonl` and so on.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};

use super::database::ARCHIVE;
use crate::base::error::{Position, Result, excerpt};
use crate::base::notes::Notes;
use crate::call::Call;
use crate::log::{Archived, Catalog, Fetch, File, Folder, History, Identity, Out, Spool, TrackedFs, Want, key_part};
use crate::record::{Span, Value};
use crate::source::{Stamp, with_retries};
use crate::syntax::csv::as_number;
use crate::syntax::text::strip_bom;
use crate::syntax::{json, time};

pub const SPOOL: Spool = Spool { name: "inbox", list };

/// One line of a file.
struct Entry {
    run_id: String,
    run_name: Option<String>,
    /// A line that was sent twice has the same.
    log_id: Option<String>,
    step: Option<Value>,
    timestamp: String,
    metrics: Vec<u8>,
    config: Option<Vec<u8>>,
}

/// One file, which appears whole and never changes.
struct Batch {
    stamp: Stamp,
    entries: Vec<Arc<Entry>>,
    /// Whether any line is trackio's, if only a system metric or an alert.
    is_trackios: bool,
    notes: Notes,
}

/// The files of the last listing, so that a follower reads each only once.
type Batches = HashMap<PathBuf, Arc<Batch>>;

fn list(inbox: &Folder, fs: &TrackedFs) -> Result<Option<Catalog>> {
    let memo = &fs.call.options.memo;
    let (known, mut batches, mut writers) = (memo.get::<Batches>(&inbox.path), Batches::default(), Vec::new());
    for writer in inbox.paths(inbox.subfolders()) {
        let is_numbered =
            |file: &File| file.plain.strip_suffix(".jsonl").is_some_and(|stem| stem.parse::<u64>().is_ok());
        // A dashboard deletes what it has imported.
        let Some(writer) = unless_gone(fs.list(&writer))? else { continue };
        let mut own = Vec::new();
        for path in writer.paths(writer.files().filter(is_numbered).map(|file| file.name)) {
            let Some(batch) = unless_gone(batch(&path, known.as_ref().and_then(|known| known.get(&path)), fs))? else {
                continue;
            };
            own.push(batch.clone());
            batches.insert(path, batch);
        }
        writers.push(own);
    }
    if !batches.values().any(|batch| batch.is_trackios) {
        return Ok(None);
    }
    memo.set(inbox.path.clone(), Arc::new(batches), fs.call.cancellation)?;

    let (mut runs, mut seen, mut notes) = (BTreeMap::<_, Vec<_>>::new(), HashSet::default(), Notes::default());
    for batch in writers.iter().flatten() {
        notes.append(batch.notes.clone());
        for entry in batch.entries.iter().filter(|entry| entry.log_id.as_ref().is_none_or(|id| seen.insert(id))) {
            runs.entry(&entry.run_id).or_default().push(entry.clone());
        }
    }
    Ok(Some(Catalog { runs: runs.into_values().filter_map(archived).collect(), notes, ..Catalog::default() }))
}

fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_io(std::io::ErrorKind::NotFound) => Ok(None),
        result => result.map(Some),
    }
}

fn batch(path: &Path, known: Option<&Arc<Batch>>, fs: &TrackedFs) -> Result<Arc<Batch>> {
    let (call, stamp, mut notes) = (fs.call, fs.stamp(path)?, Notes::default());
    if let Some(known) = known.filter(|known| known.stamp == stamp) {
        return Ok(known.clone());
    }
    let (entries, is_trackios) = with_retries(path, call.io(), &mut notes, |source, notes| {
        let text = source.read_all(call.cancellation)?;
        let (mut entries, mut is_trackios, mut bad, mut end) = (Vec::new(), false, Vec::new(), 0);
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let members = json::members(strip_bom(line)).unwrap_or_default();
            let get = |key: &str| members.iter().find(|(own, _)| own == key).map(|&(_, json)| json);
            is_trackios |= get("kind").and(get("project")).is_some();
            match (get("v"), get("kind"), Entry::of(get)) {
                (Some(version), Some(_), _) if version != b"1" && is_trackios => {
                    return Err(ARCHIVE.unknown_version(path, &format!("a line has the version {}", excerpt(version))));
                }
                (_, Some(br#""metric""#), Some(entry)) => entries.push(Arc::new(entry)),
                (_, Some(br#""metric""#) | None, _) if !line.trim_ascii().is_empty() => bad.push((end, line)),
                _ => {}
            }
            end += line.len() as u64;
        }
        for (offset, line) in bad.into_iter().filter(|_| is_trackios) {
            let cause = format!("not an entry of trackio: {}", excerpt(line.trim_ascii_end()));
            call.bad(notes, || (source.place(Position::Line(offset)), cause))?;
        }
        Ok((entries, is_trackios))
    })?;
    Ok(Arc::new(Batch { stamp, entries, is_trackios, notes }))
}

impl Entry {
    fn of<'a>(get: impl Fn(&str) -> Option<&'a [u8]>) -> Option<Self> {
        let text = |key| get(key).and_then(json::text);
        Some(Self {
            run_id: text("run_id").or_else(|| text("run"))?,
            run_name: text("run"),
            log_id: text("log_id"),
            step: get("step").and_then(as_number).map(|step| Value { text: Span::default(), ..step }),
            timestamp: text("timestamp").unwrap_or_default(),
            metrics: get("metrics")?.into(),
            config: get("config").filter(|&config| config != b"null").map(Into::into),
        })
    }
}

fn archived(mut entries: Vec<Arc<Entry>>) -> Option<Arc<Archived>> {
    // Writers have random names, and a run may have several, in turn or at once.
    entries.sort_by(|a, b| a.timestamp.cmp(&b.timestamp));
    let (last, mut revision) = (entries.last()?.clone(), DefaultHasher::new());
    (entries.len(), &last.log_id, &last.timestamp).hash(&mut revision);
    let config = entries.iter().rev().find_map(|entry| entry.config.as_deref());
    let age = time::seconds(&last.timestamp).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Some(Arc::new(Archived {
        key: key_part(&last.run_id),
        identity: Identity::new(Some(last.run_id.clone()), last.run_name.clone()),
        parameters: config.map(super::parameters).unwrap_or_default(),
        state: None,
        objectives: Vec::new(),
        is_deleted: false,
        written: age.and_then(|age| UNIX_EPOCH.checked_add(age)),
        revision: revision.finish(),
        history: Box::new(Calls(entries)),
    }))
}

/// The history of one run.
struct Calls(Vec<Arc<Entry>>);

impl History for Calls {
    fn emit(&self, want: Want, _: Option<u64>, _: &Call, out: &mut Out) -> Result<Fetch> {
        let first = want.last_rows().map_or(0, |rows| self.0.len().saturating_sub(rows));
        for Entry { step, timestamp, metrics, .. } in self.0[first..].iter().map(|entry| &**entry) {
            super::emit(*step, timestamp, metrics, Position::File, out)?;
        }
        Ok(if first == 0 { Fetch::Enough } else { Fetch::End })
    }
}
