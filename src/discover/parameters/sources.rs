//! The ranked table of the places where a run's parameters may be, and how to read each.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::documents::Documents;
use super::embedded::{self, Extent};
use super::{Layers, commands, files, listings, summaries, writers};
use crate::base::error::Result;
use crate::base::{secrets, words};
use crate::discover::parts::is_container;
use crate::discover::probe::unless_unreadable;
use crate::discover::walk::is_entered;
use crate::discover::{Found, Run, trainer};
use crate::formats::{self, trainer_state};
use crate::log::{Folder, Join, Layout, Log, Merging, file_name};
use crate::record::{Cell, Kind};

/// Reads one source. It gives no rows where there is none.
type Read = for<'a> fn(&mut Site<'a>, &mut Documents) -> Result<Layers>;

/// All sources merge, and the earlier one wins a clash. Each comes with what it says of the run if it gives anything.
const SOURCES: [(Read, Coverage); 25] = [
    (tracker, Coverage::Proper),
    (named_after_log, Coverage::Proper),
    (parameter_files, Coverage::Proper),
    (isaac_lab, Coverage::Proper),
    (nnunet, Coverage::Proper),
    (rl_zoo, Coverage::Proper),
    (ml_agents, Coverage::Proper),
    (dvc, Coverage::Proper),
    (hydra_above, Coverage::Proper),
    (named_alike, Coverage::Proper),
    (logged, Coverage::Nothing),
    (copies, Coverage::Nothing),
    (whole_above, Coverage::Nothing),
    (model_card, Coverage::Nothing),
    (beside_weights, Coverage::Nothing),
    (python_config, Coverage::Nothing),
    (catboost, Coverage::Nothing),
    (headers, Coverage::Nothing),
    (command_line, Coverage::Nothing),
    (ini, Coverage::Nothing),
    (among_results, Coverage::Nothing),
    (config_folder, Coverage::Nothing),
    (above_output, Coverage::Nothing),
    (above_repeats, Coverage::Nothing),
    (model, Coverage::Nothing),
];

/// How much of a run's settings the sources so far have given, which decides how dear a further look may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coverage {
    /// Nothing that is sure to be the settings of the training.
    Nothing,
    /// A record of them. Logs are then only skimmed, and no folder is asked for a rare file on the off chance.
    Proper,
    /// All of them, as Tune and a database of runs record them. Nothing more is opened.
    Complete,
}

/// Where one run lies, and what the search for its parameters has learnt so far.
pub struct Site<'a> {
    root: &'a Path,
    folder: &'a Folder,
    /// See [`Run::claim`].
    claim: Option<&'a OsStr>,
    run: Option<&'a Run>,
    /// The logs that its log is made of, the most telling first.
    logs: Vec<&'a Log>,
    /// The subfolders that those lie in, and the newest checkpoint.
    below: Vec<Folder>,
    /// Whether a tracker keeps the folder, and has already told what the files in it say.
    is_tracked: bool,
    /// A saved model's `config.json`, which looks like any other until it is read.
    model: Layers,
    coverage: Coverage,
}

impl<'a> Site<'a> {
    pub fn of_run(run: &'a Run, root: &'a Path) -> Self {
        Self { claim: run.claim.as_deref(), run: Some(run), ..Self::of_folder(&run.folder, root) }
    }

    fn of_folder(folder: &'a Folder, root: &'a Path) -> Self {
        Self {
            root,
            folder,
            claim: None,
            run: None,
            logs: Vec::new(),
            below: Vec::new(),
            is_tracked: false,
            model: Vec::new(),
            coverage: Coverage::Nothing,
        }
    }

    /// Merges all sources. No two of them give a cell to the same column.
    pub fn read(mut self, documents: &mut Documents) -> Result<Layers> {
        self.survey(documents)?;
        let mut rows = Vec::new();
        for (read, coverage) in SOURCES {
            let own = read(&mut self, documents);
            let own = documents.tolerate(own)?;
            if !own.is_empty() {
                self.coverage = self.coverage.max(coverage);
                add_below(&mut rows, own);
            }
            if self.coverage == Coverage::Complete {
                break;
            }
        }
        Ok(rows)
    }

