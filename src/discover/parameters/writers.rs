//! The conventions of particular writers, and what they do to their parameter files, undone on the JSON.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::files;
use crate::base::words;
use crate::discover::Found;
use crate::formats::trainer_state;
use crate::log::{Folder, plain_name};
use crate::syntax::json::{member, members, object, text};
use crate::syntax::literal;

/// Removes the `{value, desc}` that Weights & Biases wraps each parameter in, and its own entries.
pub fn without_wrappers(json: Vec<u8>) -> Vec<u8> {
    memmem::find(&json, b"\"value\"").and_then(|_| unwrapped(&json)).unwrap_or(json)
}

/// `None` unless every entry is wrapped, and something shows that W&B did it.
fn unwrapped(json: &[u8]) -> Option<Vec<u8>> {
    let (own, parameters): (Vec<_>, Vec<_>) =
        members(json)?.into_iter().partition(|(name, _)| name == "_wandb" || name == "wandb_version");
    let (mut values, mut has_descriptions) = (Vec::new(), true);
    for (name, wrapper) in parameters {
        let (descriptions, rest): (Vec<_>, Vec<_>) = members(wrapper)?.into_iter().partition(|(key, _)| key == "desc");
        has_descriptions &= !descriptions.is_empty();
        match &rest[..] {
            [(key, value)] if key == "value" => values.push((name, *value)),
            _ => return None,
        }
    }
    (has_descriptions || !own.is_empty()).then(|| object(values))
}

/// The JSON objects by which RL Zoo's command line, in `arguments`, overrides its `config.yml`.
pub fn zoo_overrides(arguments: &[u8]) -> Vec<Vec<u8>> {
    let mut overrides = Vec::new();
    for (name, value) in members(arguments).unwrap_or_default() {
        match (&*name, value) {
            ("hyperparams", [b'{', ..]) => overrides.insert(0, value.to_vec()),
            // An option that was not given is -1, or null.
            ("n_timesteps", [b'1'..=b'9', ..]) | ("env_kwargs", [b'{', ..]) => overrides.push(object([(name, value)])),
            _ => {}
        }
    }
    overrides
}

/// Tune writes all that a trial was given to its `params.json`.
pub fn is_tune_trial(folder: &Folder) -> bool {
    folder.holds(files::TUNE) && folder.holds("result.json")
}

/// Whether `json`, the content of `path`, is what Hugging Face saves beside a model's weights.
pub fn is_model_config(path: &Path, json: &[u8]) -> bool {
    const KEYS: [&str; 3] = ["transformers_version", "_diffusers_version", "architectures"];
    plain_name(path) == "config.json" && members(json).unwrap_or_default().iter().any(|(key, _)| KEYS.contains(&&**key))
}

pub fn newest_checkpoint(folder: &Folder) -> Option<PathBuf> {
    let (_, name) = folder.subfolders().filter_map(|name| Some((trainer_state::step_of(name)?, name))).max()?;
    Some(folder.path_of(name))
}

/// MMCV saves the config under its own name beside the dated logs. Each launch writes over it, so it is the last one's.
pub fn mmcv_config(folder: &Folder, log: &Found) -> Option<PathBuf> {
    const LOG: &str = ".log.json";
    let logs = || folder.paths(folder.files().filter(|file| file.plain.ends_with(LOG)).map(|file| file.name));
    let is_last = plain_name(log.path()).ends_with(LOG) && logs().last().is_some_and(|last| log.holds(last));
    is_last.then(|| files::only(folder, |_, ending| ending == "py"))?
}

/// `add_hparams` writes to a subfolder named by the time. Several of those are several settings, none the folder's.
pub fn is_add_hparams(name: &OsStr) -> bool {
    const YEARS_2001_TO_2286: Range<f64> = 1e9..1e10;
    name.to_string_lossy().parse().is_ok_and(|seconds| YEARS_2001_TO_2286.contains(&seconds))
}

/// nnU-Net's `debug.json` has the `str` of each attribute of its trainer. Any other file of that name gives nothing.
pub fn nnunet_attributes(json: &[u8]) -> Vec<u8> {
    let members = members(json).unwrap_or_default();
    let has_rate = members.iter().any(|(name, _)| name == "initial_lr");
    let attributes = members.into_iter().filter(|_| has_rate).filter_map(|(name, json)| Some((name, text(json)?)));
    literal::object(attributes)
}

/// CatBoost's `catboost_training.json` has its budget before its history.
pub fn catboost_meta(json: &[u8]) -> Vec<u8> {
    let budget = member(json, "meta").and_then(|meta| member(meta, "iteration_count"));
    object(budget.map(|count| ("iteration_count", count)))
}

/// Whether the object `json`, or one in it, has a number that is named like a setting.
pub fn has_setting(json: &[u8]) -> bool {
    members(json).unwrap_or_default().iter().any(|(key, value)| match value {
        [b'{', ..] => has_setting(value),
        [b'0'..=b'9', ..] => words::is_setting(key),
        _ => false,
    })
}
