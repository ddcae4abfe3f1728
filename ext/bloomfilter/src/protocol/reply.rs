//! The head of an HTTP reply, from bloomd or a proxy in front of it.

use std::fmt::Display;

use crate::error::ensure;
use crate::{Error, Result};

const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub status: u16,
    pub bytes: usize,
    pub body_bytes: Option<u64>,
    pub chunked: bool,
    pub stays_open: bool,
}

impl Head {
    /// `None` until `received` holds a whole head.
    pub fn parse(received: &[u8]) -> Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut reply = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(bytes) = reply.parse(received).map_err(garbled)? else {
            ensure!(received.len() < MAX_BYTES, Unavailable, "the head of the reply is too long");
            return Ok(None);
        };
        let header = |name: &str| {
            let header = reply.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            header.map(|header| String::from_utf8_lossy(header.value))
        };
        let says =
            |name, word: &str| header(name).is_some_and(|text| text.eq_ignore_ascii_case(word));
        let body_bytes = header("content-length").map(|text| text.parse().map_err(garbled));
        Ok(Some(Self {
            status: reply.code.unwrap_or(0),
            bytes,
            body_bytes: body_bytes.transpose()?,
            chunked: says("transfer-encoding", "chunked"),
            stays_open: reply.version == Some(1) && !says("connection", "close"),
        }))
    }
}

fn garbled(cause: impl Display) -> Error {
    Error::Unavailable(format!("the reply is not HTTP ({cause})"))
}
