//! With other microcode than its user's system has, a kernel picks other mitigations.

use std::path::Path;

use bootbench_record::state::{self as key, State};

use crate::sys;

/// The kernel unpacks the early archive along with the rest.
const PACKED: &str = "/kernel/x86/microcode";

/// `own_system` is the revision under the machine's own system, where that is known.
pub fn doubt(state: &State, own_system: Option<&str>) -> Option<String> {
    // A kernel may also have an update built in.
    let is_logged = || sys::kernel_log().is_ok_and(|log| log.contains("pdated early"));
    judge(state, own_system, || {
        Path::new(PACKED).exists() || is_logged()
    })
}

fn judge(state: &State, own_system: Option<&str>, has_update: impl Fn() -> bool) -> Option<String> {
    let found = state.get(key::MICROCODE)?;
    if state.get(key::CMDLINE)?.contains("dis_ucode_ldr") {
        return None;
    }
    match own_system {
        Some(usual) => (found != usual).then(|| format!(
            "the CPU has microcode {found}, but {usual} under the machine's own system, so the mitigations may differ from that system's; check that its initramfs holds the update, and that this kernel loads it"
        )),
        None => (state.get(key::HYPERVISOR)? == "none" && !has_update()).then(|| format!(
            "the CPU has the firmware's microcode, {found}, so the mitigations may differ from those of an installed system; build with --microcode /boot/INITRD"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(hypervisor: &str, cmdline: &str, usual: Option<&str>, has_update: bool) -> String {
        let pairs = [
            (key::MICROCODE, "0x2f"),
            (key::CMDLINE, cmdline),
            (key::HYPERVISOR, hypervisor),
        ];
        let state = pairs.map(|(key, value)| (key.into(), value.into()));
        judge(&state.into(), usual, || has_update).unwrap_or_default()
    }

    #[test]
    fn microcode_unlike_the_own_systems_gets_a_note_unless_the_variant_asks_for_it() {
        assert!(note("none", "", Some("0xf8"), true).contains("0x2f, but 0xf8"));
        assert_eq!(note("none", "", Some("0x2f"), false), "");
        assert_eq!(note("none", "dis_ucode_ldr", Some("0xf8"), true), "");
    }

    #[test]
    fn bare_metal_without_an_update_gets_a_note() {
        assert!(note("none", "", None, false).contains("--microcode"));
        assert_eq!(note("none", "", None, true), "");
        assert_eq!(note("kvm", "", None, false), "");
    }
}
