//! Messages between processes: one line of JSON each.

use std::os::fd::OwnedFd;

use rustix::io::{self, retry_on_intr};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

/// Says that the sender is at a barrier.
pub const READY: &[u8] = b"\n";

pub fn send(pipe: &OwnedFd, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message).or_fail("encode a result")?;
    line.push(b'\n');
    send_bytes(pipe, &line)
}

pub fn send_bytes(pipe: &OwnedFd, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[retry_on_intr(|| io::write(pipe, bytes)).or_fail("send a result")?..];
    }
    Ok(())
}

pub struct Receiver {
    pub pipe: OwnedFd,
    received: Vec<u8>,
    pub open: bool,
}

impl Receiver {
    pub fn new(pipe: OwnedFd) -> Self {
        Self {
            pipe,
            received: Vec::new(),
            open: true,
        }
    }

    /// One read. Call it when the pipe is ready.
    pub fn fill(&mut self) -> Result<()> {
        let mut chunk = [0; 4096];
        let length = retry_on_intr(|| io::read(&self.pipe, &mut chunk)).or_fail("read a result")?;
        self.received.extend(&chunk[..length]);
        self.open = length > 0;
        Ok(())
    }

    /// A sender waits for an answer or ends, so there is never more than one message.
    pub fn has_message(&self) -> bool {
        self.received.ends_with(b"\n")
    }

    pub fn take_ready(&mut self) -> bool {
        let ready = self.received == READY;
        if ready {
            self.received.clear();
        }
        ready
    }

    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_slice(&std::mem::take(&mut self.received)).or_fail("decode a result")
    }
}
