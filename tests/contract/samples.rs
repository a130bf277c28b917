//! A writer for each format. A format that has none fails the suite.

use crate::archive::{npy, npz};
use crate::run_file::{history, run_file, scalar, swanlab_file};
use crate::tfrecord::{event, framed, simple_value, summary};

/// What a sample is asked to write next.
#[derive(Clone, Copy, PartialEq)]
pub enum Record {
    /// A row that has this number in the sample's column.
    Good(u32),
    /// Something that is no record, which must cost only itself.
    Bad,
    /// A row that has this number under two keys, which a sweep of a folder calls by one name.
    Clash(u32),
}

/// One way in which a format is written.
pub struct Sample {
    pub format: &'static str,
    /// A name by which a folder's log is found.
    pub file: &'static str,
    /// The column that holds the numbers of [`Record::Good`].
    pub column: &'static str,
    pub write: fn(&[Record]) -> Vec<u8>,
}

pub const SAMPLES: &[Sample] = &[
    Sample { format: "csv", file: "progress.csv", column: "n", write: |records| table("n,loss", records).into() },
    Sample { format: "jsonl", file: "metrics.jsonl", column: "n", write: |records| json_lines(records).into() },
    Sample { format: "monitor", file: "0.monitor.csv", column: "l", write: monitor },
    Sample { format: "monitor", file: "0.monitor.json", column: "l", write: old_monitor },
    Sample { format: "trainer_state", file: "trainer_state.json", column: "n", write: trainer_state },
    Sample { format: "json", file: "metrics.json", column: "n", write: document },
    Sample { format: "tensorboard", file: "events.out.tfevents.1.host", column: "n", write: events },
    Sample { format: "wandb", file: "run-abc.wandb", column: "n", write: wandb },
    Sample { format: "evaluations", file: "evaluations.npz", column: "timesteps", write: evaluations },
    Sample { format: "mlflow", file: "metrics/n", column: "n", write: mlflow_metric },
    Sample { format: "sacred", file: "metrics.json", column: "n", write: sacred },
    Sample { format: "dvclive", file: "plots/metrics/n.tsv", column: "n", write: dvclive_metric },
    Sample { format: "text", file: "slurm-1.out", column: "n", write: console },
    Sample { format: "swanlab", file: "run-abc.swanlab", column: "n", write: swanlab },
    Sample { format: "swanlab", file: "backup.swanlab", column: "n", write: old_swanlab },
    Sample { format: "keras_tuner", file: "trial.json", column: "n", write: keras_tuner },
];

impl Sample {
    /// The other files that make its folder a run, each with its content.
    pub fn companions(&self) -> &'static [(&'static str, &'static str)] {
        match (self.format, self.file) {
            ("mlflow", "metrics/n") => &[("meta.yaml", "experiment_id: '0'\nrun_id: abc\n")],
            ("sacred", _) => &[("run.json", "{}"), ("config.json", "{}"), ("cout.txt", "")],
            _ => &[],
        }
    }

    /// Whether a folder has it as its log only if `log=` says so.
    pub fn must_be_named(&self) -> bool {
        self.format == "text"
    }

    /// Whether the format has a [`Record::Bad`]. Console output may hold anything.
    pub fn has_bad_records(&self) -> bool {
        self.format != "text" && !self.is_archive()
    }

    /// Whether one file can hold a [`Record::Clash`], which the file of a single metric cannot.
    pub fn has_clashes(&self) -> bool {
        !self.file.contains('/')
    }

    /// Whether it is an archive of columns, which has no single bad record and no rows before a cut.
    pub fn is_archive(&self) -> bool {
        self.format == "evaluations"
    }
}

/// A sweep calls a log's `run` by the name `log/run`, which is how a header can clash.
fn table(header: &str, records: &[Record]) -> String {
    let clashes = records.iter().any(|record| matches!(record, Record::Clash(_)));
    let (names, cells) = if clashes { (",run,log/run", ",1,2") } else { ("", "") };
    let rest = ",0.5".repeat(header.matches(',').count());
    let line = |record: &Record| match record {
        Record::Good(n) | Record::Clash(n) => format!("{n}{rest}{cells}\n"),
        Record::Bad => "Traceback\n".into(),
    };
    format!("{header}{names}\n{}", records.iter().map(line).collect::<String>())
}

