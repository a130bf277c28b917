//! The contract: every format in the registry goes through the same cases, in every order of rows.

mod archive;
mod bucket;
#[path = "../law/check.rs"]
mod check;
mod example;
mod layers;
mod layouts;
#[path = "../law/run_file.rs"]
mod run_file;
mod samples;
#[path = "../law/tfrecord.rs"]
mod tfrecord;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use check::{Outcome, Row, check_law, last, outcome, read, write_finished};
use runtail::base::clock::Clock;
use runtail::base::notes::OnBadLines;
use runtail::base::parallel::Cancellation;
use runtail::base::pattern::Pattern;
use runtail::call::{Call, Options, Order};
use runtail::engine::Portion;
use runtail::follow::Follower;
use runtail::formats;
use runtail::log::{Merging, Sniff};
use runtail::sweep::Sweep;
use samples::Record::{self, Bad, Clash, Good};
use samples::{SAMPLES, Sample};

/// One sample, under one set of options, in a folder of its own.
struct Case<'a> {
    sample: &'a Sample,
    options: Options,
    folder: &'a Path,
    path: PathBuf,
}

fn for_cases(check: impl Fn(Case)) {
    for sample in SAMPLES {
        let is_by_time =
            matches!(formats::named(sample.format).unwrap().merging, Merging::ByTime(own) if own.has_steps);
        let orders = [Order::Current, Order::Written].into_iter().chain(is_by_time.then_some(Order::Step));
        for options in orders.map(|order| Options { order, ..Options::default() }) {
            println!("{} in {:?} order", sample.file, options.order);
            let folder = tempfile::tempdir().unwrap();
            let (folder, path) = (folder.path(), folder.path().join(sample.file));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            sample.companions().iter().for_each(|(name, text)| write_finished(&folder.join(name), text.as_bytes()));
            let log = sample.must_be_named().then(|| Pattern::new(sample.file));
            check(Case { sample, options: Options { log, ..options }, folder, path });
        }
    }
}

impl Case<'_> {
    fn write(&self, records: &[Record]) -> Vec<u8> {
        let bytes = (self.sample.write)(records);
        write_finished(&self.path, &bytes);
        bytes
    }

    fn numbers(&self, rows: &[Row]) -> Vec<u32> {
        rows.iter()
            .filter_map(|row| row.get(self.sample.column))
            .map(|text| text.parse::<f64>().unwrap() as u32)
            .collect()
    }

    fn under(&self, on_bad_lines: OnBadLines) -> Options {
        Options { on_bad_lines, ..self.options.clone() }
    }

    fn sweep(&self, root: &Path, last: Option<usize>, options: &Options) -> Outcome {
        let call = &Call { options: &Arc::new(options.clone()), last, cancellation: &Cancellation::default() };
        let reading = Sweep::find(root, call).unwrap().read(&Portion::Rows, call).unwrap();
        Outcome { warning: reading.notes.describe(call), ..outcome(&reading.frame) }
    }

    /// The first window of a follower, with its warning.
    fn follow(&self, size: usize, options: &Options) -> Result<Outcome, String> {
        let call =
            &Call { options: &Arc::new(options.clone()), last: Some(size), cancellation: &Cancellation::default() };
        let mut follower =
            Follower::new(&self.path, size, options, None, call.cancellation).map_err(|error| error.describe(call))?;
        Ok(Outcome { warning: follower.take_notes().describe(call), ..outcome(&follower.frame().unwrap().frame) })
    }
}

fn good(count: u32) -> Vec<Record> {
    (0..count).map(Good).collect()
}

#[test]
fn every_format_has_a_sample() {
    // Databases are read through Python, so test_archives.py holds their part of the contract.
    for format in formats::all().filter(|format| format.archive.is_none()) {
        assert!(SAMPLES.iter().any(|sample| sample.format == format.name), "{format:?} has no writer in samples.rs");
    }
}

