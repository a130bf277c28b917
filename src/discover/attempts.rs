//! Folders side by side that hold the attempts of one run: those of one tracker id, and those that resume each other.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::choose::own_runs;
use super::group::retain_unless;
use super::probe::{self, unless_unreadable};
use super::sample::Column;
use super::{Found, Run, parameters};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::base::{natural, words};
use crate::call::{Call, Options};
use crate::log::{Component, Composite, Join, Layout, Log, TrackedFs, file_name};
use crate::source::Stamp;
use crate::syntax::Decoder;

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// With so many digits in a row, apart from separators, a name holds a time.
pub const TIME_DIGITS: usize = 8;
/// How many folders apart two attempts of one run may lie.
const SIDE_BY_SIDE: usize = 16;
/// How many steps Lightning takes before it logs, unless it is told otherwise.
const LIGHTNING_GAP: f64 = 50.0;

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
        let bytes = name.as_encoded_bytes();
        let may_be_dated = bytes.iter().filter(|byte| byte.is_ascii_digit()).count() >= TIME_DIGITS;
        let name = (may_be_dated || bytes.starts_with(b"version_")).then(|| name.to_str())??;
        // People add a remark to the name, as in `version_7_large`.
        let number = name.strip_prefix("version_").and_then(|rest| rest.split(['_', '-']).next());
        if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
            return Some(Self { family: "version".into(), order: natural::key(name) });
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
    let mut families: HashMap<_, Vec<_>> = HashMap::default();
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| run.claim.is_none()) {
        let (path, Some(Found::Log(log))) = (&run.folder.path, &run.log) else { continue };
        if may_be_attempt(log)
            && let Some(place) = Place::of(file_name(path))
            && let Some(parent) = path.parent()
        {
            families.entry((parent, place.family)).or_default().push((place.order, index));
        }
    }
    let families: Vec<_> = families.into_values().filter(|family| family.len() > 1).collect();
    let mut joined = Vec::new();
    for mut family in families {
        family.sort();
        let logs: Vec<_> = family.iter().filter_map(|&(_, index)| runs[index].log.as_ref()?.known()).collect();
        let places = Vec::from_iter(0..logs.len());
        let log_in = |place: usize| Ok(Some(logs[place].clone()));
        let before =
            call.map_small(&places, |&place| predecessor(place, logs.len(), &log_in, &TrackedFs::new(call)))?;
        // Of two that resume the same attempt, the second is a run of its own.
        let mut after = vec![None; logs.len()];
        for (place, before) in before.into_iter().enumerate().rev() {
            before.inspect(|&before| after[before] = Some(place));
        }
        let later: HashSet<_> = after.iter().flatten().collect();
        for first in places.iter().copied().filter(|place| !later.contains(place)) {
            let chain: Vec<_> = std::iter::successors(Some(first), |&place| after[place]).collect();
            if chain.len() > 1 {
                let log = in_turn(chain.iter().map(|&place| logs[place].clone()).collect(), &TrackedFs::new(call))?;
                joined.push((Vec::from_iter(chain.iter().map(|&place| family[place].1)), log));
            }
        }
    }
    let mut taken = HashSet::default();
    for (chain, log) in joined {
        runs[chain[0]].log = Some(Found::Log(log));
        taken.extend(&chain[1..]);
    }
    retain_unless(runs, &taken);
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
    let known = RefCell::new(HashMap::from_iter([(start, Some(log.clone()))]));
    let log_in = |place: usize| -> Result<Option<Log>> {
        if let Some(log) = known.borrow().get(&place) {
            return Ok(log.clone());
        }
        let sibling = path.with_file_name(&family[place].1);
        let runs = unless_unreadable(fs.list(&sibling).and_then(|folder| own_runs(&folder, fs)))?;
        let log = if let Some([(None, Found::Log(log))]) = runs.as_deref() { Some(log.clone()) } else { None };
        Ok(known.borrow_mut().entry(place).or_insert(log).clone())
    };
    let (count, mut chain) = (family.len().max(start + 1), VecDeque::from([start]));
    let before = |place: usize| predecessor(place, count, &log_in, fs);
    'forward: while let Some(&last) = chain.back() {
        for place in (1..count.min(SIDE_BY_SIDE + 1)).map(|ahead| (last + ahead) % count) {
            if !chain.contains(&place) && before(place)? == Some(last) {
                chain.push_back(place);
                continue 'forward;
            }
        }
        break;
    }
    while let Some(earlier) = before(chain[0])?.filter(|place| !chain.contains(place)) {
        chain.push_front(earlier);
    }
    in_turn(chain.into_iter().filter_map(|place| log_in(place).transpose()).collect::<Result<_>>()?, fs).map(Found::Log)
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

