//! File calls in the form that the originals make them, each with its result checked.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;
use std::os::fd::OwnedFd;
use std::ptr::NonNull;

use rustix::fs::{CWD, FileType, Mode, OFlags, SeekFrom, mknodat, seek};
use rustix::io::Errno;
use rustix::path::Arg;
use rustix::pipe::{PipeFlags, pipe_with};

use crate::error::{Context, Result, ensure};
use crate::workload::wrapped;

/// What `creat` stands for.
pub const CREAT: OFlags = OFlags::WRONLY.union(OFlags::CREATE).union(OFlags::TRUNC);
const OWNER_ONLY: Mode = Mode::RUSR.union(Mode::WUSR);

#[inline]
pub fn open(path: &CStr, flags: OFlags) -> Result<OwnedFd> {
    wrapped(|| rustix::fs::open(path, flags, OWNER_ONLY)).or_fail("open")
}

/// Its reading and its writing end.
pub fn pipe() -> Result<(OwnedFd, OwnedFd)> {
    pipe_with(PipeFlags::CLOEXEC).or_fail("pipe")
}

/// For set-up: makes sure of an empty file, with one call instead of an open and a close.
pub fn provide(path: impl Arg) -> Result<()> {
    match mknodat(CWD, path, FileType::RegularFile, OWNER_ONLY, 0) {
        Err(Errno::EXIST) => Ok(()),
        made => made.or_fail("create a file"),
    }
}

#[inline]
pub fn seek_to(file: &OwnedFd, offset: u64) -> Result<()> {
    let reached = wrapped(|| seek(file, SeekFrom::Start(offset))).or_fail("lseek")?;
    ensure(reached == offset, "lseek: reached the wrong offset")
}

/// The C library's `readdir`. Rust's own allocates for each entry, and cannot rewind.
pub struct Listing(NonNull<libc::DIR>);

impl Listing {
    pub fn open(path: &CStr) -> Result<Self> {
        // SAFETY: the path is a terminated string.
        let stream = NonNull::new(unsafe { libc::opendir(path.as_ptr()) });
        stream
            .map(Self)
            .ok_or_else(io::Error::last_os_error)
            .or_fail("opendir")
    }

    /// Passes over names that begin with a dot.
    pub fn next_file(&mut self) -> Result<Option<&CStr>> {
        loop {
            // SAFETY: the stream is open, and an entry holds a terminated name that stays valid
            // until the stream is used again, which the borrow of `self` prevents.
            let name = unsafe {
                *libc::__errno_location() = 0;
                let entry = libc::readdir64(self.0.as_ptr());
                if entry.is_null() {
                    return match *libc::__errno_location() {
                        0 => Ok(None),
                        errno => Err(io::Error::from_raw_os_error(errno)).or_fail("readdir"),
                    };
                }
                CStr::from_ptr((&raw const (*entry).d_name).cast())
            };
            if !name.to_bytes().starts_with(b".") {
                return Ok(Some(name));
            }
        }
    }

    pub fn rewind(&mut self) {
        // SAFETY: the stream is open.
        unsafe { libc::rewinddir(self.0.as_ptr()) }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // SAFETY: the stream is open, and is not used again.
        unsafe { libc::closedir(self.0.as_ptr()) };
    }
}
