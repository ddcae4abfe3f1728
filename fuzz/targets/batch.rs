//! Batch bodies, in all three encodings.
#![no_main]

use bloomfilter::server::http::batch::Encoding;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if let Ok(keys) = Encoding::Packed.parse(body) {
        let packed = keys.iter().map(|key| [&(key.len() as u32).to_le_bytes()[..], key].concat());
        assert_eq!(packed.collect::<Vec<_>>().concat(), body);
    }

    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if let Ok(keys) = Encoding::Lines.parse(body) {
        let lines = text.split(|byte| b"\r\n".contains(byte));
        assert_eq!(keys, lines.filter(|line| !line.trim_ascii().is_empty()).collect::<Vec<_>>());
    }

    let parsed = Encoding::Json.parse(body);
    // Another reading of the same JSON, where its numbers are not too long for that.
    let key_of = |value: &Value| match value {
        Value::String(text) => Some(text.clone().into_bytes()),
        Value::Number(number) => number.as_i128().map(|number| number.to_string().into_bytes()),
        _ => None,
    };
    let values = serde_json::from_slice::<Vec<Value>>(text).ok();
    if let Some(keys) = values.and_then(|all| all.iter().map(key_of).collect::<Option<Vec<_>>>()) {
        assert_eq!(parsed.unwrap(), keys);
    }
});
