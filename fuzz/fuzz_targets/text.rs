#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    runtail_fuzz::check_log("slurm-1.out", bytes);
});
