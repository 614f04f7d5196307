//! `--fail-on-regression`

use std::collections::BTreeSet;

use bootbench_record::catalogue::Better;
use bootbench_record::selection::Selection;

use super::estimate::ROUNDING;
use super::model::{Comparison, Gate, GateOutcome, LeftOut, Row, Verdict, WhyInconclusive};
use crate::globs::Globs;
use crate::group;
use crate::words::{self, count, percent, some_of};

/// `--allow GLOB=PCT`
#[derive(Clone, Debug)]
pub struct Allowance {
    pub tests: Selection,
    pub percent: f64,
}

impl Allowance {
    /// Gives each row the limit of the last allowance that includes its test.
    pub(super) fn apply(all: &[Self], rows: &mut [Row]) {
        let patterns = || {
            all.iter()
                .flat_map(|own| own.tests.tests.iter().map(move |glob| (glob, own)))
        };
        let globs = Globs::new(patterns().map(|(glob, _)| glob));
        let limits = Vec::from_iter(patterns().map(|(_, allowance)| allowance.percent));
        for row in rows {
            row.allowed_percent = globs
                .last_match(&row.metric.test)
                .map(|place| limits[place]);
        }
    }
}

/// Why the gate cannot judge a row, in the order of telling.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WhyUnjudged {
    Zero,
    NoSpread,
    Noise,
    NoDirection,
    Unreplicated,
}

impl WhyUnjudged {
    /// The cause and the next step.
    fn words(self, limit: f64) -> (String, &'static str) {
        let beyond = |why: &str| format!("with an apparent loss of more than {limit}%, {why}");
        match self {
            Self::Unreplicated => (
                "unreplicated".into(),
                "Boot each side about 5 times (--boots 5)",
            ),
            Self::Noise => (
                beyond("but too noisy to prove it"),
                "Add boots (--boots, or --budget to go on until it can judge), use a quieter machine, or count instructions (--accel icount)",
            ),
            Self::NoSpread => (
                beyond("but no spread to test it against"),
                "Check that the boots are not copies of one run, and measure in a finer unit",
            ),
            Self::Zero => (
                beyond("and a value of 0 or less"),
                "Find out why the test gave that value; more boots will not help",
            ),
            Self::NoDirection => (
                format!("with a change of more than {limit}%, and no way known to be better"),
                "Add a `better` column, `higher` or `lower`, to the results",
            ),
        }
    }
}

fn is_beyond(loss: Option<f64>, limit: f64) -> bool {
    loss.is_some_and(|loss| loss > limit + 100.0 * ROUNDING)
}

impl Row {
    /// What a gate of `limit` percent makes of this row alone.
    pub fn at_gate(&self, limit: f64) -> GateOutcome {
        let limit = self.allowed_percent.unwrap_or(limit);
        let is_lost = self.begins_sharing() || is_beyond(self.loss_percent, limit);
        if self.verdict == Verdict::Slower && is_lost {
            GateOutcome::Regression
        } else if self.doubt(limit).is_some() {
            GateOutcome::Unjudged
        } else {
            GateOutcome::Passed
        }
    }

    fn doubt(&self, limit: f64) -> Option<WhyUnjudged> {
        let limit = self.allowed_percent.unwrap_or(limit);
        match (self.verdict, self.obstacle) {
            (Verdict::Unreplicated, _) => Some(WhyUnjudged::Unreplicated),
            (Verdict::Slower, _) | (_, Some(WhyInconclusive::Resolution)) => None,
            _ if self.begins_sharing() => Some(WhyUnjudged::Noise),
            _ if !is_beyond(self.apparent_loss_percent, limit) => None,
            (_, Some(WhyInconclusive::Zero)) => Some(WhyUnjudged::Zero),
            _ if self.metric.better.is_none() => Some(WhyUnjudged::NoDirection),
            (_, Some(WhyInconclusive::NoSpread)) => Some(WhyUnjudged::NoSpread),
            _ => Some(WhyUnjudged::Noise),
        }
    }

    /// The least and the largest loss within the interval, in percent.
    pub(crate) fn loss_bounds(&self) -> Option<[f64; 2]> {
        // From 0.01 to 0.03 is no loss of 200%.
        let is_too_small = self.metric.is_sharing() && self.verdict == Verdict::Same;
        let interval = self.interval.filter(|_| !is_too_small)?;
        let [low, high] =
            [interval.low, interval.high].map(|end| ((end - 1.0) * 100.0).min(f64::MAX));
        Some(match self.metric.better {
            Some(Better::Higher) => [-high, -low],
            Some(Better::Lower) => [low, high],
            None => [low.max(-high), high.max(-low)],
        })
    }

    /// Whether further boots could tell more about this row. No boot takes back a 0, or says which
    /// way is better.
    fn is_open(&self) -> bool {
        match self.verdict {
            Verdict::Slower | Verdict::Faster | Verdict::Same => false,
            Verdict::Unreplicated => true,
            Verdict::Inconclusive => !matches!(
                self.obstacle,
                Some(
                    WhyInconclusive::Zero
                        | WhyInconclusive::NoDirection
                        | WhyInconclusive::Resolution
                        | WhyInconclusive::Moved
                )
            ),
        }
    }