#[test]
fn a_log_is_read_by_its_name_by_its_folder_by_its_format_and_by_its_content() {
    for_cases(|case| {
        // The file of a single metric is named after it.
        let (bytes, renamed) = (case.write(&good(5)), case.folder.join(case.sample.column));
        write_finished(&renamed, &bytes);
        let asked = Options { format: Some(case.sample.format), ..case.options.clone() };
        let mut results = vec![
            read(&case.path, None, &case.options),
            read(case.folder, None, &case.options),
            read(&renamed, None, &asked),
        ];
        if (formats::named(case.sample.format).unwrap().sniff)(&bytes) == Sniff::Yes {
            results.push(read(&renamed, None, &case.options));
        }
        results.push(Ok(case.sweep(case.folder, None, &case.options)));
        for Outcome { rows, warning, .. } in results.into_iter().map(Result::unwrap) {
            assert_eq!((case.numbers(&rows), warning), (vec![0, 1, 2, 3, 4], None));
        }
    });
}

#[test]
fn the_law_holds() {
    for_cases(|case| {
        case.write(&(0..300).map(|n| if n % 41 == 7 { Bad } else { Good(n) }).collect::<Vec<_>>());
        for (block, having) in [(13, None), (64, Some(case.sample.column.into())), (1000, None)] {
            check_law(case.folder, &Options { having, ..case.options.clone() }, block, &[0, 1, 7, 100, 1000]);
        }
    });
}

#[test]
fn a_cut_at_any_byte_costs_only_the_rows_after_it() {
    for_cases(|case| {
        let (bytes, mut most) = (case.write(&good(4)), 0);
        for cut in 0..=bytes.len() {
            write_finished(&case.path, &bytes[..cut]);
            // Only a file that is cut before its first row may be refused.
            let numbers = read(&case.path, None, &case.under(OnBadLines::Skip))
                .map_or(Vec::new(), |read| case.numbers(&read.rows));
            // A row that counted is left out again while its last number is a stump, such as `0.`.
            let is_stump = bytes[..cut].ends_with(b".");
            assert!(numbers.len() + usize::from(is_stump) >= most, "{numbers:?} at {cut}");
            assert!([0, 1, 2, 3].starts_with(&numbers), "{numbers:?} at {cut}");
            most = most.max(numbers.len());
            check_law(&case.path, &case.options, 16, &[1, 2]);
        }
        assert_eq!(most, 4);
    });
}

#[test]
fn a_compressed_log_reads_like_the_plain_one_and_a_cut_one_is_a_bad_line() {
    for_cases(|case| {
        let bytes = case.write(&good(400));
        let expected = [None, Some(3)].map(|last| read(case.folder, last, &case.options));
        fs::remove_file(&case.path).unwrap();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        gzip.write_all(&bytes).unwrap();
        let (gzip, named) =
            (gzip.finish().unwrap(), |suffix| case.folder.join(format!("{}.{suffix}", case.sample.file)));
        for (suffix, packed) in [("zst", &zstd::encode_all(&bytes[..], 0).unwrap()), ("gz", &gzip)] {
            write_finished(&named(suffix), packed);
            assert_eq!([None, Some(3)].map(|last| read(case.folder, last, &case.options)), expected, "{suffix}");
            fs::remove_file(named(suffix)).unwrap();
        }

        write_finished(&named("gz"), &gzip[..gzip.len() / 2]);
        if case.sample.is_archive() {
            return assert!(read(case.folder, None, &case.options).unwrap_err().contains("cut short"));
        }
        let Outcome { rows, warning, .. } = read(case.folder, None, &case.options).unwrap();
        assert!((100..400).contains(&rows.len()) && case.numbers(&rows).into_iter().eq(0..rows.len() as u32));
        assert!(warning.unwrap().contains("cut short"));
        assert!(read(case.folder, None, &case.under(OnBadLines::Error)).unwrap_err().contains("cut short"));
    });
}