    /// Finds the run's logs, and lists the subfolders that may hold its parameters.
    fn survey(&mut self, documents: &Documents) -> Result<()> {
        if let Some(Found::Log(log)) = self.run.and_then(|run| run.log.as_ref()) {
            add_leaves(log, &mut self.logs);
        }
        if self.claim.is_some() {
            return Ok(());
        }
        let untracked = self.logs.iter().filter(|log| log.tracker().is_none());
        let members = untracked.flat_map(|log| &log.members).filter(|member| !self.folder.is_home_of(&member.path));
        let homes = members.filter_map(|member| member.path.parent());
        let checkpoint = writers::newest_checkpoint(self.folder).filter(|_| !writers::is_tune_trial(self.folder));
        let mut listed = HashSet::default();
        for path in homes.chain(checkpoint.as_deref()) {
            if path != self.folder.path && listed.insert(path) {
                self.below.extend(documents.list(path)?);
            }
        }
        Ok(())
    }

    /// The run's folders, from the nearest to its log on. A checkpoint is only a copy of what the run's folder has.
    fn folders(&self) -> impl Iterator<Item = &Folder> {
        let is_checkpoint = |folder: &&Folder| folder.path.file_name().and_then(trainer_state::step_of).is_some();
        let parts = self.below.iter().filter(move |folder| !is_checkpoint(folder));
        parts.chain((!self.is_tracked).then_some(self.folder)).chain(self.below.iter().filter(is_checkpoint))
    }

    /// The nearest file called `name` in the run's [folders](Self::folders).
    fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders().find_map(|folder| folder.find(name))
    }

    /// The folders above the run's, up to the root.
    fn above(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        let root = self.root;
        self.folder.path.ancestors().skip(1).take_while(move |above| above.starts_with(root))
    }

    /// The paths of the subfolders that `is_wanted` picks. The subfolders beside several runs are none of theirs.
    fn subfolders(&self, is_wanted: impl Fn(&OsStr) -> bool) -> Vec<PathBuf> {
        if self.claim.is_some() || self.is_tracked {
            return Vec::new();
        }
        self.folder.subfolders().filter(|name| is_wanted(name)).map(|name| self.folder.path_of(name)).collect()
    }
}

/// Adds the logs that are made of no others: the main part first, and of attempts the latest.
fn add_leaves<'a>(log: &'a Log, leaves: &mut Vec<&'a Log>) {
    let components = log.components().iter().map(|component| &component.log);
    match &log.layout {
        // A tracker with a file for each metric knows its run only by the whole.
        _ if log.format.tracker.is_some() && log.format.merging == Merging::ByStep => leaves.push(log),
        Layout::Composite(composite) if composite.join == Join::InTurn => {
            components.rev().for_each(|attempt| add_leaves(attempt, leaves));
        }
        Layout::Composite(_) => components.for_each(|part| add_leaves(part, leaves)),
        _ => leaves.push(log),
    }
}

/// Adds the `weaker` rows to `rows`, less the cells that those have already.
fn add_below(rows: &mut Layers, mut weaker: Layers) {
    if !rows.is_empty() {
        let given: HashSet<_> = rows.iter().flat_map(|row| &row.record.cells).map(|cell| cell.column).collect();
        weaker.iter_mut().for_each(|row| row.record.cells.retain(|cell| !given.contains(&cell.column)));
    }
    rows.append(&mut weaker);
}

/// Drops keys and passwords from `rows`, which no one has meant to be parameters. An export would pass them on.
fn without_secrets(mut rows: Layers, documents: &Documents) -> Layers {
    for row in &mut rows {
        let is_open = |cell: &&Cell| {
            let text = String::from_utf8_lossy(row.as_row().text(cell.value));
            let name = documents.name(cell.column);
            let holds_secret =
                if cell.value.kind == Kind::Text { secrets::is_in(name, &text) } else { secrets::has_login(&text) };
            cell.value.kind == Kind::Bool || !(secrets::may_be_named(name) || holds_secret)
        };
        row.record.cells = row.record.cells.iter().filter(is_open).cloned().collect();
    }
    rows
}

/// Merges the files at `paths`, of which the earlier one wins a clash.
fn merge_files(paths: impl IntoIterator<Item = PathBuf>, documents: &mut Documents) -> Result<Layers> {
    let mut rows = Vec::new();
    for path in paths {
        add_below(&mut rows, documents.file(&path)?);
    }
    Ok(rows)
}

fn tracker(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    if site.run.and_then(Run::archived).is_some() {
        site.coverage = Coverage::Complete;
    }
    let rows = recorded(&site.logs, site.folder, documents);
    // A record that cannot be read is reported here, and not again as a file of the folder.
    site.is_tracked = !rows.as_ref().is_ok_and(Vec::is_empty) && site.run.and_then(Run::tracker).is_some();
    rows
}

