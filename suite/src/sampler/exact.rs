//! Exact mode: under QEMU's `-icount shift=0`, a nanosecond of the clock is one instruction.

use std::num::NonZeroU32;

use super::clock::{self, Monotonic};
use super::{Sampler, Timing};
use crate::error::{Error, Result};
use crate::sys::known_loop::{INSTRUCTIONS_PER_TURN, spin};
use crate::workload::Workload;

/// Short enough to fit between two timer ticks at any `CONFIG_HZ`.
const TURNS: NonZeroU32 = NonZeroU32::new(100_000).expect("not zero");
const TOLERANCE: f64 = 0.002;
/// A whole number of ticks at 100, 250, 300 and 1000 Hz.
const TICK_CYCLE: u64 = 20_000_000;
/// A periodic job of the kernel can add 1% to a pass this short, so the median of three is taken.
const SHORT_PASS: u64 = 10_000_000;

pub fn count(workload: &mut dyn Workload, operations: u64) -> Result<Timing> {
    check_clock()?;
    let mut sampler = Sampler::new(&Monotonic, workload, None);
    sampler.count(operations.div_ceil(16))?;
    let mut pass = || {
        sampler.refill()?;
        // Whatever came before, the ticks then fall on the same instructions.
        clock::sleep_until((clock::now() + 1).next_multiple_of(TICK_CYCLE))?;
        sampler.count(operations)
    };
    let first = pass()?;
    if first.timed() > SHORT_PASS {
        return Ok(first);
    }
    let mut passes = [first, pass()?, pass()?];
    passes.sort_by_key(Timing::timed);
    let [_, median, _] = passes;
    Ok(median)
}

fn check_clock() -> Result<()> {
    if !spin(NonZeroU32::MIN) {
        return Err(Error::failed("exact mode does not know this architecture"));
    }
    let undisturbed = |turns| {
        let tries = (0..3).map(|_| {
            let start = clock::now();
            spin(turns);
            clock::now().saturating_sub(start)
        });
        tries.min().unwrap_or(0) as f64
    };
    // The difference leaves out the cost of reading the clock.
    let measured = undisturbed(TURNS.saturating_add(1)) - undisturbed(NonZeroU32::MIN);
    let known = (u64::from(TURNS.get()) * INSTRUCTIONS_PER_TURN) as f64;
    if (measured / known - 1.0).abs() > TOLERANCE {
        return Err(Error::failed(format!(
            "the clock does not count instructions: {known} of them took {measured} ns; \
             exact mode needs QEMU's -icount shift=0,sleep=off"
        )));
    }
    Ok(())
}
