//! The options that describe the virtual machine, and how many run at once.

use std::time::Duration;

use bootbench_record::plan::{Accel, Qemu};
use bootbench_record::scratch::Scratch;
use bootbench_record::selection::Span;
use bootbench_record::size::Size;
use bootbench_workflow::request::{Machine, Request};

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct MachineArgs {
    /// Boots per variant. More than a finished folder has extend its run [default: 5; with icount, 1]
    #[arg(long, value_name = "N")]
    boots: Option<u32>,
    /// `auto` tries KVM and falls back to tcg; `icount` counts instructions exactly [default: auto;
    /// for series and bisect, icount]
    #[arg(long, value_enum)]
    accel: Option<AccelChoice>,
    /// QEMU's CPU model [default: host under KVM, else Nehalem or the board's]
    #[arg(long, value_name = "MODEL")]
    cpu: Option<String>,
    /// The guest's CPUs
    #[arg(long, value_name = "N", default_value_t = Qemu::default().smp)]
    smp: u32,
    /// The guest's memory [default: 512M, in exact mode 1G, or what the tests outside `all` need]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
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
    /// [default: 1; a counted series, half the CPUs and at most 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AccelChoice {
    Auto,
    Kvm,
    Tcg,
    Icount,
}

impl MachineArgs {
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(|timeout| timeout.0)
    }

    pub fn names_accelerator(&self) -> bool {
        self.accel.is_some()
    }

    /// The options that a plan's file settles.
    pub fn describe(&self, request: &mut Request) {
        request.scratch = self.scratch;
        request.machine = Machine {
            accel: None,
            cpu: self.cpu.clone(),
            kind: self.machine.clone(),
            dtb: self.dtb.clone(),
            smp: Some(self.smp),
            memory: self.memory,
        };
    }

    /// The options that may also be given beside a plan's file.
    pub fn apply(&self, request: &mut Request) {
        request.boots = self.boots.or(request.boots);
        if let Some(accel) = self.accel {
            request.choose_accelerator(match accel {
                AccelChoice::Auto => None,
                AccelChoice::Kvm => Some(Accel::Kvm),
                AccelChoice::Tcg => Some(Accel::Tcg),
                AccelChoice::Icount => Some(Accel::Icount),
            });
        }
    }
}
