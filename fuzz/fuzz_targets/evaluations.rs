#![no_main]

#[path = "../../tests/contract/archive.rs"]
mod archive;

use archive::{npy, npz};

const NAMES: [&str; 4] = ["timesteps", "results", "ep_lengths", "successes"];
const DTYPES: [&str; 8] = ["<i8", "<f8", "|b1", ">f4", "<f2", "|u1", "<U1", "|O"];

// No fuzzer guesses a checksum, so most inputs are cut into arrays, which are packed here. Some of those get a header.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let array = |bytes: &[u8]| match *bytes {
        [dtype @ ..8, rows, ref data @ ..] => npy(DTYPES[usize::from(dtype)], &format!("({},)", rows % 4), data),
        [dtype @ ..16, size, ref data @ ..] => {
            npy(DTYPES[usize::from(dtype - 8)], &format!("({}, {})", size % 4, size / 64), data)
        }
        [16, ref shape @ ..] => npy("|u1", &String::from_utf8_lossy(shape), &[0; 8]),
        _ => bytes.to_vec(),
    };
    let archive = match bytes {
        [b'P', b'K', ..] => bytes.to_vec(),
        _ => npz(NAMES.into_iter().zip(bytes.split(|&byte| byte == 0xFE).map(array))),
    };
    runtail_fuzz::check_log("evaluations.npz", &archive);
});
