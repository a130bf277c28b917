//! A row of statistics for each run.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array};
use foldhash::{HashMap, HashSet};

use super::Sweep;
use super::reduce::{Metrics, Reduced};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::notes::{Notes, Topic};
use crate::base::pattern::Pattern;
use crate::call::{Call, Options};
use crate::engine::tally::{Figures, Goal, Makeup, Tally};
use crate::record::{Kind, Names, Span, Value};
use crate::run::Reading;
use crate::table::{Frame, Shape};

/// One figure of a column's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Last,
    First,
    Min,
    Max,
    Mean,
    Count,
}

impl Statistic {
    /// Each with its name.
    pub const ALL: [(Self, &str); 6] = {
        use Statistic::*;
        [(Last, "last"), (First, "first"), (Min, "min"), (Max, "max"), (Mean, "mean"), (Count, "count")]
    };

    fn of(self, figures: &Figures) -> Option<Value> {
        match self {
            Self::Last => figures.last.map(|point| point.value),
            Self::First => figures.first.map(|point| point.value),
            Self::Min => figures.range().map(|[low, _]| low),
            Self::Max => figures.range().map(|[_, high]| high),
            Self::Mean => figures.mean().map(|mean| Value::float(mean, Span::default())),
            Self::Count => Some(Value::int(figures.count as i64, Span::default())),
        }
    }

    /// The column of this statistic, from each run's value. It has the type of its metric where it can.
    fn column(self, makeup: &Makeup, values: impl Iterator<Item = Value>) -> ArrayRef {
        let int = |value: Value| (value.kind == Kind::Int).then_some(value.bits as i64);
        let keeps_type = self != Self::Mean && !makeup.has_floats;
        match self {
            Self::Count => Arc::new(Int64Array::from_iter_values(values.map(|value| int(value).unwrap_or(0)))),
            _ if keeps_type && makeup.has_ints => Arc::new(Int64Array::from_iter(values.map(int))),
            _ if keeps_type && makeup.has_booleans => {
                Arc::new(BooleanArray::from_iter(values.map(|value| Some(int(value)? != 0))))
            }
            _ => Arc::new(Float64Array::from_iter(values.map(Value::as_float))),
        }
    }
}

/// The statistics of some consecutive runs.
#[derive(Default)]
struct Batch {
    runs: usize,
    /// By the ids that the batch has for them.
    metrics: Vec<Option<Metric>>,
}

/// One metric in the runs of a [`Batch`] that have it.
struct Metric {
    name: Arc<str>,
    /// The places of those runs in the batch.
    runs: Vec<usize>,
    /// The statistics of one run after another.
    values: Vec<Value>,
}

impl Batch {
    fn add(&mut self, tally: &Tally, names: &Names, statistics: &[Statistic]) {
        for (id, figures) in tally.figures() {
            self.metrics.resize_with(self.metrics.len().max(id as usize + 1), || None);
            let new = || Metric { name: names.get(id).text.clone(), runs: Vec::new(), values: Vec::new() };
            let metric = self.metrics[id as usize].get_or_insert_with(new);
            metric.runs.push(self.runs);
            metric.values.extend(statistics.iter().map(|own| own.of(figures).unwrap_or(Value::NULL)));
        }
        self.runs += 1;
    }
}

