//! Keys to digests. A digest is all that a filter needs of a key, and all that a journal keeps.

use std::borrow::Cow;

use super::{classic, lines};

/// Filters with equal hashers can share digests, whatever their sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hasher {
    Xxh3 { seed: u64 },
    Md6 { bits: u16 },
}

impl Hasher {
    /// Bytes in one digest.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Self::Xxh3 { .. } => 16,
            Self::Md6 { bits } => bits.div_ceil(8).into(),
        }
    }

    #[inline(always)]
    pub fn with_digest<T>(self, key: &[u8], then: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            Self::Xxh3 { seed } => then(&lines::digest(seed, key).to_le_bytes()),
            Self::Md6 { bits } => then(&classic::digest(bits, key)[..self.width()]),
        }
    }
}

/// The digests of a batch of keys, end to end.
#[derive(Clone, Debug)]
pub struct Digests {
    hasher: Hasher,
    bytes: Vec<u8>,
}

impl Digests {
    pub fn with_capacity(hasher: Hasher, keys: usize) -> Self {
        Self { hasher, bytes: Vec::with_capacity(keys * hasher.width()) }
    }

    pub fn of(hasher: Hasher, keys: &[impl AsRef<[u8]>]) -> Self {
        let mut digests = Self::with_capacity(hasher, keys.len());
        keys.iter().for_each(|key| digests.push(key.as_ref()));
        digests
    }

    #[inline(always)]
    pub fn push(&mut self, key: &[u8]) {
        self.hasher.with_digest(key, |digest| self.bytes.extend_from_slice(digest));
    }

    /// These digests of `keys` if `hasher` made them, and otherwise new ones.
    pub fn for_hasher(&self, hasher: Hasher, keys: &[impl AsRef<[u8]>]) -> Cow<'_, Self> {
        if hasher == self.hasher { Cow::Borrowed(self) } else { Cow::Owned(Self::of(hasher, keys)) }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }
}
