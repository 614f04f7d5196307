//! The switches of the CPU's mitigations. A kernel that lacks one ignores it, and its state then
//! shows that nothing changed.

use crate::params;

pub struct Switch {
    /// Files in sysfs's `vulnerabilities` folder, or the key `pti`. The active ones name the variant.
    pub covers: &'static [&'static str],
    pub words: &'static str,
}

const fn switch(covers: &'static [&'static str], words: &'static str) -> Switch {
    Switch { covers, words }
}

/// It is unknown before Linux 5.2, and leaves KPTI on under KASLR on arm64.
pub const ALL_OFF: &str = "mitigations=off";

/// Shown inside the `spectre_v2` file, not in files of their own.
pub const BHI: &str = "spectre_bhi";
pub const BHB: &str = "spectre_bhb";

pub const X86: &[Switch] = &[
    switch(&["pti"], "nopti"),
    switch(&["spectre_v1"], "nospectre_v1"),
    switch(&["spectre_v2"], "nospectre_v2 spectre_v2_user=off"),
    switch(&[BHI], "spectre_bhi=off"),
    switch(&["spec_store_bypass"], "spec_store_bypass_disable=off"),
    switch(&["l1tf"], "l1tf=off"),
    // These four share one clearing of CPU buffers, which stays on while any of them is.
    switch(
        &[
            "mds",
            "tsx_async_abort",
            "mmio_stale_data",
            "reg_file_data_sampling",
        ],
        "mds=off tsx_async_abort=off mmio_stale_data=off reg_file_data_sampling=off",
    ),
    switch(&["srbds"], "srbds=off"),
    switch(&["retbleed"], "retbleed=off"),
    switch(&["spec_rstack_overflow"], "spec_rstack_overflow=off"),
    switch(&["gather_data_sampling"], "gather_data_sampling=off"),
    switch(
        &["indirect_target_selection"],
        "indirect_target_selection=off",
    ),
    switch(&["tsa"], "tsa=off"),
    switch(&["vmscape"], "vmscape=off"),
];

pub const ARM64: &[Switch] = &[
    switch(&["pti"], "kpti=0"),
    switch(&["spectre_v2"], "nospectre_v2"),
    switch(&[BHB], "nospectre_bhb"),
    switch(&["spec_store_bypass"], "ssbd=force-off"),
];

pub(super) fn words() -> impl Iterator<Item = &'static str> {
    let switches = X86.iter().chain(ARM64);
    (switches.flat_map(|switch| switch.words.split(' '))).chain([ALL_OFF])
}

/// Whether `word` chooses a mitigation, as `pti=on` and `nospectre_v2` do.
pub fn is_chosen_by(word: &str) -> bool {
    let stem = |word| params::name(word).trim_start_matches("no");
    words().any(|own| stem(own) == stem(word))
}
