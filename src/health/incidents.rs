//! What has happened to each run: its spikes, its divergence, its slowdowns, its resumes and its death.

use std::borrow::Cow;
use std::sync::Arc;

use super::course::Course;
use super::ends::{Ends, timed_part};
use super::series::{Finding, SPIKE};
use super::status::{Status, Verdict, verdicts};
use super::watcher::{Metric, Plan, Watcher};
use super::{Checkup, announce};
use crate::base::error::Result;
use crate::base::notes::{Notes, OnBadLines};
use crate::base::pattern::Pattern;
use crate::base::{parallel, words};
use crate::call::{Call, Options};
use crate::discover::Run;
use crate::engine::{Reader, Resume};
use crate::log::{Log, TrackedFs};
use crate::record::hidden_nan;
use crate::sweep::with_gradient_norms;
use crate::table::{TextColumns, review_names};

/// These select every loss and gradient norm, and few other columns.
const LIKELY: [&str; 8] = ["*loss*", "*Loss*", "*LOSS*", "*nll*", "*NLL*", "*trl", "*norm*", "*Norm*"];
/// Mixed precision skips a step now and then, whose gradient norm is not finite. So many in a row are no such steps.
const SKIPPED_STEPS: usize = 3;

/// One event in the life of a run.
#[derive(Clone, Debug)]
pub struct Incident {
    pub kind: &'static str,
    pub step: Option<f64>,
    pub metric: Option<Arc<str>>,
    pub value: Option<f64>,
    pub evidence: String,
}

/// What a pass over one run's rows has found.
#[derive(Clone, Default)]
pub(super) struct Findings {
    incidents: Vec<Incident>,
    notes: Notes,
    seen: Vec<Arc<str>>,
}

/// The incidents of each run, in the order of their steps.
pub fn incidents(checkup: Checkup, call: &Call) -> Result<(Vec<Vec<Incident>>, Notes)> {
    let (sweep, lanes) = (checkup.sweep, call.options.lanes());
    let (verdicts, mut notes) = verdicts(checkup, call)?;
    notes.append(sweep.notes.clone());
    let cases: Vec<_> = sweep.runs.iter().zip(&verdicts).collect();
    let batches = parallel::batches(&cases, lanes, 1);
    let threads = (call.options.cores() / batches.len().max(1)).max(1);
    call.cancellation.expect_runs(cases.len());
    let found = parallel::map(batches, lanes, call.cancellation, |batch| {
        let of_run = |&(run, verdict): &(&Run, &Verdict)| {
            let find = |fs: &TrackedFs| Findings::of(run, &verdict.course, threads, fs);
            checkup.recall(|memory| &memory.incidents, run, call, find).inspect(|_| call.cancellation.run_done())
        };
        batch.iter().map(of_run).collect::<Result<Vec<_>>>()
    })?;
    let (mut all, mut seen) = (Vec::new(), Vec::new());
    for (mut findings, verdict) in found.into_iter().flatten().zip(&verdicts) {
        if verdict.status == Status::Failed {
            findings.incidents.push(Incident::plain("failed", verdict.step, verdict.evidence.clone()));
        }
        notes.append(findings.notes);
        seen.extend(findings.seen);
        all.push(findings.incidents);
    }
    review_names(&sweep.root, &seen, call.options, &mut notes);
    Ok((all, notes))
}

impl Findings {
    /// What cannot be read is noted.
    fn of(run: &Run, course: &Course, threads: usize, fs: &TrackedFs) -> Result<Self> {
        let mut findings = Self::default();
        if let Err(error) = findings.add(run, course, threads, fs) {
            findings.notes.unreadable(fs.call.options.on_bad_lines, error)?;
        }
        findings.incidents.sort_by(|a, b| a.step.unwrap_or_default().total_cmp(&b.step.unwrap_or_default()));
        Ok(findings)
    }

