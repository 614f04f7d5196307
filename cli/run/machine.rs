//! The options that describe the virtual machine, and how many run at once.

use std::time::Duration;

use bootbench_record::plan::{Accel, Plan, Qemu, Target};
use bootbench_record::scratch::Scratch;
use bootbench_record::selection::Span;
use bootbench_record::size::Size;

use crate::options::USUAL_BOOTS;

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct MachineArgs {
    /// Boots per variant. More than a finished folder has extend its run [default: 5; with icount, 1]
    #[arg(long, value_name = "N")]
    pub boots: Option<u32>,
    /// `auto` tries KVM and falls back to tcg; `icount` counts instructions exactly [default: auto]
    #[arg(long, value_enum)]
    accel: Option<AccelChoice>,
    /// QEMU's CPU model [default: host under KVM, else Nehalem or the board's]
    #[arg(long, value_name = "MODEL")]
    cpu: Option<String>,
    /// The guest's CPUs
    #[arg(long, value_name = "N", default_value_t = Qemu::default().smp)]
    smp: u32,
    /// The guest's memory [default: 512M, or what the tests outside `all` need]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Size>,
    /// QEMU's machine type, such as raspi3b
    #[arg(long, value_name = "TYPE")]
    machine: Option<String>,
    /// A device tree: a file, or the name of one in the kernel's package
    #[arg(long, value_name = "FILE")]
    dtb: Option<std::path::PathBuf>,
    /// Run the file tests on a fresh virtual disk, such as ext4:1G, instead of in memory
    #[arg(long, value_name = "ext4:SIZE")]
    scratch: Option<Scratch>,
    /// How long a guest may take to boot before it counts as hung [default: 30s; with --ssh, 15m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Span>,
    /// Boots that run side by side. Timed boots get separate cores, and still disturb one another
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: u16,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AccelChoice {
    Auto,
    Kvm,
    Tcg,
    Icount,
}

impl MachineArgs {
    /// An installed machine goes through its firmware twice, and a server's takes minutes.
    pub fn timeout(&self, is_installed: bool) -> Span {
        let usual = Duration::from_secs(if is_installed { 900 } else { 30 });
        self.timeout.unwrap_or(Span(usual))
    }

    /// Fills in the machine's part of a plan that was typed as options.
    pub fn complete(&self, plan: &mut Plan) {
        plan.scratch = self.scratch;
        plan.qemu = Qemu {
            accel: None,
            cpu: self.cpu.clone(),
            machine: self.machine.clone(),
            dtb: self.dtb.clone(),
            edition: Some(Qemu::NEWEST_EDITION),
            smp: self.smp,
            memory: self.memory.unwrap_or(Qemu::default().memory),
        };
        self.override_accel(plan);
        plan.boots = self
            .boots
            .unwrap_or(if plan.is_exact() { 1 } else { USUAL_BOOTS });
    }

    /// Naming an accelerator asks for this machine's QEMU, whatever the plan was made for.
    pub fn override_accel(&self, plan: &mut Plan) {
        plan.qemu.accel = match self.accel {
            None => return,
            Some(AccelChoice::Auto) => None,
            Some(AccelChoice::Kvm) => Some(Accel::Kvm),
            Some(AccelChoice::Tcg) => Some(Accel::Tcg),
            Some(AccelChoice::Icount) => Some(Accel::Icount),
        };
        plan.target = Target::Qemu;
    }
}
