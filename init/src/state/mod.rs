//! Reads what the kernel did, as opposed to what it was asked.

pub mod cpus;
mod hypervisor;
pub mod kernel;
mod pti;

use std::path::Path;

use bootbench_record::state::{self as key, State};

use self::cpus::CPU_FOLDER;
use crate::{files, sys};

pub fn read(scratch: &Path, exact: bool) -> State {
    let cpu_file = |name: &str| files::text(format!("{CPU_FOLDER}/{name}"));
    let cpuinfo = cpus::CpuInfo::read();
    let log = sys::kernel_log().unwrap_or_default();
    let (arch, build) = (kernel::architecture(), kernel::build());
    let meltdown = cpu_file("vulnerabilities/meltdown");
    let (pti, evidence) = pti::judge(&arch, &cpuinfo, &log, meltdown.as_deref());
    let (hypervisor, accel) = hypervisor::find();
    let memory = bootbench_suite::meminfo_mebibytes("MemTotal:");
    let yes_or_no = |yes| if yes { "yes" } else { "no" }.to_string();

    let known = [
        (key::RELEASE, Some(kernel::release())),
        (key::CMDLINE, Some(kernel::cmdline())),
        (key::PREEMPT, Some(kernel::preemption(&build, &log))),
        (key::BUILD, Some(build)),
        (key::ARCH, Some(arch)),
        (key::PTI, Some(pti.into())),
        (key::PTI_EVIDENCE, Some(evidence.into())),
        (key::LOCKDOWN, kernel::lockdown()),
        (key::CPU_MODEL, cpuinfo.model()),
        (key::MICROCODE, cpuinfo.field("microcode").map(String::from)),
        (key::PCID, cpuinfo.has_flag("pcid").map(yes_or_no)),
        (key::CPUS_PRESENT, Some(cpus::present().to_string())),
        (
            key::CPUS_ONLINE,
            cpus::count_in("online").map(|count| count.to_string()),
        ),
        (
            key::CPUS_ISOLATED,
            cpu_file("isolated").filter(|list| !list.is_empty()),
        ),
        (key::MEMORY, memory.map(|size| size.to_string())),
        (key::SMT, cpu_file("smt/control")),
        (key::GOVERNOR, cpu_file("cpu0/cpufreq/scaling_governor")),
        (key::CLOCKSOURCE, kernel::clocksource()),
        (key::HUGE_PAGES, kernel::huge_pages()),
        (key::HYPERVISOR, Some(hypervisor)),
        (
            key::ACCEL,
            Some(if exact { "icount" } else { accel }.into()),
        ),
        (key::SCRATCH, kernel::file_system(scratch)),
    ];
    let vulnerabilities = files::entries(format!("{CPU_FOLDER}/vulnerabilities"))
        .into_iter()
        .map(|(name, path)| (format!("{}{name}", key::VULNERABILITY), files::text(path)));
    (known.into_iter().map(|(key, value)| (key.into(), value)))
        .chain(vulnerabilities)
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}

/// Other microcode makes the kernel pick other mitigations. A variant may ask for that.
pub fn unlike_microcode(state: &State, own_system: Option<&str>) -> Option<String> {
    let (found, usual) = (state.get(key::MICROCODE)?, own_system?);
    let is_asked = state.get(key::CMDLINE)?.contains("dis_ucode_ldr");
    (found != usual && !is_asked).then(|| {
        format!("the CPU has microcode {found}, but {usual} under the machine's own system, so the mitigations may differ from that system's; check that its initramfs holds the update, and that this kernel loads it")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn older_microcode_gets_a_note_unless_the_variant_asks_for_it() {
        let note = |cmdline: &str, usual| {
            let pairs = [(key::MICROCODE, "0x2f"), (key::CMDLINE, cmdline)];
            let state = pairs.map(|(key, value)| (key.into(), value.into()));
            unlike_microcode(&state.into(), usual)
        };
        assert!(note("", Some("0xf8")).unwrap().contains("0x2f, but 0xf8"));
        assert_eq!(note("", Some("0x2f")), None);
        assert_eq!(note("", None), None);
        assert_eq!(note("dis_ucode_ldr", Some("0xf8")), None);
    }
}
