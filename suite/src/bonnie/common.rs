//! What the phases share.

use std::os::fd::OwnedFd;

use crate::error::{Context, Result};

/// Every boot draws the same names and offsets.
pub const SEED: u64 = 197;
/// Operations between two readings of the clock. The original's two readings for each operation
/// are a large part of its fastest phases.
pub const STRETCH: u64 = 16;

/// Exact mode cannot count a wait for the disk.
pub fn sync(file: &OwnedFd, exact: bool) -> Result<()> {
    match exact {
        true => Ok(()),
        false => rustix::fs::fsync(file).or_fail("fsync"),
    }
}
