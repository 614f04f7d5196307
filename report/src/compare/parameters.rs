//! What the variants' states say of the words on their command lines.

use std::collections::BTreeSet;

use bootbench_record::state::{
    CMDLINE, CMDLINE_UNKNOWN, CMDLINE_UNUSED, CPUS_ISOLATED, CPUS_ONLINE, HUGE_PAGES, LSM, PTI,
    PTI_EVIDENCE, SETTLED, TWEAK,
};
use bootbench_record::switches::{hardening, mitigations};
use bootbench_record::{params, switches};

use super::model::Variant;
use super::states::StateValues;
use super::warning::{Warning, WarningKind};
use crate::group;
use crate::words::some_of;

/// Parameters, and whole words, whose effect a key of another name shows. Other keys are named after
/// their parameter, without its `no`.
const SHOWN_BY: [(&str, &str); 13] = [
    ("apparmor", LSM),
    ("security", LSM),
    ("selinux", LSM),
    ("isolcpus", CPUS_ISOLATED),
    ("maxcpus", CPUS_ONLINE),
    ("nr_cpus", CPUS_ONLINE),
    ("transparent_hugepage", HUGE_PAGES),
    ("slab_merge", hardening::SLAB_NOMERGE.key),
    ("slub_merge", hardening::SLAB_NOMERGE.key),
    ("slub_nomerge", hardening::SLAB_NOMERGE.key),
    (hardening::KMEM.off, hardening::KMEM.key),
    (hardening::KFENCE.off, hardening::KFENCE.key),
    (hardening::SLAB_DEBUG.off, hardening::SLAB_DEBUG.key),
];

/// Whether a key tells what the kernel did, not what it was asked or how the boot went.
pub fn is_effect(key: &str) -> bool {
    let others = [
        CMDLINE,
        CMDLINE_UNKNOWN,
        CMDLINE_UNUSED,
        PTI_EVIDENCE,
        SETTLED,
    ];
    !others.contains(&key) && !key.starts_with(TWEAK)
}

fn listed<'a>(state: &'a StateValues, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let lines = state.get(key).into_iter().flatten();
    lines.flat_map(|line| line.split_whitespace())
}

pub fn words(state: &StateValues) -> BTreeSet<&str> {
    listed(state, CMDLINE).collect()
}

/// The words that the kernel did not know, or refused.
fn unknown(state: &StateValues) -> impl Iterator<Item = &str> {
    let words = words(state);
    listed(state, CMDLINE_UNKNOWN).filter(move |word| words.contains(word))
}

pub fn is_unknown(word: &str, state: &StateValues) -> bool {
    unknown(state).any(|own| own == word)
}

/// Whether the state shows that neither the kernel nor a module took `word`.
pub fn is_untaken(word: &str, state: &StateValues) -> bool {
    is_unknown(word, state) || listed(state, CMDLINE_UNUSED).any(|own| own == word)
}

/// Whether the state would show it if `word` had an effect.
pub fn is_recorded(word: &str, state: &StateValues) -> bool {
    let name = params::plain_name(word);
    let aliases = SHOWN_BY
        .iter()
        .filter(|(own, _)| *own == name || *own == word);
    let of_mitigation = mitigations::is_chosen_by(word).then_some(PTI);
    let mut keys = (aliases.map(|(_, key)| *key).chain(of_mitigation))
        .chain([name.as_str(), name.trim_start_matches("no")]);
    keys.any(|key| is_effect(key) && state.contains_key(key))
}

/// Names each word that a kernel did not know.
pub fn unknown_words(variants: &[Variant]) -> Vec<Warning> {
    let found = (variants.iter())
        .flat_map(|variant| unknown(&variant.state).map(|word| (word, &variant.name)));
    let judging = variants
        .iter()
        .filter(|variant| variant.state.contains_key(CMDLINE_UNKNOWN));
    let taken: BTreeSet<_> = judging
        .flat_map(|variant| {
            let unknown = BTreeSet::from_iter(unknown(&variant.state));
            words(&variant.state)
                .into_iter()
                .filter(move |word| !unknown.contains(word))
        })
        .collect();
    let warning = |(word, mut names): (&str, Vec<_>)| {
        names.dedup();
        let names = some_of(names);
        // Another kernel may show that it is spelt right.
        match taken.contains(word) || switches::is_own_word(word) {
            true => WarningKind::LackingParameter.says(format!(
                "The kernel of {names} lacks `{word}`, and ignored it."
            )),
            false => WarningKind::UnknownParameter.says(format!(
                "The kernel of {names} does not know `{word}`, and ignored it."
            )),
        }
    };
    group::by_key(found).into_iter().map(warning).collect()
}
