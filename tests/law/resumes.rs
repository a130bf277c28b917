//! Resumed runs in every layout that shows a resume, against a model of the rule. Event files have their own model.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use fastrand::Rng;
use runtail::base::clock::Clock;
use runtail::base::parallel::Cancellation;
use runtail::call::{Options, Order};
use runtail::follow::Follower;

use crate::check::{Row, check_law, outcome, read, tiny, write_finished};
use crate::for_seeds;

/// `loss` is logged at every step, and `acc` at every fifth.
const METRICS: [&str; 2] = ["loss", "acc"];

/// One step of one process.
#[derive(Clone, Copy)]
struct Tick {
    attempt: u32,
    step: u32,
    /// How many steps its process has logged, with this one.
    count: u32,
}

impl Tick {
    fn has(self, metric: &str) -> bool {
        metric == "loss" || self.step.is_multiple_of(5)
    }

    /// Differs for every tick of a run.
    fn value(self) -> String {
        format!("{}.5", self.attempt * 1000 + self.step)
    }

    fn acc(self) -> String {
        if self.has("acc") { self.value() } else { String::new() }
    }

    /// A step takes a second, and a restart a day.
    fn millis(self) -> u64 {
        1_700_000_000_000 + u64::from(self.attempt) * 86_400_000 + u64::from(self.count) * 1000
    }
}

/// A training that is killed and goes on from a checkpoint, up to three times.
fn training(random: &mut Rng) -> Vec<Tick> {
    let (mut ticks, mut first, mut last) = (Vec::new(), 1, random.u32(50..70));
    for attempt in 0..random.u32(1..5) {
        ticks.extend((first..=last).zip(1..).map(|(step, count)| Tick { attempt, step, count }));
        first = random.u32((first + 1).max(last.saturating_sub(20))..=last + 1);
        last = first + random.u32(1..30);
    }
    ticks
}

/// What tells a new process from the old one.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// The writer says so, or starts another file.
    Certain,
    /// A header or a pause, which counts if the step falls in a file that has both metrics.
    FallOfRun,
    /// The same, in the metric's own file.
    FallOfMetric,
}

/// The values of `metric` that stand, in the order in which they were logged.
fn standing(ticks: &[Tick], metric: &str, sign: Sign) -> Vec<String> {
    let in_file: Vec<_> = ticks.iter().filter(|tick| sign != Sign::FallOfMetric || tick.has(metric)).collect();
    let goes_on = |a: &&Tick, b: &&Tick| a.attempt == b.attempt || (sign != Sign::Certain && a.step <= b.step);
    let mut points: Vec<&Tick> = Vec::new();
    for attempt in in_file.chunk_by(goes_on) {
        let own = || attempt.iter().copied().filter(|tick| tick.has(metric));
        points.retain(|old| own().next().is_none_or(|first| old.step < first.step));
        points.extend(own());
    }
    points.iter().map(|tick| tick.value()).collect()
}

