//! What a comparison says, in the order in which a reader wants it.

use super::document::{Block, Table, Tone, figure, memory_note, opening, range, values};
use super::findings::findings;
use crate::compare::states::{NOT_REPORTED, is_whole, shown};
use crate::compare::{Comparison, Metric, Row, WhyInconclusive};
use crate::group;
use crate::words::{self, first_of, row_name};

pub fn document(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = opening(findings(comparison), &comparison.warnings);
    let uneven = has_uneven_boots(comparison);
    for rows in sections(comparison) {
        let table = row_table(comparison, rows, uneven);
        blocks.extend(table.section(section_title(comparison, &rows[0]), []));
    }
    if !comparison.rows.is_empty() {
        blocks.push(Block::Text(legend(
            comparison,
            "The ratio is the variant's value over the baseline's.",
        )));
    }
    blocks.extend(lone_values(comparison));
    blocks.extend(families(comparison, true));
    blocks.extend(appendices(comparison));
    blocks
}

/// Whether some row rests on fewer boots than its variants have. Every row then gives its own.
pub fn has_uneven_boots(comparison: &Comparison) -> bool {
    let baseline = comparison.variants[0].boots;
    (comparison.candidates()).any(|(variant, rows, _)| {
        (rows.iter()).any(|row| (row.baseline_boots, row.boots) != (baseline, variant.boots))
    })
}

pub fn ratio(row: &Row) -> String {
    row.ratio.map_or("-".into(), words::ratio)
}

pub fn interval(row: &Row) -> String {
    range(row.interval, words::ratio)
}

pub fn boots(row: &Row) -> String {
    format!("{}:{}", row.baseline_boots, row.boots)
}

pub fn mark(metric: &Metric) -> &'static str {
    match (metric.control, metric.files_in_memory) {
        (true, _) => " (c)",
        (_, true) => " (m)",
        _ => "",
    }
}

/// What a single variant has in place of rows.
pub fn lone_values(comparison: &Comparison) -> Vec<Block> {
    if comparison.variants.len() > 1 {
        return Vec::new();
    }
    let mut table = Table::new(&["test", ">value", "unit", ">95% interval", ">boots"]);
    for values in &comparison.values {
        table.push([
            values.metric.name() + memory_note(&values.metric),
            figure(&values.metric, values.value),
            values.metric.unit.clone(),
            range(values.interval, words::value),
            values.boots.len().to_string(),
        ]);
    }
    table.section("Results", [])
}

/// The rows of one variant at one copy count.
pub fn sections(comparison: &Comparison) -> impl Iterator<Item = &[Row]> {
    comparison
        .rows
        .chunk_by(|a, b| a.variant == b.variant && a.metric.copies == b.metric.copies)
}

pub fn section_title(comparison: &Comparison, row: &Row) -> String {
    format!(
        "{} against {}, {}",
        row.variant,
        comparison.baseline,
        words::copies(row.metric.copies)
    )
}

pub fn legend(comparison: &Comparison, lead: &str) -> String {
    let mut legend = format!(
        "{lead} Changes within {}% count as the same.",
        comparison.threshold_percent
    );
    if comparison.rows.iter().any(|row| row.metric.control) {
        legend += " (c) marks a control, which never enters the kernel.";
    }
    if (comparison.rows.iter()).any(|row| row.metric.files_in_memory) {
        legend += " (m) marks a test whose files were in memory.";
    }
    if has_uneven_boots(comparison) {
        legend += " \"Boots\" are those that a row rests on: the baseline's, then the variant's.";
    }
    if comparison.rows.iter().any(|row| !needs(row).is_empty()) {
        legend += " \"Needs\" is about how many boots a side would decide a row, if a higher --boots extends the run. A new run takes fewer.";
    }
    legend
}

pub fn needs(row: &Row) -> String {
    match (row.obstacle, row.boots_needed) {
        _ if row.metric.is_sharing() => String::new(),
        (Some(WhyInconclusive::Noise), Some(boots)) => format!("~{boots}"),
        (Some(WhyInconclusive::Noise), None) => ">1000".into(),
        _ => String::new(),
    }
}

fn row_table(comparison: &Comparison, rows: &[Row], with_boots: bool) -> Table {
    let names = words::side_titles([&comparison.baseline, &rows[0].variant]);
    let [old, new] = names.map(|name| format!(">{name}"));
    let mut table = Table::new(&[
        "test",
        "unit",
        &old,
        &new,
        ">ratio",
        ">95% interval",
        "verdict",
        ">boots",
        "needs",
    ]);
    for row in rows {
        let [old, new] = values(row);
        let boots = with_boots.then(|| boots(row));
        table.push([
            format!("{}{}", row.metric.test, mark(&row.metric)).into(),
            row.metric.unit.clone().into(),
            old.into(),
            new.into(),
            ratio(row).into(),
            interval(row).into(),
            Tone::from(row.verdict).of(row.verdict.as_str()),
            boots.unwrap_or_default().into(),
            needs(row).into(),
        ]);
    }
    table
}

pub fn families(comparison: &Comparison, with_variant: bool) -> Vec<Block> {
    let mut families = Table::new(&[
        "variant",
        "family",
        ">copies",
        ">tests",
        ">speed",
        ">95% interval",
    ]);
    for mean in &comparison.families {
        families.push([
            if with_variant {
                mean.variant.clone()
            } else {
                String::new()
            },
            mean.family.clone(),
            words::copies_cell(mean.copies),
            mean.tests.to_string(),
            words::ratio(mean.speed),
            range(mean.interval, words::ratio),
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
            first_of(&mean.left_out, mean.left_out_count)
        )
    });
    families.section(
        "Mean speed of each family (baseline = 1)",
        words::distinct(gaps),
    )
}

pub fn appendices(comparison: &Comparison) -> Vec<Block> {
    let mut scaling = Table::new(&["test", "variant", ">copies", ">speed-up", ">95% interval"]);
    for row in &comparison.scaling {
        scaling.push([
            row.test.clone(),
            row.variant.clone(),
            words::copies_cell(row.copies),
            words::ratio(row.speedup),
            range(row.interval, words::ratio),
        ]);
    }
    let mut blocks = scaling.section("Scaling from 1 copy", []);
    blocks.extend(state_table(comparison).section("What differed in the machine's state", []));
    blocks
}

fn state_table(comparison: &Comparison) -> Table {
    let mut table = Table::new(&["key", "variant", "value"]);
    let variants = || comparison.variants.iter();
    let keys = variants().flat_map(|variant| variant.state.keys().map(move |key| (key, variant)));
    let mut holders = group::by_key(keys);
    let whole = Vec::from_iter(variants().filter(|variant| is_whole(&variant.state)));
    for key in &comparison.state_differences {
        let holders = holders.remove(key).unwrap_or_default();
        let alike = group::in_order(holders.iter().map(|variant| (&variant.state[key], variant)));
        let values = alike.iter().map(|variants| {
            let names = Vec::from_iter(variants.iter().map(|variant| variant.name.as_str()));
            [names.join(", "), shown(&variants[0].state, key)]
        });
        let whole_holders = holders.iter().filter(|variant| is_whole(&variant.state));
        let lacking = whole.len() - whole_holders.count();
        let lackers = (whole.iter()).filter(|variant| !variant.state.contains_key(key));
        let names = first_of(lackers.map(|variant| &variant.name), lacking);
        let absent = (lacking > 0).then(|| [names, NOT_REPORTED.into()]);
        table.push_group(vec![key.clone().into()], values.chain(absent));
    }
    table
}