#[test]
fn a_bad_record_is_skipped_warned_of_or_raised() {
    for_cases(|case| {
        if !case.sample.has_bad_records() {
            return;
        }
        case.write(&[Good(0), Good(1), Bad, Good(2)]);
        let readers = |policy| {
            let options = &case.under(policy);
            [read(&case.path, None, options), read(&case.path, Some(3), options), case.follow(3, options)]
        };
        for Outcome { rows, warning, .. } in readers(OnBadLines::Skip).map(Result::unwrap) {
            assert_eq!((case.numbers(&rows), warning), (vec![0, 1, 2], None));
        }
        for Outcome { rows, warning, .. } in readers(OnBadLines::Warn).map(Result::unwrap) {
            assert_eq!(case.numbers(&rows), [0, 1, 2]);
            assert!(warning.unwrap().starts_with("skipped 1 bad line:"));
        }
        readers(OnBadLines::Error)
            .into_iter()
            .for_each(|result| assert!(result.unwrap_err().contains(case.sample.file)));
    });
}

#[test]
fn of_two_keys_with_one_name_both_stay_or_a_warning_says_so() {
    for_cases(|case| {
        if !case.sample.has_clashes() {
            return;
        }
        case.write(&[Good(0), Clash(1)]);
        let Outcome { rows, warning, .. } = case.sweep(case.folder, None, &case.options);
        assert_eq!(case.numbers(&rows), [0, 1]);
        let has_both = |name: &String| {
            ["1.0", "2.0"].map(|value| rows.iter().any(|row| row.get(name).is_some_and(|own| own == value)))
                == [true; 2]
        };
        assert!(
            warning.is_some_and(|warning| warning.contains("later")) || rows.iter().flat_map(Row::keys).any(has_both)
        );
    });
}

#[test]
fn a_follower_holds_the_tail_and_hands_over_each_row_once() {
    for_cases(|case| {
        let (options, cancellation) =
            (Options { clock: Clock::manual(), ..case.options.clone() }, &Cancellation::default());
        let mut follower = Follower::new(case.folder, 3, &options, None, cancellation).unwrap();
        let (mut written, mut handed) = (Vec::new(), Vec::new());
        for count in [0, 1, 2, 7, 8, 30, 31] {
            // A stream grows, and a document is written anew. Either is met half way, too.
            let bytes = (case.sample.write)(&good(count));
            let kept =
                if bytes.starts_with(&written) { written.len() } else { File::create(&case.path).map(|_| 0).unwrap() };
            let mut file = File::options().create(true).append(true).open(&case.path).unwrap();
            for half in bytes[kept..].chunks((bytes.len() - kept) / 2 + 1) {
                file.write_all(half).unwrap();
                file.set_modified(options.clock.now() - Duration::from_secs(1)).unwrap();
                follower.fetch(cancellation).unwrap();
                handed.extend(case.numbers(&outcome(&follower.take_rows().unwrap().frame).rows));
            }
            written = bytes;
            follower = Follower::new(case.folder, 3, &options, Some(&follower.progress()), cancellation).unwrap();
            let window = outcome(&follower.frame().unwrap().frame).rows;
            assert_eq!((case.numbers(&window), follower.rewrites()), (last(&handed, 3).to_vec(), 0));
            assert_eq!(window, read(case.folder, Some(3), &options).unwrap().rows);
            assert!(handed.iter().copied().eq(0..count));
        }
    });
}

#[test]
fn a_bucket_gives_what_a_folder_gives() {
    for_cases(|case| {
        case.write(&good(50));
        let (url, remote) =
            (Path::new(bucket::URL), Options { store: bucket::store_of(case.folder), ..case.options.clone() });
        for last in [None, Some(1), Some(7)] {
            assert_eq!(read(url, last, &remote), read(case.folder, last, &case.options));
            assert_eq!(case.sweep(url, last, &remote), case.sweep(case.folder, last, &case.options));
        }
    });
}
