//! The journal: the digests of the keys added since a snapshot. docs/formats.md gives its bytes.

mod format;
mod recovery;
mod writer;

pub use format::{Header, Record};
pub use recovery::{Recovered, open_all, recover};
pub use writer::Journal;
