//! Seeded properties of the readers. `RUNTAIL_SEEDS` sets how many seeds each one tries.

mod check;
mod events;
mod logs;
mod resumes;
mod run_file;
mod scan;
mod swanlab;
mod tfrecord;
mod wandb;

use std::fs::{self, File};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use check::{Row, check_law, last, outcome, pinned, plain, read, tiny, write_finished};
use fastrand::Rng;
use runtail::base::parallel::Cancellation;
use runtail::call::{Call, Options};
use runtail::engine::Portion;
use runtail::follow::Follower;
use runtail::record::Kind;
use runtail::sweep::{Scan, Sweep};

/// So rare that a log has none.
const NO_DAMAGE: usize = 1 << 40;

fn for_seeds(property: impl Fn(&mut Rng, &Path)) {
    for seed in 0..std::env::var("RUNTAIL_SEEDS").map_or(300, |seeds| seeds.parse().unwrap()) {
        let folder = tempfile::tempdir().unwrap();
        if catch_unwind(AssertUnwindSafe(|| property(&mut Rng::with_seed(seed), folder.path()))).is_err() {
            panic!("seed {seed}, in {}", folder.keep().display());
        }
    }
}

fn sometimes_having(random: &mut Rng, names: &[&str]) -> Options {
    Options { having: (random.u8(..4) == 0).then(|| names[random.usize(..names.len())].into()), ..Options::default() }
}

/// Of the whole lines. While one is open, only a follower that saw it open can tell that it is no stray.
fn has_closed_quotes(csv: &[u8]) -> bool {
    csv.iter().rev().skip_while(|&&byte| byte != b'\n').filter(|&&byte| byte == b'"').count() % 2 == 0
}

#[test]
fn a_damaged_file_cut_at_any_byte_keeps_the_law() {
    for_seeds(|random, folder| {
        let rarity = [3, 15, NO_DAMAGE][random.usize(..3)];
        let (name, mut bytes) = logs::any(random, rarity);
        bytes.truncate(if random.bool() { bytes.len() } else { random.usize(..=bytes.len()) });
        write_finished(&folder.join(name), &bytes);
        let options =
            if name.ends_with("csv") { Options::default() } else { sometimes_having(random, &["k3", "k2/a"]) };
        check_law(&folder.join(name), &options, random.usize(1..200), &[0, 1, 2, random.usize(..30), 1000]);
    });
}

#[test]
fn ragged_lines_read_the_same_in_bulk_and_one_by_one() {
    for_seeds(|random, folder| {
        let (path, rarity) = (folder.join(["result.json", "log.jsonl"][random.usize(..2)]), random.usize(20..400));
        write_finished(&path, &logs::ragged(random, rarity));
        check_law(&path, &Options::default(), random.usize(2000..20_000), &[random.usize(..400)]);
    });
}

#[test]
fn a_sparse_table_of_any_kinds_reads_the_same_in_tiles_and_row_by_row() {
    for_seeds(|random, folder| {
        let (path, rarity) = (folder.join("metrics.csv"), random.usize(50..2000));
        write_finished(&path, &logs::steady_csv(random, rarity));
        check_law(&path, &Options::default(), random.usize(500..20_000), &[random.usize(..400)]);
    });
}

#[test]
fn a_long_split_beside_short_ones_reads_as_in_the_general_merge() {
    for_seeds(|random, folder| {
        let (rows, rarity) = (random.usize(50..600), [40, 4000][random.usize(..2)]);
        for (name, every) in [("train", 1), ("val", random.usize(5..40)), ("test", random.usize(10..400))] {
            let mut text = String::from("step,loss,note\n");
            for step in (0..rows).step_by(every) {
                // Now and then a step is missing from a file, comes twice, or is no integer.
                let (copies, fraction) =
                    [(0, ""), (2, ""), (1, ".5")].get(random.usize(..rarity)).map_or((1, ""), |&odd| odd);
                let note = ["", "", "best", "3"][random.usize(..4)];
                text += &format!("{step}{fraction},0.{},{note}\n", random.u8(..)).repeat(copies);
            }
            write_finished(&folder.join(format!("{name}.csv")), text.as_bytes());
        }
        check_law(folder, &Options::default(), random.usize(200..4000), &[random.usize(..100)]);
    });
}

