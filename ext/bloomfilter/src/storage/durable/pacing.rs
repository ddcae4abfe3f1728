//! Keeps a snapshot from crowding out requests on the same core.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

pub struct Pacer<'a> {
    hurry: &'a AtomicBool,
    since: Instant,
}

impl<'a> Pacer<'a> {
    pub fn new(hurry: &'a AtomicBool) -> Self {
        Self { hurry, since: Instant::now() }
    }

    /// Rests for as long as the work since the last rest took, up to a millisecond.
    pub fn rest(&mut self) {
        if !self.hurry.load(Relaxed) {
            std::thread::sleep(self.since.elapsed().min(std::time::Duration::from_millis(1)));
            self.since = Instant::now();
        }
    }
}
