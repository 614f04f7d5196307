//! Reading, writing and copying files in blocks of 1 KiB.

use std::ffi::CStr;
use std::os::fd::OwnedFd;

use fastrand::Rng;
use rustix::fs::{OFlags, fsync, unlink};

use super::common::SEED;
use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::files::{CREAT, open, seek_to};
use crate::sys::process::close;
use crate::workload::{Setting, Timed, read_whole, repeat, write_whole};

const BLOCK: usize = 1024;
/// With the original's 5,120, the files of 64 copies would not fit in a small guest.
const BLOCKS: u16 = 1024;
/// The original's 2,560 take 20 s on a spinning disk.
const SYNC_BLOCKS: u16 = 64;
const SOURCE: &CStr = c"source";
const WORK: &CStr = c"work";

const CACHED: Spec = Spec {
    unit: per_second(BLOCKS as usize),
    moved_by: "System call entry and exit, copying to and from the page cache, and the file system",
    differs: "Files are 1 MiB, not 5 MiB",
    exact: Exact::Ops(1),
    footprint: 1 << 20,
    uses_files: true,
    ..Spec::BASE
};

const SYNCHRONOUS: Spec = Spec {
    unit: per_second(SYNC_BLOCKS as usize),
    moved_by: "The disk and the file system's journal; on tmpfs, which does no I/O, system call entry",
    differs: "Files are 64 KiB, not 2.5 MiB",
    exact: Exact::Waits,
    uses_files: true,
    ..Spec::BASE
};

const fn syscalls(blocks: u16, per_block: u16, others: u16) -> Option<f64> {
    Some((blocks * per_block + others) as f64)
}

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.disk_rr",
        label: "Random Disk Reads (K)",
        revision: 2,
        does: "Writes a new file of 1,024 blocks of 1 KiB, then reads as many at random",
        syscalls: syscalls(BLOCKS, 3, 5),
        exact: Exact::Ops(1),
        prepare: |_| Ok(at_random(BLOCKS, OFlags::RDONLY, Block::read)),
        ..CACHED
    },
    Spec {
        id: "aim9.disk_rw",
        label: "Random Disk Writes (K)",
        revision: 2,
        does: "Writes a new file of 1,024 blocks of 1 KiB, then overwrites as many at random",
        syscalls: syscalls(BLOCKS, 3, 5),
        exact: Exact::Ops(1),
        prepare: |_| Ok(at_random(BLOCKS, OFlags::WRONLY, Block::write)),
        ..CACHED
    },
    Spec {
        id: "aim9.disk_rd",
        label: "Sequential Disk Reads (K)",
        does: "Opens a cached file and reads its 1,024 blocks of 1 KiB",
        syscalls: syscalls(BLOCKS, 1, 3),
        exact: Exact::Ops(1),
        prepare: reads,
        ..CACHED
    },
    Spec {
        id: "aim9.disk_wrt",
        label: "Sequential Disk Writes (K)",
        revision: 2,
        does: "Writes 1,024 blocks of 1 KiB to a new, unlinked file",
        syscalls: syscalls(BLOCKS, 1, 3),
        prepare: |_| Ok(writes(BLOCKS, OFlags::empty())),
        ..CACHED
    },
    Spec {
        id: "aim9.disk_cp",
        label: "Disk Copies (K)",
        revision: 2,
        does: "Copies 1,024 blocks of 1 KiB from a cached file to a new, unlinked one",
        syscalls: syscalls(BLOCKS, 2, 5),
        exact: Exact::Ops(1),
        footprint: 2 << 20,
        prepare: |setting| copies(setting, BLOCKS, OFlags::empty()),
        ..CACHED
    },
    Spec {
        id: "aim9.sync_disk_rw",
        label: "Sync Random Disk Writes (K)",
        does: "Writes a new file of 64 blocks of 1 KiB, then overwrites as many at random with O_SYNC",
        syscalls: syscalls(SYNC_BLOCKS, 3, 5),
        prepare: |_| {
            Ok(at_random(
                SYNC_BLOCKS,
                OFlags::WRONLY | OFlags::SYNC,
                Block::write,
            ))
        },
        ..SYNCHRONOUS
    },
    Spec {
        id: "aim9.sync_disk_wrt",
        label: "Sync Sequential Disk Writes (K)",
        does: "Writes 64 blocks of 1 KiB to a new file with O_SYNC",
        syscalls: syscalls(SYNC_BLOCKS, 1, 3),
        prepare: |_| Ok(writes(SYNC_BLOCKS, OFlags::SYNC)),
        ..SYNCHRONOUS
    },
    Spec {
        id: "aim9.sync_disk_cp",
        label: "Sync Disk Copies (K)",
        does: "Copies 64 blocks of 1 KiB from a cached file to a new one with O_SYNC",
        syscalls: syscalls(SYNC_BLOCKS, 2, 5),
        prepare: |setting| copies(setting, SYNC_BLOCKS, OFlags::SYNC),
        ..SYNCHRONOUS
    },
];

