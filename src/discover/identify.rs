//! The format of a file: the one that was asked for, else the one that its name means, else the one that it starts like.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::content;
use crate::base::error::{Error, Result, excerpt};
use crate::base::limits;
use crate::base::notes::Notes;
use crate::call::{Call, Options};
use crate::formats;
use crate::log::{Access, Format, Log, Member, Sniff, plain_name};
use crate::source::{Window, with_retries};
use crate::syntax::text::{check_encoding, first_content};

/// How much of a file its format is told by.
const HEAD: usize = 4096;

/// The files that are taken for a run's log, as far as names can tell.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    Log(Log),
    /// A file whose name does not settle its format. It is not opened until its rows are wanted.
    Unknown(Member),
}

/// The format that the options ask for, or else that a file's plain name surely means.
pub(super) fn format_by_name(name: &str, options: &Options) -> Option<&'static Format> {
    let sure = || formats::meanings(name).filter(|(_, rival)| rival.is_none()).map(|(usual, _)| usual);
    options.format.map_or_else(sure, formats::named)
}

impl Found {
    /// Takes `path` for a file that is a log by itself.
    pub fn file(path: PathBuf, options: &Options) -> Self {
        match format_by_name(&plain_name(&path), options) {
            Some(format) => Self::Log(Log::of_file(format, path)),
            None => Self::Unknown(Member { path, worker: None }),
        }
    }

    /// Its files, at least one.
    pub fn members(&self) -> &[Member] {
        match self {
            Self::Log(log) => &log.members,
            Self::Unknown(member) => std::slice::from_ref(member),
        }
    }

    /// The path of its first file.
    pub fn path(&self) -> &Path {
        &self.members()[0].path
    }

    /// Whether its format gives way to any other log of its run, as that of `evaluations.npz` does.
    pub(super) fn is_last_resort(&self) -> bool {
        self.known().is_some_and(|log| log.format.is_last_resort)
    }

    pub(super) fn is_console(&self) -> bool {
        self.known().is_some_and(|log| log.format == formats::BY_PATTERN)
    }

    /// Whether it is the `evaluations.npz` of an `EvalCallback`.
    pub(super) fn is_evaluations(&self) -> bool {
        self.is_last_resort() && !self.is_console()
    }

    /// Whether it is one JSON file that is named like final scores.
    pub(super) fn may_be_scores(&self) -> bool {
        self.members().len() == 1 && plain_name(self.path()).ends_with(".json") && content::may_be_final(self.path())
    }

    /// The log, if the names have settled its format.
    pub fn known(&self) -> Option<&Log> {
        if let Self::Log(log) = self { Some(log) } else { None }
    }

    /// Whether `path` is one of its files.
    pub fn holds(&self, path: &Path) -> bool {
        self.members().iter().any(|member| member.path == path)
    }

    /// Whether a tracker keeps it.
    pub fn is_tracked(&self) -> bool {
        self.known().is_some_and(|log| log.format.tracker.is_some() || log.archived().is_some())
    }

    /// The log, after a look at the file if that is needed. Fails if no format knows it.
    pub fn identify(&self, call: &Call) -> Result<Cow<'_, Log>> {
        self.sniff(call).map(|(log, _)| log)
    }

    /// As [`Self::identify`], but `None` while more of the file could still change the answer.
    pub fn identify_for_good(&self, call: &Call) -> Result<Option<Cow<'_, Log>>> {
        let is_short =
            |member: &Member| call.options.store.stamp(&member.path).is_ok_and(|stamp| stamp.len < HEAD as u64);
        let has_a_line = |member: &Member| head(&member.path, HEAD, call).map(|head| head.contains(&b'\n'));
        match self.sniff(call) {
            Ok((log, is_sure)) => Ok(is_sure.then_some(log)),
            // A first line without its end may yet turn into a header.
            Err(_) if is_short(&self.members()[0]) && !has_a_line(&self.members()[0])? => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The document that its one file starts like, whatever its name means.
    pub(super) fn as_document(&self, call: &Call) -> Option<&'static Format> {
        let [member] = self.members() else { return None };
        let head = head(&member.path, HEAD, call).ok().filter(|_| call.options.format.is_none())?;
        formats::all().find(|format| is_document(format) && (format.sniff)(&head) == Sniff::Yes)
    }

    /// Also says whether the answer is final.
    fn sniff(&self, call: &Call) -> Result<(Cow<'_, Log>, bool)> {
        let member = match self {
            Self::Log(log) => return Ok((Cow::Borrowed(log), true)),
            Self::Unknown(member) => member,
        };
        let (path, mut size) = (&member.path, HEAD);
        loop {
            let head = head(&member.path, size, call)?;
            let (format, verdict) = judge_named(path, &head)?;
            let is_cut = head.len() == size;
            // A document on one line shows only at the end of that line that it is no line of a longer log.
            if verdict == Sniff::SoFar && is_cut && is_document(format) && size < limits::RECORD_BYTES {
                size *= 16;
                continue;
            }
            let is_unproven = verdict == Sniff::SoFar && is_document(format);
            let format = as_lines(path, &head).filter(|_| is_unproven).unwrap_or(format);
            return Ok((Cow::Owned(Log::of_file(format, path.clone())), verdict == Sniff::Yes || is_cut));
        }
    }
}

