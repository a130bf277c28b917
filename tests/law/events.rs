//! Event files against a model that applies the documented rules point by point, however slowly.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use runtail::base::clock::Clock;
use runtail::base::parallel::Cancellation;
use runtail::call::{Options, Order};
use runtail::follow::Follower;

use crate::check::{Row, check_law, last, outcome, read, tiny, write_finished};
use crate::tfrecord::{event, field, simple_value, summary};
use crate::{for_seeds, sometimes_having};

const TAGS: [&str; 4] = ["loss", "eval/score", "a tag that is rather longer than the others", "tensor"];
const ORDERS: [Order; 3] = [Order::Step, Order::Written, Order::Current];

/// A scalar or, without a tag, a restart marker.
#[derive(Clone, Copy)]
struct Point {
    file: usize,
    time: f64,
    step: i64,
    tag: Option<&'static str>,
    value: f32,
}

/// The records of a run, each with its file, in the order in which they were written.
#[derive(Default)]
struct Run {
    records: Vec<(usize, Vec<u8>)>,
    points: Vec<Point>,
}

fn path_of(folder: &Path, file: usize) -> PathBuf {
    folder.join(format!("events.out.tfevents.{file}.host"))
}

fn tensor(value: f32, plugin: Option<&str>) -> Vec<u8> {
    let metadata = plugin.map(|name| field(9, &field(1, &field(1, name.as_bytes()))));
    [field(8, &[vec![8, 1], field(4, &value.to_le_bytes())].concat()), metadata.unwrap_or_default()].concat()
}

/// Attempts and ranks, whose files are named in any order, with steps that stall and go back.
fn run(random: &mut Rng, files: usize) -> Run {
    let (mut run, mut now) = (Run::default(), 100.0);
    let (mut steps, mut times, mut has_named) = (vec![0; files], vec![0.0; files], vec![[false; 2]; files]);
    let (switches, unrest, is_timed) =
        ([2, 25][random.usize(..2)], [4, 12, 1000][random.usize(..3)], random.u8(..8) > 0);
    let mut file = random.usize(..files);
    for _ in 0..random.usize(..80) {
        if random.usize(..switches) == 0 {
            file = random.usize(..files);
        }
        let step = match random.usize(..unrest) {
            0 => random.i64(-1..12),
            1 => steps[file],
            _ => steps[file] + random.i64(1..3),
        };
        let is_marker = random.usize(..unrest * 2) == 0;
        // A row has one time, so the points of a step are given one.
        if is_timed && (step != steps[file] || is_marker || times[file] == 0.0) {
            now += f64::from(random.u8(..4).min(1));
            times[file] = now;
        }
        steps[file] = step;
        let time = times[file];
        let mut write = |body: &[u8]| run.records.push((file, event(time, step, body)));
        if is_marker {
            write(&field(7, &[8, 1]));
            run.points.push(Point { file, time, step, tag: None, value: 0.0 });
        }
        let mut values = Vec::new();
        for tag in TAGS.into_iter().chain([TAGS[0]]).filter(|_| random.u8(..3) > 0).collect::<Vec<_>>() {
            let value = f32::from(random.u8(..3));
            run.points.push(Point { file, time, step, tag: Some(tag), value });
            let plugin = (tag == "tensor" && !std::mem::replace(&mut has_named[file][0], true)).then_some("scalars");
            values.push((tag, if tag == "tensor" { tensor(value, plugin) } else { simple_value(value) }));
        }
        match random.u8(..24) {
            0..3 => {
                values.push(("other", tensor(1.0, (!std::mem::replace(&mut has_named[file][1], true)).then_some("x"))))
            }
            3 => {
                let inner =
                    event(time, 99, &summary(&[("alien", simple_value(1.0))])).repeat([2, 500][random.usize(..2)]);
                values.push(("attachment", field(4, &field(4, &inner))));
            }
            _ => {}
        }
        values.chunks([1, 1, 1, 3][random.usize(..4)]).for_each(|values| write(&summary(values)));
    }
    run
}

impl Run {
    fn bytes_of(&self, file: usize) -> Vec<u8> {
        self.records.iter().filter(|(own, _)| *own == file).flat_map(|(_, record)| record.clone()).collect()
    }

