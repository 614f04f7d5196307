//! Were the two sides measured the same way?

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::catalogue::{EXACT_UNIT, family};
use bootbench_record::state::{ARCH, CPU_MODEL, CPUS_PRESENT, HYPERVISOR, SCRATCH};

use super::setting::accel;
use crate::compare::grid::{Grid, Point, Side};
use crate::compare::{Remark, Warning};
use crate::render::words::some_of;

type Aspect = (&'static str, fn(&Point) -> Option<String>);

const LENGTH: &str = "number of wake-ups";

const MEMORY: &str = "MiB of memory";

const ASPECTS: [Aspect; 17] = [
    ("source", |point| {
        Some(point.measurement.source.clone()).filter(|source| !source.is_empty())
    }),
    ("test revision", |point| {
        point
            .measurement
            .revision
            .map(|revision| revision.to_string())
    }),
    ("CPU", |point| point.boot.state.get(CPU_MODEL).cloned()),
    ("architecture", |point| point.boot.state.get(ARCH).cloned()),
    ("accelerator", |point| accel(point.boot).cloned()),
    ("hypervisor", |point| {
        point.boot.state.get(HYPERVISOR).cloned()
    }),
    ("number of CPUs", |point| {
        point.boot.state.get(CPUS_PRESENT).cloned()
    }),
    (MEMORY, |point| Some(point.boot.memory_mib()?.to_string())),
    ("emulator", |point| point.boot.emulator.clone()),
    ("scratch file system", |point| {
        point.boot.state.get(SCRATCH).cloned()
    }),
    // A count means nothing without its program, so there an unknown one is a difference too.
    ("guest program", |point| {
        let counted = point.measurement.unit == EXACT_UNIT;
        let hash = point
            .boot
            .guest_hash
            .as_deref()
            .or(counted.then_some("unknown"))?;
        Some(hash.chars().take(12).collect())
    }),
    ("setting", |point| {
        let setting = if point.boot.hosted {
            "a running system"
        } else {
            "the initramfs"
        };
        point.boot.guest_hash.as_ref().map(|_| setting.into())
    }),
    (LENGTH, |point| latency_fact(point, "count")),
    ("wake-up interval in us", |point| {
        latency_fact(point, "interval_us")
    }),
    ("scheduling policy", |point| latency_fact(point, "policy")),
    ("priority", |point| latency_fact(point, "priority")),
    ("number of threads", |point| latency_fact(point, "threads")),
];

fn latency_fact(point: &Point, name: &str) -> Option<String> {
    let measurement = point.measurement;
    measurement
        .facts
        .get(name)
        .filter(|_| family(&measurement.test) == "cyclictest")
        .cloned()
}

pub fn check(grid: &Grid) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (side, variant) in grid.rivals() {
        let names = [&grid.variants[0].name, &variant.name];
        let pairs: Vec<_> = (grid.lines.iter())
            .map(|line| (line.test, [&line.sides[0], &line.sides[side]]))
            .filter(|(_, sides)| sides.iter().all(|side| !side.points.is_empty()))
            .collect();
        remarks.extend(
            ASPECTS
                .iter()
                .flat_map(|aspect| unlike(aspect, &pairs, names)),
        );
        // Instruction counts are the same on every host.
        if !pairs
            .iter()
            .flat_map(|(_, sides)| sides)
            .all(|side| side.is_exact())
        {
            remarks.extend(machines(grid, side));
        }
    }
    remarks
}

fn unlike((what, read): &Aspect, pairs: &[(&str, [&Side; 2])], names: [&String; 2]) -> Vec<Remark> {
    let mut tests_by_values: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (test, sides) in pairs {
        let values: [BTreeSet<_>; 2] =
            sides.map(|side| side.points.iter().filter_map(read).collect());
        let known = values.iter().all(|values| !values.is_empty());
        if known
            && values[0] != values[1]
            && !([LENGTH, MEMORY].contains(what) && are_near(&values))
        {
            tests_by_values.entry(values).or_default().insert(*test);
        }
    }
    let kind = if *what == LENGTH {
        Warning::UnlikeLengths
    } else {
        Warning::UnlikeSides
    };
    let all_tests: BTreeSet<_> = pairs.iter().map(|(test, _)| *test).collect();
    (tests_by_values.into_iter())
        .map(|([old, new], tests)| {
            let scope = if tests == all_tests && tests.len() > 1 {
                String::new()
            } else {
                format!(" for {}", some_of(tests))
            };
            kind.says(format!(
                "The sides differ in {what}{scope}: {} in {}, {} in {}.",
                some_of(old),
                names[0],
                some_of(new),
                names[1]
            ))
        })
        .collect()
}

/// Runs of one duration differ by a few wake-ups, and kernels in the memory that they keep.
fn are_near(counts: &[BTreeSet<String>; 2]) -> bool {
    let numbers = || {
        counts
            .iter()
            .flatten()
            .filter_map(|count| count.parse::<f64>().ok())
    };
    numbers().fold(0.0, f64::max) <= 1.25 * numbers().fold(f64::MAX, f64::min)
}

fn machines(grid: &Grid, side: usize) -> Option<Remark> {
    let [baseline, variant] = [grid.variants[0], grid.variants[side]];
    let [old, new]: [BTreeSet<_>; 2] = [baseline, variant].map(|variant| {
        variant
            .boots
            .iter()
            .map(|boot| boot.machine.as_deref().unwrap_or("an unnamed machine"))
            .collect()
    });
    let (baseline, variant) = (&baseline.name, &variant.name);
    if old.is_disjoint(&new) {
        return Some(Warning::NoSharedMachine.says(format!(
            "No machine ran both variants: {baseline} ran on {}, {variant} on {}.",
            some_of(old),
            some_of(new)
        )));
    }
    (old != new).then(|| {
        Warning::UnpairedBoots.says(format!(
            "Boots on {} are not used in comparing {variant} with {baseline}: only one of the two ran there.",
            some_of(old.symmetric_difference(&new))
        ))
    })
}
