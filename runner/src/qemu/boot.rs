//! One boot of a plan, from its guest's start to its finished log.

use std::time::Duration;

use bootbench_record::record::Witness;
use bootbench_record::schedule::Slot;

use super::launcher::Launcher;
use super::process::Process;
use super::sharing::SharingBoots;
use super::watch::Watch;
use crate::boot_log::BootLog;
use crate::booter::News;
use crate::console::Console;
use crate::error::RunError;
use crate::event::Observer;

pub struct Boot {
    pub qemu: Process,
    log: BootLog,
    watch: Watch,
    /// They run beside the guest that counts, or after it.
    sharing: Option<SharingBoots>,
}

impl Boot {
    pub fn new(qemu: Process, log: BootLog, launcher: &Launcher) -> Self {
        Self {
            watch: Watch::new(launcher.timeouts(&log.slot)),
            sharing: None,
            qemu,
            log,
        }
    }

    pub fn slot(&self) -> &Slot {
        &self.log.slot
    }

    pub fn console(&self) -> &Console {
        &self.log.console
    }

    /// Returns whether the guest has printed anything.
    pub fn poll(&mut self, observer: Observer) -> Result<bool, RunError> {
        let log = &mut self.log;
        self.watch.poll(&mut self.qemu, |output| {
            log.append(output, observer).map(|()| &log.console)
        })
    }

    /// Call it after each `poll`. It does nothing unless the plan asks for sharing.
    pub fn go_on_with_sharing(
        &mut self,
        launcher: &Launcher,
        has_spare_cpu: bool,
        observer: Observer,
    ) -> Result<(), RunError> {
        let (plan, is_counting) = (&launcher.experiment.plan, !self.watch.is_over());
        if !plan.sharing || !is_counting && !self.log.console.succeeded {
            self.sharing = None;
            return Ok(());
        }
        // Programs need their counts' operations, and a boot has only one scratch disk.
        let is_independent = launcher.experiment.payloads.is_empty() && plan.scratch.is_none();
        match &mut self.sharing {
            Some(boots) if is_counting => boots.poll(launcher, &self.log, observer.muted())?,
            Some(boots) => boots.poll(launcher, &self.log, observer)?,
            None if is_counting && !(has_spare_cpu && is_independent) => {}
            None => {
                self.qemu.scratch_disk = None;
                self.sharing = Some(SharingBoots::start(launcher, &self.log)?);
            }
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.watch.is_over() && self.sharing.as_ref().is_none_or(SharingBoots::is_over)
    }

    /// `turns` is the id of the group that it took turns with.
    pub fn finish(
        self,
        launcher: &Launcher,
        took: Duration,
        turns: Option<String>,
    ) -> Result<News, RunError> {
        self.log
            .keep_beside("qemu-command", &self.qemu.command_line)?;
        let missing_cpu_features = self.qemu.missing_cpu_features();
        drop(self.qemu);
        let console = &self.log.console;
        let mut failure = self.watch.failure(console);
        if console.records == 0 && launcher.uses_kvm() {
            failure =
                failure.map(|cause| cause + "; KVM itself hangs on some hosts, so try --accel tcg");
        }
        let mut witness = Witness {
            failure,
            turns,
            ..launcher.witness(&self.log.slot, &missing_cpu_features)
        };
        if let Some(counting) = &launcher.counting {
            counting.add_counts(&self.log.slot, console.succeeded, &mut witness)?;
        }
        if let Some(boots) = self.sharing {
            boots.finish(launcher, &self.log, &mut witness)?;
        }
        self.log.finish(took, witness)
    }
}
