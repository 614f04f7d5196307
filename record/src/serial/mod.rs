//! Records on a serial line: short, checksummed lines that survive among any other text.

mod frame;
mod scan;
mod spelling;

pub use frame::{FORMAT, NewerFormat, encode};
pub use scan::{Scanner, scan};

/// The guest's last line. Nothing is lost by ending the machine after it.
pub const LAST_WORDS: &str = "bootbench: all sent";
