//! What can be refused before any boot.

use bootbench_record::plan::Plan;
use bootbench_record::selection::Copies;

use super::arguments::cmdline;
use super::pinning;
use crate::error::RunError;
use crate::experiment::Experiment;

pub fn check(experiment: &Experiment, jobs: usize) -> Result<(), RunError> {
    if experiment.plan.is_exact() {
        check_exact(&experiment.plan)?;
    }
    check_guests(experiment)?;
    pinning::host_cpus(&experiment.plan, jobs).map(drop)
}

/// Whether each variant can boot in the plan's virtual machine, here or in a lab.
pub fn check_guests(experiment: &Experiment) -> Result<(), RunError> {
    let (plan, arch) = (&experiment.plan, experiment.arch);
    for kernel in &experiment.kernels {
        kernel.check_config(true).map_err(RunError::bad_input)?;
    }
    experiment.check_payloads(Some(plan.qemu.memory))?;
    for variant in plan.variants() {
        let length = cmdline(arch, &plan.qemu, &variant).len();
        let limit = experiment.kernels[variant.kernel].cmdline_limit();
        if length > limit {
            return Err(RunError::BadInput(format!(
                "the command line of `{}` is too long: {length} bytes with bootbench's own words, and the kernel takes {limit}; shorten it",
                variant.name
            )));
        }
    }
    Ok(())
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