/// The place of the attempt that the one at `place` resumes, among `count` folders that are named alike.
///
/// That is the one before it, unless trainings with other parameters, such as other seeds, lie in between.
fn predecessor(
    place: usize,
    count: usize,
    log_in: &dyn Fn(usize) -> Result<Option<Log>>,
    fs: &TrackedFs,
) -> Result<Option<usize>> {
    let Some(later) = log_in(place)? else { return Ok(None) };
    // Names without a year start again in January, so the first may follow the last.
    for before in (1..count.min(SIDE_BY_SIDE + 1)).map(|back| (place + count - back) % count) {
        match log_in(before)?.map(|earlier| link(&later, &earlier, fs)).transpose()? {
            Some(Link::Resumes) => return Ok(Some(before)),
            Some(Link::None) => break,
            Some(Link::Other) | None => {}
        }
    }
    Ok(None)
}

/// What a log is to an earlier one, whose folder is named alike.
enum Link {
    Resumes,
    /// It starts late, but the earlier one had other parameters.
    Other,
    None,
}

fn link(later: &Log, earlier: &Log, fs: &TrackedFs) -> Result<Link> {
    let verdict = |resumes: bool| Ok(if resumes { Link::Resumes } else { Link::None });
    let ([later_name, earlier_name], [later_place, earlier_place]) = (
        [later, earlier].map(|log| log.path().file_name()),
        [later, earlier].map(|log| Place::of(log.path().parent()?.file_name()?)),
    );
    if later.format != earlier.format || !may_be_attempt(later) || !may_be_attempt(earlier) {
        return Ok(Link::None);
    } else if later.format.tracker.is_some() {
        // A tracker names its file after the run's id.
        return verdict(later.format.is_named_by_id && later_name == earlier_name && later_place > earlier_place);
    }
    // An event file has its time in its name.
    let is_later = if later.timeline().is_some() { later_name > earlier_name } else { later_place > earlier_place };
    let firsts = is_later.then(|| [later, earlier].map(|log| probe::first_rows(log.path(), fs)));
    let Some([later_rows, earlier_rows]) = firsts else { return Ok(Link::None) };
    let Some((later_rows, earlier_rows)) = later_rows?.zip(earlier_rows?) else { return Ok(Link::None) };
    let is_late = |counter: &&Column| counter.first().zip(counter.gap()).is_some_and(|(start, gap)| start > 1.5 * gap);
    if later_rows.counters().iter().any(is_late) && are_set_apart(later, earlier, fs)? {
        return Ok(Link::Other);
    }
    let Some((counter, start)) = later_rows.late_start(&earlier_rows) else { return Ok(Link::None) };
    let last = |name: &str| probe::last_number(&Found::Log(earlier.clone()), name, fs);
    // Lightning logs step 49 first, and again at the end of each short epoch. Only the epoch shows a fresh start then.
    let [first_epoch, later_epoch] = [&earlier_rows, &later_rows].map(|rows| rows.column("epoch")?.first());
    if start < LIGHTNING_GAP && first_epoch == Some(0.0) && later_epoch == Some(0.0) && last("epoch")? > Some(1.0) {
        return Ok(Link::None);
    }
    let end = last(&counter.name)?;
    // The checkpoint lies somewhat before the end of the earlier attempt, or after its last row.
    verdict(end.is_some_and(|end| 2.0 * start >= end && start <= end + 4.0 * counter.gap().unwrap_or(end)))
}

/// Whether some parameter of both logs differs, other than those that a resume changes.
fn are_set_apart(a: &Log, b: &Log, fs: &TrackedFs) -> Result<bool> {
    let options =
        &Arc::new(Options { columns: None, having: None, skims_parameters: true, ..(**fs.call.options).clone() });
    let call = &Call { options, ..*fs.call };
    let (fs, mut decoder) = (&fs.with(call), Decoder::new(options, true));
    let mut settings = |log: &Log| -> Result<HashMap<_, _>> {
        let home = log.path().parent().unwrap_or(log.path());
        let run = Run::new(String::new(), fs.list(home)?.into(), None, Some(Found::Log(log.clone())));
        let rows = parameters::read(&run, home, fs, &mut decoder, &mut Notes::default())?;
        let cells = rows.iter().flat_map(|row| row.record.cells.iter().map(move |cell| (row.as_row(), cell)));
        Ok(cells.map(|(row, cell)| (cell.column, row.text(cell.value).to_vec())).collect())
    };
    let Some((a, b)) = unless_unreadable(settings(a))?.zip(unless_unreadable(settings(b))?) else { return Ok(false) };
    let differs = |(id, value): &(_, _)| b.get(*id).is_some_and(|other| other != *value);
    Ok(a.iter().filter(differs).any(|(&id, _)| !words::is_about_attempt(&decoder.names.get(id).text)))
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
