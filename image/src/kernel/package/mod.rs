//! Distribution packages, read as streams. Nothing in them is ever written to disk.

mod deb;
mod rpm;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use super::error::Problem;
use super::source::{Member, Visit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Deb,
    Rpm,
}

impl Format {
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        let mut file = BufReader::new(File::open(path)?);
        Ok(match file.fill_buf()? {
            start if start.starts_with(b"!<arch>\n") => Some(Self::Deb),
            start if start.starts_with(b"\xed\xab\xee\xdb") => Some(Self::Rpm),
            _ => None,
        })
    }
}

pub fn walk(path: &Path, format: Format, visit: &mut Visit) -> Result<(), Problem> {
    let file = File::open(path).map_err(Problem::Unreadable)?;
    let length = file.metadata()?.len();
    let file = BufReader::with_capacity(1 << 16, file);
    let mut walk = Walk { visit, offset: 0 };
    match format {
        Format::Deb => deb::walk(file, length, &mut walk),
        Format::Rpm => rpm::walk(file, length, &mut walk),
    }
}

struct Walk<'a, 'v> {
    visit: &'a mut Visit<'v>,
    offset: u64,
}

impl Walk<'_, '_> {
    fn file(
        &mut self,
        path: &str,
        size: u64,
        contents: &mut dyn Read,
    ) -> Result<ControlFlow<()>, Problem> {
        let offset = self.offset;
        self.offset = offset.saturating_add(size);
        (self.visit)(Member {
            path,
            contents: &mut Exactly(contents.take(size)),
            offset,
        })
    }
}

/// Archive readers end a file without complaint where the archive ends early.
struct Exactly<R>(io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.0.limit() > 0 => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            count => Ok(count),
        }
    }
}

/// The path without its leading `./`. No honest package has one that leads out of its folder.
fn inside(path: &str) -> Result<&str, Problem> {
    if path.starts_with('/') || path.split('/').any(|part| part == "..") {
        return Err(Problem::UnsafePath(path.into()));
    }
    Ok(path.trim_start_matches("./"))
}

fn require_length(found: u64, expected: u64) -> Result<(), Problem> {
    match found < expected {
        true => Err(Problem::Truncated { found, expected }),
        false => Ok(()),
    }
}

/// Checksums come last, and the archive's own end marker comes before them.
fn verify_rest(mut unpacked: impl Read) -> Result<(), Problem> {
    io::copy(&mut unpacked, &mut io::sink())?;
    Ok(())
}
