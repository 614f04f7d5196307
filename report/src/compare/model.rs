//! A finished comparison: all that any renderer shows. It is also the JSON report, so the comments
//! here are the descriptions in the published schema.

use std::collections::BTreeMap;

use bootbench_record::catalogue::Better;
use bootbench_results::ProblemKind;
use serde::Serialize;

use super::warning::Warning;
use crate::words::row_name;

pub const FORMAT: u32 = 1;

/// The report of `bootbench compare --format json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Comparison {
    /// The version of this format. Fields may be added without raising it.
    pub format: u32,
    pub baseline: String,
    /// The smallest change that counts.
    pub threshold_percent: f64,
    /// The significance level: 0.05, or the part of it that a budgeted or extended run spent on its last look.
    pub alpha: f64,
    /// The baseline comes first.
    pub variants: Vec<Variant>,
    /// One for each test, copy count and variant other than the baseline.
    pub rows: Vec<Row>,
    pub left_out: Vec<LeftOut>,
    /// Tests that a variant did not run, or ran too fast to time.
    pub skipped: Vec<Skipped>,
    /// The gravest thing that went wrong: `incomplete`, `unmet-expectation`, `boot-failed`, or null.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub fault: Option<ProblemKind>,
    /// Null without `--fail-on-regression`.
    pub gate: Option<Gate>,
    /// The gravest comes first.
    pub warnings: Vec<Warning>,
    pub families: Vec<Family>,
    pub scaling: Vec<Scaling>,
    /// The keys of the variants' states whose values differ.
    pub state_differences: Vec<String>,
    /// The options in which a variant's kernel differs from the baseline's, where run folders hold
    /// both configurations. By variant, then by group.
    pub config_differences: Vec<ConfigDifference>,
    /// What each variant measured, whether or not it could be compared.
    pub values: Vec<Values>,
    pub sweeps: Vec<Sweep>,
    pub latencies: Vec<Latencies>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Variant {
    pub name: String,
    /// The boots that measured anything.
    pub boots: usize,
    /// Each key of the machine's state, with every value that a boot found.
    pub state: BTreeMap<String, Vec<String>>,
}

/// What was measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Metric {
    pub test: String,
    pub label: String,
    /// Null if the source does not say.
    pub copies: Option<u32>,
    pub unit: String,
    /// `higher` or `lower`; null if neither the unit nor the source says.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub better: Option<Better>,
    /// The test never enters the kernel.
    pub control: bool,
    /// The test works on files, and a boot had them in memory.
    pub files_in_memory: bool,
}

/// A 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    #[serde(flatten)]
    pub metric: Metric,
    pub variant: String,
    /// The geometric mean of the boots compared; the arithmetic mean if one is not above 0. Of an
    /// instruction count or of sharing, the mean of its draws.
    pub baseline_value: f64,
    pub value: f64,
    /// The boots that this row rests on, which can be fewer than its variants have.
    pub baseline_boots: usize,
    pub boots: usize,
    /// The part of an instruction count's change that comes from copying the same bytes with other
    /// instructions, from placement thunks, or from SLOB's searches. Absent where that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub respelt: Option<f64>,
    /// Half or more of an instruction count's change only went to the test's untimed part, or came from it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moved: bool,
    /// `value`, less what is `respelt`, over `baseline_value`; null if that is no number.
    pub ratio: Option<f64>,
    /// Bounds the ratio.
    pub interval: Option<Interval>,
    /// How much of a rate was lost, or how much a time grew. Negative for a gain.
    pub loss_percent: Option<f64>,
    /// The largest loss that the geometric means or the medians show, if they show one. Where no
    /// way is known to be better, any change counts.
    pub apparent_loss_percent: Option<f64>,
    /// Two-sided, after Holm's correction over all rows. Compare it with `alpha`.
    pub p_value: Option<f64>,
    pub verdict: Verdict,
    /// Why an inconclusive row is so.
    pub obstacle: Option<WhyInconclusive>,
    /// About how many boots a side would decide a noisy row, if this run were extended; null beyond 1000.
    pub boots_needed: Option<u32>,
    /// The gate's limit for this row, where `--allow` gives it one.
    pub allowed_percent: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ConfigDifference {
    pub variant: String,
    /// Without `CONFIG_`.
    pub option: String,
    /// `n` where it is off, and `absent` where the kernel does not offer it.
    pub baseline_value: String,
    pub value: String,
    /// `compiler`, `mitigations`, `hardening`, `debugging`, `preemption`, `tick rate`, `other` or `drivers`.
    pub group: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    Inconclusive,
    Unreplicated,
}

