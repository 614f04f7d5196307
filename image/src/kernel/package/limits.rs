//! What a package may unpack to. Sizes are checked as they are declared, and again as bytes arrive.

use std::cell::Cell;
use std::io::{self, BufReader, Read};
use std::rc::Rc;

use crate::compression::{self, LARGEST_IMAGE, too_large};

/// A kernel's debug symbols unpack to less than 10 GiB.
const MOST_BYTES: u64 = 32 << 30;
const MOST_ENTRIES: usize = 200_000;
const MOST_NAME_BYTES: usize = 32 << 20;
/// Code and debug symbols shrink to a tenth at best.
const HIGHEST_RATIO: u64 = 50;
/// Long names and extended attributes, which the archive's reader holds in memory.
const LARGEST_HEADER: u64 = 1 << 20;

/// The entries that an archive has declared so far.
#[derive(Default)]
pub struct Tally {
    entries: usize,
    name_bytes: usize,
    pub bytes: u64,
}

impl Tally {
    pub fn add(&mut self, path: &str, size: u64) -> io::Result<()> {
        self.entries += 1;
        self.name_bytes += path.len();
        self.bytes = self.bytes.saturating_add(size);
        let what = if self.bytes > MOST_BYTES {
            format!("it unpacks to more than {} GiB", MOST_BYTES >> 30)
        } else if self.entries > MOST_ENTRIES {
            format!("it has more than {MOST_ENTRIES} files")
        } else if self.name_bytes > MOST_NAME_BYTES {
            format!(
                "its file names take more than {} MiB",
                MOST_NAME_BYTES >> 20
            )
        } else {
            return Ok(());
        };
        Err(too_large(what))
    }
}

/// Where the last entry's contents end in the unpacked archive. Only a header may follow.
#[derive(Clone, Default)]
pub struct Declared(Rc<Cell<u64>>);

impl Declared {
    pub fn reach(&self, end: u64) {
        self.0.set(end);
    }
}

/// A package's archive, unpacked.
pub struct Unpacked<'a> {
    archive: Box<dyn Read + 'a>,
    pub declared: Declared,
    pub position: u64,
    /// Packed bytes that were read and have not yet earned credit.
    packed: Rc<Cell<u64>>,
    /// How far it may unpack without more input. It is capped, so that a refusal is quick anywhere.
    credit: u64,
}

impl<'a> Unpacked<'a> {
    pub fn new(input: impl Read + 'a) -> io::Result<Self> {
        let packed = Rc::default();
        let input = BufReader::new(Counted(input, Rc::clone(&packed)));
        Ok(Self {
            archive: compression::reader(input)?,
            declared: Declared::default(),
            position: 0,
            packed,
            credit: LARGEST_IMAGE,
        })
    }

    /// Checksums come last, and the archive's own end marker comes before them.
    pub fn verify_rest(mut self) -> io::Result<()> {
        self.declared.reach(MOST_BYTES);
        io::copy(&mut self, &mut io::sink()).map(drop)
    }
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.archive.read(buffer)?;
        self.position += count as u64;
        if self.position.saturating_sub(LARGEST_HEADER) > self.declared.0.get() {
            return Err(too_large(
                "the header of one of its files takes more than 1 MiB",
            ));
        }
        let credit = LARGEST_IMAGE.min(self.credit + HIGHEST_RATIO * self.packed.take());
        self.credit = credit.checked_sub(count as u64).ok_or_else(|| {
            too_large(format!(
                "part of it unpacks to {} MiB more than {HIGHEST_RATIO} times its size",
                LARGEST_IMAGE >> 20
            ))
        })?;
        Ok(count)
    }
}

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(self.1.get() + count as u64);
        Ok(count)
    }
}
