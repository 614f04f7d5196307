//! How one test ended in one boot at one copy count, from the guest's record to a report's row.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::catalogue::Better;
use crate::draws::{Draws, Tally};
use crate::profile::Profile;
use crate::reason::Reason;
use crate::{BadValue, is_default, stored_as_text};

/// Ten significant digits: more than any clock gives, and short on a serial line.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub test: String,
    /// Unknown only in the reports of other tools.
    pub copies: Option<u32>,
    pub status: Status,
    /// Present only with `Status::Ok`. Rates are summed over the copies; a time per operation is
    /// what one copy saw on average.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: Option<u32>,
    /// A record has one only for a test that is in no catalogue: a payload's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: String,
    /// The tool that measured, such as `unixbench 5.1.3`. A record leaves it to its boot's start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: String,
    /// A record has it only where the unit does not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub better: Option<Better>,
    /// Why there is no value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    /// Each copy's samples, in time order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub samples: Vec<Vec<Sample>>,
    /// Stands in for the samples where a results CSV has left them out. Read it by `spread`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sample_spread: Option<f64>,
    /// Of an instruction count. The first release stored none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub draws: Option<Draws>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub noise: Option<Noise>,
    /// Settings and side results, such as a scheduling policy or the share of CPU time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub facts: BTreeMap<String, String>,
    /// Latency in nanoseconds (a bucket's lower edge) and its count, ascending.
    #[serde(default, skip_serializing_if = "is_default")]
    pub histogram: Vec<(u64, u64)>,
    /// The end of what a payload's command printed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: String,
    /// What was sampled while it ran. PID 1 takes it off, and sends it as a record of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub profile: Option<Box<Profile>>,
}

impl Measurement {
    pub fn measured(test: &str, copies: u32, value: f64, unit: &str) -> Self {
        Self {
            value: Some(value),
            unit: unit.into(),
            reason: None,
            ..Self::unmeasured(test, copies, Status::Ok, "")
        }
    }

    pub fn unmeasured(test: &str, copies: u32, status: Status, reason: impl Into<Reason>) -> Self {
        Self {
            test: test.into(),
            copies: Some(copies),
            status,
            reason: Some(reason.into()),
            ..Self::default()
        }
    }

    /// A row with nothing but a status, labelled by its id.
    pub fn bare(test: &str, copies: Option<u32>, status: Status) -> Self {
        Self {
            test: test.into(),
            label: test.into(),
            copies,
            status,
            ..Self::default()
        }
    }

    /// Adds what QEMU's plugin counted of it.
    pub fn with_tally(mut self, tally: &Tally) -> Self {
        if let Some(draws) = &mut self.draws {
            draws.spelling = tally.draws.spelling;
        } else if self.reason == Some(Reason::NotTallied) && tally.value.is_some() {
            (self.status, self.reason) = (Status::Ok, None);
            (self.value, self.draws) = (tally.value, Some(tally.draws));
        }
        self
    }

    /// The test whose failure this row only shares.
    pub fn failed_with(&self) -> Option<&str> {
        match &self.reason {
            Some(Reason::FailedWith(test)) => Some(test),
            _ => None,
        }
    }

    /// Why it has no value, in words. Empty if nothing says.
    pub fn reason_text(&self) -> String {
        (self.reason.as_ref().map(Reason::to_string)).unwrap_or_default()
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

/// Operations done, and the nanoseconds that they took.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample(pub u64, pub u64);

/// What else happened while a test was timed. A count that the kernel does not offer is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Noise {
    /// The stretch of time that the other fields cover.
    pub wall_us: u64,
    #[serde(rename = "irqs", skip_serializing_if = "is_default")]
    pub interrupts: Option<u64>,
    #[serde(rename = "preempted", skip_serializing_if = "is_default")]
    pub involuntary_switches: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub steal_us: Option<u64>,
    /// CPU time of tasks that are not part of the test.
    #[serde(skip_serializing_if = "is_default")]
    pub others_us: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Ok,
    Skipped,
    Failed,
    Timeout,
    /// Planned, but its record never arrived.
    Lost,
    /// Another tool could not time it: bonnie++'s `+++++`.
    TooFast,
}

impl Status {
    const ALL: [Self; 6] = [
        Self::Ok,
        Self::Skipped,
        Self::Failed,
        Self::Timeout,
        Self::Lost,
        Self::TooFast,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
            Self::Lost => "lost",
            Self::TooFast => "too-fast",
        }
    }

    /// Whether results with such a row are incomplete.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout | Self::Lost)
    }
}

impl FromStr for Status {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let expected = "a status: use ok, skipped, failed, timeout, lost or too-fast";
        Self::ALL
            .into_iter()
            .find(|status| status.as_str() == text)
            .ok_or_else(|| BadValue::new(text, expected))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

stored_as_text!(Status);
