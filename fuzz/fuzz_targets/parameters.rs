//! Reads any bytes as the parameter file of a run, and as the settings that it has printed.

#![no_main]

use std::sync::Arc;

use runtail::base::parallel::Cancellation;
use runtail::call::Call;
use runtail::engine::Portion;
use runtail::sweep::Sweep;
use runtail_fuzz::check;

// Whatever its parameters are, a run keeps its row.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    check::write_finished(&folder.path().join("hparams.yaml"), bytes);
    check::write_finished(&folder.path().join("train.log"), &[b"Namespace(", bytes].concat());
    check::write_finished(&folder.path().join("metrics.csv"), b"loss\n1\n");
    let call = &Call { options: &Arc::default(), last: Some(1), cancellation: &Cancellation::default() };
    let reading = Sweep::find(folder.path(), call).unwrap().read(&Portion::Rows, call).unwrap();
    assert_eq!(check::outcome(&reading.frame).rows[0]["loss"], "1");
});
