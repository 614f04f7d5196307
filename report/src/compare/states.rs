//! What the guests found, gathered over each variant's boots.

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::state::{CMDLINE, READING};

use super::Variant;
use super::grid::Grid;
use crate::results::VariantResults;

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

pub fn variants(grid: &Grid) -> Vec<Variant> {
    (grid.variants.iter())
        .map(|variant| Variant {
            name: variant.name.clone(),
            boots: (variant.boots.iter())
                .filter(|boot| {
                    boot.measurements
                        .iter()
                        .any(|measurement| measurement.value.is_some())
                })
                .count(),
            state: found(variant),
        })
        .collect()
}

/// The keys in which states differ. A variant without any state differs from none.
pub fn differences<'a>(states: impl IntoIterator<Item = &'a Found>) -> Vec<String> {
    let states: Vec<_> = states
        .into_iter()
        .filter(|state| !state.is_empty())
        .collect();
    let keys: BTreeSet<_> = states.iter().flat_map(|state| state.keys()).collect();
    (keys.into_iter())
        .filter(|key| {
            states
                .iter()
                .any(|state| state.get(*key) != states[0].get(*key))
        })
        .cloned()
        .collect()
}

pub fn shown(state: &Found, key: &str) -> String {
    state
        .get(key)
        .map_or("(not reported)".into(), |values| values.join(" or "))
}
