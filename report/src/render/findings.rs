//! The sentences that a comparison opens with. They never look better than the exit code.

use bootbench_record::catalogue::Better;

use super::document::{Cell, Finding, Tone, fault_finding, memory_note, values};
use crate::compare::{Comparison, Gate, GateOutcome, LeftOut, Row, Variant, Verdict};
use crate::group;
use crate::words::{self, NAMED, count, some_of};

/// How many losses, and how many gains, a finding names.
const LOSSES_NAMED: usize = 3;
const GAINS_NAMED: usize = 1;
/// An apparent loss of this many percent is named, however noisy its row.
const LARGE_LOSS: f64 = 25.0;

pub fn findings(comparison: &Comparison) -> Vec<Finding> {
    let (passed, not_passed): (Vec<_>, Vec<_>) =
        (comparison.gate.iter()).partition(|gate| gate.outcome == GateOutcome::Passed);
    let variants = comparison.candidates();
    (fault_finding(comparison.fault, &comparison.warnings).into_iter())
        .chain(not_passed.into_iter().map(gate_finding))
        .chain(
            variants.map(|(variant, rows, left_out)| finding(comparison, variant, rows, left_out)),
        )
        .chain(passed.into_iter().map(gate_finding))
        .collect()
}

fn gate_finding(gate: &Gate) -> Finding {
    let (headline, detail) = (gate.outcome.headline(), gate.detail.as_str());
    let tone = match gate.outcome {
        GateOutcome::Passed => Tone::Plain,
        GateOutcome::Unjudged => Tone::Doubtful,
        GateOutcome::Regression => Tone::Bad,
    };
    Finding {
        headline: tone.of(format!("{headline}:")),
        points: vec![tone.of(detail)],
    }
}

pub fn headline(
    comparison: &Comparison,
    variant: &Variant,
    rows: &[Row],
    left_out: &[LeftOut],
) -> String {
    let (name, other) = (&variant.name, &comparison.baseline);
    let tally = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let tests = count(rows.len(), "test");
    match Verdict::ALL.map(tally) {
        [0, 0, 0, 0, 0] => format!("{name} has no result that can be compared with {other}."),
        [0, 0, _, 0, 0] if !left_out.is_empty() || comparison.fault.is_some() => format!(
            "{name} could be compared with {other} only in part, and is within {}% in {tests}.",
            comparison.threshold_percent
        ),
        [0, 0, _, 0, 0] => format!(
            "{name} is the same as {other}, within {}%, in {tests}.",
            comparison.threshold_percent
        ),
        [0, 0, 0, _, (1..)] => format!(
            "{name} against {other}: ratios for {tests}, but no verdict from a single boot."
        ),
        [0, 0, ..] => format!("{name} was not shown to differ from {other} in any of {tests}."),
        [slower, 0, ..] => format!("{name} is slower than {other} in {slower} of {tests}."),
        [0, faster, ..] => format!("{name} is faster than {other} in {faster} of {tests}."),
        [slower, faster, ..] => {
            format!("{name} is slower than {other} in {slower} of {tests}, and faster in {faster}.")
        }
    }
}

fn finding(
    comparison: &Comparison,
    variant: &Variant,
    rows: &[Row],
    left_out: &[LeftOut],
) -> Finding {
    let tally = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let mut changed: Vec<_> = (rows.iter())
        .filter(|row| !matches!(row.verdict, Verdict::Same | Verdict::Inconclusive))
        .filter_map(|row| match row.begins_sharing() {
            true => Some((row, f64::INFINITY, f64::INFINITY)),
            false => Some((row, row.loss_percent?, row.ratio?)),
        })
        .filter(|(_, loss, _)| loss.abs() > comparison.threshold_percent)
        .collect();
    // Half the rate and twice the time are the same loss. Proven changes go first.
    let size = |ratio: f64| ratio.max(ratio.recip());
    changed.sort_by(|a, b| size(b.2).total_cmp(&size(a.2)));
    changed.sort_by_key(|(row, ..)| row.verdict == Verdict::Unreplicated);
    let (losses, gains): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|(_, loss, _)| *loss > 0.0);
    let mut points: Vec<Cell> = (losses.iter().take(LOSSES_NAMED))
        .chain(gains.iter().take(GAINS_NAMED))
        .map(|(row, ..)| Tone::from(row.verdict).of(in_words(row)))
        .collect();
    // With few boots, even a tenfold loss can fail its test. It must not go unmentioned.
    let threshold = comparison.threshold_percent;
    let suspects = (rows.iter()).filter(|row| {
        let least = (row.loss_bounds()).map_or(row.apparent_loss_percent, |[least, _]| Some(least));
        let large =
            (row.apparent_loss_percent).is_some_and(|loss| loss > threshold.max(LARGE_LOSS));
        row.verdict == Verdict::Inconclusive
            && row.metric.better.is_some()
            && (large || least.is_some_and(|least| least > threshold))
    });
    let suspects = some_of(suspects.map(|row| row.metric.name()));
    let absent = some_of(left_out.iter().map(LeftOut::name));
    for (lead, names) in [
        ("may be slower, but these boots cannot tell", suspects),
        ("left out, and not compared", absent),
    ] {
        if !names.is_empty() {
            points.push(Tone::Doubtful.of(format!("{lead}: {names}")));
        }
    }
    points.extend(ruled_out(rows));
    if !rows.is_empty() {
        let verdicts = Verdict::ALL
            .into_iter()
            .filter(|&verdict| tally(verdict) > 0);
        let verdicts: Vec<_> = verdicts
            .map(|verdict| format!("{} {}", tally(verdict), verdict.as_str()))
            .collect();
        points.push(format!("{}; from {}", verdicts.join(", "), boot_range(rows)).into());
        points.extend(short_of_boots(comparison, variant, rows));
    }
    Finding {
        headline: headline(comparison, variant, rows, left_out).into(),
        points,
    }
}