    fn add(&mut self, run: &Run, course: &Course, threads: usize, fs: &TrackedFs) -> Result<()> {
        let asked = fs.call.options;
        let Some(main) = &run.log else { return Ok(()) };
        let other = run.log_with_named(fs)?;
        let found = other.as_ref().unwrap_or(main);
        announce(found, fs);
        let log = found.identify(fs.call)?;
        let own = other.is_some().then(|| axes_of(&log, fs)).transpose()?;
        let (step, clock) =
            own.as_ref().map_or((course.step.as_ref().map(|(name, _)| &**name), course.clock), |(step, clock)| {
                (step.as_deref(), *clock)
            });
        let is_watched = |name: &str| match asked.columns {
            Some(_) => asked.selects(name) && words::counter(name).is_none(),
            None => words::is_loss(name) || words::is_gradient_norm(name),
        };
        let plan = Plan { step, clock: clock.filter(|_| step.is_some()), is_watched: &is_watched };
        let (metrics, resumes) = self.watch(&log, &plan, threads, fs)?;
        let (clocks, metrics): (Vec<_>, Vec<_>) =
            metrics.into_iter().partition(|metric| plan.clock == Some(&metric.name));
        self.incidents.extend(divergence(&metrics));
        self.incidents.extend(spikes(metrics));
        self.incidents.extend(resumes.iter().map(resumed));
        self.incidents.extend(clocks.into_iter().flat_map(slowdowns));

        if let Some(part) = timed_part(&log) {
            let (step, clock) = axes_of(part, fs)?;
            let plan = Plan { step: step.as_deref(), clock, is_watched: &|_| false };
            // The pass over the whole has said what is wrong with this part.
            self.incidents.extend(Self::default().watch(part, &plan, threads, fs)?.0.into_iter().flat_map(slowdowns));
        }
        Ok(())
    }

    /// Makes one pass over `log`.
    fn watch(&mut self, log: &Log, plan: &Plan, threads: usize, fs: &TrackedFs) -> Result<(Vec<Metric>, Vec<Resume>)> {
        let mut options = Arc::unwrap_or_clone(with_gradient_norms(fs.call.options));
        let is_named = options.columns.is_some();
        let columns = options.columns.get_or_insert_with(|| LIKELY.into_iter().map(Pattern::new).collect());
        plan.step.into_iter().chain(plan.clock).for_each(|name| columns.push(Pattern::exact(name.into())));
        let call = &Call { options: &Arc::new(options), last: None, ..*fs.call };
        let (mut reader, mut watcher) =
            (Reader::new(log.path(), TextColumns::default(), call).in_sweep(threads), Watcher::new(plan));
        let resumes = reader.feed(log, None, &mut watcher)?;
        let read = reader.finish()?;
        self.notes.append(read.notes);
        self.seen.extend(read.seen.into_iter().filter(|_| is_named));
        Ok((watcher.metrics, resumes))
    }
}

/// The step and the clock of a log that is not its run's main one.
fn axes_of(log: &Log, fs: &TrackedFs) -> Result<(Option<String>, Option<&'static str>)> {
    let options =
        Options { columns: None, having: None, on_bad_lines: OnBadLines::Skip, ..(**fs.call.options).clone() };
    let call = &Call { options: &Arc::new(options), ..*fs.call };
    let ends = Ends::read(log, 16, &mut Reader::new(log.path(), TextColumns::default(), call).in_sweep(1))?;
    Ok((ends.counters().first().map(|&name| name.into()), ends.clock()))
}

impl Incident {
    fn plain(kind: &'static str, step: Option<f64>, evidence: String) -> Self {
        Self { kind, step, metric: None, value: None, evidence }
    }
}

/// The first step from which some metric was never finite again.
fn divergence(metrics: &[Metric]) -> Option<Incident> {
    // Many writers log NaN for a metric that has no value yet, or none between two evaluations.
    let is_broken = |&Metric { counts: (finite, other), .. }: &Metric, values: usize| {
        finite > 0 && values > 2 * ((other - values) / finite)
    };
    let counts = |metric: &Metric, values: usize| match words::is_gradient_norm(&metric.name) {
        true => values >= SKIPPED_STEPS,
        false => is_broken(metric, values) || (metric.counts.0 == 0 && hidden_nan::loss_index(&metric.name).is_some()),
    };
    let mut broken: Vec<_> = metrics.iter().filter_map(|metric| Some((metric, metric.broken?))).collect();
    broken.iter().find(|(metric, (.., values))| counts(metric, *values))?;
    broken.retain(|(metric, (.., values))| is_broken(metric, *values) || counts(metric, *values));
    broken
        .sort_by(|(a, (first, ..)), (b, (second, ..))| first.total_cmp(second).then(precedence(a).cmp(&precedence(b))));
    let (first, (step, value, _)) = broken[0];
    let others = broken[1..].iter().map(|(metric, (step, ..))| format!("{} from step {step}", metric.name));
    let evidence = format!("{} is {value} from here on{}", first.name, listed("; so is ", others));
    Some(Incident {
        kind: "diverged",
        step: Some(step),
        metric: Some(first.name.clone()),
        value: Some(value),
        evidence,
    })
}

