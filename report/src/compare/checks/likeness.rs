//! Were the two sides measured the same way?

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::catalogue::family;
use bootbench_record::inside::Inside;
use bootbench_record::params;
use bootbench_record::state::{ARCH, CMDLINE, CPU_MODEL, CPUS_PRESENT, HYPERVISOR, SCRATCH};
use bootbench_results::VariantResults;

use crate::compare::estimate::extent;
use crate::compare::grid::Grid;
use crate::compare::side::{Observation, Side};
use crate::compare::warning::{Warning, WarningKind};
use crate::words::{first_of, some_of};

type Aspect = (&'static str, fn(&Observation) -> Option<String>);

const LENGTH: &str = "number of wake-ups";

const MEMORY: &str = "MiB of memory";

const ASPECTS: [Aspect; 22] = [
    ("source", |point| {
        Some(point.measurement.source.clone()).filter(|source| !source.is_empty())
    }),
    ("test revision", |point| {
        Some(point.measurement.revision?.to_string())
    }),
    ("CPU", |point| state(point, CPU_MODEL)),
    // `nosmt` and `maxcpus=` take CPUs offline on purpose, and leave this count alone.
    ("number of CPUs", |point| state(point, CPUS_PRESENT)),
    ("place of the other CPU", |point| {
        point.measurement.facts.get("partner").cloned()
    }),
    ("CPUs for wake-ups", |point| latency_fact(point, "cpus")),
    ("architecture", |point| state(point, ARCH)),
    ("accelerator", |point| {
        point.boot.accelerator().map(String::from)
    }),
    ("hypervisor", |point| state(point, HYPERVISOR)),
    (MEMORY, |point| Some(point.boot.memory_mib()?.to_string())),
    ("emulator", |point| point.boot.emulator.clone()),
    ("taking turns", |point| {
        let turns = if point.boot.turns.is_some() {
            "on"
        } else {
            "off"
        };
        point.boot.accel.as_ref().map(|_| turns.into())
    }),
    ("scratch file system", |point| state(point, SCRATCH)),
    // A variant that asks for it by its own boot parameter is meant to differ.
    ("--inside", |point| {
        let own = params::own(point.boot.state.get(CMDLINE)?);
        let is_meant = own.iter().any(|(key, _)| key == Inside::KEY);
        point.boot.inside().filter(|_| !is_meant).map(String::from)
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

fn state(point: &Observation, key: &str) -> Option<String> {
    point.boot.state.get(key).cloned()
}

fn latency_fact(point: &Observation, name: &str) -> Option<String> {
    let measurement = point.measurement;
    measurement
        .facts
        .get(name)
        .filter(|_| family(&measurement.test) == "cyclictest")
        .cloned()
}

/// The values of one aspect on one side.
struct AspectValues {
    values: BTreeSet<String>,
    /// The least and the greatest of those that are numbers.
    range: Option<(f64, f64)>,
}

impl AspectValues {
    fn of(side: &Side, (_, read): &Aspect) -> Self {
        let values: BTreeSet<_> = side.points.iter().filter_map(read).collect();
        let numbers = values.iter().filter_map(|value| value.parse::<f64>().ok());
        let range = extent(numbers);
        Self { values, range }
    }

    fn differs_from(&self, other: &Self, what: &str) -> bool {
        let ends = [self.range, other.range].into_iter().flatten();
        let (least, greatest) = extent(ends.flat_map(<[f64; 2]>::from)).unwrap_or_default();
        // Runs of one duration differ by a few wake-ups, and kernels in the memory that they keep.
        let near = [LENGTH, MEMORY].contains(&what) && greatest <= 1.25 * least;
        !self.values.is_empty() && !other.values.is_empty() && self.values != other.values && !near
    }

    fn shown(&self) -> String {
        first_of(&self.values, self.values.len())
    }
}

/// A case's index and test, and the baseline's and a variant's sides in it.
type Pair<'a> = (usize, &'a str, [&'a Side<'a>; 2]);

pub fn check(grid: &Grid) -> Vec<Warning> {
    let baseline = grid.variants[0];
    let baseline_machines = machines(baseline);
    let mut in_baseline: Vec<_> = ASPECTS.iter().map(|_| HashMap::new()).collect();
    let mut warnings = Vec::new();
    for (side, variant) in grid.candidates() {
        let names = [&baseline.name, &variant.name];
        let pairs: Vec<Pair> = (grid.measured[side].iter())
            .filter_map(|&place| {
                let case = &grid.cases[place];
                Some((place, case.test, [case.side(0)?, case.side(side)?]))
            })
            .collect();
        for (aspect, in_baseline) in ASPECTS.iter().zip(&mut in_baseline) {
            warnings.extend(unlike(aspect, &pairs, in_baseline, names));
        }
        // Instruction counts are the same on every host.
        let mut sides = pairs.iter().flat_map(|(.., sides)| sides);
        if !sides.all(|side| side.count.is_some()) {
            warnings.extend(unshared([&baseline_machines, &machines(variant)], names));
        }
    }
    warnings
}

/// `in_baseline` keeps what was seen in each case, for the next variant.
fn unlike(
    aspect @ (what, _): &Aspect,
    pairs: &[Pair],
    in_baseline: &mut HashMap<usize, AspectValues>,
    names: [&String; 2],
) -> Vec<Warning> {
    let mut tests_by_values: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (place, test, [old, new]) in pairs {
        let new = AspectValues::of(new, aspect);
        if new.values.is_empty() {
            continue;
        }
        let old = (in_baseline.entry(*place)).or_insert_with(|| AspectValues::of(old, aspect));
        if old.differs_from(&new, what) {
            let values = [old.shown(), new.shown()];
            tests_by_values.entry(values).or_default().insert(*test);
        }
    }
    if tests_by_values.is_empty() {
        return Vec::new();
    }
    let kind = if *what == LENGTH {
        WarningKind::UnlikeLengths
    } else {
        WarningKind::UnlikeSides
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

fn unshared(
    [old, new]: [&BTreeSet<&str>; 2],
    [baseline, variant]: [&String; 2],
) -> Option<Warning> {
    let shared = new.iter().filter(|name| old.contains(*name)).count();
    if shared == 0 {
        return Some(WarningKind::NoSharedMachine.says(format!(
            "No machine ran both variants: {baseline} ran on {}, {variant} on {}.",
            first_of(old, old.len()),
            some_of(new)
        )));
    }
    let unshared = old.len() + new.len() - 2 * shared;
    (unshared > 0).then(|| {
        WarningKind::UnpairedBoots.says(format!(
            "Boots on {} are not used in comparing {variant} with {baseline}: only one of the two ran there.",
            first_of(old.symmetric_difference(new), unshared)
        ))
    })
}
