//! Waiting for descriptors.

use std::time::Instant;

use rustix::event::{PollFd, Timespec, poll};
use rustix::io::Errno;

use super::checked;
use crate::error::{Context, Result};

/// False if the deadline came first.
pub fn poll_until(fds: &mut [PollFd], deadline: Instant) -> Result<bool> {
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        let left = Timespec::try_from(left).ok();
        match poll(fds, left.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return Ok(ready.or_fail("poll")? > 0),
        }
    }
}

/// The C library's `poll`, where rustix would call `ppoll`. It does not wait.
#[inline]
pub fn poll_now(fds: &mut [PollFd]) -> Result<usize> {
    // SAFETY: a `PollFd` is laid out as a `pollfd`, and the call writes only to the slice.
    let ready = unsafe { libc::poll(fds.as_mut_ptr().cast(), fds.len() as libc::nfds_t, 0) };
    checked(ready, "poll").map(|ready| ready.unsigned_abs() as usize)
}
