//! What a run tells whoever draws its progress.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bootbench_record::schedule::Slot;

use crate::error::RunError;

#[derive(Debug)]
pub enum Event<'a> {
    /// This many more boots are to come.
    Planned(usize),
    BootBegan(&'a Slot),
    /// The guest has reported `done` of its `planned` results.
    Measured {
        test: &'a str,
        done: usize,
        planned: usize,
    },
    BootEnded {
        slot: &'a Slot,
        took: Duration,
        /// Why it failed, with the console's last lines.
        failure: Option<&'a str>,
    },
    Notice(&'a str),
}

/// The run's link to its user: events go out, and a request to stop comes in.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub listener: &'a (dyn Fn(Event) + Sync),
    pub interrupted: &'a AtomicBool,
}

impl Observer<'_> {
    /// Still hears of an interrupt, but tells nobody.
    pub(crate) fn muted(self) -> Self {
        Self {
            listener: &|_| {},
            ..self
        }
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.listener)(event);
    }

    pub(crate) fn notice(&self, text: &str) {
        self.tell(Event::Notice(text));
    }

    pub(crate) fn check_interrupt(&self) -> Result<(), RunError> {
        match self.interrupted.load(Ordering::Relaxed) {
            true => Err(RunError::Interrupted),
            false => Ok(()),
        }
    }
}
