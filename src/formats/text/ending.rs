//! How a console ends: in a death, in signs of life, or in neither.

use super::line;
use super::pairs::Pairs;
use super::screen::Piece;
use super::shapes::{Bar, Rank};
use crate::base::error::Result;
use crate::source::Window;

/// How much of the end is read. The tracebacks of many ranks, and a launcher's summary of them, fit in it.
const END: u64 = 128 << 10;

/// Lines that mean a death, each as the texts that it has, with its cause in a word or two.
///
/// One death leaves many such lines, so the row that comes first here is the one to quote. An exception ranks at
/// [`EXCEPTION`].
const DEATHS: [(&[&str], &str); 20] = [
    (&["OutOfMemoryError"], "out of memory"),
    (&["Error", "CUDA out of memory"], "out of memory"),
    (&["RESOURCE_EXHAUSTED", "Out of memory"], "out of memory"),
    (&["error:", "oom-kill"], "out of memory"),
    (&["error:", "oom_kill"], "out of memory"),
    (&["srun: error", "Out Of Memory"], "out of memory"),
    (&["TERM_MEMLIMIT"], "out of memory"),
    (&["CANCELLED AT", "DUE TO PREEMPTION"], "pre-empted"),
    (&["CANCELLED AT", "DUE TO TIME LIMIT"], "time limit"),
    (&["PBS: job killed: walltime"], "time limit"),
    (&["TERM_RUNLIMIT"], "time limit"),
    (&["CANCELLED AT", "DUE TO NODE FAILURE"], "node failure"),
    (&["Watchdog caught collective operation timeout"], "NCCL timeout"),
    (&["Segmentation fault"], "segmentation fault"),
    (&["***", "CANCELLED AT"], "cancelled"),
    (&[": line ", " Killed"], "killed"),
    (&["Signal 9 (SIGKILL) received"], "killed"),
    (&["ChildFailedError"], "a process failed"),
    (&["CalledProcessError"], "a process failed"),
    (&["srun: error", "task"], "a task failed"),
];
/// The rows before this one are raised as exceptions, which a program may catch.
const RAISED: usize = 3;
/// The rows from here on may only follow from an exception.
const EXCEPTION: usize = 14;
/// Before a traceback, these say that Python went on.
const IGNORED: [&str; 3] = ["Exception ignored", "Exception in thread", "--- Logging error ---"];
/// Before a traceback, these say that the program caught it. It may have given up all the same.
const LOGGED: [&str; 4] = ["ERROR", "WARNING", "CRITICAL", "Warning"];
/// After a traceback, these say that the training came to its end.
const SURVIVED: [&str; 4] = ["training complete", "training finished", "finished training", "training done"];

/// A line that says why a job ended.
#[derive(Clone, Debug)]
pub struct Death {
    pub line: String,
    /// In a word or two.
    pub cause: String,
    /// Whether it was caught and logged, and so is a death only if nothing follows for long.
    pub is_logged: bool,
    /// The lower, the closer it is to the root of the trouble.
    pub rank: usize,
}

/// What the end of a console shows.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// A death after which training did not go on.
    pub death: Option<Death>,
    /// Whether the last thing printed is a metric or a progress bar.
    pub is_busy: bool,
    /// The last line that has anything on it.
    pub last_line: String,
}

/// Where a reader of lines stands in a traceback.
#[derive(Clone, Copy, Default)]
struct Traceback {
    has_frames: bool,
    is_logged: bool,
    is_ignored: bool,
}

impl Ending {
    pub fn read(window: &mut Window) -> Result<Self> {
        let len = window.source.len();
        let bytes = window.get(len.saturating_sub(END)..len)?;
        let (mut reader, mut piece) = (Reader::default(), Piece::default());
        for raw in bytes.split(|byte| b"\r\n".contains(byte)) {
            piece.set(0, raw);
            reader.take(Rank::split(&piece.text, true).1);
        }
        Ok(reader.ending)
    }
}

