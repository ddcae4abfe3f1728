//! The size and scheme of one bit array.

use super::classic::{self, Classic};
use super::digest::Hasher;
use super::lines::{self, LINE_BITS, Lines};
use super::{MAX_BITS, Scheme};
use crate::Result;
use crate::error::ensure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Lines(Lines),
    Classic(Classic),
}

impl Shape {
    /// The smallest shape of the scheme that has at least `bits` bits.
    pub fn exact(scheme: Scheme, bits: u64, hashes: u64) -> Result<Self> {
        ensure!(
            (1..=MAX_BITS).contains(&bits),
            Argument,
            "bits must be from 1 to 2^48, not {bits}"
        );
        let classic_bits = bits.max(classic::MIN_BITS).next_power_of_two();
        let most = match scheme {
            Scheme::Xxh3 => lines::MAX_HASHES,
            Scheme::Md6 => Classic::most_hashes(classic_bits),
        };
        ensure!(
            (1..=most.into()).contains(&hashes),
            Argument,
            "hashes must be from 1 to {most} for {bits} bits in the {scheme} scheme, not {hashes}"
        );
        let hashes = hashes as u8;
        match scheme {
            Scheme::Xxh3 => {
                let key_lines = hashes.div_ceil(lines::MAX_LINE_HASHES);
                Lines::at_least(bits.div_ceil(LINE_BITS), key_lines, hashes).map(Self::Lines)
            }
            Scheme::Md6 => Classic::new(classic_bits, hashes).map(Self::Classic),
        }
    }

    #[inline]
    pub fn scheme(&self) -> Scheme {
        match self {
            Self::Lines(_) => Scheme::Xxh3,
            Self::Classic(_) => Scheme::Md6,
        }
    }

    pub fn bits(&self) -> u64 {
        match self {
            Self::Lines(shape) => shape.lines() * LINE_BITS,
            Self::Classic(shape) => shape.bits(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bits().div_ceil(8)
    }

    pub fn hashes(&self) -> u8 {
        match self {
            Self::Lines(shape) => shape.hashes(),
            Self::Classic(shape) => shape.hashes(),
        }
    }

    #[inline]
    pub fn hasher(&self, seed: u64) -> Hasher {
        match self {
            Self::Lines(_) => Hasher::Xxh3 { seed },
            Self::Classic(shape) => Hasher::Md6 { bits: shape.digest_bits() },
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}, {} bits, {} hashes", self.scheme(), self.bits(), self.hashes())?;
        match self {
            Self::Lines(shape) => write!(out, " over {} lines", shape.key_lines()),
            Self::Classic(_) => Ok(()),
        }
    }
}
