//! Results from any source in one shape: variants hold boots, and boots hold measurements.

use std::collections::BTreeMap;

use bootbench_record::catalogue::Better;
use bootbench_record::outcome::{Noise, Sample, Status};
use bootbench_record::state::State;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// Names are distinct. The first is the default baseline.
    pub variants: Vec<VariantResults>,
    /// What went wrong in booting, measuring or reading.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VariantResults {
    pub name: String,
    pub boots: Vec<BootResults>,
}

/// One boot, or one run of another tool. What its source does not say is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BootResults {
    /// Counts from 1 within the variant.
    pub number: u32,
    pub id: Option<String>,
    /// Its place in the plan's order of booting, over all variants.
    pub position: Option<u32>,
    /// With `--budget`, the number of blocks before the results were first looked at.
    pub first_look: Option<u32>,
    pub machine: Option<String>,
    /// `kvm`, `tcg`, `icount`, or `none` on bare metal.
    pub accel: Option<String>,
    /// The emulator and its version.
    pub emulator: Option<String>,
    pub guest_hash: Option<String>,
    /// The hash of the kernel image.
    pub kernel_hash: Option<String>,
    /// The guest program was built without optimisation.
    pub unoptimised: bool,
    /// Measured on a running system, not as PID 1.
    pub hosted: bool,
    /// Why the boot failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Each `--expect` that it missed, and what was found instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmet: Option<String>,
    pub state: State,
    /// At most one per test and copy count.
    pub measurements: Vec<Measurement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Vec<Sample>>,
    pub noise: Option<Noise>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub facts: BTreeMap<String, String>,
    /// Latency in nanoseconds and its count, ascending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub histogram: Vec<(u64, u64)>,
}

impl Measurement {
    /// A row with nothing but a status.
    pub fn bare(test: &str, copies: Option<u32>, status: Status) -> Self {
        Self {
            test: test.into(),
            label: test.into(),
            copies,
            status,
            value: None,
            unit: String::new(),
            better: None,
            source: String::new(),
            revision: None,
            reason: None,
            samples: Vec::new(),
            noise: None,
            facts: BTreeMap::new(),
            histogram: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// The cause and the next step.
    pub message: String,
}

impl Problem {
    pub fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }
}

/// Ordered by weight. The heaviest decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemKind {
    /// Worth saying, and no error.
    Notice,
    /// A test failed, or records or planned boots are missing.
    Incomplete,
    UnmetExpectation,
    BootFailed,
}
