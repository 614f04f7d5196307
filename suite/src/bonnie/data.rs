//! The file that the phases on bytes, blocks and seeks work on.

use std::ffi::CStr;
use std::os::fd::OwnedFd;

use rustix::fs::{Advice, OFlags, SeekFrom, fadvise, seek, unlink};

use super::common::sync;
use crate::error::{Context, Result, ensure};
use crate::sys::files::{open, seek_to};
use crate::sys::process::close;
use crate::workload::{Facts, Setting, read_whole, wrapped, write_whole};

pub const CHUNK: usize = 8192;
pub const NAME: &CStr = c"data";
/// The copies share this many chunks, 32 MiB, so that many copies need no more memory than one.
const CHUNKS_IN_ALL: u64 = 4096;
const FEWEST_CHUNKS: u64 = 128;
pub const SMALLEST_FILE: u64 = FEWEST_CHUNKS * CHUNK as u64;

/// The length of one copy's file.
pub fn chunks(setting: &Setting) -> u64 {
    match setting.exact {
        // A count sees no cache, and each draw must write its file first.
        true => FEWEST_CHUNKS,
        false => (CHUNKS_IN_ALL / u64::from(setting.copies)).max(FEWEST_CHUNKS),
    }
}

/// Begins with its number in the file, so that a read can be checked. Aligned, because the speed
/// of a copy depends on it.
#[repr(align(64))]
pub struct Chunk([u8; CHUNK]);

impl Chunk {
    pub fn new() -> Box<Self> {
        Box::new(Self([0; CHUNK]))
    }

    pub fn write(&mut self, file: &OwnedFd, number: u64) -> Result<()> {
        self.0[..8].copy_from_slice(&number.to_ne_bytes());
        self.change();
        write_whole(file, &self.0)
    }

    pub fn read(&mut self, file: &OwnedFd, number: u64) -> Result<()> {
        read_whole(file, &mut self.0)?;
        ensure(
            self.0[..8] == number.to_ne_bytes(),
            "read: got the wrong chunk",
        )
    }

    /// Puts the chunk that was just read back, changed.
    pub fn write_back(&mut self, file: &OwnedFd) -> Result<()> {
        self.change();
        wrapped(|| seek(file, SeekFrom::Current(-(CHUNK.cast_signed() as i64))))
            .or_fail("lseek")?;
        write_whole(file, &self.0)
    }

    fn change(&mut self) {
        self.0[8] = self.0[8].wrapping_add(1);
    }
}

pub(super) struct DataFile {
    pub fd: OwnedFd,
    exact: bool,
}

impl DataFile {
    pub fn create(exact: bool) -> Result<Self> {
        let fd = open(NAME, OFlags::RDWR | OFlags::CREATE | OFlags::EXCL)?;
        Ok(Self { fd, exact })
    }

    pub fn of_chunks(setting: &Setting) -> Result<Self> {
        let (file, mut chunk) = (Self::create(setting.exact)?, Chunk::new());
        (0..chunks(setting)).try_for_each(|number| chunk.write(&file.fd, number))?;
        Ok(file)
    }

    pub fn sync(&self) -> Result<()> {
        sync(&self.fd, self.exact)
    }

    /// Puts a new, empty file in its place.
    pub fn recreate(&mut self) -> Result<()> {
        unlink(NAME).or_fail("unlink")?;
        let old = std::mem::replace(self, Self::create(self.exact)?);
        close(old.fd)
    }

    /// Goes back to the start, with nothing cached. The original gets there by a file of twice the
    /// memory's size. On tmpfs the cache is the file, and stays.
    pub fn rewind_cold(&self) -> Result<()> {
        if !self.exact {
            self.sync()?;
            fadvise(&self.fd, 0, None, Advice::DontNeed).or_skip("fadvise")?;
        }
        seek_to(&self.fd, 0)
    }
}

pub fn size_fact(bytes: u64) -> Facts {
    vec![("file_kib", (bytes / 1024).to_string())]
}
