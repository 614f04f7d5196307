//! What can be refused before any boot.

use bootbench_record::plan::Plan;
use bootbench_record::selection::Copies;

use super::arguments::cmdline;
use crate::{Experiment, RunError};

pub fn check(experiment: &Experiment) -> Result<(), RunError> {
    let (plan, arch) = (&experiment.plan, experiment.arch());
    if plan.is_exact() {
        check_exact(plan)?;
    }
    for kernel in &experiment.kernels {
        kernel.check_config(true).map_err(RunError::bad_input)?;
    }
    for payload in &experiment.payloads {
        payload
            .check_fits(arch, Some(plan.qemu.memory))
            .map_err(RunError::bad_input)?;
    }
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
