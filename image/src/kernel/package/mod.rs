//! Distribution packages, read as streams. Nothing in them is ever written to disk.

mod deb;
mod limits;
mod rpm;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::error::Problem;
use super::member::Visit;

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
