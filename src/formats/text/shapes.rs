//! The lines that particular programs print: progress bars, headings, tables and tracebacks.

use super::numbers::closing;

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
        text.match_indices(" [").find_map(|(index, _)| Self::around(text, index))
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
        let description = before.rsplit_once("%|").map_or(before, |(description, _)| without_share(description));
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
        let (first, rest) = text.trim_start().split_once(' ')?;
        let is_seconds = |word: &str| word.strip_suffix('s').is_some_and(is_digits);
        match first.split_once('/') {
            Some((done, total)) if is_digits(done) && (rest.starts_with(['━', '[']) || rest.starts_with("- ")) => {
                let time = rest.split_whitespace().skip(1).find(|&word| word != "-")?;
                let is_keras =
                    is_seconds(time) || time == "ETA:" || (time.contains(':') && time.split(':').all(is_digits));
                is_keras.then(|| if done == total && !rest.contains("ETA:") { Self::Done } else { Self::Underway })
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

/// Whether `text` is a line of dashes, as above and below a table of Stable-Baselines3.
pub fn is_rule(text: &str) -> bool {
    text.trim().len() >= 5 && text.trim().bytes().all(|byte| byte == b'-')
}

/// The two cells of a line of such a table. The name keeps its indentation.
pub fn table_cells(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.trim().strip_prefix("| ")?.strip_suffix('|')?.split_once('|')?;
    (!value.contains('|')).then(|| (name.trim_end(), value.trim()))
}

/// The part that a line plays in a traceback of Python.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    /// `File "train.py", line 8`, or the place of a warning. Source code follows.
    Place,
    /// It is source code if the last line that is not indented like it was a [`Trace::Place`].
    Indented,
    Other,
}

impl Trace {
    pub fn of(text: &str) -> Self {
        let text = without_rank(text);
        let content = text.trim_start_matches([' ', '|']);
        match () {
            _ if content.starts_with("File \"") && content.contains("\", line ") => Self::Place,
            _ if text.starts_with("    ") || (text.starts_with("  ") && content.contains(['(', ')'])) => Self::Indented,
            _ if text.contains("Warning: ") && text.contains(".py:") => Self::Place,
            _ => Self::Other,
        }
    }
}

/// Takes off the `[rank0]: ` of torchrun, or the `0: ` of `srun --label`.
fn without_rank(text: &str) -> &str {
    let is_rank = |label: &str| is_digits(label.trim_start().trim_start_matches("[rank").trim_end_matches(']'));
    text.split_once(": ").filter(|(label, _)| is_rank(label)).map_or(text, |(_, rest)| rest)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
