//! Holds any bytes to the law as an event file.

#![no_main]

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes()
}

// No fuzzer guesses a checksum, so the input is cut into payloads, which are framed here. One in sixteen is not.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = Vec::new();
    for payload in bytes.split(|&byte| byte == 0xFE) {
        let len = (payload.len() as u64).to_le_bytes();
        let framed = [&len[..], &checksum(&len), payload, &checksum(payload)].concat();
        file.extend(if payload.len() % 16 == 15 { &framed[..framed.len() / 2] } else { &framed });
    }
    runtail_fuzz::check_log("events.out.tfevents.1", &file);
});
