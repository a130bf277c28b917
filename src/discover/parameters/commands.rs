//! The options that a job was started with: `--lr 0.1`, `--lr=0.1`, `lr=0.1` and `--amp`.

use crate::base::{secrets, words};
use crate::syntax::json::{items, last_of_each, member, object, text};
use crate::syntax::literal;

/// The files in which scripts save their command line.
pub const FILES: [&str; 6] = ["command.txt", "cmd.txt", "command_line.txt", "args.txt", "command.sh", "cmd.sh"];

/// Reads the command line in W&B's `wandb-metadata.json`.
pub fn in_metadata(metadata: &[u8]) -> Vec<u8> {
    options(member(metadata, "args").and_then(items).unwrap_or_default().into_iter().filter_map(text))
}

/// Reads the last command in `script` that starts Python and no evaluation. Each launch may have added its own.
pub fn in_text(script: &[u8]) -> Vec<u8> {
    let script = String::from_utf8_lossy(script).replace("\\\r\n", " ").replace("\\\n", " ");
    let lines = script.lines().filter_map(|line| line.split('#').next());
    let mut commands = lines.flat_map(|line| line.split([';', '&', '|'])).filter_map(arguments);
    options(commands.next_back().unwrap_or_default().into_iter())
}

/// What follows the Python file or module in `command`, up to any redirection.
fn arguments(command: &str) -> Option<Vec<String>> {
    let command = command.split(" 2>").next()?.split('>').next()?;
    let tokens: Vec<_> = command.split_whitespace().map(|token| token.trim_matches(['"', '\''])).collect();
    let is_program = |&at: &usize| tokens[at].ends_with(".py") || (at > 0 && tokens[at - 1] == "-m");
    let program = (0..tokens.len()).find(is_program).filter(|&at| !words::is_held_out(tokens[at]))?;
    Some(tokens[program + 1..].iter().map(|&token| token.into()).collect())
}

/// The JSON object of the options among `arguments`.
///
/// A secret may have any name, so text is kept only where its name is known for a setting.
fn options(arguments: impl Iterator<Item = String>) -> Vec<u8> {
    let is_number = |value: &str| value.parse::<f64>().is_ok();
    let (mut arguments, mut options) = (arguments.peekable(), Vec::new());
    while let Some(argument) = arguments.next() {
        let option = argument.trim_start_matches(['-', '+']);
        if let Some((name, value)) = option.split_once('=') {
            options.push((name.to_owned(), value.to_owned()));
        } else if argument.starts_with("--")
            || (argument.starts_with('-') && arguments.peek().is_some_and(|next| is_number(next)))
        {
            let is_override = |next: &str| next.contains('=') && !secrets::may_be_named(option);
            let is_value = |next: &String| is_number(next) || !(next.starts_with('-') || is_override(next));
            let values = Vec::from_iter(std::iter::from_fn(|| arguments.next_if(is_value)));
            options.push((option.into(), if values.is_empty() { "True".into() } else { values.join(" ") }));
        }
    }
    options.retain(|(name, value)| {
        let is_flag = words::has_any(value, &["true", "false"]) && value.chars().all(char::is_alphabetic);
        let is_choice = words::may_be_setting(name) && !value.contains([':', '@', '=', ' ', '$']);
        let is_plain = is_flag || is_choice || value.split(' ').all(is_number);
        name.starts_with(char::is_alphabetic) && is_plain
    });
    let typed = |value: String| {
        literal::to_json(&if value.starts_with('.') && is_number(&value) { format!("0{value}") } else { value })
    };
    object(last_of_each(options).map(|(name, value)| (name, typed(value))))
}
