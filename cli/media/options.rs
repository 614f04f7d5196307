//! What the commands for real machines share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bootbench_image::Initramfs;
use bootbench_image::disk::{DiskError, Inputs};
use bootbench_record::plan::{NamedCmdline, Plan};
use bootbench_runner::Experiment;

use crate::exit::Failure;
use crate::options::{ProfileArgs, check_tests};

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct TweakArgs {
    /// Keep the CPUs from raising their clock above its base rate
    #[arg(long)]
    no_turbo: bool,
    /// Use one thread of each core
    #[arg(long)]
    no_smt: bool,
    /// Keep the CPUs out of their deep idle states
    #[arg(long)]
    no_idle: bool,
}

impl TweakArgs {
    /// As a plan holds them.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let options = [
            ("turbo", self.no_turbo),
            ("smt", self.no_smt),
            ("idle", self.no_idle),
        ];
        let asked = options.into_iter().filter(|(_, is_off)| *is_off);
        asked.map(|(name, _)| (name.into(), "off".into())).collect()
    }
}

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
        // The guest would refuse a misspelt parameter too, but with nobody there to see it.
        for NamedCmdline { name, cmdline } in &experiment.plan.cmdlines {
            let refused = |why| Failure::bad_input(format!("the command line of `{name}`: {why}"));
            orders.clone().apply_cmdline(cmdline).map_err(refused)?;
        }
        for kernel in &experiment.kernels {
            kernel.check_config(false).map_err(Failure::bad_input)?;
        }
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
