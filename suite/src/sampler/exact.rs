//! Exact mode: under QEMU's `-icount shift=0`, a nanosecond of the clock is one instruction.

use std::num::NonZeroU32;

use super::clock::{self, Clock};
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

/// Also returns which pass it chose, counting the warm-up as 0. `after_pass` hears of each.
pub fn count(
    clock: &impl Clock,
    workload: &mut dyn Workload,
    operations: u64,
    after_pass: impl Fn(),
) -> Result<(u8, Timing)> {
    check_clock()?;
    let mut sampler = Sampler::new(clock, workload, None);
    sampler.count(operations.div_ceil(16))?;
    after_pass();
    let mut pass = |number: u8| {
        sampler.refill()?;
        // Whatever came before, the ticks then fall on the same instructions.
        clock::sleep_until((clock::now() + 1).next_multiple_of(TICK_CYCLE))?;
        let timing = sampler.count(operations)?;
        after_pass();
        Ok((number, timing))
    };
    let first = pass(1)?;
    if first.1.timed() > SHORT_PASS {
        return Ok(first);
    }
    let mut passes = [first, pass(2)?, pass(3)?];
    passes.sort_by_key(|(_, timing)| timing.timed());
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
