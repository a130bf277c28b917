//! Where a run's parameters are, and reading them as rows of `config/…` cells.

mod documents;
mod embedded;
mod writers;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use documents::Documents;

use super::Run;
use super::walk::is_entered;
use crate::base::error::{Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::call::Call;
use crate::log::{Folder, TrackedFs, stem};
use crate::record::OwnedRow;
use crate::syntax::{Decoder, json, literal};

const TUNE: &str = "params.json";
const LIGHTNING: &str = "hparams.yaml";
const HYDRA: &str = ".hydra/config.yaml";
/// The first of these that is not empty counts.
const FILES: [&str; 7] = [TUNE, LIGHTNING, HYDRA, "config.json", "config.yaml", "args.yaml", "args.yml"];
/// Less usual names. The first group that is not empty counts, with all of its files.
const OTHER_FILES: [&[&str]; 26] = [
    &["opt.yaml", "hyp.yaml"],
    &["args.json"],
    &["hparams.json"],
    &["hparams.yml"],
    &["hyperparameters.json"],
    &["hyperparameters.yaml"],
    &["params.yaml"],
    &["params.yml"],
    &["config.yml"],
    &[ML_AGENTS],
    &["variant.json"],
    &["cfg.json"],
    &["config.toml"],
    &["params.toml"],
    &["hparams.toml"],
    &["args.toml"],
    &["run_config.json"],
    &["run_config.yaml"],
    &["train_config.json"],
    &["train_config.yaml"],
    &["training_config.json"],
    &["experiment_config.json"],
    &["train_args.json"],
    &["training_args.json"],
    &["training_args.yaml"],
    &["opts.json"],
];
/// ML-Agents keeps this one folder above each behaviour's log.
const ML_AGENTS: &str = "configuration.yaml";
/// Isaac Lab's subfolder of YAML files.
const ISAAC_LAB: &str = "params";

/// Rows of defaults, of which a later one overrides an earlier one.
type Layers = Vec<OwnedRow>;

/// Whether a folder's parameters make it a run before it has a log.
pub fn make_a_run(folder: &Folder) -> bool {
    folder.holds(TUNE) || folder.holds(LIGHTNING)
}

/// Whether a folder has a parameter file of its own, going by its listing.
pub(super) fn has_file(folder: &Folder) -> bool {
    make_a_run(folder)
        || own_files(folder).next().is_some()
        || OTHER_FILES.iter().copied().flatten().any(|name| folder.holds(name))
}

/// Reads the parameters of `run`, which lies under `root`, as rows of defaults. A later row overrides an earlier one.
pub fn read(run: &Run, root: &Path, fs: &TrackedFs, decoder: &mut Decoder, notes: &mut Notes) -> Result<Layers> {
    Documents::new(fs, decoder, notes, None).of_run(run, root)
}

/// The files that [`read`] takes parameters from. One that cannot be read ends the list.
pub fn sources(run: &Run, root: &Path, call: &Call) -> Result<Vec<PathBuf>> {
    let (mut paths, mut decoder) = (Vec::new(), Decoder::new(call.options, true));
    let read =
        Documents::new(&TrackedFs::new(call), &mut decoder, &mut Notes::default(), Some(&mut paths)).of_run(run, root);
    match read {
        Err(error) if error.ends_call() => Err(error),
        _ => Ok(paths),
    }
}

/// Reads the parameters that `names=` finds in the name of `run`, and notes a name that does not fit.
pub fn in_name(run: &Run, fs: &TrackedFs, decoder: &mut Decoder, notes: &mut Notes) -> Result<Option<OwnedRow>> {
    let Some(template) = &fs.call.options.names else { return Ok(None) };
    let path = run.path();
    match template.fields(&run.name) {
        Ok(fields) => {
            let members = fields.into_iter().map(|(name, text)| (name, literal::to_json(text)));
            Documents::new(fs, decoder, notes, None).json(json::object(members), &path)
        }
        Err(cause) => {
            notes.add(Topic::Unnamed, || (Place::file(&path), cause));
            Ok(None)
        }
    }
}

/// The places to look, in order. Each method gives no rows if its place has no parameters.
impl Documents<'_> {
    fn of_run(&mut self, run: &Run, root: &Path) -> Result<Layers> {
        let folder = &*run.folder;
        if let Some((tracker, log)) = run.tracker()
            && let Some(json) = tracker.parameters(folder, log, self.fs)?
        {
            return self.json(json, log.path()).map(Vec::from_iter);
        }
        let named = self.guesses(run.claim.iter().flat_map(|file| named_after(file, folder)).take(1))?;
        if !named.is_empty() {
            return Ok(named);
        }
        if let Some(row) = self.first(own_files(folder))? {
            return Ok(vec![row]);
        }
        // The other logs in the folder of several runs are other runs.
        let inside = if run.claim.is_some() { None } else { embedded::search(run.log.as_ref(), folder, self.fs)? };
        let (text, proper) = inside.into_iter().partition::<Vec<_>, _>(|(found, _)| found.is_text);
        let above = || folder.path.ancestors().skip(1).take_while(|above| above.starts_with(root));
        let own = self.first_place(&[
            &|this| this.inside(&proper),
            &|this| this.in_zoo(folder),
            &|this| this.first(above().map(|above| above.join(HYDRA))).map(Vec::from_iter),
            &|this| this.under_other_names(folder),
            &|this| this.in_isaac_lab(folder),
            &|this| this.inside(&text),
        ])?;
        if !own.is_empty() {
            return Ok(own);
        }
        let mut rows = self.first_place(&[
            &|this| this.in_hparams_subfolder(folder),
            &|this| run.whole.as_ref().map_or(Ok(Vec::new()), |whole| this.of_run(whole, root)),
            &|this| this.guesses(above().take(1).map(|above| above.join(ML_AGENTS))),
        ])?;
        rows.extend(self.inside(embedded::in_header(run.log.as_ref(), self.fs)?.as_slice())?);
        Ok(rows)
    }

    fn first_place(&mut self, places: &[Lookup]) -> Result<Layers> {
        let mut results = places.iter().map(|place| place(self));
        results.find(|rows| !rows.as_ref().is_ok_and(Vec::is_empty)).unwrap_or(Ok(Vec::new()))
    }

    fn inside(&mut self, found: &[embedded::Hit]) -> Result<Layers> {
        found.iter().filter_map(|(found, path)| self.json(found.json.clone().into(), path).transpose()).collect()
    }

    /// RL Zoo keeps its arguments in a subfolder named after the environment.
    fn in_zoo(&mut self, folder: &Folder) -> Result<Layers> {
        let subfolders = folder.subfolders().filter(|name| is_entered(name)).map(|name| folder.path_of(name));
        let fs = self.fs;
        let mut found = subfolders.filter(|zoo| fs.stamp(&zoo.join("args.yml")).is_ok());
        let (Some(zoo), None) = (found.next(), found.next()) else { return Ok(Vec::new()) };
        let path = zoo.join("args.yml");
        let arguments = self.file(&path)?;
        let overrides = arguments.iter().flat_map(|row| writers::zoo_overrides(&row.line)).collect::<Vec<_>>();
        let mut rows = Vec::from_iter(arguments.into_iter().chain(self.file(&zoo.join("config.yml"))?));
        for json in overrides {
            rows.extend(self.json(json, &path)?);
        }
        Ok(rows)
    }

    fn under_other_names(&mut self, folder: &Folder) -> Result<Layers> {
        for group in OTHER_FILES {
            let rows = self.guesses(group.iter().filter_map(|name| folder.find(name)))?;
            if !rows.is_empty() {
                return Ok(rows);
            }
        }
        Ok(Vec::new())
    }

    fn in_isaac_lab(&mut self, folder: &Folder) -> Result<Layers> {
        let Some(below) = self.sole_subfolder(folder, |name| name == ISAAC_LAB)? else { return Ok(Vec::new()) };
        let files = below.files().filter(|file| file.plain.ends_with(".yaml") || file.plain.ends_with(".yml"));
        self.guesses(below.paths(files.map(|file| file.name)).into_iter())
    }

    /// `add_hparams` writes to a subfolder named by the time. Several of those are several settings, none the folder's.
    fn in_hparams_subfolder(&mut self, folder: &Folder) -> Result<Layers> {
        const YEARS_2001_TO_2286: std::ops::Range<f64> = 1e9..1e10;
        let is_time =
            |name: &OsStr| name.to_string_lossy().parse().is_ok_and(|seconds| YEARS_2001_TO_2286.contains(&seconds));
        let Some(below) = self.sole_subfolder(folder, is_time)? else { return Ok(Vec::new()) };
        self.inside(embedded::search(None, &below, self.fs)?.as_slice())
    }

    /// Lists the one subfolder that `is_it` picks. `None` if there is no such folder to read, or more than one.
    fn sole_subfolder(&self, folder: &Folder, is_it: impl Fn(&OsStr) -> bool) -> Result<Option<Folder>> {
        let mut names = folder.subfolders().filter(|name| is_it(name));
        let (Some(name), None) = (names.next(), names.next()) else { return Ok(None) };
        match self.fs.list(&folder.path_of(name)) {
            Err(error) if error.ends_call() => Err(error),
            // The walk reports a folder that cannot be listed.
            listed => Ok(listed.ok()),
        }
    }
}

type Lookup<'a> = &'a dyn Fn(&mut Documents) -> Result<Layers>;

/// The parameter files of the run that is the file `log`, such as `seed0.yaml` beside `seed0.csv`.
fn named_after(log: &OsStr, folder: &Folder) -> impl Iterator<Item = PathBuf> {
    const ENDINGS: [&str; 7] =
        [".yaml", ".yml", "_config.json", "_config.yaml", "_args.json", "_params.json", "_hparams.json"];
    let stem = stem(Path::new(log));
    ENDINGS.into_iter().filter_map(move |ending| folder.find(&format!("{stem}{ending}")))
}

fn own_files(folder: &Folder) -> impl Iterator<Item = PathBuf> {
    FILES.into_iter().filter_map(|name| match name {
        HYDRA => folder.subfolders().any(|own| own == ".hydra").then(|| folder.path.join(HYDRA)),
        _ => folder.find(name),
    })
}