/// The lower, the better a metric stands for an event that several show: the training loss, other losses, the rest.
fn precedence(metric: &Metric) -> (bool, bool, usize) {
    (!words::is_loss(&metric.name), words::is_held_out(&metric.name), metric.name.len())
}

/// One incident for all the metrics that jumped together, if one of them has spiked.
fn spikes(mut metrics: Vec<Metric>) -> Vec<Incident> {
    metrics.sort_by_key(precedence);
    let names: Vec<_> = metrics.iter().map(|metric| metric.name.clone()).collect();
    let of_metric =
        |(place, metric): (usize, Metric)| metric.series.finish().into_iter().map(move |jump| (place, jump));
    let mut jumps: Vec<(usize, Finding)> = metrics.into_iter().enumerate().flat_map(of_metric).collect();
    jumps.sort_by(|(_, a), (_, b)| a.step.total_cmp(&b.step));
    let (mut rest, mut spikes) = (&jumps[..], Vec::new());
    while let [(_, first), ..] = rest {
        // Each must be near the other, since the neighbours of an evaluation lie many steps away.
        let is_near = |(_, own): &&(usize, Finding)| own.step <= first.near.1 && own.near.0 <= first.step;
        let group = rest.split_off(..rest.iter().take_while(is_near).count().max(1)).unwrap_or_default();
        let Some(&(place, main)) =
            group.iter().min_by_key(|(place, _)| *place).filter(|_| group.iter().any(|(_, own)| own.size >= SPIKE))
        else {
            continue;
        };
        let change = |jump: &Finding| format!("from {} to {}", rounded(jump.usual), rounded(jump.value));
        let others = group
            .iter()
            .filter(|(own, _)| *own != place)
            .map(|(own, jump)| format!("{} {}", names[*own], change(jump)));
        let end = main.recovered.map_or("not recovered since".into(), |step| format!("recovered at step {step}"));
        let evidence = format!("{} went {}{}; {end}", names[place], change(&main), listed(", with ", others));
        spikes.push(Incident {
            kind: "spike",
            step: Some(main.step),
            metric: Some(names[place].clone()),
            value: Some(main.value),
            evidence,
        });
    }
    spikes
}

fn slowdowns(clock: Metric) -> impl Iterator<Item = Incident> {
    clock.series.finish().into_iter().map(|Finding { step, value, usual, recovered, .. }| {
        let end = recovered.map(|step| format!("; recovered at step {step}")).unwrap_or_default();
        let evidence = format!("a step took {} s, where it had taken {} s{end}", rounded(value), rounded(usual));
        Incident { value: Some(value), ..Incident::plain("slowdown", Some(step), evidence) }
    })
}

fn resumed(Resume { path, step, reached }: &Resume) -> Incident {
    let file = path.file_name().map_or(Cow::Borrowed(""), |name| name.to_string_lossy());
    let before = reached.map(|step| format!("; the one before had reached step {step}")).unwrap_or_default();
    Incident::plain("resumed", *step, format!("a new attempt logs to {file}{before}"))
}

/// The first few `items` after `start`, and a count of the rest. Nothing if there are none.
fn listed(start: &str, mut items: impl Iterator<Item = String>) -> String {
    let (shown, more) = (Vec::from_iter(items.by_ref().take(4)), items.count());
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    if shown.is_empty() { more } else { format!("{start}{}{more}", shown.join(" and ")) }
}

/// To three significant digits.
fn rounded(number: f64) -> String {
    let rounded = format!("{number:.2e}").parse().unwrap_or(number);
    if (1e-4..1e6).contains(&f64::abs(rounded)) || rounded == 0.0 {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}
