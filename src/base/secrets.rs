//! Guessing which of a run's parameters would let someone in.

use super::words::{humps, is_among};

/// Words that mean nothing else at the end of a name.
const PLAIN: &str = "apikey secret password passwd passphrase credentials authorization webhook";
/// Words that settings end in too, as `obs_key` and `stop_token` do.
const VAGUE: &str = "token key keys pass pw pwd pin auth secrets";
/// Before one of those, these leave no doubt.
const ACCESS: &str = "api access secret private auth bearer bot hf hub wandb smtp email mail db";

/// Whether a value of this name may be a secret, as `hf_token` may and `max_token` may not.
pub fn may_be_named(name: &str) -> bool {
    let words = Vec::from_iter(humps(name));
    let is_of_model = |word: &&str| is_among(word, "max num n per pad eos bos unk mask sep cls");
    words.last().is_some_and(is_telling) && !words.iter().nth_back(1).is_some_and(is_of_model)
}

/// Whether `value` is a secret by its `name`, or holds one: in a URL, or after a name as on a command line.
pub fn shows(name: &str, value: &str) -> bool {
    let tokens = Vec::from_iter(value.split(|char| " \t\n\"'=:,?&{}[]".contains(char)).filter(|own| !own.is_empty()));
    is_one(name, value) || has_login(value) || tokens.windows(2).any(|pair| is_one(pair[0], pair[1]))
}

fn is_telling(word: &&str) -> bool {
    is_among(word, PLAIN) || is_among(word, VAGUE)
}

fn is_one(name: &str, value: &str) -> bool {
    let words = Vec::from_iter(humps(name));
    let is_sure = match words[..] {
        [.., last] if is_among(last, PLAIN) => true,
        [.., before, last] => is_among(last, VAGUE) && is_among(before, ACCESS),
        _ => false,
    };
    is_sure || (words.iter().any(is_telling) && looks_random(value))
}

/// Whether `text` has a stretch of letters and digits that is too long for a word.
fn looks_random(text: &str) -> bool {
    let is_random = |own: &str| own.len() >= if own.contains(|char: char| char.is_ascii_digit()) { 12 } else { 20 };
    text.split(|char: char| !char.is_ascii_alphanumeric()).any(is_random)
}

/// Whether `text` has a URL with a user in it. In `hf://data/set@main` the `@` only names a version.
fn has_login(text: &str) -> bool {
    let mut users = text.split_whitespace().filter_map(|word| Some(word.split_once("://")?.1.split_once('@')?.0));
    users.any(|user| user.contains(':') || !user.contains('/'))
}
