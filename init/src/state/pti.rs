//! Whether page-table isolation is on. sysfs says "Not affected" on a CPU that needs none, even
//! when it was forced on, so that file can prove `on` and never `off`.

use super::cpus::CpuInfo;

/// `on`, `off` or `unknown`, and the evidence.
pub fn judge(
    arch: &str,
    cpuinfo: &CpuInfo,
    log: &str,
    meltdown: Option<&str>,
) -> (&'static str, &'static str) {
    let logged = |text| log.contains(text);
    // The backports to Linux 4.9 and earlier called it kaiser.
    let flagged = cpuinfo.has_flag("pti").max(cpuinfo.has_flag("kaiser"));
    if flagged == Some(true) {
        ("on", "/proc/cpuinfo has the pti flag")
    } else if logged("page tables isolation: enabled")
        || logged("detected: Kernel page table isolation")
    {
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
        judge(arch, &CpuInfo(cpuinfo.into()), log, Some("Not affected")).0
    }

    #[test]
    fn x86_goes_by_the_flag() {
        assert_eq!(state("x86_64", "flags\t: fpu pti", ""), "on");
        assert_eq!(state("x86_64", "flags\t: fpu kaiser", ""), "on");
        assert_eq!(state("x86_64", "flags\t: fpu optimal", ""), "off");
    }

    #[test]
    fn arm64_is_off_only_if_the_whole_log_was_seen() {
        let detected = "CPU features: detected: Kernel page table isolation (KPTI)";
        assert_eq!(state("aarch64", "", detected), "on");
        assert_eq!(state("aarch64", "", "Linux version 6.1"), "off");
        assert_eq!(state("aarch64", "", "later lines"), "unknown");
    }
}
