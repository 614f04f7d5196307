//! What a comparison says, in the order in which a reader wants it.

use bootbench_record::catalogue::Better;

use super::document::{Answer, Appendix, Block, Cell, Table, Tone, opening};
use super::words::{self, count, row_name, some_of};
use crate::compare::states::{covers, shown};
use crate::compare::{Comparison, GateOutcome, Obstacle, Row, Variant, Verdict};

/// How many losses, and how many gains, the answer names.
const LOSSES_NAMED: usize = 3;
const GAINS_NAMED: usize = 1;
/// A longer name does not fit above a column of numbers.
const LONGEST_TITLE: usize = 12;

pub fn document(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = opening(answers(comparison), &comparison.warnings);
    for rows in sections(comparison) {
        blocks.push(Block::Heading(section_title(comparison, &rows[0])));
        blocks.push(Block::Table(row_table(comparison, rows)));
    }
    if !comparison.rows.is_empty() {
        blocks.push(Block::Text(legend(comparison)));
    }
    blocks.extend(
        appendices(comparison)
            .into_iter()
            .flat_map(Appendix::blocks),
    );
    blocks
}

/// The rows of one variant at one copy count.
pub fn sections(comparison: &Comparison) -> impl Iterator<Item = &[Row]> {
    comparison
        .rows
        .chunk_by(|a, b| a.variant == b.variant && a.subject.copies == b.subject.copies)
}

pub fn section_title(comparison: &Comparison, row: &Row) -> String {
    format!(
        "{} against {}, {}",
        row.variant,
        comparison.baseline,
        words::copies(row.subject.copies)
    )
}

pub fn legend(comparison: &Comparison) -> String {
    let mut legend = format!(
        "The ratio is the variant's value over the baseline's. Changes within {}% count as the same.",
        comparison.threshold_percent
    );
    if comparison.rows.iter().any(|row| row.subject.control) {
        legend += " (c) marks a control, which never enters the kernel.";
    }
    if comparison
        .rows
        .iter()
        .any(|row| row.obstacle == Some(Obstacle::Noise))
    {
        legend += " \"Needs\" is about how many boots a side would decide a row.";
    }
    legend
}

pub fn answers(comparison: &Comparison) -> Vec<Answer> {
    let mut answers: Vec<_> = comparison.variants[1..]
        .iter()
        .map(|variant| answer(comparison, variant))
        .collect();
    if let Some(gate) = &comparison.gate {
        let (finding, detail) = gate.message.split_once(": ").unwrap_or((&gate.message, ""));
        let tone = match gate.outcome {
            GateOutcome::Passed => Tone::Plain,
            GateOutcome::Unjudged => Tone::Doubtful,
            GateOutcome::Regression => Tone::Bad,
        };
        answers.push(Answer {
            finding: format!("{finding}:"),
            points: vec![tone.of(detail)],
        });
    }
    answers
}

fn answer(comparison: &Comparison, variant: &Variant) -> Answer {
    let baseline = &comparison.variants[0];
    let (name, other) = (&variant.name, &baseline.name);
    let rows: Vec<_> = comparison
        .rows
        .iter()
        .filter(|row| row.variant == *name)
        .collect();
    let tally = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let tests = count(rows.len(), "test");
    let finding = match Verdict::ALL.map(tally) {
        [0, 0, 0, 0, 0] => format!("{name} has no result that can be compared with {other}."),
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
    };
    let mut changed: Vec<_> = (rows.iter())
        .filter(|row| {
            matches!(
                row.verdict,
                Verdict::Slower | Verdict::Faster | Verdict::Unreplicated
            )
        })
        .filter_map(|row| Some((*row, row.loss_percent?, row.ratio?)))
        .filter(|(_, loss, _)| loss.abs() > comparison.threshold_percent)
        .collect();
    // Half the rate and twice the time are the same loss. Proven changes go first.
    let rank = |(row, _, ratio): &(&Row, f64, f64)| {
        (
            row.verdict != Verdict::Unreplicated,
            ratio.max(ratio.recip()),
        )
    };
    changed.sort_by(|a, b| {
        rank(b)
            .0
            .cmp(&rank(a).0)
            .then(rank(b).1.total_cmp(&rank(a).1))
    });
    let losses = changed
        .iter()
        .filter(|(_, loss, _)| *loss > 0.0)
        .take(LOSSES_NAMED);
    let gains = changed
        .iter()
        .filter(|(_, loss, _)| *loss < 0.0)
        .take(GAINS_NAMED);
    let mut points: Vec<Cell> = losses
        .chain(gains)
        .map(|(row, ..)| Tone::from(row.verdict).of(in_words(row)))
        .collect();
    // With few boots, even a tenfold loss can fail the correction. It must not go unmentioned.
    let suspects = some_of(
        (rows.iter())
            .filter(|row| row.obstacle == Some(Obstacle::Noise))
            .filter(|row| row.at_gate(comparison.threshold_percent) == GateOutcome::Unjudged)
            .map(|row| row_name(&row.subject.test, row.subject.copies)),
    );
    if !suspects.is_empty() {
        points.push(Tone::Doubtful.of(format!(
            "may be slower, but need more boots to tell: {suspects}"
        )));
    }
    if !rows.is_empty() {
        let verdicts = Verdict::ALL
            .into_iter()
            .filter(|&verdict| tally(verdict) > 0);
        let verdicts: Vec<_> = verdicts
            .map(|verdict| format!("{} {}", tally(verdict), verdict.as_str()))
            .collect();
        let boots = match variant.boots == baseline.boots {
            true => format!("{} a side", count(variant.boots, "boot")),
            false => format!(
                "{} against {}",
                count(variant.boots, "boot"),
                baseline.boots
            ),
        };
        points.push(format!("{}; from {boots}", verdicts.join(", ")).into());
    }
    Answer { finding, points }
}

