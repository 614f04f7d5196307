//! What `collect` says: a table for each variant, with a row for each test and copy count.

use std::collections::{BTreeSet, HashMap};

use bootbench_record::catalogue::{EXACT_UNIT, SHARED_UNIT, TestInfo};
use bootbench_record::plan::Accel;
use bootbench_record::state;
use bootbench_results::Accelerator;
use bootbench_results::{BootResults, Measurement, ProblemKind, Results, VariantResults};

use super::document::{Block, Finding, Table};
use super::provenance::Provenance;
use crate::compare::estimate::{extent, typical};
use crate::compare::sharing::Sharing;
use crate::compare::side::scratch_in_memory;
use crate::compare::{Variant, Warning, parameters, states, worst_fault};
use crate::{group, words};

const LEGEND: &str = "\"Geomean\" is the geometric mean of the boots, or their arithmetic mean if one is 0 or less. \"Spread\" is their range, as a share of that mean.";

pub fn document(results: &Results, catalogue: &[TestInfo]) -> Vec<Block> {
    // A saved table must not pass for a good one.
    let fault =
        worst_fault(results).map(|fault| words::unsound(fault) + " See the end of this report.");
    let mut blocks = Vec::from_iter(fault.map(Block::Text));
    blocks.extend(results.variants.iter().flat_map(section));
    if results.variants.is_empty() {
        blocks.push(Block::Text("No results.".into()));
    } else if results.variants.iter().any(is_replicated) {
        blocks.push(Block::Text(LEGEND.into()));
    }
    blocks.extend(caveats(results, catalogue).into_iter().map(Block::Text));
    blocks.extend(Provenance::of(results).blocks());
    blocks
}

fn is_replicated(variant: &VariantResults) -> bool {
    variant.boots.len() > 1
}

fn section(variant: &VariantResults) -> Vec<Block> {
    let all = variant.boots.iter().flat_map(|boot| &boot.measurements);
    let rows = group::in_order(all.map(|row| ((&row.test, row.copies, &row.unit), row)));
    if rows.is_empty() {
        let nothing = Block::Text("  no results".into());
        return vec![Block::Heading(title(variant)), nothing];
    }
    let replicated = is_replicated(variant);
    let value = if replicated { ">geomean" } else { ">value" };
    let titles = [
        "test", ">copies", value, "unit", ">spread", ">boots", "~label",
    ];
    let mut table = Table::new(&titles);
    let mut points = Vec::new();
    let tests: BTreeSet<_> = rows.iter().map(|boots| boots[0].test.as_str()).collect();
    let is_echo = |row: &&Measurement| row.failed_with().is_some_and(|test| tests.contains(test));
    for boots in rows.iter().filter(|boots| !boots.iter().all(is_echo)) {
        table.push(cells(boots, replicated));
        points.extend(reasons(boots, replicated).map(Into::into));
    }
    let mut blocks = table.section(title(variant), []);
    if !points.is_empty() {
        let headline = String::from("Without a value:").into();
        blocks.push(Block::Finding(Finding { headline, points }));
    }
    blocks
}

fn title(variant: &VariantResults) -> String {
    let mut parts = vec![words::count(variant.boots.len(), "boot")];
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
    let values: Vec<f64> = boots.iter().filter_map(|row| row.value).collect();
    let sharing = Sharing::of(boots.iter().copied()).map(|sharing| sharing.figures.mean);
    let mean = sharing.or((!values.is_empty()).then(|| typical(&values)));
    let spread = (mean.filter(|&mean| values.len() > 1 && mean != 0.0))
        .zip(extent(values.iter().copied()))
        .map(|(mean, (low, high))| words::fine_percent((high - low) / mean.abs() * 100.0));
    let count = replicated.then(|| values.len().to_string());
    [
        first.test.clone(),
        words::copies_cell(first.copies),
        (sharing.map(words::shared))
            .unwrap_or_else(|| mean.map_or(first.status.to_string(), figure)),
        first.unit.clone(),
        spread.unwrap_or_default(),
        count.unwrap_or_default(),
        first.label.clone(),
    ]
}

/// At least four significant digits, and never fewer than the one decimal that other tools print.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-3..1e12).contains(&size) => format!("{value:.3e}"),
        ..1.0 => format!("{value:.6}"),
        ..10.0 => format!("{value:.3}"),
        ..100.0 => format!("{value:.2}"),
        _ => format!("{value:.1}"),
    }
}

fn reasons(boots: &[&Measurement], replicated: bool) -> impl Iterator<Item = String> {
    let gaps = boots.iter().filter(|row| row.value.is_none());
    let alike = group::by_key(gaps.map(|row| ((row.status, &row.reason), row)));
    alike.into_iter().map(move |((status, reason), rows)| {
        let share = match replicated {
            true => format!(" in {} of {} boots", rows.len(), boots.len()),
            false => String::new(),
        };
        let name = words::row_name(&rows[0].test, rows[0].copies);
        let reason = (reason.as_ref()).map_or("no reason was recorded".into(), ToString::to_string);
        format!("{name}: {status}{share}: {reason}")
    })
}

const EMULATED: &str = "Emulated: these numbers time QEMU's translation, which exaggerates costs such as PTI's. \
                        Use KVM or bare metal for real figures.";
const COUNTED: &str = "Instruction counts under emulation: they repeat, but are blind to cache, TLB and pipeline costs, so \
                       they understate PTI.";
const NO_SHARING: &str =
    "Counts on one CPU cannot see contention between CPUs; `run --sharing` can.";
const SHARING: &str = "Sharing: it shows that two emulated CPUs contend for cache lines, and not what that costs. \
                       `bootbench explain` names the lines.";
const HOSTED: &str = "Hosted: measured on a running system, among its other tasks.";
const UNOPTIMISED: &str =
    "Unoptimised: the guest program was built without optimisation. Build with --release.";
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
    let has = |boot: &BootResults, unit| boot.measurements.iter().any(|row| row.unit == unit);
    let caveats = [
        caveat(
            &|boot| boot.accel == Some(Accelerator::Qemu(Accel::Tcg)),
            EMULATED,
        ),
        caveat(&|boot| has(boot, EXACT_UNIT), COUNTED),
        caveat(
            &|boot| has(boot, EXACT_UNIT) && !has(boot, SHARED_UNIT),
            NO_SHARING,
        ),
        caveat(&|boot| has(boot, SHARED_UNIT), SHARING),
        caveat(&|boot| boot.hosted, HOSTED),
        caveat(&|boot| boot.unoptimised, UNOPTIMISED),
        caveat(&|boot| in_memory(boot, Some(true)), FILES_IN_MEMORY),
        caveat(&|boot| in_memory(boot, None), PAYLOADS_IN_MEMORY),
    ];
    let faults = (results.problems.iter())
        .filter(|problem| problem.kind != ProblemKind::Notice)
        .map(|problem| problem.message.clone());
    let variants = results.variants.iter().map(|variant| Variant {
        name: variant.name.clone(),
        boots: variant.boots.len(),
        state: states::values(variant),
    });
    let unknown = parameters::unknown_words(&Vec::from_iter(variants));
    let unknown = unknown.iter().map(Warning::text);
    caveats
        .into_iter()
        .flatten()
        .chain(unknown)
        .chain(faults)
        .collect()
}
