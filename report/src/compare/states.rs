//! What the guests found, gathered over each variant's boots.

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::state::{ARCH, CMDLINE, READING};

use super::Variant;
use super::grid::Grid;
use bootbench_results::{BootResults, VariantResults};

pub const NOT_REPORTED: &str = "(not reported)";
/// How many values of one key are spelt out.
const MOST_SHOWN: usize = 8;

/// Each key with its distinct values, sorted.
pub type Found = BTreeMap<String, Vec<String>>;

pub fn found(variant: &VariantResults) -> Found {
    let mut found: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    for (key, value) in variant.boots.iter().flat_map(|boot| &boot.state) {
        if key == CMDLINE {
            // Our own parameters name the variant and the boot, and ask nothing of the kernel.
            let words = value
                .split_whitespace()
                .filter(|word| !word.starts_with("bootbench."));
            found
                .entry(key)
                .or_default()
                .insert(words.collect::<Vec<_>>().join(" "));
        } else if !key.starts_with(READING) {
            found.entry(key).or_default().insert(value.clone());
        }
    }
    found
        .into_iter()
        .map(|(key, values)| (key.clone(), Vec::from_iter(values)))
        .collect()
}

pub fn measured_anything(boot: &BootResults) -> bool {
    boot.measurements
        .iter()
        .any(|measurement| measurement.value.is_some())
}

pub fn variants(grid: &Grid) -> Vec<Variant> {
    (grid.variants.iter())
        .map(|variant| Variant {
            name: variant.name.clone(),
            boots: variant
                .boots
                .iter()
                .filter(|boot| measured_anything(boot))
                .count(),
            state: found(variant),
        })
        .collect()
}

/// A results CSV without its `state` cells has only a few keys, and other tools' reports have fewer.
pub fn is_whole(state: &Found) -> bool {
    state.contains_key(ARCH)
}

/// The keys in which states are known to differ. A whole state that lacks a key says that the kernel
/// does not offer it; a part says nothing.
pub fn differences<'a>(states: impl IntoIterator<Item = &'a Found>) -> Vec<String> {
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
        .filter(|(_, (_, differs, in_whole))| *differs || *in_whole < whole)
        .map(|(key, _)| key.clone())
        .collect()
}

/// The same, for one key of two states.
pub fn differ_in([a, b]: [&Found; 2], key: &str) -> bool {
    let tells = |state: &Found| is_whole(state) || state.contains_key(key);
    tells(a) && tells(b) && a.get(key) != b.get(key)
}

pub fn shown(state: &Found, key: &str) -> String {
    match state.get(key) {
        None => NOT_REPORTED.into(),
        Some(values) if values.len() <= MOST_SHOWN => values.join(" or "),
        Some(values) => {
            let (first, rest) = values.split_at(MOST_SHOWN);
            format!("{} or {} more", first.join(" or "), rest.len())
        }
    }
}
