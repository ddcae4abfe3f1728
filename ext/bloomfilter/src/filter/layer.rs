//! One bit array, and the count of its set bits.
//!
//! Any number of threads may read while one writes. Writers use plain stores, since a locked OR
//! costs several times as much, so the owner must let only one thread write at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::shape::Shape;
use super::words::{Budget, Words};
use crate::Result;

/// How far a batch prefetches ahead of the key it is working on.
const AHEAD: usize = 16;

pub struct Layer {
    shape: Shape,
    array: Words,
    set_bits: AtomicU64,
}

impl Layer {
    pub fn new(shape: Shape, budget: &Budget) -> Result<Self> {
        Ok(Self { shape, array: Words::zeroed(shape.bytes(), budget)?, set_bits: 0.into() })
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn budget(&self) -> &Budget {
        self.array.budget()
    }

    pub fn set_bits(&self) -> u64 {
        self.set_bits.load(Relaxed)
    }

    #[inline(always)]
    pub fn contains(&self, digest: &[u8]) -> bool {
        match &self.shape {
            Shape::Lines(shape) => shape.contains(&self.array, wide(digest)),
            Shape::Classic(shape) => shape.contains(&self.array, digest),
        }
    }

    /// Returns whether it changed a bit.
    #[inline(always)]
    pub fn insert(&self, digest: &[u8]) -> bool {
        let changed = match &self.shape {
            Shape::Lines(shape) => shape.insert(&self.array, wide(digest)),
            Shape::Classic(shape) => shape.insert(&self.array, digest),
        };
        self.count(changed);
        changed > 0
    }

    /// Calls `visit` for each of the digests, once its part of the array is on its way to the cache.
    #[inline(always)]
    pub fn each_prefetched(&self, digests: &[u8], mut visit: impl FnMut(&[u8])) {
        match self.shape {
            Shape::Lines(shape) => {
                let prefetch = |digest: &[u8]| shape.prefetch(&self.array, wide(digest));
                pipeline(digests, 16, prefetch, &mut visit);
            }
            Shape::Classic(shape) => {
                let prefetch = |digest: &[u8]| shape.prefetch(&self.array, digest);
                pipeline(digests, self.shape.hasher(0).width(), prefetch, &mut visit);
            }
        }
    }

    pub fn words(&self) -> &[AtomicU64] {
        self.array.as_flattened()
    }

    /// ORs `words` in, from word `start` on. Pages that gain nothing are not written.
    pub fn or_words(&self, start: usize, words: impl Iterator<Item = u64>) {
        let mut changed = 0;
        for (ours, theirs) in self.words()[start..].iter().zip(words).filter(|pair| pair.1 != 0) {
            let before = ours.load(Relaxed);
            ours.store(before | theirs, Relaxed);
            changed += u64::from((theirs & !before).count_ones());
        }
        self.count(changed);
    }

    pub fn read_words(&self, range: Range<usize>) -> impl Iterator<Item = u64> {
        self.words()[range].iter().map(|word| word.load(Relaxed))
    }

    pub fn all_words(&self) -> impl Iterator<Item = u64> {
        self.read_words(0..self.words().len())
    }

    #[inline(always)]
    fn count(&self, changed: u64) {
        self.set_bits.store(self.set_bits() + changed, Relaxed);
    }
}

#[inline(always)]
fn wide(digest: &[u8]) -> u128 {
    u128::from_le_bytes(digest.try_into().expect("an xxh3 digest has 16 bytes"))
}

#[inline(always)]
fn pipeline(digests: &[u8], width: usize, prefetch: impl Fn(&[u8]), visit: &mut impl FnMut(&[u8])) {
    let mut ahead = digests.chunks_exact(width);
    ahead.by_ref().take(AHEAD).for_each(&prefetch);
    for digest in digests.chunks_exact(width) {
        if let Some(later) = ahead.next() {
            prefetch(later);
        }
        visit(digest);
    }
}
