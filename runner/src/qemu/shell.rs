//! A guest that gives its user a shell among a payload's files.

use std::process::Command;

use bootbench_record::orders::Orders;

use super::arguments::{arguments, cmdline};
use super::checks::check_guests;
use super::files::Files;
use super::program::{self, unstartable};
use crate::error::RunError;
use crate::experiment::Experiment;
use crate::sys;
use crate::work_folder::WorkFolder;

/// On this process's own terminal. Returns when the guest has powered off.
pub fn open_shell(experiment: &Experiment) -> Result<(), RunError> {
    check_guests(experiment)?;
    let (plan, arch, kernel) = (&experiment.plan, experiment.arch, &experiment.kernels[0]);
    let temporary = std::env::temp_dir();
    let folder = WorkFolder::new_in(&temporary).map_err(RunError::writing(&temporary))?;
    let initramfs = experiment.initramfs(Orders {
        shell: true,
        ..experiment.orders()
    })?;
    let files = Files::write(
        folder.path(),
        0,
        kernel.image(),
        &initramfs,
        experiment.device_tree(kernel)?,
    )?;
    let mut words = arguments(
        arch,
        &plan.qemu,
        experiment.guest.emulated_cpu(arch),
        &files,
        &cmdline(arch, &plan.qemu, &plan.variants()[0]),
    );
    // Ctrl-C then goes to the guest, and Ctrl-A X ends QEMU.
    words
        .iter_mut()
        .filter(|word| *word == "stdio")
        .for_each(|word| *word = "mon:stdio".into());
    let mut qemu = Command::new(program::path(arch));
    sys::tie_to_us(qemu.args(words).current_dir(folder.path()), &[]);
    match qemu.status().map_err(|error| unstartable(arch, &error))? {
        status if status.success() => Ok(()),
        status => Err(RunError::Host(format!("QEMU ended with {status}"))),
    }
}