/// What a tracker has recorded for the first of `logs` for which it has any parameters.
fn recorded(logs: &[&Log], folder: &Folder, documents: &mut Documents) -> Result<Layers> {
    for &log in logs {
        if let Some(tracker) = log.tracker()
            && let Some(json) = tracker.parameters(folder, log, documents.fs)?
        {
            let file = tracker.parameter_file().map(|name| folder.path.join(name));
            return documents.json(json, file.as_deref().unwrap_or(log.path())).map(Vec::from_iter);
        }
    }
    Ok(Vec::new())
}

/// The files of a run that is one file among several, such as `seed0.yaml` or `config_seed0.json` beside `seed0.csv`.
fn named_after_log(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    const ENDINGS: [&str; 8] =
        [".yaml", ".yml", "_config.json", "_config.yaml", "_args.json", "_args.txt", "_params.json", "_hparams.json"];
    let (Some(log), Some(run)) = (site.claim, site.run) else { return Ok(Vec::new()) };
    let mut paths = files::named_after(log, site.folder, &ENDINGS);
    if paths.is_empty() && run.archived().is_none() {
        let is_log = |path: &PathBuf| run.log.iter().any(|log| log.holds(path));
        paths.extend(files::named_alike(&*run.own_files(documents.fs.call)?).filter(|path| !is_log(path)));
    }
    merge_files(paths, documents)
}

/// The files that are named like parameters, in any of the run's folders.
fn parameter_files(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let mut rows = Vec::new();
    let is_log = |path: &PathBuf| {
        site.run
            .and_then(|run| run.log.as_ref())
            .is_some_and(|log| log.members()[0].path.as_os_str() == path.as_os_str())
    };
    let paths: Vec<_> = site.folders().flat_map(files::in_folder).filter(|path| !is_log(path)).collect();
    for path in paths {
        let own = documents.file(&path)?;
        let is_model = own.first().is_some_and(|row| writers::is_model_config(&path, &row.line));
        add_below(if is_model { &mut site.model } else { &mut rows }, own);
    }
    if !rows.is_empty() && writers::is_tune_trial(site.folder) {
        site.coverage = Coverage::Complete;
    }
    Ok(rows)
}

/// Isaac Lab keeps YAML files of any name in `params/`.
fn isaac_lab(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let Some(path) = site.subfolders(|name| name == "params").pop() else { return Ok(Vec::new()) };
    let Some(below) = documents.list(&path)? else { return Ok(Vec::new()) };
    let files = below.files().filter(|file| file.plain.ends_with(".yaml") || file.plain.ends_with(".yml"));
    merge_files(below.paths(files.map(|file| file.name)), documents)
}

fn nnunet(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    site.find("debug.json").map_or(Ok(Vec::new()), |path| documents.converted(&path, writers::nnunet_attributes))
}

/// RL Zoo keeps its arguments in a subfolder named after the environment.
fn rl_zoo(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let subfolders = site.subfolders(|name| site.coverage == Coverage::Nothing && is_entered(name));
    let fs = documents.fs;
    let mut found = subfolders.iter().filter(|zoo| fs.stamp(&zoo.join("args.yml")).is_ok());
    let (Some(zoo), None) = (found.next(), found.next()) else { return Ok(Vec::new()) };
    let path = zoo.join("args.yml");
    let mut rows = documents.file(&path)?;
    let overrides: Vec<_> = rows.iter().flat_map(|row| writers::zoo_overrides(&row.line)).collect();
    rows.extend(documents.file(&zoo.join("config.yml"))?);
    for json in overrides {
        rows.extend(documents.json(json, &path)?);
    }
    Ok(rows)
}

/// ML-Agents keeps one file above the folders of all its behaviours.
fn ml_agents(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let parent = site.above().next().filter(|_| site.coverage == Coverage::Nothing);
    merge_files(parent.map(|parent| parent.join("configuration.yaml")), documents)
}

/// A pipeline of DVC keeps its parameters beside DVCLive's folder.
fn dvc(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let is_wanted = site.coverage == Coverage::Nothing && site.logs.iter().any(|log| log.format.name == "dvclive");
    merge_files(site.above().next().filter(|_| is_wanted).map(|parent| parent.join("params.yaml")), documents)
}

