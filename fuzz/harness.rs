//! Holds the law on whatever bytes the fuzzer makes: forward against backward, and fast paths against plain ones.

#[path = "../tests/law/check.rs"]
pub mod check;

use runtail::call::Options;

pub fn check_log(name: &str, bytes: &[u8]) {
    check_log_with(name, bytes, &Options::default());
}

pub fn check_log_with(name: &str, bytes: &[u8], options: &Options) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    check::write_finished(&path, bytes);
    // Blocks grow with the input, or a long one would spend its time on starting threads.
    let block = 8 + bytes.len() % 61 + bytes.len() / 32;
    check::check_law(&path, options, block, &[1, 2 + bytes.len() % 5]);
}
