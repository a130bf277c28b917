//! The format of a file: the one that was asked for, else the one that its name means, else the one that it starts like.

use std::borrow::Cow;
use std::path::PathBuf;

use crate::base::error::{Error, Result, excerpt};
use crate::base::notes::Notes;
use crate::call::{Call, Options};
use crate::formats;
use crate::log::{Format, Log, Member, Sniff, plain_name};
use crate::source::{Window, with_retries};
use crate::syntax::text::{check_encoding, first_content};

/// How much of a file its format is told by.
const HEAD: usize = 4096;

/// The files that are taken for a run's log, as far as names can tell.
#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    Log(Log),
    /// A file whose name means no format. It is not opened until its rows are wanted.
    Unknown(Member),
}

/// The format that the options ask for, or else that a file's plain name means.
pub(super) fn format_by_name(name: &str, options: &Options) -> Option<&'static Format> {
    options.format.map_or_else(|| formats::of_name(name), formats::named)
}

impl Found {
    /// Takes `path` for a file that is a log by itself.
    pub fn file(path: PathBuf, options: &Options) -> Self {
        match format_by_name(&plain_name(&path), options) {
            Some(format) => Self::Log(Log::of_file(format, path, options)),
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

    /// The log, after a look at the file if that is needed. Fails if no format knows it.
    pub fn identify(&self, call: &Call) -> Result<Cow<'_, Log>> {
        self.sniff(call).map(|(log, _)| log)
    }

    /// As [`Self::identify`], but `None` while more of the file could still change the answer.
    pub fn identify_for_good(&self, call: &Call) -> Result<Option<Cow<'_, Log>>> {
        let is_short =
            |member: &Member| call.options.store.stamp(&member.path).is_ok_and(|stamp| stamp.len < HEAD as u64);
        let has_a_line = |member: &Member| head(member, call).map(|head| head.contains(&b'\n'));
        match self.sniff(call) {
            Ok((log, is_sure)) => Ok(is_sure.then_some(log)),
            // A first line without its end may yet turn into a header.
            Err(_) if is_short(&self.members()[0]) && !has_a_line(&self.members()[0])? => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Also says whether the answer is final.
    fn sniff(&self, call: &Call) -> Result<(Cow<'_, Log>, bool)> {
        let member = match self {
            Self::Log(log) => return Ok((Cow::Borrowed(log), true)),
            Self::Unknown(member) => member,
        };
        let head = head(member, call)?;
        let first = |verdict: Sniff| formats::all().find(|format| (format.sniff)(&head) == verdict);
        let sure = first(Sniff::Yes);
        if sure.is_none() {
            check_encoding(&head, &member.path)?;
        }
        let format = sure.or_else(|| first(Sniff::SoFar)).ok_or_else(|| {
            let start = excerpt(first_content(&head).map_or(&head, |line| line.strip_suffix(b"\n").unwrap_or(line)));
            Error::log(&member.path, format!("not a log that runtail knows: it starts with {start}"))
        })?;
        Ok((Cow::Owned(Log::of_file(format, member.path.clone(), call.options)), sure.is_some() || head.len() == HEAD))
    }
}

fn head(member: &Member, call: &Call) -> Result<Vec<u8>> {
    let io = crate::source::Io { is_tail: true, ..call.io() };
    with_retries(&member.path, io, &mut Notes::default(), |source, _| {
        Ok(Window::new(source, io).after(0, HEAD)?.into())
    })
}