impl Sweep {
    /// A row for each run: its name, its parameters, then the `statistics` of each metric, as `loss:min` if `are_named`.
    pub fn summarize(&self, statistics: &[Statistic], are_named: bool, call: &Call) -> Result<Reading> {
        let (options, prefix) = (call.options, call.options.config_prefix());
        let is_metric = |name: &str| name != "run" && !name.starts_with(&prefix);
        let asked: Vec<_> = options.columns.iter().flatten().filter(|pattern| is_metric(pattern.text())).collect();
        let goal = match statistics {
            [Statistic::Last] if options.columns.is_some() && asked.iter().all(|pattern| pattern.is_exact()) => {
                Goal::LastOf(asked.iter().map(|pattern| pattern.text().clone()).collect())
            }
            _ => Goal::Figures {
                has_means: statistics.contains(&Statistic::Mean),
                is_only_last: statistics == [Statistic::Last],
            },
        };
        let metrics = asked.iter().filter(|pattern| pattern.is_exact() && !options.is_about_run(pattern.text()));
        let metrics = metrics.map(|pattern| pattern.text().to_string()).collect();
        let call = &Call { options: &Arc::new(Options { metrics, ..(**options).clone() }), ..*call };
        let find = |batch: &mut Batch, tally: &Tally, names: &Names| batch.add(tally, names, statistics);
        let Reduced { findings, metrics, mut part, schema } = self.reduce(&goal, true, call, find)?;

        // What a tracker has recorded about a run stands beside its parameters.
        let labels: HashSet<_> = schema.fields().into_iter().map(|(name, _)| name).collect();
        let is_label = |name: &Arc<str>| !is_metric(name) || labels.contains(name);
        let mut fields = schema.select(options, Shape { has_runs: true, has_workers: false });
        fields.retain(|(name, _)| is_label(name));
        let mut chosen = choose(&metrics, options.columns.as_deref(), &mut part.notes);
        chosen.retain(|(name, _)| !is_label(name));
        let cells = findings.iter().flat_map(|batch| batch.metrics.iter().flatten()).map(|metric| metric.values.len());
        let width = fields.len() + chosen.len() * statistics.len();
        limits::check_frame(self.runs.len(), width, cells.sum::<usize>() * size_of::<u64>())
            .map_err(|cause| Error::log(&self.root, cause))?;
        let columns = columns(&chosen, &findings, statistics, are_named);
        Ok(Reading { frame: Frame::new(part.tables, &fields, &self.root, call)?.beside(columns), notes: part.notes })
    }
}

/// The metrics to return, in their order. One that has no numbers to show is returned only if it is asked for by name.
fn choose(metrics: &Metrics, columns: Option<&[Pattern]>, notes: &mut Notes) -> Vec<(Arc<str>, Makeup)> {
    let (mut chosen, mut taken) = (Vec::new(), HashSet::default());
    for pattern in columns.unwrap_or(&[Pattern::new("*")]) {
        if !pattern.is_exact() {
            let numeric = metrics.all.iter().filter(|(_, makeup)| makeup.has_numbers() || makeup.is_blank());
            chosen.extend(numeric.filter(|(name, _)| pattern.matches(name)).cloned());
            continue;
        }
        let (name, makeup) = (pattern.text(), metrics.get(pattern.text()).cloned().unwrap_or_default());
        if let Some((place, text)) =
            makeup.offender.as_deref().filter(|_| !makeup.has_numbers() && !makeup.has_booleans)
        {
            let cause =
                || format!("{name:?} holds no numbers to summarize, but text such as {text}; read_sweep gives it");
            notes.add(Topic::MixedTypes, || (place.clone(), cause()));
        }
        chosen.push((name.clone(), makeup));
    }
    chosen.retain(|(name, _)| taken.insert(name.clone()));
    chosen
}

/// Makes a named column for each statistic of each of the `metrics`.
fn columns(
    metrics: &[(Arc<str>, Makeup)],
    batches: &[Batch],
    statistics: &[Statistic],
    are_named: bool,
) -> Vec<(String, ArrayRef)> {
    // For each metric, what the batches have of it, each with the number of runs before it.
    let (mut shares, mut runs) = (HashMap::<&str, Vec<(usize, &Metric)>>::default(), 0);
    for batch in batches {
        batch.metrics.iter().flatten().for_each(|own| shares.entry(&own.name).or_default().push((runs, own)));
        runs += batch.runs;
    }
    let (mut columns, mut values) = (Vec::new(), vec![Value::NULL; runs]);
    for (name, makeup) in metrics {
        values.fill(Value::NULL);
        for (index, &statistic) in statistics.iter().enumerate() {
            for (before, share) in shares.get(&**name).into_iter().flatten() {
                let own = share.values.chunks(statistics.len());
                share.runs.iter().zip(own).for_each(|(run, own)| values[before + run] = own[index]);
            }
            let (_, suffix) = Statistic::ALL[statistic as usize];
            let title = if are_named { format!("{name}:{suffix}") } else { name.to_string() };
            columns.push((title, statistic.column(makeup, values.iter().copied())));
        }
    }
    columns
}
