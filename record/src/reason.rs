//! Why a test has no value.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use crate::stored_as_text;

const FAILED_WITH: &str = "it failed with ";
const BOOT_FAILED: &str = "the boot failed";
const NOT_TALLIED: &str = "a program is counted by QEMU's plugin, which gave no count of it";

/// Records and the results CSV store it as the text that people read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// A cause in words, which nothing but people reads.
    Cause(String),
    /// The test only shares the failure of the test with this id.
    FailedWith(String),
    /// The row stands for a boot that failed before it named its tests.
    BootFailed,
    /// The guest ran a program in exact mode. Its value is in the host's witness, if anywhere.
    NotTallied,
}

impl From<String> for Reason {
    fn from(cause: String) -> Self {
        Self::Cause(cause)
    }
}

impl From<&str> for Reason {
    fn from(cause: &str) -> Self {
        Self::Cause(cause.into())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cause(cause) => f.write_str(cause),
            Self::FailedWith(test) => write!(f, "{FAILED_WITH}{test}"),
            Self::BootFailed => f.write_str(BOOT_FAILED),
            Self::NotTallied => f.write_str(NOT_TALLIED),
        }
    }
}

impl FromStr for Reason {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.strip_prefix(FAILED_WITH) {
            Some(test) => Self::FailedWith(test.into()),
            None if text == BOOT_FAILED => Self::BootFailed,
            None if text == NOT_TALLIED => Self::NotTallied,
            None => Self::Cause(text.into()),
        })
    }
}

stored_as_text!(Reason);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_read_back_from_its_stored_text() {
        let echo = Reason::FailedWith("gcc.make".into());
        assert_eq!(echo.to_string(), "it failed with gcc.make");
        for reason in [
            echo,
            Reason::BootFailed,
            Reason::NotTallied,
            "the disk is full".into(),
        ] {
            assert_eq!(reason.to_string().parse(), Ok(reason));
        }
    }
}
