//! How a console ends: in a death, in signs of life, or in neither.

use super::line;
use super::pairs::Pairs;
use super::screen::Piece;
use super::shapes::{Bar, Rank};
use crate::base::error::Result;
use crate::source::Window;

/// How much of the end is read. The tracebacks of many ranks, and a launcher's summary of them, fit in it.
const END: u64 = 128 << 10;

/// Where a line comes from that tells of a death. One death leaves many, of which the earliest kind here is quoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// An exception that says more than its name. A program may catch it.
    Memory,
    /// The scheduler, the system or a watchdog, which ends a job whatever it does.
    Outside,
    Exception,
    /// A shell or a launcher, which may only report what an exception has led to.
    Aftermath,
}

use Origin::*;

/// Lines that mean a death, each as the texts that it has, with its cause in a word or two.
const DEATHS: [(&[&str], &str, Origin); 22] = [
    (&["OutOfMemoryError"], "out of memory", Memory),
    (&["Error", "CUDA out of memory"], "out of memory", Memory),
    (&["RESOURCE_EXHAUSTED", "Out of memory"], "out of memory", Memory),
    (&["error:", "oom-kill"], "out of memory", Outside),
    (&["error:", "oom_kill"], "out of memory", Outside),
    (&["srun: error", "Out Of Memory"], "out of memory", Outside),
    (&["TERM_MEMLIMIT"], "out of memory", Outside),
    (&["CANCELLED AT", "DUE TO PREEMPTION"], "pre-empted", Outside),
    (&["CANCELLED AT", "DUE TO TIME LIMIT"], "time limit", Outside),
    (&["PBS: job killed: walltime"], "time limit", Outside),
    (&["TERM_RUNLIMIT"], "time limit", Outside),
    (&["CANCELLED AT", "DUE TO NODE FAILURE"], "node failure", Outside),
    (&["Watchdog caught collective operation timeout"], "NCCL timeout", Outside),
    (&["Segmentation fault"], "segmentation fault", Outside),
    (&["Bus error"], "bus error", Outside),
    (&["***", "CANCELLED AT"], "cancelled", Aftermath),
    (&[": line ", " Killed"], "killed", Aftermath),
    (&["Signal 9 (SIGKILL) received"], "killed", Aftermath),
    (&["Aborted", "(core dumped)"], "aborted", Aftermath),
    (&["ChildFailedError"], "a process failed", Aftermath),
    (&["CalledProcessError"], "a process failed", Aftermath),
    (&["srun: error", "task"], "a task failed", Aftermath),
];
/// Before a traceback, these say that Python went on.
const IGNORED: [&str; 3] = ["Exception ignored", "Exception in thread", "--- Logging error ---"];
/// Before a traceback, these say that the program caught it. It may have given up all the same.
const LOGGED: [&str; 4] = ["ERROR", "WARNING", "CRITICAL", "Warning"];
/// In lower case, these say that the training has come to its end.
const ENDS: [&str; 9] = [
    "training complete",
    "training finished",
    "finished training",
    "training done",
    "`trainer.fit` stopped",
    "signaling trainer to stop",
    "epochs completed in",
    ": early stopping",
    "early stopping at",
];
/// A job that Slurm has cancelled may take so many more steps until it is killed.
const GRACE: usize = 4;
/// After so many other lines, a death may be that of an earlier attempt which printed to the same file.
const FAR: usize = 40;

/// A line that says why a job ended.
#[derive(Clone, Debug)]
pub struct Death {
    pub line: String,
    /// In a word or two.
    pub cause: String,
    /// Whether the job may have lived on, so that it is a death only if nothing follows for long.
    pub is_doubtful: bool,
    /// The lower, the closer it is to the root of the trouble.
    rank: (Origin, usize),
}

/// What the end of a console shows.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// A death after which training did not go on.
    pub death: Option<Death>,
    /// Whether the last thing printed is a metric or a progress bar.
    pub is_busy: bool,
    /// The line that says that training has ended, unless it went on.
    pub farewell: Option<String>,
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
        reader.ending.death.iter_mut().for_each(|death| death.is_doubtful |= reader.lines_since > FAR);
        Ok(reader.ending)
    }
}

