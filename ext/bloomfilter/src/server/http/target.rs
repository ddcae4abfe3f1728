//! The filter that a request acts on: one that is served, or the fresh one of its rebuild.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::batch::Answer;
use super::route::{Address, Verb};
use super::{Service, aside};
use crate::Result;
use crate::filter::{Digests, Filter, Mode};
use crate::server::entry::Entry;
use crate::storage::durable::{Durable, RebuildId, Ticket};

#[derive(Clone)]
pub struct Target {
    pub entry: Arc<Entry>,
    pub rebuild: Option<RebuildId>,
}

impl Target {
    pub fn at(service: &Service, address: &Address) -> Result<Self> {
        let entry = service.registry.get(&address.name)?;
        entry.durable()?;
        Ok(Self { entry, rebuild: address.rebuild })
    }

    pub fn filter(&self) -> Result<Arc<Filter>> {
        let durable = self.entry.durable()?;
        self.rebuild.map_or_else(|| Ok(durable.filter().clone()), |id| durable.fresh(id))
    }

    /// Runs slow work on the stored filter.
    pub async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Durable, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let entry = self.entry.clone();
        aside(move || work(entry.durable()?, &entry.name)).await
    }

    /// The answers may be given once the ticket is [settled](Self::settle).
    pub fn apply(&self, verb: Verb, keys: &[impl AsRef<[u8]>]) -> Result<(Vec<Answer>, Ticket)> {
        let (mut answers, mut present) = (Vec::with_capacity(keys.len()), 0);
        let mut answer = |was_present: bool| {
            present += u64::from(was_present);
            answers.push(verb.answer(was_present));
        };
        let mut ticket = Ticket::default();
        match (verb, self.rebuild) {
            (Verb::Check, _) => {
                let filter = self.filter()?;
                for keys in keys.chunks(1024) {
                    let digests = Digests::of(filter.hasher(), keys);
                    filter.may_contain_each(digests.as_bytes(), &mut answer);
                }
            }
            (_, None) => {
                ticket = self.entry.durable()?.add(keys, verb.mode(), |new| answer(!new))?
            }
            (_, Some(id)) => self.entry.durable()?.add_to_fresh(id, keys, |new| answer(!new))?,
        }
        if self.rebuild.is_none() {
            count(&self.entry, verb, true, present);
            count(&self.entry, verb, false, keys.len() as u64 - present);
        }
        Ok((answers, ticket))
    }

    /// Under `--fsync always`, waits for a sync. All who wait together share one.
    pub async fn settle(&self, ticket: Ticket) -> Result<()> {
        let durable = self.entry.durable()?;
        if !durable.is_settled(ticket) {
            let _turn = self.entry.commit.lock().await;
            if !durable.is_settled(ticket) {
                self.aside(|durable, _| durable.sync()).await?;
            }
        }
        Ok(())
    }
}

impl Verb {
    #[inline]
    pub fn mode(self) -> Mode {
        if self == Self::Add { Mode::Always } else { Mode::IfAbsent }
    }

    #[inline]
    pub fn answer(self, was_present: bool) -> Answer {
        match (self, was_present) {
            (Self::Add, _) => Answer::Added,
            (_, true) => Answer::Present,
            (_, false) => Answer::Missing,
        }
    }
}

#[inline]
pub fn count(entry: &Entry, verb: Verb, were_present: bool, keys: u64) {
    let counts = &entry.counts;
    let counter = match (verb, were_present) {
        (Verb::Check, true) => &counts.found,
        (Verb::Check, false) => &counts.missed,
        (_, true) => &counts.repeated,
        (_, false) => &counts.added,
    };
    counter.fetch_add(keys, Relaxed);
}
