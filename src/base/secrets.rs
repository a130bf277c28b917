//! Guessing which of a run's parameters would let someone in.

use super::words::{self, humps, is_among};

/// Words that mean nothing else in a name.
const PLAIN: &str = "apikey password passwd passphrase credential credentials authorization webhook secrets";
/// Words that settings end in too, as `obs_key` and `stop_token` do.
const VAGUE: &str = "token key secret pass pw pwd pin auth";
/// Before one of those, these leave no doubt.
const ACCESS: &str = "api access secret private auth bearer bot client hf hub wandb smtp email mail db mysql pg";
/// A random value is a secret if its name has one of these anywhere in it.
const HINTS: [&str; 9] = ["key", "token", "secret", "pass", "auth", "api", "sig", "slack", "wandb"];
/// Or if its name ends in one of these words.
const LAST_HINTS: &str = "comet login dsn";
/// How the tokens of Hugging Face, OpenAI and GitHub start, which gives them away under any name.
const ISSUERS: [&str; 4] = ["hf_", "sk-", "ghp_", "github_pat_"];

/// Whether a value of this name may be a secret, as `hf_token` may and `max_token` may not.
pub fn may_be_named(name: &str) -> bool {
    let words = Vec::from_iter(humps(name));
    let is_of_model = |word: &&str| is_among(word, "max num n per pad eos bos unk mask sep cls");
    words.last().is_some_and(|last| is_among(last, PLAIN) || is_among(last, VAGUE))
        && !words.iter().nth_back(1).is_some_and(is_of_model)
}

/// Whether `value` is a secret by its `name`, or holds one: in a URL, a command line or a printed dict.
pub fn is_in(name: &str, value: &str) -> bool {
    let text = value.replace(['"', '\''], "").replace(": ", "=").replace(" = ", "=");
    let tokens = Vec::from_iter(text.split(|char| " \t\n,;?&{}[]()".contains(char)).filter(|own| !own.is_empty()));
    let assigned = tokens.iter().filter_map(|token| token.split_once(['=', ':']));
    let options = tokens.windows(2).filter(|pair| pair[0].starts_with('-')).map(|pair| (pair[0], pair[1]));
    let shows_it = |token: &&str| is_issued_token(token) || token.ends_with("Bearer") || is_webhook(token);
    has_login(value)
        || tokens.iter().any(shows_it)
        || assigned.chain(options).chain([(name, value)]).any(|(name, value)| is_secret(name, value))
}

fn is_secret(name: &str, value: &str) -> bool {
    let words = Vec::from_iter(humps(name).map(|word| word.trim_end_matches(char::is_numeric)));
    let lower = name.to_ascii_lowercase();
    let has_hint =
        HINTS.iter().any(|hint| lower.contains(hint)) || words.last().is_some_and(|last| is_among(last, LAST_HINTS));
    // That of a database may lack its scheme, as `user:password@host` does.
    let is_address = words::has_any(name, &["db", "database", "dsn"]) && value.contains(':');
    words.iter().any(|word| is_among(word, PLAIN))
        || words.windows(2).any(|pair| is_among(pair[0], ACCESS) && is_among(pair[1], VAGUE))
        || (has_hint && looks_random(value))
        || is_issued_token(value)
        || (is_address && has_login(&format!("db://{value}")))
}

/// Names such as `hf_AutoModelForCausalLM` start alike, but are shorter or have few capitals.
fn is_issued_token(value: &str) -> bool {
    const SHORTEST: usize = 34;
    let is_token = |own: &str| {
        let is_mixed = own.matches(char::is_uppercase).count() > own.len() / 5 && own.contains(char::is_lowercase);
        own.len() >= SHORTEST && is_mixed && !own.contains(['/', '.'])
    };
    ISSUERS.iter().filter_map(|start| value.strip_prefix(start)).any(is_token)
}

/// Whether `url` lets whoever has it post to a channel of Slack or Discord.
fn is_webhook(url: &str) -> bool {
    url.contains("hooks.slack.com/") || url.contains("/api/webhooks/")
}

/// Whether `text` has a stretch of letters and digits unlike a name such as `wideresnet50`.
fn looks_random(text: &str) -> bool {
    let is_random = |own: &str| own.len() >= if own.matches(char::is_numeric).count() > 3 { 12 } else { 24 };
    text.split(|char: char| !char.is_ascii_alphanumeric()).any(is_random)
}

/// Whether `text` has a URL with a user in it. In `hf://data/set@main` the `@` only names a version.
pub fn has_login(text: &str) -> bool {
    let mut users = text.split_whitespace().filter_map(|word| Some(word.split_once("://")?.1.split_once('@')?.0));
    users.any(|user| user.contains(':') || !user.contains('/'))
}

/// Whether the option `--name value` is surely no secret. One may have any name, so text passes only as a known setting.
pub fn is_harmless_option(name: &str, value: &str) -> bool {
    let is_flag = words::has_any(value, &["true", "false"]) && value.chars().all(char::is_alphabetic);
    let is_choice = words::may_be_setting(name) && !value.contains([':', '@', '=', ' ', '$']);
    is_flag || is_choice || value.split(' ').all(|own| own.parse::<f64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::is_in;

    #[test]
    fn finds_a_secret_in_text_under_any_name() {
        let login = format!("huggingface-cli login hf_{}", "aB".repeat(17));
        let others = ["Login(hf_token='abc')", "api_key = abc", "X-Auth: Bearer abc", "https://hooks.slack.com/a"];
        for value in others.into_iter().chain([&*login]) {
            assert!(is_in("note", value), "{value}");
        }
        for value in ["hf_AutoModelForCausalLM", "Net(max_token = 5)", "torch:2.1@sha256:ab"] {
            assert!(!is_in("note", value), "{value}");
        }
    }
}
