//! `--accel auto`. `/dev/kvm` can exist and open while guests hang, so KVM has to prove itself.

use std::thread::sleep;
use std::time::Duration;

use bootbench_image::{Arch, Initramfs};
use bootbench_record::orders::Orders;
use bootbench_record::plan::{Accel, Qemu};
use bootbench_record::schedule::Variant;

use super::arguments::{arguments, cmdline};
use super::files::Files;
use super::process::{self, Process};
use crate::console::Console;
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::store::Store;

/// Under KVM a distribution's kernel reaches the guest program in about a second.
const PROBE_LIMIT: Duration = Duration::from_secs(4);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The plan's accelerator, checked; or for `auto`, the best that works.
pub fn choose_accel(
    experiment: &Experiment,
    store: &Store,
    observer: Observer,
) -> Result<Accel, RunError> {
    process::version(experiment.arch)?;
    let obstacle = match (experiment.plan.qemu.accel, obstacle_to_kvm(experiment)) {
        (Some(Accel::Kvm), Some(obstacle)) => {
            return Err(RunError::Host(format!(
                "KVM cannot be used: {obstacle}; use --accel tcg to emulate"
            )));
        }
        (Some(chosen), _) => return Ok(chosen),
        (None, Some(obstacle)) => obstacle,
        (None, None) if boots_under_kvm(experiment, store, observer)? => return Ok(Accel::Kvm),
        (None, None) => {
            "a trial boot under it did not start (--accel kvm insists, --accel tcg skips the trial)"
                .into()
        }
    };
    observer.notice(&format!(
        "emulating, because KVM cannot be used: {obstacle}"
    ));
    Ok(Accel::Tcg)
}

fn obstacle_to_kvm(experiment: &Experiment) -> Option<String> {
    let arch = experiment.arch;
    if Arch::host().is_none_or(|host| host.name != arch.name) {
        return Some(format!("the kernel is for {}", arch.name));
    }
    let opened = std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/kvm");
    opened.err().map(|error| format!("/dev/kvm: {error}"))
}

fn boots_under_kvm(
    experiment: &Experiment,
    store: &Store,
    observer: Observer,
) -> Result<bool, RunError> {
    let (arch, folder) = (experiment.arch, store.work_folder());
    let initramfs = Initramfs::new(&experiment.guest, Orders::default());
    let files = Files::write(folder, 0, &experiment.kernels[0], &initramfs, None)?;
    let planned = experiment.plan.qemu.clone();
    let settings = Qemu {
        accel: Some(Accel::Kvm),
        cpu: planned.cpu,
        machine: planned.machine,
        ..Qemu::default()
    };
    let variant = Variant {
        name: "trial".into(),
        kernel: 0,
        cmdline: String::new(),
    };
    let arguments = arguments(arch, &settings, &files, &cmdline(arch, &settings, &variant));
    let mut qemu = Process::start(arch, &arguments, folder, &[], false)?;
    let mut console = Console::default();
    loop {
        sleep(POLL_INTERVAL);
        observer.check_interrupt()?;
        let (output, status) = qemu.poll()?;
        console.read(&output, observer.muted());
        if console.records > 0 || status.is_some() || qemu.has_run_for(PROBE_LIMIT) {
            return Ok(console.records > 0);
        }
    }
}
