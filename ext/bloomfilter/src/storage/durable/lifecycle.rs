//! Opening, creating, closing and dropping.

use std::fs::File;
use std::io;
use std::sync::Arc;

use super::files::{Files, SAVING, Temporary, remove, remove_journals};
use super::writer::Writer;
use super::{Durable, Setting};
use crate::error::{At, ensure};
use crate::filter::{Filter, Kind, Plan};
use crate::storage::journal::{self, Recovered};
use crate::storage::place::{Place, open_locked};
use crate::storage::snapshot::{Custody, Encoder, Format, Stamp};
use crate::{Error, Result};

/// Each start adds a journal. With more than this, a start saves before it serves, so that a crash
/// loop cannot pile them up.
const MOST_JOURNALS: u64 = 4;

impl Durable {
    /// Snapshots and journals rely on bits that only go from 0 to 1, and on adds that can be repeated.
    pub fn check_kind(plan: &Plan) -> Result<()> {
        ensure!(plan.kind != Kind::Counting, Unsupported, "bloomd does not serve counting filters");
        Ok(())
    }

    /// `None` if there is no such filter. If it is damaged, no file is changed.
    pub fn open(place: &Place, setting: &Arc<Setting>) -> Result<Option<Self>> {
        let path = place.path();
        if place.is_dropped()? {
            erase(place, setting)?;
            log::warn!("finished dropping {}, which a crash had interrupted", path.display());
        }
        let Some(held) = hold(place)? else {
            ensure!(
                place.journals()?.is_empty(),
                Corrupt,
                "{} is missing, but its journal is there; put the snapshot back, or delete the \
                 journal to start afresh",
                path.display()
            );
            return Ok(None);
        };
        let journals = journal::open_all(place)?;
        let (disk, budget) = (&*setting.disk, setting.budget.overdraft());
        let Recovered { filter, format, stamp, replayed } =
            journal::recover(place, &held, &journals, disk, &budget)?;
        Self::check_kind(filter.plan())
            .map_err(|why| Error::Unsupported(format!("{}: {why}", path.display())))?;

        // What we have read may still be only in the cache, and new adds are about to rely on it.
        for file in journals.iter().map(|(_, file)| file).chain([&held]) {
            disk.sync_file(file).at(path)?;
        }
        disk.sync_directory(place.directory()).at(path)?;
        let next_sequence = stamp.sequence.saturating_add(replayed);
        remove_journals(place, next_sequence..)?;
        remove_journals(place, ..stamp.sequence)?;
        // A crash in the middle of a snapshot leaves one. The next snapshot would replace it.
        let _ = remove(&place.beside(SAVING));
        let files = Files { held, format, stamp, next_sequence };
        let durable = Self::start(place, setting, filter, files)?;
        if replayed > MOST_JOURNALS {
            // A failure shows in the status, and is tried again.
            let _ = durable.save();
        }
        Ok(Some(durable))
    }

    /// Saves `filter` in a place where [`Self::open`] found nothing.
    pub fn create(
        place: &Place,
        setting: &Arc<Setting>,
        filter: Filter,
        format: Format,
    ) -> Result<Self> {
        let (path, temporary) = (place.path(), Temporary::claim(place)?);
        ensure!(!path.try_exists().at(path)?, Busy, "{} has just been created", path.display());
        Self::begin_lineage(place, setting, temporary, filter, format)
    }

    /// Saves `filter` over one that could not be opened. A failure or a crash leaves the old files,
    /// or the new snapshot beside old journals, which is damage too; it never leaves no filter.
    pub fn overwrite(
        place: &Place,
        setting: &Arc<Setting>,
        filter: Filter,
        format: Format,
    ) -> Result<Self> {
        let _held = hold(place)?;
        ensure!(!place.is_dropped()?, Unavailable, "the filter is half dropped; drop it again");
        Self::begin_lineage(place, setting, Temporary::claim(place)?, filter, format)
    }

    fn begin_lineage(
        place: &Place,
        setting: &Arc<Setting>,
        temporary: Temporary,
        filter: Filter,
        format: Format,
    ) -> Result<Self> {
        let sync = || setting.disk.sync_directory(place.directory()).at(place.directory());
        let stamp = Stamp { lineage: getrandom::u64().map_err(io::Error::from)? | 1, sequence: 0 };
        let filter = Arc::new(filter);
        let snapshot = Encoder::new(filter.clone(), format, Custody { stamp, completeness: None })?;
        let held = temporary.publish(snapshot, setting)?;
        sync()?;
        if !place.journals()?.is_empty() {
            remove_journals(place, ..)?;
            sync()?;
        }
        Self::start(place, setting, filter, Files { held, format, stamp, next_sequence: 0 })
    }

    fn start(
        place: &Place,
        setting: &Arc<Setting>,
        filter: Arc<Filter>,
        files: Files,
    ) -> Result<Self> {
        let saved_at = files.held.metadata().and_then(|file| file.modified()).at(place.path())?;
        let replayed = files.next_sequence > files.stamp.sequence;
        let durable = Self {
            place: place.clone(),
            setting: setting.clone(),
            current: filter.into(),
            files: files.into(),
            syncing: ().into(),
            writer: Writer::new(saved_at, replayed).into(),
            synced: 0.into(),
            beacon: std::sync::OnceLock::new(),
            abandoned: replayed,
        };
        // Checks can be served without a journal. `status` reports the fault, and `repair` mends it.
        let _ = durable.start_journal(&mut durable.files.lock());
        Ok(durable)
    }

    /// Takes no more adds, saves, and removes the journal. On an error the journal stays.
    pub fn close(&self) -> Result<()> {
        let mut files = self.files.lock();
        let changed = {
            let mut writer = self.writer.lock();
            writer.check_open()?;
            (writer.closed, writer.successor) = (true, None);
            self.revoke_mappings(&writer);
            writer.changed
        };
        if changed || !self.place.leads_to(&files.held)? {
            self.save_with(&mut files).inspect_err(|_| drop(self.sync()))?;
        }
        remove_journals(&self.place, ..)?;
        self.setting.disk.sync_directory(self.place.directory()).at(self.place.directory())
    }

    /// Deletes the filter's files. If that fails halfway, [`Self::open`] finishes it.
    pub fn destroy(&self) -> Result<()> {
        let _files = self.files.lock();
        {
            let mut writer = self.writer.lock();
            writer.check_open()?;
            (writer.closed, writer.successor) = (true, None);
            self.revoke_mappings(&writer);
            self.filter().set_completeness(None);
        }
        erase_held(&self.place, &self.setting)
    }
}

fn hold(place: &Place) -> Result<Option<File>> {
    open_locked(place.path(), |path| File::open(path), File::try_lock)
}

/// Deletes the files of a filter that is not open.
pub fn erase(place: &Place, setting: &Setting) -> Result<()> {
    let _held = hold(place)?;
    erase_held(place, setting)
}

/// A snapshot without its journal would lack keys, so the two must vanish as one.
fn erase_held(place: &Place, setting: &Setting) -> Result<()> {
    let tombstone = place.tombstone();
    let sync = || setting.disk.sync_directory(place.directory()).at(place.directory());
    File::create(&tombstone).at(&tombstone)?;
    sync()?;
    remove_journals(place, ..)?;
    remove(&place.beside(SAVING))?;
    remove(place.path())?;
    sync()?;
    remove(&tombstone)?;
    sync()
}
