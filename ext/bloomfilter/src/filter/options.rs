//! What a user asks for, checked and turned into a plan for a filter.

use std::f64::consts::LN_2;
use std::fmt;
use std::str::FromStr;

use super::shape::Shape;
use super::{model, sizing};
use crate::error::ensure;
use crate::{Error, Result};

pub const DEFAULT_ERROR_RATE: f64 = 0.001;
pub const MIN_ERROR_RATE: f64 = 1e-18;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "server", derive(serde::Deserialize, serde::Serialize))]
#[cfg_attr(feature = "server", serde(rename_all = "lowercase"))]
pub enum Scheme {
    #[default]
    Xxh3,
    Md6,
}

impl fmt::Display for Scheme {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Xxh3 => "xxh3",
            Self::Md6 => "md6",
        })
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [Self::Xxh3, Self::Md6].into_iter().find(|scheme| scheme.to_string() == name);
        known.ok_or_else(|| Error::Argument(format!("scheme must be xxh3 or md6, not {name:?}")))
    }
}

/// The keywords of `BloomFilter.new`, each `None` unless it was given.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "server", derive(serde::Deserialize))]
#[cfg_attr(feature = "server", serde(deny_unknown_fields))]
pub struct Options {
    pub capacity: Option<u64>,
    pub error_rate: Option<f64>,
    pub bits: Option<u64>,
    pub hashes: Option<u64>,
    pub scheme: Option<Scheme>,
    pub seed: Option<u64>,
}

/// How many keys a filter is meant for, and its error rate when it has them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub capacity: u64,
    pub error_rate: f64,
}

impl Target {
    pub fn new(capacity: u64, error_rate: f64) -> Result<Self> {
        ensure!(capacity > 0, Argument, "capacity must be at least 1");
        ensure!(
            (MIN_ERROR_RATE..1.0).contains(&error_rate),
            Argument,
            "error_rate must be at least {MIN_ERROR_RATE:e} and below 1, not {error_rate:?}"
        );
        Ok(Self { capacity, error_rate })
    }
}

/// Everything about a filter but its bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub shape: Shape,
    pub seed: u64,
    /// `None` when the filter was given an exact size.
    pub asked: Option<Target>,
}

impl Plan {
    /// What was asked for, or else the load that sets half of the bits.
    pub fn target(&self) -> Target {
        self.asked.unwrap_or_else(|| {
            let keys = (self.shape.bits() as f64 * LN_2 / f64::from(self.shape.hashes())).max(1.0);
            let capacity = keys as u64;
            Target { capacity, error_rate: model::error_rate(&self.shape, capacity as f64) }
        })
    }
}

impl Options {
    pub fn plan(&self) -> Result<Plan> {
        let scheme = self.scheme.unwrap_or_default();
        let seed = self.seed.unwrap_or(0);
        ensure!(scheme == Scheme::Xxh3 || seed == 0, Argument, "the md6 scheme takes no seed");
        match (self.capacity, self.error_rate, self.bits, self.hashes) {
            (Some(capacity), error_rate, None, None) => {
                let asked = Target::new(capacity, error_rate.unwrap_or(DEFAULT_ERROR_RATE))?;
                let shape = sizing::shape_for(scheme, capacity, asked.error_rate)?;
                Ok(Plan { shape, seed, asked: Some(asked) })
            }
            (None, None, Some(bits), Some(hashes)) => {
                Ok(Plan { shape: Shape::exact(scheme, bits, hashes)?, seed, asked: None })
            }
            _ => Err(Error::Argument(
                "give either capacity (and error_rate if you like), or both bits and hashes".into(),
            )),
        }
    }

    /// The plan for a rebuild of `old`: whatever is not given stays as it is.
    pub fn replan(&self, old: &Plan) -> Result<Plan> {
        let scheme = self.scheme.unwrap_or(old.shape.scheme());
        let same_scheme = scheme == old.shape.scheme();
        let seed = self.seed.or(same_scheme.then_some(old.seed));
        let mut options = Self { scheme: Some(scheme), seed, ..*self };
        let by_target = self.capacity.is_some() || self.error_rate.is_some();
        let by_size = self.bits.is_some() || self.hashes.is_some();
        if by_target || (!by_size && old.asked.is_some()) {
            let target = old.target();
            options.capacity.get_or_insert(target.capacity);
            options.error_rate.get_or_insert(target.error_rate.max(MIN_ERROR_RATE));
        } else {
            options.bits.get_or_insert(old.shape.bits());
            options.hashes.get_or_insert(old.shape.hashes().into());
        }
        let plan = options.plan()?;
        // The stored shape outlives changes to sizing, so that the filter still merges with its kin.
        let unchanged = same_scheme && !by_size && plan.asked == old.asked;
        Ok(if unchanged { Plan { shape: old.shape, ..plan } } else { plan })
    }

    /// Whether someone who asks for these options may use a filter made to `plan`. Size does not
    /// count: a larger capacity waits for the next rebuild.
    pub fn admit(&self, plan: &Plan) -> Result<()> {
        let (scheme, seed) = (plan.shape.scheme(), plan.seed);
        let asked = self.scheme.unwrap_or(scheme);
        ensure!(asked == scheme, Incompatible, "the filter's scheme is {scheme}, not {asked}");
        let asked = self.seed.unwrap_or(seed);
        ensure!(asked == seed, Incompatible, "the filter's seed is {seed}, not {asked}");
        Ok(())
    }
}
