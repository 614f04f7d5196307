//! The little that a history keeps of each run.

use std::collections::BTreeSet;

use bootbench_record::catalogue::Better;
use bootbench_record::state::{ARCH, BUILD, CPU_MODEL, CPUS_PRESENT, RELEASE, SCRATCH};
use bootbench_results::{BootResults, Results, VariantResults};

use crate::compare::estimate::typical;
use crate::group;
use crate::words::row_name;

pub struct Run {
    pub(crate) input: String,
    pub(crate) day: Option<String>,
    pub(crate) sides: Vec<Side>,
}

pub(crate) struct Side {
    pub name: String,
    /// Its release, its build and the start of its hash, as far as they are known.
    pub kernel: [Option<String>; 3],
    pub circumstances: Circumstances,
    pub values: Vec<Value>,
    /// The rows that have no place on a logarithmic axis, or that mix units.
    pub left_out: Vec<String>,
    pub is_emulated: bool,
}

/// The mean of a run's boots.
pub(crate) struct Value {
    pub test: String,
    pub copies: Option<u32>,
    pub unit: String,
    pub better: Option<Better>,
    pub revision: Option<u32>,
    pub value: f64,
}

type Aspect = (&'static str, fn(&BootResults) -> Option<&String>);

const MACHINE: &str = "the machine";

/// The host comes first: counts are the same on any.
const ASPECTS: [Aspect; 8] = [
    (MACHINE, |boot| boot.machine.as_ref()),
    (MACHINE, |boot| boot.state.get(CPU_MODEL)),
    (MACHINE, |boot| boot.state.get(CPUS_PRESENT)),
    (MACHINE, |boot| boot.state.get(ARCH)),
    (MACHINE, |boot| boot.state.get(SCRATCH)),
    (MACHINE, |boot| boot.accel.as_ref()),
    ("QEMU", |boot| boot.emulator.as_ref()),
    ("the guest program", |boot| boot.guest_hash.as_ref()),
];

/// All but the kernel that can move a value.
#[derive(Default)]
pub(crate) struct Circumstances {
    aspects: [Option<String>; ASPECTS.len()],
    memory_mib: Option<u32>,
}

impl Circumstances {
    /// Takes on what `new` knows, and returns what has changed.
    pub fn update(&mut self, new: &Self, is_counted: bool) -> BTreeSet<&'static str> {
        let mut changes = BTreeSet::new();
        let aspects = self.aspects.iter_mut().zip(&new.aspects).zip(ASPECTS);
        for ((known, new), (what, _)) in aspects.skip(is_counted.into()) {
            if new.is_some() && known != new {
                changes.extend(known.is_some().then_some(what));
                known.clone_from(new);
            }
        }
        // Kernels differ in the memory that they keep.
        let is_far = |(a, b): (u32, u32)| f64::from(a.max(b)) > 1.25 * f64::from(a.min(b));
        changes.extend(
            self.memory_mib
                .zip(new.memory_mib)
                .is_some_and(is_far)
                .then_some(MACHINE),
        );
        self.memory_mib = new.memory_mib.or(self.memory_mib);
        changes
    }
}

impl Run {
    pub fn of(input: String, results: &Results) -> Self {
        let boots = results.variants.iter().flat_map(|variant| &variant.boots);
        let days = boots.filter_map(|boot| boot.date.as_deref()?.split('T').next());
        let sides = results.variants.iter().map(Side::of).collect();
        Self {
            input,
            day: days.max().map(String::from),
            sides,
        }
    }
}

impl Side {
    fn of(variant: &VariantResults) -> Self {
        // A boot that missed an expectation did not measure what its name says.
        let boots = || variant.boots.iter().filter(|boot| boot.unmet.is_none());
        let joined = |read: fn(&BootResults) -> Option<&String>| {
            let values = BTreeSet::from_iter(boots().filter_map(read).map(String::as_str));
            (!values.is_empty()).then(|| Vec::from_iter(values).join(" and "))
        };
        let rows = boots()
            .flat_map(|boot| &boot.measurements)
            .filter(|row| row.value.is_some());
        let (mut values, mut left_out) = (Vec::new(), Vec::new());
        for rows in group::in_order(rows.map(|row| ((&row.test, row.copies), row))) {
            let (first, all) = (
                rows[0],
                Vec::from_iter(rows.iter().filter_map(|row| row.value)),
            );
            match all.iter().all(|&value| value > 0.0)
                && rows.iter().all(|row| row.unit == first.unit)
            {
                false => left_out.push(row_name(&first.test, first.copies)),
                true => values.push(Value {
                    test: first.test.clone(),
                    copies: first.copies,
                    unit: first.unit.clone(),
                    better: first.better.or(Better::of_unit(&first.unit)),
                    revision: first.revision,
                    value: typical(&all),
                }),
            }
        }
        let hash = joined(|boot| boot.kernel_hash.as_ref());
        Self {
            name: variant.name.clone(),
            kernel: [
                joined(|boot| boot.state.get(RELEASE)),
                joined(|boot| boot.state.get(BUILD)),
                hash.map(|hash| hash.chars().take(12).collect()),
            ],
            circumstances: Circumstances {
                aspects: ASPECTS.map(|(_, read)| joined(read)),
                memory_mib: boots().find_map(BootResults::memory_mib),
            },
            values,
            left_out,
            is_emulated: boots()
                .any(|boot| matches!(boot.accel.as_deref(), Some("tcg" | "icount"))),
        }
    }
}
