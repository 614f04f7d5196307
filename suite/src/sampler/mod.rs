//! Times one copy of a workload in batches, reading the clock once per batch.

pub mod clock;
#[cfg(test)]
mod tests;
pub mod window;

use bootbench_record::measurement::Sample;
use serde::{Deserialize, Serialize};

use self::clock::Clock;
use crate::error::{Result, ensure};
use crate::workload::Workload;

const SAMPLES: u64 = 10;
/// The warm-up takes this fraction of the measuring time, and at least one operation.
const WARM_UP_DIVISOR: u64 = 16;
/// A batch aims at a hundredth of the measuring time, within these bounds in nanoseconds.
const BATCH_TIME: (u64, u64) = (200_000, 10_000_000);
/// A first batch may have been lucky, so the next is at most this many times its size.
const GROWTH: u64 = 8;

/// What one copy did. Times are in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub start: u64,
    pub end: u64,
    pub samples: Vec<Sample>,
    /// The slowest batch.
    pub worst: u64,
    /// CPU time while timed; counted only for tests that report latency.
    pub cpu: u64,
}

impl Timing {
    pub fn operations(&self) -> u64 {
        self.samples.iter().map(|sample| sample.0).sum()
    }

    pub fn timed(&self) -> u64 {
        self.samples.iter().map(|sample| sample.1).sum()
    }
}

pub struct Sampler<'a, C> {
    clock: &'a C,
    workload: &'a mut dyn Workload,
    latency_ops: Option<u64>,
    batch: u64,
}

impl<'a, C: Clock> Sampler<'a, C> {
    pub fn new(clock: &'a C, workload: &'a mut dyn Workload, latency_ops: Option<u64>) -> Self {
        Self {
            clock,
            workload,
            latency_ops,
            batch: 1,
        }
    }

    /// Fills the caches and finds the batch size, ahead of a measurement of length `time`.
    pub fn warm_up(&mut self, time: u64) -> Result<()> {
        let now = self.clock.now();
        self.sample(now, time / WARM_UP_DIVISOR, batch_time(time))?;
        self.refill().map(drop)
    }

    /// Runs until `time` after `opened`, the start that all copies share, and for at least one
    /// batch. The last batch is finished and counted.
    pub fn measure(&mut self, opened: u64, time: u64) -> Result<Timing> {
        self.sample(opened, time, batch_time(time))
    }

    fn sample(&mut self, opened: u64, time: u64, batch_time: u64) -> Result<Timing> {
        let mut timing = self.begin();
        let mut slot = None;
        loop {
            let count = self.next_batch(&mut timing, self.batch)?;
            let batch_slot = timing.end.saturating_sub(opened) * SAMPLES / time.max(1);
            if slot.replace(batch_slot) != Some(batch_slot) {
                timing.samples.push(Sample(0, 0));
            }
            let took = self.time(&mut timing, count, |workload| workload.run(count))?;
            timing.worst = timing.worst.max(took);
            let fitting = u128::from(count) * u128::from(batch_time) / u128::from(took.max(1));
            let fitting = fitting.try_into().unwrap_or(u64::MAX);
            self.batch = fitting.clamp(1, self.batch.saturating_mul(GROWTH));
            if timing.end >= opened + time {
                return self.finish(timing);
            }
        }
    }

    /// Does a fixed number of operations, as one sample.
    pub fn count(&mut self, operations: u64) -> Result<Timing> {
        let mut timing = self.begin();
        timing.samples.push(Sample(0, 0));
        let mut left = operations;
        while left > 0 {
            let count = self.next_batch(&mut timing, left)?;
            self.time(&mut timing, count, |workload| workload.run(count))?;
            left -= count;
        }
        self.finish(timing)
    }

    fn begin(&self) -> Timing {
        let samples = Vec::with_capacity(16);
        let cpu = self.cpu_time().wrapping_neg();
        let start = self.clock.now();
        self.clock.note_timed(true);
        Timing {
            start,
            end: start,
            samples,
            worst: 0,
            cpu,
        }
    }

    /// The size of the next batch, after any untimed work that it needs.
    fn next_batch(&mut self, timing: &mut Timing, wanted: u64) -> Result<u64> {
        if let Some(cpu) = self.refill()? {
            timing.cpu = timing.cpu.wrapping_sub(cpu);
            timing.end = self.clock.now();
            self.clock.note_timed(true);
        }
        let most = self.latency_ops.unwrap_or(u64::MAX);
        Ok(wanted.min(most).min(self.workload.available()))
    }

    /// The CPU time of the refill, if one was needed.
    pub fn refill(&mut self) -> Result<Option<u64>> {
        if self.workload.available() > 0 {
            return Ok(None);
        }
        self.clock.note_timed(false);
        let before = self.cpu_time();
        self.workload.refill()?;
        ensure(self.workload.available() > 0, "the test ran out of work")?;
        Ok(Some(self.cpu_time() - before))
    }

    /// Adds a step to the last sample. It began when the one before it ended, so no time is lost.
    fn time(
        &mut self,
        timing: &mut Timing,
        count: u64,
        step: impl FnOnce(&mut dyn Workload) -> Result<()>,
    ) -> Result<u64> {
        step(self.workload)?;
        let now = self.clock.now();
        ensure(now >= timing.end, "the clock ran backwards")?;
        let took = now - timing.end;
        timing.end = now;
        if let Some(sample) = timing.samples.last_mut() {
            *sample = Sample(sample.0 + count, sample.1 + took);
        }
        Ok(took)
    }

    fn finish(&mut self, mut timing: Timing) -> Result<Timing> {
        self.time(&mut timing, 0, |workload| workload.flush())?;
        self.clock.note_timed(false);
        timing.cpu = timing.cpu.wrapping_add(self.cpu_time());
        Ok(timing)
    }

    fn cpu_time(&self) -> u64 {
        self.latency_ops.map_or(0, |_| self.clock.cpu_time())
    }
}

fn batch_time(time: u64) -> u64 {
    (time / 100).clamp(BATCH_TIME.0, BATCH_TIME.1)
}
