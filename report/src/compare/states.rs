//! What the guests found, gathered over each variant's boots.

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::state::{ARCH, CMDLINE, CMDLINE_UNKNOWN, INSIDE, LSM, READING};
use bootbench_record::switches::hardening;
use bootbench_results::{BootResults, VariantResults};

use super::grid::Grid;
use super::model::Variant;
use crate::group;

pub const NOT_REPORTED: &str = "(not reported)";
/// How many values of one key are spelt out.
const MOST_SHOWN: usize = 8;

/// Each key with its distinct values, sorted.
pub type StateValues = BTreeMap<String, Vec<String>>;

pub fn values(variant: &VariantResults) -> StateValues {
    let state = variant.boots.iter().flat_map(|boot| &boot.state);
    let distinct: BTreeSet<_> = (state.filter(|(key, _)| !key.starts_with(READING)))
        .map(|(key, value)| match key.as_str() {
            CMDLINE => (key, kernel_parameters(value)),
            _ => (key, value.clone()),
        })
        .collect();
    group::by_key(
        distinct
            .into_iter()
            .map(|(key, value)| (key.clone(), value)),
    )
}

/// Our own parameters name the variant and the boot, and ask nothing of the kernel.
fn kernel_parameters(cmdline: &str) -> String {
    let words = cmdline.split_whitespace();
    Vec::from_iter(words.filter(|word| !word.starts_with("bootbench."))).join(" ")
}

pub fn measured_anything(boot: &BootResults) -> bool {
    boot.measurements
        .iter()
        .any(|measurement| measurement.value.is_some())
}

pub fn variants(grid: &Grid) -> Vec<Variant> {
    let boots = |side: usize, variant: &VariantResults| {
        let cases = grid.measured[side].iter().map(|&place| &grid.cases[place]);
        let counts = cases.filter_map(|case| Some(case.side(side)?.points.len()));
        match variant.boots.iter().any(|boot| boot.accepted) {
            // Each of a stored baseline's boots holds only some tests.
            true => counts.max().unwrap_or(0),
            false => variant
                .boots
                .iter()
                .filter(|boot| measured_anything(boot))
                .count(),
        }
    };
    (grid.variants.iter().enumerate())
        .map(|(side, variant)| Variant {
            name: variant.name.clone(),
            boots: boots(side, variant),
            state: values(variant),
        })
        .collect()
}

/// A results CSV without its `state` cells has only a few keys, and other tools' reports have fewer.
pub fn is_whole(state: &StateValues) -> bool {
    state.contains_key(ARCH)
}

/// The absence of any other key says nothing: older guests did not read it, or the kernel may not tell.
fn is_always_read(key: &str) -> bool {
    let is_of_switch = hardening::SWITCHES.iter().any(|switch| switch.key == key);
    !is_of_switch && ![CMDLINE_UNKNOWN, INSIDE, LSM].contains(&key)
}

/// The keys in which states are known to differ. A whole state that lacks a key says that the kernel
/// does not offer it; a part says nothing.
pub fn differences<'a>(states: impl IntoIterator<Item = &'a StateValues>) -> Vec<String> {
    let (mut keys, mut whole) = (BTreeMap::new(), 0);
    for state in states {
        whole += usize::from(is_whole(state));
        for (key, values) in state {
            let (first, differs, in_whole) = keys.entry(key).or_insert((values, false, 0));
            *differs |= *first != values;
            *in_whole += usize::from(is_whole(state));
        }
    }
    (keys.into_iter())
        .filter(|(key, (_, differs, in_whole))| {
            *differs || *in_whole < whole && is_always_read(key)
        })
        .map(|(key, _)| key.clone())
        .collect()
}

/// The same, for one key of two states.
pub fn differ_in([a, b]: [&StateValues; 2], key: &str) -> bool {
    let tells =
        |state: &StateValues| is_whole(state) && is_always_read(key) || state.contains_key(key);
    tells(a) && tells(b) && a.get(key) != b.get(key)
}

pub fn shown(state: &StateValues, key: &str) -> String {
    match state.get(key) {
        None => NOT_REPORTED.into(),
        Some(values) if values.len() <= MOST_SHOWN => values.join(" or "),
        Some(values) => {
            let (first, rest) = values.split_at(MOST_SHOWN);
            format!("{} or {} more", first.join(" or "), rest.len())
        }
    }
}
