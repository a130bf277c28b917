//! Holds any bytes to the law as a table, or as a monitor if they start with a comment.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    runtail_fuzz::check_log(if bytes.starts_with(b"#") { "monitor.csv" } else { "progress.csv" }, bytes);
});