#[test]
fn resumed_workers_keep_the_law() {
    for_seeds(|random, folder| {
        for worker in 0..random.usize(1..5) {
            let resumes = random.usize(..3);
            write_finished(&folder.join(format!("{worker}.monitor.csv")), &logs::monitor(random, resumes, 40));
        }
        check_law(folder, &Options::default(), random.usize(1..200), &[1, 2, random.usize(..60), 1000]);

        let options =
            Options { dtype_overrides: [("note".into(), Kind::Text)].into_iter().collect(), ..Options::default() };
        let mut noted = read(folder, None, &options).unwrap().rows;
        noted.retain(|row| row.contains_key("note"));
        let having = Options { having: Some("note".into()), ..options };
        assert_eq!(read(folder, Some(7), &having).unwrap().rows, last(&noted, 7));
    });
}

#[test]
fn a_tail_of_many_workers_is_the_end_of_their_whole_read_however_uneven_they_are() {
    for_seeds(|random, folder| {
        for worker in 0..random.usize(4..12) {
            let (pace, mut text) = (random.u8(1..9), format!("#{{\"t_start\": {}}}\nr,l,t\n", random.u16(1000..1004)));
            for _ in 0..random.usize(1..3) {
                let episode = |row| format!("{row},{worker},{}\n", f64::from(row) * f64::from(pace));
                text.extend((0..random.u8(..60)).map(episode));
            }
            write_finished(&folder.join(format!("{worker}.monitor.csv")), text.as_bytes());
        }
        let whole = read(folder, None, &Options::default()).unwrap();
        for n in [random.usize(20..60), random.usize(60..400)] {
            let tail = read(folder, Some(n), &Options::default()).unwrap();
            assert_eq!((&tail.columns, &tail.rows[..]), (&whole.columns, last(&whole.rows, n)), "{n}");
        }
    });
}

#[test]
fn a_sweep_is_the_same_in_any_batches() {
    for_seeds(|random, root| {
        for trial in 0..random.usize(1..8) {
            let folder = root.join(format!("trial_{trial}"));
            fs::create_dir(&folder).unwrap();
            let parameters = logs::json(random, NO_DAMAGE);
            write_finished(&folder.join("params.json"), parameters.split(|&byte| byte == b'\n').next().unwrap());
            let (name, bytes) = logs::any(random, 30);
            write_finished(&folder.join(name), &bytes);
        }
        let (cancellation, block) = (&Cancellation::default(), random.usize(20..400));
        let read = |last, options: Options| {
            let call = &Call { options: &Arc::new(options), last, cancellation };
            outcome(&Sweep::find(root, call).unwrap().read(&Portion::Rows, call).unwrap().frame)
        };
        for last in [Some(1), Some(3), None] {
            assert_eq!(
                read(last, tiny(&Options::default(), block)),
                read(last, plain(&Options::default())),
                "{last:?}"
            );
        }

        let call = &Call { options: &Arc::new(tiny(&Options::default(), block)), last: None, cancellation };
        let sweep = Sweep::find(root, call).unwrap();
        let (survey, mut notes) = sweep.survey(call).unwrap();
        let fields = sweep.schema(vec![survey], call.options, &mut notes);
        let (mut scan, whole) = (Scan::new(sweep.into(), call.options, fields, None), read(None, Options::default()));
        let batches: Vec<_> =
            std::iter::from_fn(|| scan.next(cancellation).unwrap()).map(|frame| outcome(&frame)).collect();
        batches.iter().for_each(|batch| assert_eq!(batch.columns, whole.columns));
        assert_eq!(batches.into_iter().flat_map(|batch| batch.rows).collect::<Vec<_>>(), whole.rows);
    });
}

