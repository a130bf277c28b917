//! Folders side by side that hold the attempts of one run: those of one tracker id, and those that resume each other.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::choose::own_runs;
use super::probe::{self, unless_unreadable};
use super::{Found, Run};
use crate::base::error::Result;
use crate::base::{natural, words};
use crate::call::Call;
use crate::log::{Component, Composite, Join, Layout, Log, TrackedFs};
use crate::source::Stamp;

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// With so many digits in a row, apart from separators, a name holds a time.
pub const TIME_DIGITS: usize = 8;

/// Where a folder stands among those that may be attempts of its run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// What their names have in common.
    family: String,
    order: Vec<u8>,
}

impl Place {
    /// `None` unless `name` has a time in it, or is numbered as Lightning numbers its versions.
    fn of(name: &OsStr) -> Option<Self> {
        let name = name.to_str()?;
        if name.strip_prefix("version_").is_some_and(|number| number.parse::<u32>().is_ok()) {
            return Some(Self { family: "version".into(), order: natural::key(name) });
        } else if name.bytes().filter(u8::is_ascii_digit).count() < TIME_DIGITS {
            return None;
        }
        // PyTorch's `Dec31_21-45-59_host`. A resumed job may well run on another host.
        if let Some(month) = MONTHS.iter().position(|month| name.starts_with(month)) {
            return Some(Self { family: "month".into(), order: [&[month as u8], name.as_bytes()].concat() });
        }
        let mut stretches = name.split(|char: char| !char.is_ascii_digit() && !"-_:.T".contains(char));
        let time = stretches.find(|stretch| stretch.bytes().filter(u8::is_ascii_digit).count() >= TIME_DIGITS)?;
        let family = name.replacen(time, "*", 1);
        // A run may be resumed online after it was begun offline.
        Some(Self { family: family.strip_prefix("offline-").unwrap_or(&family).into(), order: time.into() })
    }
}

/// Whether a folder of this name may be one attempt of several.
pub fn is_dated(name: &OsStr) -> bool {
    Place::of(name).is_some()
}

/// Makes one run of those in `runs` that are attempts of one training. It keeps the first one's name.
pub fn join(runs: &mut Vec<Run>, call: &Call) -> Result<()> {
    let mut families: HashMap<(&Path, String), Vec<(Vec<u8>, usize)>> = HashMap::default();
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| run.claim.is_none()) {
        let (path, Some(Found::Log(log))) = (&run.folder.path, &run.log) else { continue };
        if may_be_attempt(log)
            && let Some((parent, place)) = path.parent().zip(path.file_name().and_then(Place::of))
        {
            families.entry((parent, place.family)).or_default().push((place.order, index));
        }
    }
    let families: Vec<_> = families.into_values().filter(|family| family.len() > 1).collect();
    let mut joined = Vec::new();
    for mut family in families {
        family.sort();
        let logs: Vec<_> = family.iter().filter_map(|&(_, index)| runs[index].log.as_ref()?.known()).collect();
        // Names without a year start again in January, so the first may follow the last.
        let places = Vec::from_iter(0..logs.len());
        let before = |place: usize| (place + logs.len() - 1) % logs.len();
        let goes_on =
            call.map_small(&places, |&place| resumes(logs[place], logs[before(place)], &TrackedFs::new(call)))?;
        for first in places.iter().copied().filter(|&place| !goes_on[place]) {
            let later = (first + 1..).map(|place| place % logs.len()).take_while(|&place| goes_on[place]);
            let chain: Vec<_> = [first].into_iter().chain(later).collect();
            if chain.len() > 1 {
                let log = in_turn(chain.iter().map(|&place| logs[place].clone()).collect(), &TrackedFs::new(call))?;
                joined.push((Vec::from_iter(chain.iter().map(|&place| family[place].1)), log));
            }
        }
    }
    let mut is_taken = vec![false; runs.len()];
    for (chain, log) in joined {
        runs[chain[0]].log = Some(Found::Log(log));
        chain[1..].iter().for_each(|&index| is_taken[index] = true);
    }
    let mut is_taken = is_taken.into_iter();
    runs.retain(|_| is_taken.next() == Some(false));
    Ok(())
}

/// The `log` of the folder at `path`, with those of its other attempts, which are looked for beside it.
pub fn with_siblings(path: &Path, log: Found, fs: &TrackedFs) -> Result<Found> {
    let place = path.file_name().and_then(Place::of).filter(|_| log.known().is_some_and(may_be_attempt));
    let (Some(place), Some(log)) = (place, log.known()) else { return Ok(log) };
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let dated = dated_folders(parent.unwrap_or(Path::new(".")), fs)?;
    let family = &dated[dated.partition_point(|(other, _)| other.family < place.family)..];
    let family = &family[..family.partition_point(|(other, _)| other.family == place.family)];
    let start = family.partition_point(|(other, _)| *other < place);
    let log_in = |place: usize| -> Result<Option<Log>> {
        let sibling = path.with_file_name(&family[place % family.len()].1);
        let runs = unless_unreadable(fs.list(&sibling).and_then(|folder| own_runs(&folder, fs)))?;
        Ok(if let Some([(None, Found::Log(log))]) = runs.as_deref() { Some(log.clone()) } else { None })
    };
    let mut chain = std::collections::VecDeque::from([log.clone()]);
    for place in start + 1..start + family.len() {
        match log_in(place)? {
            Some(later) if resumes(&later, &chain[chain.len() - 1], fs)? => chain.push_back(later),
            Some(_) => break,
            None => {}
        }
    }
    for place in (start + chain.len()..start + family.len()).rev() {
        match log_in(place)? {
            Some(earlier) if resumes(&chain[0], &earlier, fs)? => chain.push_front(earlier),
            Some(_) => break,
            None => {}
        }
    }
    in_turn(chain.into(), fs).map(Found::Log)
}

