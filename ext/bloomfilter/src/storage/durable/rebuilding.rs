//! Online rebuilds. The client holds a lease, so one whose process dies does not block the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::Durable;
use super::adding::TURN_KEYS;
use super::writer::{Stage, Successor, Writer};
use crate::filter::{Digests, Filter, Fingerprint, Mode, Options};
use crate::{Error, Result};

pub type RebuildId = u64;

pub struct Rebuild {
    id: RebuildId,
    fingerprint: Fingerprint,
    lease: Duration,
    renewed: Instant,
}

impl Writer {
    /// The rebuild and the filter that it is filling. Asking renews its lease.
    fn rebuild(&mut self, id: RebuildId) -> Result<(&Rebuild, &mut Arc<Filter>)> {
        self.check_open()?;
        match &mut self.successor {
            Some(Successor { filter, stage: Stage::Filling(rebuild) }) if rebuild.id == id => {
                rebuild.renewed = Instant::now();
                Ok((rebuild, filter))
            }
            _ => Err(Error::Busy(
                "the rebuild is over: the filter was invalidated, cleared or restored, \
                 bloomd restarted, the lease ran out, or the fresh filter met --max-memory"
                    .into(),
            )),
        }
    }
}

impl Durable {
    /// From now on, every add also goes to a fresh filter.
    pub fn begin_rebuild(
        &self,
        options: &Options,
        fingerprint: Fingerprint,
        lease: Duration,
    ) -> Result<RebuildId> {
        let _files = self.files.lock();
        self.expire_rebuild();
        if let Some(Successor { stage: Stage::Filling(other), .. }) = &self.writer.lock().successor
        {
            return Err(Error::Busy(format!(
                "another rebuild is under way; if its process has died, try again in {} s",
                other.lease.saturating_sub(other.renewed.elapsed()).as_secs() + 1
            )));
        }
        let plan = options.replan(self.filter().plan())?;
        Self::check_kind(&plan)?;
        let filter = Arc::new(Filter::new(plan, &self.setting.budget)?);
        let id = getrandom::u64().map_err(std::io::Error::from)?;
        let stage = Stage::Filling(Rebuild { id, fingerprint, lease, renewed: Instant::now() });
        let mut writer = self.writer.lock();
        writer.check_open()?;
        writer.successor = Some(Successor { filter, stage });
        Ok(id)
    }

    pub fn fresh(&self, id: RebuildId) -> Result<Arc<Filter>> {
        Ok(self.writer.lock().rebuild(id)?.1.clone())
    }

    /// Adds to the fresh filter alone. Calls `answer` with whether each key was new to it.
    pub fn add_to_fresh(
        &self,
        id: RebuildId,
        keys: &[impl AsRef<[u8]>],
        mut answer: impl FnMut(bool),
    ) -> Result<()> {
        let hasher = self.fresh(id)?.hasher();
        for keys in keys.chunks(TURN_KEYS) {
            let digests = Digests::of(hasher, keys);
            let mut writer = self.writer.lock();
            let (fresh, digests) = (writer.rebuild(id)?.1, digests.as_bytes());
            Filter::add_each(fresh, digests, Mode::Always, |_, _| Ok(()), &mut answer)?;
            MutexGuard::unlock_fair(writer);
        }
        Ok(())
    }

    pub fn merge_into_fresh(&self, id: RebuildId, other: &Filter) -> Result<()> {
        for part in self.fresh(id)?.merge_parts() {
            let mut writer = self.writer.lock();
            writer.rebuild(id)?.1.merge_part(other, part)?;
            MutexGuard::unlock_fair(writer);
        }
        Ok(())
    }

    /// Swaps the fresh filter in, durably and complete.
    pub fn commit_rebuild(&self, id: RebuildId) -> Result<()> {
        self.replace(&mut self.files.lock(), |writer| {
            let (rebuild, filter) = writer.rebuild(id)?;
            filter.set_completeness(Some(rebuild.fingerprint));
            Ok(filter.clone())
        })
    }

    /// Does nothing if the rebuild is over already.
    pub fn abort_rebuild(&self, id: RebuildId) {
        self.end_rebuild_if(|rebuild| rebuild.id == id);
    }

    /// Ends a rebuild whose client has gone quiet. Returns whether there was one.
    pub fn expire_rebuild(&self) -> bool {
        self.end_rebuild_if(|rebuild| rebuild.renewed.elapsed() > rebuild.lease)
    }

    fn end_rebuild_if(&self, doomed: impl Fn(&Rebuild) -> bool) -> bool {
        let ended = (self.writer.lock().successor)
            .take_if(|next| matches!(&next.stage, Stage::Filling(rebuild) if doomed(rebuild)));
        ended.is_some()
    }
}
