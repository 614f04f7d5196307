//! One CPU's real-time task, and the load beside it.

use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use rustix::io::Errno;
use rustix::mm::{MlockAllFlags, mlockall};

use super::latencies::Latencies;
use crate::error::{Context, Error, Result, ensure};
use crate::sampler::clock::{self, Clock, Monotonic, SECOND};
use crate::supervise::Barriers;
use crate::sys::memory::{Mapping, shared_word};
use crate::sys::process::{become_real_time, fork, pin};

pub const PRIORITY: i32 = 90;
pub const INTERVAL: u64 = 200_000;
const WARM_UP_CYCLES: u64 = 25;

pub fn run(cpu: usize, loaded: bool, cycles: u64, mut barriers: Barriers) -> Result<Latencies> {
    pin(&[cpu])?;
    let load_failed = shared_word()?;
    let load = || churn(cpu).inspect_err(|_| load_failed.store(1, Relaxed));
    let _load = loaded.then(|| fork(load)).transpose()?;
    let (mut discarded, mut recorded) = (Latencies::new(), Latencies::new());
    become_real_time(PRIORITY).or_skip("needs root or an RLIMIT_RTPRIO of 90 for SCHED_FIFO")?;
    match mlockall(MlockAllFlags::CURRENT) {
        Err(Errno::NOMEM) => Err(Error::skipped(
            "needs a higher RLIMIT_MEMLOCK to lock its memory",
        )),
        locked => locked.or_skip("mlockall"),
    }?;

    barriers.wait()?;
    let wake = |deadline| clock::sleep_until(deadline).map(|()| clock::now());
    cycle(clock::now(), WARM_UP_CYCLES, wake, &mut discarded)?;
    let (start, cpu_before) = (clock::now(), Monotonic.cpu_time());
    cycle(start, cycles, wake, &mut recorded)?;
    let (wall, used) = (clock::now() - start, Monotonic.cpu_time() - cpu_before);
    barriers.wait()?;

    ensure(load_failed.load(Relaxed) == 0, "the load stopped")?;
    // By default the kernel stops real-time tasks once they have had 95% of a second.
    if used > wall.max(SECOND) / 10 * 9 {
        return Err(Error::skipped(
            "waking took all of this CPU's time, so the result would show real-time throttling",
        ));
    }
    Ok(recorded.finish())
}

/// Every deadline gives a sample, also one that passed during a stall. Skipping those would turn a
/// long stall into one sample, and flatter the percentiles.
fn cycle(
    start: u64,
    cycles: u64,
    mut wake: impl FnMut(u64) -> Result<u64>,
    recorded: &mut Latencies,
) -> Result<()> {
    let mut woken = start;
    for deadline in (1..=cycles).map(|cycle| start + cycle * INTERVAL) {
        if woken < deadline {
            woken = wake(deadline)?;
            ensure(woken >= deadline, "the timer fired early")?;
        }
        recorded.add(woken - deadline);
    }
    Ok(())
}

/// Keeps the CPU in the kernel, on paths that take locks and disable interrupts.
fn churn(cpu: usize) -> Result<()> {
    let (name, data) = (format!("load-{cpu}"), vec![1; 64 << 10]);
    loop {
        fork(|| Ok(()))?.wait()?;
        Mapping::of_small_pages(1 << 20)?.touch_every_page();
        fs::write(&name, &data)
            .and_then(|()| fs::remove_file(&name))
            .or_fail("write a file")?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_counts_for_every_deadline_that_it_covers() {
        let stall = 50 * INTERVAL + 1000;
        let wake = |deadline| Ok(deadline + if deadline == INTERVAL { stall } else { 1000 });
        let mut recorded = Latencies::new();
        cycle(0, 1000, wake, &mut recorded).unwrap();
        let latencies = recorded.finish();
        assert_eq!(
            (latencies.count, latencies.min, latencies.max),
            (1000, 1000, stall)
        );
        assert!(latencies.percentile(100).abs_diff(40 * INTERVAL) < INTERVAL / 2);
    }
}
