//! Results from any source in one shape: variants hold boots, and boots hold measurements.

use std::collections::BTreeMap;

use bootbench_record::catalogue::Better;
use bootbench_record::outcome::{Noise, Sample, Status};
use bootbench_record::state::{self, State};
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

impl BootResults {
    pub fn memory_mib(&self) -> Option<u32> {
        self.state.get(state::MEMORY)?.parse().ok()
    }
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
    /// Stands in for the samples where a results CSV has left them out. Read it by `spread`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample_spread: Option<f64>,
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
            sample_spread: None,
            noise: None,
            facts: BTreeMap::new(),
            histogram: Vec::new(),
        }
    }

    /// The ratio between the quartiles of the samples' costs, in the copy where it is widest.
    /// It is rounded, so that a stored one gives the same warnings.
    pub fn spread(&self) -> Option<f64> {
        let each = self.samples.iter().filter_map(|samples| {
            let mut costs: Vec<_> = (samples.iter().filter(|sample| sample.0 > 0))
                .map(|&Sample(operations, nanoseconds)| nanoseconds as f64 / operations as f64)
                .collect();
            costs.sort_by(f64::total_cmp);
            (costs.len() >= 8).then(|| costs[costs.len() * 3 / 4] / costs[costs.len() / 4])
        });
        let widest = each.filter(|ratio| ratio.is_finite()).reduce(f64::max);
        (widest.map(|ratio| (ratio * 100.0).round() / 100.0)).or(self.sample_spread)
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

    /// What a message about lost records says. No row of a results CSV shows them.
    pub(crate) const LOST_RECORDS: &str = "damaged or missing";

    pub(crate) fn of_boots(kind: ProblemKind, variant: &str, numbers: &str, message: &str) -> Self {
        let plural = if numbers.contains(' ') { "s" } else { "" };
        Self::new(
            kind,
            format!("`{variant}`, boot{plural} {numbers}: {message}"),
        )
    }

    /// Whether a results CSV must store it: it is about the run, not about how the inputs were
    /// given, and reading the rows does not raise it again.
    pub(crate) fn outlasts_rows(&self) -> bool {
        let is_of_boots = self.message.starts_with('`') && self.message.contains("`, boot");
        match self.kind {
            ProblemKind::Notice => is_of_boots,
            ProblemKind::Incomplete => !is_of_boots || self.message.contains(Self::LOST_RECORDS),
            ProblemKind::UnmetExpectation | ProblemKind::BootFailed => !is_of_boots,
        }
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

impl ProblemKind {
    pub(crate) const NAMED: [(Self, &str); 4] = [
        (Self::Notice, "notice"),
        (Self::Incomplete, "incomplete"),
        (Self::UnmetExpectation, "unmet-expectation"),
        (Self::BootFailed, "boot-failed"),
    ];
}