#[test]
fn a_follower_hands_over_each_row_once_however_it_was_written() {
    for_seeds(|random, folder| {
        let (name, bytes) = logs::any(random, NO_DAMAGE);
        let (path, cancellation, size) = (&folder.join(name), &Cancellation::default(), random.usize(..12));
        write_finished(path, &bytes);
        let options = tiny(&pinned(&Options::default(), &read(path, None, &Options::default()).unwrap()), 64);
        let whole = read(path, None, &options).unwrap().rows;

        let mut file = File::create(path).unwrap();
        let mut follower = Follower::new(path, size, &options, None, cancellation).unwrap();
        let (mut rest, mut handed) = (&bytes[..], Vec::<Row>::new());
        while !rest.is_empty() {
            file.write_all(rest.split_off(..random.usize(1..120).min(rest.len())).unwrap()).unwrap();
            if random.u8(..8) == 0 {
                follower = Follower::new(path, size, &options, Some(&follower.progress()), cancellation).unwrap();
            }
            follower.fetch(cancellation).unwrap();
            handed.extend(outcome(&follower.take_rows().unwrap().frame).rows);
            assert_eq!(outcome(&follower.frame().unwrap().frame).rows, last(&handed, size));
            if name.contains("json") || has_closed_quotes(&bytes[..bytes.len() - rest.len()]) {
                let mut late = Follower::new(path, size, &options, None, cancellation).unwrap();
                assert_eq!(outcome(&late.frame().unwrap().frame).rows, last(&handed, size), "{} to go", rest.len());
            }
        }
        assert_eq!((handed, follower.rewrites()), (whole, 0));
    });
}

#[test]
fn a_follower_of_workers_holds_their_tail() {
    for_seeds(|random, folder| {
        let options = Options {
            dtype_overrides: [("note".into(), Kind::Text)].into_iter().collect(),
            ..sometimes_having(random, &["note"])
        };
        let (cancellation, size) = (&Cancellation::default(), random.usize(1..20));
        let logs: Vec<_> = (0..3).map(|_| logs::monitor(random, 2, NO_DAMAGE)).collect();
        let mut written = [0; 3];
        let mut follower = Follower::new(folder, size, &options, None, cancellation).unwrap();
        let mut count = 0;
        while let Some(worker) =
            random.choice((0..3).filter(|&worker| written[worker] < logs[worker].len()).collect::<Vec<_>>())
        {
            let (log, start) = (&logs[worker], written[worker]);
            let is_boundary = |&end: &usize| log[end - 1] == b'\n' && has_closed_quotes(&log[..end]);
            written[worker] = (start + random.usize(1..150)..log.len()).find(is_boundary).unwrap_or(log.len());
            let mut file =
                File::options().create(true).append(true).open(folder.join(format!("{worker}.monitor.csv"))).unwrap();
            file.write_all(&log[start..written[worker]]).unwrap();
            count += follower.update(cancellation).unwrap();
            assert_eq!(
                outcome(&follower.frame().unwrap().frame).rows,
                read(folder, Some(size), &options).unwrap().rows
            );
        }
        assert_eq!(count, read(folder, None, &options).unwrap().rows.len());
    });
}

#[test]
fn a_long_table_keeps_the_law() {
    for_seeds(|random, folder| {
        let (is_csv, mut step) = (random.bool(), 0);
        let mut text = String::from(if is_csv { "step,tag,value\n" } else { "" });
        for value in 0..random.u8(1..120) {
            step += u8::from(random.u8(..4) == 0);
            let tag = random.char('a'..='e');
            text += &match random.u8(..30) {
                0 if value > 0 => "Traceback\n".into(),
                1 if is_csv => "step,tag,value\n".into(),
                2 if is_csv => format!("{step},,{value}\n"),
                _ if is_csv => format!("{step},{tag},{value}\n"),
                _ => format!("{{\"step\": {step}, \"tag\": \"{tag}\", \"value\": {value}}}\n"),
            };
        }
        let path = folder.join(if is_csv { "log.csv" } else { "log.jsonl" });
        write_finished(&path, &text.as_bytes()[..text.len() - random.usize(..3)]);
        check_law(&path, &sometimes_having(random, &["a"]), random.usize(1..200), &[0, 1, 2, random.usize(..30), 1000]);
    });
}
