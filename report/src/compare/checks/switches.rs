//! Did the command lines do what they were meant to?

use std::collections::BTreeMap;

use bootbench_record::inside::Inside;
use bootbench_record::state::{CMDLINE, CMDLINE_UNKNOWN, INSIDE, PTI};
use bootbench_record::switches::hardening::KMEM;
use bootbench_record::switches::is_own_word;

use crate::compare::grid::Grid;
use crate::compare::model::Variant;
use crate::compare::parameters::{self, is_effect};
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
    let mut warnings = parameters::unknown_words(variants);
    warnings.extend(shared.filter_map(|group| same_state(group)));
    warnings.extend(variants.iter().filter_map(pti_not_as_asked));
    warnings
}

/// Of variants that were found in one state.
fn same_state(group: &[&Variant]) -> Option<Warning> {
    let names = some_of(group.iter().map(|variant| &variant.name));
    let mut asked: BTreeMap<_, usize> = BTreeMap::new();
    for word in group.iter().flat_map(|own| parameters::words(&own.state)) {
        *asked.entry(word).or_default() += 1;
    }
    asked.retain(|_, variants| *variants < group.len());
    let mut differing: Vec<_> = asked.into_keys().collect();
    if differing.is_empty() {
        return Some(WarningKind::SameSetup.says(format!(
            "{names} had the same kernel release and build, the same command line and the same state."
        )));
    }
    let (state, states) = (&group[0].state, || group.iter().map(|own| &own.state));
    let tells_what_was_taken = states().all(|state| state.contains_key(CMDLINE_UNKNOWN));
    let is_misspelt = |word: &&str| {
        !is_own_word(word) && states().any(|state| parameters::is_unknown(word, state))
    };
    if differing.iter().any(is_misspelt) {
        differing.retain(is_misspelt);
    } else if let Some(excuse) = tells_what_was_taken
        .then(|| excuse(group, &differing))
        .flatten()
    {
        return Some(excuse);
    }
    let about_pti = differing.iter().any(|word| word.contains("pti"));
    let kind = if is_whole(state) || (about_pti && state.contains_key(PTI)) {
        WarningKind::SameState
    } else {
        WarningKind::SameAsFarAsKnown
    };
    let doubt = match tells_what_was_taken {
        true => "",
        false => " These results do not tell whether a word is misspelt.",
    };
    Some(kind.says(format!(
        "{names} were found in the same state (pti={}), although their command lines differ in {}.{doubt}",
        shown(state, PTI),
        quoted(&differing),
    )))
}

/// Why the `differing` words, which are spelt right, need not show in the state.
fn excuse(group: &[&Variant], differing: &[&str]) -> Option<Warning> {
    let (names, state) = (some_of(group.iter().map(|own| &own.name)), &group[0].state);
    if differing == [KMEM.off] && shown(state, INSIDE) == Inside::Bare.as_str() {
        return Some(WarningKind::OutsideCgroup.says(format!(
            "`{}` changes nothing in the root cgroup, where the tests of {names} ran.",
            KMEM.off
        )));
    }
    let is_unrecorded = |word: &&str| {
        !parameters::is_recorded(word, state)
            && !group
                .iter()
                .any(|own| parameters::is_untaken(word, &own.state))
    };
    let unrecorded = Vec::from_iter(differing.iter().copied().filter(is_unrecorded));
    (!unrecorded.is_empty()).then(|| {
        WarningKind::UnrecordedEffect.says(format!(
            "The kernel took {}, whose effect the state of {names} does not record.",
            quoted(&unrecorded)
        ))
    })
}

fn quoted(words: &[&str]) -> String {
    some_of(words.iter().map(|word| format!("`{word}`")))
}

fn pti_not_as_asked(variant: &Variant) -> Option<Warning> {
    let found = variant.state.get(PTI)?;
    parameters::words(&variant.state)
        .into_iter()
        .find_map(|word| {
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
