//! What counted events would cost on real CPUs.

use bootbench_record::profile::event::{
    BUFFER_CLEAR, LFENCE, PAGE_TABLE_SWITCH, RETPOLINE, RETURN_STACK_FILL,
};

use super::model::{Estimate, Section};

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

/// Cycles for each of `EVENTS`, from `SOURCE`. 0 where the CPU does not need that mitigation.
const COSTS: [(&str, [u16; 5]); 8] = [
    ("Broadwell", [206, 610, 28, 130, 28]),
    ("Skylake", [191, 518, 19, 130, 20]),
    ("Cascade Lake", [0, 458, 49, 120, 15]),
    ("Ice Lake client", [0, 0, 21, 40, 8]),
    ("Ice Lake server", [0, 0, 50, 69, 13]),
    ("Zen", [0, 0, 25, 114, 48]),
    ("Zen 2", [0, 0, 14, 68, 4]),
    ("Zen 3", [0, 0, 13, 94, 30]),
];

/// For an x86-64 guest. Leaves out the CPUs on which the change costs nothing.
pub fn estimates(section: &Section) -> Vec<Estimate> {
    let added = EVENTS.map(|name| {
        let line = section.event(name).filter(|line| {
            line.changed && line.difference.abs() >= LEAST_CHANGE * line.baseline_value
        });
        line.map_or(0.0, |line| line.difference)
    });
    let estimate = |(cpu, costs): (_, [u16; 5])| {
        let parts = costs
            .iter()
            .zip(added)
            .map(|(&cost, added)| f64::from(cost) * added);
        Estimate {
            cpu,
            cycles: parts.sum::<f64>().round(),
        }
    };
    let all = COSTS.into_iter().map(estimate);
    all.filter(|estimate| estimate.cycles != 0.0).collect()
}
