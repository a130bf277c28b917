//! The contract for runs that are found by content, or are made of several files or folders.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use runtail::base::clock::Clock;
use runtail::base::parallel::Cancellation;
use runtail::call::{Call, Options};
use runtail::engine::Portion;
use runtail::follow::{Follower, SweepFollower};
use runtail::sweep::Sweep;

use crate::bucket;
use crate::check::{Outcome, check_law, outcome, read, write_finished};

/// Gives a file's text for these epochs, in each of which the loss is the epoch and a half.
type Write = fn(&[u32]) -> String;

struct Layout {
    /// Each file with its writer, and the first of its epochs.
    files: &'static [(&'static str, Write, u32)],
    runs: usize,
    /// How many rows all runs have together when each file has ten epochs.
    rows: usize,
}

const LAYOUTS: &[Layout] = &[
    Layout { files: &[("history.csv", table, 0)], runs: 1, rows: 10 },
    Layout { files: &[("log.txt", json_lines, 0)], runs: 1, rows: 10 },
    Layout { files: &[("fit.dat", spaced, 0)], runs: 1, rows: 10 },
    Layout { files: &[("history.json", lists, 0)], runs: 1, rows: 10 },
    Layout { files: &[("log_rank0.csv", table, 0), ("log_rank1.csv", table, 0)], runs: 1, rows: 20 },
    Layout { files: &[("20240102_0900.csv", table, 0), ("20240103_0900.csv", table, 100)], runs: 1, rows: 20 },
    Layout { files: &[("train.csv", table, 0), ("val.csv", table, 5)], runs: 1, rows: 15 },
    Layout { files: &[("scalars/loss.csv", bare, 0), ("scalars/val/loss.csv", bare, 5)], runs: 1, rows: 15 },
    Layout { files: &[("train/log.txt", json_lines, 0), ("val/log.txt", json_lines, 5)], runs: 1, rows: 15 },
    Layout { files: &[("seed0.csv", table, 0), ("seed1.json", lists, 3)], runs: 2, rows: 20 },
];

fn bare(epochs: &[u32]) -> String {
    epochs.iter().map(|epoch| format!("{epoch},{epoch}.5\n")).collect()
}

fn table(epochs: &[u32]) -> String {
    format!("epoch,loss\n{}", bare(epochs))
}

fn spaced(epochs: &[u32]) -> String {
    table(epochs).replace(',', "   ")
}

fn json_lines(epochs: &[u32]) -> String {
    epochs.iter().map(|epoch| format!("{{\"epoch\": {epoch}, \"loss\": {epoch}.5}}\n")).collect()
}

fn lists(epochs: &[u32]) -> String {
    let losses: Vec<_> = epochs.iter().map(|&epoch| f64::from(epoch) + 0.5).collect();
    format!("{{\"epoch\": {epochs:?}, \"loss\": {losses:?}}}")
}

impl Layout {
    /// Writes it to the folder `run` under `root`.
    fn write(&self, root: &Path, epochs: u32) {
        for &(name, write, first) in self.files {
            let path = root.join("run").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            write_finished(&path, write(&Vec::from_iter(first..first + epochs)).as_bytes());
        }
    }
}

fn for_layouts(check: impl Fn(&Layout, &Path, &Options)) {
    for layout in LAYOUTS {
        println!("{}", layout.files[0].0);
        let root = tempfile::tempdir().unwrap();
        layout.write(root.path(), 10);
        check(layout, root.path(), &Options { merge_subfolders: true, clock: Clock::manual(), ..Options::default() });
    }
}

fn with_call<T>(last: Option<usize>, options: &Options, job: impl FnOnce(&Call) -> T) -> T {
    job(&Call { options: &Arc::new(options.clone()), last, cancellation: &Cancellation::default() })
}

fn names(root: &Path, options: &Options) -> Vec<String> {
    with_call(None, options, |call| Sweep::find(root, call).unwrap().runs.into_iter().map(|run| run.name).collect())
}

fn sweep(root: &Path, last: Option<usize>, options: &Options) -> Outcome {
    with_call(last, options, |call| {
        let reading = Sweep::find(root, call).unwrap().read(&Portion::Rows, call).unwrap();
        Outcome { warning: reading.notes.describe(call), ..outcome(&reading.frame) }
    })
}

#[test]
fn every_run_can_be_opened_and_obeys_the_law() {
    for_layouts(|layout, root, options| {
        let (Outcome { mut rows, warning, .. }, names) = (sweep(root, None, options), names(root, options));
        assert_eq!((names.len(), rows.len(), warning), (layout.runs, layout.rows, None));
        rows.iter_mut().for_each(|row| _ = row.remove("run"));
        let opened = names.iter().flat_map(|name| read(&root.join(name), None, options).unwrap().rows);
        assert_eq!(Vec::from_iter(opened), rows);
        names.iter().for_each(|name| check_law(&root.join(name), options, 16, &[0, 1, 7, 100]));
    });
}

#[test]
fn a_bucket_gives_what_a_folder_gives() {
    for_layouts(|_, root, options| {
        let (url, remote) = (Path::new(bucket::URL), &Options { store: bucket::store_of(root), ..options.clone() });
        assert_eq!(sweep(url, None, remote), sweep(root, None, options));
        for name in names(root, options) {
            assert_eq!(read(&url.join(&name), Some(3), remote), read(&root.join(name), Some(3), options));
        }
    });
}

#[test]
fn another_machine_finds_each_run_by_its_address() {
    for_layouts(|_, root, options| {
        with_call(None, options, |call| {
            let addresses: Vec<_> = Sweep::find(root, call).unwrap().runs.iter().map(|run| run.address(root)).collect();
            let reading = Sweep::of(root, &addresses, call).unwrap().read(&Portion::Rows, call).unwrap();
            assert_eq!(outcome(&reading.frame).rows, sweep(root, None, options).rows);
        });
    });
}

#[test]
fn compressed_files_read_like_plain_ones() {
    for_layouts(|layout, root, options| {
        let rows = || {
            let names = names(root, options);
            Vec::from_iter(names.iter().map(|name| read(&root.join(name), None, options).unwrap()))
        };
        let plain = rows();
        for path in layout.files.iter().map(|(name, ..)| root.join("run").join(name)) {
            let packed = zstd::encode_all(&fs::read(&path).unwrap()[..], 0).unwrap();
            write_finished(Path::new(&format!("{}.zst", path.display())), &packed);
            fs::remove_file(path).unwrap();
        }
        assert_eq!(rows(), plain);
    });
}

#[test]
fn followers_hold_the_tail_as_the_files_grow() {
    for_layouts(|layout, root, options| {
        let (cancellation, run) = (&Cancellation::default(), &root.join(&names(root, options)[0]));
        let mut one = Follower::new(run, 3, options, None, cancellation).unwrap();
        let mut all = SweepFollower::new(root, Some(3), Portion::Rows, options);
        for epochs in [10, 11, 30] {
            layout.write(root, epochs);
            one.fetch(cancellation).unwrap();
            all.update(cancellation).unwrap();
            assert_eq!(outcome(&one.frame().unwrap().frame).rows, read(run, Some(3), options).unwrap().rows);
            assert_eq!(outcome(&all.frame(cancellation).unwrap().frame).rows, sweep(root, Some(3), options).rows);
        }
    });
}