/// The config of the nearest Hydra job above, under which Lightning or a tracker has made the run's folder.
fn hydra_above(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    for above in site.above().filter(|_| !site.folder.has_subfolder(".hydra")) {
        let path = above.join(files::HYDRA);
        if documents.fs.stamp(&path).is_ok() {
            return documents.file(&path);
        }
    }
    Ok(Vec::new())
}

fn named_alike(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    if site.coverage != Coverage::Nothing || site.claim.is_some() || site.is_tracked {
        return Ok(Vec::new());
    }
    let is_new = |path: &PathBuf| {
        !files::in_folder(site.folder).contains(path)
            && site.run.iter().flat_map(|run| &run.log).all(|log| !log.holds(path))
    };
    match files::named_alike(site.folder) {
        Some(path) => merge_files(Some(path).filter(is_new), documents),
        None => files::only_yaml(site.folder).filter(is_new).map_or(Ok(Vec::new()), |path| documents.guessed(&path)),
    }
}

/// What was logged to event files: hparams, and then text.
fn logged(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let extent = if site.coverage == Coverage::Nothing { Extent::Whole } else { Extent::Ends };
    let searchable = site.logs.iter().filter(|log| log.format.parameters.is_some());
    let mut groups: Vec<Vec<_>> =
        searchable.map(|log| log.members.iter().map(|member| member.path.clone()).collect()).collect();
    // The other logs in the folder of several runs are other runs.
    if site.claim.is_none() && !site.is_tracked {
        groups.extend(site.folders().map(embedded::searchable_files));
        groups.extend(trainer_events(site, documents)?);
        if let [added] = &site.subfolders(writers::is_add_hparams)[..] {
            groups.extend(documents.list(added)?.as_ref().map(embedded::searchable_files));
        }
    }
    groups.retain(|group| !group.is_empty());
    // `add_scalars` can give a run hundreds of event folders, and a skim is to cost little.
    groups.truncate(if extent == Extent::Ends { 1 } else { usize::MAX });
    let mut met = HashSet::default();
    let paths = groups.iter().flat_map(|group| group.iter().rev()).filter(|&path| met.insert(path));
    let mut rows = Vec::new();
    for (found, path) in embedded::search(paths, extent, documents.fs)? {
        add_below(&mut rows, Vec::from_iter(documents.json(found.json.into(), path)?));
    }
    Ok(rows)
}

/// The event files under a Trainer's `runs/`, oldest first, if its log does not have them.
fn trainer_events(site: &Site, documents: &Documents) -> Result<Option<Vec<PathBuf>>> {
    let has_events = site.logs.iter().any(|log| log.format.parameters.is_some());
    let is_trainer = || trainer_state::is_output(site.folder);
    let Some(runs) = site.subfolders(|name| name == trainer::RUNS && !has_events && is_trainer()).pop() else {
        return Ok(None);
    };
    let Some(runs) = documents.list(&runs)? else { return Ok(None) };
    let mut paths = Vec::new();
    for attempt in runs.subfolders() {
        paths.extend(documents.list(&runs.path_of(attempt))?.iter().flat_map(embedded::searchable_files));
    }
    // A folder's name starts with the month in letters, and a file's with the time in seconds.
    paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    Ok(Some(paths))
}

/// A tracker's copy of the run has its own record, which for a Trainer without event files is the only one.
fn copies(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    for (folder, copy) in site.run.iter().flat_map(|run| &run.copies) {
        let mut logs = Vec::new();
        copy.known().inspect(|copy| add_leaves(copy, &mut logs));
        let rows = recorded(&logs, folder, documents)?;
        if !rows.is_empty() {
            return Ok(rows);
        }
    }
    Ok(Vec::new())
}

/// A part that is listed by itself, such as Keras' `train/`, takes the parameters of the folder that it is a part of.
fn whole_above(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let name = site.folder.path.file_name().and_then(OsStr::to_str);
    let is_part = !documents.fs.call.options.merge_subfolders
        && name.is_some_and(|name| words::is_split(name) || is_container(name));
    let Some(parent) = site.above().next().filter(|_| is_part) else { return Ok(Vec::new()) };
    documents.list(parent)?.map_or(Ok(Vec::new()), |whole| Site::of_folder(&whole, site.root).read(documents))
}

/// A Trainer's arguments are a pickle, but it lists the main ones in the model's card.
fn model_card(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let is_wanted = site.coverage == Coverage::Nothing && site.claim.is_none();
    let Some(path) = is_wanted.then(|| site.find("readme.md")).flatten() else { return Ok(Vec::new()) };
    Ok(unless_unreadable(documents.converted(&path, listings::model_card_to_json))?.unwrap_or_default())
}

