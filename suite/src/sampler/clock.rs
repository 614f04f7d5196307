//! Time in nanoseconds.

use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::thread::clock_nanosleep_absolute;
use rustix::time::{ClockId, Timespec};

use crate::error::{Context, Result};
use crate::sys::time::read;

pub const SECOND: u64 = 1_000_000_000;

pub trait Clock {
    fn now(&self) -> u64;

    /// The CPU time of this process. Reading it is a system call.
    fn cpu_time(&self) -> u64;

    /// Hears where timed work begins and ends.
    fn note_timed(&self, _is_timed: bool) {}
}

/// `Monotonic`, for a profile that must cover the timed work alone.
pub struct Watched<F>(pub F);

impl<F: Fn(bool)> Clock for Watched<F> {
    fn now(&self) -> u64 {
        Monotonic.now()
    }

    fn cpu_time(&self) -> u64 {
        Monotonic.cpu_time()
    }

    fn note_timed(&self, is_timed: bool) {
        self.0(is_timed);
    }
}

pub struct Monotonic;

impl Clock for Monotonic {
    fn now(&self) -> u64 {
        now()
    }

    fn cpu_time(&self) -> u64 {
        read(libc::CLOCK_PROCESS_CPUTIME_ID)
    }
}

/// `CLOCK_MONOTONIC`, which all processes share.
pub fn now() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

pub fn sleep_until(time: u64) -> Result<()> {
    let time = Timespec {
        tv_sec: (time / SECOND).cast_signed(),
        tv_nsec: (time % SECOND).cast_signed(),
    };
    retry_on_intr(|| clock_nanosleep_absolute(ClockId::Monotonic, &time)).or_fail("clock_nanosleep")
}

pub fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