/// Begins with its number in the file, so that a read can be checked. Aligned, because the speed
/// of a copy depends on it.
#[repr(align(64))]
struct Block([u8; BLOCK]);

impl Block {
    fn new() -> Self {
        Self([b'.'; BLOCK])
    }

    fn write(&mut self, file: &OwnedFd, number: u16) -> Result<()> {
        self.0[..2].copy_from_slice(&number.to_ne_bytes());
        write_whole(file, &self.0)
    }

    fn read(&mut self, file: &OwnedFd, number: u16) -> Result<()> {
        read_whole(file, &mut self.0)?;
        ensure(
            self.0[..2] == number.to_ne_bytes(),
            "read: got the wrong block",
        )
    }

    fn fill(&mut self, file: &OwnedFd, blocks: u16) -> Result<()> {
        (0..blocks).try_for_each(|number| self.write(file, number))
    }
}

/// Opens the work file for `work`, and removes it.
fn with_work_file(flags: OFlags, work: impl FnOnce(&OwnedFd) -> Result<()>) -> Result<()> {
    let remove = || unlink(WORK).or_fail("unlink");
    let file = open(WORK, flags)?;
    // A file without a name need not reach the disk, so the synchronous tests keep theirs.
    match flags.contains(OFlags::SYNC) {
        true => work(&file).and_then(|()| remove())?,
        false => remove().and_then(|()| work(&file))?,
    }
    close(file)
}

fn create_source(setting: &Setting, blocks: u16) -> Result<Block> {
    let (mut block, file) = (Block::new(), open(SOURCE, CREAT)?);
    block.fill(&file, blocks)?;
    // Otherwise it might be written back while the test is timed.
    if !setting.exact {
        fsync(&file).or_fail("fsync")?;
    }
    close(file).map(|()| block)
}

fn at_random(
    blocks: u16,
    flags: OFlags,
    transfer: impl Fn(&mut Block, &OwnedFd, u16) -> Result<()> + 'static,
) -> Timed {
    let (mut block, mut random) = (Block::new(), Rng::with_seed(SEED));
    repeat(move || {
        let file = open(WORK, CREAT)?;
        block.fill(&file, blocks)?;
        close(file)?;
        with_work_file(flags, |file| {
            (0..blocks).try_for_each(|_| {
                let number = random.u16(..blocks);
                seek_to(file, u64::from(number) * BLOCK as u64)?;
                transfer(&mut block, file, number)
            })
        })
    })
}

fn reads(setting: &Setting) -> Result<Timed> {
    let mut block = create_source(setting, BLOCKS)?;
    Ok(repeat(move || {
        let file = open(SOURCE, OFlags::RDONLY)?;
        seek_to(&file, 0)?;
        (0..BLOCKS).try_for_each(|number| block.read(&file, number))?;
        close(file)
    }))
}

fn writes(blocks: u16, flags: OFlags) -> Timed {
    let mut block = Block::new();
    repeat(move || with_work_file(CREAT | flags, |file| block.fill(file, blocks)))
}

fn copies(setting: &Setting, blocks: u16, flags: OFlags) -> Result<Timed> {
    let mut block = create_source(setting, blocks)?;
    Ok(repeat(move || {
        let source = open(SOURCE, OFlags::RDONLY)?;
        with_work_file(CREAT | flags, |target| {
            (0..blocks).try_for_each(|number| {
                block.read(&source, number)?;
                write_whole(target, &block.0)
            })
        })?;
        close(source)
    }))
}
