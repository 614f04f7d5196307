//! The description of a test that the sampler times.

use bootbench_record::catalogue::{Better, TestInfo};

use crate::error::{Error, Result};
use crate::workload::{Setting, Timed};

/// Write one as `Spec { id, .., ..Spec::BASE }`. Near-twins share a base of their own, and pass
/// their parameters in a closure: `prepare: |setting| copy(setting, 1024)`.
#[derive(Clone, Copy)]
pub struct Spec {
    pub id: &'static str,
    pub label: &'static str,
    pub unit: Unit,
    /// Raise it when the timed work changes.
    pub revision: u32,
    /// The test never enters the kernel.
    pub control: bool,
    /// Its timed work reaches the scratch file system. A trace checks it.
    pub uses_files: bool,
    /// One operation, in a sentence.
    pub does: &'static str,
    pub moved_by: &'static str,
    /// How it differs from its original; empty for our own tests.
    pub differs: &'static str,
    /// System calls per operation, on average and in all of the test's processes together. A trace
    /// checks it to 1%. `None` where the C library decides.
    pub syscalls: Option<f64>,
    pub exact: Exact,
    /// Bytes of memory and scratch files that a copy needs, where that is a mebibyte or more.
    /// The test is skipped if its copies cannot fit.
    pub footprint: u64,
    /// How many footprints a CPU holds at most, where further copies share them.
    pub footprints_per_cpu: u32,
    /// The test also runs on `Setting::other_cpu`, and is skipped where there is none.
    pub cross_cpu: bool,
    /// Adds the facts `cpu_percent`, `worst_latency_us` and `latency_ops`: the slowest stretch of at
    /// most this many operations. Each stretch costs one reading of the clock.
    pub latency_ops: Option<u64>,
    /// `prepare` warms the test up, because one operation would take too long for that.
    pub comes_warm: bool,
    /// The copies are threads of one process.
    pub threads: bool,
    /// Untimed. Runs in the copy's own process or thread: pinned, and in an empty working directory
    /// on the scratch file system. Its parent, `..`, is shared by the copies.
    pub prepare: fn(&Setting) -> Result<Timed>,
}

impl Spec {
    pub const BASE: Self = Self {
        id: "",
        label: "",
        unit: Unit::NanosPerOp,
        revision: 1,
        control: false,
        uses_files: false,
        does: "",
        moved_by: "",
        differs: "",
        syscalls: None,
        exact: Exact::Ops(1),
        footprint: 0,
        footprints_per_cpu: u32::MAX,
        cross_cpu: false,
        latency_ops: None,
        comes_warm: false,
        threads: false,
        prepare: |_| Err(Error::failed("the test has no workload")),
    };

    pub fn info(&self) -> TestInfo {
        TestInfo {
            id: self.id.into(),
            label: self.label.into(),
            unit: self.unit.name().into(),
            better: match self.unit {
                Unit::NanosPerOp => Better::Lower,
                Unit::Rate { .. } => Better::Higher,
            },
            revision: self.revision,
            control: self.control,
            uses_files: self.uses_files,
            does: self.does.into(),
            moved_by: self.moved_by.into(),
            differs: self.differs.into(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Unit {
    NanosPerOp,
    /// Operations per second, times the multiplier.
    Rate {
        name: &'static str,
        multiplier: f64,
    },
}

impl Unit {
    pub const fn rate(name: &'static str, multiplier: f64) -> Self {
        Self::Rate { name, multiplier }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NanosPerOp => "ns/op",
            Self::Rate { name, .. } => name,
        }
    }
}

pub const LOOPS_PER_SECOND: Unit = Unit::rate("lps", 1.0);

pub const fn per_second(multiplier: usize) -> Unit {
    Unit::rate("/s", multiplier as f64)
}

/// What exact mode does with a test.
#[derive(Clone, Copy)]
pub enum Exact {
    /// Each draw counts this many operations. Aim for half a million instructions, which fit
    /// between two timer ticks at any `CONFIG_HZ`.
    Ops(u64),
    /// The same for a test that switches tasks, maps memory, or makes files or processes. Some layouts and
    /// schedules are rare and cost more, so a few draws that agree prove nothing. A test that
    /// switches tasks should end within a time slice, after 300,000 instructions.
    Varying(u64),
    /// The test waits for a timer or a disk, so it is skipped.
    Waits,
}

impl Exact {
    /// Of each draw.
    pub fn operations(self) -> Option<u64> {
        match self {
            Self::Ops(operations) | Self::Varying(operations) => Some(operations),
            Self::Waits => None,
        }
    }
}
