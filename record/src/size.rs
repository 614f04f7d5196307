//! Sizes of memory and disks, written as `512M` or `1G`.

use std::fmt;
use std::str::FromStr;

use crate::{BadValue, stored_as_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    pub mebibytes: u32,
}

impl Size {
    pub fn bytes(self) -> u64 {
        u64::from(self.mebibytes) << 20
    }
}

impl FromStr for Size {
    type Err = BadValue;

    /// A bare number counts mebibytes, as it does for QEMU.
    fn from_str(text: &str) -> Result<Self, BadValue> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let scale = match text[digits.len()..].to_ascii_lowercase().as_str() {
            "" | "m" | "mb" | "mib" => Some(1),
            "g" | "gb" | "gib" => Some(1024),
            _ => None,
        };
        scale
            .and_then(|scale| digits.parse::<u32>().ok()?.checked_mul(scale))
            .filter(|&mebibytes| mebibytes > 0)
            .map(|mebibytes| Self { mebibytes })
            .ok_or_else(|| BadValue::new(text, "a size: write it like 512M or 2G"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.mebibytes {
            whole if whole.is_multiple_of(1024) => write!(f, "{}G", whole / 1024),
            mebibytes => write!(f, "{mebibytes}M"),
        }
    }
}

stored_as_text!(Size);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings_and_nothing_else() {
        for (text, shown) in [("512", "512M"), ("2g", "2G"), ("1024MiB", "1G")] {
            assert_eq!(text.parse::<Size>().unwrap().to_string(), shown);
        }
        for text in ["", "0", "M", "-1G", "1.5G", "4T", "99999999G"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
