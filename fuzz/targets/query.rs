//! A request's path and query string.
#![no_main]

use actix_http::Method;
use bloomfilter::protocol::check_name;
use bloomfilter::server::http::{query, route};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let escaped = format!("x=1&E={}&e=2", percent_encode(input, NON_ALPHANUMERIC));
    assert_eq!(query::value(&escaped, "e").unwrap(), input);

    let target = String::from_utf8_lossy(input);
    let (path, text) = target.split_once('?').unwrap_or((&target, &target));
    let named = |part: &&str| part.starts_with("e=") || part.starts_with("E=");
    match (query::value(text, "e"), text.split('&').find(named)) {
        (Some(key), Some(part)) if !part.contains(['%', '+']) => {
            assert_eq!(key, &part.as_bytes()[2..])
        }
        (key, part) => assert_eq!(key.is_some(), part.is_some()),
    }
    for method in [Method::GET, Method::POST, Method::PUT, Method::DELETE] {
        if let Ok((_, address)) = route::find(&method, path) {
            check_name(address.name.as_bytes()).unwrap();
        }
    }
});
