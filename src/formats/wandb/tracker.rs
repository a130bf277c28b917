//! What a run file records besides its history: the run's id, name and config, and how its process exited.

use std::ffi::OsStr;
use std::ops::Range;

use super::config::Config;
use super::record::{self, Kind};
use super::{HEADER, side_logs};
use crate::base::error::Result;
use crate::log::{Folder, Identity, Log, SideLog, Stage, State, TrackedFs, Tracker, search_on};
use crate::source::{Window, strip_suffix};
use crate::syntax::leveldb;
use crate::syntax::protobuf::{self, Malformed};

pub struct WeightsAndBiases;

impl Tracker for WeightsAndBiases {
    fn title(&self) -> &'static str {
        HEADER.title
    }

    fn keeps(&self, subfolder: &OsStr) -> bool {
        ["files", "logs", "tmp"].iter().any(|own| subfolder == *own)
    }

    fn shortcut(&self) -> Option<&'static str> {
        Some("latest-run")
    }

    fn identity(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Identity> {
        let Identity { id, name, .. } = Facts::anywhere(log, fs)?.identity;
        Ok(Identity::new(id.or_else(|| id_in_name(log)), name))
    }

    fn parameters(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Option<Vec<u8>>> {
        let config = Facts::anywhere(log, fs)?.config;
        Ok((!config.is_empty()).then(|| config.to_json()))
    }

    fn step_metrics(&self, log: &Log, fs: &TrackedFs) -> Result<Vec<(String, String)>> {
        Ok(Facts::anywhere(log, fs)?.step_metrics)
    }

    fn side_logs(&self) -> &'static [SideLog] {
        &side_logs::ALL
    }

    fn results(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Vec<u8>> {
        HEADER.facts(log.path(), fs, |window, first| side_logs::late_summary(window, first, fs.call.options))
    }

    fn state(&self, _: &Folder, log: &Log, fs: &TrackedFs) -> Result<Option<State>> {
        Ok(Some(match Facts::at_the_end(log, fs)?.exit_code {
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
#[derive(Clone, Default)]
struct Facts {
    identity: Identity,
    config: Config,
    /// What `define_metric` has declared, in order.
    step_metrics: Vec<(String, String)>,
    exit_code: Option<i64>,
    /// Whether the writer has closed the file, which it does only after an exit.
    has_footer: bool,
}

impl Facts {
    /// A run can be renamed or configured at any time. Only a caller that must be quick does without the middle.
    fn anywhere(log: &Log, fs: &TrackedFs) -> Result<Self> {
        const SKIMMED: u64 = 256 << 10;
        let options = fs.call.options;
        HEADER.facts(log.path(), fs, |window, first| {
            search_on(window, options, |window, facts: &mut Self, from| {
                let (len, mut start) = (window.source.len(), from.max(first));
                if from == 0 && options.skims_parameters && len > 3 * SKIMMED {
                    start = leveldb::start_before(window, first..len - SKIMMED, 1, |_| true)?;
                    facts.scan(window, first..start.min(SKIMMED))?;
                }
                window.source.consider_mapping(len - start, options.memory_map);
                facts.scan(window, start..len)
            })
        })
    }

    /// The exit is the last record, but W&B up to 0.17 lets any number of pending rows follow, and then a footer.
    fn at_the_end(log: &Log, fs: &TrackedFs) -> Result<Self> {
        const FIRST_RECORDS: usize = 200;
        HEADER.facts(log.path(), fs, |window, first| {
            let len = window.source.len();
            let mut records = FIRST_RECORDS;
            loop {
                let start = leveldb::start_before(window, first..len, records, |_| true)?;
                let mut facts = Self::default();
                facts.scan(window, start..len)?;
                if facts.exit_code.is_some() || !facts.has_footer || start == first {
                    return Ok(facts);
                }
                records = records.saturating_mul(16);
            }
        })
    }

    /// Takes in the sound records in `span` without decoding a row, and returns where the last whole one ends.
    fn scan(&mut self, window: &mut Window, span: Range<u64>) -> Result<u64> {
        let stop = leveldb::scan(window, span, |_, record| {
            _ = record.map(|record| self.take(record));
            Ok(())
        });
        stop.map(|stop| stop.offset())
    }

    #[inline(always)]
    fn take(&mut self, record: &[u8]) -> Result<(), Malformed> {
        match record::content(record)? {
            Some((Kind::Run, run)) => self.take_run(run),
            Some((Kind::Config, changes)) => self.config.apply(changes),
            Some((Kind::Metric, metric)) => self.take_metric(metric),
            Some((Kind::Exit, exit)) => protobuf::integer(exit, 1).map(|code| self.exit_code = Some(code)),
            Some((Kind::Footer, _)) => {
                self.has_footer = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn take_metric(&mut self, metric: &[u8]) -> Result<(), Malformed> {
        const NAME: u64 = 1;
        const GLOB: u64 = 2;
        const STEP_METRIC: u64 = 4;
        let text = |number| protobuf::bytes(metric, number).map(|text| String::from_utf8_lossy(text).into_owned());
        let step = text(STEP_METRIC)?;
        if !step.is_empty() {
            // A record has a name or a pattern, never both.
            self.step_metrics.push((text(NAME)? + &text(GLOB)?, step));
        }
        Ok(())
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
