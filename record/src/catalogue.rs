//! Descriptions of tests, as data that crates without the suite can use.

use serde::{Deserialize, Serialize};

/// The unit of every count in exact mode.
pub const EXACT_UNIT: &str = "insn/op";
/// The unit of the rows that `--sharing` adds.
pub const SHARED_UNIT: &str = "shared/op";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Higher,
    Lower,
}

impl Better {
    /// Which way a unit points, where its name says so.
    pub fn of_unit(unit: &str) -> Option<Self> {
        match unit.to_ascii_lowercase().as_str() {
            "lps" | "lpm" | "mwips" | "kbps" | "index" => Some(Self::Higher),
            "ns" | "us" | "µs" | "ms" | "s" => Some(Self::Lower),
            unit if unit.ends_with("/op") => Some(Self::Lower),
            unit if is_per_second(unit) => Some(Self::Higher),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
        }
    }
}

pub fn is_per_second(unit: &str) -> bool {
    let unit = unit.to_ascii_lowercase();
    (["/s", "/sec", "/second"].iter()).any(|per| unit.ends_with(per))
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestInfo {
    /// `family.name`
    pub id: String,
    pub label: String,
    pub unit: String,
    pub better: Better,
    /// Raised whenever the timed work changes.
    pub revision: u32,
    /// The test never enters the kernel.
    pub control: bool,
    /// Its timed work reaches the scratch file system.
    pub uses_files: bool,
    /// One operation, in a sentence.
    pub does: String,
    pub moved_by: String,
    /// How it differs from the test that it is modelled on; empty for our own.
    pub differs: String,
}

/// The part of a test id before its first dot.
pub fn family(test: &str) -> &str {
    test.split_once('.').map_or(test, |(family, _)| family)
}
