//! `bootbench disk`: one image that boots every variant in turn and keeps the results.

use std::path::PathBuf;

use bootbench_record::scratch::Scratch;
use bootbench_workflow::Exit;
use bootbench_workflow::media::{Bus, Destination, Pi, disk};
use bootbench_workflow::request::{Request, USUAL_BOOTS};

use super::options::{MachineArgs, tell_if_private};
use crate::Ended;
use crate::building::BuildArgs;
use crate::options::{BillingArgs, TestArgs, VariantArgs};
use crate::output::{say, warn};

const PLANNED: [&str; 13] = [
    "commands",
    "kernels",
    "variants",
    "expect",
    "tests",
    "copies",
    "time",
    "cpu_list",
    "inside",
    "options",
    "payloads",
    "boots",
    "attribute",
];

#[derive(clap::Args)]
pub struct Args {
    /// Take kernels, variants and tests from this plan, instead of from the options
    #[arg(value_name = "PLAN.toml", conflicts_with_all = PLANNED)]
    plan: Option<PathBuf>,
    /// The image to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Boots per variant
    #[arg(long, value_name = "N", default_value_t = USUAL_BOOTS)]
    boots: u32,
    /// Run the file tests on a partition of the disk instead of in memory
    #[arg(long, value_name = "ext4:SIZE", num_args = 0..=1, default_missing_value = "ext4:1G")]
    scratch: Option<Scratch>,
    /// How the disk will be attached: usb, nvme, ahci, virtio, scsi, xen or sd. Every kernel must
    /// have the drivers for it [default: usb; with --board, sd]
    #[arg(long)]
    bus: Option<Bus>,
    /// Build an SD card for a Raspberry Pi: pi3 or pi4
    #[arg(long)]
    board: Option<Pi>,
    /// For ARM: the folder with the boot loaders and firmware, from scripts/fetch-firmware.sh
    #[arg(long, value_name = "DIR")]
    firmware: Option<PathBuf>,
    /// Boot with each switch off in turn, for `compare --attribute`. --of and --switch imply it
    #[arg(long)]
    attribute: bool,
    #[command(flatten)]
    billing: BillingArgs,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    build: BuildArgs,
}

pub fn execute(args: &Args) -> Ended {
    let mut request = args.machine.add_to(match &args.plan {
        Some(path) => args.tests.repeating(path)?,
        None => Request {
            boots: Some(args.boots),
            ..args.variants.request(&args.tests)
        },
    });
    request.scratch = args.scratch.or(request.scratch);
    let _kept = args.build.build_kernels(&mut request, None)?;
    let destination = Destination {
        bus: args.bus,
        board: args.board,
        firmware: args.firmware.as_deref(),
    };
    let place = (args.machine.hardware(), destination);
    let billing = Some(args.billing.billing())
        .filter(|billing| args.attribute || billing.of.is_some() || !billing.own.is_empty());
    let written = disk(request, billing.as_ref(), place, &args.out)?;
    for kernel in written.unguarded {
        warn(format_args!(
            "if {kernel} panics before PID 1, it cannot reset the Pi; cycle the power then, or build it with CONFIG_BCM2835_WDT=y"
        ));
    }
    say(format_args!(
        "wrote {} ({} MiB; boots: {}, tests: {})\n{}\n\
         When the machine has powered off, run: bootbench compare {}DEVICE",
        args.out.display(),
        written.bytes >> 20,
        written.boots,
        written.tests,
        match args.board {
            Some(_) => "Write it to an SD card, and start the Pi from that.",
            None =>
                "Write it to a disk, turn Secure Boot off, and put the disk first in the boot order.",
        },
        if billing.is_some() {
            "--attribute "
        } else {
            ""
        },
    ));
    tell_if_private(written.is_private);
    Ok(Exit::Done)
}
