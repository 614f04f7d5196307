//! What kind of numbers these are.

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::state::{ACCEL, SCRATCH};

use crate::compare::grid::{Grid, Point};
use crate::compare::{Remark, Warning};
use crate::results::BootResults;

/// The beginnings of the ids of tests that work on files.
const FILE_TESTS: [&str; 6] = [
    "unixbench.fs",
    "aim9.disk_",
    "aim9.sync_disk_",
    "aim9.creat-clo",
    "aim9.link_test",
    "bonnie.",
];

pub fn accel(boot: &BootResults) -> Option<&String> {
    boot.accel
        .as_ref()
        .or(boot.state.get(ACCEL))
        .filter(|accel| *accel != "unknown")
}

fn is_file_test_in_memory(point: &Point) -> bool {
    let in_memory = |scratch: &String| {
        ["tmpfs", "ramfs", "rootfs"]
            .iter()
            .any(|name| scratch.starts_with(name))
    };
    FILE_TESTS
        .iter()
        .any(|start| point.measurement.test.starts_with(start))
        && point.boot.state.get(SCRATCH).is_some_and(in_memory)
}

pub fn check(grid: &Grid) -> Vec<Remark> {
    let counted = |point: &Point| point.measurement.unit == EXACT_UNIT;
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
            grid.points().any(is_file_test_in_memory),
            Warning::FilesInMemory,
            "File tests ran in memory (tmpfs).",
        ),
        (
            grid.alpha.first_look.is_some(),
            Warning::Budgeted,
            "This run had a --budget, so intervals and verdicts allow for a look after every block.",
        ),
    ];
    (notes.into_iter().filter(|(applies, ..)| *applies))
        .map(|(_, warning, message)| warning.says(message))
        .collect()
}
