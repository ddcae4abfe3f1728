//! Classic snapshots, with and without our trailer.
#![no_main]

use bloomfilter_fuzz::{check_snapshot, seal};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check_snapshot(input);
    let mut bytes = input.to_vec();
    seal(&mut bytes, input.len().saturating_sub(8));
    check_snapshot(&bytes);
});
