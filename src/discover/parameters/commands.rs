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

/// Reads the last command in `script` that trains. If it runs several programs, that one must have `train` in its name.
pub fn in_text(script: &[u8]) -> Vec<u8> {
    let script = String::from_utf8_lossy(script).replace("\\\r\n", " ").replace("\\\n", " ").replace("; ", " ; ");
    let lines = script.lines().map(|line| line.split_whitespace().take_while(|token| !token.starts_with('#')));
    let lines: Vec<_> = lines.map(Vec::from_iter).collect();
    let commands = lines.iter().flat_map(|line| line.split(|token| [";", "&", "&&", "|", "||"].contains(token)));
    let calls: Vec<_> = commands.filter_map(call).collect();
    let is_sole = |program: &str| calls.iter().all(|(other, _)| *other == program) && !words::is_held_out(program);
    let training = calls.iter().rfind(|(program, _)| program.contains("train") || is_sole(program));
    let arguments = training.iter().flat_map(|(_, own)| own.iter().take_while(|token| !token.contains('>')));
    options(arguments.map(|token| token.trim_matches(['"', '\'']).into()))
}

/// The name of the Python file, or else the module, that `command` passes options to, and what follows it.
fn call<'a>(command: &'a [&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    // A config may be a Python file too.
    let file = command.iter().take_while(|token| **token != "--config").position(|token| token.ends_with(".py"));
    let program = file.or_else(|| Some(command.iter().position(|token| *token == "-m")? + 1))?;
    let (path, arguments) = command[program..].split_first()?;
    let has_options = arguments.iter().any(|token| token.starts_with('-') || token.contains('='));
    Some((path.rsplit('/').next()?, arguments)).filter(|_| has_options)
}

/// The JSON object of the options among `arguments`.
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
            let mut values = Vec::from_iter(std::iter::from_fn(|| arguments.next_if(is_value)));
            // What follows an option's numbers is a positional argument.
            if let count @ 1.. = values.iter().take_while(|value| is_number(value)).count() {
                values.truncate(count);
            }
            options.push((option.into(), if values.is_empty() { "True".into() } else { values.join(" ") }));
        }
    }
    options.retain(|(name, value)| name.starts_with(char::is_alphabetic) && secrets::is_harmless_option(name, value));
    let typed = |value: String| {
        literal::to_json(&if value.starts_with('.') && is_number(&value) { format!("0{value}") } else { value })
    };
    object(last_of_each(options).map(|(name, value)| (name, typed(value))))
}
