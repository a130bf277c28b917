//! The example of docs/adding-a-format.md, read by the engine as it would be once it is in the registry.

mod pairs;

use std::sync::Arc;

use runtail::base::parallel::Cancellation;
use runtail::call::{Call, Options};
use runtail::log::Log;
use runtail::run::read_log;

use crate::check::{last, outcome, plain, tiny, write_finished};

#[test]
fn the_page_shows_this_module() {
    let (_, module) = include_str!("pairs.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../docs/adding-a-format.md").contains(&module.replace("runtail::", "crate::")));
}

#[test]
fn it_gets_tails_threads_and_the_rules_on_bad_lines_for_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("train.pairs");
    let lines: String = (0..100).map(|step| format!("step={step} loss=0.25\n")).collect();
    write_finished(&path, (lines + "Traceback\nstep=1 step=100\nstep=101 lo").as_bytes());
    let read = |last, options: Options| {
        let call = &Call { options: &Arc::new(options), last, cancellation: &Cancellation::default() };
        let reading = read_log(&Log::of_file(&pairs::FORMAT, path.clone()), &path, call).unwrap();
        (outcome(&reading.frame).rows, reading.notes.describe(call).unwrap())
    };
    let (rows, warning) = read(None, plain(&Options::default()));
    assert!(rows.iter().map(|row| row["step"].parse()).eq((0..=100).map(Ok::<i32, _>)));
    assert!(
        ["line 101", "not name=number", "two keys", "unfinished"].iter().all(|part| warning.contains(part)),
        "{warning}"
    );
    assert_eq!(read(None, tiny(&Options::default(), 64)), (rows.clone(), warning));
    assert_eq!(read(Some(3), Options::default()).0, last(&rows, 3));
}