    /// The same, for a gate's question. A row that passes by luck is not let go: it stays open
    /// while its interval reaches beyond the limit.
    fn is_open_at_gate(&self, limit: f64) -> bool {
        let limit = self.allowed_percent.unwrap_or(limit);
        let largest = self.loss_bounds().map(|[_, largest]| largest);
        match self.doubt(limit) {
            Some(WhyUnjudged::Unreplicated | WhyUnjudged::Noise | WhyUnjudged::NoSpread) => true,
            Some(WhyUnjudged::Zero) => false,
            Some(WhyUnjudged::NoDirection) => self.is_open(),
            None => self.is_open() && is_beyond(largest, limit),
        }
    }

    fn name_at_gate(&self) -> String {
        let allowed = self
            .allowed_percent
            .map(|percent| format!(" (allowed {percent}%)"));
        format!(
            "{} in {}{}",
            self.metric.name(),
            self.variant,
            allowed.unwrap_or_default()
        )
    }
}

impl Comparison {
    /// The tests with a row that further boots could decide. With a gate, only the gate's question
    /// counts, and a proven regression or a fault settles the exit code.
    pub fn open_tests(&self) -> BTreeSet<&str> {
        // A stored baseline gets no more boots, however many the others get.
        let stored_once = |row: &Row| self.variants[0].boots == 1 && row.boots > 1;
        let is_open = |row: &Row| match &self.gate {
            None => row.is_open(),
            Some(gate) if gate.outcome == GateOutcome::Regression || self.fault.is_some() => false,
            Some(gate) => row.is_open_at_gate(gate.limit_percent),
        };
        let open = (self.rows.iter()).filter(|row| !stored_once(row) && is_open(row));
        open.map(|row| row.metric.test.as_str()).collect()
    }
}

pub fn decide(comparison: &Comparison, limit: f64) -> Gate {
    let rows = || comparison.rows.iter();
    let most = match rows().any(|row| row.allowed_percent.is_some()) {
        true => format!("{limit}% or what --allow gives"),
        false => format!("{limit}%"),
    };
    let lost = rows().filter(|row| row.at_gate(limit) == GateOutcome::Regression);
    let (begun, lost): (Vec<_>, Vec<_>) = lost.partition(|row| row.begins_sharing());
    let lost = [
        listed(
            lost.into_iter().map(Row::name_at_gate),
            &format!("lost more than {most}"),
        ),
        listed(
            begun.into_iter().map(Row::name_at_gate),
            "began to share cache lines",
        ),
    ];
    let lost = lost
        .into_iter()
        .flatten()
        .reduce(|lost, begun| format!("{lost}. {begun}"));
    let worst = (rows().filter_map(|row| Some((row.loss_bounds()?[1].max(0.0), row))))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let doubts = doubts(comparison, limit);
    let (outcome, detail) = match lost {
        Some(lost) => (GateOutcome::Regression, format!("{lost}.")),
        None if doubts.is_empty() => (
            GateOutcome::Passed,
            format!(
                "no row was shown to lose more than {most}. {}",
                still_possible(&comparison.rows, worst)
            ),
        ),
        None => (GateOutcome::Unjudged, doubts.join(" Also, ")),
    };
    Gate {
        limit_percent: limit,
        outcome,
        possible_loss_percent: worst.map(|(loss, _)| loss),
        message: format!("{}: {detail}", outcome.headline()),
        detail,
    }
}

fn listed(names: impl Iterator<Item = String>, what: &str) -> Option<String> {
    let names: Vec<_> = names.collect();
    (!names.is_empty()).then(|| format!("{} {what}: {}", count(names.len(), "row"), some_of(names)))
}

/// Each cause, with what to do about it.
fn doubts(comparison: &Comparison, limit: f64) -> Vec<String> {
    let fault = (comparison.fault)
        .map(|fault| (words::fault(fault).into(), "Mend that, and measure again"));
    let empty = (comparison.rows.is_empty()).then(|| {
        let advice = "Give it two variants that measured the same tests, or --against";
        ("no row was compared".into(), advice)
    });
    let rows = comparison.rows.iter();
    let names = group::by_key(rows.filter_map(|row| Some((row.doubt(limit)?, row.name_at_gate()))));
    let in_rows = names.into_iter().filter_map(|(doubt, names)| {
        let (cause, advice) = doubt.words(limit);
        Some((listed(names.into_iter(), &cause)?, advice))
    });
    let absent = comparison.left_out.iter().map(LeftOut::name);
    let absent = listed(absent, "left out").map(|cause| {
        (
            cause,
            "Measure the same tests, in the same way, on both sides",
        )
    });
    (fault.into_iter().chain(empty).chain(in_rows).chain(absent))
        .map(|(cause, advice)| format!("{cause}. {advice}."))
        .collect()
}

fn still_possible(rows: &[Row], worst: Option<(f64, &Row)>) -> String {
    let lead = "The largest loss still possible is";
    let size = worst.map(|(loss, row)| match loss {
        0.0 => "0%".into(),
        _ => format!("{} ({})", percent(loss), row.name_at_gate()),
    });
    let unbounded = (rows.iter()).filter(|row| row.interval.is_none() && !row.metric.is_sharing());
    match (size, some_of(unbounded.map(Row::name_at_gate))) {
        (Some(size), unbounded) if unbounded.is_empty() => format!("{lead} {size}."),
        (Some(size), unbounded) => {
            format!("{lead} {size}, and not known where there is no interval: {unbounded}.")
        }
        (None, unbounded) if unbounded.is_empty() => "No test shares more.".into(),
        (None, unbounded) => format!("{lead} not known, as there is no interval for {unbounded}."),
    }
}
