//! W&B's run files: records of every size across blocks, cut and damaged, against the list of what was written.

use std::fs::File;
use std::io::Write;
use std::ops::Range;

use fastrand::Rng;
use runtail::base::parallel::Cancellation;
use runtail::call::Options;
use runtail::follow::Follower;

use crate::check::{Row, check_law, outcome, read, write_finished};
use crate::run_file::{BLOCK, field, history, run_file};
use crate::{for_seeds, sometimes_having};

const NAME: &str = "run-abc.wandb";

/// A file, and the bytes that each of its rows takes up. A row has its number in the column `n`.
fn written(random: &mut Rng) -> (Vec<u8>, Vec<Range<usize>>) {
    // The first record leaves the block a few bytes, so that every way to end one is met.
    let (mut records, mut rows) = (vec![field(13, &vec![b'x'; BLOCK - 18 - random.usize(..60)])], Vec::new());
    for _ in 0..random.usize(..25) {
        let text = "x".repeat([0, 0, 0, 0, 0, 100, 3000, 70_000][random.usize(..8)].min(random.usize(..200_000)));
        if random.bool() {
            records.push(field(3, text.as_bytes()));
            continue;
        }
        let mut items = vec![(&["n"][..], rows.len().to_string()), (&["a", "b"], "NaN".into())];
        items.extend(random.bool().then(|| (&["c"][..], r#"{"d": [1, 2.5], "e": true}"#.into())));
        random.shuffle(&mut items);
        rows.push(records.len());
        records.push([field(200, text.as_bytes()), history(&items)].concat());
    }
    let (file, ends) = run_file(records);
    (file, rows.into_iter().map(|record| ends[record - 1]..ends[record]).collect())
}

fn numbers(rows: &[Row]) -> Vec<usize> {
    rows.iter().map(|row| row["n"].parse().unwrap()).collect()
}

#[test]
fn a_cut_or_damage_costs_only_the_rows_that_it_touches() {
    for_seeds(|random, folder| {
        let (path, (mut file, rows)) = (folder.join(NAME), written(random));
        let whole = file.clone();
        for _ in 0..random.usize(..3) {
            let start = random.usize(7.max(file.len().saturating_sub(100_000))..file.len());
            let end = file.len().min(start + [1, 1, 30, 4096][random.usize(..4)]);
            file[start..end].fill([0, 1, 0xFF][random.usize(..3)]);
        }
        let cuts = [file.len(), file.len() / BLOCK * BLOCK, random.usize(..=file.len())];
        file.truncate(cuts[random.usize(..3)]);
        write_finished(&path, &file);

        let read = read(&path, None, &Options::default()).unwrap();
        let (found, is_intact) =
            (numbers(&read.rows), |row: &Range<usize>| file.get(row.clone()) == Some(&whole[row.clone()]));
        // Padding belongs to a row's range here, though damage to it costs nothing.
        assert!(rows.iter().enumerate().all(|(n, row)| found.contains(&n) || !is_intact(row)) && found.is_sorted());
        assert!(read.warning.is_some() || found.len() == rows.iter().filter(|row| row.end <= file.len()).count());
        assert!(read.warning.is_none() || file != whole);
        check_law(&path, &sometimes_having(random, &["c/e"]), random.usize(2000..40_000), &[0, 1, random.usize(..12)]);
    });
}

#[test]
fn a_follower_hands_over_each_row_as_soon_as_it_is_whole() {
    for_seeds(|random, folder| {
        let (path, (bytes, rows), cancellation) = (folder.join(NAME), written(random), &Cancellation::default());
        let (mut file, mut len, mut handed) = (File::create(&path).unwrap(), 0, Vec::new());
        let mut follower = Follower::new(&path, 3, &Options::default(), None, cancellation).unwrap();
        while len < bytes.len() {
            let ends = [len + random.usize(1..9), (len + 1).next_multiple_of(BLOCK), len + random.usize(1..60_000)];
            let end = bytes.len().min(ends[random.usize(..3)]);
            file.write_all(&bytes[std::mem::replace(&mut len, end)..end]).unwrap();
            follower.fetch(cancellation).unwrap();
            handed.extend(numbers(&outcome(&follower.take_rows().unwrap().frame).rows));
            assert!(handed.iter().copied().eq(0..rows.iter().filter(|row| row.end <= len).count()));
        }
        assert!(follower.take_notes().is_empty() && follower.rewrites() == 0);
    });
}
