//! Whether page-table isolation is on. sysfs says "Not affected" on a CPU that needs none, even
//! when it was forced on, so that file can prove `on` and never `off`.

use bootbench_record::release;

use super::cpus::CpuInfo;
use crate::{files, mounts};

/// Of x86, of arm64, and of Red Hat's backports.
const LOG_LINES: [&str; 4] = [
    "page tables isolation: enabled",
    "detected: Kernel page table isolation",
    "x86/pti: Unmapping kernel while in userspace",
    "Kernel page table isolation enabled",
];

/// Red Hat's kernels from before mainline's PTI have a switch in debugfs, and some no other sign.
pub fn red_hat_switch(running: &str, hosted: bool) -> Option<String> {
    const DEBUGFS: &str = "/sys/kernel/debug";
    if !hosted && release::version(running) < (4, 15) {
        let _then_there_is_no_switch = mounts::mount_on("debugfs", DEBUGFS, "debugfs");
    }
    files::text(format!("{DEBUGFS}/x86/pti_enabled"))
}

/// `on`, `off` or `unknown`, and the evidence.
pub fn judge(
    arch: &str,
    cpuinfo: &CpuInfo,
    log: &str,
    meltdown: Option<&str>,
    switch: Option<&str>,
) -> (&'static str, &'static str) {
    let logged = |text| log.contains(text);
    // The backports to Linux 4.9 and earlier called it kaiser.
    let flagged = cpuinfo.has_flag("pti").max(cpuinfo.has_flag("kaiser"));
    if let Some(switch @ ("0" | "1")) = switch {
        let state = if switch == "1" { "on" } else { "off" };
        (state, "debugfs's x86/pti_enabled says so")
    } else if flagged == Some(true) {
        ("on", "/proc/cpuinfo has the pti flag")
    } else if LOG_LINES.into_iter().any(logged) {
        ("on", "the kernel log says so")
    } else if meltdown.is_some_and(|text| text.starts_with("Mitigation: PTI")) {
        ("on", "sysfs names it as the Meltdown mitigation")
    } else if flagged == Some(false) {
        ("off", "/proc/cpuinfo has no pti flag")
    } else if arch == "aarch64" && logged("Linux version ") {
        ("off", "the whole kernel log does not mention it")
    } else if arch.starts_with("armv") && arch != "armv8l" {
        ("off", "32-bit ARM kernels have none")
    } else {
        ("unknown", "the start of the kernel log cannot be read")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(arch: &str, cpuinfo: &str, log: &str) -> &'static str {
        judge(
            arch,
            &CpuInfo(cpuinfo.into()),
            log,
            Some("Not affected"),
            None,
        )
        .0
    }

    #[test]
    fn x86_goes_by_the_flag() {
        assert_eq!(state("x86_64", "flags\t: fpu pti", ""), "on");
        assert_eq!(state("x86_64", "flags\t: fpu kaiser", ""), "on");
        assert_eq!(state("x86_64", "flags\t: fpu optimal", ""), "off");
    }

    #[test]
    fn red_hats_backports_go_by_their_switch_or_their_log() {
        for line in &LOG_LINES[2..] {
            assert_eq!(state("x86_64", "flags\t: fpu", line), "on");
        }
        for (flags, switch, expected) in [("fpu", "1", "on"), ("pti", "0", "off")] {
            let cpuinfo = CpuInfo(format!("flags: {flags}"));
            assert_eq!(
                judge("x86_64", &cpuinfo, "", None, Some(switch)).0,
                expected
            );
        }
    }

    #[test]
    fn arm64_is_off_only_if_the_whole_log_was_seen() {
        let detected = "CPU features: detected: Kernel page table isolation (KPTI)";
        assert_eq!(state("aarch64", "", detected), "on");
        assert_eq!(state("aarch64", "", "Linux version 6.1"), "off");
        assert_eq!(state("aarch64", "", "later lines"), "unknown");
    }
}
