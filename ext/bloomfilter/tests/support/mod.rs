#![allow(dead_code, reason = "each test file uses its own part")]

#[path = "../../src/testing.rs"]
pub mod testing;

use std::path::PathBuf;
use std::sync::Arc;

use bloomfilter::filter::{Budget, Filter, Options, Scheme};
use bloomfilter::storage::snapshot::{Encoder, Format};

pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../spec/fixtures", name].iter().collect()
}

pub fn sized(capacity: u64, error_rate: f64) -> Options {
    Options { capacity: Some(capacity), error_rate: Some(error_rate), ..Options::default() }
}

pub fn exact(scheme: Scheme, bits: u64, hashes: u64) -> Options {
    Options { scheme: Some(scheme), bits: Some(bits), hashes: Some(hashes), ..Options::default() }
}

pub fn filter_of(options: Options, keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Filter {
    let filter = Filter::new(options.plan().unwrap(), &Budget::unlimited()).unwrap();
    keys.into_iter().for_each(|key| _ = filter.add(key.as_ref()));
    filter
}

pub fn dump(filter: &Arc<Filter>, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::copy(filter.clone(), format).unwrap().write_to(&mut bytes).unwrap();
    bytes
}

pub fn numbers(range: std::ops::Range<u64>) -> impl Iterator<Item = String> {
    range.map(|number| number.to_string())
}