/// The subfolders of `parent` that may be attempts, in their order.
///
/// Each of thousands of runs may ask, so the answer is remembered for as long as `parent` stays as it is.
fn dated_folders(parent: &Path, fs: &TrackedFs) -> Result<Arc<[(Place, OsString)]>> {
    /// Within the coarsest timestamps there are, a change may leave the stamp as it is.
    const TICK: Duration = Duration::from_secs(2);
    type Known = (Stamp, Arc<[(Place, OsString)]>);
    let (options, key) = (fs.call.options, parent.join("dated folders"));
    let stamp = (!options.store.is_remote()).then(|| fs.stamp(parent).ok()).flatten();
    if let Some(known) = options.memo.get::<Known>(&key).filter(|known| Some(known.0) == stamp) {
        return Ok(known.1.clone());
    }
    let Some(folder) = unless_unreadable(fs.list(parent))? else { return Ok(Arc::default()) };
    let mut dated: Vec<_> = folder.subfolders().filter_map(|name| Some((Place::of(name)?, name.into()))).collect();
    dated.sort();
    let dated: Arc<[_]> = dated.into();
    if let Some(stamp) = stamp.filter(|stamp| options.clock.since(stamp.changed) > TICK) {
        options.memo.set(key, Arc::<Known>::new((stamp, dated.clone())), fs.call.cancellation)?;
    }
    Ok(dated)
}

fn may_be_attempt(log: &Log) -> bool {
    log.layout == Layout::Files && !log.has_workers()
}

/// Whether the `later` log goes on with the training of the `earlier` one, whose folder is named alike.
fn resumes(later: &Log, earlier: &Log, fs: &TrackedFs) -> Result<bool> {
    let ([later_name, earlier_name], [later_place, earlier_place]) = (
        [later, earlier].map(|log| log.path().file_name()),
        [later, earlier].map(|log| Place::of(log.path().parent()?.file_name()?)),
    );
    if later.format != earlier.format || !may_be_attempt(later) || !may_be_attempt(earlier) {
        return Ok(false);
    } else if later.format.tracker.is_some() {
        // A tracker names its file after the run's id.
        return Ok(later.format.is_named_by_id && later_name == earlier_name && later_place > earlier_place);
    }
    // An event file has its time in its name.
    let is_later = if later.timeline().is_some() { later_name > earlier_name } else { later_place > earlier_place };
    let firsts = is_later.then(|| [later, earlier].map(|log| probe::first_rows(log.path(), fs)));
    let Some([later_rows, earlier_rows]) = firsts else { return Ok(false) };
    let Some((later_rows, earlier_rows)) = later_rows?.zip(earlier_rows?) else { return Ok(false) };
    let Some((counter, start)) = later_rows.late_start(&earlier_rows) else { return Ok(false) };
    let end = probe::last_number(&Found::Log(earlier.clone()), &counter.name, fs)?;
    // The checkpoint lies somewhat before the end of the earlier attempt, or after its last row.
    Ok(end.is_some_and(|end| 2.0 * start >= end && start <= end + 4.0 * counter.gap().unwrap_or(end)))
}

/// One log of `attempts`, of which there is at least one.
fn in_turn(mut attempts: Vec<Log>, fs: &TrackedFs) -> Result<Log> {
    let format = attempts[0].format;
    if attempts.len() == 1 {
        return Ok(attempts.remove(0));
    } else if attempts[0].timeline().is_some() {
        return Ok(Log {
            members: attempts.into_iter().flat_map(|log| log.members).collect(),
            ..Log::of_file(format, PathBuf::new())
        });
    }
    let samples = attempts.iter().filter_map(|log| probe::first_rows(log.path(), fs).transpose());
    let mut samples = samples.collect::<Result<Vec<_>>>()?;
    samples.retain(|sample| sample.rows > 0);
    // A tracker's count of its own calls starts again with each process, and so says nothing about the training.
    let carries_on = |name: &&str| {
        let mut starts = samples.iter().map(|sample| sample.column(name).and_then(|counter| counter.first()));
        starts.next().flatten().is_some_and(|first| starts.all(|start| start.is_some_and(|start| start > first)))
    };
    let names = samples.iter().take(1).flat_map(|sample| sample.counters()).map(|counter| &*counter.name);
    let mut names: Vec<_> = names.filter(carries_on).collect();
    if names.len() > 1 {
        names.retain(|name| *name != "_step");
    }
    let counters = words::outer_counters(names.into_iter());
    Ok(Composite { components: attempts.into_iter().map(Component::from).collect(), join: Join::InTurn, counters }
        .into())
}
