//! Each copy works on a file of its own.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{CWD, FlockOperation, Mode, OFlags, fcntl_lock, openat};
use rustix::io::{dup, pread, pwrite, read};

use super::common::{CASE, both, nameless_file, own_path};
use crate::error::{Context, Result, ensure};
use crate::kernel::files::transfer_with;
use crate::spec::{Exact, Spec};
use crate::sys::files::{provide, seek_to};
use crate::sys::poll::poll_now;
use crate::sys::process::close;
use crate::workload::{Setting, Timed, repeat, wrapped, write_whole};

const BLOCK: usize = 4096;
const BLOCKS: usize = 256;

const CALL: Spec = Spec {
    moved_by: "System call entry and exit; between threads, the table of descriptors",
    uses_files: true,
    exact: Exact::Ops(620),
    ..CASE
};

const CACHED: Spec = Spec {
    moved_by: "System call entry and exit, the page cache, copying to and from the kernel",
    exact: Exact::Ops(257),
    ..CALL
};

/// No file system is asked whether a regular file is ready.
const POLL: Spec = Spec {
    uses_files: false,
    ..CALL
};

const NAMED: Spec = Spec {
    moved_by: "The path walk, the directory's lock, the slab allocator, RCU",
    differs: "The path is relative, and lies on the scratch file system",
    ..CALL
};

const OPEN: Spec = Spec {
    syscalls: Some(2.0),
    exact: Exact::Ops(110),
    ..NAMED
};

const UNLINK: Spec = Spec {
    syscalls: Some(3.0),
    exact: Exact::Varying(32),
    ..NAMED
};

pub const TESTS: &[[Spec; 2]] = &[
    both!(
        "open1",
        "Open and close",
        Spec {
            revision: 2,
            does: "Opens and closes the copy's own file, in a folder that all share",
            prepare: |setting| open_and_close(setting, false),
            ..OPEN
        }
    ),
    both!(
        "open2",
        "Open and close, own folder",
        Spec {
            revision: 2,
            does: "As open1, in the copy's own folder",
            prepare: |setting| open_and_close(setting, true),
            ..OPEN
        }
    ),
    both!(
        "unlink1",
        "Create and unlink",
        Spec {
            revision: 2,
            does: "Creates, closes and unlinks the copy's own file, in a folder that all share",
            prepare: |setting| create_and_unlink(setting, false),
            ..UNLINK
        }
    ),
    both!(
        "unlink2",
        "Create and unlink, own folder",
        Spec {
            revision: 2,
            does: "As unlink1, in the copy's own folder",
            prepare: |setting| create_and_unlink(setting, true),
            ..UNLINK
        }
    ),
    both!(
        "read1",
        "Read a file",
        Spec {
            does: "One read of 4 KiB through a file of 1 MiB. The read that finds its end counts, and is followed by lseek",
            syscalls: Some(1.0 + 1.0 / (BLOCKS + 1) as f64),
            prepare: read_through,
            ..CACHED
        }
    ),
    both!(
        "write1",
        "Write a file",
        Spec {
            does: "One write of 4 KiB through a file of 1 MiB, with lseek after the last",
            syscalls: Some(1.0 + 1.0 / BLOCKS as f64),
            prepare: write_through,
            ..CACHED
        }
    ),
    both!(
        "pread1",
        "pread",
        Spec {
            does: "One pread of a file's first 4 KiB",
            prepare: |setting| transfer_with(filled(setting, 1)?, BLOCK, |file, buffer| pread(
                file, buffer, 0
            )),
            ..CACHED
        }
    ),
    both!(
        "pwrite1",
        "pwrite",
        Spec {
            does: "One pwrite of a file's first 4 KiB",
            prepare: |setting| transfer_with(filled(setting, 1)?, BLOCK, |file, buffer| pwrite(
                file, buffer, 0
            )),
            ..CACHED
        }
    ),
    both!(
        "lseek1",
        "lseek",
        Spec {
            does: "One lseek to a file's start",
            exact: Exact::Ops(1200),
            prepare: |setting| on_file(setting, |file| seek_to(file, 0)),
            ..CALL
        }
    ),
    both!(
        "dup1",
        "dup and close",
        Spec {
            does: "Duplicates a file's descriptor, and closes the duplicate",
            syscalls: Some(2.0),
            prepare: |setting| on_file(setting, |file| close(
                wrapped(|| dup(file)).or_fail("dup")?
            )),
            ..CALL
        }
    ),
    both!(
        "lock1",
        "Lock and unlock",
        Spec {
            does: "One F_SETLKW, which takes and gives up a write lock in turn",
            moved_by: "The kernel's lists of file locks, the slab allocator",
            differs: "It locks the whole file, not its first byte",
            exact: Exact::Ops(250),
            prepare: lock_and_unlock,
            ..CALL
        }
    ),
    both!(
        "poll1",
        "poll on 1 file",
        Spec {
            does: "One poll on a file that is ready for writing",
            prepare: |setting| poll_files(setting, 1),
            ..POLL
        }
    ),
    both!(
        "poll2",
        "poll on 128 files",
        Spec {
            does: "One poll on 128 files that are ready for writing, after filling in the list",
            exact: Exact::Ops(50),
            prepare: |setting| poll_files(setting, 128),
            ..POLL
        }
    ),
];

