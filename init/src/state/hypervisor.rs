//! Whether the machine is real, virtual or emulated, so that a boot started by hand is labelled too.

/// The hypervisor and the accelerator.
#[cfg(target_arch = "x86_64")]
pub fn find() -> (String, &'static str) {
    match crate::sys::hypervisor_signature().as_deref() {
        None => ("none".into(), "none"),
        Some("TCGTCGTCGTCG") => ("qemu".into(), "tcg"),
        Some("KVMKVMKVM") => ("kvm".into(), "kvm"),
        Some("") => ("unknown".into(), "unknown"),
        Some(other) => (other.into(), "unknown"),
    }
}

/// ARM shows user code no sign of emulation, and an emulated board looks like the real one.
#[cfg(not(target_arch = "x86_64"))]
pub fn find() -> (String, &'static str) {
    let board = crate::files::text("/sys/firmware/devicetree/base/compatible").unwrap_or_default();
    let hypervisor = if board.contains("dummy-virt") {
        "qemu"
    } else {
        "unknown"
    };
    (hypervisor.into(), "unknown")
}
