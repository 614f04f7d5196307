//! What the commands for real machines share.

use std::path::{Path, PathBuf};

use bootbench_image::Initramfs;
use bootbench_image::disk::{DiskError, Ingredients};
use bootbench_record::orders::{Orders, Tweaks};
use bootbench_record::params;
use bootbench_record::plan::Plan;
use bootbench_runner::Experiment;

use crate::exit::Failure;
use crate::options::check_tests;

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
    pub fn tweaks(&self) -> Tweaks {
        let off = |asked: bool| asked.then_some(false);
        Tweaks {
            turbo: off(self.no_turbo),
            smt: off(self.no_smt),
            idle: off(self.no_idle),
            ..Tweaks::default()
        }
    }
}

#[derive(clap::Args)]
pub struct MachineArgs {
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
        let experiment = Experiment::open(plan, init)?;
        let orders = Orders {
            tweaks: self.tweaks.tweaks(),
            ..experiment.orders()
        };
        check_tests(&orders)?;
        check_parameters(&experiment.plan, &orders)?;
        for kernel in &experiment.kernels {
            kernel.check_config(false).map_err(Failure::bad_input)?;
        }
        for payload in &experiment.payloads {
            payload
                .check_fits(experiment.arch(), None)
                .map_err(Failure::bad_input)?;
        }
        Ok(Prepared {
            initramfs: experiment.initramfs(orders)?,
            experiment,
            microcode: self.microcode.as_deref(),
        })
    }
}

impl Prepared<'_> {
    pub fn ingredients(&self) -> Ingredients<'_> {
        Ingredients {
            plan: &self.experiment.plan,
            kernels: &self.experiment.kernels,
            initramfs: &self.initramfs,
            microcode: self.microcode,
        }
    }
}

/// The guest would refuse a misspelt parameter too, but with nobody there to see it.
fn check_parameters(plan: &Plan, orders: &Orders) -> Result<(), Failure> {
    for variant in &plan.cmdlines {
        let mut orders = orders.clone();
        for (key, value) in params::own(&variant.cmdline) {
            let refused = |error| {
                Failure::bad_input(format!("the command line of `{}`: {error}", variant.name))
            };
            orders.apply(&key, &value).map_err(refused)?;
        }
    }
    Ok(())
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
