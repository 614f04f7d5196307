//! Reads what the kernel did, as opposed to what it was asked.

pub mod cpus;
pub mod hardening;
mod hypervisor;
pub mod kernel;
pub mod microcode;
mod parameters;
mod pti;
mod static_keys;

use std::path::Path;

use bootbench_record::orders::Orders;
use bootbench_record::state::{self as key, State};
use bootbench_record::switches::hardening::needs_static_keys;

use self::cpus::CPU_FOLDER;
use self::parameters::Parsing;
use crate::{files, random, sys};

/// `found` is what preparing the machine found out about it.
pub fn read(scratch: &Path, orders: &Orders, hosted: bool, found: State) -> State {
    let cpu_file = |name: &str| files::text(format!("{CPU_FOLDER}/{name}"));
    let cpuinfo = cpus::CpuInfo::read();
    let log = sys::kernel_log().unwrap_or_default();
    let (arch, build) = (kernel::architecture(), kernel::build());
    let meltdown = cpu_file("vulnerabilities/meltdown");
    let release = kernel::release();
    let switch = pti::red_hat_switch(&release, hosted);
    let (pti, evidence) = pti::judge(
        &arch,
        &cpuinfo,
        &log,
        meltdown.as_deref(),
        switch.as_deref(),
    );
    let preemption = kernel::preemption(&build, &log, || kernel::is_lazy(&release));
    let (hypervisor, accel) = hypervisor::find();
    let memory = bootbench_suite::meminfo_mebibytes("MemTotal:");
    let yes_or_no = |yes| if yes { "yes" } else { "no" }.to_string();

    let cmdline = kernel::cmdline();
    let with_static_keys = orders.reads_static_keys || needs_static_keys(&cmdline);
    let mut state = hardening::read(&log, &cmdline, with_static_keys && !hosted);
    if !hosted {
        let for_modules = found.get(key::MODULE_PARAMETERS).map_or("", String::as_str);
        let parsing = Parsing::new(&log, &orders.parameters, for_modules);
        state.extend(parsing.state(&cmdline));
    }

    let known = [
        (key::RELEASE, Some(release)),
        (key::CMDLINE, Some(cmdline)),
        (key::PREEMPT, Some(preemption)),
        (key::BUILD, Some(build)),
        (key::ARCH, Some(arch)),
        (key::PTI, Some(pti.into())),
        (key::PTI_EVIDENCE, Some(evidence.into())),
        (key::LOCKDOWN, kernel::lockdown()),
        (key::RANDOM_SEEDED, random::is_seeded().map(yes_or_no)),
        (key::CPU_MODEL, cpuinfo.model()),
        (key::MICROCODE, cpuinfo.field("microcode").map(String::from)),
        (key::PCID, cpuinfo.has_flag("pcid").map(yes_or_no)),
        (key::CPUS_PRESENT, Some(cpus::present().to_string())),
        (
            key::CPUS_ONLINE,
            cpus::count_in("online").map(|count| count.to_string()),
        ),
        (key::MEMORY, memory.map(|size| size.to_string())),
        (key::SMT, cpu_file("smt/control")),
        (key::GOVERNOR, cpu_file("cpu0/cpufreq/scaling_governor")),
        (key::CLOCKSOURCE, kernel::clocksource()),
        (key::HUGE_PAGES, kernel::huge_pages()),
        (key::HYPERVISOR, Some(hypervisor)),
        (
            key::ACCEL,
            Some(if orders.exact { "icount" } else { accel }.into()),
        ),
        (key::SCRATCH, kernel::file_system(scratch)),
    ];
    let vulnerabilities = files::entries(format!("{CPU_FOLDER}/vulnerabilities"))
        .into_iter()
        .map(|(name, path)| (format!("{}{name}", key::VULNERABILITY), files::text(path)));
    (known.into_iter().map(|(key, value)| (key.into(), value)))
        .chain(vulnerabilities)
        .filter_map(|(key, value)| Some((key, value?)))
        .chain(state)
        .chain(found)
        .collect()
}
