//! Two copies of a test on two emulated CPUs, while QEMU's plugin watches the kernel's cache lines.
//!
//! The copies work one after the other, as `relay` has them, so no figure depends on how QEMU
//! interleaves the CPUs. `job` has a built-in test drawn several times, each by a new `pair`.

pub mod job;
pub mod relay;

use bootbench_record::catalogue::SHARED_UNIT;
use bootbench_record::measurement::{Measurement, Status};
use bootbench_record::reason::Reason;
use bootbench_record::sharing::COPIES;

use crate::error::{Error, Result};
use crate::job_config::JobConfig;

/// One for each copy. The error is the reason to skip every test.
pub fn cpus(config: &JobConfig) -> Result<&[usize]> {
    config.cpus.get(..COPIES as usize).ok_or_else(|| {
        Error::skipped("sharing needs two CPUs, and the kernel has one; build it with CONFIG_SMP=y and CONFIG_HOTPLUG_CPU=y")
    })
}

/// The row of a test whose figure the plugin has.
pub fn left_to_the_host(test: &str) -> Measurement {
    Measurement {
        unit: SHARED_UNIT.into(),
        ..Measurement::unmeasured(test, COPIES, Status::Skipped, Reason::NotTallied)
    }
}
