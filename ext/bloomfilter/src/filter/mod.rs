//! Keys to bits: sizing, schemes and the filter itself. No I/O, no Ruby, no HTTP.

mod algebra;
mod classic;
mod digest;
mod info;
mod layer;
mod lines;
pub mod model;
mod options;
mod shape;
mod sizing;
mod solo;
mod words;

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

pub use classic::Classic;
pub use digest::{Digests, Hasher};
pub use info::Info;
pub use layer::Layer;
pub use lines::Lines;
pub use options::{Options, Plan, Scheme, Target};
pub use shape::Shape;
pub use solo::{Batch, Solo};
pub use words::{Budget, allow_huge_pages, prefetch};

use crate::Result;

/// 32 TiB.
pub const MAX_BITS: u64 = 1 << 48;

/// Stands for what a finished rebuild scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(pub NonZeroU64);

impl Fingerprint {
    pub fn of(description: &[u8]) -> Self {
        Self(NonZeroU64::new(xxhash_rust::xxh3::xxh3_64(description)).unwrap_or(NonZeroU64::MIN))
    }

    pub fn from_word(word: u64) -> Option<Self> {
        NonZeroU64::new(word).map(Self)
    }

    pub fn to_word(fingerprint: Option<Self>) -> u64 {
        fingerprint.map_or(0, |fingerprint| fingerprint.0.get())
    }
}

/// A Bloom filter. Reads need no lock; its owner lets one thread write at a time.
pub struct Filter {
    plan: Plan,
    layer: Layer,
    completeness: AtomicU64,
}

impl Filter {
    pub fn new(plan: Plan, budget: &Budget) -> Result<Self> {
        Ok(Self { plan, layer: Layer::new(plan.shape, budget)?, completeness: 0.into() })
    }

    /// An empty filter to take this one's place. It is never refused for the budget, which gets
    /// as much back once this one is dropped.
    pub fn emptied(&self) -> Result<Self> {
        Self::new(self.plan, &self.layer.budget().overdraft())
    }

    /// For a format that gives the target only after the bits.
    pub fn meant_for(self, asked: Option<Target>) -> Self {
        Self { plan: Plan { asked, ..self.plan }, ..self }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn layer(&self) -> &Layer {
        &self.layer
    }

    #[inline]
    pub fn hasher(&self) -> Hasher {
        self.layer.shape().hasher(self.plan.seed)
    }

    /// False means that the key was never added.
    #[inline(always)]
    pub fn may_contain(&self, key: &[u8]) -> bool {
        self.layer.may_contain(self.plan.seed, key)
    }

    /// Returns whether the key was new.
    #[inline(always)]
    pub fn add(&self, key: &[u8]) -> bool {
        self.layer.add(self.plan.seed, key)
    }

    /// Answers [`Self::may_contain`] for each of the digests, which [`Self::hasher`] made.
    #[inline]
    pub fn may_contain_each(&self, digests: &[u8], answer: impl FnMut(bool)) {
        self.layer.contains_each(digests, answer);
    }

    /// Answers [`Self::add`] for each of the digests, which [`Self::hasher`] made.
    #[inline]
    pub fn add_each(&self, digests: &[u8], answer: impl FnMut(bool)) {
        self.layer.insert_each(digests, answer);
    }

    /// Set if a rebuild made this filter and nothing since can have lost a key.
    pub fn completeness(&self) -> Option<Fingerprint> {
        Fingerprint::from_word(self.completeness.load(Ordering::Acquire))
    }

    pub fn set_completeness(&self, fingerprint: Option<Fingerprint>) {
        self.completeness.store(Fingerprint::to_word(fingerprint), Ordering::Release);
    }
}

/// Returns 1 if the bit was clear. Not a locked OR: there is one writer.
#[inline(always)]
fn set_bit(word: &AtomicU64, bit: usize) -> u64 {
    let before = word.load(Ordering::Relaxed);
    word.store(before | 1 << bit, Ordering::Relaxed);
    !before >> bit & 1
}
