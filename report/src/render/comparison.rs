//! What a comparison says, in the order in which a reader wants it.

use std::collections::HashMap;

use super::answers::answers;
use super::document::{Appendix, Block, Table, Tone, opening};
use super::words::{self, first_of, row_name};
use crate::compare::states::{NOT_REPORTED, is_whole, shown};
use crate::compare::{Comparison, Obstacle, Row, Subject, Values};

/// A longer name does not fit above a column of numbers.
const LONGEST_TITLE: usize = 12;

pub fn document(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = opening(answers(comparison), &comparison.warnings);
    let uneven = has_uneven_boots(comparison);
    for rows in sections(comparison) {
        blocks.push(Block::Heading(section_title(comparison, &rows[0])));
        blocks.push(Block::Table(row_table(comparison, rows, uneven)));
    }
    if !comparison.rows.is_empty() {
        blocks.push(Block::Text(legend(comparison)));
    }
    let tables = lone_values(comparison).into_iter();
    blocks.extend((tables.chain(appendices(comparison))).flat_map(Appendix::blocks));
    blocks
}

/// Whether some row rests on fewer boots than its variants have. Every row then gives its own.
pub fn has_uneven_boots(comparison: &Comparison) -> bool {
    let baseline = comparison.variants[0].boots;
    (comparison.rivals()).any(|(variant, rows, _)| {
        (rows.iter()).any(|row| (row.baseline_boots, row.boots) != (baseline, variant.boots))
    })
}

pub fn boots(row: &Row) -> String {
    format!("{}:{}", row.baseline_boots, row.boots)
}

pub fn mark(subject: &Subject) -> &'static str {
    match (subject.control, subject.files_in_memory) {
        (true, _) => " (c)",
        (_, true) => " (m)",
        _ => "",
    }
}

/// What a single variant has in place of rows.
pub fn lone_values(comparison: &Comparison) -> Option<Appendix> {
    (comparison.variants.len() == 1).then(|| Appendix {
        title: "Results",
        table: value_table(&comparison.values),
        notes: Vec::new(),
    })
}

fn value_table(values: &[Values]) -> Table {
    let mut table = Table::new(&["test", ">value", "unit", ">95% interval", ">boots"]);
    for values in values {
        let interval = match values.interval {
            Some(bounds) if bounds.low < bounds.high => {
                [bounds.low, bounds.high].map(words::value).join(" to ")
            }
            bounds => words::interval(bounds),
        };
        let subject = &values.subject;
        let name = words::row_name(&subject.test, subject.copies);
        table.push([
            name + words::setting(subject),
            words::value(values.value),
            subject.unit.clone(),
            interval,
            values.boots.len().to_string(),
        ]);
    }
    table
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
    if (comparison.rows.iter()).any(|row| row.subject.files_in_memory) {
        legend += " (m) marks a test whose files were in memory.";
    }
    if has_uneven_boots(comparison) {
        legend += " \"Boots\" are those that a row rests on: the baseline's, then the variant's.";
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

pub fn needs(row: &Row) -> String {
    match (row.obstacle, row.boots_needed) {
        (Some(Obstacle::Noise), Some(boots)) => format!("~{boots}"),
        (Some(Obstacle::Noise), None) => ">1000".into(),
        _ => String::new(),
    }
}

fn row_table(comparison: &Comparison, rows: &[Row], with_boots: bool) -> Table {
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
        ">boots",
        "needs",
    ]);
    for row in rows {
        table.push([
            format!("{}{}", row.subject.test, mark(&row.subject)).into(),
            row.subject.unit.clone().into(),
            words::value(row.baseline_value).into(),
            words::value(row.value).into(),
            row.ratio.map_or("-".into(), words::ratio).into(),
            words::interval(row.interval).into(),
            Tone::from(row.verdict).of(row.verdict.as_str()),
            if with_boots {
                boots(row)
            } else {
                String::new()
            }
            .into(),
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
            first_of(&mean.left_out, mean.left_out_count)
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
    let mut holders: HashMap<_, Vec<_>> = HashMap::new();
    for variant in &comparison.variants {
        for key in variant.state.keys() {
            holders.entry(key).or_default().push(variant);
        }
    }
    let whole: Vec<_> = (comparison.variants.iter())
        .filter(|variant| is_whole(&variant.state))
        .collect();
    for key in &comparison.state_differences {
        let holders = holders.remove(key).unwrap_or_default();
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for variant in &holders {
            let place = *places.entry(&variant.state[key]).or_insert(groups.len());
            match groups.get_mut(place) {
                None => groups.push((shown(&variant.state, key), variant.name.clone())),
                Some((_, names)) => *names += &format!(", {}", variant.name),
            }
        }
        let whole_holders = holders.iter().filter(|variant| is_whole(&variant.state));
        let lacking = whole.len() - whole_holders.count();
        if lacking > 0 {
            let names = (whole
                .iter()
                .filter(|variant| !variant.state.contains_key(key)))
            .map(|variant| &variant.name);
            groups.push((NOT_REPORTED.into(), first_of(names, lacking)));
        }
        for (index, (value, names)) in groups.into_iter().enumerate() {
            table.push([
                if index == 0 {
                    key.clone()
                } else {
                    String::new()
                },
                names,
                value,
            ]);
        }
    }
    table
}
