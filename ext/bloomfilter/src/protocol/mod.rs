//! What bloomd and its client agree on.

pub mod reply;

use crate::Result;
use crate::error::ensure;

pub const MAX_KEY_BYTES: usize = 64 << 10;

pub fn check_key(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_KEY_BYTES,
        Limit,
        "a key of {bytes} bytes is over the key size limit of {MAX_KEY_BYTES}"
    );
    Ok(())
}

/// A name is safe as it stands in a file name, a URL and a metric's label.
pub fn check_name(name: &[u8]) -> Result<()> {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    ensure!(
        matches!(name, [first, ..] if !b".-".contains(first))
            && name.len() <= 128
            && name.iter().all(allowed),
        Argument,
        "name must be 1 to 128 ASCII letters, digits, '_', '.' or '-', and not start with '.' or '-'"
    );
    Ok(())
}