/// PEFT and Simple Transformers save their settings beside the weights, in a folder such as `final_model`.
fn beside_weights(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    const NAMES: [&str; 2] = ["adapter_config.json", "model_args.json"];
    let holds_weights = |name: &&OsStr| {
        site.coverage == Coverage::Nothing
            && site.claim.is_none()
            && name.to_str().is_some_and(|name| words::has_any(name, &["adapter", "lora", "model", "final", "best"]))
    };
    let below = site.folders().flat_map(|folder| folder.paths(folder.subfolders().filter(holds_weights)));
    let mut below = below.flat_map(|weights| NAMES.map(|name| weights.join(name)));
    let path = site.find(NAMES[0]).or_else(|| below.find(|path| documents.fs.stamp(path).is_ok()));
    merge_files(path, documents)
}

fn python_config(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let log = site.run.and_then(|run| run.log.as_ref());
    let dumped = || writers::mmcv_config(site.folder, log?);
    merge_files(site.find("config.py").or_else(dumped), documents)
}

fn catboost(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let Some(path) = site.find("catboost_training.json") else { return Ok(Vec::new()) };
    // Its rows are read from other files, so one that cannot be opened is worth no warning.
    Ok(unless_unreadable(documents.converted(&path, writers::catboost_meta))?.unwrap_or_default())
}

/// What stands before the rows: in the run's log, and then in its console output.
fn headers(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let fs = documents.fs;
    let identified = embedded::identify_unknown(site.run.and_then(|run| run.log.as_ref()), fs)?;
    let logs = || site.logs.iter().copied().chain(&identified);
    let own =
        logs().map(|log| (log.format, log.path().to_owned())).filter(|(format, _)| format.header_parameters.is_some());
    let is_numbered = |name: &OsStr| name.as_encoded_bytes().last().is_some_and(u8::is_ascii_digit);
    let mut consoles = match site.claim {
        _ if site.is_tracked => Vec::new(),
        // Beside `train.log2`, a `train.log` is another start's.
        Some(log) if is_numbered(log) && logs().any(|own| own.format == formats::BY_PATTERN) => Vec::new(),
        Some(log) => match (files::named_after(log, site.folder, &[".log", ".out", ".txt"]), site.run) {
            (none, Some(run)) if none.is_empty() => embedded::console_files(&*run.own_files(fs.call)?),
            (named, _) => named,
        },
        None => site.folders().map(embedded::console_files).find(|found| !found.is_empty()).unwrap_or_default(),
    };
    // A tracker's `logs` are its own, and W&B keeps what the job has printed in `files`.
    let homes: &[&str] = if site.run.and_then(Run::tracker).is_some() { &["files"] } else { &["log", "logs"] };
    let is_wanted = consoles.is_empty() && site.coverage == Coverage::Nothing;
    for path in site.subfolders(|name| is_wanted && homes.iter().any(|home| name == *home)) {
        consoles.extend(documents.list(&path)?.iter().flat_map(embedded::console_files));
    }
    let copied = site.run.iter().flat_map(|run| run.copied_logs()).filter(|log| log.is_console());
    consoles.extend(copied.map(|log| log.path().to_owned()));
    let is_read = |path: &PathBuf| logs().any(|log| log.format == formats::BY_PATTERN && log.path() == path);
    let printed = consoles.into_iter().filter(|path| !is_read(path)).map(|path| (formats::BY_PATTERN, path));
    let mut rows = Vec::new();
    for (found, path) in [embedded::in_header(own, fs)?, embedded::in_header(printed, fs)?].into_iter().flatten() {
        add_below(&mut rows, Vec::from_iter(documents.json(found.json.into(), &path)?));
    }
    Ok(without_secrets(rows, documents))
}

/// How the job was started, as a script has saved it, or W&B, which does so also for a run without a config.
fn command_line(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    if site.coverage != Coverage::Nothing || site.claim.is_some() {
        return Ok(Vec::new());
    }
    let is_tracked = site.run.and_then(Run::tracker).is_some();
    let rows = match site.subfolders(|name| is_tracked && name == "files").pop() {
        Some(files) => documents.converted(&files.join("wandb-metadata.json"), commands::in_metadata),
        None => match commands::FILES.into_iter().find_map(|name| site.find(name)) {
            Some(path) => documents.converted(&path, commands::in_text),
            None => return Ok(Vec::new()),
        },
    };
    Ok(without_secrets(unless_unreadable(rows)?.unwrap_or_default(), documents))
}