/// One way to log a training.
struct Writer {
    name: &'static str,
    sign: Sign,
    /// The column of each of [`METRICS`].
    columns: [&'static str; 2],
    /// How many ranks log each point.
    ranks: usize,
    /// The text that a tick adds to each file.
    write: fn(Tick) -> Vec<(String, String)>,
}

/// `line`, after `header` if the process has just started.
fn under(header: &str, tick: Tick, line: String) -> String {
    if tick.count == 1 { format!("{header}\n{line}") } else { line }
}

fn table(tick: Tick) -> String {
    under("step,loss,acc", tick, format!("{},{},{}\n", tick.step, tick.value(), tick.acc()))
}

fn line_of(metric: &str, tick: Tick, line: String) -> String {
    if tick.has(metric) { line } else { String::new() }
}

const ONE_FILE: Writer = Writer {
    name: "a repeated header",
    sign: Sign::FallOfRun,
    columns: METRICS,
    ranks: 1,
    write: |tick| vec![("metrics.csv".into(), table(tick))],
};

const WRITERS: [Writer; 8] = [
    ONE_FILE,
    Writer {
        name: "Tune's JSON",
        sign: Sign::Certain,
        write: |tick @ Tick { step, count, .. }| {
            let acc = line_of("acc", tick, format!(r#""acc": {}, "#, tick.acc()));
            let counts = format!(r#""training_iteration": {step}, "iterations_since_restore": {count}"#);
            vec![("result.json".into(), format!("{{\"loss\": {}, {acc}{counts}}}\n", tick.value()))]
        },
        ..ONE_FILE
    },
    Writer {
        name: "Tune's table",
        sign: Sign::Certain,
        write: |tick @ Tick { attempt, step, count }| {
            let header =
                if (attempt, count) == (0, 1) { "loss,acc,training_iteration,iterations_since_restore\n" } else { "" };
            vec![("progress.csv".into(), format!("{header}{},{},{step},{count}\n", tick.value(), tick.acc()))]
        },
        ..ONE_FILE
    },
    Writer {
        name: "dated logs",
        sign: Sign::Certain,
        write: |tick| vec![(format!("2024010{}_0900.csv", tick.attempt + 1), table(tick))],
        ..ONE_FILE
    },
    Writer {
        name: "ranks",
        ranks: 2,
        write: |tick| (0..2).map(|rank| (format!("log_rank{rank}.csv"), table(tick))).collect(),
        ..ONE_FILE
    },
    Writer {
        name: "splits",
        sign: Sign::FallOfMetric,
        columns: ["train/loss", "val/acc"],
        write: |tick| {
            let text = |metric| {
                under(
                    &format!("step,{metric}"),
                    tick,
                    line_of(metric, tick, format!("{},{}\n", tick.step, tick.value())),
                )
            };
            vec![("train.csv".into(), text("loss")), ("val.csv".into(), text("acc"))]
        },
        ..ONE_FILE
    },
    Writer {
        name: "MLflow",
        sign: Sign::FallOfMetric,
        write: |tick| {
            let line = format!("{} {} {}\n", tick.millis(), tick.value(), tick.step);
            let meta = if (tick.attempt, tick.count) == (0, 1) { "experiment_id: '0'\nrun_id: abc\n" } else { "" };
            let files = METRICS.map(|metric| (format!("metrics/{metric}"), line_of(metric, tick, line.clone())));
            [("meta.yaml".into(), meta.into())].into_iter().chain(files).collect()
        },
        ..ONE_FILE
    },
    Writer {
        name: "DVCLive",
        sign: Sign::FallOfMetric,
        write: |tick| {
            let file = |metric| {
                let header = if (tick.attempt, tick.count) == (0, 1) {
                    format!("timestamp\tstep\t{metric}\n")
                } else {
                    String::new()
                };
                let line = line_of(metric, tick, format!("{}\t{}\t{}\n", tick.millis(), tick.step, tick.value()));
                (format!("plots/metrics/{metric}.tsv"), header + &line)
            };
            METRICS.map(file).into()
        },
        ..ONE_FILE
    },
];

impl Writer {
    fn append(&self, folder: &Path, ticks: &[Tick]) {
        for (name, text) in ticks.iter().flat_map(|&tick| (self.write)(tick)).filter(|(_, text)| !text.is_empty()) {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            File::options().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
        }
    }

    /// The values of a metric in `rows`, as its first rank logged them.
    fn values(&self, rows: &[Row], metric: usize) -> Vec<String> {
        let rows = rows.iter().filter(|row| row.get("worker").is_none_or(|worker| worker.trim_matches('"') == "0"));
        rows.filter_map(|row| row.get(self.columns[metric]).cloned()).collect()
    }
}

fn any_writer(random: &mut Rng) -> &'static Writer {
    let writer = &WRITERS[random.usize(..WRITERS.len())];
    println!("{}", writer.name);
    writer
}

fn logged(ticks: &[Tick], metric: &str) -> Vec<String> {
    ticks.iter().filter(|tick| tick.has(metric)).map(|tick| tick.value()).collect()
}

#[test]
fn a_resume_replaces_each_metric_from_its_own_first_step_and_keeps_the_law() {
    for_seeds(|random, folder| {
        let (writer, ticks) = (any_writer(random), training(random));
        writer.append(folder, &ticks);
        let current = read(folder, None, &Options::default()).unwrap();
        let written = read(folder, None, &Options { order: Order::Written, ..Options::default() }).unwrap();
        assert_eq!((&current.warning, &written.warning), (&None, &None));
        for (index, metric) in METRICS.into_iter().enumerate() {
            assert_eq!(writer.values(&current.rows, index), standing(&ticks, metric, writer.sign), "{metric}");
            assert_eq!(writer.values(&written.rows, index), logged(&ticks, metric), "{metric}");
        }
        let having = random.bool().then(|| writer.columns[random.usize(..2)].into());
        check_law(
            folder,
            &Options { having, ..Options::default() },
            random.usize(20..600),
            &[0, 1, 2, random.usize(..60), 1000],
        );
    });
}

#[test]
fn a_follower_of_a_resumed_run_holds_its_tail_and_hands_over_every_point() {
    for_seeds(|random, folder| {
        let (writer, ticks, size) = (any_writer(random), training(random), random.usize(1..40));
        let (options, cancellation) =
            (tiny(&Options { clock: Clock::manual(), ..Options::default() }, 256), &Cancellation::default());
        let (mut rest, mut handed) = (&ticks[..], Vec::<Row>::new());
        writer.append(folder, rest.split_off(..20).unwrap());
        let mut follower = Follower::new(folder, size, &options, None, cancellation).unwrap();
        follower.update(cancellation).unwrap();
        while !rest.is_empty() {
            writer.append(folder, rest.split_off(..random.usize(1..12).min(rest.len())).unwrap());
            if random.u8(..8) == 0 {
                follower = Follower::new(folder, size, &options, Some(&follower.progress()), cancellation).unwrap();
            }
            follower.fetch(cancellation).unwrap();
            handed.extend(outcome(&follower.take_rows().unwrap().frame).rows);
            assert_eq!(
                outcome(&follower.frame().unwrap().frame).rows,
                read(folder, Some(size), &options).unwrap().rows
            );
        }
        assert_eq!(follower.rewrites(), 0);
        for (index, metric) in METRICS.into_iter().enumerate() {
            assert_eq!(writer.values(&handed, index), logged(&ticks[20..], metric), "{metric}");
        }
        let losses = handed.iter().filter(|row| row.contains_key(writer.columns[0]));
        assert_eq!(losses.count(), (ticks.len() - 20) * writer.ranks);
    });
}

#[test]
fn a_step_that_falls_without_a_sign_or_to_the_first_one_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let rows = |steps: std::ops::Range<u32>| steps.map(|step| format!("{step},0.5\n")).collect::<String>();
    for (between, again) in [("", 5), ("step,loss\n", 0)] {
        let text = format!("step,loss\n{}{between}{}", rows(0..10), rows(again..10));
        write_finished(&folder.path().join("metrics.csv"), text.as_bytes());
        assert_eq!(read(folder.path(), None, &Options::default()).unwrap().rows.len(), 20 - again as usize);
    }
}
