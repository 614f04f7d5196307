//! What can be refused before any boot.

use bootbench_record::plan::Plan;
use bootbench_record::selection::Copies;

use super::arguments::{cmdline, cpu_count, seeded};
use super::pinning;
use crate::error::RunError;
use crate::experiment::Experiment;

pub fn check(experiment: &Experiment, jobs: usize) -> Result<(), RunError> {
    if experiment.plan.is_exact() {
        check_exact(&experiment.plan)?;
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
        let length = cmdline(arch, &plan.qemu, &variant).len();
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

fn check_exact(plan: &Plan) -> Result<(), RunError> {
    let several = |copies: &Copies| matches!(copies, Copies::Count(2..));
    if plan.qemu.smp > 1 || plan.selection.copies.iter().any(several) {
        return Err(RunError::bad_input(
            "--accel icount runs one copy on one CPU; leave out --smp and --copies",
        ));
    }
    Ok(())
}
