//! SwanLab's run files: rows of any width among other records and across blocks, against the list of what was written.

use std::fs::File;
use std::io::Write;

use fastrand::Rng;
use runtail::base::parallel::Cancellation;
use runtail::call::Options;
use runtail::follow::Follower;

use crate::check::{check_law, outcome, read, write_finished};
use crate::run_file::{BLOCK, field, scalar, swanlab_file};
use crate::{for_seeds, sometimes_having};

const NAME: &str = "run-abc.swanlab";

/// A file, and how many metrics each of its rows has.
fn written(random: &mut Rng) -> (Vec<u8>, Vec<usize>) {
    let widths: Vec<_> = (0..random.usize(..25)).map(|_| [1, 1, 3, 40][random.usize(..4)]).collect();
    let mut records = vec![field(16, &vec![b'x'; BLOCK - 19 - random.usize(..2000)])];
    for (step, &width) in widths.iter().enumerate() {
        for metric in 0..width {
            records.push(scalar(format!("m{metric}").as_bytes(), step, step as f64));
            match random.u8(..40) {
                0 => records.push(field(16, &vec![b'x'; random.usize(..40_000)])),
                1..5 => records.push(scalar(b"__swanlab__.cpu.pct", random.usize(..25), 0.5)),
                _ => {}
            }
        }
    }
    (swanlab_file(records), widths)
}

#[test]
fn the_scalars_of_a_step_share_a_row_and_the_law_survives_damage() {
    for_seeds(|random, folder| {
        let path = folder.join(NAME);
        let (mut file, widths) = written(random);
        write_finished(&path, &file);
        let rows = read(&path, None, &Options::default()).unwrap().rows;
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.len() - ["step", "wall_time"].len())), widths);

        let damaged = random.usize(BLOCK - 2100..file.len());
        file[damaged] ^= random.u8(..2);
        file.truncate([file.len(), random.usize(damaged..=file.len())][random.usize(..2)]);
        write_finished(&path, &file);
        check_law(&path, &sometimes_having(random, &["m2"]), random.usize(200..40_000), &[0, 1, random.usize(..12)]);
    });
}

#[test]
fn a_follower_holds_the_tail_while_its_last_row_grows() {
    for_seeds(|random, folder| {
        let (path, cancellation) = (folder.join(NAME), &Cancellation::default());
        let (bytes, _) = written(random);
        let mut file = File::create(&path).unwrap();
        let mut follower = Follower::new(&path, 3, &Options::default(), None, cancellation).unwrap();
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let most = [60, 600, 60_000][random.usize(..3)];
            file.write_all(rest.split_off(..rest.len().min(random.usize(1..most))).unwrap()).unwrap();
            follower.update(cancellation).unwrap();
            let tail = read(&path, Some(3), &Options::default()).unwrap();
            assert_eq!(outcome(&follower.frame().unwrap().frame).rows, tail.rows);
        }
        assert!(follower.take_notes().is_empty() && follower.rewrites() == 0);
    });
}
