//! Where bits go. A failure here means that stored filters would lose keys.

mod support;

use std::collections::BTreeSet;

use bloomfilter::filter::{Scheme, Shape};
use proptest::prelude::*;
use serde_json::Value;
use support::*;

fn positions(shape: Shape, seed: u64, key: &[u8]) -> Vec<u64> {
    shape.hasher(seed).with_digest(key, |digest| match shape {
        Shape::Classic(classic) => classic.positions(digest).collect(),
        Shape::Lines(lines) => {
            let mut all = Vec::new();
            lines.each_line(u128::from_le_bytes(digest.try_into().unwrap()), |line, picks| {
                picks.for_each(|bit| all.push((line * 512 + bit) as u64));
            });
            all
        }
    })
}

fn check_vectors(scheme: Scheme, file: &str, count: usize) {
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(fixture(file)).unwrap()).unwrap();
    assert_eq!(cases.len(), count);
    for case in cases {
        let number = |name: &str| case[name].as_u64().unwrap_or(0);
        let hex = case["key_hex"].as_str().unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let key: Vec<u8> = (0..hex.len()).step_by(2).map(byte).collect();
        let shape = Shape::exact(scheme, number("bits"), number("hashes")).unwrap();
        assert_eq!(
            Value::from(positions(shape, number("seed"), &key)),
            case["positions"],
            "{case}"
        );
    }
}

#[test]
fn md6_matches_the_classic_server() {
    check_vectors(Scheme::Md6, "classic/positions.json", 36);
}

#[test]
fn xxh3_matches_its_golden_vectors() {
    check_vectors(Scheme::Xxh3, "v1/positions.json", 48);
}

#[test]
fn positions_cover_the_whole_of_a_filter_past_32_bits() {
    for bits in [1 << 32, (1 << 32) + 512, 1 << 40] {
        let shape = Shape::exact(Scheme::Xxh3, bits, 7).unwrap();
        let mut sixteenths = [0; 16];
        for key in numbers(0..16_000) {
            sixteenths[(positions(shape, 0, key.as_bytes())[0] / (shape.bits() / 16)) as usize] +=
                1;
        }
        assert!(sixteenths.iter().all(|count| (850..1150).contains(count)), "{sixteenths:?}");
    }
}

proptest! {
    #![proptest_config(testing::seeded(2000))]

    #[test]
    fn a_keys_lines_are_distinct_and_in_one_region(
        bits in prop_oneof![1u64..40_000, 1u64..1 << 44],
        hashes in 1u64..=64,
        key: Vec<u8>,
    ) {
        let shape = Shape::exact(Scheme::Xxh3, bits, hashes).unwrap();
        let Shape::Lines(lines) = shape else { unreachable!() };
        let all = positions(shape, 0, &key);
        let count = |unit: u64| all.iter().map(|bit| bit / unit).collect::<BTreeSet<_>>().len();
        prop_assert!(shape.bits() >= bits && all.iter().all(|&bit| bit < shape.bits()));
        prop_assert_eq!(all.len() as u64, hashes);
        prop_assert_eq!(count(512), usize::from(lines.key_lines()));
        prop_assert_eq!(count(512 * u64::from(lines.region_lines())), 1);
    }
}
