//! `--fail-on-regression`

use bootbench_record::catalogue::Better;

use super::judge::ROUNDING;
use super::{Gate, GateOutcome, LeftOut, Row, Verdict};
use crate::render::words::{count, row_name, some_of};

impl Row {
    /// What a gate of `limit` percent makes of this row alone.
    pub fn at_gate(&self, limit: f64) -> GateOutcome {
        let beyond = |loss: f64| loss > limit / 100.0 + ROUNDING;
        let surely_lost = self.interval.is_some_and(|interval| {
            let (fell, rose) = (beyond(1.0 - interval.high), beyond(interval.low - 1.0));
            match self.subject.better {
                Some(Better::Higher) => fell,
                Some(Better::Lower) => rose,
                None => fell || rose,
            }
        });
        match self.verdict {
            Verdict::Slower if self.loss_percent.is_some_and(|loss| beyond(loss / 100.0)) => {
                GateOutcome::Regression
            }
            Verdict::Unreplicated => GateOutcome::Unjudged,
            Verdict::Inconclusive if surely_lost => GateOutcome::Unjudged,
            _ => GateOutcome::Passed,
        }
    }
}

pub fn decide(rows: &[Row], left_out: &[LeftOut], limit: f64) -> Gate {
    let named = |outcome, verdict| -> Vec<String> {
        (rows
            .iter()
            .filter(|row| row.verdict == verdict && row.at_gate(limit) == outcome))
        .map(|row| {
            format!(
                "{} in {}",
                row_name(&row.subject.test, row.subject.copies),
                row.variant
            )
        })
        .collect()
    };
    let listed = |names: &[String], what: &str| {
        (!names.is_empty())
            .then(|| format!("{} {what}: {}", count(names.len(), "row"), some_of(names)))
    };
    let absent: Vec<_> = left_out
        .iter()
        .map(|row| row_name(&row.test, row.copies))
        .collect();
    let doubts = [
        rows.is_empty().then(|| "no row was compared".into()),
        listed(
            &named(GateOutcome::Unjudged, Verdict::Unreplicated),
            "unreplicated (use --boots 5)",
        ),
        listed(&absent, "left out (measure the same on both sides)"),
        listed(
            &named(GateOutcome::Unjudged, Verdict::Inconclusive),
            &format!("inconclusive, with the whole interval beyond {limit}% (add boots)"),
        ),
    ];
    let doubts: Vec<_> = doubts.into_iter().flatten().collect();
    let lost = listed(
        &named(GateOutcome::Regression, Verdict::Slower),
        &format!("lost more than {limit}%"),
    );
    let (outcome, message) = match lost {
        Some(lost) => (GateOutcome::Regression, format!("The gate failed: {lost}.")),
        None if doubts.is_empty() => (
            GateOutcome::Passed,
            format!("The gate passed: no row was shown to lose more than {limit}%."),
        ),
        None => (
            GateOutcome::Unjudged,
            format!("The gate could not judge: {}.", doubts.join("; ")),
        ),
    };
    Gate {
        limit_percent: limit,
        outcome,
        message,
    }
}
