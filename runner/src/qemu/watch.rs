//! Tells when a guest has reported, panicked, stopped or hung.

use std::time::Duration;

use bootbench_record::serial::LAST_WORDS;

use super::process::Process;
use crate::console::Console;
use crate::error::RunError;
use crate::timeouts::Timeouts;

/// For the rest of a panic's message.
const AFTER_PANIC: Duration = Duration::from_secs(1);

pub struct Watch {
    timeouts: Timeouts,
    /// The guest counts as hung once it has run for `allowed` after `since`, by `Process::run_time`.
    since: Duration,
    allowed: Duration,
    /// What the console had shown at the last look.
    records: usize,
    has_panicked: bool,
    /// Why watching ended.
    ending: Option<String>,
}

impl Watch {
    pub fn new(timeouts: Timeouts) -> Self {
        Self {
            allowed: timeouts.for_next_record(&Console::default()),
            since: Duration::ZERO,
            records: 0,
            has_panicked: false,
            ending: None,
            timeouts,
        }
    }

    /// `read` takes what the guest has printed, and returns the console with it. Returns whether there
    /// was any. A guest that is over is killed.
    pub fn poll<'a>(
        &mut self,
        qemu: &mut Process,
        read: impl FnOnce(&[u8]) -> Result<&'a Console, RunError>,
    ) -> Result<bool, RunError> {
        if self.is_over() {
            return Ok(false);
        }
        let (output, status) = qemu.poll()?;
        let console = read(&output)?;
        if !output.is_empty() {
            let has_panicked = console.tail.shows_panic();
            if has_panicked && !self.has_panicked {
                (self.since, self.allowed) = (qemu.run_time(), AFTER_PANIC);
            } else if console.records > self.records {
                (self.since, self.allowed) =
                    (qemu.run_time(), self.timeouts.for_next_record(console));
            }
            (self.records, self.has_panicked) = (console.records, has_panicked);
        }
        // QEMU is not left to power off: not every machine can.
        let has_reported = console.ended && (status.is_some() || console.tail.contains(LAST_WORDS));
        self.ending = match status {
            _ if has_reported => Some("it has reported".into()),
            Some(status) => Some(qemu.early_exit(status)?),
            None => (qemu.has_run_for(self.since + self.allowed)).then(|| self.hang(console)),
        };
        if self.is_over() {
            qemu.kill();
        }
        Ok(!output.is_empty())
    }

    pub fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    /// Why the guest sent no end record.
    pub fn failure(&self, console: &Console) -> Option<String> {
        let ending = self.ending.as_ref().filter(|_| !console.ended)?;
        Some(console.tail.explain(ending))
    }

    fn hang(&self, console: &Console) -> String {
        let stage = match console.records {
            0 => "before the guest program began".into(),
            _ => format!("after {} results", console.results),
        };
        format!(
            "time-out: the guest hung {stage}, with no record for {} s (if it is only slow, raise --timeout)",
            self.allowed.as_secs()
        )
    }
}