    fn is_void(&self, index: usize) -> bool {
        let point = self.points[index];
        let scalars = |file: usize| self.points.iter().filter(move |other| other.file == file && other.tag.is_some());
        let is_marker_over = |(at, marker): (usize, &Point)| {
            let is_later = if marker.file == point.file {
                at > index
            } else {
                (marker.time, marker.file) > (point.time, point.file)
            };
            let last = self.points.iter().enumerate().rfind(|(own, other)| {
                other.tag.is_some() && other.file == point.file && (marker.file != point.file || *own < at)
            });
            let next = self.points[at..].iter().find(|other| other.tag.is_some() && other.file == marker.file);
            let falls_back = last.is_some_and(|(_, last)| next.is_none_or(|next| next.step <= last.step));
            marker.tag.is_none() && marker.step <= point.step && is_later && falls_back
        };
        let is_attempt_over = |file: usize| {
            let points: Vec<_> = self.points.iter().filter(|other| other.file == file).collect();
            let attempts = points.split(|other| other.tag.is_none());
            let mut firsts = attempts.filter_map(|attempt| attempt.iter().find(|other| other.tag == point.tag));
            scalars(file).next().is_some_and(|first| scalars(point.file).all(|own| own.time < first.time))
                && (firsts.any(|first| first.step <= point.step) || self.trains_again(file))
        };
        self.points.iter().enumerate().any(is_marker_over) || (0..4).any(is_attempt_over)
    }

    /// The tags with several points in the first attempt of `file`, each with its first two steps.
    fn curves(&self, file: usize) -> Vec<(&str, i64, i64)> {
        let points: Vec<_> = self.points.iter().filter(|point| point.file == file).collect();
        let first = points.split(|point| point.tag.is_none()).find(|attempt| !attempt.is_empty()).unwrap_or_default();
        let curve = |tag| {
            let mut steps = first.iter().filter(|point| point.tag == Some(tag)).map(|point| point.step);
            Some((tag, steps.next()?, steps.next()?))
        };
        TAGS.into_iter().filter_map(curve).collect()
    }

    /// Whether `file` is a new training: it logs most of the curves that the run opens with from their start.
    fn trains_again(&self, file: usize) -> bool {
        let of_training =
            |file| Vec::from_iter(self.curves(file).into_iter().filter(|(tag, ..)| !tag.contains("eval")));
        let Some(original) = (0..4).find(|&file| !of_training(file).is_empty()) else { return false };
        let times =
            |file| self.points.iter().filter(move |own| own.file == file && own.tag.is_some()).map(|own| own.time);
        let (mut opening, later) = (of_training(original), self.curves(file));
        let is_carried_on = |(tag, _, second)| later.iter().any(|&(own, start, _)| own == tag && start > second);
        let earliest = opening.iter().map(|&(.., second)| second).min();
        opening.retain(|&(.., second)| Some(second) == earliest);
        let is_repeated = |&&(tag, first, second): &&(&str, i64, i64)| {
            later.iter().any(|&(own, start, _)| own == tag && 2 * start <= first + second)
        };
        later.iter().any(|&(_, first, second)| 2 * first <= 3 * (second - first))
            && times(original).all(|old| times(file).all(|new| old < new))
            && !self.curves(original).into_iter().any(is_carried_on)
            && 2 * opening.iter().filter(is_repeated).count() > opening.len()
    }

    /// The scalars that count under `order`, file by file.
    fn counted(&self, order: Order) -> Vec<Point> {
        let counts =
            |&index: &usize| self.points[index].tag.is_some() && (order == Order::Written || !self.is_void(index));
        let mut points: Vec<_> = (0..self.points.len()).filter(counts).map(|index| self.points[index]).collect();
        points.sort_by_key(|point| point.file);
        points
    }

    fn by_step(&self) -> Vec<Row> {
        let mut rows = BTreeMap::<i64, Row>::new();
        let mut points = self.counted(Order::Step);
        points.sort_by(|a, b| a.time.total_cmp(&b.time));
        points.into_iter().for_each(|point| add(rows.entry(point.step).or_default(), point));
        rows.into_values().collect()
    }