#[derive(Default)]
struct Reader {
    ending: Ending,
    traceback: Option<Traceback>,
    /// The count of the last bar since the last death.
    bar: Option<String>,
    /// How many lines have come since the last one that told of a death, and how many steps of training.
    lines_since: usize,
    steps_since: usize,
    pairs: Pairs,
}

impl Reader {
    fn take(&mut self, mut text: &str) {
        while let Some(bar) = Bar::find(text) {
            // A bar is drawn once more as its process exits, so only one that moves shows life.
            if self.bar.replace(bar.count.into()).is_some_and(|count| count != bar.count) {
                self.live_on();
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
            // The clean-up of `multiprocessing` often fails on a network disk, to no harm.
            traceback.is_ignored |= text.contains("in _run_finalizers");
        } else {
            let traceback = self.traceback.filter(|own| own.has_frames && exception(text).is_some());
            self.traceback.iter_mut().for_each(|own| own.has_frames &= traceback.is_none());
            self.judge(text, traceback);
        }
        text.trim().clone_into(&mut self.ending.last_line);
    }

    /// Takes a line that is no frame of a traceback. It ends the `traceback`, if that is given.
    fn judge(&mut self, text: &str, traceback: Option<Traceback>) {
        let row = DEATHS.iter().position(|(marks, ..)| marks.iter().all(|mark| text.contains(mark)));
        let found = match (row, exception(text).filter(|_| traceback.is_some())) {
            _ if traceback.is_some_and(|own| own.is_ignored) => return,
            (Some(row), _) => Some(((DEATHS[row].2, row), DEATHS[row].1)),
            (None, Some(name)) => Some(((Exception, 0), name)),
            (None, None) => (text.trim() == "Killed").then_some(((Aftermath, 0), "killed")),
        };
        if let Some((rank, cause)) = found {
            // Outside a traceback, the name of an error is somebody's report of one.
            let is_doubtful = traceback.map_or(rank.0 == Memory || text.contains("WARN"), |own| own.is_logged);
            let death = Death { line: text.trim().into(), cause: cause.into(), is_doubtful, rank };
            if self.lines_since > FAR || self.ending.death.as_ref().is_none_or(|known| death.is_clearer_than(known)) {
                self.ending.death = Some(death);
            }
            (self.bar, self.lines_since, self.steps_since) = (None, 0, 0);
            return;
        }
        // A launcher's summary of its processes is indented.
        self.lines_since += usize::from(!text.starts_with(' '));
        self.pairs.clear();
        line::read(&[text], "/", &mut self.pairs);
        // The message of an exception may go on with the losses that caused it.
        let is_message = self.lines_since <= 1 && self.ending.death.is_some() && !self.pairs.has_counter();
        self.ending.is_busy = self.pairs.is_row() && self.pairs.has_metric() && !is_message;
        let lower = text.to_ascii_lowercase();
        if ENDS.iter().any(|words| lower.contains(words)) {
            (self.ending.farewell, self.ending.death) = (Some(text.trim().into()), None);
        } else if self.ending.is_busy {
            self.ending.farewell.take_if(|_| self.pairs.has_counter());
            self.live_on();
        }
    }

    /// Takes a sign that training has gone on.
    fn live_on(&mut self) {
        (self.traceback, self.steps_since) = (None, self.steps_since + 1);
        let is_in_grace = |death: &Death| death.line.contains("CANCELLED AT") && self.steps_since <= GRACE;
        self.ending.death =
            self.ending.death.take().filter(is_in_grace).map(|death| Death { is_doubtful: true, ..death });
    }
}

impl Death {
    /// Whether it says at least as much about why a job has ended as `other` does.
    pub fn is_clearer_than(&self, other: &Self) -> bool {
        (self.is_doubtful, self.rank) <= (other.is_doubtful, other.rank)
    }
}

/// The name of the exception, if `text` is like `torch.OutOfMemoryError: …` or `KeyboardInterrupt`.
fn exception(text: &str) -> Option<&str> {
    let path = text.split_once(':').map_or(text.trim_end(), |(path, _)| path);
    let name = path.rsplit('.').next().filter(|name| name.starts_with(char::is_uppercase))?;
    path.chars().all(|own| own.is_alphanumeric() || "_.".contains(own)).then_some(name)
}