/// The folder's only INI file. Other tools have such files too, so it needs a setting such as `lr`.
fn ini(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let is_wanted = site.coverage == Coverage::Nothing && !site.is_tracked && site.claim.is_none();
    let path = is_wanted.then(|| files::only(site.folder, |_, ending| ending == "ini")).flatten();
    Ok(without_secrets(path.map_or(Ok(Vec::new()), |path| documents.guessed(&path))?, documents))
}

/// The settings that a script has saved together with its results.
fn among_results(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let is_wanted = site.coverage == Coverage::Nothing && !site.is_tracked;
    let Some(run) = site.run.filter(|_| is_wanted) else { return Ok(Vec::new()) };
    let copied = run.copied_logs().filter(|log| log.may_be_scores()).map(|log| log.path().to_owned());
    let own = summaries::in_folder(&*run.own_files(documents.fs.call)?, run.log.as_ref().map(Found::path));
    let paths: Vec<_> = own.into_iter().chain(copied).collect();
    let mut rows = Vec::new();
    for path in paths.iter().filter(|path| !run.log.iter().any(|log| log.holds(path))).take(summaries::TRIES) {
        if documents.fs.stamp(path).is_ok_and(|stamp| stamp.len <= summaries::longest(path)) {
            // A damaged summary is for whoever reads its scores to report.
            let own = unless_unreadable(documents.converted(path, summaries::reader(path)))?;
            add_below(&mut rows, own.unwrap_or_default());
        }
    }
    Ok(without_secrets(rows, documents))
}

/// A script copies its one config into a subfolder. Several there are a project's, and none is sure to be the run's.
fn config_folder(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let is_wanted = |name: &OsStr| {
        site.coverage == Coverage::Nothing
            && name.to_str().is_some_and(|name| words::has_any(name, &["config", "configs", "cfg", "conf"]))
    };
    let [path] = &site.subfolders(is_wanted)[..] else { return Ok(Vec::new()) };
    let is_config = |_: &str, ending: &str| ["yaml", "yml", "json", "toml"].contains(&ending);
    let file = documents.list(path)?.and_then(|below| files::only(&below, is_config));
    file.map_or(Ok(Vec::new()), |path| documents.guessed(&path))
}

/// A script keeps its settings in its folder, and its history in a subfolder such as `outputs`.
fn above_output(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    let is_wanted = site.coverage == Coverage::Nothing && !site.is_tracked && site.claim.is_none();
    let is_plain =
        |word: &str| words::is_filler(word) || words::is_among(word, "out output outputs csv runs checkpoints ckpt");
    // Of numbered folders there may be thousands, which would each list the one above.
    let name = file_name(&site.folder.path).to_str().filter(|name| !name.contains(char::is_numeric));
    let is_output = name.is_some_and(|name| words::of(name).all(is_plain));
    let Some(parent) = site.above().next().filter(|_| is_wanted && is_output) else { return Ok(Vec::new()) };
    merge_files(documents.list(parent)?.iter().flat_map(files::in_folder), documents)
}

/// The seeds or the folds of one experiment share the file above their folders.
fn above_repeats(site: &mut Site, documents: &mut Documents) -> Result<Layers> {
    // Listing that folder for each of its thousands of runs would take quadratic time.
    const NAMES: [&str; 6] =
        [files::TUNE, "config.json", "config.yaml", "args.json", "args.yaml", "training_config.json"];
    let is_wanted = site.coverage == Coverage::Nothing && !site.is_tracked && site.claim.is_none();
    let repeat = file_name(&site.folder.path).to_str().filter(|_| is_wanted).and_then(words::repeated_over);
    let Some((parent, varied)) = site.above().next().zip(repeat) else { return Ok(Vec::new()) };
    let path = NAMES
        .into_iter()
        .map(|name| parent.join(name))
        .find(|path| documents.fs.call.options.store.stamp(path).is_ok());
    let mut rows = merge_files(path, documents)?;
    // The seed in that file is one for all of them, and so at most one run's.
    rows.iter_mut()
        .for_each(|row| row.record.cells.retain(|cell| !words::has_any(documents.name(cell.column), &[varied])));
    Ok(rows)
}

fn model(site: &mut Site, _: &mut Documents) -> Result<Layers> {
    Ok(std::mem::take(&mut site.model))
}
