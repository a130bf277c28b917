//! Holds any bytes to the law as JSON lines.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| runtail_fuzz::check_log("result.json", bytes));
