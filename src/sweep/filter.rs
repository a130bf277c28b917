//! Choosing runs by their names and parameters, before any of their rows is read.

use std::path::Path;

use super::defaults;
use super::outline::{self, Outline, Outlines};
use crate::base::error::{Error, Place, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::parallel;
use crate::call::{Call, Filter, Options};
use crate::discover::{Missing, Run};
use crate::log::Look;
use crate::syntax::Decoder;
use crate::table::{Frame, Shape};

/// What a [`Filter`] is shown of some consecutive runs.
pub struct Candidates {
    outlines: Outlines,
    /// For each run, what was noticed in its parameters.
    notes: Vec<Notes>,
}

impl Candidates {
    /// The options under which to [read](Self::read) them: a filter may name any parameter, selected or not.
    pub fn options(options: &Options) -> Options {
        Options { columns: None, having: None, ..options.clone() }
    }

    pub fn read(runs: &[Run], root: &Path, look: &Look) -> Result<Self> {
        let (mut decoder, mut notes) = (Decoder::new(look.call.options, true), vec![Notes::default(); runs.len()]);
        let read = |(run, notes)| {
            look.call.watch.spend(0)?;
            defaults(run, root, look, &mut decoder, notes).map(Outline::new)
        };
        let runs = runs.iter().zip(&mut notes).map(read).collect::<Result<_>>()?;
        Ok(Self { outlines: Outlines { names: decoder.names, runs }, notes })
    }

    /// Says of each run in `batches` whether it is kept. `missing` tells what a name means that no run has.
    pub fn judge(
        batches: &[&Self],
        filter: &Filter,
        missing: Missing,
        root: &Path,
        call: &Call,
        notes: &mut Notes,
    ) -> Result<Vec<bool>> {
        let (part, schema) = outline::tables(&Vec::from_iter(batches.iter().map(|own| &own.outlines)), root, call)?;
        let fields = schema.select(call.options, Shape { has_runs: true, has_workers: false });
        let (kept, doubt) = filter(Frame::new(part.tables, &fields, root, call)?.chunks)?;
        match doubt {
            Some(cause) if missing == Missing::IsAnError => return Err(Error::log(root, cause)),
            Some(cause) => notes.add(Topic::UnknownColumn, || (Place::file(root), cause)),
            None => {}
        }
        // A run may be left out for a file that could not be read. One that is kept says so when it is read.
        let left_out = batches.iter().flat_map(|own| &own.notes).zip(&kept).filter(|(_, is_kept)| !**is_kept);
        left_out.for_each(|(own, _)| notes.append(own.clone()));
        Ok(kept)
    }
}

/// Drops the runs that the options' filter does not keep, if there is one, and returns them.
pub fn apply(runs: &mut Vec<Run>, root: &Path, call: &Call, notes: &mut Notes) -> Result<Vec<Run>> {
    /// How many files of parameters are worth a thread.
    const FILES: usize = 32;
    let Some(filter) = call.options.filter.as_ref().filter(|_| !runs.is_empty()) else { return Ok(Vec::new()) };
    call.probe(runs.iter().map(|run| &*run.folder.path))?;
    let (call, lanes) = (&Call { options: &Candidates::options(call.options).into(), ..*call }, call.options.lanes());
    let batches = parallel::batches(
        runs,
        lanes,
        if call.options.store.is_remote() || call.options.is_on_slow_disk() { 1 } else { FILES },
    );
    let batches = parallel::map(batches, lanes, call.watch, |runs| Candidates::read(runs, root, &Look::new(call)))?;
    let mut kept =
        Candidates::judge(&Vec::from_iter(&batches), filter, Missing::IsAnError, root, call, notes)?.into_iter();
    Ok(runs.extract_if(.., |_| kept.next() != Some(true)).collect())
}
