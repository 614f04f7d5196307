//! `--scratch ext4:1G`: a real file system under the file tests.

use std::fmt;
use std::str::FromStr;

use crate::size::Size;
use crate::{BadValue, stored_as_text};

/// Room for the largest files of one copy, beside the file system's own tables.
const SMALLEST: Size = Size { mebibytes: 128 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scratch {
    pub size: Size,
}

impl Scratch {
    pub const FILE_SYSTEM: &str = "ext4";
    /// The serial number of the virtual disk that `run` attaches. The guest mounts no other.
    pub const DISK_SERIAL: &str = "bootbench-scratch";
}

impl FromStr for Scratch {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        text.split_once(':')
            .filter(|(file_system, _)| *file_system == Self::FILE_SYSTEM)
            .and_then(|(_, size)| size.parse().ok())
            .filter(|&size| size >= SMALLEST)
            .map(|size| Self { size })
            .ok_or_else(|| BadValue::new(text, "ext4:SIZE with at least 128M, such as ext4:1G"))
    }
}

impl fmt::Display for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", Self::FILE_SYSTEM, self.size)
    }
}

stored_as_text!(Scratch);
