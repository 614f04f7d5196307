//! Copies one cached file over another, a buffer at a time.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::OpenOptionsExt;

use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec, Unit};
use crate::workload::{Setting, Timed, repeat, wrapped, write_whole};

const BUFFERS_PER_FILE: usize = 2000;
/// A count sees no cache, and each draw must write its files first.
const COUNTED_BUFFERS: usize = 250;
/// Further copies share files, as all did in the original until 2023, so that 64 fit in memory.
const PAIRS_PER_CPU: u32 = 4;

pub const FSTIME: Spec = spec::<1024>("unixbench.fstime", "File Copy 1024 bufsize 2000 maxblocks");
pub const FSBUFFER: Spec = spec::<256>("unixbench.fsbuffer", "File Copy 256 bufsize 500 maxblocks");
pub const FSDISK: Spec = spec::<4096>("unixbench.fsdisk", "File Copy 4096 bufsize 8000 maxblocks");

const fn spec<const SIZE: usize>(id: &'static str, label: &'static str) -> Spec {
    Spec {
        id,
        label,
        unit: Unit::rate("KBps", SIZE as f64 / 1024.0),
        does: "Reads a buffer from one file and writes it to another; both are 2000 buffers long",
        moved_by: "System call entry and exit, the page cache, the file system's write path",
        differs: "No sync or pause beforehand; beyond four copies per CPU, copies share files",
        syscalls: Some(2.0 + 3.0 / BUFFERS_PER_FILE as f64),
        exact: Exact::Ops(COUNTED_BUFFERS as u64),
        footprint: (2 * SIZE * BUFFERS_PER_FILE) as u64,
        footprints_per_cpu: PAIRS_PER_CPU,
        prepare: prepare::<SIZE>,
        uses_files: true,
        ..Spec::BASE
    }
}

fn prepare<const SIZE: usize>(setting: &Setting) -> Result<Timed> {
    let pair = setting.copy as usize % (PAIRS_PER_CPU as usize * setting.cpus.len());
    let buffers = if setting.exact {
        COUNTED_BUFFERS
    } else {
        BUFFERS_PER_FILE
    };
    let mut source = filled(&format!("../source-{pair}"), SIZE, buffers)?;
    let mut target = filled(&format!("../target-{pair}"), SIZE, buffers)?;
    let mut buffer = vec![0; SIZE];
    Ok(repeat(move || {
        let mut length = wrapped(|| rustix::io::read(&source, &mut buffer)).or_fail("read")?;
        if length == 0 {
            source
                .rewind()
                .and_then(|()| target.rewind())
                .or_fail("lseek")?;
            length = wrapped(|| rustix::io::read(&source, &mut buffer)).or_fail("read")?;
        }
        ensure(length == SIZE, "read: got part of a buffer")?;
        write_whole(&target, &buffer)
    }))
}

fn filled(name: &str, buffer_size: usize, buffers: usize) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o600);
    let mut file = options.open(name).or_fail("create a file")?;
    // Buffer by buffer, as in the original: some file systems size their pages by the write.
    let buffer: Vec<u8> = (0..=u8::MAX).cycle().take(buffer_size).collect();
    (0..buffers).try_for_each(|_| write_whole(&file, &buffer))?;
    file.rewind().or_fail("lseek")?;
    Ok(file)
}
