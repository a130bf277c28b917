//! What particular writers do to their parameter files, undone on the JSON.

use memchr::memmem;

use crate::syntax::json::{members, object};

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
