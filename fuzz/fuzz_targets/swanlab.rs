#![no_main]

#[allow(dead_code)]
#[path = "../../tests/law/run_file.rs"]
mod run_file;

use run_file::{BLOCK, field, scalar, swanlab_file};

// No fuzzer guesses a checksum, so the input is cut into records, which are framed here. Its first bytes say where
// the first block ends among them, which byte is damaged, and how much of the file's end is missing.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((head, records)) = bytes.split_first_chunk() else { return };
    let [room, damaged, missing] = head.map(usize::from);
    let record = |bytes: &[u8]| match bytes {
        [0, message @ ..] => field(13, message),
        [1, step, key @ ..] => scalar(key, usize::from(step % 4), 0.5),
        [2, point @ ..] => [br#"{"model_type": "Scalar", "data": {"key": "a", "metric": "#, point, b"}}"].concat(),
        _ => bytes.to_vec(),
    };
    let filler = field(16, &vec![b'x'; BLOCK - 19 - room]);
    let mut file = swanlab_file([filler].into_iter().chain(records.split(|&byte| byte == 0xFE).map(record)));
    let len = file.len();
    file[len - 1 - damaged] ^= u8::from(damaged > 0);
    runtail_fuzz::check_log("run-abc.swanlab", &file[..len - missing]);
});
