//! Reads any bytes as the files of a results folder: JSON documents, trackers' stores, and logs found by content.

#![no_main]

use std::fs;
use std::sync::Arc;

use runtail::base::parallel::Cancellation;
use runtail::call::{Call, Options};
use runtail::engine::Portion;
use runtail::sweep::{self, Sweep};
use runtail_fuzz::check;

const NAMES: [&str; 24] = [
    "home/history.json",
    "home/train.txt",
    "home/val.txt",
    "home/log_rank0.csv",
    "home/log_rank1.csv",
    "home/config.toml",
    "tune/params.json",
    "hf/trainer_state.json",
    "sacred/run.json",
    "sacred/config.json",
    "sacred/metrics.json",
    "sacred/cout.txt",
    "mlflow/meta.yaml",
    "mlflow/metrics/loss",
    "mlflow/params/lr",
    "dvclive/metrics.json",
    "dvclive/params.yaml",
    "dvclive/plots/metrics/loss.tsv",
    "optuna/journal.log",
    "inbox/0123456789abcdef/00000000.jsonl",
    "tuner/oracle.json",
    "tuner/trial_0/trial.json",
    "swanlog/run-0/files/config.yaml",
    "swanlog/run-0/logs/0/1000.log",
];

// The input is cut into files, and the first byte of each picks its name.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in bytes.split(|&byte| byte == 0xFE).filter_map(<[u8]>::split_first).take(NAMES.len()) {
        let path = root.path().join(NAMES[usize::from(*name) % NAMES.len()]);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        check::write_finished(&path, content);
    }
    let last = [None, Some(1), Some(3)][bytes.len() % 3];
    let read = |options: Options| {
        let call = &Call { options: &Arc::new(options), last, cancellation: &Cancellation::default() };
        _ = sweep::list(root.path(), call);
        let reading = Sweep::find(root.path(), call).and_then(|sweep| sweep.read(&Portion::Rows, call));
        reading.map(|reading| check::outcome(&reading.frame)).map_err(|error| error.describe(call))
    };
    assert_eq!(read(Options::default()), read(check::plain(&Options::default())), "fast paths");
});
