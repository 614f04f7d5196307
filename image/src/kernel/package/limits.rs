//! What a package may unpack to. Sizes are checked as they are declared, and again as bytes arrive.

use std::cell::Cell;
use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::rc::Rc;

use crate::compression::{self, LARGEST_IMAGE, ReadWith, too_large};
use crate::kernel::error::Problem;
use crate::kernel::member::{Member, Visit};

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
pub struct Totals {
    entries: usize,
    name_bytes: usize,
    bytes: u64,
}

impl Totals {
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

    /// Visits the file that was added last.
    pub fn visit(
        &self,
        visit: &mut Visit,
        path: &str,
        size: u64,
        contents: impl Read,
    ) -> Result<ControlFlow<()>, Problem> {
        let mut contents = contents.take(size);
        // Archive readers end a file without an error where the archive ends early.
        let contents = &mut ReadWith(|buffer: &mut [u8]| match contents.read(buffer)? {
            0 if !buffer.is_empty() && contents.limit() > 0 => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            count => Ok(count),
        });
        visit(Member {
            path,
            contents,
            offset: self.bytes - size,
            size,
        })
    }
}

/// A package's archive, unpacked.
pub struct Unpacked<'a> {
    archive: Box<dyn Read + 'a>,
    /// Where the last entry's contents end. Only a header may follow.
    pub declared_end: Rc<Cell<u64>>,
    pub position: u64,
    /// Packed bytes that were read and have not yet earned credit.
    packed: Rc<Cell<u64>>,
    /// How far it may unpack without more input. It is capped, so that a refusal is quick anywhere.
    credit: u64,
}

impl<'a> Unpacked<'a> {
    pub fn new(mut input: impl Read + 'a) -> io::Result<Self> {
        let packed = Rc::new(Cell::new(0));
        let counter = Rc::clone(&packed);
        let input = BufReader::new(ReadWith(move |buffer: &mut [u8]| {
            (input.read(buffer)).inspect(|&count| counter.update(|sum| sum + count as u64))
        }));
        Ok(Self {
            archive: compression::reader(input)?,
            declared_end: Rc::default(),
            position: 0,
            packed,
            credit: LARGEST_IMAGE,
        })
    }

    /// Checksums come last, and the archive's own end marker comes before them.
    pub fn verify_rest(mut self) -> io::Result<()> {
        self.declared_end.set(MOST_BYTES);
        io::copy(&mut self, &mut io::sink()).map(drop)
    }
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.archive.read(buffer)?;
        self.position += count as u64;
        if self.position.saturating_sub(LARGEST_HEADER) > self.declared_end.get() {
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

/// The path without its leading `./`. No honest package has one that leads out of its folder.
pub fn inside(path: &str) -> Result<&str, Problem> {
    if path.starts_with('/') || path.split('/').any(|part| part == "..") {
        return Err(Problem::UnsafePath(path.into()));
    }
    Ok(path.trim_start_matches("./"))
}