pub fn in_words(row: &Row) -> String {
    let ratio = row.ratio.unwrap_or(1.0);
    let percent = words::percent((ratio - 1.0).abs() * 100.0);
    let change = match (row.subject.better, ratio > 1.0, words::factor(ratio)) {
        _ if row.ratio.is_none() || row.subject.better.is_none() => "went".into(),
        (Some(Better::Higher), _, Some(factor)) => format!("is {factor} as fast"),
        (Some(Better::Higher), true, None) => format!("gains {percent}"),
        (Some(Better::Higher), false, None) => format!("loses {percent}"),
        (_, _, Some(factor)) => format!("costs {factor} as much"),
        (_, true, None) => format!("costs {percent} more"),
        (_, false, None) => format!("costs {percent} less"),
    };
    format!(
        "{} {change}: from {} to {} {}",
        row_name(&row.subject.test, row.subject.copies),
        words::value(row.baseline_value),
        words::value(row.value),
        row.subject.unit
    )
}

pub fn needs(row: &Row) -> String {
    match (row.obstacle, row.boots_needed) {
        (Some(Obstacle::Noise), Some(boots)) => format!("~{boots}"),
        (Some(Obstacle::Noise), None) => ">1000".into(),
        _ => String::new(),
    }
}

fn row_table(comparison: &Comparison, rows: &[Row]) -> Table {
    let names = [comparison.baseline.as_str(), &rows[0].variant];
    let fit = names.iter().all(|name| name.len() <= LONGEST_TITLE);
    let [old, new] =
        if fit { names } else { ["baseline", "variant"] }.map(|name| format!(">{name}"));
    let mut table = Table::new(&[
        "test",
        "unit",
        &old,
        &new,
        ">ratio",
        ">95% interval",
        "verdict",
        "needs",
    ]);
    for row in rows {
        let mark = if row.subject.control { " (c)" } else { "" };
        table.push([
            format!("{}{mark}", row.subject.test).into(),
            row.subject.unit.clone().into(),
            words::value(row.baseline_value).into(),
            words::value(row.value).into(),
            row.ratio.map_or("-".into(), words::ratio).into(),
            words::interval(row.interval).into(),
            Tone::from(row.verdict).of(row.verdict.as_str()),
            needs(row).into(),
        ]);
    }
    table.without_empty_columns()
}

/// The tables after the rows.
pub fn appendices(comparison: &Comparison) -> [Appendix; 3] {
    let mut families = Table::new(&[
        "variant",
        "family",
        ">copies",
        ">tests",
        ">speed",
        ">95% interval",
    ]);
    let copies = |copies: Option<u32>| copies.map_or("?".into(), |copies| copies.to_string());
    for mean in &comparison.families {
        families.push([
            mean.variant.clone(),
            mean.family.clone(),
            copies(mean.copies),
            mean.tests.to_string(),
            words::ratio(mean.speed),
            words::interval(mean.interval),
        ]);
    }
    let gaps = (comparison
        .families
        .iter()
        .filter(|mean| !mean.left_out.is_empty()))
    .map(|mean| {
        format!(
            "The mean of {} leaves out {}.",
            row_name(&mean.family, mean.copies),
            some_of(&mean.left_out)
        )
    });
    let mut scaling = Table::new(&["test", "variant", ">copies", ">speed-up", ">95% interval"]);
    for row in &comparison.scaling {
        let (speedup, interval) = (words::ratio(row.speedup), words::interval(row.interval));
        scaling.push([
            row.test.clone(),
            row.variant.clone(),
            copies(row.copies),
            speedup,
            interval,
        ]);
    }
    let tables = [
        (
            "Mean speed of each family (baseline = 1)",
            families,
            words::distinct(gaps),
        ),
        ("Scaling from 1 copy", scaling, Vec::new()),
        (
            "What differed in the machine's state",
            state_table(comparison),
            Vec::new(),
        ),
    ];
    tables.map(|(title, table, notes)| Appendix {
        title,
        table,
        notes,
    })
}

fn state_table(comparison: &Comparison) -> Table {
    let mut table = Table::new(&["key", "variant", "value"]);
    for key in &comparison.state_differences {
        let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
        for variant in comparison
            .variants
            .iter()
            .filter(|variant| covers(&variant.state, key))
        {
            let value = shown(&variant.state, key);
            match groups.iter_mut().find(|(known, _)| *known == value) {
                Some((_, names)) => names.push(&variant.name),
                None => groups.push((value, vec![&variant.name])),
            }
        }
        for (index, (value, names)) in groups.into_iter().enumerate() {
            table.push([
                if index == 0 {
                    key.clone()
                } else {
                    String::new()
                },
                names.join(", "),
                value,
            ]);
        }
    }
    table
}
