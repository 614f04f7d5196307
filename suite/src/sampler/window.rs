//! Joins the tallies of all copies into one figure.

use super::Tally;
use super::clock::SECOND;
use crate::spec::Unit;
use crate::stop::{Result, ensure};

/// From the first copy's start to the last one's end. Adding each copy's own rate instead would
/// count a CPU once for every copy that had it alone for a while.
pub struct Window {
    pub copies: f64,
    pub operations: f64,
    /// In nanoseconds, less the share that the copies spent on untimed work.
    pub length: f64,
}

impl Window {
    pub fn of(tallies: &[Tally]) -> Result<Self> {
        let sum = |part: fn(&Tally) -> u64| tallies.iter().map(|tally| part(tally) as f64).sum();
        let start = tallies.iter().map(|tally| tally.start).min().unwrap_or(0);
        let end = tallies.iter().map(|tally| tally.end).max().unwrap_or(0);
        let (timed, running): (f64, f64) =
            (sum(Tally::timed), sum(|tally| tally.end - tally.start));
        ensure(
            timed > 0.0,
            "the clock is too coarse for this test: raise --time",
        )?;
        Ok(Self {
            copies: tallies.len() as f64,
            operations: sum(Tally::operations),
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
