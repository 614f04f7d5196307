//! `select`, with its set built beforehand.

use std::os::fd::{AsRawFd, OwnedFd};
use std::{mem, ptr};

use super::checked;
use crate::error::{Result, ensure};

pub struct Selected {
    set: libc::fd_set,
    limit: libc::c_int,
    _fds: Vec<OwnedFd>,
}

impl Selected {
    pub fn new(fds: Vec<OwnedFd>) -> Result<Self> {
        let limit = fds.iter().map(|fd| fd.as_raw_fd() + 1).max().unwrap_or(0);
        let fits = limit.unsigned_abs() as usize <= libc::FD_SETSIZE;
        ensure(fits, "a descriptor is too high for select")?;
        // SAFETY: all zeroes are the empty set, and every descriptor is below its size.
        let set = unsafe {
            let mut set = mem::zeroed();
            fds.iter()
                .for_each(|fd| libc::FD_SET(fd.as_raw_fd(), &mut set));
            set
        };
        Ok(Self {
            set,
            limit,
            _fds: fds,
        })
    }

    /// One call that does not wait: how many of the descriptors can be read.
    pub fn readable(&self) -> Result<usize> {
        let (mut set, none) = (self.set, ptr::null_mut());
        let mut no_wait = libc::timeval {
            tv_sec: 0,
            tv_usec: 0,
        };
        // SAFETY: the set and the time are local copies, and the other sets may be null.
        let ready = unsafe { libc::select(self.limit, &mut set, none, none, &mut no_wait) };
        Ok(checked(ready, "select")?.unsigned_abs() as usize)
    }
}
