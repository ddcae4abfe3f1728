//! A filter that outlives its process: a snapshot, a journal, and the order of writes to them.
//!
//! Locks are taken in this order: `files`, `syncing`, `writer`. Readers take none.

mod adding;
mod files;
mod lifecycle;
mod pacing;
mod rebuilding;
mod saving;
mod sharing;
mod writer;

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use arc_swap::{ArcSwap, Guard};
use parking_lot::Mutex;

use super::Place;
use super::disk::Disk;
use super::mapping::Beacon;
use crate::filter::{Budget, Filter};
pub use adding::Ticket;
use files::Files;
pub use lifecycle::erase;
pub use rebuilding::RebuildId;
use writer::Writer;

/// What a power cut may lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Fsync {
    /// Nothing: an add is answered once it is on the disk
    Always,
    /// About the last second of adds
    Everysec,
}

/// What all filters of one daemon share.
pub struct Setting {
    pub disk: Arc<dyn Disk>,
    pub fsync: Fsync,
    pub budget: Budget,
    /// While set, snapshots run at full speed.
    pub hurry: AtomicBool,
}

pub struct Durable {
    place: Place,
    setting: Arc<Setting>,
    abandoned: bool,
    /// Replaced only by `publish`.
    current: ArcSwap<Filter>,
    /// Held for the whole of a snapshot, so that an older one never replaces a newer.
    files: Mutex<Files>,
    syncing: Mutex<()>,
    writer: Mutex<Writer>,
    /// The last ticket known to be on the disk.
    synced: AtomicU64,
    /// Made when the first mapping is asked for.
    beacon: OnceLock<Beacon>,
}

/// How a filter stands with its disk.
#[derive(Clone, Debug)]
pub struct Status {
    /// Why adds are being refused.
    pub fault: Option<String>,
    /// Why the last snapshot failed, if it did.
    pub snapshot_fault: Option<String>,
    pub snapshot_failures: u64,
    pub saved_at: SystemTime,
    /// Whether it has changed since its snapshot.
    pub changed: bool,
    pub journal_bytes: u64,
    pub rebuilding: bool,
}

impl Durable {
    /// The filter to read from. Do not keep the guard for long; clone it instead.
    #[inline]
    pub fn filter(&self) -> Guard<Arc<Filter>> {
        self.current.load()
    }

    /// Whether the daemon before us left without closing it, and so without revoking its mappings.
    pub fn was_abandoned(&self) -> bool {
        self.abandoned
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn status(&self) -> Status {
        self.writer.lock().status()
    }
}

impl Status {
    pub fn snapshot_age(&self) -> std::time::Duration {
        self.saved_at.elapsed().unwrap_or_default()
    }
}
