//! What counted events would cost on real CPUs.

use bootbench_record::profile::event::{
    BUFFER_CLEAR, LFENCE, PAGE_TABLE_SWITCH, RETPOLINE, RETURN_STACK_FILL, STRING_STEP,
};

use super::model::{Estimate, Kind, Line, Section};

pub const SOURCE: &str = "Jonathan Behrens's thesis (MIT, 2022)";

/// Timer ticks and the scheduler's choices move a count by less than this part of it.
const LEAST_CHANGE: f64 = 0.01;

const EVENTS: [&str; 5] = [
    PAGE_TABLE_SWITCH,
    BUFFER_CLEAR,
    RETPOLINE,
    RETURN_STACK_FILL,
    LFENCE,
];

/// Cycles for each of `EVENTS`, from `SOURCE`. 0 where the CPU does not run that mitigation: from
/// Cascade Lake on, Linux takes enhanced IBRS in place of retpolines.
type Costs = &'static [(&'static str, [u16; 5])];
const INTEL: Costs = &[
    ("Broadwell", [206, 610, 28, 130, 28]),
    ("Skylake", [191, 518, 19, 130, 20]),
    ("Cascade Lake", [0, 458, 0, 120, 15]),
    ("Ice Lake client", [0, 0, 0, 40, 8]),
    ("Ice Lake server", [0, 0, 0, 69, 13]),
];
const AMD: Costs = &[
    ("Zen", [0, 0, 25, 114, 48]),
    ("Zen 2", [0, 0, 14, 68, 4]),
    ("Zen 3", [0, 0, 13, 94, 30]),
];

fn has_changed(line: &&Line) -> bool {
    line.changed && line.difference.abs() >= LEAST_CHANGE * line.baseline_value
}

/// For an x86-64 guest whose CPU is called `cpu_model`. Its kernel chose the mitigations for that
/// maker's CPUs, so only those are priced. Leaves out the ones on which the change costs nothing.
pub fn estimates(section: &Section, cpu_model: &str) -> Vec<Estimate> {
    let added = EVENTS.map(|name| {
        let line = section.event(name).filter(has_changed);
        line.map_or(0.0, |line| line.difference)
    });
    let estimate = |&(cpu, costs): &(_, [u16; 5])| {
        let parts = costs
            .iter()
            .zip(added)
            .map(|(&cost, added)| f64::from(cost) * added);
        Estimate {
            cpu,
            cycles: parts.sum::<f64>().round(),
        }
    };
    let is_amd = ["AMD", "Hygon"]
        .iter()
        .any(|maker| cpu_model.contains(maker));
    let all = if is_amd { AMD } else { INTEL }.iter().map(estimate);
    all.filter(|estimate| estimate.cycles != 0.0).collect()
}

/// Empty if there is no estimate to mislead.
pub fn unpriced(section: &Section) -> Vec<String> {
    let changed = section.of_kind(Kind::Event).filter(has_changed);
    let is_told = |name: &&str| {
        !section.estimated_cycles.is_empty() && !EVENTS.contains(name) && *name != STRING_STEP
    };
    let names = changed.map(|line| line.name.as_str()).filter(is_told);
    names.map(String::from).collect()
}
