//! What kind of numbers these are.

use std::collections::BTreeSet;

use crate::compare::grid::{Grid, TestCase};
use crate::compare::side::Observation;
use crate::compare::warning::{Warning, WarningKind};
use crate::words::some_of;

/// `lead` says what the `chosen` tests did in memory.
fn in_memory(grid: &Grid, lead: &str, chosen: fn(&TestCase) -> bool) -> Option<Warning> {
    let sides = grid.sides().filter(|(case, ..)| chosen(case));
    let (inside, outside): (Vec<_>, Vec<_>) = sides.partition(|(.., side)| side.scratch_in_memory);
    let variants: BTreeSet<_> = inside.iter().map(|(_, variant, _)| variant).collect();
    let scope = match outside.is_empty() {
        true => String::new(),
        false => format!(" in {}", some_of(variants)),
    };
    let tests = inside.iter().map(|(case, ..)| case.test.to_owned());
    WarningKind::FilesInMemory.naming(&format!("{lead} in memory (tmpfs){scope}:"), tests)
}

pub fn check(grid: &Grid) -> Vec<Warning> {
    let emulated = |point: &Observation| !point.is_counted() && point.boot.is_emulated();
    let has_counts = grid
        .points()
        .any(|point| point.is_counted() && !point.is_sharing());
    let has_sharing = grid.points().any(Observation::is_sharing);
    let notes = [
        (
            grid.points().any(emulated),
            WarningKind::Emulated,
            "These numbers are emulated (QEMU's TCG).",
        ),
        (
            has_counts,
            WarningKind::InstructionCounts,
            "These numbers are emulated instruction counts, not times.",
        ),
        (
            has_counts && !has_sharing,
            WarningKind::NoSharing,
            "Counts on one CPU cannot see contention between CPUs.",
        ),
        (
            has_sharing,
            WarningKind::Sharing,
            "shared/op is how often in an operation two emulated CPUs use a cache line that one of them writes.",
        ),
        (
            grid.boots().any(|boot| boot.hosted),
            WarningKind::Hosted,
            "These numbers were measured on a running system (hosted).",
        ),
        (
            grid.boots().any(|boot| boot.unoptimised),
            WarningKind::Unoptimised,
            "The guest program was built without optimisation, which hides the kernel's part.",
        ),
        (
            grid.alpha.first_look.is_some(),
            WarningKind::Budgeted,
            "This run had a --budget or was extended, so intervals and verdicts allow for a look after every block.",
        ),
    ];
    (notes.into_iter().filter(|(applies, ..)| *applies))
        .map(|(_, warning, message)| warning.says(message))
        .chain(in_memory(grid, "File tests ran", |case| case.uses_files()))
        .chain(in_memory(grid, "Payloads had their files", |case| {
            case.info.is_none()
        }))
        .collect()
}
