//! What the commands for real machines share.

use std::path::{Path, PathBuf};

use bootbench_image::Initramfs;
use bootbench_image::disk::{DiskError, Inputs};
use bootbench_record::plan::Plan;
use bootbench_runner::Experiment;

use crate::exit::Failure;
use crate::options::{ProfileArgs, TweakArgs, check_tests};

#[derive(clap::Args)]
pub struct MachineArgs {
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    tweaks: TweakArgs,
    /// Load this microcode early: a vendor's file, or an archive such as intel-ucode.img
    #[arg(long, value_name = "FILE", help_heading = "Machine")]
    microcode: Option<PathBuf>,
}

/// A plan with all its files opened and checked.
pub struct Prepared<'a> {
    pub experiment: Experiment,
    initramfs: Initramfs,
    microcode: Option<&'a Path>,
}

impl MachineArgs {
    pub fn prepare(&self, plan: Plan, init: Option<&Path>) -> Result<Prepared<'_>, Failure> {
        let (tweaks, profile) = (self.tweaks.settings(), self.profile.profiling());
        let experiment = Experiment::open(
            Plan {
                tweaks,
                profile,
                ..plan
            },
            init,
        )?;
        let orders = experiment.orders();
        check_tests(&orders).map_err(Failure::bad_input)?;
        experiment.check_unattended()?;
        experiment.check_payloads(None)?;
        Ok(Prepared {
            initramfs: experiment.initramfs(orders)?,
            experiment,
            microcode: self.microcode.as_deref(),
        })
    }
}

impl Prepared<'_> {
    pub fn inputs(&self) -> Inputs<'_> {
        Inputs {
            plan: &self.experiment.plan,
            kernels: &self.experiment.kernels,
            initramfs: &self.initramfs,
            microcode: self.microcode,
        }
    }
}

pub fn failure(error: DiskError, out: &Path) -> Failure {
    match error {
        DiskError::Write(error) => Failure::writing(out, &error),
        DiskError::NotInstalled { .. } | DiskError::Tool { .. } | DiskError::Temporary(_) => {
            Failure::host(error)
        }
        _ => Failure::bad_input(error),
    }
}
