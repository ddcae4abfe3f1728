//! The Unix socket under a request, for what HTTP alone cannot do.

use std::any::Any;
use std::cell::Cell;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::rc::Rc;
use std::time::Duration;

use actix_http::{Extensions, Request};
use actix_web::rt::net::UnixStream;
use socket2::SockRef;

/// Open for as long as its connection is being served.
#[derive(Clone, Copy)]
pub struct Socket(RawFd);

pub fn note_socket(connection: &dyn Any, data: &mut Extensions) {
    if let Some(stream) = connection.downcast_ref::<UnixStream>() {
        data.insert(Socket(stream.as_raw_fd()));
    }
}

impl Socket {
    pub fn of(request: &Request) -> Option<Self> {
        request.conn_data().copied()
    }

    /// Hangs up if a reply makes no progress for `patience`, as the kernel does for TCP. The reply's
    /// body owns the returned flag, and sets it with each chunk.
    pub fn hang_up_on_stall(self, patience: Duration) -> Rc<Cell<bool>> {
        let progress = Rc::new(Cell::new(false));
        let watched = Rc::downgrade(&progress);
        actix_web::rt::spawn(async move {
            loop {
                tokio::time::sleep(patience).await;
                let Some(progress) = watched.upgrade() else { return };
                if !progress.take() {
                    // SAFETY: the body is alive, and the connection that owns it runs on this thread.
                    let socket = unsafe { BorrowedFd::borrow_raw(self.0) };
                    let _ = SockRef::from(&socket).shutdown(std::net::Shutdown::Both);
                }
            }
        });
        progress
    }
}
