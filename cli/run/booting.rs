//! Takes an experiment through all its boots, into a run folder.

use std::path::Path;

use bootbench_record::orders::Orders;
use bootbench_record::plan::Plan;
use bootbench_runner::{
    Course, Experiment, Patience, QemuBooter, RunError, Store, carry_out, check_for_qemu,
    choose_accel,
};

use super::machine::MachineArgs;
use crate::exit::Failure;
use crate::options::check_tests;
use crate::progress;

/// Refuses all that can be refused before a boot.
pub fn open(plan: Plan, init: Option<&Path>) -> Result<Experiment, Failure> {
    let experiment = Experiment::open(plan, init)?;
    check_tests(&experiment.orders())?;
    check_for_qemu(&experiment)?;
    Ok(experiment)
}

/// Returns the folder, still locked, with whatever could be booted in it.
pub fn under_qemu(
    mut experiment: Experiment,
    out: &Path,
    machine: &MachineArgs,
    decided: &dyn Fn() -> bool,
) -> Result<Store, Failure> {
    let lanes = machine.lanes(&experiment.plan)?;
    let mut store = Store::open(out)?;
    progress::observed(|observer| {
        let stored = store.stored_plan()?;
        experiment.plan.qemu.accel = match stored {
            // `auto` keeps to its first choice: a run never mixes accelerators.
            Some(stored) if !stored.is_exact() => experiment.plan.qemu.accel.or(stored.qemu.accel),
            Some(_) => experiment.plan.qemu.accel,
            None => Some(choose_accel(&experiment, &store, observer)?),
        };
        let plan = &experiment.plan;
        store.adopt(plan, &experiment.guest)?;
        if store.folder().pending(plan).is_empty() && plan.budget.is_none() {
            return Ok(());
        }
        let course = Course {
            plan,
            store: &store,
            lanes,
            decided,
        };
        let patience = patience(&experiment.qemu_orders(), plan.qemu.smp, machine.timeout.0);
        let booted = QemuBooter::prepare(&experiment, &store, patience)
            .and_then(|booter| carry_out(&course, &booter, observer));
        if let Err(RunError::BadInput(_)) = booted {
            store.withdraw_if_unused();
        }
        Ok(booted?)
    })?;
    Ok(store)
}

pub fn patience(orders: &Orders, cpus: u32, boot: std::time::Duration) -> Patience {
    // An exact guest's clock counts instructions, and runs far slower than the host's.
    let slowness = if orders.exact { 10 } else { 1 };
    let jobs = bootbench_suite::jobs(orders, cpus);
    let limits = jobs
        .iter()
        .flat_map(|job| vec![job.time_limit(orders.selection.time.0) * slowness; job.rows().len()]);
    Patience {
        boot,
        results: limits.collect(),
    }
}
