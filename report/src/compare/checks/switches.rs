//! Did the command lines do what they were meant to?

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::state::{CMDLINE, PTI, PTI_EVIDENCE, SETTLED, TWEAK};

use crate::compare::grid::Grid;
use crate::compare::states::{is_whole, shown};
use crate::compare::{Remark, Variant, Warning};
use crate::render::words::some_of;

pub fn check(grid: &Grid, variants: &[Variant]) -> Vec<Remark> {
    let mut alike: BTreeMap<_, Vec<&Variant>> = BTreeMap::new();
    for (variant, results) in variants.iter().zip(&grid.variants) {
        let kernel = results
            .boots
            .iter()
            .find_map(|boot| boot.kernel_hash.as_ref());
        let effects: Vec<_> = variant
            .state
            .iter()
            .filter(|(key, _)| is_effect(key))
            .collect();
        if variant.state.contains_key(CMDLINE) {
            alike.entry((kernel, effects)).or_default().push(variant);
        }
    }
    let same = alike
        .values()
        .filter(|group| group.len() > 1)
        .map(|group| same_state(group));
    same.chain(variants.iter().filter_map(pti_not_as_asked))
        .collect()
}

/// Whether a key tells what the kernel did, not what it was asked or how the boot went.
fn is_effect(key: &str) -> bool {
    ![CMDLINE, PTI_EVIDENCE, SETTLED].contains(&key) && !key.starts_with(TWEAK)
}

fn parameters(variant: &Variant) -> impl Iterator<Item = &str> {
    let lines = variant.state.get(CMDLINE).into_iter().flatten();
    lines.flat_map(|line| line.split_whitespace())
}

fn same_state(group: &[&Variant]) -> Remark {
    let names = some_of(group.iter().map(|variant| &variant.name));
    let mut asked: BTreeMap<_, usize> = BTreeMap::new();
    for variant in group {
        for word in parameters(variant).collect::<BTreeSet<_>>() {
            *asked.entry(word).or_default() += 1;
        }
    }
    asked.retain(|_, variants| *variants < group.len());
    let differing: Vec<_> = asked.into_keys().collect();
    if differing.is_empty() {
        return Warning::SameSetup.says(format!(
            "{names} had the same kernel release and build, the same command line and the same state."
        ));
    }
    let about_pti = differing.iter().any(|word| word.contains("pti"));
    let sure = is_whole(&group[0].state) || (about_pti && group[0].state.contains_key(PTI));
    let kind = if sure {
        Warning::SameState
    } else {
        Warning::SameAsFarAsKnown
    };
    kind.says(format!(
        "{names} were found in the same state (pti={}), although their command lines differ in {}.",
        shown(&group[0].state, PTI),
        some_of(differing.iter().map(|word| format!("`{word}`"))),
    ))
}

fn pti_not_as_asked(variant: &Variant) -> Option<Remark> {
    let found = variant.state.get(PTI)?;
    parameters(variant).find_map(|word| {
        let contrary = match word {
            "nopti" | "pti=off" | "kpti=0" | "kpti=off" => "on",
            "pti=on" | "kpti=1" | "kpti=on" => "off",
            _ => return None,
        };
        found.iter().any(|state| state == contrary).then(|| {
            Warning::PtiNotAsAsked.says(format!(
                "{} was booted with `{word}`, but PTI was {contrary}.",
                variant.name
            ))
        })
    })
}
