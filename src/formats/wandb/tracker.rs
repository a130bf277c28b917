//! What a run file records besides its history: the run's id, name and config, and how its process exited.

use std::ffi::OsStr;

use super::config::Config;
use super::record::{self, Kind};
use super::{RunFile, frames};
use crate::base::error::Result;
use crate::base::notes::Notes;
use crate::call::Options;
use crate::log::{Folder, Identity, Log, Look, Stage, State, Tracker};
use crate::source::{Window, strip_suffix, with_retries};
use crate::syntax::protobuf::{self, Malformed};

pub struct WeightsAndBiases;

impl Tracker for WeightsAndBiases {
    fn title(&self) -> &'static str {
        "W&B"
    }

    fn keeps(&self, subfolder: &OsStr) -> bool {
        ["files", "logs", "tmp"].iter().any(|own| subfolder == *own)
    }

    fn shortcut(&self) -> Option<&'static str> {
        Some("latest-run")
    }

    fn identity(&self, _: &Folder, log: &Log, look: &Look) -> Result<Identity> {
        let Identity { id, name } = Facts::gather(log, look, anywhere)?.identity;
        Ok(Identity { id: id.or_else(|| id_in_name(log)), name })
    }

    fn parameters(&self, _: &Folder, log: &Log, look: &Look) -> Result<Option<Vec<u8>>> {
        let config = Facts::gather(log, look, anywhere)?.config;
        Ok((!config.is_empty()).then(|| config.to_json()))
    }

    fn state(&self, _: &Folder, log: &Log, look: &Look) -> Result<Option<State>> {
        Ok(Some(match Facts::gather(log, look, at_the_end)?.exit_code {
            None => State::new(Stage::Running, "it has not exited"),
            Some(0) => State::new(Stage::Finished, "it exited with code 0"),
            Some(code) => State::new(Stage::Failed, format!("it exited with code {code}")),
        }))
    }
}

/// A run that was killed before its first block was full has its id nowhere else.
fn id_in_name(log: &Log) -> Option<String> {
    let name = strip_suffix(log.path().file_name()?.to_str()?);
    Some(name.strip_prefix("run-")?.strip_suffix(".wandb")?.into())
}

/// What some records say about their run. The latest word counts.
#[derive(Default)]
struct Facts {
    identity: Identity,
    config: Config,
    exit_code: Option<i64>,
}

/// Picks the records that are to be looked at, among those from `start` on: the ones before the first offset that it
/// returns, and the ones from the second on.
type Pick = fn(&mut Window, u64, &Options) -> Result<(u64, u64)>;

/// A run can be renamed or configured at any time. Only a caller that must be quick does without the middle.
fn anywhere(window: &mut Window, start: u64, options: &Options) -> Result<(u64, u64)> {
    const SKIMMED: u64 = 256 << 10;
    let len = window.source.len();
    if options.skims_parameters && len > 3 * SKIMMED {
        let last = frames::start_before(window, start..len - SKIMMED, 1, |_| true)?;
        return Ok((last.min(SKIMMED), last));
    }
    window.source.consider_mapping(len, options.memory_map);
    Ok((start, start))
}

/// The exit is the last record, but W&B up to 0.17 lets a pending row, the summary and a few others follow.
fn at_the_end(window: &mut Window, start: u64, _: &Options) -> Result<(u64, u64)> {
    const RECORDS: usize = 200;
    Ok((start, frames::start_before(window, start..window.source.len(), RECORDS, |_| true)?))
}

impl Facts {
    /// Decodes no row. A file that cannot be read, or a damaged record, is for whoever reads the rows to report.
    fn gather(log: &Log, look: &Look, pick: Pick) -> Result<Self> {
        let call = look.call;
        look.announce(log.path());
        let facts = with_retries(log.path(), call.io(), &mut Notes::default(), |source, _| {
            let (mut facts, window) = (Self::default(), &mut Window::new(source, call.io()));
            let Some(start) = RunFile::open(window)?.start else { return Ok(facts) };
            let (head_end, tail_start) = pick(window, start, call.options)?;
            for span in [start..head_end, tail_start..source.len()] {
                frames::scan(window, span, |_, record| {
                    _ = record.map(|record| facts.take(record));
                    Ok(())
                })?;
            }
            Ok(facts)
        });
        facts.or_else(|error| if error.ends_call() { Err(error) } else { Ok(Self::default()) })
    }

    #[inline(always)]
    fn take(&mut self, record: &[u8]) -> Result<(), Malformed> {
        match record::content(record)? {
            Some((Kind::Run, run)) => self.take_run(run),
            Some((Kind::Config, changes)) => self.config.apply(changes),
            Some((Kind::Exit, exit)) => record::first_integer(exit).map(|code| self.exit_code = Some(code)),
            _ => Ok(()),
        }
    }

    fn take_run(&mut self, run: &[u8]) -> Result<(), Malformed> {
        const ID: u64 = 1;
        const CONFIG: u64 = 4;
        const NAME: u64 = 8;
        for (number, known) in [(ID, &mut self.identity.id), (NAME, &mut self.identity.name)] {
            if let text @ [_, ..] = protobuf::bytes(run, number)? {
                *known = Some(String::from_utf8_lossy(text).into());
            }
        }
        self.config.apply(protobuf::bytes(run, CONFIG)?)
    }
}
