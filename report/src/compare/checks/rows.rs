//! Doubts that the finished rows raise.

use std::collections::BTreeMap;

use bootbench_record::state;

use crate::compare::states::{differ_in, shown};
use crate::compare::{Comparison, GateOutcome, Obstacle, Remark, Row, Variant, Verdict, Warning};
use crate::render::words::{count, distinct, percent, row_name, some_of};

/// The keys of the state that bear on how fast user code runs.
const MOVES_CONTROLS: [&str; 13] = [
    state::CPU_MODEL,
    state::MICROCODE,
    state::GOVERNOR,
    state::SMT,
    state::CPUS_ONLINE,
    state::CPUS_ISOLATED,
    state::PREEMPT,
    state::CLOCKSOURCE,
    state::HUGE_PAGES,
    state::HYPERVISOR,
    state::ACCEL,
    "vuln.spec_store_bypass",
    "vuln.spectre_v2",
];

fn names<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<String> {
    distinct(
        rows.into_iter()
            .map(|row| row_name(&row.subject.test, row.subject.copies)),
    )
}

pub fn check(comparison: &Comparison) -> Vec<Remark> {
    let mut remarks = left_out(comparison);
    remarks.extend(
        (comparison.rivals()).filter_map(|(variant, rows, _)| controls(comparison, variant, rows)),
    );
    let rows = || comparison.rows.iter();
    for (obstacle, warning, message) in [
        (Obstacle::Zero, Warning::Zero, "A value is 0 or less in"),
        (
            Obstacle::NoSpread,
            Warning::NoSpread,
            "Timed boots have no spread at all in",
        ),
        (
            Obstacle::NoDirection,
            Warning::NoDirection,
            "Nothing says which way is better in",
        ),
    ] {
        let tests = names(rows().filter(|row| row.obstacle == Some(obstacle)));
        if !tests.is_empty() {
            remarks.push(warning.says(format!("{message} {}.", some_of(tests))));
        }
    }
    let single = rows()
        .filter(|row| row.verdict == Verdict::Unreplicated)
        .count();
    if single > 0 {
        remarks.push(Warning::Unreplicated.says(format!(
            "A side has a single boot in {}.",
            count(single, "row")
        )));
    }
    if (comparison.gate.as_ref()).is_some_and(|gate| gate.outcome == GateOutcome::Passed) {
        let passed = names(rows().filter(|row| row.verdict == Verdict::Inconclusive));
        if !passed.is_empty() {
            remarks.push(Warning::PassedUndecided.says(format!(
                "The gate lets inconclusive rows pass: {}.",
                some_of(passed)
            )));
        }
    }
    remarks
}

fn left_out(comparison: &Comparison) -> Vec<Remark> {
    let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in &comparison.left_out {
        by_reason
            .entry(&row.reason)
            .or_default()
            .push(row_name(&row.test, row.copies));
    }
    (by_reason.into_iter())
        .map(|(reason, tests)| {
            Warning::LeftOut.says(format!(
                "Left out, {reason}: {}.",
                distinct(tests).join(", ")
            ))
        })
        .collect()
}

fn controls(comparison: &Comparison, variant: &Variant, rows: &[Row]) -> Option<Remark> {
    let controls: Vec<_> = rows.iter().filter(|row| row.subject.control).collect();
    let single = || {
        controls
            .iter()
            .filter(|row| row.verdict == Verdict::Unreplicated)
    };
    let mut moved: Vec<_> = controls
        .iter()
        .filter(|row| matches!(row.verdict, Verdict::Slower | Verdict::Faster))
        .collect();
    // Single boots have no verdicts, but noise would not push most controls the same way.
    for sign in [1.0, -1.0] {
        let beyond = |row: &&&Row| {
            row.loss_percent
                .is_some_and(|loss| sign * loss > comparison.threshold_percent)
        };
        if 2 * single().filter(beyond).count() > single().count() {
            moved.extend(single().filter(beyond));
        }
    }
    let mut losses: Vec<_> = moved.iter().filter_map(|row| row.loss_percent).collect();
    losses.sort_by(f64::total_cmp);
    let median = *losses.get(losses.len() / 2)?;
    Some(Warning::ControlsMoved.says(format!(
        "Controls moved in {}: {} of {}, typically {} {} ({}). {}",
        variant.name,
        moved.len(),
        controls.len(),
        percent(median.abs()),
        if median > 0.0 { "worse" } else { "better" },
        some_of(names(moved.into_iter().copied())),
        explanation(&comparison.variants[0], variant),
    )))
}

fn explanation(baseline: &Variant, variant: &Variant) -> String {
    let suspects: Vec<_> = (MOVES_CONTROLS.into_iter())
        .filter(|key| differ_in([&baseline.state, &variant.state], key))
        .map(|key| {
            format!(
                "{key} ({} against {})",
                shown(&variant.state, key),
                shown(&baseline.state, key)
            )
        })
        .collect();
    if suspects.is_empty() {
        "No recorded difference explains it.".into()
    } else {
        format!(
            "Recorded differences that could explain it: {}.",
            suspects.join(", ")
        )
    }
}
