//! Were the two sides measured the same way?

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::catalogue::family;
use bootbench_record::state::{ARCH, CPU_MODEL, CPUS_PRESENT, HYPERVISOR, SCRATCH};

use super::setting::accel;
use crate::compare::grid::Grid;
use crate::compare::side::{Point, Side};
use crate::compare::{Remark, Warning};
use crate::render::words::{first_of, some_of};
use bootbench_results::VariantResults;

type Aspect = (&'static str, fn(&Point) -> Option<String>);

const LENGTH: &str = "number of wake-ups";

const MEMORY: &str = "MiB of memory";

const ASPECTS: [Aspect; 18] = [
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
    // `nosmt` and `maxcpus=` take CPUs offline on purpose, and leave this count alone.
    ("number of CPUs", |point| {
        point.boot.state.get(CPUS_PRESENT).cloned()
    }),
    ("architecture", |point| point.boot.state.get(ARCH).cloned()),
    ("accelerator", |point| accel(point.boot).cloned()),
    ("hypervisor", |point| {
        point.boot.state.get(HYPERVISOR).cloned()
    }),
    (MEMORY, |point| Some(point.boot.memory_mib()?.to_string())),
    ("emulator", |point| point.boot.emulator.clone()),
    ("scratch file system", |point| {
        point.boot.state.get(SCRATCH).cloned()
    }),
    // A count means nothing without its program, so there an unknown one is a difference too.
    ("guest program", |point| {
        let counted = point.is_counted();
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
    ("size or number of files", |point| {
        point.measurement.facts.get("file_set").cloned()
    }),
    (LENGTH, |point| latency_fact(point, "count")),
    ("wake-up interval in us", |point| {
        latency_fact(point, "interval_us")
    }),
    ("scheduling policy", |point| latency_fact(point, "policy")),
    ("priority", |point| latency_fact(point, "priority")),
    // Read from cyclictest itself, this fact holds each thread's figure, and threads are copies.
    ("number of threads", |point| {
        latency_fact(point, "threads").filter(|_| point.measurement.source.starts_with("bootbench"))
    }),
];

fn latency_fact(point: &Point, name: &str) -> Option<String> {
    let measurement = point.measurement;
    measurement
        .facts
        .get(name)
        .filter(|_| family(&measurement.test) == "cyclictest")
        .cloned()
}

/// The values of one aspect on one side.
struct Seen {
    values: BTreeSet<String>,
    /// The least and the greatest of those that are numbers.
    range: (f64, f64),
}

impl Seen {
    fn of(side: &Side, (_, read): &Aspect) -> Self {
        let values: BTreeSet<_> = side.points.iter().filter_map(read).collect();
        let numbers = values.iter().filter_map(|value| value.parse::<f64>().ok());
        let range = numbers.fold((f64::MAX, 0.0_f64), |(least, greatest), number| {
            (least.min(number), greatest.max(number))
        });
        Self { values, range }
    }

    fn differs_from(&self, other: &Self, what: &str) -> bool {
        let (least, greatest) = (
            self.range.0.min(other.range.0),
            self.range.1.max(other.range.1),
        );
        // Runs of one duration differ by a few wake-ups, and kernels in the memory that they keep.
        let near = [LENGTH, MEMORY].contains(&what) && greatest <= 1.25 * least;
        !self.values.is_empty() && !other.values.is_empty() && self.values != other.values && !near
    }

    fn shown(&self) -> String {
        first_of(&self.values, self.values.len())
    }
}

/// A line's index and test, and the baseline's and a variant's sides on it.
type Pair<'a> = (usize, &'a str, [&'a Side<'a>; 2]);

pub fn check(grid: &Grid) -> Vec<Remark> {
    let baseline = grid.variants[0];
    let baseline_machines = machines(baseline);
    let mut in_baseline: Vec<_> = ASPECTS.iter().map(|_| HashMap::new()).collect();
    let mut remarks = Vec::new();
    for (side, variant) in grid.rivals() {
        let names = [&baseline.name, &variant.name];
        let pairs: Vec<Pair> = (grid.measured[side].iter())
            .filter_map(|&place| {
                let line = &grid.lines[place];
                Some((place, line.test, [line.side(0)?, line.side(side)?]))
            })
            .collect();
        for (aspect, in_baseline) in ASPECTS.iter().zip(&mut in_baseline) {
            remarks.extend(unlike(aspect, &pairs, in_baseline, names));
        }
        // Instruction counts are the same on every host.
        let mut sides = pairs.iter().flat_map(|(.., sides)| sides);
        if !sides.all(|side| side.exact) {
            remarks.extend(unshared([&baseline_machines, &machines(variant)], names));
        }
    }
    remarks
}

/// `in_baseline` keeps what was seen on each line, for the next variant.
fn unlike(
    aspect @ (what, _): &Aspect,
    pairs: &[Pair],
    in_baseline: &mut HashMap<usize, Seen>,
    names: [&String; 2],
) -> Vec<Remark> {
    let mut tests_by_values: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (place, test, [old, new]) in pairs {
        let new = Seen::of(new, aspect);
        if new.values.is_empty() {
            continue;
        }
        let old = (in_baseline.entry(*place)).or_insert_with(|| Seen::of(old, aspect));
        if old.differs_from(&new, what) {
            let values = [old.shown(), new.shown()];
            tests_by_values.entry(values).or_default().insert(*test);
        }
    }
    if tests_by_values.is_empty() {
        return Vec::new();
    }
    let kind = if *what == LENGTH {
        Warning::UnlikeLengths
    } else {
        Warning::UnlikeSides
    };
    let all_tests: BTreeSet<_> = pairs.iter().map(|(_, test, _)| *test).collect();
    (tests_by_values.into_iter())
        .map(|([old, new], tests)| {
            let scope = if tests == all_tests && tests.len() > 1 {
                String::new()
            } else {
                format!(" for {}", some_of(tests))
            };
            kind.says(format!(
                "The sides differ in {what}{scope}: {old} in {}, {new} in {}.",
                names[0], names[1]
            ))
        })
        .collect()
}

fn machines(variant: &VariantResults) -> BTreeSet<&str> {
    (variant.boots.iter())
        .map(|boot| boot.machine.as_deref().unwrap_or("an unnamed machine"))
        .collect()
}

fn unshared([old, new]: [&BTreeSet<&str>; 2], [baseline, variant]: [&String; 2]) -> Option<Remark> {
    let shared = new.iter().filter(|name| old.contains(*name)).count();
    if shared == 0 {
        return Some(Warning::NoSharedMachine.says(format!(
            "No machine ran both variants: {baseline} ran on {}, {variant} on {}.",
            first_of(old, old.len()),
            some_of(new)
        )));
    }
    let unshared = old.len() + new.len() - 2 * shared;
    (unshared > 0).then(|| {
        Warning::UnpairedBoots.says(format!(
            "Boots on {} are not used in comparing {variant} with {baseline}: only one of the two ran there.",
            first_of(old.symmetric_difference(new), unshared)
        ))
    })
}
