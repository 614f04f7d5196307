//! Which of the CPU's mitigations are billed.

use bootbench_record::processor::Processor;
use bootbench_record::state::{PTI, State, VULNERABILITY, names_a_defence};
use bootbench_record::switches::mitigations::{ALL_OFF, ARM64, BHB, BHI, X86};

use super::variants::{Switch, Switches};

/// With every mitigation active. arm64 has fewer.
pub const MOST: usize = X86.len();

/// With a `state`, only those that are active in it.
pub fn switches(processor: Option<Processor>, state: Option<&State>) -> Switches {
    let table = match processor {
        Some(Processor::X86_64) => X86,
        Some(Processor::Aarch64) => ARM64,
        Some(Processor::Armv7) | None => &[],
    };
    let mut switches = Switches::default();
    switches.all_off.push(ALL_OFF.into());
    for switch in table {
        let covered = switch.covers.iter().copied();
        let active: Vec<_> = covered
            .filter(|name| state.is_none_or(|state| is_active(name, state)))
            .collect();
        if !active.is_empty() {
            switches.add(Switch {
                name: active.join("+"),
                on: "",
                off: switch.words.into(),
            });
        }
    }
    switches
}

pub fn any_active(state: &State) -> bool {
    let mut files = state
        .keys()
        .filter_map(|key| key.strip_prefix(VULNERABILITY));
    is_active(PTI, state) || files.any(|file| is_active(file, state))
}

fn is_active(name: &str, state: &State) -> bool {
    let text = |file: &str| {
        state
            .get(&format!("{VULNERABILITY}{file}"))
            .map_or("", String::as_str)
    };
    match name {
        PTI => state.get(PTI).is_some_and(|pti| pti == "on"),
        BHI => (text("spectre_v2").split_once("BHI: ")).is_some_and(|(_, how)| {
            !how.starts_with("Not affected") && !how.starts_with("Vulnerable")
        }),
        BHB => text("spectre_v2").contains("BHB") && !text("spectre_v2").contains("but not BHB"),
        file => names_a_defence(text(file)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_active_mitigations_get_a_variant() {
        let state: State = [
            ("pti", "on"),
            (
                "vuln.spectre_v2",
                "Mitigation: Retpolines; BHI: Not affected",
            ),
            (
                "vuln.mds",
                "Vulnerable: Clear CPU buffers attempted, no microcode",
            ),
            ("vuln.mmio_stale_data", "Mitigation: Clear CPU buffers"),
            (
                "vuln.spec_rstack_overflow",
                "Vulnerable: Safe RET, no microcode",
            ),
            ("vuln.retbleed", "Not affected"),
            ("vuln.spec_store_bypass", "Vulnerable"),
        ]
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
        let variants = switches(Some(Processor::X86_64), Some(&state)).variants("nosmt");
        let names: Vec<_> = variants
            .iter()
            .map(|variant| variant.name.as_str())
            .collect();
        assert_eq!(
            names,
            [
                "default",
                "no-pti",
                "no-spectre_v2",
                "no-mds+mmio_stale_data",
                "no-spec_rstack_overflow",
                "all-off"
            ]
        );
        assert_eq!(variants[1].cmdline, "nosmt nopti");
        assert!(variants[5].cmdline.starts_with("nosmt mitigations=off"));
        assert!(any_active(&state) && !any_active(&State::new()));
    }
}
