//! What the guest found the machine to be. `docs/state.md` explains each key.

use std::collections::BTreeMap;

use crate::switches::hardening;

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
    /// The words of the command line that the kernel did not know or refused, or `none`.
    CMDLINE_UNKNOWN = "cmdline.unknown";
    /// Those that are for a module which was not loaded, or for a program. Absent if there are none.
    CMDLINE_UNUSED = "cmdline.unused";
    ARCH = "arch";
    /// `on`, `off` or `unknown`.
    PTI = "pti";
    PTI_EVIDENCE = "pti.evidence";
    PREEMPT = "preempt";
    /// `none`, `integrity` or `confidentiality`.
    LOCKDOWN = "lockdown";
    /// The security modules that are active, parted by commas.
    LSM = "lsm";
    /// Where the tests ran: `bare`, `service` or `container`.
    INSIDE = "inside";
    /// The controllers of their cgroup, parted by spaces.
    CONTROLLERS = "inside.controllers";
    /// `yes` if the random generator is seeded, as on any running system, else `no`.
    RANDOM_SEEDED = "random.seeded";
    /// The words of the command line that were given to a loaded module, or that kept one out.
    MODULE_PARAMETERS = "module.parameters";
    CPU_MODEL = "cpu.model";
    /// The features of the chosen CPU model that QEMU could not give, parted by spaces.
    CPU_MISSING = "cpu.missing";
    MICROCODE = "cpu.microcode";
    PCID = "cpu.pcid";
    /// How many CPUs the virtual machine has, if more than one.
    CPUS_GIVEN = "cpus.given";
    CPUS_PRESENT = "cpus.present";
    CPUS_ONLINE = "cpus.online";
    CPUS_ISOLATED = "cpus.isolated";
    /// Those that copies are dealt to, in order.
    CPUS_USED = "cpus.used";
    CPUS_CORES = "cpus.cores";
    /// A list of CPUs for each, parted by spaces.
    CPUS_SOCKETS = "cpus.sockets";
    CPUS_NODES = "cpus.nodes";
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
/// By the guest's own clock, for boots that no host saw.
pub const DATE: &str = "reading.date";

/// The value of a list with nothing in it.
pub const NONE: &str = "none";

fn plain_keys() -> impl Iterator<Item = &'static str> {
    let of_switches = hardening::SWITCHES.iter().map(|switch| switch.key);
    PLAIN_KEYS.iter().copied().chain(of_switches)
}

pub fn is_key(key: &str) -> bool {
    plain_keys().any(|own| own == key)
        || [VULNERABILITY, TWEAK, READING].iter().any(|prefix| {
            key.strip_prefix(prefix)
                .is_some_and(|rest| !rest.is_empty())
        })
}

/// Every key, for a message to a user who misspelt one.
pub fn key_list() -> String {
    format!(
        "{}, {VULNERABILITY}NAME, {TWEAK}NAME",
        Vec::from_iter(plain_keys()).join(", ")
    )
}

/// Whether the text of a vulnerability's file tells of a defence that is running, and that a boot
/// parameter turns off. `Vulnerable: ` mostly goes on to name one that is not enough.
pub fn names_a_defence(text: &str) -> bool {
    const IDLE: [&str; 3] = ["No microcode", "Microcode", "__user pointer"];
    let names_one = |rest: &str| !IDLE.iter().any(|start| rest.starts_with(start));
    text.starts_with("Mitigation") || text.strip_prefix("Vulnerable: ").is_some_and(names_one)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The texts are those of Linux 6.12.
    #[test]
    fn a_defence_that_is_not_enough_still_runs() {
        let running = [
            "Mitigation: PTI",
            "Vulnerable: Safe RET, no microcode",
            "Vulnerable: eIBRS with unprivileged eBPF",
            "Vulnerable: LFENCE",
            "Vulnerable: Clear CPU buffers attempted, no microcode",
            "Vulnerable: Unprivileged eBPF enabled",
        ];
        let idle = [
            "Not affected",
            "Vulnerable",
            "Vulnerable; IBPB: disabled; PBRSB-eIBRS: Not affected",
            "Vulnerable: No microcode",
            "Vulnerable: Microcode, no safe RET",
            "KVM: Mitigation: VMX disabled",
        ];
        assert!(running.into_iter().all(names_a_defence));
        assert!(!idle.into_iter().any(names_a_defence));
    }
}
