//! Sealed shared memory, which only Linux has. It comes from no mount, so none can run out under it.

use std::fs::File;
use std::io;
#[cfg(target_os = "linux")]
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use memmap2::MmapOptions;

use crate::filter::{Budget, Shared};

#[cfg(target_os = "linux")]
struct Counted {
    file: File,
    _seat: Arc<()>,
}

#[cfg(target_os = "linux")]
impl AsFd for Counted {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// The budget, with arrays in shared memory. Each holds a descriptor, so past `most` of them, or
/// where there is no such memory, arrays are private and their readers use HTTP.
pub fn sharing(budget: Budget, most: usize) -> Budget {
    let seats = Arc::new(());
    budget.supplied_by(move |bytes| {
        let seat = Some(seats.clone()).filter(|_| Arc::strong_count(&seats) <= most + 1);
        Ok(seat.and_then(|seat| create(bytes, seat).ok()))
    })
}

#[cfg(target_os = "linux")]
fn create(bytes: usize, seat: Arc<()>) -> io::Result<Shared> {
    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

    // The kernel refuses a private mapping that it could never back, but not a shared one.
    drop(memmap2::MmapMut::map_anon(bytes)?);
    let file = File::from(memfd_create("bloomd", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.set_len(bytes as u64)?;
    let map = MmapOptions::new().map_raw(&file)?;
    // From here on, the mapping above is the only way to write.
    let seals = SealFlags::FUTURE_WRITE | SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL;
    fcntl_add_seals(&file, seals)?;
    Ok(Shared { map, descriptor: Some(Box::new(Counted { file, _seat: seat })) })
}

#[cfg(not(target_os = "linux"))]
fn create(_: usize, _: Arc<()>) -> io::Result<Shared> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Maps another process's memory for reading, once it is certain that no read of it can fault.
pub fn open(file: &File, bytes: usize) -> io::Result<Shared> {
    #[cfg(target_os = "linux")]
    let cannot_shrink = rustix::fs::fcntl_get_seals(file)?.contains(rustix::fs::SealFlags::SHRINK);
    #[cfg(not(target_os = "linux"))]
    let cannot_shrink = false;
    if !cannot_shrink || file.metadata()?.len() != bytes as u64 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(Shared { map: MmapOptions::new().map_raw_read_only(file)?, descriptor: None })
}
