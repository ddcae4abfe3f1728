//! What a filter reports about itself.

use super::{Filter, Scheme, model};

#[derive(Clone, Debug)]
#[cfg_attr(feature = "server", derive(serde::Serialize))]
pub struct Info {
    pub kind: &'static str,
    pub scheme: Scheme,
    pub seed: u64,
    pub ttl: Option<f64>,
    pub bits: u64,
    pub hashes: u8,
    pub capacity: u64,
    pub error_rate: f64,
    /// `None` once every bit is set, since JSON has no infinity.
    pub approx_size: Option<f64>,
    pub fill_ratio: f64,
    pub current_error_rate: f64,
    pub bytes: u64,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.layer.set_bits() == 0
    }

    pub fn bytes(&self) -> u64 {
        self.plan.shape.bytes()
    }

    /// An estimate of how many different keys were added.
    pub fn approx_size(&self) -> f64 {
        model::keys_for(&self.plan.shape, self.layer.set_bits())
    }

    pub fn info(&self) -> Info {
        let (shape, target, keys) = (&self.plan.shape, self.plan.target(), self.approx_size());
        Info {
            kind: "fixed",
            scheme: shape.scheme(),
            seed: self.plan.seed,
            ttl: None,
            bits: shape.bits(),
            hashes: shape.hashes(),
            capacity: target.capacity,
            error_rate: target.error_rate,
            approx_size: keys.is_finite().then_some(keys),
            fill_ratio: (self.layer.set_bits() as f64 / shape.bits() as f64).min(1.0),
            current_error_rate: model::error_rate(shape, keys),
            bytes: self.bytes(),
        }
    }
}

impl Info {
    /// Whether it holds more keys than it was made for.
    pub fn is_overfull(&self) -> bool {
        self.approx_size.is_none_or(|keys| keys > self.capacity as f64 && keys >= 2.0)
    }
}
