//! A scan that a writer disturbs between two batches.

use std::sync::Arc;

use runtail::base::parallel::Cancellation;
use runtail::call::{Call, Options};
use runtail::record::Kind;
use runtail::sweep::{Scan, Sweep};

use crate::check::{tiny, write_finished};

#[test]
fn a_log_that_gains_a_column_between_batches_ends_the_scan() {
    let root = tempfile::tempdir().unwrap();
    let write = |header: &str, padding: &str| {
        let rows: String = (0..200).map(|step| format!("{step},0.5{padding}\n")).collect();
        write_finished(&root.path().join("metrics.csv"), format!("{header}\n{rows}").as_bytes());
    };
    write("step,loss", "");
    let call =
        &Call { options: &Arc::new(tiny(&Options::default(), 99)), last: None, cancellation: &Cancellation::default() };
    let sweep = Sweep::find(root.path(), call).unwrap();
    let mut scan = Scan::new(sweep.into(), call.options, vec![("step".into(), Kind::Int)], None);
    assert!(scan.next(call.cancellation).unwrap().unwrap().rows() < 200);
    write("step,loss,accuracy", ",");
    assert!(scan.next(call.cancellation).unwrap_err().describe(call).contains("rewritten"));
}
