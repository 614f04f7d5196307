//! What an instruction count rests on. A test is counted several times in a boot, each time in new
//! processes with a new address layout. Each of those is a *draw*, and the count is their mean.

use serde::{Deserialize, Serialize};

use crate::is_default;

/// All amounts are totals over the draws. They are whole numbers, so a spreadsheet keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draws {
    pub count: u32,
    /// The standard deviation of one draw, in millionths of the mean. 0 only if all were equal.
    pub spread_ppm: u64,
    pub operations: u64,
    /// The instructions that the operations cause outside the counted part, as in a test's refills.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untimed: u64,
    /// Known on x86-64, if QEMU takes plugins and the kernel has `/proc/kallsyms`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spelling: Option<Spelling>,
}

/// The part of a count that depends on how the kernel spells its work, and not on how much it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    /// Instructions in thunks that a branch takes only because of where the linker put it.
    pub thunks: u64,
    /// Instructions that copy or clear memory: string steps, and all of `memcpy` and its like.
    pub copy_instructions: u64,
    /// The bytes that those wrote.
    pub copied_bytes: u64,
    /// Instructions of the SLOB allocator, which searches as long as all earlier work makes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slob_instructions: u64,
    /// Instructions with which the slab and page allocators refill and empty their caches for each
    /// CPU, callees included. How often they must depends on what earlier work left there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refill_instructions: u64,
}

/// A program's count, or a built-in test's spelling, as QEMU's plugin found it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub test: String,
    /// Instructions for each operation. Absent for a built-in test, which the guest counts itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<f64>,
    pub draws: Draws,
}

impl Draws {
    /// With the mean of `values`, which holds each draw's instructions for one operation and is not empty.
    pub fn of(values: &[f64], operations: u64) -> (f64, Self) {
        let count = values.len() as f64;
        // Counting from the first keeps the mean of equal values exact.
        let first = values.first().copied().unwrap_or_default();
        let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let spread = (squares / (count - 1.0).max(1.0)).sqrt() / mean.abs();
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "it saturates"
        )]
        let spread_ppm = (spread * 1e6).ceil() as u64;
        let draws = Self {
            count: values.len().try_into().unwrap_or(u32::MAX),
            spread_ppm,
            operations,
            ..Self::default()
        };
        (mean, draws)
    }

    /// The standard deviation of one draw, as a fraction of the mean.
    pub fn spread(&self) -> f64 {
        self.spread_ppm as f64 / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_draws_have_no_spread() {
        let spread = |values: &[f64]| Draws::of(values, 1).1.spread_ppm;
        assert_eq!(Draws::of(&[0.1; 7], 1).0, 0.1);
        assert_eq!(spread(&[0.1; 7]), 0);
        assert_eq!(spread(&[1e9, 1e9 + 1.0]), 1);
        assert_eq!(spread(&[75.0, 100.0, 125.0]), 250_000);
    }
}
