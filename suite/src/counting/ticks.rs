//! Waits among the kernel's timer ticks, which bring work of their own and run what was deferred.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::sampler::clock::{nanos, now};
use crate::sys::known_loop::{INSTRUCTIONS_PER_IDLE_TURN, INSTRUCTIONS_PER_TURN, idle, spin};
use crate::sys::time;

/// Short enough to fit between two timer ticks at any `CONFIG_HZ`.
const CHECKED_TURNS: NonZeroU32 = NonZeroU32::new(100_000).expect("not zero");
const TOLERANCE: f64 = 0.002;
/// Enough ticks for two grace periods of RCU, after which the kernel frees what it had put off.
const DRAINING_TICKS: u64 = 8;
/// How often in a tick's length the guest looks whether the next has come.
const LOOKS: u64 = 32;
/// Longer than the timer's slack of 50 µs and a wake-up together.
const NAP: Duration = Duration::from_micros(200);

/// Fails unless a nanosecond of the clock is one instruction.
pub fn check_clock() -> Result<()> {
    if !spin(NonZeroU32::MIN) {
        return Err(Error::failed("exact mode does not know this architecture"));
    }
    let undisturbed = |turns| {
        let tries = (0..3).map(|_| {
            let start = now();
            spin(turns);
            now().saturating_sub(start)
        });
        tries.min().unwrap_or(0) as f64
    };
    // The difference leaves out the cost of reading the clock.
    let measured = undisturbed(CHECKED_TURNS.saturating_add(1)) - undisturbed(NonZeroU32::MIN);
    let known = (u64::from(CHECKED_TURNS.get()) * INSTRUCTIONS_PER_TURN) as f64;
    if (measured / known - 1.0).abs() > TOLERANCE {
        return Err(Error::failed(format!(
            "the clock does not count instructions: {known} of them took {measured} ns; \
             exact mode needs QEMU's -icount shift=0,sleep=off"
        )));
    }
    Ok(())
}

/// The instructions from one tick to the next.
pub fn period() -> u64 {
    time::resolution(libc::CLOCK_MONOTONIC_COARSE)
}

/// Lets the kernel finish what it has put off. Returns the instructions that it took meanwhile.
pub fn drain() -> u64 {
    stay_idle(drain_length())
}

pub fn drain_length() -> u64 {
    DRAINING_TICKS * period()
}

/// Waits for about half the length of a short draw. At 250 Hz such draws are 100 ms apart, so a job
/// of the kernel with that period would fall into the same wait of each, and pass for deferred work.
pub fn fall_out_of_step() {
    stay_idle(drain_length() * 3 / 2);
}

/// Returns once no other task wants the CPU, or a task has kept it for `drain_length`. The caller must
/// be under `SCHED_BATCH`: it then wakes on time only if the CPU is idle.
pub fn await_idle() {
    let deadline = now() + drain_length();
    loop {
        let start = now();
        std::thread::sleep(NAP);
        if now() - start < 2 * nanos(NAP) || now() > deadline {
            return;
        }
    }
}

/// Returns just after a tick.
pub fn await_one() {
    let look_every = |step| {
        let last = time::read(libc::CLOCK_MONOTONIC_COARSE);
        while time::read(libc::CLOCK_MONOTONIC_COARSE) == last {
            stay_idle(step);
        }
    };
    // Looking is what costs time. So one tick is found roughly, and the next from shortly before it.
    let rough = period() / LOOKS;
    look_every(rough);
    stay_idle(period() - 2 * rough);
    look_every(rough / LOOKS);
}

/// Runs about `length` instructions that cost QEMU nothing. Unlike a sleep it keeps the ticks going,
/// and so can return the instructions that the kernel took meanwhile.
pub fn stay_idle(length: u64) -> u64 {
    let turns = u32::try_from(length / INSTRUCTIONS_PER_IDLE_TURN).unwrap_or(u32::MAX);
    let start = now();
    NonZeroU32::new(turns).inspect(|&turns| idle(turns));
    (now() - start).saturating_sub(u64::from(turns) * INSTRUCTIONS_PER_IDLE_TURN)
}
