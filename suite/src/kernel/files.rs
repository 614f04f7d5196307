//! Path look-ups and the page cache, on the scratch file system.

use std::ffi::CStr;
use std::fs::{self, File};

use rustix::fs::{Mode, OFlags, Stat, fstat, open, stat, unlink};
use rustix::io::{pread, pwrite};

use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::process::close;
use crate::workload::{Setting, Timed, repeat, wrapped, write_whole};

const PATH: &CStr = c"one/two/file";
const SMALL: usize = 4096;
const BIG: usize = 1 << 20;

const LOOK_UP: Spec = Spec {
    moved_by: "System call entry and exit, the path walk, security modules, retpolines",
    syscalls: Some(1.0),
    uses_files: true,
    ..Spec::BASE
};

const CACHED: Spec = Spec {
    moved_by: "System call entry and exit, the page cache, copying to and from the kernel",
    ..LOOK_UP
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.stat",
        label: "Status of a path",
        does: "One stat of a path with three parts",
        exact: Exact::Ops(210),
        prepare: |_| status(|_| stat(PATH)),
        ..LOOK_UP
    },
    Spec {
        id: "kernel.fstat",
        label: "Status of an open file",
        does: "One fstat",
        exact: Exact::Ops(620),
        prepare: |_| status(|file| fstat(file)),
        ..LOOK_UP
    },
    Spec {
        id: "kernel.open",
        label: "Open and close",
        revision: 2,
        does: "Opens a path with three parts, and closes it",
        syscalls: Some(2.0),
        exact: Exact::Ops(110),
        prepare: open_and_close,
        ..LOOK_UP
    },
    Spec {
        id: "kernel.create",
        label: "Create and remove",
        revision: 2,
        does: "Creates an empty file, closes it and unlinks it",
        moved_by: "The file system, the slab allocator, RCU",
        syscalls: Some(3.0),
        exact: Exact::Varying(32),
        prepare: create_and_remove,
        ..LOOK_UP
    },
    Spec {
        id: "kernel.read_4k",
        label: "Read 4 KiB of a file",
        does: "One pread of 4 KiB from the page cache",
        exact: Exact::Ops(210),
        prepare: |_| transfer(SMALL, |file, buffer| pread(file, buffer, 0)),
        ..CACHED
    },
    Spec {
        id: "kernel.read_1m",
        label: "Read 1 MiB of a file",
        does: "One pread of 1 MiB from the page cache",
        exact: Exact::Ops(2),
        footprint: 2 * BIG as u64,
        prepare: |_| transfer(BIG, |file, buffer| pread(file, buffer, 0)),
        ..CACHED
    },
    Spec {
        id: "kernel.write_4k",
        label: "Overwrite 4 KiB of a file",
        does: "One pwrite of 4 KiB to the page cache",
        exact: Exact::Ops(210),
        prepare: |_| transfer(SMALL, |file, buffer| pwrite(file, buffer, 0)),
        ..CACHED
    },
    Spec {
        id: "kernel.write_1m",
        label: "Overwrite 1 MiB of a file",
        does: "One pwrite of 1 MiB to the page cache",
        exact: Exact::Ops(2),
        footprint: 2 * BIG as u64,
        prepare: |_| transfer(BIG, |file, buffer| pwrite(file, buffer, 0)),
        ..CACHED
    },
];

/// The file at `PATH`, open for reading and writing.
pub fn file_of(length: usize) -> Result<File> {
    fs::create_dir_all("one/two").or_fail("mkdir")?;
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
    let file = open(PATH, flags, Mode::RUSR | Mode::WUSR).or_fail("create a file")?;
    (0..length / SMALL).try_for_each(|_| write_whole(&file, &[1; SMALL]))?;
    Ok(file.into())
}

fn status(call: impl Fn(&File) -> rustix::io::Result<Stat> + 'static) -> Result<Timed> {
    let file = file_of(SMALL)?;
    Ok(repeat(move || {
        let size = wrapped(|| call(&file)).or_fail("stat")?.st_size;
        ensure(
            usize::try_from(size) == Ok(SMALL),
            "stat gave the wrong size",
        )
    }))
}

fn open_and_close(_: &Setting) -> Result<Timed> {
    file_of(0)?;
    Ok(repeat(|| {
        close(wrapped(|| open(PATH, OFlags::RDONLY, Mode::empty())).or_fail("open")?)
    }))
}

fn create_and_remove(_: &Setting) -> Result<Timed> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    Ok(repeat(move || {
        close(wrapped(|| open(c"file", flags, Mode::WUSR)).or_fail("create a file")?)?;
        wrapped(|| unlink(c"file")).or_fail("unlink")
    }))
}

fn transfer(
    length: usize,
    call: impl Fn(&File, &mut [u8]) -> rustix::io::Result<usize> + 'static,
) -> Result<Timed> {
    transfer_with(file_of(length)?, length, call)
}

pub fn transfer_with(
    file: File,
    length: usize,
    call: impl Fn(&File, &mut [u8]) -> rustix::io::Result<usize> + 'static,
) -> Result<Timed> {
    // The speed of a copy depends on its alignment, which must not be left to the allocator.
    let mut space = vec![1; length + SMALL];
    let start = space.as_ptr().align_offset(SMALL);
    Ok(repeat(move || {
        let moved = wrapped(|| call(&file, &mut space[start..start + length]))
            .or_fail("pread or pwrite")?;
        ensure(moved == length, "only part of the buffer was transferred")
    }))
}
