//! What a `BloomFilter` object holds.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use magnus::{DataTypeFunctions, TypedData};

use crate::error::ensure;
use crate::filter::{Filter, Mode, Solo};
use crate::{Error, Result};

#[derive(Default, TypedData)]
#[magnus(class = "BloomFilter", free_immediately, size, wb_protected)]
pub struct Handle {
    /// Empty between `allocate` and `initialize`.
    shared: OnceCell<Rc<Shared>>,
    /// Set in the object that a rebuild yields, which stands for that rebuild's fresh filter.
    rebuild: Option<u64>,
}

// SAFETY: Ruby calls methods and frees objects only under the GVL, and the extension does not
// declare itself safe for Ractors.
unsafe impl Send for Handle {}

struct Shared {
    solo: RefCell<Solo>,
    /// The bytes that the GC has been told of.
    reported: Cell<isize>,
}

impl Shared {
    fn report(&self, bytes: u64) {
        let change = bytes as isize - self.reported.replace(bytes as isize);
        // SAFETY: we hold the GVL. This only adjusts a counter, so it is safe during a sweep too.
        unsafe { rb_sys::rb_gc_adjust_memory_usage(change as _) };
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.report(0);
    }
}

impl DataTypeFunctions for Handle {
    fn size(&self) -> usize {
        size_of::<Self>() + self.shared.get().map_or(0, |shared| shared.reported.get() as usize)
    }
}

impl Handle {
    /// Gives the object its filter, or another one.
    pub fn install(&self, filter: Arc<Filter>) -> Result<()> {
        if self.shared.get().is_some() {
            return self.restructure(|solo| {
                solo.replace(filter);
                Ok(())
            });
        }
        let bytes = filter.bytes();
        let shared = Shared { solo: Solo::new(filter).into(), reported: 0.into() };
        self.shared.get_or_init(|| Rc::new(shared)).report(bytes);
        Ok(())
    }

    pub fn for_fresh(&self, rebuild: u64) -> Self {
        Self { shared: self.shared.clone(), rebuild: Some(rebuild) }
    }

    /// `work` must not call Ruby, which could switch to a thread that wants the same filter.
    #[inline(always)]
    pub fn with<T>(&self, work: impl FnOnce(&mut Solo) -> Result<T>) -> Result<T> {
        let mut solo = self.shared()?.solo.borrow_mut();
        solo.settle();
        let solo = match self.rebuild {
            None => &mut *solo,
            Some(rebuild) => solo.fresh(rebuild)?,
        };
        work(solo)
    }

    /// As [`Self::with`], for work that replaces arrays.
    pub fn restructure<T>(&self, work: impl FnOnce(&mut Solo) -> Result<T>) -> Result<T> {
        ensure!(
            self.rebuild.is_none(),
            Unsupported,
            "the fresh filter of a rebuild cannot be cleared, invalidated, restored or rebuilt"
        );
        self.write(work)
    }

    /// As [`Self::with`], for work that may change how much memory there is.
    #[inline]
    pub fn write<T>(&self, work: impl FnOnce(&mut Solo) -> Result<T>) -> Result<T> {
        let shared = self.shared()?;
        let result = self.with(work);
        shared.report(shared.solo.borrow().bytes());
        result
    }

    #[inline(always)]
    pub fn may_contain(&self, key: &[u8]) -> Result<bool> {
        self.with(
            #[inline(always)]
            |solo| Ok(solo.filter().may_contain(key)),
        )
    }

    #[inline(always)]
    pub fn add(&self, key: &[u8]) -> Result<()> {
        if self.rebuild.is_none() && self.shared()?.solo.borrow_mut().add_soon(key) {
            return Ok(());
        }
        self.add_now(key, Mode::Always).map(drop)
    }

    /// Returns whether the key was new.
    #[inline(always)]
    pub fn add_now(&self, key: &[u8], mode: Mode) -> Result<bool> {
        let added = self.with(
            #[inline(always)]
            |solo| Ok(solo.add_in_place(key, mode)),
        )?;
        added.map_or_else(|| self.add_as_batch(key, mode), Ok)
    }

    #[cold]
    fn add_as_batch(&self, key: &[u8], mode: Mode) -> Result<bool> {
        self.write(|solo| {
            let (mut batch, mut was_new) = (solo.batch(1), false);
            batch.push(key);
            solo.add_batch(&batch, mode, |new| was_new = new).map(|()| was_new)
        })
    }

    /// The filter as it is now, for a read that may outlast the GVL.
    pub fn filter(&self) -> Result<Arc<Filter>> {
        self.with(|solo| Ok(solo.filter().clone()))
    }

    #[inline(always)]
    fn shared(&self) -> Result<&Rc<Shared>> {
        self.shared.get().ok_or_else(|| Error::Unavailable("the filter is not initialized".into()))
    }
}
