//! The lines that particular programs print: progress bars, headings, tables and tracebacks.

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter};

use super::numbers::closing;
use crate::base::words;

/// A bar of tqdm, such as `Epoch 1: 50%|██  | 5/10 [00:01<00:01, 4.2it/s, loss=0.5]`.
pub struct Bar<'a> {
    /// All of it.
    pub text: &'a str,
    pub description: &'a str,
    /// `5/10`, or `5it` if there is no total.
    pub count: &'a str,
    /// What stands between the brackets, less a value that the terminal's width may have cut.
    pub statistics: &'a str,
    /// What was printed right after it.
    pub rest: &'a str,
}

impl<'a> Bar<'a> {
    /// The first bar in `text`. The times in its brackets give it away.
    pub fn find(text: &'a str) -> Option<Self> {
        let spaces = memchr_iter(b'[', text.as_bytes()).filter_map(|index| text[..index].strip_suffix(' '));
        spaces.map(str::len).find_map(|space| Self::around(text, space))
    }

    /// Whether the piece `raw` is a redraw that shows only progress and speed. Most of a long console is such redraws,
    /// so this looks at bytes and decodes nothing.
    pub fn is_idle(raw: &[u8]) -> bool {
        let Some(bar) = raw.strip_suffix(b"\r").map(<[u8]>::trim_ascii_end) else { return false };
        let (Some(share), Some(open)) = (memchr(b'%', bar), memchr(b'[', bar)) else { return false };
        let digits = bar[..share].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let (description, statistics) = (&bar[..share - digits], &bar[open + 1..]);
        let is_number = |word: &[u8]| word.eq_ignore_ascii_case(b"nan") || word.eq_ignore_ascii_case(b"inf");
        let speed = memchr(b',', statistics).map(|comma| &statistics[comma + 1..]);
        let is_only_speed = |speed: &[u8]| {
            let unit = speed.strip_suffix(b"/s]").or_else(|| speed.strip_suffix(b"s/it]"));
            unit.is_some_and(|unit| !unit.iter().any(|byte| matches!(byte, b',' | b'=' | b':' | b']')))
        };
        share < open
            && bar[share + 1] == b'|'
            && speed.is_some_and(is_only_speed)
            && !description.iter().any(u8::is_ascii_digit)
            && !description.windows(3).any(is_number)
    }

    /// How many items are done.
    pub fn done(&self) -> Option<i64> {
        self.count.split(['/', 'i']).next()?.parse().ok()
    }

    fn around(text: &'a str, space: usize) -> Option<Self> {
        let (before, inside) = (&text[..space], &text[space + 2..]);
        let (elapsed, after) = inside.split_at(inside.find(|char| !matches!(char, '0'..='9' | ':'))?);
        let (before, count) = before.rsplit_once(' ').unwrap_or(("", before));
        let is_timed =
            elapsed.len() >= 5 && elapsed.contains(':') && (after.starts_with('<') || after.starts_with(", "));
        if !is_timed || !count.starts_with(|char: char| char.is_ascii_digit()) {
            return None;
        }
        let without_share = |text: &'a str| text.trim_end_matches(|char: char| char.is_ascii_digit());
        let description = before.rmatch_indices('%').find(|&(index, _)| before[index + 1..].starts_with('|'));
        let description = description.map_or(before, |(index, _)| without_share(&before[..index]));
        let (statistics, rest) = match closing(inside.as_bytes(), b'[', b']') {
            Some(end) => (&inside[..end], &inside[end + 1..]),
            None => (inside.rsplit_once(',').map_or("", |(whole, _)| whole), ""),
        };
        Some(Self { text: &text[..text.len() - rest.len()], description, count, statistics, rest })
    }

    pub fn is_full(&self) -> bool {
        self.count.split_once('/').is_some_and(|(done, total)| done == total)
    }
}

/// How far the epoch has come that a line of Keras reports on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keras {
    Underway,
    Done,
}

impl Keras {
    /// Knows `3/3 ━━━ 1s 9ms/step - loss: 0.5`, `3/3 [===] - 1s - loss: 0.5`, `3/3 - 1s - …`, and the old `- 1s - …`.
    pub fn of(text: &str) -> Option<Self> {
        let text =
            Some(text.trim_start()).filter(|text| text.starts_with(|own: char| own.is_ascii_digit() || own == '-'))?;
        let (first, rest) = text.split_once(' ')?;
        let is_seconds = |word: &str| word.strip_suffix('s').is_some_and(is_digits);
        match first.split_once('/') {
            Some((done, total)) if is_digits(done) && (rest.starts_with(['━', '[']) || rest.starts_with("- ")) => {
                let time = rest.split_whitespace().skip(1).find(|&word| word != "-")?;
                let is_keras =
                    is_seconds(time) || time == "ETA:" || (time.contains(':') && time.split(':').all(is_digits));
                let is_over = !rest.contains("ETA:") || rest.contains(" - val_");
                is_keras.then_some(if done == total && is_over { Self::Done } else { Self::Underway })
            }
            None if first == "-" && rest.split_once(" - ").is_some_and(|(time, _)| is_seconds(time)) => {
                Some(Self::Done)
            }
            _ => None,
        }
    }
}

/// The number in Keras' heading, `Epoch 3/10`.
pub fn epoch_heading(text: &str) -> Option<i64> {
    let (epoch, total) = text.strip_prefix("Epoch ")?.split_once('/')?;
    epoch.parse().ok().filter(|_| is_digits(total.trim_end()))
}

