//! `--accel auto`. `/dev/kvm` can exist and open while guests hang, so KVM has to prove itself.

use std::thread::sleep;
use std::time::Duration;

use bootbench_image::{Arch, Initramfs};
use bootbench_record::orders::Orders;
use bootbench_record::plan::{Accel, Qemu};
use bootbench_record::schedule::Variant;

use super::arguments::{arguments, cmdline};
use super::files::Files;
use super::process::Process;
use super::program;
use crate::console::Console;
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::target::Trial;
use crate::work_folder::WorkFolder;

/// Under KVM a distribution's kernel reaches the guest program in about a second, on a fast host.
const LEAST_TRIAL: Duration = Duration::from_secs(4);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Refuses a plan whose QEMU is missing, or that insists on a KVM that cannot be had.
pub fn check(experiment: &Experiment) -> Result<(), RunError> {
    program::version(experiment.arch)?;
    match (experiment.plan.qemu.accel, obstacle_to_kvm(experiment.arch)) {
        (Some(Accel::Kvm), Some(obstacle)) => Err(RunError::Host(format!(
            "KVM cannot be used: {obstacle}; use --accel tcg to emulate"
        ))),
        _ => Ok(()),
    }
}

/// If it cannot, the observer is told why.
pub fn can_use_kvm(
    trial: Trial,
    boot_limit: Duration,
    observer: Observer,
) -> Result<bool, RunError> {
    program::version(trial.kernel.arch())?;
    let obstacle = match obstacle_to_kvm(trial.kernel.arch()) {
        Some(obstacle) => obstacle,
        None if boots_under_kvm(trial, boot_limit, observer)? => return Ok(true),
        None => {
            "a trial boot under it did not start (--accel kvm insists, --accel tcg skips the trial)"
                .into()
        }
    };
    observer.notice(&format!(
        "emulating, because KVM cannot be used: {obstacle}"
    ));
    Ok(false)
}

fn obstacle_to_kvm(arch: &Arch) -> Option<String> {
    if Arch::host() != Some(arch) {
        return Some(format!("the kernel is for {arch}"));
    }
    let opened = std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/kvm");
    opened.err().map(|error| format!("/dev/kvm: {error}"))
}

/// No fixed time suits every host, so the same boot is emulated beside it. KVM has failed once
/// that has overtaken it.
fn boots_under_kvm(
    trial: Trial,
    boot_limit: Duration,
    observer: Observer,
) -> Result<bool, RunError> {
    // A kernel that cannot boot here at all would make the trial wait for its time-out.
    trial
        .kernel
        .check_config(true)
        .map_err(RunError::bad_input)?;
    let temporary = std::env::temp_dir();
    let work = WorkFolder::new_in(&temporary).map_err(RunError::writing(&temporary))?;
    let (arch, folder) = (trial.kernel.arch(), work.path());
    let initramfs = Initramfs::new(trial.guest, Orders::default());
    let files = Files::write(folder, 0, trial.kernel.image(), &initramfs, None)?;
    let variant = Variant {
        name: "trial".into(),
        kernel: 0,
        cmdline: String::new(),
    };
    let start = |accel, cpu| {
        let settings = Qemu {
            accel: Some(accel),
            cpu,
            machine: trial.machine.map(String::from),
            ..Qemu::default()
        };
        let arguments = arguments(
            arch,
            &settings,
            trial.guest.emulated_cpu(arch),
            &files,
            &cmdline(arch, &settings, &variant),
        );
        Process::start(arch, &arguments, folder, &[], false).map(|qemu| Contender {
            qemu,
            console: Console::default(),
        })
    };
    let mut kvm = start(Accel::Kvm, trial.cpu.map(String::from))?;
    let (mut emulated, mut limit) = (start(Accel::Tcg, None)?, boot_limit.max(LEAST_TRIAL));
    loop {
        sleep(POLL_INTERVAL);
        observer.check_interrupt()?;
        // A QEMU that cannot emulate at all says nothing against KVM.
        if emulated.outcome(observer)? == Some(true) {
            emulated.qemu.kill();
            limit = LEAST_TRIAL;
        }
        match kvm.outcome(observer)? {
            None if !kvm.qemu.has_run_for(limit) => {}
            outcome => return Ok(outcome == Some(true)),
        }
    }
}

struct Contender {
    qemu: Process,
    console: Console,
}

impl Contender {
    /// Whether it reached the guest program, once that is known.
    fn outcome(&mut self, observer: Observer) -> Result<Option<bool>, RunError> {
        let (output, status) = self.qemu.poll()?;
        self.console.read(&output, observer.muted());
        let has_begun = self.console.records > 0;
        Ok((has_begun || status.is_some()).then_some(has_begun))
    }
}
