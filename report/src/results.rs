//! Results from any source in one shape: variants hold boots, and boots hold measurements.

use std::collections::BTreeMap;

use bootbench_record::catalogue::Better;
use bootbench_record::outcome::{Noise, Sample, Status};
use bootbench_record::state::State;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    /// Names are distinct. The first is the default baseline.
    pub variants: Vec<VariantResults>,
    /// What went wrong in booting, measuring or reading.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VariantResults {
    pub name: String,
    pub boots: Vec<BootResults>,
}

/// One boot, or one run of another tool. What its source does not say is absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BootResults {
    /// Counts from 1 within the variant.
    pub number: u32,
    pub id: Option<String>,
    /// Its place in the plan's order of booting, over all variants.
    pub position: Option<u32>,
    pub machine: Option<String>,
    /// `kvm`, `tcg`, `icount`, or `none` on bare metal.
    pub accel: Option<String>,
    /// The emulator and its version.
    pub emulator: Option<String>,
    pub guest_hash: Option<String>,
    /// The guest program was built without optimisation.
    pub unoptimised: bool,
    /// Measured on a running system, not as PID 1.
    pub hosted: bool,
    pub state: State,
    /// At most one per test and copy count.
    pub measurements: Vec<Measurement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub test: String,
    pub label: String,
    pub copies: Option<u32>,
    pub status: Status,
    /// Present and finite exactly when the status is `ok`.
    pub value: Option<f64>,
    pub unit: String,
    pub better: Option<Better>,
    /// The tool that measured, such as `bootbench 0.1.0` or `unixbench 5.1.3`.
    pub source: String,
    pub revision: Option<u32>,
    pub reason: Option<String>,
    pub samples: Vec<Vec<Sample>>,
    pub noise: Option<Noise>,
    pub facts: BTreeMap<String, String>,
    /// Latency in nanoseconds and its count, ascending.
    pub histogram: Vec<(u64, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    /// The cause and the next step.
    pub message: String,
}

/// Ordered by weight. The heaviest decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    /// Worth saying, and no error.
    Notice,
    /// A test failed, or records or planned boots are missing.
    Incomplete,
    UnmetExpectation,
    BootFailed,
}
