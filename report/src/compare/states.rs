//! What the guests found, gathered over each variant's boots.

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::state::{ARCH, CMDLINE, READING};

use super::Variant;
use super::grid::Grid;
use crate::results::{BootResults, VariantResults};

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

/// Whether a state says anything about `key`, if only that the kernel does not offer it.
pub fn covers(state: &Found, key: &str) -> bool {
    is_whole(state) || state.contains_key(key)
}

/// The keys in which states are known to differ.
pub fn differences<'a>(states: impl IntoIterator<Item = &'a Found>) -> Vec<String> {
    let states: Vec<_> = states.into_iter().collect();
    let keys: BTreeSet<_> = states.iter().flat_map(|state| state.keys()).collect();
    let differs = |key: &&String| {
        let mut known = states
            .iter()
            .filter(|state| covers(state, key))
            .map(|state| state.get(*key));
        let first = known.next();
        known.any(|other| Some(other) != first)
    };
    keys.into_iter().filter(differs).cloned().collect()
}

pub fn shown(state: &Found, key: &str) -> String {
    state
        .get(key)
        .map_or("(not reported)".into(), |values| values.join(" or "))
}
