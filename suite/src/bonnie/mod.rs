//! Tests modelled on the twelve phases of bonnie++ 1.97.
//!
//! Each phase repeats until time is up, so none can be too fast to report. What the original does
//! between its phases is untimed here too.

mod data;
mod files;
mod seeks;
mod sequential;

use std::os::fd::OwnedFd;

use crate::helper::Helper;
use crate::spec::{Spec, Unit};
use crate::stop::{Attempt, Result};
use crate::workload::Setting;

pub const HELPERS: &[Helper] = &[];

/// Every boot draws the same names and offsets.
const SEED: u64 = 197;
const PER_SECOND: Unit = Unit::rate("/s", 1.0);
/// Operations between two readings of the clock. The original's two readings for each operation
/// are a large part of its fastest phases.
const STRETCH: u64 = 16;

pub fn tests() -> Vec<Spec> {
    [sequential::TESTS, seeks::TESTS, files::TESTS].concat()
}

/// What is under the scratch file system.
#[derive(Clone, Copy)]
struct Disk {
    /// Not in exact mode, which cannot count a wait.
    awaited: bool,
}

impl Disk {
    fn of(setting: &Setting) -> Self {
        Self {
            awaited: !setting.exact,
        }
    }

    fn sync(self, file: &OwnedFd) -> Result<()> {
        match self.awaited {
            true => rustix::fs::fsync(file).or_fail("fsync"),
            false => Ok(()),
        }
    }
}
