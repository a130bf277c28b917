#![no_main]

#[allow(dead_code)]
#[path = "../../tests/law/run_file.rs"]
mod run_file;

use run_file::{BLOCK, field, run_file};

// No fuzzer guesses a checksum, so the input is cut into records, which are framed here. Its first bytes say where
// the first block ends among them, which byte is damaged, and how much of the file's end is missing.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(([room, damaged, missing], records)) =
        bytes.split_first_chunk().map(|(head, rest)| (head.map(usize::from), rest))
    else {
        return;
    };
    let record = |bytes: &[u8]| match bytes {
        [0, item @ ..] => field(2, &field(1, item)),
        [1, key, json @ ..] => field(2, &field(1, &[field(2, &[*key]), field(16, json)].concat())),
        _ => bytes.to_vec(),
    };
    let filler = field(13, &vec![b'x'; BLOCK - 18 - room]);
    let (mut file, _) = run_file([filler].into_iter().chain(records.split(|&byte| byte == 0xFE).map(record)));
    let len = file.len();
    file[len - 1 - damaged] ^= u8::from(damaged > 0);
    runtail_fuzz::check_log("run-abc.wandb", &file[..len - missing]);
});
