//! Snapshots: of the current filter, or of one that takes its place.

use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::MutexGuard;

use super::Durable;
use super::files::{Files, remove};
use super::writer::{Stage, Successor, Writer};
use crate::Result;
use crate::filter::Filter;

impl Durable {
    /// Returns once a snapshot with every add so far is durable. Adds go on meanwhile.
    pub fn save(&self) -> Result<()> {
        let mut files = self.files.lock();
        self.writer.lock().check_open()?;
        self.save_with(&mut files)
    }

    pub(super) fn save_with(&self, files: &mut Files) -> Result<()> {
        let saved = self.switch_and_write(files);
        let mut writer = self.writer.lock();
        writer.snapshot_fault = saved.as_ref().err().map(ToString::to_string);
        if saved.is_ok() {
            let covered = writer.journals.len() - 1;
            let _closed_outside_the_lock: Vec<_> = writer.journals.drain(..covered).collect();
            (writer.bits_unsaved, writer.saved_at) = (false, SystemTime::now());
            drop(writer);
        } else {
            writer.changed = true;
            writer.snapshot_failures += 1;
        }
        saved
    }

    fn switch_and_write(&self, files: &mut Files) -> Result<()> {
        // A journal that is still waiting for its snapshot will do, so failures leave no trail.
        let waiting = self.writer.lock().journals.last().is_some_and(|journal| {
            journal.sequence() > files.stamp.sequence && journal.check().is_ok()
        });
        if !waiting {
            self.start_journal(files)?;
        }
        let sequence = files.next_sequence - 1;
        // Under the lock, every record appended so far has been applied.
        let (filter, completeness) = {
            let mut writer = self.writer.lock();
            writer.changed = false;
            (self.current.load_full(), self.filter().completeness())
        };
        files.replace_snapshot(&self.place, &self.setting, filter, sequence, completeness)?;
        files.settle(&self.place, &self.setting, sequence)
    }

    /// From now on adds go to a new journal.
    pub(super) fn start_journal(&self, files: &mut Files) -> Result<()> {
        let created = files.create_journal(&self.place, &self.setting, false);
        let mut writer = self.writer.lock();
        if writer.journals.is_empty() || created.is_ok() {
            writer.fault = created.as_ref().err().map(ToString::to_string);
        }
        writer.journals.push(created?);
        files.next_sequence += 1;
        Ok(())
    }

    /// Notices a journal that someone has deleted. Adds then wait for a new snapshot.
    pub fn look_after_journal(&self) {
        let Some(_no_snapshot_is_deleting_it) = self.files.try_lock() else { return };
        let journal = self.writer.lock().journals.last().cloned();
        if let Some(journal) = journal.filter(|journal| journal.is_deleted()) {
            journal.spoil(&crate::Error::Unavailable("it was deleted".into()));
        }
    }

    /// Tries to take adds again after the disk has failed.
    pub fn repair(&self) -> Result<()> {
        let mut files = self.files.lock();
        let mut writer = self.writer.lock();
        writer.check_open()?;
        match writer.journals.last() {
            None => MutexGuard::unlocked(&mut writer, || self.start_journal(&mut files)),
            Some(_) if writer.check_journals().is_err() => {
                MutexGuard::unlocked(&mut writer, || self.save_with(&mut files))
            }
            Some(journal) => journal.probe().inspect(|()| writer.fault = None),
        }
    }

    pub fn clear(&self) -> Result<()> {
        self.replace(&mut self.files.lock(), |_| Ok(Arc::new(self.filter().emptied()?)))
    }

    pub fn restore(&self, filter: Filter) -> Result<()> {
        self.replace(&mut self.files.lock(), |_| Ok(Arc::new(filter)))
    }

    /// Durably installs the filter that `choose` gives, failing any other rebuild.
    ///
    /// While its snapshot is written, adds go to both filters and both journals, so none waits,
    /// and none is lost whichever snapshot a crash leaves.
    pub(super) fn replace(
        &self,
        files: &mut Files,
        choose: impl FnOnce(&mut Writer) -> Result<Arc<Filter>>,
    ) -> Result<()> {
        self.writer.lock().check_open()?;
        // Recovery needs an unbroken run of journals from the snapshot on disk to the new one.
        if self.writer.lock().journals.is_empty() {
            self.start_journal(files)?;
        }
        let journal = files.create_journal(&self.place, &self.setting, true)?;
        let sequence = journal.sequence();
        let written = (|| {
            let mut writer = self.writer.lock();
            let filter = choose(&mut writer)?;
            let completeness = filter.completeness();
            let stage = Stage::Saving(journal.clone());
            let _displaced = writer.successor.replace(Successor { filter: filter.clone(), stage });
            drop(writer);
            files.replace_snapshot(&self.place, &self.setting, filter, sequence, completeness)
        })();
        if let Err(error) = written {
            let _failed = self.writer.lock().successor.take_if(|next| next.journal().is_some());
            // If it stays, recovery passes over it and the next journal takes its name.
            let _ = remove(&self.place.journal(sequence));
            return Err(error);
        }
        files.next_sequence += 1;

        // The name now leads to the new snapshot, so there is no way back. If it may not survive
        // a power cut, neither may the new journal count, and adds wait for the next snapshot.
        let settled = files.settle(&self.place, &self.setting, sequence);
        let settled = settled.inspect_err(|error| journal.spoil(error));
        let mut writer = self.writer.lock();
        let successor = writer.successor.take().expect("only the holder of `files` removes it");
        let old = (self.publish(&writer, successor.filter), std::mem::take(&mut writer.journals));
        writer.changed = settled.is_err() || !journal.is_empty();
        writer.journals.push(journal);
        (writer.bits_unsaved, writer.saved_at) = (false, SystemTime::now());
        (writer.fault, writer.snapshot_fault) = (None, None);
        drop(writer);
        drop(old);
        settled
    }

    /// Takes in the keys of a compatible filter, durably. A rebuild under way gets them too.
    pub fn merge(&self, other: &Filter) -> Result<()> {
        // Holding this keeps the filter from being replaced, and a rebuild from starting.
        let mut files = self.files.lock();
        let filter = self.current.load_full();
        filter.check_compatible(other)?;
        {
            let writer = self.writer.lock();
            writer.check_journals()?;
            writer
                .successor
                .iter()
                .try_for_each(|next| next.filter.check_merge_in_rebuild(other))?;
        }
        for part in filter.merge_parts() {
            let mut writer = self.writer.lock();
            (writer.bits_unsaved, writer.changed) = (true, true);
            if let Some(successor) = &writer.successor {
                successor.filter.merge_part(other, part.clone())?;
            }
            filter.merge_part(other, part)?;
            MutexGuard::unlock_fair(writer);
        }
        self.save_with(&mut files)
    }
}
