//! One boot, watched until it has reported, panicked, stopped or hung.

use std::time::Duration;

use bootbench_record::record::Witness;
use bootbench_record::schedule::Slot;
use bootbench_record::serial::LAST_WORDS;

use super::launcher::Launcher;
use super::process::Process;
use crate::boot_log::BootLog;
use crate::booter::News;
use crate::console::Console;
use crate::error::RunError;
use crate::event::Observer;
use crate::timeouts::Timeouts;

/// For the rest of a panic's message.
const AFTER_PANIC: Duration = Duration::from_secs(1);

pub struct Boot {
    pub qemu: Process,
    log: BootLog,
    timeouts: Timeouts,
    /// The guest counts as hung once it has run for `allowed` after `since`, by `Process::run_time`.
    since: Duration,
    allowed: Duration,
    /// Why watching ended.
    ending: Option<String>,
}

impl Boot {
    pub fn new(qemu: Process, log: BootLog, launcher: &Launcher) -> Self {
        let timeouts = launcher.timeouts(&log.slot);
        Self {
            allowed: timeouts.for_next_record(&log.console),
            since: Duration::ZERO,
            ending: None,
            qemu,
            log,
            timeouts,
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
        let (output, status) = self.qemu.poll()?;
        if !output.is_empty() {
            let before = &self.log.console;
            let (records, panicked) = (before.records, before.tail.shows_panic());
            self.log.append(&output, observer)?;
            let console = &self.log.console;
            if console.tail.shows_panic() && !panicked {
                (self.since, self.allowed) = (self.qemu.run_time(), AFTER_PANIC);
            } else if console.records > records {
                self.allowed = self.timeouts.for_next_record(console);
                self.since = self.qemu.run_time();
            }
        }
        let console = &self.log.console;
        // QEMU is not left to power off: not every machine can.
        let has_reported = console.ended && (status.is_some() || console.tail.contains(LAST_WORDS));
        self.ending = match status {
            _ if has_reported => Some("it has reported".into()),
            Some(status) => Some(self.qemu.early_exit(status)?),
            None => (self.qemu.has_run_for(self.since + self.allowed)).then(|| self.hang()),
        };
        if self.is_over() {
            self.qemu.kill();
        }
        Ok(!output.is_empty())
    }

    pub fn is_over(&self) -> bool {
        self.ending.is_some()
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
        let mut failure =
            (self.ending.filter(|_| !console.ended)).map(|ending| console.tail.explain(&ending));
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
        self.log.finish(took, witness)
    }

    fn hang(&self) -> String {
        let stage = match self.log.console.records {
            0 => "before the guest program began".into(),
            _ => format!("after {} results", self.log.console.results),
        };
        format!(
            "time-out: the guest hung {stage}, with no record for {} s (if it is only slow, raise --timeout)",
            self.allowed.as_secs()
        )
    }
}
