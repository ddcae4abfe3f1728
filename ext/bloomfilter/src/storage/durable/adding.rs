//! Adds: journal first, then bits, then the reply.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::MutexGuard;

use super::writer::Writer;
use super::{Durable, Fsync};
use crate::filter::{Digests, Filter, Label, Mode};
use crate::storage::journal::Record;
use crate::{Error, Result};

/// A batch takes the writer lock for this many keys at a time.
pub const TURN_KEYS: usize = 1024;

/// Stands for all that had been journalled when an add was applied. That includes other adds,
/// whose bits this one may be relying on.
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "an add may be acknowledged only once `Durable::is_settled`"]
pub struct Ticket(u64);

impl Durable {
    /// Calls `answer` with whether each key was new. After an error, some keys may have been added.
    pub fn add(
        &self,
        keys: &[impl AsRef<[u8]>],
        mode: Mode,
        mut answer: impl FnMut(bool),
    ) -> Result<Ticket> {
        let mut ticket = Ticket::default();
        for keys in keys.chunks(TURN_KEYS) {
            let digests = Digests::of(self.filter().hasher(), keys);
            let mut writer = self.writer.lock();
            self.add_turn(&mut writer, keys, &digests, mode, &mut answer)?;
            ticket = Ticket(writer.appended);
            if keys.len() == TURN_KEYS {
                MutexGuard::unlock_fair(writer);
            }
        }
        Ok(ticket)
    }

    fn add_turn(
        &self,
        writer: &mut Writer,
        keys: &[impl AsRef<[u8]>],
        digests: &Digests,
        mode: Mode,
        answer: impl FnMut(bool),
    ) -> Result<()> {
        writer.check_journals()?;
        if let Some(mut fresh) = writer.successor.as_ref().map(|next| next.filter.clone()) {
            let theirs = digests.for_hasher(fresh.hasher(), keys);
            let journal =
                |fresh: &Filter, digests: &[u8]| writer.append_to_successor(record(fresh, digests));
            let added =
                Filter::add_each(&mut fresh, theirs.as_bytes(), Mode::Always, journal, |_| {});
            writer.successor.iter_mut().for_each(|next| next.filter = fresh.clone());
            match added {
                // A rebuild that has run out of memory must not take the live filter with it.
                Err(Error::Limit(_)) if writer.fail_rebuild() => {}
                added => added?,
            }
        }
        let before = self.filter();
        let (mut filter, ours) = (Arc::clone(&before), digests.for_hasher(before.hasher(), keys));
        let journal = |filter: &Filter, digests: &[u8]| {
            let news = if writer.bits_unsaved { digests.to_vec() } else { news(filter, digests) };
            if news.is_empty() { Ok(()) } else { writer.append(record(filter, &news)) }
        };
        let added = Filter::add_each(&mut filter, ours.as_bytes(), mode, journal, answer);
        if !Arc::ptr_eq(&filter, &before) {
            self.publish(writer, filter);
        }
        added
    }

    /// Whether the add that got this ticket may be acknowledged. If not, [`Self::sync`] first.
    pub fn is_settled(&self, ticket: Ticket) -> bool {
        self.setting.fsync == Fsync::Everysec || self.synced.load(SeqCst) >= ticket.0
    }

    /// Makes every add so far durable. Blocks neither readers nor writers.
    pub fn sync(&self) -> Result<()> {
        let _one_at_a_time = self.syncing.lock();
        let (appended, journals) = {
            let writer = self.writer.lock();
            (writer.appended, writer.all_journals().cloned().collect::<Vec<_>>())
        };
        journals.iter().try_for_each(|journal| journal.sync())?;
        self.synced.store(appended, SeqCst);
        Ok(())
    }

    /// Durably makes the filter not complete, and fails a rebuild that is under way.
    pub fn invalidate(&self) -> Result<()> {
        {
            let mut writer = self.writer.lock();
            writer.fail_rebuild();
            self.filter().set_completeness(None);
            writer.successor.iter().for_each(|successor| successor.filter.set_completeness(None));
            self.revoke_mappings(&writer);
            writer.changed = true;
            writer.check_journals()?;
            writer.append(Record::Invalidate)?;
            writer.append_to_successor(Record::Invalidate)?;
        }
        self.sync()
    }
}

fn record<'a>(filter: &Filter, digests: &'a [u8]) -> Record<'a> {
    let label = || Label { moved_on: 0, ..filter.newest().label() };
    Record::Add { layer: filter.plan().kind.is_layered().then(label), digests }
}

/// The digests that would change a bit of the newest layer.
fn news(filter: &Filter, digests: &[u8]) -> Vec<u8> {
    let (mut news, mut each) = (Vec::new(), digests.chunks(filter.hasher().width()));
    filter.newest().contains_each(digests, |present| {
        news.extend_from_slice(each.next().filter(|_| !present).unwrap_or_default());
    });
    news
}
