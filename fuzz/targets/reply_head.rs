//! The head of a reply, as the Ruby client reads it. replies.rb covers the rest of a reply.
#![no_main]

use bloomfilter::protocol::reply::Head;

libfuzzer_sys::fuzz_target!(|received: &[u8]| {
    if let Ok(Some(head)) = Head::parse(received) {
        // It is the same however the bytes were split in transit.
        assert_eq!(Head::parse(&received[..head.bytes]).unwrap(), Some(head));
        assert_eq!(Head::parse(&received[..head.bytes - 1]).unwrap(), None);
    }
});
