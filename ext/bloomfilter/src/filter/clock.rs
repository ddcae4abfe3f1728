//! The wall clock of expiring filters.

use std::cell::Cell;
use std::time::UNIX_EPOCH;

thread_local! {
    static INJECTED: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Microseconds since 1970.
#[inline]
pub fn now() -> u64 {
    INJECTED.get().unwrap_or_else(|| UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64))
}

/// Stops this thread's clock at the given time, or lets it run again; for tests.
pub fn inject(microseconds: Option<u64>) {
    INJECTED.set(microseconds);
}
