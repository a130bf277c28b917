//! Choosing runs by their names and parameters, before any of their rows is read.

use std::path::Path;
use std::sync::OnceLock;

use super::defaults;
use super::outline::{self, Outline, Outlines};
use crate::base::error::{Error, Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::parallel;
use crate::call::{Call, Filter, Options};
use crate::discover::{Missing, Run};
use crate::engine::{Parsed, Reader, settle};
use crate::log::TrackedFs;
use crate::syntax::Decoder;
use crate::table::{Frame, Schema, Shape, TextColumns};

/// Drops the runs that the options' filter does not keep, if there is one, and returns them.
pub fn apply(runs: &mut Vec<Run>, root: &Path, call: &Call, notes: &mut Notes) -> Result<Vec<Run>> {
    /// How many files of parameters are worth a thread.
    const FILES: usize = 32;
    let Some(filter) = call.options.filter.as_ref().filter(|_| !runs.is_empty()) else { return Ok(Vec::new()) };
    call.probe(runs.iter().map(|run| &*run.folder.path))?;
    let (call, lanes) = (&Call { options: &Candidate::options(call.options).into(), ..*call }, call.options.lanes());
    // A run may be read twice, and notices the same both times.
    let jobs: Vec<_> = runs.iter().map(|run| (run, OnceLock::new())).collect();
    let least = if call.options.store.is_remote() || call.options.is_on_slow_disk() { 1 } else { FILES };
    let batches = parallel::batches(&jobs, lanes, least);
    let rows = settle(&batches, lanes, call.cancellation, &TextColumns::default(), |jobs, as_text| {
        let mut reader = Reader::new(root, as_text, call).in_sweep(1);
        for (run, noticed) in *jobs {
            let (outline, notes) = outline_of(run, root, &TrackedFs::new(call), &mut reader.decoder)?;
            outline.push_to(&mut reader.table, &reader.decoder.names)?;
            _ = noticed.set(notes);
        }
        reader.finish()
    })?;
    let noticed = jobs.iter().filter_map(|(_, noticed)| noticed.get());
    let mut kept = verdicts(rows, noticed, filter, Missing::IsAnError, root, call, notes)?.into_iter();
    let mut left_out = Vec::with_capacity(runs.len());
    left_out.extend(runs.extract_if(.., |_| kept.next() != Some(true)));
    Ok(left_out)
}

/// What a [`Filter`] is shown of one run, kept so that a follower can ask again without a read.
pub struct Candidate {
    outlines: Outlines,
    /// What was noticed in its parameters.
    notes: Notes,
}

impl Candidate {
    /// The options under which to [read](Self::read) one: a filter may name any parameter, selected or not.
    pub fn options(options: &Options) -> Options {
        Options { columns: None, having: None, ..options.clone() }
    }

    pub fn read(run: &Run, root: &Path, fs: &TrackedFs) -> Result<Self> {
        let mut decoder = Decoder::new(fs.call.options, true);
        let (outline, notes) = outline_of(run, root, fs, &mut decoder)?;
        Ok(Self { outlines: Outlines { names: decoder.names, runs: vec![outline] }, notes })
    }

    /// Says of each of `all` whether it is kept. `missing` tells what a name means that no run has.
    pub fn judge(
        all: &[&Self],
        filter: &Filter,
        missing: Missing,
        root: &Path,
        call: &Call,
        notes: &mut Notes,
    ) -> Result<Vec<bool>> {
        let rows = outline::tables(&Vec::from_iter(all.iter().map(|own| &own.outlines)), root, call)?;
        verdicts(rows, all.iter().map(|own| &own.notes), filter, missing, root, call, notes)
    }
}

fn outline_of(run: &Run, root: &Path, fs: &TrackedFs, decoder: &mut Decoder) -> Result<(Outline, Notes)> {
    fs.call.cancellation.spend(0)?;
    let mut notes = Notes::default();
    Ok((Outline::new(defaults(run, root, fs, decoder, &mut notes)?), notes))
}

/// Asks `filter` about some runs, given a row for each and what was `noticed` in each.
fn verdicts<'a>(
    (part, schema): (Parsed, Schema),
    noticed: impl Iterator<Item = &'a Notes>,
    filter: &Filter,
    missing: Missing,
    root: &Path,
    call: &Call,
    notes: &mut Notes,
) -> Result<Vec<bool>> {
    let fields = schema.select(call.options, Shape { has_runs: true, has_workers: false });
    let (kept, doubt) = filter(Frame::new(part.tables, &fields, root, call)?.chunks)?;
    match doubt {
        Some(cause) if missing == Missing::IsAnError => return Err(Error::log(root, cause)),
        Some(cause) => notes.add(Topic::UnknownColumn, || (Place::file(root), cause)),
        None => {}
    }
    // A run may be left out for a file that could not be read. One that is kept says so when it is read.
    noticed.zip(&kept).filter(|(_, is_kept)| !**is_kept).for_each(|(own, _)| notes.append(own.clone()));
    Ok(kept)
}
