//! The guest's side of taking turns: it stops at a checkpoint before and after all that is timed.
//! The host does the rest, by pausing whole guests.

use std::cell::Cell;
use std::fs::File;
use std::io::{Read, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

use bootbench_record::turns::{Checkpoint, Stretch};
use rustix::event::{PollFd, PollFlags};

use crate::error::{Context, Result, ensure};
use crate::sys::poll::poll_until;

/// The host pauses a guest that waits, so this runs out only where the port carries no input.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Checkpoints {
    port: Rc<File>,
    job: usize,
    /// How many of its checkpoints the job has passed in earlier rounds.
    passed: usize,
    timed: Stretch,
    released: Cell<Instant>,
}

impl Checkpoints {
    /// Passes two checkpoints: the second tells the host that its answer to the first arrived.
    pub fn open(port: File) -> std::result::Result<Self, String> {
        let checkpoints = Self {
            port: Rc::new(port),
            job: 0,
            passed: 0,
            released: Instant::now().into(),
            timed: Stretch::Untimed,
        };
        let passed = (0..2).try_for_each(|step| checkpoints.pass(step, false));
        passed
            .map(|()| checkpoints)
            .map_err(|error| error.to_string())
    }

    /// `number` counts from 1.
    pub fn of_job(&self, number: usize, bears_pausing: bool) -> Self {
        Self {
            port: self.port.clone(),
            job: number,
            passed: 0,
            released: Instant::now().into(),
            timed: match bears_pausing {
                true => Stretch::InTurns,
                false => Stretch::Whole,
            },
        }
    }

    /// For a later round of the same job.
    pub(crate) fn after(self, passed: usize) -> Self {
        Self { passed, ..self }
    }

    /// Returns when the host lets this guest go on.
    pub(crate) fn pass(&self, step: usize, is_timed_next: bool) -> Result<()> {
        let checkpoint = Checkpoint {
            place: (self.job, self.passed + step),
            next: if is_timed_next {
                self.timed
            } else {
                Stretch::Untimed
            },
            elapsed_ms: self
                .released
                .get()
                .elapsed()
                .as_millis()
                .try_into()
                .unwrap_or(u64::MAX),
        };
        let (mut port, line) = (&*self.port, checkpoint.to_string());
        port.write_all(line.as_bytes()).or_fail("ask for a turn")?;
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        let answered = poll_until(&mut [PollFd::new(port, PollFlags::IN)], deadline)?;
        ensure(answered, "the host gave no turn")?;
        self.released.set(Instant::now());
        port.read(&mut [0; 8]).map(drop).or_fail("wait for a turn")
    }
}
