//! What the guest found the machine to be. `docs/state.md` explains each key.

use std::collections::BTreeMap;

/// A key that the kernel or machine does not offer is absent.
pub type State = BTreeMap<String, String>;

pub const RELEASE: &str = "release";
pub const BUILD: &str = "build";
pub const CMDLINE: &str = "cmdline";
pub const ARCH: &str = "arch";
/// `on`, `off` or `unknown`.
pub const PTI: &str = "pti";
pub const PTI_EVIDENCE: &str = "pti.evidence";
/// Followed by the name of a file in sysfs's `vulnerabilities` folder.
pub const VULNERABILITY: &str = "vuln.";
pub const PREEMPT: &str = "preempt";
pub const CPU_MODEL: &str = "cpu.model";
pub const MICROCODE: &str = "cpu.microcode";
pub const PCID: &str = "cpu.pcid";
pub const CPUS_PRESENT: &str = "cpus.present";
pub const CPUS_ONLINE: &str = "cpus.online";
pub const CPUS_ISOLATED: &str = "cpus.isolated";
pub const SMT: &str = "smt";
pub const GOVERNOR: &str = "governor";
pub const CLOCKSOURCE: &str = "clocksource";
pub const HUGE_PAGES: &str = "thp";
pub const HYPERVISOR: &str = "hypervisor";
/// `kvm`, `tcg`, `icount`, `none` on bare metal, or `unknown`.
pub const ACCEL: &str = "accel";
/// The file system under the file tests.
pub const SCRATCH: &str = "scratch";
/// Followed by the name of a quieting step; the value is its outcome.
pub const TWEAK: &str = "tweak.";
/// Followed by the name of a reading, such as a temperature. Readings differ from boot to boot, so
/// they never count as a difference between variants.
pub const READING: &str = "reading.";
/// Usable memory in MiB. What the kernel keeps for itself varies, so it is a reading.
pub const MEMORY: &str = "reading.memory_mib";
/// `yes` if the machine went quiet before the limit, else `no`.
pub const SETTLED: &str = "settled";

const PLAIN_KEYS: [&str; 21] = [
    RELEASE,
    BUILD,
    CMDLINE,
    ARCH,
    PTI,
    PTI_EVIDENCE,
    PREEMPT,
    CPU_MODEL,
    MICROCODE,
    PCID,
    CPUS_PRESENT,
    CPUS_ONLINE,
    CPUS_ISOLATED,
    SMT,
    GOVERNOR,
    CLOCKSOURCE,
    HUGE_PAGES,
    HYPERVISOR,
    ACCEL,
    SCRATCH,
    SETTLED,
];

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
