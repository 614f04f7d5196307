//! Doubts that the finished rows raise.

use bootbench_record::plan::Accel;
use bootbench_record::state;
use bootbench_results::Accelerator;

use crate::compare::model::{Comparison, GateOutcome, Row, Variant, Verdict, WhyInconclusive};
use crate::compare::states::{differ_in, shown};
use crate::compare::warning::{Warning, WarningKind};
use crate::group;
use crate::words::{count, distinct, percent, signed_percent, some_of};

/// The keys of the state that bear on how fast user code runs.
const MOVES_CONTROLS: [&str; 15] = [
    state::CPU_MODEL,
    state::MICROCODE,
    state::GOVERNOR,
    state::SMT,
    state::CPUS_ONLINE,
    state::CPUS_ISOLATED,
    state::CPUS_USED,
    state::PREEMPT,
    state::CLOCKSOURCE,
    state::HUGE_PAGES,
    state::HYPERVISOR,
    state::ACCEL,
    state::INSIDE,
    "vuln.spec_store_bypass",
    "vuln.spectre_v2",
];

/// Even a control is interrupted by the timer, and under emulation PTI makes each of those entries
/// dear. Up to this loss, a control that moves with PTI casts no doubt on the other rows.
const EMULATED_PTI_PERCENT: f64 = 10.0;

pub fn check(comparison: &Comparison) -> Vec<Warning> {
    let mut warnings = left_out(comparison);
    warnings.extend(
        (comparison.candidates())
            .filter_map(|(variant, rows, _)| controls(comparison, variant, rows)),
    );
    let rows = || comparison.rows.iter();
    let with = |obstacle| {
        let held_up = rows().filter(move |row| row.obstacle == Some(obstacle));
        held_up.map(|row| row.metric.name())
    };
    let obstacles = [
        WarningKind::Zero.naming("A value is 0 or less in", with(WhyInconclusive::Zero)),
        WarningKind::NoSpread.naming(
            "Timed boots have no spread at all in",
            with(WhyInconclusive::NoSpread),
        ),
        WarningKind::NoDirection.naming(
            "Nothing says which way is better in",
            with(WhyInconclusive::NoDirection),
        ),
    ];
    warnings.extend(obstacles.into_iter().flatten());
    warnings.extend(artefacts(comparison));
    let single = rows()
        .filter(|row| row.verdict == Verdict::Unreplicated)
        .count();
    if single > 0 {
        warnings.push(WarningKind::Unreplicated.says(format!(
            "A side has a single boot in {}.",
            count(single, "row")
        )));
    }
    if (comparison.gate.as_ref()).is_some_and(|gate| gate.outcome == GateOutcome::Passed) {
        let passed = rows().filter(|row| {
            row.verdict == Verdict::Inconclusive && row.obstacle != Some(WhyInconclusive::Moved)
        });
        let names = passed.map(|row| row.metric.name());
        warnings.extend(
            WarningKind::PassedUndecided.naming("The gate lets inconclusive rows pass:", names),
        );
    }
    warnings
}

/// Where a count's change is not what it seems.
fn artefacts(comparison: &Comparison) -> Vec<Warning> {
    let is_large = |change: f64| change.abs() > comparison.threshold_percent;
    let respelt = comparison.rows.iter().filter_map(|row| {
        let change =
            Some(row.respelt? / row.baseline_value * 100.0).filter(|&change| is_large(change))?;
        Some(format!(
            "{} ({})",
            row.metric.name(),
            signed_percent(change)
        ))
    });
    let moved = |is_meant: fn(&Row) -> bool| {
        let rows = comparison
            .rows
            .iter()
            .filter(move |row| row.moved && is_meant(row));
        rows.map(|row| row.metric.name())
    };
    let warnings = [
        WarningKind::Respelt.naming(
            "An artefact of counting is left out of the ratio, where the same bytes are moved by other instructions, returns pass other thunks, or SLOB searches longer:",
            respelt,
        ),
        WarningKind::WorkMoved.naming(
            "The count fell because work moved to the test's untimed part, in",
            moved(|row| row.obstacle == Some(WhyInconclusive::Moved)),
        ),
        WarningKind::WorkMoved.naming(
            "The count rose because work moved out of the test's untimed part, in",
            moved(|row| row.verdict == Verdict::Slower),
        ),
    ];
    warnings.into_iter().flatten().collect()
}

fn left_out(comparison: &Comparison) -> Vec<Warning> {
    let names = (comparison.left_out.iter()).map(|row| (&row.reason, row.name()));
    (group::by_key(names).into_iter())
        .map(|(reason, tests)| {
            WarningKind::LeftOut.says(format!(
                "Left out, {reason}: {}.",
                distinct(tests).join(", ")
            ))
        })
        .collect()
}

fn controls(comparison: &Comparison, variant: &Variant, rows: &[Row]) -> Option<Warning> {
    let controls = || rows.iter().filter(|row| row.metric.control);
    let single = || controls().filter(|row| row.verdict == Verdict::Unreplicated);
    let mut moved: Vec<_> = controls().filter(|row| row.has_changed()).collect();
    // Single boots have no verdicts, but noise would not push most controls the same way.
    for sign in [1.0, -1.0] {
        let beyond = |row: &&Row| {
            row.loss_percent
                .is_some_and(|loss| sign * loss > comparison.threshold_percent)
        };
        if 2 * single().filter(beyond).count() > single().count() {
            moved.extend(single().filter(beyond));
        }
    }
    moved.retain(|row| !is_from_emulated_pti(row, [&comparison.variants[0], variant]));
    let mut losses: Vec<_> = moved.iter().filter_map(|row| row.loss_percent).collect();
    losses.sort_by(f64::total_cmp);
    let median = *losses.get(losses.len() / 2)?;
    Some(WarningKind::ControlsMoved.says(format!(
        "Controls moved in {}: {} of {}, typically {} {} ({}). {}",
        variant.name,
        moved.len(),
        controls().count(),
        percent(median.abs()),
        if median > 0.0 { "worse" } else { "better" },
        some_of(distinct(moved.iter().map(|row| row.metric.name()))),
        explanation(&comparison.variants[0], variant),
    )))
}

/// Whether a control lost no more than emulating PTI on one of the two sides accounts for.
fn is_from_emulated_pti(row: &Row, sides: [&Variant; 2]) -> bool {
    let has = |side: &Variant, key: &str, value: &str| {
        side.state.get(key).is_some_and(|found| *found == [value])
    };
    let is_emulated = |side| has(side, state::ACCEL, Accelerator::Qemu(Accel::Tcg).name());
    let ([baseline, variant], loss) = (sides, row.loss_percent.unwrap_or_default());
    let (slower, faster) = if loss > 0.0 {
        (variant, baseline)
    } else {
        (baseline, variant)
    };
    loss.abs() < EMULATED_PTI_PERCENT
        && sides.into_iter().all(is_emulated)
        && has(slower, state::PTI, "on")
        && has(faster, state::PTI, "off")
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
