//! The switches of the kernel's own hardening and accounting. The security modules are not among
//! them, since their words depend on the modules that a kernel has.

use crate::params;

/// The value of a switch's key.
pub const ON: &str = "on";
pub const OFF: &str = "off";

/// The parameter that lists the security modules.
pub const LSM: &str = "lsm";

#[derive(PartialEq)]
pub struct Switch {
    /// Its variant is `no-NAME`.
    pub name: &'static str,
    /// The key of the state that shows it.
    pub key: &'static str,
    /// The word that turns it on, which is empty if it needs none. `None` for one that is billed only
    /// where it is on already: no one runs a debugging aid by accident, and its cost would hide the others.
    pub on: Option<&'static str>,
    pub off: &'static str,
    /// Where only the kernel's memory shows it: the static keys, each with whether it is set when the
    /// switch is on. A kernel has one of them.
    pub static_keys: &'static [(&'static str, bool)],
}

const fn switch(name: &'static str, on: &'static str, off: &'static str) -> Switch {
    Switch {
        on: Some(on),
        ..if_found_on(name, off)
    }
}

const fn if_found_on(name: &'static str, off: &'static str) -> Switch {
    Switch {
        name,
        key: name,
        on: None,
        off,
        static_keys: &[],
    }
}

pub const INIT_ON_ALLOC: Switch = switch("init_on_alloc", "init_on_alloc=1", "init_on_alloc=0");
pub const INIT_ON_FREE: Switch = switch("init_on_free", "init_on_free=1", "init_on_free=0");
pub const SLAB_NOMERGE: Switch = switch("slab_nomerge", "slab_nomerge", "slab_merge");
pub const SHUFFLE: Switch = switch(
    "page_alloc.shuffle",
    "page_alloc.shuffle=1",
    "page_alloc.shuffle=0",
);
pub const KFENCE: Switch = switch(
    "kfence",
    "kfence.sample_interval=100",
    "kfence.sample_interval=0",
);
pub const AUDIT: Switch = switch("audit", "audit=1", "audit=0");
pub const PSI: Switch = switch("psi", "psi=1", "psi=0");
/// Whether the tests are charged for the kernel's memory, which they never are in the root cgroup.
pub const KMEM: Switch = Switch {
    key: "cgroup.kmem",
    ..switch("cgroup.memory", "", "cgroup.memory=nokmem")
};
pub const RANDMAPS: Switch = if_found_on("randmaps", "norandmaps");
/// The old spelling is the one that every kernel takes.
pub const SLAB_DEBUG: Switch = if_found_on("slab_debug", "slub_debug=-");
pub const MEM_PROFILING: Switch = if_found_on("mem_profiling", "sysctl.vm.mem_profiling=0");
pub const SCHEDSTATS: Switch = if_found_on("schedstats", "schedstats=disable");
pub const DELAYACCT: Switch = if_found_on("delayacct", "sysctl.kernel.task_delayacct=0");

pub const SWITCHES: &[Switch] = &[
    INIT_ON_ALLOC,
    INIT_ON_FREE,
    Switch {
        // Linux 6.15 turned the key round.
        static_keys: &[
            ("bypass_usercopy_checks", false),
            ("validate_usercopy_range", true),
        ],
        ..switch(
            "hardened_usercopy",
            "hardened_usercopy=on",
            "hardened_usercopy=off",
        )
    },
    Switch {
        static_keys: &[("randomize_kstack_offset", true)],
        ..switch(
            "randomize_kstack_offset",
            "randomize_kstack_offset=on",
            "randomize_kstack_offset=off",
        )
    },
    SLAB_NOMERGE,
    SHUFFLE,
    Switch {
        static_keys: &[("page_table_check_disabled", false)],
        ..switch(
            "page_table_check",
            "page_table_check=on",
            "page_table_check=off",
        )
    },
    KFENCE,
    AUDIT,
    PSI,
    KMEM,
    RANDMAPS,
    Switch {
        static_keys: &[("_page_poisoning_enabled", true)],
        ..if_found_on("page_poison", "page_poison=0")
    },
    SLAB_DEBUG,
    MEM_PROFILING,
    SCHEDSTATS,
    DELAYACCT,
];

pub fn named(name: &str) -> Option<&'static Switch> {
    SWITCHES.iter().find(|switch| switch.name == name)
}

/// Whether only the kernel's memory shows `key`. Such a key has the name of its parameter.
pub fn is_in_static_key(key: &str) -> bool {
    named(key).is_some_and(|switch| !switch.static_keys.is_empty())
}

/// Whether only the kernel's memory shows what a word of `cmdline` did.
pub fn needs_static_keys(cmdline: &str) -> bool {
    params::for_kernel(cmdline).any(|word| is_in_static_key(&params::plain_name(&word)))
}