/// What the open rows do show, the closest first.
fn ruled_out(rows: &[Row]) -> Option<Cell> {
    let open = rows
        .iter()
        .filter(|row| row.verdict == Verdict::Inconclusive);
    let reach = |row: &'_ Row| {
        Some((
            row.loss_bounds()?
                .map(f64::abs)
                .into_iter()
                .reduce(f64::max)?
                .ceil(),
            row.metric.name(),
        ))
    };
    let mut bounded: Vec<_> = open
        .filter_map(reach)
        .filter(|(reach, _)| *reach <= LARGE_LOSS)
        .collect();
    bounded.sort_by(|a, b| a.0.total_cmp(&b.0));
    let names = some_of(
        bounded
            .iter()
            .map(|(reach, name)| format!("±{reach}% in {name}")),
    );
    (!bounded.is_empty()).then(|| format!("no change beyond {names}").into())
}

/// `rows` is not empty.
fn boot_range(rows: &[Row]) -> String {
    let counts = || rows.iter().map(|row| [row.boots, row.baseline_boots]);
    let first @ [new, old] = [rows[0].boots, rows[0].baseline_boots];
    if counts().any(|counts| counts != first) {
        let fewest = counts().flatten().min().unwrap_or(0);
        let most = counts().flatten().max().unwrap_or(0);
        format!("{fewest} to {most} boots a side")
    } else if new == old {
        format!("{} a side", count(new, "boot"))
    } else {
        format!("{} against {old}", count(new, "boot"))
    }
}

/// Names the rows that rest on fewer boots than their variants have, the weakest first.
fn short_of_boots(comparison: &Comparison, variant: &Variant, rows: &[Row]) -> Vec<Cell> {
    let baseline = &comparison.variants[0];
    let short = rows.iter().filter_map(|row| {
        let (new, old) = (row.boots, row.baseline_boots);
        let is_short = (new, old) != (variant.boots, baseline.boots);
        is_short.then(|| ((new.min(old), new, old), row.metric.name()))
    });
    let tests = group::by_key(short);
    let sentences = tests.into_iter().take(NAMED).map(|((_, new, old), tests)| {
        let rest = if tests.len() == 1 { "rests" } else { "rest" };
        Tone::Doubtful.of(format!(
            "{} {rest} on {} of {} and {old} of {}",
            some_of(tests),
            count(new, "boot"),
            variant.name,
            baseline.name
        ))
    });
    sentences.collect()
}

pub fn in_words(row: &Row) -> String {
    let ratio = row.ratio.unwrap_or(1.0);
    let percent = words::percent((ratio - 1.0).abs() * 100.0);
    let change = match (row.metric.better, ratio > 1.0, words::factor(ratio)) {
        _ if row.metric.is_sharing() => match row.verdict {
            Verdict::Slower => "shares more between CPUs".into(),
            Verdict::Faster => "shares less between CPUs".into(),
            _ => "went".into(),
        },
        _ if row.ratio.is_none() || row.metric.better.is_none() => "went".into(),
        (Some(Better::Higher), _, Some(factor)) => format!("is {factor} as fast"),
        (Some(Better::Higher), true, None) => format!("gains {percent}"),
        (Some(Better::Higher), false, None) => format!("loses {percent}"),
        (_, _, Some(factor)) => format!("costs {factor} as much"),
        (_, true, None) => format!("costs {percent} more"),
        (_, false, None) => format!("costs {percent} less"),
    };
    let [old, new] = values(row);
    format!(
        "{} {change}: from {old} to {new} {}{}",
        row.metric.name(),
        row.metric.unit,
        memory_note(&row.metric)
    )
}
