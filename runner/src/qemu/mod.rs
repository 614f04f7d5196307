//! The target that boots under this machine's QEMU.

mod accel;
mod arguments;
mod boot;
mod booter;
mod checks;
mod counting;
mod files;
mod launcher;
mod monitor;
mod pinning;
mod prestart;
mod process;
mod program;
mod sharing;
mod shell;
mod turns;
mod watch;

use bootbench_image::Arch;
use bootbench_record::plan::Target as PlannedTarget;

use self::booter::QemuBooter;
pub use self::checks::check_guests;
pub use self::shell::open_shell;
use crate::booter::Booter;
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::store::Store;
use crate::target::{Abilities, Folders, Host, Target, Trial};
use crate::timeouts::TimeLimits;

pub struct QemuTarget {
    pub limits: TimeLimits,
    /// How many boots run side by side.
    pub jobs: usize,
}

impl Target for QemuTarget {
    fn abilities(&self) -> Abilities {
        Abilities {
            planned: PlannedTarget::Qemu,
            is_virtual: true,
            host: Some(Host {
                jobs: self.jobs,
                free_mebibytes: free_mebibytes(),
                has_kvm: false,
            }),
        }
    }

    fn can_use_kvm(&self, trial: Trial, observer: Observer) -> Result<bool, RunError> {
        accel::can_use_kvm(trial, self.limits.boot, observer)
    }

    fn check(&mut self, experiment: &Experiment, _: Folders) -> Result<Vec<String>, RunError> {
        checks::check(experiment, self.jobs)?;
        accel::check(experiment).map(|()| Vec::new())
    }

    fn start<'a>(
        &'a mut self,
        experiment: &'a Experiment,
        store: &'a Store,
        _: Observer,
    ) -> Result<Box<dyn Booter + 'a>, RunError> {
        Ok(Box::new(QemuBooter::new(
            experiment,
            store,
            self.limits,
            self.jobs,
        )?))
    }
}

/// For a command that has minutes of work before its first boot.
pub fn check_qemu(arch: &Arch) -> Result<(), RunError> {
    program::version(arch).map(drop)
}

/// In a container, its limit counts too.
fn free_mebibytes() -> Option<u64> {
    let number = |text: &str| text.split_whitespace().next()?.parse::<u64>().ok();
    let memory = std::fs::read_to_string("/proc/meminfo").ok()?;
    let free = number(memory.split_once("MemAvailable:")?.1)? >> 10;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
    Some(number(&limit).map_or(free, |bytes| free.min(bytes >> 20)))
}
