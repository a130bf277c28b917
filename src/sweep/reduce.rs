//! One pass over a sweep that keeps no history: each run goes through a [`Tally`], and leaves a finding.

use std::sync::Arc;

use foldhash::HashMap;

use super::outline::{self, Outline, Outlines};
use super::{Sweep, defaults};
use crate::base::error::{Error, Result};
use crate::base::notes::{Notes, Topic};
use crate::base::parallel;
use crate::base::pattern::Pattern;
use crate::call::{Call, Options};
use crate::discover::{Found, OtherLog, Role, Run, has_a_row};
use crate::engine::tally::{Goal, Makeup, Scope, Tally};
use crate::engine::{Parsed, Reader};
use crate::log::{Stage, TrackedFs};
use crate::record::Names;
use crate::record::hidden_nan::{self, NORM_BESIDE_LOSS};
use crate::table::{Frame, Schema, Shape, TextColumns, review_names};

/// What is left of a sweep after the pass.
pub(super) struct Reduced<T> {
    /// One for each batch of consecutive runs.
    pub findings: Vec<T>,
    /// The counted columns, in first-seen order.
    pub metrics: Metrics,
    /// A row for each run, with its name, its parameters and the cells that its tally showed.
    pub part: Parsed,
    pub schema: Schema,
}

/// What the counted columns of many runs have held.
#[derive(Default)]
pub(super) struct Metrics {
    pub all: Vec<(Arc<str>, Makeup)>,
    indexes: HashMap<Arc<str>, usize>,
}