impl Verdict {
    pub const ALL: [Self; 5] = [
        Self::Slower,
        Self::Faster,
        Self::Same,
        Self::Inconclusive,
        Self::Unreplicated,
    ];

    pub fn is_change(self) -> bool {
        matches!(self, Self::Slower | Self::Faster)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
            Self::Unreplicated => "unreplicated",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Obstacle"))]
#[serde(rename_all = "kebab-case")]
pub enum WhyInconclusive {
    /// The boots, or the draws of a count, differ too much for their number.
    Noise,
    /// A value is not above 0.
    Zero,
    /// Timed boots gave the very same values, so their noise is unknown.
    NoSpread,
    /// The value changed, and nothing says which way is better.
    NoDirection,
    /// The kernel's ticks are too few to tell the two user or system times apart.
    Resolution,
    /// The count fell because work moved to the test's untimed part.
    Moved,
}

/// A result that could not be compared with the baseline's.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LeftOut {
    /// Where variants lack thousands of the baseline's tests, a last entry counts the rest.
    pub test: String,
    pub copies: Option<u32>,
    pub variant: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Skipped {
    pub test: String,
    pub copies: Option<u32>,
    pub variant: String,
    pub reason: String,
    /// How many of the variant's boots skipped it for this reason.
    pub boots: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Gate {
    pub limit_percent: f64,
    /// `passed` only with exit code 0.
    pub outcome: GateOutcome,
    /// The largest loss within any row's interval; null if no row has one.
    pub possible_loss_percent: Option<f64>,
    pub message: String,
    /// The message without the outcome's headline.
    #[serde(skip)]
    pub detail: String,
}

impl GateOutcome {
    pub fn headline(self) -> &'static str {
        match self {
            Self::Passed => "The gate passed",
            Self::Unjudged => "The gate could not judge",
            Self::Regression => "The gate failed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum GateOutcome {
    Passed,
    Unjudged,
    Regression,
}

/// A geometric mean over those tests of a family that all variants have in common.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Family {
    pub family: String,
    pub copies: Option<u32>,
    pub variant: String,
    pub tests: usize,
    /// As a multiple of the baseline's speed: below 1 is slower, whatever the units.
    pub speed: f64,
    pub interval: Option<Interval>,
    /// The family's tests that are not in the mean; of thousands, only the first.
    pub left_out: Vec<String>,
    pub left_out_count: usize,
}

/// How much more work several copies do than one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Scaling {
    pub test: String,
    pub copies: Option<u32>,
    pub variant: String,
    /// Perfect scaling gives the number of copies.
    pub speedup: f64,
    pub interval: Option<Interval>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Values {
    #[serde(flatten)]
    pub metric: Metric,
    pub variant: String,
    /// The geometric mean of all boots; the arithmetic mean if one is not above 0.
    pub value: f64,
    pub interval: Option<Interval>,
    pub boots: Vec<BootValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BootValue {
    pub boot: u32,
    pub machine: Option<String>,
    pub value: f64,
}

/// A variant's loss against the rate of system calls, at one size of working set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sweep {
    pub variant: String,
    pub copies: Option<u32>,
    pub working_set_bytes: u64,
    /// By rising rate.
    pub points: Vec<SweepPoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SweepPoint {
    pub test: String,
    /// In the baseline.
    pub calls_per_second: f64,
    /// The time of the same work, as a multiple of the baseline's.
    pub cost: f64,
    pub interval: Option<Interval>,
}

/// The wake-up latencies of all boots of a variant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Latencies {
    pub test: String,
    pub copies: Option<u32>,
    pub variant: String,
    /// Ascending, four to each doubling. Empty buckets are absent.
    pub buckets: Vec<Bucket>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Bucket {
    pub from_ns: f64,
    pub to_ns: f64,
    pub count: u64,
    /// Of all the variant's wake-ups.
    pub fraction: f64,
}

impl Metric {
    pub(crate) fn name(&self) -> String {
        row_name(&self.test, self.copies)
    }
}

impl LeftOut {
    pub(crate) fn name(&self) -> String {
        row_name(&self.test, self.copies)
    }
}

impl Interval {
    pub(crate) fn point(value: f64) -> Self {
        Self {
            low: value,
            high: value,
        }
    }

    /// `margin` is a distance between logarithms.
    pub(crate) fn around(value: f64, margin: f64) -> Self {
        Self {
            low: (value / margin.exp()).max(f64::MIN_POSITIVE),
            high: (value * margin.exp()).min(f64::MAX),
        }
    }

    pub(crate) fn inverse(self) -> Self {
        Self {
            low: self.high.recip(),
            high: self.low.recip(),
        }
    }
}

impl Row {
    pub fn has_changed(&self) -> bool {
        self.verdict.is_change()
    }

    /// The time of the same work as a multiple of the baseline's, whichever way the unit points.
    pub(crate) fn cost(&self) -> Option<(f64, Option<Interval>)> {
        let ratio = self.ratio.filter(|_| {
            !self.metric.is_sharing()
                && !matches!(
                    self.obstacle,
                    Some(WhyInconclusive::Zero | WhyInconclusive::Resolution)
                )
        })?;
        Some(match self.metric.better? {
            Better::Lower => (ratio, self.interval),
            Better::Higher => (ratio.recip(), self.interval.map(Interval::inverse)),
        })
    }
}

#[derive(Clone, Copy)]
pub enum Order {
    /// Proven losses, proven gains, then the rest; the largest first in each.
    Change,
    Name,
}

impl Order {
    pub(crate) fn of(self, a: &Row, b: &Row) -> std::cmp::Ordering {
        let rank =
            |row: &Row| [Verdict::Slower, Verdict::Faster].map(|verdict| row.verdict != verdict);
        let size = |row: &Row| match row.metric.is_sharing() {
            true => (row.value.ln_1p() - row.baseline_value.ln_1p()).abs(),
            false => (row.ratio).map_or(f64::INFINITY, |ratio| ratio.abs().ln().abs()),
        };
        match self {
            Self::Change => rank(a).cmp(&rank(b)).then(size(b).total_cmp(&size(a))),
            Self::Name => a.metric.test.cmp(&b.metric.test),
        }
    }
}

impl Comparison {
    /// Within each variant and copy count.
    pub fn sort(&mut self, order: Order) {
        let together =
            |a: &Row, b: &Row| a.variant == b.variant && a.metric.copies == b.metric.copies;
        for rows in self.rows.chunk_by_mut(together) {
            rows.sort_by(|a, b| order.of(a, b));
        }
    }

    /// Each variant but the baseline, with its rows and those that were left out.
    pub(crate) fn candidates(&self) -> impl Iterator<Item = (&Variant, &[Row], &[LeftOut])> {
        let (mut rows, mut left_out) = (self.rows.as_slice(), self.left_out.as_slice());
        self.variants[1..].iter().map(move |variant| {
            let own_rows = split_off_while(&mut rows, |row| row.variant == variant.name);
            let own_left_out = split_off_while(&mut left_out, |row| row.variant == variant.name);
            (variant, own_rows, own_left_out)
        })
    }
}

fn split_off_while<'a, T>(items: &mut &'a [T], belongs: impl Fn(&T) -> bool) -> &'a [T] {
    let (taken, rest) = items.split_at(items.iter().take_while(|item| belongs(item)).count());
    *items = rest;
    taken
}
