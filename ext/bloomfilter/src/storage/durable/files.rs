//! The files of one filter, and how each is put in place.

use std::fs::{self, File};
use std::io;
use std::ops::RangeBounds;
use std::sync::Arc;

use super::pacing::Pacer;
use super::{Fsync, Setting};
use crate::Result;
use crate::error::At;
use crate::filter::{Filter, Fingerprint, Scheme};
use crate::storage::journal::{Header, Journal};
use crate::storage::place::{Place, open_locked, unless_missing};
use crate::storage::snapshot::{Custody, Encoder, Format, Stamp};

pub const SAVING: &str = ".saving";

/// Syncing as we go bounds the dirty pages, and how long a journal's sync can wait behind them.
const SYNC_EVERY: u64 = 8 << 20;

pub struct Files {
    /// The snapshot on disk. Its lock keeps other daemons away.
    pub held: File,
    pub format: Format,
    /// That of the last snapshot known to be durable.
    pub stamp: Stamp,
    /// The number of the next journal.
    pub next_sequence: u64,
}

impl Files {
    /// Creates the next journal. The caller counts it once it is certain to stay.
    pub fn create_journal(
        &self,
        place: &Place,
        setting: &Setting,
        replaces: bool,
    ) -> Result<Arc<Journal>> {
        let header = Header {
            stamp: Stamp { sequence: self.next_sequence, ..self.stamp },
            replaces,
            synced_always: setting.fsync == Fsync::Always,
            boot: setting.disk.boot(),
        };
        Journal::create(place, header, setting.disk.clone()).map(Arc::new)
    }

    /// Writes a snapshot and gives it the filter's name. That name is not durable yet.
    pub fn replace_snapshot(
        &mut self,
        place: &Place,
        setting: &Setting,
        filter: Arc<Filter>,
        sequence: u64,
        completeness: Option<Fingerprint>,
    ) -> Result<()> {
        let fits_classic = filter.plan().shape.scheme() == Scheme::Md6;
        let format = if fits_classic { self.format } else { Format::Native };
        let custody = Custody { stamp: Stamp { sequence, ..self.stamp }, completeness };
        let temporary = Temporary::claim(place)?;
        let permissions = self.held.metadata().at(place.path())?.permissions();
        temporary.file.set_permissions(permissions).at(place.path())?;
        self.held = temporary.publish(Encoder::new(filter, format, custody)?, setting)?;
        self.format = format;
        Ok(())
    }

    /// Makes the snapshot's name durable, and only then deletes the journals that it covers.
    pub fn settle(&mut self, place: &Place, setting: &Setting, sequence: u64) -> Result<()> {
        setting.disk.sync_directory(place.directory()).at(place.directory())?;
        self.stamp.sequence = sequence;
        // One that stays is harmless: recovery sees that it is covered.
        let _ = remove_journals(place, ..sequence);
        Ok(())
    }
}

/// A snapshot on its way to its name. It is locked from the start, so the name is never unlocked.
pub struct Temporary<'a> {
    place: &'a Place,
    file: File,
    path: tempfile::TempPath,
}

impl<'a> Temporary<'a> {
    pub fn claim(place: &'a Place) -> Result<Self> {
        let path = place.beside(SAVING);
        let open = |path: &_| File::options().write(true).create(true).truncate(false).open(path);
        let file = open_locked(&path, open, File::try_lock)?;
        let file = file.ok_or(io::Error::from(io::ErrorKind::NotFound)).at(place.directory())?;
        Ok(Self { place, file, path: tempfile::TempPath::try_from_path(&path).at(&path)? })
    }

    /// Writes, syncs and renames. On an error the temporary file is removed.
    pub fn publish(self, mut snapshot: Encoder, setting: &Setting) -> Result<File> {
        let mut write = || -> io::Result<()> {
            self.file.set_len(0)?;
            let (mut pacer, mut written, mut synced) = (Pacer::new(&setting.hurry), 0, 0);
            while let Some(chunk) = snapshot.next_chunk() {
                setting.disk.write_at(&self.file, chunk, written)?;
                written += chunk.len() as u64;
                if written - synced >= SYNC_EVERY {
                    setting.disk.sync_file(&self.file)?;
                    synced = written;
                }
                pacer.rest();
            }
            setting.disk.sync_file(&self.file)
        };
        write().at(&self.path)?;
        self.path
            .persist(self.place.path())
            .map_err(|failure| failure.error)
            .at(self.place.path())?;
        Ok(self.file)
    }
}

/// Newest first, so that those which are left never have a gap.
pub fn remove_journals(place: &Place, sequences: impl RangeBounds<u64>) -> Result<()> {
    let doomed = place.journals()?.into_iter().rev().filter(|number| sequences.contains(number));
    doomed.map(|sequence| place.journal(sequence)).try_for_each(|path| remove(&path))
}

pub fn remove(path: &std::path::Path) -> Result<()> {
    unless_missing(fs::remove_file(path)).map(drop).at(path)
}