fn is_document(format: &Format) -> bool {
    matches!(format.access, Access::Whole(_))
}

/// The format of a file that is not proven to be a document.
fn as_lines(path: &Path, head: &[u8]) -> Option<&'static Format> {
    let fits = |format: &&Format| !is_document(format) && (format.sniff)(head) != Sniff::No;
    formats::of_name(&plain_name(path)).or_else(|| formats::all().find(fits))
}

/// The format of the file that starts with `head`, as far as that shows.
pub(super) fn format_of_head(path: &Path, head: &[u8], options: &Options) -> Result<&'static Format> {
    format_by_name(&plain_name(path), options).map_or_else(|| Ok(judge(path, head)?.0), Ok)
}

/// As [`judge`], for a file that is to be read whatever it holds, which gives more formats a say.
fn judge_named(path: &Path, head: &[u8]) -> Result<(&'static Format, Sniff)> {
    let (judged, name) = (judge(path, head), plain_name(path));
    let other = judged.as_ref().ok().map(|&(format, _)| format);
    let mut verdicts = formats::all().map(|format| (format, (format.takes_over)(&name, head, other)));
    verdicts.find(|&(_, verdict)| verdict != Sniff::No).map_or(judged, Ok)
}

/// Judges a file whose name does not settle its format. A document is asked first, since it also starts like lines.
fn judge(path: &Path, head: &[u8]) -> Result<(&'static Format, Sniff)> {
    let meanings = formats::meanings(&plain_name(path));
    let rivals = formats::all().filter(|&format| meanings.is_none_or(|(_, rival)| rival == Some(format)));
    let verdicts = rivals.map(|format| (format, (format.sniff)(head))).filter(|&(_, verdict)| verdict != Sniff::No);
    let best = verdicts.min_by_key(|&(format, verdict)| (!is_document(format), verdict != Sniff::Yes));
    let is_begun = head.trim_ascii().len() > 1;
    let usual = meanings.map(|(usual, _)| (usual, if is_begun { Sniff::Yes } else { Sniff::SoFar }));
    if best.is_none_or(|(_, verdict)| verdict != Sniff::Yes) {
        check_encoding(head, path)?;
    }
    best.or(usual).ok_or_else(|| {
        let start = excerpt(first_content(head).map_or(head, |line| line.strip_suffix(b"\n").unwrap_or(line)));
        match looks_printed(path, head, None) {
            true => Error::log(path, format!("not a log that runtail knows, but {PRINTED}")),
            false => Error::log(path, format!("not a log that runtail knows: it starts with {start}")),
        }
    })
}

/// Why a file that [`looks_printed`] is not taken for a table.
pub(super) const PRINTED: &str = "console output, whose numbers format=\"text\" reads";

/// Whether a text file would be read as console output if it were called `.log`. Else it has the format `other`.
pub(super) fn looks_printed(path: &Path, head: &[u8], other: Option<&Format>) -> bool {
    formats::is_console_name(&plain_name(path))
        && (formats::BY_PATTERN.takes_over)(".log", &head[..head.len().min(HEAD)], other) == Sniff::Yes
}

pub(super) fn head(path: &Path, size: usize, call: &Call) -> Result<Vec<u8>> {
    let io = crate::source::Io { is_tail: true, ..call.io() };
    with_retries(path, io, &mut Notes::default(), |source, _| Ok(Window::new(source, io).after(0, size)?.into()))
}
