//! What was taken for a run under a root, from which files, and what was passed over.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use crate::base::error::Result;
use crate::base::natural;
use crate::base::notes::Notes;
use crate::base::parallel::lock;
use crate::call::Call;
use crate::discover::{self, Address, Choose, Found, Missing, OtherLog, Role, Run, parameters};
use crate::log::{Folder, TrackedFs};

/// A run, or a folder that is none but holds files that could have been logs. Paths are spelled from the root.
#[derive(Default)]
pub struct Listed {
    pub run: String,
    /// `None` if there is no log.
    pub format: Option<&'static str>,
    pub files: Vec<String>,
    pub parameters: Vec<String>,
    /// The first file of each of its logs after the main one.
    pub other_logs: Vec<String>,
    pub consoles: Vec<String>,
    /// Each a path, a colon and a reason.
    pub passed_over: Vec<String>,
}

/// Lists what a sweep of `root` would read, in natural order.
pub fn list(root: &Path, call: &Call) -> Result<(Vec<Listed>, Notes)> {
    let folders = Mutex::new(Vec::new());
    let afresh = &|_: &Arc<Folder>, _, choose: Choose| choose(&TrackedFs::new(call));
    let (mut runs, mut notes) = discover::find_with_deleted(root, Missing::IsAnError, call, afresh, |path| {
        Folder::list(path, &call.options.store).map(Arc::new).inspect(|folder| lock(&folders).push(folder.clone()))
    })?;
    let left_out = super::filter::apply(&mut runs, root, call, &mut notes)?;
    let spell = |path: &Path| Address { folder: path.strip_prefix(root).unwrap_or(path).into(), claim: None }.name();
    let (mut rows, mut taken, mut homes) = (Vec::new(), HashSet::default(), HashMap::default());
    let mut folders = std::mem::take(&mut *lock(&folders));
    folders.sort_by(|a, b| a.path.cmp(&b.path));
    folders.dedup_by(|a, b| a.path == b.path);
    let (sources, consoles) =
        (call.map_small(&runs, |run| Sources::of(run, root, call))?, discover::consoles(&runs, &folders, call)?);
    let logged: HashSet<_> = sources.iter().flat_map(|sources| &sources.files).cloned().collect();
    for ((run, sources), mut consoles) in runs.iter().zip(sources).zip(consoles) {
        let Sources { format, files, parameters, others, refusal } = sources;
        consoles.retain(|path| !logged.contains(path));
        let mut row = Listed { run: run.name.clone(), format, ..Listed::default() };
        row.files = files.iter().map(|path| spell(path)).collect();
        row.parameters = parameters.iter().map(|path| spell(path)).collect();
        row.consoles = consoles.iter().map(|path| spell(path)).collect();
        for OtherLog { log, role } in &others {
            let file = spell(&log.members()[0].path);
            match (discover::side_log_name(log), role) {
                (None, Role::Console) => {}
                (None, _) => row.other_logs.push(file),
                (Some(name), Role::Console) => row.consoles.push(format!("{file} ({name})")),
                (Some(name), _) => row.other_logs.push(format!("{file} ({name})")),
            }
        }
        taken.extend(
            others.iter().flat_map(|other| other.log.members()).map(|member| member.path.clone()).chain(consoles),
        );
        row.passed_over.extend(refusal.iter().map(|(path, reason)| format!("{}: {reason}", spell(path))));
        if run.claim.is_none() {
            homes.insert(run.folder.path.clone(), rows.len());
        }
        taken.extend(files.into_iter().chain(parameters).chain(refusal.map(|(path, _)| path)));
        rows.push(row);
    }

    // The files of a run that `where` has left out were not passed over.
    let unwanted: HashSet<_> = left_out.iter().map(|run| &run.folder.path).collect();
    let wanted: HashSet<_> = runs.iter().map(|run| &run.folder.path).collect();
    folders.retain(|folder| wanted.contains(&folder.path) || !unwanted.contains(&folder.path));
    taken.extend(left_out.iter().flat_map(|run| &run.log).flat_map(Found::members).map(|file| file.path.clone()));
    let explain =
        |folder: &Arc<Folder>| discover::passed_over(folder, |path| taken.contains(path), &TrackedFs::new(call));
    for (folder, reasons) in folders.iter().zip(call.map_small(&folders, explain)?) {
        let passed_over = reasons.iter().map(|(path, reason)| format!("{}: {reason}", spell(path))).collect();
        match homes.get(&folder.path).or_else(|| discover::owners(&folder.path).find_map(|path| homes.get(path))) {
            Some(&row) => rows[row].passed_over.extend::<Vec<_>>(passed_over),
            None if reasons.is_empty() => {}
            None => rows.push(Listed { run: spell(&folder.path), passed_over, ..Listed::default() }),
        }
    }
    rows.sort_by_cached_key(|row| (row.run != ".").then(|| natural::key(&row.run)));
    Ok((rows, notes))
}

/// The files that a run is read from.
#[derive(Default)]
struct Sources {
    format: Option<&'static str>,
    files: Vec<PathBuf>,
    parameters: Vec<PathBuf>,
    others: Vec<OtherLog>,
    /// The file that was chosen by its name and is no log, and why.
    refusal: Option<(PathBuf, String)>,
}

impl Sources {
    fn of(run: &Run, root: &Path, call: &Call) -> Result<Self> {
        let (mut sources, fs, mut found) = (Self::default(), &TrackedFs::new(call), run.log.clone());
        if let Some(reason) = run.deletion(fs) {
            return Ok(Self { refusal: Some((run.path(), reason)), ..sources });
        }
        sources.others = run.other_logs(fs)?;
        sources.others.retain(|OtherLog { log, .. }| {
            discover::side_log_name(log).is_none() || discover::has_a_row(log, call).unwrap_or(false)
        });
        if let Some(main) = &run.log {
            match (discover::has_a_row(main, call), run.log_with_named(fs)?) {
                (Err(error), _) if error.ends_call() => return Err(error),
                (Err(error), _) => {
                    (found, sources.refusal) = (None, Some((main.members()[0].path.clone(), error.to_string())))
                }
                (Ok(_), Some(log)) => {
                    sources.others.retain(|other| other.log != log);
                    sources.others.insert(0, OtherLog { log: main.clone(), role: Role::More });
                    found = Some(log);
                }
                (Ok(_), None) => {}
            }
        }
        sources.format = found.as_ref().and_then(|found| Some(found.identify(call).ok()?.format.name));
        sources.files = found.iter().flat_map(Found::members).map(|member| member.path.clone()).collect();
        sources.parameters = parameters::sources(run, root, call)?;
        Ok(sources)
    }
}
