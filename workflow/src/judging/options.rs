//! The options that decide verdicts.

use std::str::FromStr;

use bootbench_record::selection::Selection;
use bootbench_report::compare::{Allowance, DEFAULT_THRESHOLD};
use serde::{Deserialize, Serialize};

/// An option that was not given is absent, so that a run's own can take its place.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Judging {
    /// The variant that the others are compared with
    pub baseline: Option<String>,
    /// The smallest change that counts, in percent
    pub threshold: Option<f64>,
    /// Exit 1 if a test is slower by more than this, and 6 if that cannot be judged
    pub fail_on_regression: Option<f64>,
    /// A limit of their own for these tests, in place of --fail-on-regression's. The last match counts
    pub allow: Vec<Limit>,
    /// The order of the rows
    pub sort: Option<Sort>,
}

/// `--allow GLOB,...=PCT`
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    tests: Vec<String>,
    percent: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Change,
    Name,
}

impl Judging {
    pub fn threshold(&self) -> f64 {
        self.threshold.unwrap_or(DEFAULT_THRESHOLD)
    }

    pub fn allowances(&self) -> Vec<Allowance> {
        let allowance = |limit: &Limit| Allowance {
            tests: Selection::of(limit.tests.clone()),
            percent: limit.percent,
        };
        self.allow.iter().map(allowance).collect()
    }

    /// These options, with `earlier` ones where they have none. A gate goes with its `--allow`s.
    pub fn over(&self, earlier: &Self) -> Self {
        // A gate lowers the threshold to its limits, which would undo a `--threshold` given now.
        let mut limits =
            (earlier.allow.iter().map(|limit| limit.percent)).chain(earlier.fail_on_regression);
        let is_overruled = self.threshold.is_some_and(|threshold| {
            Some(threshold) != earlier.threshold && limits.any(|limit| limit < threshold)
        });
        let gate = match self.fail_on_regression.is_some() || is_overruled {
            true => self,
            false => earlier,
        };
        Self {
            baseline: self.baseline.clone().or(earlier.baseline.clone()),
            threshold: self.threshold.or(earlier.threshold),
            fail_on_regression: gate.fail_on_regression,
            allow: gate.allow.clone(),
            sort: self.sort.or(earlier.sort),
        }
    }

    /// The options that hold whatever is compared with what.
    pub fn for_any_comparison(&self) -> Self {
        Self {
            threshold: self.threshold,
            sort: self.sort,
            ..Self::default()
        }
    }

    /// The verdicts are the same as with the gate, which lowers the threshold to its limits.
    pub(crate) fn without_gate(&self) -> Self {
        let limits = self.allow.iter().map(|limit| limit.percent);
        Self {
            threshold: Some(
                limits
                    .chain(self.fail_on_regression)
                    .fold(self.threshold(), f64::min),
            ),
            ..Self::default()
        }
    }

    /// As they would be typed, but for `--sort`, which decides no verdict.
    pub fn words(&self) -> Vec<String> {
        let baseline = self
            .baseline
            .iter()
            .map(|name| format!("--baseline {name}"));
        let threshold = self.threshold.map(|pct| format!("--threshold {pct}"));
        let gate = (self.fail_on_regression).map(|pct| format!("--fail-on-regression {pct}"));
        let limits = (self.allow.iter())
            .map(|limit| format!("--allow {}={}", limit.tests.join(","), limit.percent));
        (baseline.chain(threshold).chain(gate).chain(limits)).collect()
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.rsplit_once('=').filter(|(globs, _)| !globs.is_empty());
        let (globs, percent) = parts.ok_or("write GLOB=PCT, such as 'bonnie.*=10'")?;
        Ok(Self {
            tests: globs.split(',').map(String::from).collect(),
            percent: percentage(percent)?,
        })
    }
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    (number.filter(|number| number.is_finite() && number.is_sign_positive()))
        .ok_or("give a percentage of 0 or more, such as 2 or 0.5")
}