fn filled(setting: &Setting, blocks: usize) -> Result<File> {
    let file = OwnedFd::from(nameless_file(setting, 0)?);
    write_whole(&file, &vec![0; blocks * BLOCK])?;
    seek_to(&file, 0).map(|()| file.into())
}

fn on_file(
    setting: &Setting,
    mut call: impl FnMut(&OwnedFd) -> Result<()> + 'static,
) -> Result<Timed> {
    let file = nameless_file(setting, 0)?.into();
    Ok(repeat(move || call(&file)))
}

fn open_and_close(setting: &Setting, is_apart: bool) -> Result<Timed> {
    let path = own_path(setting, is_apart)?;
    provide(&path)?;
    Ok(repeat(move || {
        close(wrapped(|| openat(CWD, &path, OFlags::RDWR, Mode::empty())).or_fail("open")?)
    }))
}

fn create_and_unlink(setting: &Setting, is_apart: bool) -> Result<Timed> {
    let (path, flags) = (own_path(setting, is_apart)?, OFlags::RDWR | OFlags::CREATE);
    Ok(repeat(move || {
        close(wrapped(|| openat(CWD, &path, flags, Mode::RUSR | Mode::WUSR)).or_fail("open")?)?;
        fs::remove_file(OsStr::from_bytes(path.as_bytes())).or_fail("unlink")
    }))
}

/// The speed of a copy depends on its alignment.
#[repr(align(4096))]
struct Block([u8; BLOCK]);

fn read_through(setting: &Setting) -> Result<Timed> {
    let (file, mut block) = (filled(setting, BLOCKS)?.into(), Box::new(Block([0; BLOCK])));
    Ok(repeat(move || {
        match wrapped(|| read(&file, &mut block.0)).or_fail("read")? {
            0 => seek_to(&file, 0),
            length => ensure(length == BLOCK, "read: got part of a block"),
        }
    }))
}

fn write_through(setting: &Setting) -> Result<Timed> {
    let (file, block) = (filled(setting, BLOCKS)?.into(), Box::new(Block([0; BLOCK])));
    let mut written = 0;
    Ok(repeat(move || {
        write_whole(&file, &block.0)?;
        written = (written + 1) % BLOCKS;
        if written == 0 {
            seek_to(&file, 0)
        } else {
            Ok(())
        }
    }))
}

fn lock_and_unlock(setting: &Setting) -> Result<Timed> {
    let mut steps = [FlockOperation::Unlock, FlockOperation::LockExclusive];
    on_file(setting, move |file| {
        steps.reverse();
        wrapped(|| fcntl_lock(file, steps[0])).or_skip("fcntl")
    })
}

fn poll_files(setting: &Setting, count: usize) -> Result<Timed> {
    let files = (0..count).map(|_| nameless_file(setting, 0));
    let files = &*files.collect::<Result<Vec<_>>>()?.leak();
    let mut polled = Vec::with_capacity(count);
    Ok(repeat(move || {
        polled.clear();
        polled.extend(files.iter().map(|file| PollFd::new(file, PollFlags::OUT)));
        ensure(poll_now(&mut polled)? == count, "not every file was ready")
    }))
}
