//! The options of `run --ssh` and `run --here`.

use std::path::PathBuf;

use bootbench_workflow::Failure;
use bootbench_workflow::targets::MachineAccess;

use crate::options::{AddressArgs, TweakArgs};
use crate::output::say;
use crate::terminal::Terminal;

/// These describe a virtual machine.
const FOR_QEMU: [&str; 9] = [
    "accel", "cpu", "smp", "memory", "machine", "dtb", "scratch", "jobs", "turns",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Installed machines")]
#[command(group = clap::ArgGroup::new("rebooted").args(["ssh", "here"]).conflicts_with_all(FOR_QEMU))]
pub struct InstalledArgs {
    #[command(flatten)]
    pub addresses: AddressArgs,
    /// Reboot without asking
    #[arg(long, requires = "rebooted")]
    yes: bool,
    /// Check the machine, print what would be changed, and change nothing
    #[arg(long, requires = "rebooted")]
    dry_run: bool,
    /// Use an instance of a cloud's scaling group, which you have told not to replace it
    #[arg(long, requires = "rebooted")]
    health_checks_suspended: bool,
    #[command(flatten)]
    pub tweaks: TweakArgs,
}

impl InstalledArgs {
    /// `inputs` are the files that the command reads beside those of its plan.
    pub fn access(&self, inputs: Vec<PathBuf>) -> Result<MachineAccess, Failure> {
        Ok(MachineAccess {
            addresses: self.addresses.checked()?,
            inputs,
            tell: |news| say(format_args!("note: {news}")),
            health_checks_suspended: self.health_checks_suspended,
        })
    }

    pub fn terminal(&self) -> Terminal {
        match (self.dry_run, self.yes) {
            (true, _) => Terminal::OnlyShows,
            (false, true) => Terminal::Agrees,
            (false, false) => Terminal::Asks,
        }
    }
}
