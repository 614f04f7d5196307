//! What can be refused before any boot.

use bootbench_image::Board;
use bootbench_record::plan::Plan;
use bootbench_record::processor::Processor;
use bootbench_record::selection::Copies;
use bootbench_record::sharing::Stage;

use super::arguments::{cmdline, cpu_count, for_sharing, seeded};
use super::pinning;
use crate::error::RunError;
use crate::experiment::Experiment;

pub fn check(experiment: &Experiment, jobs: usize) -> Result<(), RunError> {
    if experiment.plan.is_exact() {
        check_exact(&experiment.plan)?;
    }
    if experiment.plan.sharing {
        check_sharing(experiment)?;
    }
    check_guests(experiment)?;
    (experiment.check_cpu_list(cpu_count(experiment.arch, &experiment.plan.qemu)))
        .map_err(|why| RunError::BadInput(format!("{why}; raise --smp")))?;
    pinning::host_cpus(&experiment.plan, jobs).map(drop)
}

/// Whether each variant can boot in the plan's virtual machine, here or in a lab.
pub fn check_guests(experiment: &Experiment) -> Result<(), RunError> {
    for kernel in &experiment.kernels {
        kernel.check_config(true).map_err(RunError::bad_input)?;
    }
    experiment.check_payloads(Some(experiment.plan.qemu.memory))?;
    cmdline_room(experiment).map(drop)
}

/// The bytes that the fullest command line has to spare.
pub fn cmdline_room(experiment: &Experiment) -> Result<usize, RunError> {
    let (plan, arch, mut room) = (&experiment.plan, experiment.arch, usize::MAX);
    for variant in plan.variants() {
        let variant = if plan.takes_turns() {
            variant.with_parameter("turns", "on")
        } else {
            seeded(
                plan,
                variant,
                plan.boots.max(plan.budget.map_or(0, |_| u32::MAX)),
            )
        };
        let (settings, longest) = match plan.sharing {
            true => for_sharing(arch, plan, variant.clone(), Stage::Symbols),
            false => (plan.qemu.clone(), variant.clone()),
        };
        let length = cmdline(arch, &settings, &longest).len();
        let limit = experiment.kernels[variant.kernel].cmdline_limit();
        if length > limit {
            return Err(RunError::BadInput(format!(
                "the command line of `{}` is too long: {length} bytes with bootbench's own words, and the kernel takes {limit}; shorten it",
                variant.name
            )));
        }
        room = room.min(limit - length);
    }
    Ok(room)
}

fn check_sharing(experiment: &Experiment) -> Result<(), RunError> {
    let (plan, processor) = (&experiment.plan, experiment.arch.processor);
    Err(RunError::bad_input(match processor {
        Processor::Armv7 => "--sharing needs a kernel for x86-64 or arm64; leave it out",
        _ if plan.qemu.machine.as_deref().and_then(Board::of).is_some() => {
            "--sharing needs a machine with two CPUs, and a board has its own number; leave out --machine"
        }
        _ if plan.selection.cpu_list.is_some() => {
            "--sharing runs one copy on each of two CPUs; leave out --cpu-list"
        }
        Processor::X86_64 | Processor::Aarch64 => return Ok(()),
    }))
}

fn check_exact(plan: &Plan) -> Result<(), RunError> {
    let several = |copies: &Copies| matches!(copies, Copies::Count(2..));
    if plan.qemu.smp > 1 || plan.selection.copies.iter().any(several) {
        return Err(RunError::bad_input(
            "--accel icount runs one copy on one CPU; leave out --smp and --copies",
        ));
    }
    Ok(())
}
