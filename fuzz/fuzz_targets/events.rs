#![no_main]

#[allow(dead_code)]
#[path = "../../tests/law/tfrecord.rs"]
mod tfrecord;

use runtail::call::{Options, Order};

// No fuzzer guesses a checksum, so the input is cut into payloads, which are framed here. One in sixteen is torn.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = Vec::new();
    for payload in bytes.split(|&byte| byte == 0xFE) {
        let framed = tfrecord::framed(payload);
        file.extend(if payload.len() % 16 == 15 { &framed[..framed.len() / 2] } else { &framed });
    }
    let order = [Order::Step, Order::Written, Order::Current][bytes.len() % 3];
    runtail_fuzz::check_log_with("events.out.tfevents.1", &file, &Options { order, ..Options::default() });
});