/// It is an episode too, so that it serves an old monitor.
fn object(record: &Record) -> String {
    match record {
        Record::Good(n) => format!(r#"{{"n": {n}, "r": 0.5, "l": {n}, "t": 0.5}}"#),
        Record::Clash(n) => format!(r#"{{"n": {n}, "r": 0.5, "l": {n}, "t": 0.5, "a/b": 1, "a": {{"b": 2}}}}"#),
        Record::Bad => "null".into(),
    }
}

fn json_lines(records: &[Record]) -> String {
    records.iter().map(|record| object(record) + "\n").collect()
}

fn monitor(records: &[Record]) -> Vec<u8> {
    format!("#{{\"t_start\": 1.5}}\n{}", table("l,r,t", records)).into()
}

fn old_monitor(records: &[Record]) -> Vec<u8> {
    format!("{{\"t_start\": 1.5}}\n{}", json_lines(records)).into()
}

fn trainer_state(records: &[Record]) -> Vec<u8> {
    let entries: Vec<_> = records.iter().map(object).collect();
    format!("{{\n\"log_history\": [\n{}\n],\n\"epoch\": 1\n}}\n", entries.join(",\n")).into()
}

fn document(records: &[Record]) -> Vec<u8> {
    let entries: Vec<_> = records.iter().map(object).collect();
    format!("{{\n\"history\": [\n{}\n]\n}}\n", entries.join(",\n")).into()
}

fn events(records: &[Record]) -> Vec<u8> {
    let scalar = |step: u32, tag, value| event(1.5, step.into(), &summary(&[(tag, simple_value(value))]));
    let record = |record: &Record| match *record {
        Record::Good(n) => scalar(n, "n", n as f32),
        Record::Clash(n) => [scalar(n, "n", n as f32), scalar(n, "step", 1.0), scalar(n, "tag/step", 2.0)].concat(),
        Record::Bad => framed(b"Traceback"),
    };
    records.iter().flat_map(record).collect()
}

fn wandb(records: &[Record]) -> Vec<u8> {
    let record = |record: &Record| match *record {
        Record::Good(n) => history(&[(&["n"], n.to_string())]),
        Record::Clash(n) => history(&[(&["n"], n.to_string()), (&["a/b"], "1".into()), (&["a", "b"], "2".into())]),
        Record::Bad => b"Traceback".into(),
    };
    run_file(records.iter().map(record)).0
}

fn swanlab(records: &[Record]) -> Vec<u8> {
    scalars(records, |key, step, value| scalar(key.as_bytes(), step as usize, value.into()))
}

fn old_swanlab(records: &[Record]) -> Vec<u8> {
    scalars(records, |key, step, value| {
        let metric = format!(r#"{{"index": {step}, "data": {value}, "create_time": "2026-01-01T00:00:00+00:00"}}"#);
        format!("{{\"model_type\": \"Scalar\", \"data\": {{\"metric\": {metric}, \"key\": {key:?}}}}}\n").into()
    })
}

/// A file of SwanLab, in which `scalar` spells a key, a step and a value.
fn scalars(records: &[Record], scalar: impl Fn(&str, u32, u32) -> Vec<u8>) -> Vec<u8> {
    swanlab_file(records.iter().flat_map(|record| match *record {
        Record::Good(n) => vec![scalar("n", n, n)],
        Record::Clash(n) => vec![scalar("n", n, n), scalar("step", n, 1), scalar("metric/step", n, 2)],
        Record::Bad => vec![b"Traceback".into()],
    }))
}

fn keras_tuner(records: &[Record]) -> Vec<u8> {
    let observation = |record: &Record| match record {
        Record::Good(n) | Record::Clash(n) => format!(r#"{{"value": [{n}], "step": {n}}}"#),
        Record::Bad => "null".into(),
    };
    let metric = |name: &str, records: &[Record]| {
        let observations: Vec<_> = records.iter().map(observation).collect();
        format!(r#"{name:?}: {{"direction": "min", "observations": [{}]}}"#, observations.join(", "))
    };
    let mut metrics = vec![metric("n", records)];
    if records.iter().any(|record| matches!(record, Record::Clash(_))) {
        metrics.extend([metric("run", &[Record::Good(1)]), metric("log/run", &[Record::Good(2)])]);
    }
    let start = r#"{"trial_id": "0", "hyperparameters": {"space": [], "values": {}}"#;
    format!(r#"{start}, "metrics": {{"metrics": {{{}}}}}, "status": "RUNNING"}}"#, metrics.join(", ")).into()
}

/// The mean of `results` is called `mean_reward`, which is how an array can clash.
fn evaluations(records: &[Record]) -> Vec<u8> {
    let number = |record: &Record| if let Record::Good(n) | Record::Clash(n) = *record { Some(n) } else { None };
    let numbers: Vec<_> = records.iter().filter_map(number).map(u32::to_le_bytes).collect();
    let array = |name| (name, npy("<i4", &format!("({},)", numbers.len()), numbers.as_flattened()));
    let clash = records.iter().any(|record| matches!(record, Record::Clash(_))).then_some("mean_reward");
    npz(["timesteps", "results"].into_iter().chain(clash).map(array))
}

/// A line for each record, of which `line` spells the good ones.
fn lines(records: &[Record], line: impl Fn(u32) -> String) -> String {
    let line = |record: &Record| match *record {
        Record::Good(n) => line(n) + "\n",
        Record::Clash(n) => line(n) + " run=1 log/run=2\n",
        Record::Bad => "Traceback\n".into(),
    };
    records.iter().map(line).collect()
}

fn mlflow_metric(records: &[Record]) -> Vec<u8> {
    lines(records, |n| format!("1700000000000 {n}.0 {n}")).into()
}

fn dvclive_metric(records: &[Record]) -> Vec<u8> {
    format!("step\tn\n{}", lines(records, |n| format!("{n}\t{n}"))).into()
}

fn console(records: &[Record]) -> Vec<u8> {
    lines(records, |n| format!("waiting\r\x1b[1m2026-01-02 03:04:05,678 INFO\x1b[0m n={n} loss: 0.5")).into()
}

fn sacred(records: &[Record]) -> Vec<u8> {
    let value = |record: &Record| match record {
        Record::Good(n) | Record::Clash(n) => format!("\n{n:20}"),
        Record::Bad => r#"{"py/reduce": []}"#.into(),
    };
    let (steps, values) = (Vec::from_iter(0..records.len()), records.iter().map(value).collect::<Vec<_>>().join(","));
    let clash = r#", "run": {"steps": [0], "values": [1.0]}, "log/run": {"steps": [0], "values": [2.0]}"#;
    let clash = if records.iter().any(|record| matches!(record, Record::Clash(_))) { clash } else { "" };
    format!("{{\n\"n\": {{\"steps\": {steps:?}, \"values\": [{values}]}}{clash}\n}}").into()
}
