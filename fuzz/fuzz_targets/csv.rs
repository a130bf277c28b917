#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    runtail_fuzz::check_log(if bytes.starts_with(b"#") { "monitor.csv" } else { "progress.csv" }, bytes);
});
