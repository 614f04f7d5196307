//! Whether the machine has the CPUs and the memory for a test.

use crate::error::{Error, Result};
use crate::job_config::JobConfig;
use crate::spec::Spec;
use crate::sys::memory::meminfo_mebibytes;

/// The error is the reason to skip the test.
pub fn check_fit(spec: &Spec, copies: u32, config: &JobConfig) -> Result<()> {
    if spec.cross_cpu && config.cpus.len() < 2 {
        return Err(Error::skipped("needs two CPUs, and only one may be used"));
    }
    let most = u64::from(spec.footprints_per_cpu) * config.cpus.len() as u64;
    let needed = (spec.footprint * most.min(copies.into())) >> 20;
    match (needed > 0).then(available_mebibytes).flatten() {
        // A tenth is left for the processes themselves and their page tables.
        Some(available) if needed > available - available / 10 => Err(Error::skipped(format!(
            "needs {needed} MiB of memory, and {available} MiB are available: \
             add memory or lower --copies"
        ))),
        _ => Ok(()),
    }
}

fn available_mebibytes() -> Option<u64> {
    // MemAvailable came with Linux 3.14.
    meminfo_mebibytes("MemAvailable:").or_else(|| meminfo_mebibytes("MemFree:"))
}