/// The number in what a callback of Keras prints before an epoch's last line, such as `Epoch 3: saving model`.
pub fn epoch_message(text: &str) -> Option<i64> {
    let (epoch, message) = text.strip_prefix("Epoch ")?.split_once(": ")?;
    epoch.parse().ok().filter(|_| !message.starts_with("early stopping"))
}

/// Whether `text` says that training goes on from a checkpoint. Merely loading one may be for a last evaluation.
pub fn announces_resume(text: &str) -> bool {
    const WORDS: [&str; 2] = ["resumed", "resuming"];
    /// The last three are those of Hugging Face, Megatron and torchtitan.
    const PHRASES: [&str; 5] = [
        "esume from",
        "esume training",
        "training from checkpoint",
        "successfully loaded checkpoint from",
        "Loading the checkpoint at step",
    ];
    thread_local! {
        /// Every line is asked, and hardly any has one of these.
        static HINTS: [Finder<'static>; 2] = ["esum", " checkpoint"].map(Finder::new);
    }
    HINTS.with(|hints| hints.iter().any(|hint| hint.find(text.as_bytes()).is_some()))
        && (words::has_any(text, &WORDS) || PHRASES.iter().any(|phrase| text.contains(phrase)))
}

/// Whether `text` is a line of dashes, as above and below a table of Stable-Baselines3.
pub fn is_rule(text: &str) -> bool {
    text.trim().len() >= 5 && text.trim().bytes().all(|byte| byte == b'-')
}

/// The two cells of a line of such a table. The name keeps its indentation.
pub fn table_cells(text: &str) -> Option<(&str, &str)> {
    let Some(inside) = text.trim().strip_prefix("| ") else {
        // RLCard draws no bars around its cells.
        let (name, value) = text.strip_prefix("  ")?.split_once("  |  ")?;
        return (value.trim().parse::<f64>().is_ok() && !name.contains(['|', ':', '=']))
            .then(|| (name.trim(), value.trim()));
    };
    let (name, value) = inside.strip_suffix('|')?.split_once('|')?;
    (!value.contains('|')).then(|| (name.trim_end(), value.trim()))
}

/// The part that a line plays in a traceback of Python.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    /// `File "train.py", line 8`. Source code follows.
    Frame,
    /// The place and the message of a warning. One line of source code follows.
    Warning,
    /// It is source code right after a [`Trace::Warning`], or if the last line that is not indented was a [`Trace::Frame`].
    Indented,
    Other,
}

impl Trace {
    pub fn of(text: &str) -> Self {
        let text = Rank::split(text, true).1;
        let content = text.trim_start_matches([' ', '|']);
        match () {
            _ if content.starts_with("File \"") && content.contains("\", line ") => Self::Frame,
            _ if text.starts_with("    ") || (text.starts_with("  ") && content.contains(['(', ')'])) => Self::Indented,
            _ if memchr(b'W', text.as_bytes()).is_some() && text.contains("Warning: ") && text.contains(".py:") => {
                Self::Warning
            }
            _ => Self::Other,
        }
    }

    /// Whether the line names a place in a program.
    pub fn is_place(self) -> bool {
        matches!(self, Self::Frame | Self::Warning)
    }

    /// What is left of it after one indented line: a frame's source may go on, and a warning's may not.
    pub fn past_a_line(self) -> Self {
        if self == Self::Frame { self } else { Self::Other }
    }
}

/// Whether `text` looks like a line of a program or of its settings, as a script that prints its own source has them.
pub fn is_code(text: &str) -> bool {
    let content = text.trim();
    let assigns = || content.split(' ').nth(1) == Some("=") && content.matches('=').count() == 1;
    let is_statement = || {
        let has_keyword = ["#", "return ", "if ", "for ", "assert "].iter().any(|start| content.starts_with(start));
        has_keyword || content.contains(" = ") || (content.ends_with([',', ')', ':']) && content.contains('='))
    };
    assigns() || (text.starts_with("    ") && is_statement())
}

/// The marks that launchers put before each line of a process.
#[derive(Clone, Copy, Default)]
pub struct Rank<'a> {
    /// The `2` of `2: `, from `srun --label`.
    pub task: Option<&'a str>,
    /// The `2` of `[rank2]:` or `[default2]:`, from torchrun.
    process: Option<&'a str>,
}

impl<'a> Rank<'a> {
    /// The marks of `text`, and the rest of it. Only a log that `has_tasks` tells srun's mark from a step's number.
    pub fn split(text: &'a str, has_tasks: bool) -> (Self, &'a str) {
        let number = |text: &'a str, end: &str| {
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            Some((digits, rest.strip_prefix(end)?)).filter(|_| !digits.is_empty())
        };
        let (task, mut text) = match number(text.trim_start(), ": ").filter(|_| has_tasks) {
            Some((task, rest)) => (Some(task), rest),
            None => (None, text),
        };
        let mut process = None;
        while let Some((digits, rest)) =
            ["[rank", "[default"].iter().find_map(|start| number(text.strip_prefix(start)?, "]:"))
        {
            (process, text) = (Some(digits), rest.strip_prefix(' ').unwrap_or(rest));
        }
        (Self { task, process }, text)
    }

    /// What a row gets as its worker. A task that starts several processes gives `task-process`.
    pub fn worker(self) -> Option<String> {
        match (self.task, self.process) {
            (Some(task), Some(process)) => Some(format!("{task}-{process}")),
            (task, process) => task.or(process).map(String::from),
        }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
