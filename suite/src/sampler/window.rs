//! Joins the timings of all copies into one figure.

use super::Timing;
use super::clock::SECOND;
use crate::error::{Result, ensure};
use crate::spec::Unit;

/// From the first copy's start to the last one's end. Adding each copy's own rate instead would
/// count a CPU once for every copy that had it alone for a while.
pub struct Window {
    pub copies: f64,
    pub operations: f64,
    /// In nanoseconds, less the share that the copies spent on untimed work.
    pub length: f64,
}

impl Window {
    pub fn of(timings: &[Timing]) -> Result<Self> {
        let sum = |part: fn(&Timing) -> u64| timings.iter().map(|timing| part(timing) as f64).sum();
        let start = timings.iter().map(|timing| timing.start).min().unwrap_or(0);
        let end = timings.iter().map(|timing| timing.end).max().unwrap_or(0);
        let (timed, running): (f64, f64) =
            (sum(Timing::timed), sum(|timing| timing.end - timing.start));
        ensure(
            timed > 0.0,
            "the clock is too coarse for this test: raise --time",
        )?;
        Ok(Self {
            copies: timings.len() as f64,
            operations: sum(Timing::operations),
            length: (end - start) as f64 * (timed / running),
        })
    }

    /// Of all copies together.
    pub fn per_second(&self) -> f64 {
        self.operations * SECOND as f64 / self.length
    }

    pub fn value(&self, unit: Unit) -> f64 {
        match unit {
            Unit::NanosPerOp => self.length * self.copies / self.operations,
            Unit::Rate { multiplier, .. } => self.per_second() * multiplier,
        }
    }
}
