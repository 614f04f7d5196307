//! From what the user asks for to the place that boots, with the suite's time limits.

mod lab;
mod machines;

use std::collections::BTreeMap;
use std::time::Duration;

pub use bootbench_runner::{Address, HandedJobs, MachineAccess, Target, is_continuing};
use bootbench_runner::{InstalledTarget, QemuTarget, TimeLimits};

pub use self::lab::WantedLab;
pub use self::machines::{addresses, restore};
use crate::ending::Failure;
use crate::request::{Request, WantedKernel};

/// How long a guest may take to boot before it counts as hung, unless the user says.
const VIRTUAL_BOOT: Duration = Duration::from_secs(30);
/// An installed machine goes through its firmware twice, and a server's takes minutes.
const INSTALLED_BOOT: Duration = Duration::from_secs(900);

/// Where the user wants the boots made. With no machine and no lab, that is this machine's QEMU.
pub struct WantedTarget {
    /// Its addresses are empty if no machine is named.
    pub machines: MachineAccess,
    /// What to turn off on those machines, as a plan holds it.
    pub tweaks: BTreeMap<String, String>,
    pub lab: Option<WantedLab>,
    pub timeout: Option<Duration>,
    /// How many guests QEMU runs side by side.
    pub jobs: usize,
}

impl WantedTarget {
    /// A target that the user names replaces the one in a plan's file, so this changes `request`.
    pub fn open(self, request: &mut Request) -> Result<Box<dyn Target>, Failure> {
        if !self.machines.addresses.is_empty() {
            request.forget_target();
            request.tweaks.extend(self.tweaks);
            if request.kernels.is_empty() {
                request.kernels.push(WantedKernel::running());
            }
            let limits = limits(self.timeout.unwrap_or(INSTALLED_BOOT));
            return Ok(Box::new(InstalledTarget::new(self.machines, limits)));
        }
        if let Some(name) = self.tweaks.keys().next() {
            return Err(Failure::bad_input(format!(
                "--no-{name} is for a real machine; add --ssh HOST or --here"
            )));
        }
        Ok(match self.lab {
            Some(lab) => Box::new(lab.open(request, limits(self.timeout.unwrap_or(VIRTUAL_BOOT)))?),
            None => qemu(self.timeout, self.jobs),
        })
    }
}

pub fn qemu(timeout: Option<Duration>, jobs: usize) -> Box<dyn Target> {
    let limits = limits(timeout.unwrap_or(VIRTUAL_BOOT));
    Box::new(QemuTarget { limits, jobs })
}

fn limits(boot: Duration) -> TimeLimits {
    TimeLimits {
        boot,
        results: bootbench_suite::time_limits,
    }
}
