//! The names of parameter files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::base::words;
use crate::log::{File, Folder, split_ending, stem};

pub const TUNE: &str = "params.json";
pub const LIGHTNING: &str = "hparams.yaml";
pub const HYDRA: &str = ".hydra/config.yaml";

/// A parameter file has one of these stems. Where two files of a folder clash, the earlier stem wins.
const STEMS: [&str; 41] = [
    "params",
    "hparams",
    "config",
    "args",
    "hyp",
    "opt",
    "hyperparameters",
    "hyperparams",
    "parameters",
    "arguments",
    "configuration",
    "cfg",
    "opts",
    "options",
    "settings",
    "flags",
    "variant",
    "config_resolved",
    "resolved_config",
    "config_used",
    "run_config",
    "run_args",
    "run_params",
    "train_config",
    "train_args",
    "train_params",
    "train_opt",
    "training_config",
    "training_args",
    "training_arguments",
    "training_params",
    "training_options",
    "experiment_config",
    "exp_config",
    "sft_args",
    "sft_config",
    "finetune_config",
    "commandline_args",
    "model_args",
    "model_config",
    "meta_tags",
];
/// It has one of these endings too, which settle a clash between files of one stem.
const ENDINGS: [&str; 6] = ["json", "yaml", "yml", "toml", "txt", "csv"];

/// Where a plain name stands among those of parameter files, if it is one.
#[inline]
fn place(name: &str) -> Option<(usize, usize)> {
    // Any other name without an ending may as well be that of a checkpoint.
    let (stem, ending) = split_ending(name).or_else(|| name.starts_with("hyperparam").then_some((name, "txt")))?;
    let ending = ENDINGS.iter().position(|&own| own == ending)?;
    Some((STEMS.iter().position(|&own| own == stem)?, ending))
}

/// Whether a parameter file may have this plain name.
pub fn is_file_name(name: &str) -> bool {
    place(name).is_some()
}

/// The parameter files in `folder`, from the one that wins a clash on.
pub fn in_folder(folder: &Folder) -> Vec<PathBuf> {
    // Each file of a long listing may be a run that asks, so there the names are looked up and the files not gone through.
    let mut found: Vec<_> = if folder.entries.len() > STEMS.len() * ENDINGS.len() {
        let names = STEMS.iter().flat_map(|stem| ENDINGS.map(|ending| format!("{stem}.{ending}")));
        names.filter_map(|name| Some((place(&name)?, folder.find(&name)?))).collect()
    } else {
        folder.files().filter_map(|file| Some((place(&file.plain)?, folder.path_of(file.name)))).collect()
    };
    // Of a file and its compressed copy, the file counts.
    found.sort_by(|(a, own), (b, other)| (a, own.as_os_str().len(), own).cmp(&(b, other.as_os_str().len(), other)));
    found.dedup_by_key(|(place, _)| *place);
    let hydra = folder.has_subfolder(".hydra").then(|| folder.path.join(HYDRA));
    found.into_iter().map(|(_, path)| path).chain(hydra).collect()
}

/// The one file in `folder` that is named much like a parameter file, as `best_config.json` is.
///
/// Of several, none can be told to be the run's.
pub fn named_alike(folder: &Folder) -> Option<PathBuf> {
    const WORDS: [&str; 12] = [
        "config",
        "configs",
        "cfg",
        "args",
        "opts",
        "params",
        "parameters",
        "hparams",
        "hyperparams",
        "hyperparameters",
        "setting",
        "settings",
    ];
    /// Hugging Face saves such files beside a model, and they say nothing of its training.
    const OF_MODELS: [&str; 6] = ["tokenizer", "generation", "preprocessor", "processor", "adapter", "sentence"];
    only(folder, |stem, ending| {
        ending != "csv"
            && ENDINGS.contains(&ending)
            && words::of(stem).any(|word| words::has_any(word.trim_end_matches(char::is_numeric), &WORDS))
            && !words::has_any(stem, &OF_MODELS)
    })
}

/// The one YAML file in `folder`, apart from those that describe software, data or results.
pub fn only_yaml(folder: &Folder) -> Option<PathBuf> {
    const OF_OTHERS: [&str; 12] = [
        "env",
        "environment",
        "conda",
        "compose",
        "dvc",
        "meta",
        "data",
        "dataset",
        "metrics",
        "results",
        "ci",
        "lock",
    ];
    only(folder, |stem, ending| ["yaml", "yml"].contains(&ending) && !words::has_any(stem, &OF_OTHERS))
}

/// The file whose stem and ending are wanted, if there is just one.
pub fn only(folder: &Folder, is_wanted: impl Fn(&str, &str) -> bool) -> Option<PathBuf> {
    let is_wanted = |file: &File| file.parts().is_some_and(|(stem, ending)| is_wanted(stem, ending));
    let mut files = folder.files().filter(is_wanted);
    files.next().filter(|_| files.next().is_none()).map(|file| folder.path_of(file.name))
}

/// The files in `folder` whose names are that of the file `log`, with one of these `endings` in place of its own.
pub fn named_after(log: &OsStr, folder: &Folder, endings: &[&str]) -> Vec<PathBuf> {
    let stem = stem(Path::new(log));
    endings.iter().filter_map(|ending| folder.find(&format!("{stem}{ending}"))).collect()
}
