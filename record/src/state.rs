//! What the guest found the machine to be. `docs/state.md` explains each key.

use std::collections::BTreeMap;

/// A key that the kernel or machine does not offer is absent.
pub type State = BTreeMap<String, String>;

/// A constant for each key, and the list of them all.
macro_rules! plain_keys {
    ($($(#[$doc:meta])* $name:ident = $key:literal;)+) => {
        $($(#[$doc])* pub const $name: &str = $key;)+
        const PLAIN_KEYS: &[&str] = &[$($name),+];
    };
}

plain_keys! {
    RELEASE = "release";
    BUILD = "build";
    CMDLINE = "cmdline";
    ARCH = "arch";
    /// `on`, `off` or `unknown`.
    PTI = "pti";
    PTI_EVIDENCE = "pti.evidence";
    PREEMPT = "preempt";
    /// `none`, `integrity` or `confidentiality`.
    LOCKDOWN = "lockdown";
    CPU_MODEL = "cpu.model";
    MICROCODE = "cpu.microcode";
    PCID = "cpu.pcid";
    CPUS_PRESENT = "cpus.present";
    CPUS_ONLINE = "cpus.online";
    CPUS_ISOLATED = "cpus.isolated";
    SMT = "smt";
    GOVERNOR = "governor";
    CLOCKSOURCE = "clocksource";
    HUGE_PAGES = "thp";
    HYPERVISOR = "hypervisor";
    /// `kvm`, `tcg`, `icount`, `none` on bare metal, or `unknown`.
    ACCEL = "accel";
    /// The file system under the file tests.
    SCRATCH = "scratch";
    /// `yes` if the machine went quiet before the limit, else `no`.
    SETTLED = "settled";
}

/// Followed by the name of a file in sysfs's `vulnerabilities` folder.
pub const VULNERABILITY: &str = "vuln.";
/// Followed by the name of a quieting step; the value is its outcome.
pub const TWEAK: &str = "tweak.";
/// Followed by the name of a reading, such as a temperature. Readings differ from boot to boot, so
/// they never count as a difference between variants.
pub const READING: &str = "reading.";
/// Usable memory in MiB. What the kernel keeps for itself varies, so it is a reading.
pub const MEMORY: &str = "reading.memory_mib";

pub fn is_key(key: &str) -> bool {
    PLAIN_KEYS.contains(&key)
        || [VULNERABILITY, TWEAK, READING].iter().any(|prefix| {
            key.strip_prefix(prefix)
                .is_some_and(|rest| !rest.is_empty())
        })
}

/// Every key, for a message to a user who misspelt one.
pub fn key_list() -> String {
    format!(
        "{}, {VULNERABILITY}NAME, {TWEAK}NAME",
        PLAIN_KEYS.join(", ")
    )
}
