//! The results for a terminal: one block per variant, one line per test and copy count.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::catalogue::{EXACT_UNIT, TestInfo};
use bootbench_record::state;
use unicode_width::UnicodeWidthStr;

use crate::compare::side::scratch_in_memory;
use crate::compare::worst_fault;
use crate::render::words;
use bootbench_results::escape::{inert, printable};
use bootbench_results::{BootResults, Measurement, ProblemKind, Results, VariantResults};

const WIDTH: usize = 100;
/// The widest that each column but the last may be, and whether it is set flush right.
const COLUMNS: [(usize, bool); 6] = [
    (44, false),
    (6, true),
    (15, true),
    (12, false),
    (7, true),
    (5, true),
];

pub fn render(results: &Results, catalogue: &[TestInfo]) -> String {
    let mut blocks: Vec<_> = results.variants.iter().map(block).collect();
    if blocks.is_empty() {
        blocks.push("No results.\n".into());
    }
    // A saved table must not pass for a good one.
    if let Some(fault) = worst_fault(results) {
        blocks.insert(0, words::unsound(fault) + " See the end of this report.\n");
    }
    let caveats = caveats(results, catalogue);
    if !caveats.is_empty() {
        blocks.push(caveats.iter().map(|text| wrapped(text, "")).collect());
    }
    inert(&blocks.join("\n"))
}

fn block(variant: &VariantResults) -> String {
    let mut rows: Vec<Vec<&Measurement>> = Vec::new();
    let mut places = HashMap::new();
    for row in variant.boots.iter().flat_map(|boot| &boot.measurements) {
        let place = *(places.entry((&row.test, row.copies, &row.unit))).or_insert(rows.len());
        if place == rows.len() {
            rows.push(Vec::new());
        }
        rows[place].push(row);
    }
    let mut text = wrapped(&title(variant), "");
    if rows.is_empty() {
        return text + "  no results\n";
    }
    let replicated = variant.boots.len() > 1;
    let header = match replicated {
        true => [
            "test", "copies", "median", "unit", "spread", "boots", "label",
        ],
        false => ["test", "copies", "value", "unit", "", "", "label"],
    };
    let mut lines = vec![(header.map(String::from), Vec::new())];
    lines.extend((rows.iter()).map(|boots| (cells(boots, replicated), reasons(boots, replicated))));
    let widths: Vec<usize> = (COLUMNS.iter().enumerate())
        .map(|(column, &(widest, _))| {
            let widths = lines.iter().map(|(cells, _)| cells[column].width());
            widths.max().unwrap_or(0).min(widest)
        })
        .collect();
    for (cells, reasons) in &lines {
        text += &line(cells, &widths);
        text.extend(reasons.iter().map(|reason| wrapped(reason, "    ")));
    }
    text
}

fn title(variant: &VariantResults) -> String {
    let count = variant.boots.len();
    let mut parts = vec![format!("{count} boot{}", if count == 1 { "" } else { "s" })];
    for (key, lead) in [(state::RELEASE, "kernel"), (state::PTI, "PTI")] {
        let values = variant.boots.iter().filter_map(|boot| boot.state.get(key));
        let values: BTreeSet<_> = values.map(String::as_str).collect();
        if !values.is_empty() {
            parts.push(format!("{lead} {}", Vec::from_iter(values).join(" and ")));
        }
    }
    let rows = variant.boots.iter().flat_map(|boot| &boot.measurements);
    let sources: BTreeSet<_> = rows.map(|row| row.source.clone()).collect();
    parts.extend(sources.into_iter().filter(|source| !source.is_empty()));
    format!("{}: {}", variant.name, parts.join(", "))
}

fn cells(boots: &[&Measurement], replicated: bool) -> [String; 7] {
    let first = boots[0];
    let mut values: Vec<f64> = boots.iter().filter_map(|row| row.value).collect();
    values.sort_by(f64::total_cmp);
    let count = values.len();
    let median = (count > 0).then(|| values[(count - 1) / 2].midpoint(values[count / 2]));
    let spread = median
        .filter(|&median| count > 1 && median != 0.0)
        .map(|median| {
            format!(
                "{:.1}%",
                (values[count - 1] - values[0]) / median.abs() * 100.0
            )
        });
    [
        printable(&first.test),
        first.copies.map_or("?".into(), |copies| copies.to_string()),
        median.map_or(first.status.to_string(), figure),
        printable(&first.unit),
        spread.unwrap_or_default(),
        if replicated {
            count.to_string()
        } else {
            String::new()
        },
        printable(&first.label),
    ]
}