impl Metrics {
    /// `place` is where the metric stands among those of its run. Most runs have the same ones in the same order.
    fn add(&mut self, place: usize, name: &Arc<str>, makeup: &Makeup) {
        let is_there = self.all.get(place).is_some_and(|(own, _)| Arc::ptr_eq(own, name));
        match if is_there { Some(&place) } else { self.indexes.get(name) } {
            Some(&index) => self.all[index].1.absorb(makeup),
            None => {
                self.indexes.insert(name.clone(), self.all.len());
                self.all.push((name.clone(), makeup.clone()));
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&Makeup> {
        self.indexes.get(name).map(|&index| &self.all[index].1)
    }

    /// Notes the columns in which numbers stand among other values.
    fn review(&self, notes: &mut Notes) {
        for (name, makeup) in self.all.iter().filter(|(_, makeup)| makeup.has_numbers()) {
            let Some((place, text)) = makeup.offender.as_deref() else { continue };
            let cause =
                || format!("{name:?} is a String column because it holds {text}; only its numbers and booleans count");
            notes.add(Topic::MixedTypes, || (place.clone(), cause()));
        }
    }
}

/// Every run's score, beside the cells of its scored row.
pub struct Scores {
    pub rows: Frame,
    pub scores: Vec<Option<f64>>,
    /// For each run, whether it [has diverged](Tally::has_diverged).
    pub diverged: Vec<bool>,
    /// Every name in the sweep if no run has a value for the metric, and otherwise none.
    pub names: Vec<Arc<str>>,
}

/// How a run's log ends.
pub struct Ending {
    /// How often it was resumed.
    pub resumes: usize,
    /// The metrics that ended as NaN or infinite: each name, and its last value. Only a training loss counts without
    /// having been finite, since many writers log NaN for a metric that has no value yet.
    pub diverged: Vec<(Arc<str>, f64)>,
}

impl Sweep {
    /// Scores every run by `metric`. The options' `columns` are those to show.
    pub fn score(&self, metric: &str, scope: Scope, call: &Call) -> Result<(Scores, Notes)> {
        let mut options = Options { metrics: vec![metric.into()], ..(**call.options).clone() };
        options.columns.iter_mut().for_each(|columns| columns.push(Pattern::exact(metric.into())));
        let goal = Goal::Score { metric: metric.into(), scope, shows_metric: call.options.selects(metric) };
        if goal.last().is_some() {
            options.having.get_or_insert_with(|| metric.into());
        }
        let find = |scores: &mut Vec<_>, tally: &Tally, _: &Names| scores.push((tally.score(), tally.has_diverged()));
        let Reduced { findings, metrics, mut part, schema } =
            self.reduce(&goal, true, &Call { options: &Arc::new(options), ..*call }, find)?;
        let (mut scores, diverged): (Vec<_>, _) = findings.into_iter().flatten().unzip();
        self.drop_ruled_out(&mut scores, call, &mut part.notes)?;
        let makeup = metrics.get(metric).cloned().unwrap_or_default();
        if let Some((_, text)) = makeup.offender.as_deref().filter(|_| !makeup.has_numbers() && !makeup.has_booleans) {
            return Err(Error::log(&self.root, format!("{metric:?} holds no numbers; its first value is {text}")));
        }
        schema.review_types(call.options, &mut part.notes);
        let fields = schema.select(call.options, Shape { has_runs: true, has_workers: part.has_workers });
        let names = if makeup.is_blank() { part.seen } else { Vec::new() };
        Ok((Scores { rows: Frame::new(part.tables, &fields, &self.root, call)?, scores, diverged, names }, part.notes))
    }

    /// Takes the score from each run that its tracker has [ruled out](Stage::RuledOut).
    fn drop_ruled_out(&self, scores: &mut [Option<f64>], call: &Call, notes: &mut Notes) -> Result<()> {
        let tracked = |&index: &usize| scores[index].is_some() && self.runs[index].tracker().is_some();
        let tracked: Vec<_> = (0..scores.len()).filter(tracked).collect();
        let states = call.map_small(&tracked, |&index| Ok(self.runs[index].state(&TrackedFs::new(call))))?;
        for (index, state) in tracked.into_iter().zip(states) {
            match state {
                Ok(state) => _ = scores[index].take_if(|_| state.is_some_and(|state| state.stage == Stage::RuledOut)),
                Err(error) => notes.unreadable(call.options.on_bad_lines, error)?,
            }
        }
        Ok(())
    }

    /// Finds how each run ends, in the selected metrics.
    pub fn endings(&self, call: &Call) -> Result<(Vec<Ending>, Notes)> {
        let find = |endings: &mut Vec<_>, tally: &Tally, names: &Names| {
            let ends = tally
                .figures()
                .filter(|&(id, own)| own.was_finite() || hidden_nan::loss_index(&names.get(id).text).is_some())
                .filter(|&(id, _)| call.options.selects(&names.get(id).text))
                .filter_map(|(id, own)| Some((id, own.last?.float())));
            let diverged =
                ends.filter(|(_, last)| !last.is_finite()).map(|(id, last)| (names.get(id).text.clone(), last));
            endings.push(Ending { resumes: tally.resumes, diverged: diverged.collect() });
        };
        let options = call.options;
        let names_parameters = (options.columns.is_some() && options.needs_parameters())
            || options.having.as_ref().is_some_and(|name| name.starts_with(&options.config_prefix()));
        let reduced = self.reduce(&Goal::Ends, names_parameters, call, find)?;
        Ok((reduced.findings.into_iter().flatten().collect(), reduced.part.notes))
    }

    /// Tallies every run, and has `find` add each tally to the findings of its batch. Without `outlines`, the tables have no rows.
    pub(super) fn reduce<T: Default + Send>(
        &self,
        goal: &Goal,
        outlines: bool,
        call: &Call,
        find: impl Fn(&mut T, &Tally, &Names) + Sync,
    ) -> Result<Reduced<T>> {
        // The last numbers of the rows that have another column may be anywhere.
        let is_tail =
            |_: &usize| !matches!(goal, Goal::Score { metric, .. } if call.options.having.as_deref() != Some(metric));
        let asked = call.options;
        let call = &Call { options: &with_gradient_norms(asked), last: goal.last().filter(is_tail), ..*call };
        call.cancellation.expect_runs(self.runs.len());
        let (batches, threads_each) = super::share(&self.runs, |run| run, call)?;
        let batches = parallel::map(batches, call.options.lanes(), call.cancellation, |runs| {
            let mut reader = Reader::new(&self.root, TextColumns::default(), call).in_sweep(threads_each);
            let mut tally = Tally::new(goal, &reader.decoder.names, self.root.as_path().into());
            let (mut findings, mut metrics, mut own) = (T::default(), Metrics::default(), Vec::new());
            for run in runs {
                let outline = self.tally_run(run, outlines, &mut reader, &mut tally)?;
                let names = &reader.decoder.names;
                for (place, (id, figures)) in tally.figures().enumerate() {
                    metrics.add(place, &names.get(id).text, &figures.makeup);
                }
                find(&mut findings, &tally, names);
                own.extend(outline);
                call.cancellation.run_done();
            }
            Ok((findings, metrics, Outlines { names: reader.decoder.names, runs: own }, reader.done))
        })?;

        let (mut findings, mut metrics, mut all) = (Vec::new(), Metrics::default(), Vec::new());
        let mut part = Parsed { notes: self.notes.clone(), ..Parsed::default() };
        for (own_findings, own_metrics, outlines, done) in batches {
            findings.push(own_findings);
            own_metrics.all.iter().enumerate().for_each(|(place, (name, makeup))| metrics.add(place, name, makeup));
            all.push(outlines);
            part = part.followed_by(done);
        }
        let (rows, schema) = outline::tables(&Vec::from_iter(&all), &self.root, call)?;
        let mut part = part.followed_by(rows);
        metrics.review(&mut part.notes);
        review_names(&self.root, &part.seen, asked, &mut part.notes);
        Ok(Reduced { findings, metrics, part, schema })
    }

    /// Makes `tally` that of `run`, and returns the run's outline if one `is_wanted`. What cannot be read is noted.
    fn tally_run(&self, run: &Run, is_wanted: bool, reader: &mut Reader, tally: &mut Tally) -> Result<Option<Outline>> {
        let (call, fs) = (reader.call, &TrackedFs::new(reader.call));
        let defaults = is_wanted.then(|| defaults(run, &self.root, fs, &mut reader.decoder, &mut reader.done.notes));
        let defaults = defaults.transpose()?;
        defaults.iter().flatten().for_each(|row| reader.decoder.names.assume(row.as_row()));

        tally.clear();
        if let Some(main) = &run.log {
            let read = read_log(main, reader, tally).and_then(|()| add_other_logs(run, reader, tally));
            if let Err(error) = read {
                tally.clear();
                reader.done.notes.unreadable(call.options.on_bad_lines, error)?;
            }
        }
        defaults.iter().flatten().rev().try_for_each(|row| tally.fall_back_on(row.as_row(), &reader.decoder.names))?;
        reader.decoder.names.forget_assumptions();
        Ok(defaults.map(|rows| Outline { row: tally.row().cloned().unwrap_or_default(), ..Outline::new(rows) }))
    }
}

/// The options, with the gradient norm selected beside each loss that may [hide a NaN](hidden_nan).
pub fn with_gradient_norms(asked: &Options) -> Arc<Options> {
    let mut options = asked.clone();
    for (_, norm) in NORM_BESIDE_LOSS.into_iter().filter(|(loss, _)| asked.selects(loss)) {
        options.columns.iter_mut().for_each(|columns| columns.push(Pattern::exact(norm.into())));
    }
    Arc::new(options)
}

fn read_log(log: &Found, reader: &mut Reader, tally: &mut Tally) -> Result<()> {
    reader.tally(&*log.identify(reader.call)?, tally)
}

/// Completes the `tally` of a run's main log: a score is taken from the log that has its metric, and a summary from all.
fn add_other_logs(run: &Run, reader: &mut Reader, tally: &mut Tally) -> Result<()> {
    let (call, fs) = (reader.call, &TrackedFs::new(reader.call));
    let lacks_named = |tally: &Tally, names: &Names| call.options.metrics.iter().any(|name| !tally.has(name, names));
    let is_summary = matches!(tally.goal(), Goal::Figures { .. } | Goal::LastOf(_)) && call.options.having.is_none();
    if !is_summary {
        let is_proven = tally.rows() > 0 && !lacks_named(tally, &reader.decoder.names);
        let other = if is_proven { None } else { run.log_with_named(fs)? };
        return other.map_or(Ok(()), |log| read_log(&log, reader, tally));
    }
    let wants_all = !call.options.names_all_columns();
    if !wants_all && !lacks_named(tally, &reader.decoder.names) {
        return Ok(());
    }
    for OtherLog { log, role } in run.other_logs(fs)? {
        let takes_all = wants_all && role == Role::More;
        // A tracker's console is among the logs whatever it holds, and one without a number would bring a warning.
        let may_have_it = || role != Role::Console || has_a_row(&log, call).unwrap_or(false);
        if takes_all || (lacks_named(tally, &reader.decoder.names) && may_have_it()) {
            let mut other = tally.blank(&reader.decoder.names);
            let had_workers = reader.done.has_workers;
            match read_log(&log, reader, &mut other) {
                Ok(()) => tally.adopt(
                    other,
                    |name| takes_all || call.options.metrics.iter().any(|named| named == name),
                    &reader.decoder.names,
                ),
                Err(error) => reader.done.notes.unreadable(call.options.on_bad_lines, error)?,
            }
            reader.done.has_workers = had_workers;
        }
    }
    Ok(())
}
