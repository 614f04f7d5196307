//! Distribution packages, read as streams. Nothing in them is ever written to disk.

mod deb;
mod limits;
mod rpm;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use self::limits::Tally;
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
    match format {
        Format::Deb => deb::walk(file, length, visit),
        Format::Rpm => rpm::walk(BufReader::new(file), length, visit),
    }
}

/// `tally` ends with this file.
fn visit_file(
    visit: &mut Visit,
    tally: &Tally,
    path: &str,
    size: u64,
    contents: &mut dyn Read,
) -> Result<ControlFlow<()>, Problem> {
    visit(Member {
        path,
        contents: &mut Exactly(contents.take(size)),
        offset: tally.bytes - size,
        size,
    })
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
