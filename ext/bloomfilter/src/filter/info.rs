//! What a filter reports about itself.

use super::{Filter, Kind, Layer, Scheme, model};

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
    /// Whether it holds more keys than it was made for.
    #[cfg_attr(feature = "server", serde(skip))]
    pub overfull: bool,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.live().all(|layer| layer.set_bits() == 0)
    }

    pub fn bytes(&self) -> u64 {
        self.layers().map(|layer| self.plan.bytes_of(layer.shape())).sum()
    }

    /// An estimate of how many different keys it holds.
    pub fn approx_size(&self) -> f64 {
        let staying = |layer: &Layer| (keys_in(layer) - layer.label().moved_on as f64).max(0.0);
        self.live().map(staying).fold(0.0, |sum, keys| sum + keys)
    }

    pub fn info(&self) -> Info {
        let (kind, target, keys) = (self.plan.kind, self.plan.target(), self.approx_size());
        let bits = self.layers().map(|layer| layer.shape().bits()).sum();
        let rates = self.live().map(|layer| model::error_rate(layer.shape(), keys_in(layer)));
        let current_error_rate = rates.fold(0.0, |any, rate| any + rate * (1.0 - any));
        Info {
            kind: kind.name(),
            scheme: self.plan.shape.scheme(),
            seed: self.plan.seed,
            ttl: kind.ttl().map(|ttl| ttl.seconds()),
            bits,
            hashes: self.newest.shape().hashes(),
            capacity: target.capacity,
            error_rate: target.error_rate,
            approx_size: keys.is_finite().then_some(keys),
            fill_ratio: (self.live().map(Layer::set_bits).sum::<u64>() as f64 / bits as f64)
                .min(1.0),
            current_error_rate,
            bytes: self.bytes(),
            overfull: match kind {
                Kind::Growing => false,
                // Its window is longer than the ttl that its capacity is for.
                Kind::Expiring(_) => current_error_rate > target.error_rate,
                Kind::Fixed | Kind::Counting => keys.round() > target.capacity as f64,
            },
        }
    }
}

fn keys_in(layer: &Layer) -> f64 {
    model::keys_for(layer.shape(), layer.set_bits())
}
