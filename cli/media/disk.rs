//! `bootbench disk`: one image that boots every variant in turn and keeps the results.

use std::path::PathBuf;

use bootbench_image::disk::{Bus, write_disk};
use bootbench_record::plan::Plan;
use bootbench_record::scratch::Scratch;
use bootbench_runner::Experiment;

use super::options::{MachineArgs, failure};
use crate::attribute;
use crate::exit::{Ended, Exit};
use crate::options::{TestArgs, USUAL_BOOTS, VariantArgs, draft_plan};
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// The image to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Boots per variant
    #[arg(long, value_name = "N", default_value_t = USUAL_BOOTS)]
    boots: u32,
    /// Run the file tests on a partition of the disk instead of in memory
    #[arg(long, value_name = "ext4:SIZE", num_args = 0..=1, default_missing_value = "ext4:1G")]
    scratch: Option<Scratch>,
    /// How the disk will be attached: usb, nvme, ahci, virtio or sd. Every kernel must have the
    /// drivers for it
    #[arg(long, default_value = "usb")]
    bus: Bus,
    /// Boot with each mitigation off in turn, for `compare --attribute`
    #[arg(long)]
    attribute: bool,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    machine: MachineArgs,
}

pub fn execute(args: &Args) -> Ended {
    let mut plan = Plan {
        scratch: args.scratch,
        ..draft_plan(&args.variants, &args.tests, args.boots)
    };
    if args.attribute {
        plan.cmdlines = attribute::every_switch(&plan)?;
    }
    let prepared = args.machine.prepare(plan, args.tests.init.as_deref())?;
    let tests = count_tests(&prepared.experiment);
    let size = write_disk(&prepared.inputs(), args.bus, tests, &args.out)
        .map_err(|error| failure(error, &args.out))?;
    say(format_args!(
        "wrote {} ({} MiB; boots: {}, tests: {tests})\n\
         Write it to a disk, turn Secure Boot off, and put the disk first in the boot order.\n\
         When the machine has powered off, run: bootbench compare {}DEVICE",
        args.out.display(),
        size >> 20,
        prepared.experiment.plan.schedule().len(),
        if args.attribute { "--attribute " } else { "" },
    ));
    Ok(Exit::Done)
}

fn count_tests(experiment: &Experiment) -> usize {
    let orders = experiment.orders();
    let ids = bootbench_suite::test_ids(&orders);
    ids.iter()
        .filter(|id| orders.selection.includes(id))
        .count()
}
