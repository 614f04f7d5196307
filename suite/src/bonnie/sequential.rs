//! Passes through a file from start to end, by bytes or by chunks.

use std::os::fd::OwnedFd;

use super::common::STRETCH;
use super::data::{self, CHUNK, Chunk, DataFile, SMALLEST_FILE};
use crate::error::{Result, ensure};
use crate::spec::{Exact, Spec, Unit};
use crate::workload::{Facts, Setting, Timed, Workload, read_whole, write_whole};

/// The original's length for the phases on single bytes.
const MOST_BYTES: u64 = 3 << 20;

const BYTES: Spec = Spec {
    unit: Unit::rate("KiB/s", 1.0 / 1024.0),
    moved_by: "System call entry and exit, and the file system's shortest path",
    syscalls: Some(1.0),
    exact: Exact::Ops(512),
    footprint: SMALLEST_FILE,
    latency_ops: Some(8192),
    uses_files: true,
    ..Spec::BASE
};

const CHUNKS: Spec = Spec {
    unit: Unit::rate("KiB/s", (CHUNK / 1024) as f64),
    moved_by: "The disk and the file system; on tmpfs, allocating and copying pages",
    differs: "The file is 32 MiB, not twice the memory, and is dropped from the cache before each pass",
    exact: Exact::Ops(128),
    latency_ops: Some(STRETCH),
    ..BYTES
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "bonnie.putc",
        label: "Sequential Output Per Chr",
        does: "Appends one byte to a file with one write; an fsync ends the file",
        differs: "Stops when time is up, so the fsync may come after less than 3 MiB",
        prepare: |setting| {
            passes(setting, None, 1, |file, offset| {
                write_whole(file, &[byte_at(offset)])
            })
        },
        ..BYTES
    },
    Spec {
        id: "bonnie.put_block",
        label: "Sequential Output Block",
        does: "Appends 8 KiB to a file with one write; an fsync ends the file",
        differs: "Writes one file of 32 MiB after another, not one of twice the memory",
        prepare: |setting| {
            let mut chunk = Chunk::new();
            passes(setting, None, CHUNK as u64, move |file, number| {
                chunk.write(file, number)
            })
        },
        ..CHUNKS
    },
    Spec {
        id: "bonnie.rewrite",
        label: "Sequential Output Rewrite",
        does: "Reads 8 KiB, changes a byte, seeks back and writes it; an fsync ends the pass",
        syscalls: Some(3.0),
        prepare: |setting| {
            reading_chunks(setting, |chunk, file, number| {
                chunk.read(file, number)?;
                chunk.write_back(file)
            })
        },
        ..CHUNKS
    },
    Spec {
        id: "bonnie.getc",
        label: "Sequential Input Per Chr",
        does: "Reads the next byte of a file with one read",
        differs: "Stops when time is up, and checks each byte",
        prepare: reading_bytes,
        ..BYTES
    },
    Spec {
        id: "bonnie.get_block",
        label: "Sequential Input Block",
        does: "Reads the next 8 KiB of a file with one read",
        prepare: |setting| reading_chunks(setting, Chunk::read),
        ..CHUNKS
    },
];

struct Passes<F> {
    file: DataFile,
    /// Moves the piece with this number.
    step: F,
    piece_bytes: u64,
    pieces: u64,
    next: u64,
    /// Each pass writes a new file.
    appends: bool,
}

impl<F: FnMut(&OwnedFd, u64) -> Result<()>> Workload for Passes<F> {
    fn run(&mut self, count: u64) -> Result<()> {
        let first = self.next;
        self.next += count;
        (first..self.next).try_for_each(|number| (self.step)(&self.file.fd, number))?;
        match self.available() {
            0 => self.file.sync(),
            _ => Ok(()),
        }
    }

    fn available(&self) -> u64 {
        self.pieces - self.next
    }

    fn refill(&mut self) -> Result<()> {
        self.next = 0;
        match self.appends {
            true => self.file.recreate(),
            false => self.file.rewind_cold(),
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.file.sync()
    }

    fn conclude(&mut self, _: f64) -> Result<Facts> {
        Ok(data::size_fact(self.pieces * self.piece_bytes))
    }
}

fn byte_at(offset: u64) -> u8 {
    offset.to_le_bytes()[0] & 0x7f
}

/// How many pieces of this size make a pass.
fn pieces(setting: &Setting, piece_bytes: u64) -> u64 {
    (data::chunks(setting) * CHUNK as u64 / piece_bytes).min(MOST_BYTES)
}

/// Over an `existing` file, or else each pass writes a new one.
fn passes(
    setting: &Setting,
    existing: Option<DataFile>,
    piece_bytes: u64,
    step: impl FnMut(&OwnedFd, u64) -> Result<()> + 'static,
) -> Result<Timed> {
    let pieces = pieces(setting, piece_bytes);
    let mut passes = Passes {
        appends: existing.is_none(),
        file: existing.map_or_else(|| DataFile::create(setting.exact), Ok)?,
        step,
        piece_bytes,
        pieces,
        next: 0,
    };
    passes.refill()?;
    Ok(Box::new(passes))
}

fn reading_chunks(
    setting: &Setting,
    step: impl Fn(&mut Chunk, &OwnedFd, u64) -> Result<()> + 'static,
) -> Result<Timed> {
    let file = DataFile::of_chunks(setting)?;
    let mut chunk = Chunk::new();
    passes(setting, Some(file), CHUNK as u64, move |file, number| {
        step(&mut chunk, file, number)
    })
}

fn reading_bytes(setting: &Setting) -> Result<Timed> {
    let file = DataFile::create(setting.exact)?;
    let pattern: Vec<u8> = (0..CHUNK as u64).map(byte_at).collect();
    (0..pieces(setting, 1) / CHUNK as u64).try_for_each(|_| write_whole(&file.fd, &pattern))?;
    passes(setting, Some(file), 1, |file, offset| {
        let mut byte = [0xff];
        read_whole(file, &mut byte)?;
        ensure(byte == [byte_at(offset)], "read: got the wrong byte")
    })
}
