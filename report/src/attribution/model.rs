//! A finished attribution. It is also the JSON report, so the comments here are the descriptions in
//! the published schema.

use bootbench_record::inside::Inside;
use bootbench_record::state::INSIDE;
use bootbench_results::ProblemKind;
use serde::Serialize;

use crate::compare::{Interval, Metric, Skipped, Values, Variant, Verdict, Warning};
use crate::group;

/// Exact shares within this many percentage points of each other count as equal.
const TIE: f64 = 1.0;

/// The report of `bootbench attribute --format json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Attribution {
    /// The version of this format. Fields may be added without raising it.
    pub format: u32,
    pub of: Subject,
    /// The smallest price that counts.
    pub threshold_percent: f64,
    /// The default comes first.
    pub variants: Vec<Variant>,
    /// The mitigations in force by default; null if the results do not hold the machine's state.
    pub active: Option<Vec<ActiveMitigation>>,
    /// What is still in force with all off: compiled in, and in no bill.
    pub fixed: Vec<ActiveMitigation>,
    pub switches: Vec<Switch>,
    /// What all switches together did; null if there was nothing to do and that was not booted.
    pub all_off: Option<Switch>,
    /// The costliest test comes first.
    pub bills: Vec<CostBreakdown>,
    /// By switch, the dearest first and all together last. Within each, the dearest test comes first.
    pub prices: Vec<Price>,
    /// Tests that a variant did not run, or ran too fast to time.
    pub skipped: Vec<Skipped>,
    /// The gravest thing that went wrong: `incomplete`, `unmet-expectation`, `boot-failed`, or null.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub fault: Option<ProblemKind>,
    /// The gravest comes first.
    pub warnings: Vec<Warning>,
    pub values: Vec<Values>,
}

/// What is billed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Mitigations,
    Hardening,
    /// Only the user's own.
    Switches,
}

/// What one switch costs one test, with all the others on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Price {
    #[serde(flatten)]
    pub metric: Metric,
    /// The switch's name.
    pub mitigation: String,
    pub variant: String,
    /// The default's time or instructions per operation, as a multiple of the variant's.
    pub cost: f64,
    pub interval: Option<Interval>,
    /// Of the default against the variant.
    pub verdict: Verdict,
}

/// A key of the machine's state that shows a mitigation in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Mitigated"))]
pub struct ActiveMitigation {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Switch {
    pub mitigation: String,
    pub variant: String,
    /// The words that only the default has.
    pub on: String,
    /// The words that only the variant has.
    pub off: String,
    pub effect: Effect,
    /// The evidence.
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    TookEffect,
    /// Not billed.
    ChangedNothing,
    /// The results do not hold the state that would tell. Billed all the same.
    Unproven,
    /// No boot gave a result. Not billed.
    Unmeasured,
    /// The kernel does not know its words, or keeps it off. Not billed.
    Lacking,
    /// It acts only in a cgroup, and the tests ran in none. Not billed.
    NeedsCgroup,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    pub key: String,
    pub default: String,
    pub found: String,
    /// The other mitigations whose own switches change this key.
    pub shared_with: Vec<String>,
}

/// What the mitigations cost one test. Cost is time, or instructions, per operation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Bill"))]
pub struct CostBreakdown {
    #[serde(flatten)]
    pub metric: Metric,
    pub default_value: f64,
    pub all_off_value: f64,
    /// The default's cost, as a multiple of the cost with all off.
    pub cost: Option<f64>,
    pub cost_interval: Option<Interval>,
    pub total: TotalVerdict,
    /// Largest first. Empty unless the total is a cost.
    pub shares: Vec<Share>,
    /// The part of the total that the shares do not add up to; negative where they overlap.
    pub remainder: Option<Share>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Total"))]
#[serde(rename_all = "kebab-case")]
pub enum TotalVerdict {
    Cost,
    /// The default is the faster.
    Gain,
    /// Not distinguishable from zero.
    Undetected,
    Unreplicated,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Share {
    pub mitigation: String,
    /// What switching it off alone gives back, of all that `all-off` gives back.
    pub percent: f64,
    /// In percent; null if the boots put no bounds on it.
    pub interval: Option<Interval>,
}

impl Effect {
    pub(crate) fn is_billed(self) -> bool {
        matches!(self, Self::TookEffect | Self::Unproven)
    }
}

impl CostBreakdown {
    /// The largest share, and those that cannot be told from it. Empty unless it is surely above 0.
    pub(crate) fn largest_shares(&self) -> Vec<&Share> {
        let first = self.shares.first().and_then(|share| share.interval);
        let Some(least) = first.map(|range| range.low).filter(|low| *low > 0.0) else {
            return Vec::new();
        };
        let is_tied = |share: &&Share| {
            (share.interval).is_some_and(|range| range.low > 0.0 && range.high >= least - TIE)
        };
        self.shares.iter().filter(is_tied).collect()
    }
}

impl Price {
    /// Its part in how dear the switch is. 0 unless it is sure.
    pub(crate) fn weight(&self) -> f64 {
        if self.verdict.is_change() {
            self.cost.ln()
        } else {
            0.0
        }
    }
}

impl Attribution {
    /// Where the default's tests ran.
    pub fn inside(&self) -> Inside {
        let mut found = self.variants[0].state.get(INSIDE).into_iter().flatten();
        found.find_map(|text| text.parse().ok()).unwrap_or_default()
    }

    pub(crate) fn is_of_all(&self, price: &Price) -> bool {
        (self.all_off.as_ref()).is_some_and(|all| all.variant == price.variant)
    }

    /// The sure costs of each single switch that has any, in the order of `prices`.
    pub fn dearest_of_each(&self) -> Vec<Vec<&Price>> {
        let costs = (self.prices.iter())
            .filter(|price| price.verdict == Verdict::Slower && !self.is_of_all(price));
        group::in_order(costs.map(|price| (&price.variant, price)))
    }

    /// Each test and copy count that is billed.
    pub fn billed_rows(&self) -> Vec<(String, Option<u32>)> {
        let metrics = self.billed().map(|breakdown| &breakdown.metric);
        metrics
            .map(|metric| (metric.test.clone(), metric.copies))
            .collect()
    }

    /// The tests whose total is a cost, and is shared out.
    pub(crate) fn billed(&self) -> impl Iterator<Item = &CostBreakdown> {
        self.bills
            .iter()
            .filter(|breakdown| breakdown.total == TotalVerdict::Cost)
    }
}
