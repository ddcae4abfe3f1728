//! One bit array, and the count of its set bits.
//!
//! Any number of threads may read while one writes. Writers use plain stores, since a locked OR
//! costs several times as much, so the owner must let only one thread write at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::shape::Shape;
use super::words::{Budget, Words};
use super::{classic, lines};
use crate::Result;

/// A batch prefetches this many keys in one go, a burst ahead of those it is working on. Spread
/// among the probes, too few prefetches are in flight to overlap their TLB misses.
const BURST: usize = 64;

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
    pub fn may_contain(&self, seed: u64, key: &[u8]) -> bool {
        match &self.shape {
            Shape::Lines(shape) => shape.contains(&self.array, lines::digest(seed, key)),
            Shape::Classic(shape) => {
                shape.contains(&self.array, &classic::digest(shape.digest_bits(), key))
            }
        }
    }

    /// Returns whether it changed a bit.
    #[inline(always)]
    pub fn add(&self, seed: u64, key: &[u8]) -> bool {
        let changed = match &self.shape {
            Shape::Lines(shape) => shape.insert(&self.array, lines::digest(seed, key)),
            Shape::Classic(shape) => {
                shape.insert(&self.array, &classic::digest(shape.digest_bits(), key))
            }
        };
        self.count(changed);
        changed > 0
    }

    /// Answers [`Self::may_contain`] for each of the digests.
    #[inline]
    pub fn contains_each(&self, digests: &[u8], answer: impl FnMut(bool)) {
        self.each::<false>(digests, answer);
    }

    /// Answers [`Self::add`] for each of the digests.
    #[inline]
    pub fn insert_each(&self, digests: &[u8], answer: impl FnMut(bool)) {
        self.each::<true>(digests, answer);
    }

    /// Asks for each digest's part of the array some time before it is needed.
    #[inline(always)]
    fn each<const INSERT: bool>(&self, digests: &[u8], mut answer: impl FnMut(bool)) {
        let (array, mut total) = (&*self.array, 0);
        let mut inserted = |changed| {
            total += changed;
            changed > 0
        };
        match self.shape {
            Shape::Lines(shape) => {
                let digests = digests.as_chunks().0;
                let mut ahead = digests.chunks(BURST);
                let mut prefetch_burst = || {
                    for &digest in ahead.next().unwrap_or_default() {
                        shape.prefetch(array, u128::from_le_bytes(digest));
                    }
                };
                prefetch_burst();
                for burst in digests.chunks(BURST) {
                    prefetch_burst();
                    for digest in burst.iter().copied().map(u128::from_le_bytes) {
                        answer(match INSERT {
                            true => inserted(shape.insert(array, digest)),
                            false => shape.contains(array, digest),
                        });
                    }
                }
            }
            // Hashing takes far longer here than the array does.
            Shape::Classic(shape) => {
                for digest in digests.chunks_exact(self.shape.hasher(0).width()) {
                    answer(match INSERT {
                        true => inserted(shape.insert(array, digest)),
                        false => shape.contains(array, digest),
                    });
                }
            }
        }
        if INSERT {
            self.count(total);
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
