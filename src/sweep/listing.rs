//! What was taken for a run under a root, from which files, and what was passed over.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use crate::base::error::Result;
use crate::base::natural;
use crate::base::notes::Notes;
use crate::base::parallel::lock;
use crate::call::Call;
use crate::discover::{self, Address, Choose, Found, Missing, Run, parameters};
use crate::log::{Folder, TrackedFs};

/// A run, or a folder that is none but holds files that could have been logs. Paths are spelled from the root.
#[derive(Default)]
pub struct Listed {
    pub run: String,
    /// `None` if there is no log.
    pub format: Option<&'static str>,
    pub files: Vec<String>,
    pub parameters: Vec<String>,
    /// Each a path, a colon and a reason.
    pub passed_over: Vec<String>,
}

/// Lists what a sweep of `root` would read, in natural order.
pub fn list(root: &Path, call: &Call) -> Result<(Vec<Listed>, Notes)> {
    let folders = Mutex::new(Vec::new());
    let afresh = &|_: &Arc<Folder>, choose: Choose| choose(&TrackedFs::new(call));
    let (mut runs, mut notes) = discover::find_with_deleted(root, Missing::IsAnError, call, afresh, |path| {
        Folder::list(path, &call.options.store).map(Arc::new).inspect(|folder| lock(&folders).push(folder.clone()))
    })?;
    let left_out = super::filter::apply(&mut runs, root, call, &mut notes)?;
    let spell = |path: &Path| Address { folder: path.strip_prefix(root).unwrap_or(path).into(), claim: None }.name();
    let (mut rows, mut taken, mut homes) = (Vec::new(), HashSet::default(), HashMap::default());
    for (run, sources) in runs.iter().zip(call.map_small(&runs, |run| Sources::of(run, root, call))?) {
        let Sources { format, files, parameters, refusal } = sources;
        let mut row = Listed { run: run.name.clone(), format, ..Listed::default() };
        row.files = files.iter().map(|path| spell(path)).collect();
        row.parameters = parameters.iter().map(|path| spell(path)).collect();
        row.passed_over.extend(refusal.iter().map(|(path, reason)| format!("{}: {reason}", spell(path))));
        if run.claim.is_none() {
            homes.insert(run.folder.path.clone(), rows.len());
        }
        taken.extend(files.into_iter().chain(parameters).chain(refusal.map(|(path, _)| path)));
        rows.push(row);
    }

    let mut folders = std::mem::take(&mut *lock(&folders));
    folders.sort_by(|a, b| a.path.cmp(&b.path));
    folders.dedup_by(|a, b| a.path == b.path);
    // The files of a run that `where` has left out were not passed over.
    let unwanted: HashSet<_> = left_out.iter().map(|run| &run.folder.path).collect();
    let wanted: HashSet<_> = runs.iter().map(|run| &run.folder.path).collect();
    folders.retain(|folder| wanted.contains(&folder.path) || !unwanted.contains(&folder.path));
    taken.extend(left_out.iter().flat_map(|run| &run.log).flat_map(Found::members).map(|file| file.path.clone()));
    let explain =
        |folder: &Arc<Folder>| discover::passed_over(folder, |path| taken.contains(path), &TrackedFs::new(call));
    for (folder, reasons) in folders.iter().zip(call.map_small(&folders, explain)?) {
        let passed_over = reasons.iter().map(|(path, reason)| format!("{}: {reason}", spell(path))).collect();
        // A merged run answers for its subfolders.
        let depth = if call.options.merge_subfolders { usize::MAX } else { 1 };
        match folder.path.ancestors().take(depth).find_map(|path| homes.get(path)) {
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
    /// The file that was chosen by its name and is no log, and why.
    refusal: Option<(PathBuf, String)>,
}

impl Sources {
    fn of(run: &Run, root: &Path, call: &Call) -> Result<Self> {
        let (mut sources, fs, mut found) = (Self::default(), &TrackedFs::new(call), run.log.clone());
        if let Some(reason) = run.deletion(fs) {
            return Ok(Self { refusal: Some((run.path(), reason)), ..sources });
        }
        if let Some(own) = &run.log {
            let rows = discover::has_a_row(own, call.options.having.as_ref(), call).map(usize::from);
            let other = run
                .claim
                .is_none()
                .then(|| discover::stand_in(&run.folder, own, rows.as_ref().copied(), fs, &mut Notes::default()));
            found = other.transpose()?.flatten().or(found.filter(|_| rows.is_ok()));
            match rows {
                Err(error) if error.ends_call() => return Err(error),
                rows => sources.refusal = rows.err().map(|error| (own.members()[0].path.clone(), error.to_string())),
            }
        }
        sources.format = found.as_ref().and_then(|found| Some(found.identify(call).ok()?.format.name));
        sources.files = found.iter().flat_map(Found::members).map(|member| member.path.clone()).collect();

        sources.refusal.take_if(|(path, _)| sources.files.contains(path));
        sources.parameters = parameters::sources(run, root, call)?;
        Ok(sources)
    }
}
