//! Adds: journal first, then bits, then the reply.

use std::sync::atomic::Ordering::SeqCst;

use parking_lot::MutexGuard;

use super::writer::{Stage, Writer};
use super::{Durable, Fsync};
use crate::Result;
use crate::filter::{Digests, Filter};
use crate::storage::journal::Record;

/// A batch takes the writer lock for this many keys at a time.
pub const TURN_KEYS: usize = 1024;

/// Stands for all that had been journalled when an add was applied. That includes other adds,
/// whose bits this one may be relying on.
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "an add may be acknowledged only once `Durable::is_settled`"]
pub struct Ticket(u64);

impl Durable {
    /// Calls `answer` with whether each key was new. After an error, some keys may have been added.
    pub fn add(&self, keys: &[impl AsRef<[u8]>], mut answer: impl FnMut(bool)) -> Result<Ticket> {
        let mut ticket = Ticket::default();
        for keys in keys.chunks(TURN_KEYS) {
            let digests = Digests::of(self.filter().hasher(), keys);
            let mut writer = self.writer.lock();
            self.add_turn(&mut writer, keys, &digests, &mut answer)?;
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
        answer: impl FnMut(bool),
    ) -> Result<()> {
        writer.check_journals()?;
        let filter = self.filter();
        let ours = digests.for_hasher(filter.hasher(), keys);
        let news =
            if writer.bits_unsaved { ours.as_bytes().to_vec() } else { news(&filter, &ours) };
        if !news.is_empty() {
            writer.append(Record::Add { digests: &news })?;
        }
        if let Some(successor) = &writer.successor {
            let (fresh, journalled) = (successor.filter.clone(), successor.journal().is_some());
            let theirs = digests.for_hasher(fresh.hasher(), keys);
            if journalled {
                writer.append_to_successor(Record::Add { digests: theirs.as_bytes() })?;
            }
            fresh.add_each(theirs.as_bytes(), |_| {});
        }
        filter.add_each(ours.as_bytes(), answer);
        Ok(())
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
            writer.successor.take_if(|successor| matches!(successor.stage, Stage::Filling(_)));
            self.filter().set_completeness(None);
            writer.successor.iter().for_each(|successor| successor.filter.set_completeness(None));
            writer.changed = true;
            writer.check_journals()?;
            writer.append(Record::Invalidate)?;
            writer.append_to_successor(Record::Invalidate)?;
        }
        self.sync()
    }
}

/// The digests that would change a bit.
fn news(filter: &Filter, digests: &Digests) -> Vec<u8> {
    let (mut news, mut each) = (Vec::new(), digests.as_bytes().chunks(filter.hasher().width()));
    filter.may_contain_each(digests.as_bytes(), |present| {
        news.extend_from_slice(each.next().filter(|_| !present).unwrap_or_default());
    });
    news
}
