//! Did the command lines do what they were meant to?

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::state::{CMDLINE, PTI, PTI_EVIDENCE, SETTLED, TWEAK};

use crate::compare::grid::Grid;
use crate::compare::model::Variant;
use crate::compare::states::{is_whole, shown};
use crate::compare::warning::{Warning, WarningKind};
use crate::group;
use crate::words::some_of;

pub fn check(grid: &Grid, variants: &[Variant]) -> Vec<Warning> {
    let setups = variants
        .iter()
        .zip(&grid.variants)
        .map(|(variant, results)| {
            let kernel = (results.boots.iter()).find_map(|boot| boot.kernel_hash.as_ref());
            let effects = variant.state.iter().filter(|(key, _)| is_effect(key));
            ((kernel, Vec::from_iter(effects)), variant)
        });
    let alike = group::by_key(setups.filter(|(_, variant)| variant.state.contains_key(CMDLINE)));
    let shared = alike.values().filter(|group| group.len() > 1);
    let same = shared.map(|group| same_state(group));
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

fn same_state(group: &[&Variant]) -> Warning {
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
        return WarningKind::SameSetup.says(format!(
            "{names} had the same kernel release and build, the same command line and the same state."
        ));
    }
    let about_pti = differing.iter().any(|word| word.contains("pti"));
    let sure = is_whole(&group[0].state) || (about_pti && group[0].state.contains_key(PTI));
    let kind = if sure {
        WarningKind::SameState
    } else {
        WarningKind::SameAsFarAsKnown
    };
    kind.says(format!(
        "{names} were found in the same state (pti={}), although their command lines differ in {}.",
        shown(&group[0].state, PTI),
        some_of(differing.iter().map(|word| format!("`{word}`"))),
    ))
}

fn pti_not_as_asked(variant: &Variant) -> Option<Warning> {
    let found = variant.state.get(PTI)?;
    parameters(variant).find_map(|word| {
        let contrary = match word {
            "nopti" | "pti=off" | "kpti=0" | "kpti=off" => "on",
            "pti=on" | "kpti=1" | "kpti=on" => "off",
            _ => return None,
        };
        found.iter().any(|state| state == contrary).then(|| {
            WarningKind::PtiNotAsAsked.says(format!(
                "{} was booted with `{word}`, but PTI was {contrary}.",
                variant.name
            ))
        })
    })
}