#[derive(Default)]
struct Reader {
    ending: Ending,
    traceback: Option<Traceback>,
    /// The count of the last bar since the last death.
    bar: Option<String>,
    pairs: Pairs,
}

impl Reader {
    fn take(&mut self, mut text: &str) {
        while let Some(bar) = Bar::find(text) {
            // A bar is drawn once more as its process exits, so only one that moves shows life.
            if self.bar.replace(bar.count.into()).is_some_and(|count| count != bar.count) {
                self.ending.death = None;
            }
            (self.ending.is_busy, text) = (true, bar.rest);
        }
        // W&B ends with a summary of the metrics, also after a crash.
        if text.trim().is_empty() || text.starts_with("wandb:") {
            return;
        }
        self.ending.is_busy = false;
        let is_inside = text.starts_with([' ', '\t', '│', '╭', '╰']);
        if text.contains("Traceback (most recent call last)") {
            let follows =
                |marks: &[&str]| marks.iter().any(|mark| self.ending.last_line.contains(mark) || text.contains(mark));
            // An exception that another has caused shares its fate.
            let chained = self.traceback.filter(|_| self.ending.last_line.contains("above exception"));
            let own = Traceback { has_frames: false, is_logged: follows(&LOGGED), is_ignored: follows(&IGNORED) };
            self.traceback = Some(chained.unwrap_or(own));
        } else if let Some(traceback) = self.traceback.as_mut().filter(|_| is_inside) {
            traceback.has_frames = true;
        } else {
            let traceback = self.traceback.filter(|own| own.has_frames && exception(text).is_some());
            self.traceback.iter_mut().for_each(|own| own.has_frames &= traceback.is_none());
            self.judge(text, traceback);
        }
        text.trim().clone_into(&mut self.ending.last_line);
    }

    /// Takes a line that is no frame of a traceback. It ends the `traceback`, if that is given.
    fn judge(&mut self, text: &str, traceback: Option<Traceback>) {
        let row = DEATHS.iter().position(|(marks, _)| marks.iter().all(|mark| text.contains(mark)));
        let found = match (row, exception(text).filter(|_| traceback.is_some())) {
            _ if traceback.is_some_and(|own| own.is_ignored) => return,
            (Some(row), _) => Some((2 * row + 1, DEATHS[row].1)),
            (None, Some(name)) => Some((2 * EXCEPTION, name)),
            (None, None) => (text.trim() == "Killed").then_some((2 * EXCEPTION + 1, "killed")),
        };
        if let Some((rank, cause)) = found {
            // Outside a traceback, the name of an error is somebody's report of one.
            let is_logged =
                traceback.map_or(row.is_some_and(|row| row < RAISED) || text.contains("WARN"), |own| own.is_logged);
            let death = Death { line: text.trim().into(), cause: cause.into(), is_logged, rank };
            if self.ending.death.as_ref().is_none_or(|known| (is_logged, rank) <= (known.is_logged, known.rank)) {
                self.ending.death = Some(death);
            }
            self.bar = None;
            return;
        }
        self.pairs.clear();
        line::read(&[text], "/", &mut self.pairs);
        self.ending.is_busy = self.pairs.is_row() && self.pairs.has_metric();
        let has_ended = || SURVIVED.iter().any(|words| text.to_ascii_lowercase().contains(words));
        if self.ending.is_busy || (self.ending.death.is_some() && has_ended()) {
            (self.ending.death, self.traceback) = (None, None);
        }
    }
}

/// The name of the exception, if `text` is like `torch.OutOfMemoryError: …` or `KeyboardInterrupt`.
fn exception(text: &str) -> Option<&str> {
    let path = text.split_once(':').map_or(text.trim_end(), |(path, _)| path);
    let name = path.rsplit('.').next().filter(|name| name.starts_with(char::is_uppercase))?;
    path.chars().all(|own| own.is_alphanumeric() || "_.".contains(own)).then_some(name)
}
