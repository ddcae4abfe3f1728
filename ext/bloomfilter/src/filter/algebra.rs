//! Copies, unions and intersections.

use std::ops::Range;

use super::Filter;
use crate::Result;
use crate::error::ensure;

/// 256 KiB: a merge of that much keeps other writers waiting for tens of microseconds.
const MERGE_WORDS: usize = 32 << 10;

impl Filter {
    /// Two filters can be combined only if every key has the same bits in both.
    pub fn check_compatible(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (&self.plan, &other.plan);
        ensure!(
            (ours.shape, ours.seed) == (theirs.shape, theirs.seed),
            Incompatible,
            "the filters differ in size, scheme or seed: ({}, seed {}) and ({}, seed {})",
            ours.shape,
            ours.seed,
            theirs.shape,
            theirs.seed
        );
        Ok(())
    }

    /// Keys merged during a rebuild must reach the fresh filter too, which is `self`.
    pub fn check_merge_in_rebuild(&self, other: &Self) -> Result<()> {
        ensure!(
            self.check_compatible(other).is_ok(),
            Incompatible,
            "a rebuild to another size, scheme or seed is under way, and would lose the merged keys"
        );
        Ok(())
    }

    /// The parts of a merge. Other writers can take their turn between two of them.
    pub fn merge_parts(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let words = self.layer.words().len();
        (0..words).step_by(MERGE_WORDS).map(move |start| start..words.min(start + MERGE_WORDS))
    }

    /// Takes in one part of `other`. This is a write.
    pub fn merge_part(&self, other: &Self, part: Range<usize>) -> Result<()> {
        self.check_compatible(other)?;
        self.layer.or_words(part.start, other.layer.read_words(part));
        Ok(())
    }

    pub fn union(&self, other: &Self) -> Result<Self> {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    pub fn intersection(&self, other: &Self) -> Result<Self> {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    pub fn duplicate(&self) -> Result<Self> {
        self.combine(self, |ours, _| ours)
    }

    /// Whether the two give the same answer for every key.
    pub fn same_bits(&self, other: &Self) -> bool {
        self.check_compatible(other).is_ok() && self.layer.all_words().eq(other.layer.all_words())
    }

    fn combine(&self, other: &Self, operator: impl Fn(u64, u64) -> u64) -> Result<Self> {
        self.check_compatible(other)?;
        let result = Self::new(self.plan, self.layer.budget())?;
        let pairs = self.layer.all_words().zip(other.layer.all_words());
        result.layer.or_words(0, pairs.map(|(ours, theirs)| operator(ours, theirs)));
        Ok(result)
    }
}