    fn as_written(&self) -> Vec<Row> {
        let mut rows: Vec<(Point, Row)> = Vec::new();
        for point in self.counted(Order::Written) {
            let takes = |(last, row): &(Point, Row)| {
                (last.file, last.step) == (point.file, point.step) && !row.contains_key(point.tag.unwrap())
            };
            let (_, mut row) = rows.pop_if(|open| takes(open)).unwrap_or((point, Row::new()));
            add(&mut row, point);
            rows.push((point, row));
        }
        rows.sort_by(|(a, _), (b, _)| a.time.total_cmp(&b.time));
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

fn add(row: &mut Row, Point { time, step, tag, value, .. }: Point) {
    row.insert("step".into(), step.to_string());
    row.insert("wall_time".into(), format!("{time:?}"));
    row.insert(tag.unwrap().into(), format!("{:?}", f64::from(value)));
}

#[test]
fn every_order_gives_the_models_rows_and_keeps_the_law() {
    for_seeds(|random, folder| {
        let files = random.usize(1..4);
        let run = run(random, files);
        (0..files).for_each(|file| write_finished(&path_of(folder, file), &run.bytes_of(file)));
        let rows = |order| read(folder, None, &Options { order, ..Options::default() }).unwrap().rows;
        assert_eq!(rows(Order::Step), run.by_step());
        assert_eq!(rows(Order::Written), run.as_written());

        let mut live = run.counted(Order::Current);
        live.sort_by(|a, b| a.time.total_cmp(&b.time));
        let losses =
            live.iter().filter(|point| point.tag == Some("loss")).map(|point| format!("{:?}", f64::from(point.value)));
        assert!(rows(Order::Current).iter().filter_map(|row| row.get("loss").cloned()).eq(losses));

        let options = Options { order: ORDERS[random.usize(..3)], ..sometimes_having(random, &TAGS) };
        check_law(folder, &options, random.usize(20..600), &[0, 1, 2, random.usize(..30), 1000]);
    });
}

#[test]
fn long_runs_of_equal_rows_read_the_same_in_blocks_and_point_by_point() {
    for_seeds(|random, folder| {
        let (tags, unrest) = (&TAGS[..random.usize(1..4)], [100, 1000, 100_000][random.usize(..3)]);
        let (mut step, mut bytes) = (random.i64(..130).max(0), Vec::new());
        for row in 0..random.u16(..250) {
            step += 1;
            for tag in tags {
                let mut record = event(100.0 + f64::from(row), step, &summary(&[(tag, simple_value(random.f32()))]));
                match random.usize(..unrest) {
                    0 => record.clear(),
                    1 => record = record.repeat(2),
                    2 => step += random.i64(-2..2),
                    3 => *random.choice(&mut record).unwrap() ^= 1 << random.u8(..8),
                    4 => record.extend(event(100.0 + f64::from(row), step - 3, &field(7, &[8, 1]))),
                    _ => {}
                }
                bytes.extend(record);
            }
        }
        write_finished(&path_of(folder, 0), &bytes);
        let options = Options { order: ORDERS[random.usize(..3)], ..Options::default() };
        check_law(folder, &options, random.usize(300..9000), &[random.usize(..200)]);
    });
}

#[test]
fn a_damaged_event_file_keeps_the_law() {
    for_seeds(|random, folder| {
        let mut bytes = Vec::new();
        // An unfinished record that holds many records is the one case in which a tail cannot agree.
        for (_, mut record) in run(random, 1).records.into_iter().filter(|(_, record)| record.len() < 1000) {
            let at = random.usize(..record.len());
            match random.u8(..120) {
                0 => record.truncate(at),
                1 => record[at] ^= 1 << random.u8(..8),
                2 => bytes.resize(bytes.len() + at, 0),
                _ => {}
            }
            bytes.extend(record);
        }
        bytes.truncate(bytes.len().saturating_sub(random.usize(..80)));
        write_finished(&path_of(folder, 0), &bytes);
        let options = Options { order: ORDERS[random.usize(..3)], ..Options::default() };
        check_law(folder, &options, random.usize(20..600), &[1, 2, random.usize(..30), 1000]);
    });
}

#[test]
fn a_follower_of_event_files_holds_their_tail_and_hands_over_every_row() {
    for_seeds(|random, folder| {
        let (files, order, size) = (random.usize(1..4), ORDERS[random.usize(..3)], random.usize(1..12));
        let options = tiny(&Options { order, clock: Clock::manual(), ..sometimes_having(random, &TAGS) }, 256);
        let (run, cancellation, mut handed) = (run(random, files), &Cancellation::default(), Vec::<Row>::new());
        let mut follower = Follower::new(folder, size, &options, None, cancellation).unwrap();
        let mut rest = &run.records[..];
        while let Some(records) =
            rest.split_off(..random.usize(1..12).min(rest.len())).filter(|records| !records.is_empty())
        {
            for (file, record) in records {
                File::options()
                    .create(true)
                    .append(true)
                    .open(path_of(folder, *file))
                    .unwrap()
                    .write_all(record)
                    .unwrap();
            }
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
        if run.records.is_empty() {
            return;
        }

        // A row that grows comes again whole. A step below the window comes with only its new points.
        let whole = read(folder, None, &options).unwrap().rows;
        let has_point = |row: &Row, (tag, value): (&String, &String)| {
            handed.iter().any(|own| own["step"] == row["step"] && own.get(tag) == Some(value))
        };
        match order {
            Order::Written => assert!(whole.iter().all(|row| handed.contains(row))),
            _ if options.having.is_none() && follower.rewrites() == 0 => {
                assert!(whole.iter().all(|row| row.iter().all(|cell| has_point(row, cell))))
            }
            _ => assert!(last(&whole, size).iter().all(|row| handed.iter().any(|own| own["step"] == row["step"]))),
        }
        if fs::read_dir(folder).unwrap().count() > 1 {
            fs::remove_file(path_of(folder, run.records[0].0)).unwrap();
            follower.update(cancellation).unwrap();
            assert_eq!(
                outcome(&follower.frame().unwrap().frame).rows,
                read(folder, Some(size), &options).unwrap().rows
            );
        }
    });
}
