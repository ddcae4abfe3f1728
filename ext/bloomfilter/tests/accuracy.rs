//! Error rates, memory and estimates, measured with fixed keys.

mod support;

use bloomfilter::filter::{Options, Scheme, model};
use proptest::prelude::*;
use support::*;

fn false_positives(options: Options, probes: u64) -> f64 {
    let filter = filter_of(options, numbers(0..options.capacity.unwrap()));
    let absent = (0..probes).map(|probe| (u64::MAX - probe).to_le_bytes());
    absent.filter(|key| filter.may_contain(key)).count() as f64
}

fn assert_rate_holds(options: Options, probes: u64) {
    let (found, expected) =
        (false_positives(options, probes), probes as f64 * options.error_rate.unwrap());
    assert!(found <= expected + 3.0 * expected.sqrt(), "{found} for {expected} in {options:?}");
}

#[test]
fn the_error_rate_holds_at_capacity() {
    for capacity in [1, 10, 100, 1000, 10_000, 300_000] {
        for (rate, probes) in [(0.5, 100_000), (0.1, 100_000), (1e-2, 500_000), (1e-3, 2_000_000)] {
            assert_rate_holds(sized(capacity, rate), probes);
        }
    }
    assert_rate_holds(Options { scheme: Some(Scheme::Md6), ..sized(3400, 1e-2) }, 50_000);
}

#[test]
fn small_filters_have_no_error_floor() {
    for capacity in [10, 100, 1000] {
        assert_rate_holds(sized(capacity, 1e-6), 30_000_000);
    }
}

#[test]
fn an_unlucky_small_filter_is_rare() {
    let over = (0..200).filter(|&seed| {
        false_positives(Options { seed: Some(seed), ..sized(500, 1e-2) }, 100_000) > 1050.0
    });
    assert!(over.count() <= 1);
}

#[test]
fn the_model_predicts_what_is_measured() {
    for rate in [1e-1, 1e-2, 1e-3] {
        let options = sized(500_000, rate);
        let predicted = model::error_rate(&options.plan().unwrap().shape, 500_000.0);
        let measured = false_positives(options, 10_000_000) / 1e7;
        assert!((measured / predicted - 1.0).abs() < 0.04, "{measured} for {predicted}");
    }
}

#[test]
fn the_size_estimate_is_within_one_percent() {
    for rate in [1e-1, 1e-3, 1e-6] {
        for keys in [100_000, 200_000] {
            let estimate = filter_of(sized(200_000, rate), numbers(0..keys)).approx_size();
            assert!((estimate / keys as f64 - 1.0).abs() < 0.01, "{estimate} for {keys}");
        }
    }
}

proptest! {
    #![proptest_config(testing::seeded(2000))]

    #[test]
    fn memory_is_within_six_percent_of_the_optimum(digits in 4.0..11.0f64, zeros in 1.0..9.0f64) {
        let (capacity, rate) = (10f64.powf(digits) as u64, 10f64.powf(-zeros));
        let bits = sized(capacity, rate).plan().unwrap().shape.bits() as f64;
        prop_assert!(bits <= 1.06 * model::optimum_bits(capacity as f64, rate));
    }

    #[test]
    fn every_allowed_target_has_a_shape(digits in 0.0..9.0f64, zeros in 0.000_001..18.0f64) {
        let (capacity, rate) = (10f64.powf(digits) as u64, 10f64.powf(-zeros));
        let shape = sized(capacity, rate).plan().unwrap().shape;
        prop_assert!(model::error_rate(&shape, capacity as f64) <= rate);
    }
}
