//! What kind of numbers these are.

use std::collections::BTreeSet;

use bootbench_record::state::ACCEL;

use crate::compare::grid::{Grid, Line};
use crate::compare::side::Point;
use crate::compare::{Remark, Warning};
use crate::render::words::{distinct, some_of};
use bootbench_results::BootResults;

pub fn accel(boot: &BootResults) -> Option<&String> {
    boot.accel
        .as_ref()
        .or(boot.state.get(ACCEL))
        .filter(|accel| *accel != "unknown")
}

/// `lead` says what the `chosen` tests did in memory.
fn in_memory(grid: &Grid, lead: &str, chosen: fn(&Line) -> bool) -> Option<Remark> {
    let (mut tests, mut inside, mut everywhere) = (Vec::new(), BTreeSet::new(), true);
    for line in grid.lines.iter().filter(|line| chosen(line)) {
        for (index, side) in &line.sides {
            everywhere &= side.scratch_in_memory;
            if side.scratch_in_memory {
                tests.push(line.test.to_owned());
                inside.insert(&grid.variants[*index].name);
            }
        }
    }
    let scope = match everywhere {
        true => String::new(),
        false => format!(" in {}", some_of(inside)),
    };
    (!tests.is_empty()).then(|| {
        let tests = some_of(distinct(tests));
        Warning::FilesInMemory.says(format!("{lead} in memory (tmpfs){scope}: {tests}."))
    })
}

pub fn check(grid: &Grid) -> Vec<Remark> {
    let counted = |point: &Point| point.is_counted();
    let emulated = |point: &Point| {
        !counted(point)
            && accel(point.boot).is_some_and(|accel| accel == "tcg" || accel == "icount")
    };
    let notes = [
        (
            grid.points().any(emulated),
            Warning::Emulated,
            "These numbers are emulated (QEMU's TCG).",
        ),
        (
            grid.points().any(counted),
            Warning::InstructionCounts,
            "These numbers are emulated instruction counts, not times.",
        ),
        (
            grid.boots().any(|boot| boot.hosted),
            Warning::Hosted,
            "These numbers were measured on a running system (hosted).",
        ),
        (
            grid.boots().any(|boot| boot.unoptimised),
            Warning::Unoptimised,
            "The guest program was built without optimisation, which hides the kernel's part.",
        ),
        (
            grid.alpha.first_look.is_some(),
            Warning::Budgeted,
            "This run had a --budget, so intervals and verdicts allow for a look after every block.",
        ),
    ];
    (notes.into_iter().filter(|(applies, ..)| *applies))
        .map(|(_, warning, message)| warning.says(message))
        .chain(in_memory(grid, "File tests ran", |line| line.uses_files()))
        .chain(in_memory(grid, "Payloads had their files", |line| {
            line.info.is_none()
        }))
        .collect()
}