/// At least four significant digits, and never fewer than the one decimal that other tools print.
fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-3..1e12).contains(&size) => format!("{value:.3e}"),
        ..1.0 => format!("{value:.6}"),
        ..10.0 => format!("{value:.3}"),
        ..100.0 => format!("{value:.2}"),
        _ => format!("{value:.1}"),
    }
}

fn reasons(boots: &[&Measurement], replicated: bool) -> Vec<String> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for row in boots.iter().filter(|row| row.value.is_none()) {
        *counts.entry((row.status, &row.reason)).or_default() += 1;
    }
    let word = |((status, reason), count): ((_, &Option<String>), usize)| {
        let share = match replicated {
            true => format!(" in {count} of {} boots", boots.len()),
            false => String::new(),
        };
        let reason = reason.as_deref().unwrap_or("no reason was recorded");
        format!("{status}{share}: {reason}")
    };
    counts.into_iter().map(word).collect()
}

fn line(cells: &[String; 7], widths: &[usize]) -> String {
    let mut line = String::new();
    for ((cell, &width), (_, right)) in cells.iter().zip(widths).zip(COLUMNS) {
        let cell = clipped(cell, width);
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        match (width, right) {
            (0, _) => {}
            (_, true) => line.extend([&padding, &cell, "  "]),
            (_, false) => line.extend([&cell, &padding, "  "]),
        }
    }
    let room = WIDTH.saturating_sub(line.width());
    if room >= 12 {
        line += &clipped(&cells[6], room);
    }
    format!("{}\n", line.trim_end())
}

fn clipped(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut kept: String = text.chars().take(width).collect();
    while kept.width() >= width && kept.pop().is_some() {}
    kept + "…"
}

fn wrapped(text: &str, indent: &str) -> String {
    let hanging = format!("{indent}  ");
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(indent)
        .subsequent_indent(&hanging);
    textwrap::fill(&printable(text.trim()), options) + "\n"
}

type Caveat = (fn(&BootResults) -> bool, &'static str);

const CAVEATS: [Caveat; 4] = [
    (
        |boot| boot.accel.as_deref() == Some("tcg"),
        "Emulated: these numbers time QEMU's translation, which exaggerates costs such as PTI's. \
         Use KVM or bare metal for real figures.",
    ),
    (
        |boot| (boot.measurements.iter()).any(|row| row.unit == EXACT_UNIT),
        "Instruction counts under emulation: exact, but blind to cache, TLB and pipeline costs, so \
         they understate PTI.",
    ),
    (
        |boot| boot.hosted,
        "Hosted: measured on a running system, among its other tasks.",
    ),
    (
        |boot| boot.unoptimised,
        "Unoptimised: the guest program was built without optimisation. Build with --release.",
    ),
];

const FILES_IN_MEMORY: &str =
    "File tests ran in memory (tmpfs): they time the kernel's file code and no I/O.";
const PAYLOADS_IN_MEMORY: &str = "Payloads had their files in memory (tmpfs), and did no I/O.";

fn caveats(results: &Results, catalogue: &[TestInfo]) -> Vec<String> {
    let uses_files: HashMap<_, _> = (catalogue.iter())
        .map(|info| (&info.id, info.uses_files))
        .collect();
    let in_memory = |boot: &BootResults, listed: Option<bool>| {
        let mut measured = boot.measurements.iter().filter(|row| row.value.is_some());
        scratch_in_memory(boot) && measured.any(|row| uses_files.get(&row.test).copied() == listed)
    };
    let caveat = |applies: &dyn Fn(&BootResults) -> bool, text: &str| {
        let names: Vec<_> = (results.variants.iter())
            .filter(|variant| variant.boots.iter().any(applies))
            .map(|variant| variant.name.as_str())
            .collect();
        match names.len() {
            0 => None,
            all if all == results.variants.len() => Some(text.into()),
            _ => Some(format!("{text} (Applies to {}.)", names.join(", "))),
        }
    };
    let general = CAVEATS.map(|(applies, text)| caveat(&applies, text));
    let files = [
        caveat(&|boot| in_memory(boot, Some(true)), FILES_IN_MEMORY),
        caveat(
            &|boot| !catalogue.is_empty() && in_memory(boot, None),
            PAYLOADS_IN_MEMORY,
        ),
    ];
    let faults = (results.problems.iter())
        .filter(|problem| problem.kind != ProblemKind::Notice)
        .map(|problem| problem.message.clone());
    (general.into_iter().chain(files).flatten().chain(faults)).collect()
}
